"""Tokens as rows of cells, from columns between blank lines or from a table of sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from maxmargin.io.reading import blocks
from maxmargin.io.sentences import lines as _lines
from structures.text import Text, fields, read_table
from structures.text.table import column_key

CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
WORD_NAMES = ("form", "word", "words", "token", "tokens", "text", "char", "character")
LABEL_NAMES = (
    *("label", "labels", "ner", "ner tag", "ner tags", "ne", "entity", "bio", "iob"),
    *("tag", "tags", "class", "target"),
)
_OTHER_NAMES = ("id", "pos", "upos", "xpos", "lemma", "chunk")
_SENTENCE = re.compile(r"(sentence|sent|doc|document|seq|sequence) ?(#|id|idx|index|no\.?|num\w*)?")
_QUOTED = re.compile(r'"((?:[^"\t\n]|"")*+)"(?=\t|$)', re.M)
_ALL_QUOTED = re.compile(rf"{_QUOTED.pattern}(\t{_QUOTED.pattern})+")
_NO_WORD = re.compile(r"[0-9]+[-.][0-9]+\s")  # CoNLL-U's ranges and empty nodes
_SUBTOKEN = re.compile(r"[0-9]+-[0-9]+\.[0-9]+\s")


class Sentence(NamedTuple):
    lines: Sequence[int]  # from 1
    rows: list[list[str]]


class Grid:
    """Columns between spaces or tabs. `names` are the header's, which is on `header_lines`.

    `dialect` is "conllu", "webanno", "conll2012" or "". `comments` holds lines from 0.
    """

    separator: str | None = None
    names: list[str] | None = None
    dialect = ""

    def __init__(self, text: Text) -> None:
        self.text, self._lines = text, _lines.without_markers(text)
        sample = _lines.sample_rows(text)
        plain = [row for row in sample if row[0] != "#"]
        self._split = _lines.column_splitter(text, plain or sample)
        rows = list(map(self._split, plain))
        self.width = _usual_width(rows or list(map(self._split, sample)))
        self.header_lines: list[int] = []
        self.faults: dict[int, str] = {}
        self._find_names(plain, rows)
        rows = [row for row in rows if row != self.names]
        if self.dialect != "conll2012":
            rows = [row for row in rows if len(row) == self.width]
        self._labels = {row[-1] for row in rows}
        self.comments = _lines.comment_lines(self._lines, self._split, rows)
        self._ignored = self.comments.union(self.header_lines)
        if extra := {"conllu": _NO_WORD, "webanno": _SUBTOKEN}.get(self.dialect):
            self._ignored.update(at for at, line in enumerate(self._lines) if extra.match(line))
            strays = _lines.stray_blanks(self._lines)
            self._lines = _lines.commented_out(self._lines, strays)
            self._ignored.update(strays)

    def _find_names(self, plain: list[str], rows: list[list[str]]) -> None:
        head = self._lines[:20]
        if declared := _lines.declared_columns(self.text):
            self.dialect, self.header_lines, self.names = "conllu", [declared[0]], declared[1]
        elif plain and re.match(r"[0-9]+-[0-9]+\s+[0-9]+-[0-9]+\s", plain[0]):
            self.dialect, self.names = "webanno", _layer_names(head, self.width)
        elif _lines.is_conllu(self.text, most=99) and _has_heads(rows):
            self.dialect, self.names = "conllu", [*CONLLU, *numbered(self.width)[len(CONLLU) :]]
        elif self.width >= 12 and any(re.match("# ?begin document", line) for line in head):
            self.dialect, self.width = "conll2012", 12
        else:
            first = next((at for at, line in enumerate(head) if plain and line == plain[0]), -1)
            for line in head[: first + 1]:
                split = _lines.between_tabs if "\t" in line.strip() else fields
                names = split(line.removeprefix("#"))
                names = [""] * (line[:1] == "\t" and len(names) < self.width) + names
                fits = line[:1] != "#" or len(names) == self.width
                if (
                    fits
                    and is_header(names)
                    and all(r[-1] != names[-1] or r == names for r in rows[1:])
                ):
                    self.names = names
                    self._split = self._split if split is fields else _at_any_tabs
                    self.header_lines = [at for at, each in enumerate(self._lines) if each == line]
        self.width = len(self.names) if self.names else self.width

    def cells(self, line: str) -> list[str]:
        """A line's cells. A token that is white space leaves its cell empty."""
        row = self._split(line)
        if 0 < len(row) < self.width:
            tabbed = [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
            if len(tabbed) == self.width:
                return tabbed
            if line[0] in " \t" and len(row) == self.width - 1 and row[-1] in self._labels:
                return ["", *row]
        return row

    def sentences(self) -> Iterator[Sentence]:
        """They end at blank lines, and where a column that names them changes."""
        if (k := self.sentence_column) is None:
            yield from self._blocks()
            return
        for lines, rows in self._unbroken(k):
            named = [
                (at, row[k]) for at, row in enumerate(rows) if row[k : k + 1] not in ([], [""])
            ]
            # A name stands on every row, or on the first alone.
            cuts = [at for (_, old), (at, name) in pairwise([(0, ""), *named]) if name != old]
            cuts += [at for (before, _), (at, _) in pairwise(named) if at > before + 1]
            for start, end in pairwise(sorted({0, *cuts, len(rows)})):
                yield Sentence(lines[start:end], rows[start:end])

    def _unbroken(self, k: int) -> Iterator[Sentence]:
        """The blocks, joined where a stray blank line stands inside a named sentence."""
        joins = self.names is not None and not column_key(self.names[k]).startswith("doc")
        held: Sentence | None = None
        for block in self._blocks():
            if held and joins and block.rows[0][k : k + 1] in ([""], held.rows[-1][k : k + 1]):
                held.lines.extend(block.lines)  # type: ignore[attr-defined]
                held.rows.extend(block.rows)
                continue
            yield from [held] if held else []
            held = Sentence(list(block.lines), block.rows)
        yield from [held] if held else []

    @cached_property
    def sample(self) -> list[list[list[str]]]:
        """The rows of the first sentences, without those of another width."""
        found, n_rows = [], 0
        for _, rows in self.sentences():
            if fitting := [row for row in rows[: _lines.SAMPLE] if self.fits(row)]:
                found.append(fitting)
            if (n_rows := n_rows + len(rows)) > 2 * _lines.SAMPLE:
                break
        return found

    def fits(self, row: list[str]) -> bool:
        # CoNLL-2012 has a further column for each of a sentence's predicates.
        return len(row) == self.width or (self.dialect == "conll2012" and len(row) > self.width)

    @cached_property
    def sentence_column(self) -> int | None:
        keys = [column_key(name) for name in self.names or ()]
        named = [k for k, key in enumerate(keys) if _SENTENCE.fullmatch(key)]
        if named or self.width < 3 or self.dialect:
            return min(named, key=lambda k: keys[k].startswith("doc"), default=None)
        first = list(islice(self._blocks(), 2))
        cells = [row[0] for row in first[0].rows[: _lines.SAMPLE] if row] if len(first) == 1 else []
        runs = [name for name, _ in groupby(filter(None, cells))]
        numbers = all(re.search("[0-9]", name) for name in runs)
        return 0 if numbers and 1 < len(runs) == len(set(runs)) <= len(cells) / 2 else None

    def _blocks(self) -> Iterator[Sentence]:
        # Most lines of a corpus come again and again, and then share their strings.
        cells = lru_cache(1 << 15)(self.cells)
        for first, block in blocks(self._lines):
            lines: Sequence[int] = range(first, first + len(block))
            if self._ignored and not self._ignored.isdisjoint(range(first - 1, lines[-1])):
                lines = [line for line in lines if line - 1 not in self._ignored]
                block = [self._lines[line - 1] for line in lines]
            if block:
                yield Sentence(lines, list(map(list.copy, map(cells, block))))


class TableGrid(Grid):
    """Cells between commas or semicolons, or in quotes."""

    def __init__(self, text: Text, separator: str, header: bool) -> None:
        table = read_table(text, header=header, separator=separator, like_r=True)
        self.text, self.separator, self.names = text, separator, table.header
        self.width = len(table.header or (table.rows or [[]])[0])
        self.header_lines = []
        self.faults = {fault.line or 0: fault.reason for fault in table.faults}
        faulty: list[tuple[int, list[str]]] = [(line, []) for line in self.faults]
        rows = sorted([*zip(table.lines, table.rows, strict=True), *faulty])
        plain = [row for row in table.rows[: _lines.SAMPLE] if not row[0].startswith("#")]
        self.comments = _lines.comment_lines(text.lines, lambda line: line.split(separator), plain)
        self._rows = [(line, row) for line, row in rows if line - 1 not in self.comments]

    def _blocks(self) -> Iterator[Sentence]:
        held, filler = Sentence([], []), f' \t"{self.separator}'
        for line, row in self._rows:
            between = self.text.lines[held.lines[-1] : line - 1] if held.rows else []
            if not all(each.strip(filler) for each in between):
                yield held
                held = Sentence([], [])
            if _lines.MARKER not in row:
                held.lines.append(line)  # type: ignore[attr-defined]
                held.rows.append(list(row))
        if held.rows:
            yield held


def read_grid(text: Text) -> Grid:
    """A file is a table only if a header shows it, or if nothing else divides its rows."""
    sample = _lines.sample_rows(text, 200)
    for line in sample[:5]:
        for separator in ",;|" + "\t " * line.lstrip("\t").startswith('"'):
            if line[0] != "#" and is_header([cell.strip(' \t"') for cell in line.split(separator)]):
                return TableGrid(text, separator, header=True)
    if sum(_ALL_QUOTED.fullmatch(line) is not None for line in sample) > max(1, len(sample) / 2):
        return Grid(Text(text.name, _QUOTED.sub(lambda m: m[1].replace('""', '"'), text.content)))
    if _usual_width([fields(line) for line in sample]) == 1:
        for separator in ",;":
            if sum(separator in line[:-1] for line in sample) > max(1, 0.9 * len(sample)):
                return TableGrid(text, separator, header=False)
    return Grid(text)


def is_header(cells: list[str]) -> bool:
    """Whether one of these names the words, and another something that goes with words."""
    keys = set(map(column_key, cells))
    others = (
        key in LABEL_NAMES or key in _OTHER_NAMES or _SENTENCE.fullmatch(key) or key[:3] == "ne "
        for key in keys
    )
    return not keys.isdisjoint(WORD_NAMES) and any(others)


def numbered(width: int) -> list[str]:
    """Names for columns that have none."""
    return [f"column {k + 1}" for k in range(width)]


def _at_any_tabs(line: str) -> list[str]:
    return _lines.between_tabs(line) if "\t" in line.rstrip() else fields(line)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda n: (widths[n], n), default=0)


def _has_heads(rows: list[list[str]]) -> bool:
    heads = [row[6] for row in rows if len(row) > 6]
    return sum(head.isdigit() or head == "_" for head in heads) > 0.9 * len(heads)


def _layer_names(head: list[str], width: int) -> list[str]:
    """WebAnno's header lists each layer with its features, which are the columns."""
    names = ["ID", "offsets", "FORM"]
    for layer, *features in (line.split("|") for line in head if line.startswith("#T_")):
        layer = layer.rpartition(".")[2]
        names += [f"{layer}.{name.strip()}" if len(features) > 1 else layer for name in features]
    return names if len(names) == width else [*names[:3], *numbered(width)[3:]]
