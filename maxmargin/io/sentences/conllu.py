"""CoNLL-U, the format of Universal Dependencies."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import MAX_SENTENCE_TOKENS, BadRecord, Reading, blocks, check_length
from maxmargin.io.sentences.grid import CONLLU
from maxmargin.io.sentences.lines import commented_out, declared_columns, sample_rows, stray_blanks
from structures.text import Source, Text, fields, shown

_N_COLUMNS = 10
_INPUTS = ("form", "lemma", "upos", "xpos", "feats")
_UPOS, _HEAD, _DEPREL, _DEPS = 3, 6, 7, 8
_Target = Literal["tree", "upos"]


@dataclass(repr=False, eq=False, kw_only=True)
class _Treebank(Dataset):
    target: _Target
    word_offsets: list[list[int]]
    names: list[str]  # of the file's columns

    def _written(self, predicted: Any) -> list[str]:
        lines, names = list(self.text.lines), list(self.names)
        for i, (first, y) in enumerate(zip(self.lines, predicted, strict=True)):
            columns = {_UPOS: y} if self.target == "upos" else {_HEAD: y}
            if self.target == "tree" and len(y) == 2 and hasattr(y[0], "__len__"):
                columns = {_HEAD: y[0], _DEPREL: y[1]}
            offsets = self.word_offsets[i]
            if any(len(values) != len(offsets) for values in columns.values()):
                raise ValueError(f"Example {i} has {len(offsets)} words, and needs as many labels.")
            # The enhanced graph holds only for the tree that it was made from.
            stale = self.Y is None or [*map(list, columns.values())] != [*self.Y[i]]
            if self.target == "tree" and stale and "DEPS" in names:
                columns[_DEPS] = ["_"] * len(offsets)
            names += [CONLLU[column] for column in columns if CONLLU[column] not in names]
            for k, offset in enumerate(offsets):
                row = _cells(lines[first - 1 + offset])
                row += ["_"] * (len(names) - len(row))
                for column, values in columns.items():
                    row[names.index(CONLLU[column])] = str(values[k])
                lines[first - 1 + offset] = "\t".join(row)
        if names != self.names and (declared := declared_columns(self.text)):
            lines[declared[0]] = f"# global.columns = {' '.join(names)}"
        return lines

    def _read_back(self, text: Text) -> Any:
        other = read_conllu(
            text, target=self.target, layout=self.layout, skip_bad=bool(self.skipped)
        )
        for i, (mine, theirs) in enumerate(zip(self.X, other.X, strict=False)):
            if self._forms(mine) != self._forms(theirs):
                raise text.error(
                    other.lines[i],
                    f"the words of sentence {i + 1} are not those in {self.text.name}, "
                    f"line {self.lines[i]}.",
                )
        self._need_count(text, len(other), len(self), "sentences")
        return other.Y

    def _forms(self, x: Any) -> Any:
        return x if self.target == "upos" else x["form"]


def read_conllu(
    source: Source,
    *,
    target: _Target = "tree",
    max_words: int = MAX_SENTENCE_TOKENS,
    labels: bool = True,
    layout: dict[str, Any] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
    unknown: str | None = None,
) -> Dataset:
    """Reads words only: multiword tokens, empty nodes and comments are just written back.

    For `target="tree"`, `X[i]` maps form, lemma, upos, xpos and feats to their columns, and `Y[i]`
    is (heads, relations). For `"upos"`, `X[i]` holds `[form]` for each word and `Y[i]` the tags.
    A sentence of more than `max_words` is a bad record. A tag, head or relation that is the mark
    `unknown` is read as None.
    """
    if target not in ("tree", "upos"):
        raise ValueError(f"target must be 'tree' or 'upos', not {target!r}.")
    reading = Reading(source, encoding, skip_bad)
    accents = reading.compose(layout)
    if target == "upos" and layout and layout.get("n_columns", 1) != 1:
        reason = f"CoNLL-U gives the word only, but the model reads {layout['n_columns']} columns."
        raise reading.text.error(None, reason)
    # The columns from the predicted one on may be missing, if they are so throughout.
    widths = Counter(len(_cells(row)) for row in sample_rows(reading.text) if row[0] != "#")
    width = max(widths, key=lambda n: (widths[n], n), default=0)
    if width < (2 if not labels else _DEPREL + 1 if target == "tree" else _UPOS + 1):
        width = _N_COLUMNS
    names = [*CONLLU, *[""] * (width - _N_COLUMNS)]
    if declared := declared_columns(reading.text):
        names, width = declared[1], len(declared[1])
        needed = ["FORM", *(["HEAD"] if target == "tree" else ["UPOS"]) * labels]
        if names[0] != "ID" or not set(needed) <= set(names):
            reason = f"the columns must start with ID, and include {' and '.join(needed)}."
            raise reading.text.error(declared[0] + 1, reason)
    places = [names.index(name) if name in names[:width] else None for name in CONLLU]

    def parse(block: list[str]) -> tuple[Any, Any, list[int]] | None:
        rows, offsets = _word_rows(block, width)
        if not rows:
            return None
        check_length(len(rows), max_words)
        given = list(zip(*rows, strict=True))
        columns = [("_",) * len(rows) if k is None else given[k] for k in places]
        if target == "tree":
            x = dict(zip(_INPUTS, columns[1:], strict=False))
            return x, _tree(columns, offsets, unknown) if labels else None, offsets
        if labels and unknown != "_" and "_" in columns[_UPOS]:
            raise BadRecord("the word has no UPOS tag.", offsets[columns[_UPOS].index("_")])
        return [[form] for form in columns[1]], _known(columns[_UPOS], unknown), offsets

    lines = commented_out(reading.text.lines, stray_blanks(reading.text.lines, strict=True))
    sentences = reading.parsed(blocks(lines), parse)
    return _Treebank(
        **reading.finished(),
        X=[x for x, _, _ in sentences],
        Y=[y for _, y, _ in sentences] if labels else None,
        layout={"n_columns": 1, **accents} if target == "upos" else accents,
        target=target,
        names=names,
        word_offsets=[offsets for _, _, offsets in sentences],
    )


def _cells(line: str) -> list[str]:
    """Only tabs separate, since a form may hold spaces, unless an editor has replaced them all."""
    line = line.strip(" \t")
    if "\t" not in line:
        return fields(line)
    cells = line.split("\t")
    return [cell.strip(" ") for cell in cells] if " " in line else cells


def _word_rows(block: list[str], width: int) -> tuple[list[list[str]], list[int]]:
    rows: list[list[str]] = []
    offsets = []
    for offset, line in enumerate(block):
        if line[0] == "#":
            continue
        row = line.split("\t")
        if len(row) != _N_COLUMNS or " " in line or not (row[0] and row[-1]):
            row = _cells(line)
        if row[0][0] == "#":
            continue
        is_word = row[0] == str(len(rows) + 1)
        if not is_word and not _is_range_or_empty_node(row[0]):
            raise BadRecord(
                f"the id is {shown(row[0])}, where word {len(rows) + 1}, a range such as 3-4 or "
                "an empty node such as 3.1 should come.",
                offset,
            )
        if len(row) != width and (is_word or len(row) > max(width, _N_COLUMNS)):
            raise BadRecord(f"{len(row)} columns between tabs, where {width} are needed.", offset)
        if is_word:
            if "" in row:
                if not row[1]:
                    raise BadRecord("the word's form is empty.", offset)
                row = [cell or "_" for cell in row]
            rows.append(row)
            offsets.append(offset)
    return rows, offsets


def _is_range_or_empty_node(name: str) -> bool:
    first, _, second = name.replace(".", "-").partition("-")
    return name.isascii() and first.isdigit() and second.isdigit()


def _known(cells: tuple[str, ...], unknown: str | None) -> list[Any]:
    return list(cells) if unknown is None else [None if c == unknown else c for c in cells]


def _tree(columns: list[tuple[str, ...]], offsets: list[int], unknown: str | None) -> Any:
    numbers = _numbers(len(offsets))
    heads = [None if head == unknown else numbers.get(head, -1) for head in columns[_HEAD]]
    for k, head in enumerate(heads):
        if head in (-1, k + 1):
            raise BadRecord(
                f"the head is {shown(columns[_HEAD][k])}. It must be 0 for the root, or another "
                f"of the sentence's {len(heads)} words.",
                offsets[k],
            )
    return heads, _known(columns[_DEPREL], unknown)


@lru_cache(maxsize=128)
def _numbers(n_words: int) -> dict[str, int]:
    return {str(k): k for k in range(n_words + 1)}
