"""Columns of tokens: CoNLL and its many relatives, and tables that have a token in each row."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from maxmargin.io.checks import check_tags
from maxmargin.io.choices import Choice
from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import BadRecord, Reading, check_length, composed_text
from maxmargin.io.sentences import roles as _roles
from maxmargin.io.sentences.grid import Grid, Sentence, read_grid
from maxmargin.io.sentences.lines import column_splitter, sample_rows, sentence_blocks
from maxmargin.io.sentences.notations import as_tags, notation_of
from structures._support.collector import no_collection
from structures.text import Source, Text, fields, shown

_PREDICTED = "predicted"


@dataclass(repr=False, eq=False, kw_only=True)
class TokenLines(Dataset):
    """Sentences with a token on each line, to which predictions are added as a last column."""

    def _written(self, predicted: Any) -> list[str]:
        lines = list(self.text.lines)
        spaced = any(" " in str(label) for label in set(chain.from_iterable(predicted)))
        for at, label in self._by_line(predicted):
            row = lines[at].rstrip(" \t")
            lines[at] = row + ("\t" if spaced or "\t" in row else " ") + label
        return lines

    def _read_back(self, text: Text) -> list[list[str]]:
        text = composed_text(text, self.layout)
        split = column_splitter(text, sample_rows(text))
        # Gold says where sentences end, since not every format has blank lines.
        rows = [pair for first, block in sentence_blocks(text) for pair in enumerate(block, first)]
        if self.skipped and len(text.lines) == len(self.text.lines):
            kept = {at + 1 for i in range(len(self)) for at in self._token_lines(i)}
            rows = [row for row in rows if row[0] in kept]
        if self._starts_with_token():
            gold = ((i, at) for i in range(len(self)) for at in self._token_lines(i))
            for (line, row), (i, at) in zip(rows, gold, strict=False):
                if len(cells := fields(row)) > 1:
                    self._need_token(text, line, cells[:1], fields(self.text.lines[at])[0], i, at)
        self._need_count(text, len(rows), sum(map(len, self.X)), "tokens")
        labels = (split(row)[-1] for _, row in rows)
        return [list(islice(labels, len(x))) for x in self.X]

    def _need_token(
        self, text: Text, line: int, cells: list[str], token: str, i: int, at: int
    ) -> None:
        if token not in cells:
            raise text.error(
                line,
                f"the token is {shown(cells[0])}, but in sentence {i + 1} of {self.text.name} "
                f"(line {at + 1}) it is {shown(token)}.",
            )

    def _by_line(self, predicted: Any) -> Iterator[tuple[int, str]]:
        """Each token's line, from 0, and its predicted label."""
        for i, labels in enumerate(predicted):
            if len(labels) != len(self.X[i]):
                raise ValueError(f"Example {i} has {len(self.X[i])} tokens, not {len(labels)}.")
            yield from zip(self._token_lines(i), map(str, labels), strict=True)

    def _token_lines(self, i: int) -> Iterator[int]:
        """The lines of an example's tokens, from 0."""
        lines = self.text.lines
        filled = (at for at in range(self.lines[i] - 1, len(lines)) if lines[at].strip(" \t"))
        return islice(filled, len(self.X[i]))

    def _starts_with_token(self) -> bool:
        return True


@dataclass(repr=False, eq=False, kw_only=True)
class _Columns(TokenLines):
    grid: Grid
    roles: _roles.Roles
    places: list[Sequence[int]]
    widths: list[int]

    def _token_lines(self, i: int) -> Iterator[int]:
        return (line - 1 for line in self.places[i])

    def _written(self, predicted: Any) -> list[str]:
        grid = self.grid
        if grid.separator:
            return self._table(dict(self._by_line(predicted)), grid.separator)
        name = self._label_name() if grid.dialect == "conllu" else _PREDICTED
        if grid.dialect == "conllu" and name in (names := grid.names or []):
            lines = list(self.text.lines)
            for at, label in self._by_line(predicted):
                row = grid.cells(lines[at])
                row[names.index(name)] = label
                lines[at] = "\t".join(row)
            return lines
        lines = super()._written(predicted)
        for at in grid.header_lines:
            lines[at] = lines[at].rstrip(" \t") + ("\t" if "\t" in lines[at] else " ") + name
        return lines

    def _table(self, labels: dict[int, str], separator: str) -> list[str]:
        out, grid = io.StringIO(), self.grid
        quoting: Any = csv.QUOTE_ALL if separator in " \t" else csv.QUOTE_MINIMAL
        writer = csv.writer(out, delimiter=separator, lineterminator="\n", quoting=quoting)
        writer.writerows([[*grid.names, _PREDICTED]] if grid.names else [])
        for lines, rows in grid.sentences():
            if lines[0] - 1 in labels:
                writer.writerows([*r, labels[n - 1]] for n, r in zip(lines, rows, strict=True))
                out.write("\n" * (grid.sentence_column is None))
        return [out.getvalue().rstrip("\n")]

    def _label_name(self) -> str:
        names = self.layout.get("names")
        return names[self.layout["label"]] if names else _PREDICTED

    def _read_back(self, text: Text) -> list[list[str]]:
        text = composed_text(text, self.layout)
        grid = read_grid(text)
        rows = [pair for sentence in grid.sentences() for pair in zip(*sentence, strict=True)]
        n_tokens = sum(map(len, self.X))
        if len(rows) != n_tokens and len(text.lines) == len(self.text.lines) and not grid.separator:
            # What gold skipped, or took for a comment, was written back as it was.
            rows = [(n, grid.cells(text.lines[n - 1])) for lines in self.places for n in lines]
        rows = [(line, row) for line, row in rows if row]
        gold = (
            (i, line - 1, token[0])
            for i, x in enumerate(self.X)
            for line, token in zip(self.places[i], x, strict=True)
        )
        for (line, row), (i, at, word) in zip(rows, gold, strict=False):
            if len(row) > 1 and word not in row and word.strip():
                cells = fields(" ".join(row[min(self.roles.inputs[0], len(row) - 2) :])) or row
                self._need_token(text, line, cells, fields(word)[0], i, at)
        self._need_count(text, len(rows), n_tokens, "tokens")
        found, rest = [], (row for _, row in rows)
        for x, width in zip(self.X, self.widths, strict=True):
            sentence = list(islice(rest, len(x)))
            # With gold's own columns, the labels stand where gold's do.
            alike = all(len(row) == width for row in sentence)
            alike &= _PREDICTED not in (grid.names or ())
            k = self.roles.label if alike and self.roles.label is not None else -1
            raw = alike and self.layout.get("notation") and not _are_tags(sentence, k)
            found.append(
                as_tags([r[k] for r in sentence], self.layout["notation"] if raw else None)
            )
        return found


def _are_tags(rows: list[list[str]], k: int) -> bool:
    return all(row[k] == "O" or row[k][:2] in ("B-", "I-") for row in rows)


@no_collection()
def read_conll(
    source: Source,
    *,
    labels: bool = True,
    layout: dict[str, Any] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    label_column: Choice | None = None,
    input_columns: Choice | None = None,
) -> Dataset:
    """`X[i]` holds a list of columns for each token, with the word first, and `Y[i]` the labels.

    Without a header, the word is the first column that is no counter, and the label is the last.
    `label_column` and `input_columns` choose others, by name or by number from 1.
    """
    reading = Reading(source, encoding, skip_bad)
    accents = reading.compose(layout)
    grid = read_grid(reading.text)
    if grid.text is not reading.text:
        reading.text = reading.stored = grid.text
    if not grid.width:
        reading.finished()
    learn = not layout
    if layout:
        roles = _roles.known_roles(grid, labels, layout)
    else:
        roles = _roles.learnt_roles(grid, labels, label_column, input_columns)
        layout = _layout(grid, roles) | accents
    inputs, at = roles
    n, notation = len(inputs), None if at is None else notation_of(grid, at)
    if "notation" in layout and grid.dialect == "conll2012":
        notation = notation or layout["notation"]
    notation = notation if "inputs" in layout else None
    in_order = inputs == list(range(n))

    def parse(sentence: Sentence) -> tuple[Any, ...]:
        lines, rows = sentence
        check_length(len(rows))
        if set(map(len, rows)) != {grid.width}:
            _check_widths(grid, sentence)
        width = len(rows[0])
        if in_order and width == n + labels:  # The usual rows need no copy.
            x, y = rows, list(map(list.pop, rows)) if labels else []
        else:
            x = [[row[k] for k in inputs] for row in rows]
            y = [] if at is None else [row[at] for row in rows]
        if "" in y:
            raise BadRecord("the token has no label.", lines[y.index("")] - lines[0])
        if not all(chain.from_iterable(x)):
            x = [[word or " ", *(cell or "_" for cell in rest)] for word, *rest in x]
        return x, as_tags(y, notation), lines, width

    sentences = reading.parsed(((s.lines[0], s) for s in grid.sentences()), parse)
    facts = reading.finished()
    X, Y, places, widths = map(list, zip(*sentences, strict=True))
    _roles.note_strays(grid, roles)
    if learn and labels:
        check_tags(reading.text, Y, 20 if grid.names else 200)
        if label_column is None:
            _roles.note_rival(grid, roles)
    return _Columns(
        **facts,
        X=X,
        Y=Y if labels else None,
        layout=layout,
        remarks=_roles.described(grid, roles, Y) if learn else [],
        grid=grid,
        roles=roles,
        places=places,
        widths=widths,
    )


def _layout(grid: Grid, roles: _roles.Roles) -> dict[str, Any]:
    labelled = roles.label is not None
    layout = {
        "n_columns": len(roles.inputs),
        "inputs": roles.inputs,
        "label": roles.label if labelled else -1,
        "width": grid.width + (not labelled),
        "start": _roles.word_column(grid, labelled),
    }
    if grid.names:
        layout["names"] = grid.names + [_PREDICTED] * (not labelled)
    if roles.label is not None and (notation := notation_of(grid, roles.label)):
        layout["notation"] = notation
    return layout


def _check_widths(grid: Grid, sentence: Sentence) -> None:
    for line, row in zip(*sentence, strict=True):
        if not grid.fits(row):
            count = f"{len(row)} column{'s' * (len(row) > 1)}"
            reason = grid.faults.get(line, f"{count}, but the other rows have {grid.width}.")
            raise BadRecord(reason, line - sentence.lines[0])
