"""Which of a token's columns is the word, which is the label, and which others are features."""

import re
from itertools import chain, pairwise
from typing import Any, NamedTuple

from maxmargin.io.choices import Choice, chosen_column, chosen_columns, listed, positions
from maxmargin.io.reading import note
from maxmargin.io.sentences.grid import CONLLU, LABEL_NAMES, WORD_NAMES, Grid, numbered
from maxmargin.io.sentences.lines import stray_blanks
from maxmargin.io.sentences.notations import notation_of
from maxmargin.metrics.spans import marks_spans
from structures.text import shown
from structures.text.table import column_key

_NO_FEATURES = ("id", "start", "end", "offset", "offsets", "index", "position")


class Roles(NamedTuple):
    """Columns from 0. The word is the first of `inputs`, and a label in the last column is -1."""

    inputs: list[int]
    label: int | None


def learnt_roles(grid: Grid, labels: bool, label: Choice | None, inputs: Choice | None) -> Roles:
    """The roles that were chosen, or else those that the header or the cells show."""
    text, names = grid.text, grid.names or numbered(grid.width)
    chosen = None if inputs is None else chosen_columns(text, names, inputs, "--inputs")
    at = None if label is None else chosen_column(text, names, label, "--labels")
    if grid.width < 1 + labels:
        reason = "rows have 1 column, but the token needs one and the label one more."
        raise text.error(None, reason)
    word = chosen[0] if chosen else word_column(grid, labels) or int(at == 0)
    if grid.separator and all(
        re.match(r"\[['\"].*\]$", c, re.S) for c in _values(grid, word) or [""]
    ):
        reason = 'each row lists a whole sentence. Write the frame with to_json(orient="records").'
        raise text.error(None, reason)
    if labels and at is None:
        at = _label_column(grid, [k for k in range(grid.width) if k not in (chosen or [word])])
    if chosen is None:
        # What follows the label may be another layer of labels, which a new file would lack.
        end = grid.width if at is None or (at < word and not grid.names) else at
        between = range(word + 1, 0 if grid.dialect in ("conllu", "webanno") else end)
        between = range(word + 1, min(end, word + 2)) if grid.dialect == "conll2012" else between
        others = [k for k in between if column_key(names[k]) not in _NO_FEATURES]
        chosen = [word, *(k for k in others if k != grid.sentence_column)]
    if at in chosen:
        reason = f"{_named(grid, at)} cannot be both an input and the label. Give --inputs."
        raise text.error(None, reason)
    return Roles(chosen, -1 if at == grid.width - 1 else at)


def known_roles(grid: Grid, labels: bool, layout: dict[str, Any]) -> Roles:
    """The training file's columns in this one: by name if both have names, or else by place."""
    text, n = grid.text, layout["n_columns"]
    inputs, label = layout.get("inputs", list(range(n))), layout.get("label", -1)
    if (names := layout.get("names")) and grid.names:
        found = positions(text, grid.names, [names[k] for k in inputs])
        return Roles(found, positions(text, grid.names, [names[label]])[0] if labels else None)
    width = layout.get("width", n + 1)
    if "inputs" in layout:
        # One file may number its tokens, or name its sentences, and the other not.
        shift = (word_column(grid, labels) or int(layout["start"] == 1 > label > -1)) - layout[
            "start"
        ]
        if grid.width == n + labels and not (labels and grid.width == width):
            return Roles(list(range(n)), -1 if labels else None)
        if grid.width != width and (shift > 0 or not _starts_with_numbers(grid, layout["start"])):
            inputs, width = [k + shift for k in inputs], width + shift
            label += shift * (label > 0)
    fits = min(inputs) >= 0 and max(inputs) < grid.width
    if not fits or (labels and not max(label, *inputs) < grid.width == width):
        reason = f"rows have {grid.width} column{'s' * (grid.width > 1)}, but the model reads {n}"
        if width > n + 1:
            raise text.error(None, f"{reason} of the {width} that its training file had.")
        raise text.error(None, reason + (" and the label one more." if labels else "."))
    return Roles(inputs, label if labels else None)


def word_column(grid: Grid, labels: bool) -> int:
    """The one that is named so, or else the first after those that count or name sentences."""
    keys = [column_key(name) for name in grid.names or ()]
    if named := [keys.index(name) for name in WORD_NAMES if name in keys]:
        return named[0]
    long = [rows for rows in grid.sample if len(rows) > 1]
    skipped = 0
    for k in range(grid.width - 1 - labels):
        columns = [[row[k] for row in rows] for rows in long]
        if long and sum(map(_counts, columns)) >= 0.9 * len(long):
            return k + 1
        if k != grid.sentence_column and not (long and all(len(set(c)) == 1 for c in columns)):
            break
        # In a sentence or two, a word may well repeat itself.
        skipped = k + 1 if len(long) > 2 or k == grid.sentence_column else skipped
    return skipped


def described(grid: Grid, roles: Roles, Y: list[list[str]]) -> list[str]:
    """What was taken for what. Another column that could well be the label gets a notice."""
    values, remarks = sorted(set(chain.from_iterable(Y))), []
    word, *features = (_named(grid, k) for k in roles.inputs)
    if roles.label is not None:
        where = _named(grid, roles.label) + ", the last" * (roles.label == -1)
        remarks.append(f"The label is {where}, with {len(values):,} values: {listed(values)}.")
    also = f" Further inputs: {', '.join(features)}." if features else ""
    remarks.append(f"The word is {word}.{also} To change these, give --labels or --inputs.")
    if comments := grid.comments.difference(grid.header_lines):
        first = min(comments)
        line = shown(grid.text.lines[first])
        remarks.append(f"Comments left out: {len(comments):,}, as {line} on line {first + 1}.")
    return remarks


def note_rival(grid: Grid, roles: Roles) -> None:
    """Names another column of the same spans, or of spans where the label's has none."""
    cells = {k: _values(grid, k) for k in range(grid.width) if k != roles.inputs[0]}
    mine = cells.pop((roles.label or 0) % grid.width, set())
    for k, values in cells.items():
        spans = marks_spans(values) or notation_of(grid, k) == "brackets"
        if spans and (len(values & mine - {"O"}) or not marks_spans(mine)):
            note(
                f"{grid.text.name}: the label is taken from {_named(grid, roles.label or 0)}, but "
                f"{_named(grid, k)} marks spans{' too' * marks_spans(mine)}. For that one, give "
                f"--labels {k + 1}."
            )
            return


def note_strays(grid: Grid, roles: Roles) -> None:
    """Names a blank line that ends a sentence although the tokens' numbers go on."""
    k = roles.inputs[0] - 1
    if k < 0 or grid.separator or grid.dialect in ("conllu", "webanno"):
        return
    counts = any(_counts([row[k] for row in rows]) for rows in grid.sample)
    if counts and grid.sentence_column is None and (strays := stray_blanks(grid.text.lines, k)):
        note(
            f"{grid.text.name}, line {strays[0] + 1}: this blank line ends a sentence, but the "
            "numbers of the tokens go on. If the sentence does too, delete the line."
        )


def _label_column(grid: Grid, free: list[int]) -> int:
    if not free:
        raise grid.text.error(None, "--inputs leaves no column for the label.")
    if not grid.names:
        return free[-1]
    keys = {column_key(grid.names[k]): k for k in reversed(free)}
    if named := [keys[name] for name in LABEL_NAMES if name in keys]:
        return named[0]
    filled = [k for k in free if _values(grid, k) - {"_", "", "*"}] or free
    if spans := [k for k in filled if marks_spans(_values(grid, k))]:
        return spans[0]
    # MISC holds Name=value, unless labels were put in its place.
    own = [k for k in filled if grid.names[k] == "MISC" and "=" not in "".join(_values(grid, k))]
    added = [k for k in filled if grid.names[k] not in CONLLU or k in own]
    added = [k for k in added if column_key(grid.names[k]) not in _NO_FEATURES]
    added = [k for k in added if k != grid.sentence_column]
    return added[-1] if added else keys.get("upos", filled[-1])


def _values(grid: Grid, k: int) -> set[str]:
    return {row[k] for rows in grid.sample for row in rows}


def _counts(cells: list[str]) -> bool:
    """Whether each is one more than the last. CoNLL-U's ranges are passed over."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    n_ranges = sum(re.fullmatch(r"[0-9]+[-.][0-9]+", cell) is not None for cell in cells)
    whole = len(numbers) > 1 and len(numbers) + n_ranges == len(cells)
    return whole and all(b == a + 1 for a, b in pairwise(numbers))


def _starts_with_numbers(grid: Grid, start: int) -> bool:
    return 0 < start < grid.width and all(map(str.isdecimal, _values(grid, start - 1)))


def _named(grid: Grid, k: Any) -> str:
    k %= grid.width
    return f"column {k + 1}" if not grid.names else f"{shown(grid.names[k])} (column {k + 1})"
