"""Sentence pairs, `source ||| target`, and the links between their words."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import (
    BadRecord,
    Reading,
    check_length,
    composed_text,
    filled_lines,
    one_line_each,
)
from structures.text import Notice, Source, Text, fields, read_text, shown

_LINK = re.compile(r"([0-9]{1,9})(?:([p?])|-)([0-9]{1,9})(?:-([PS]))?", re.I)
_WRAPPED = re.compile(r"<s\b[^>]*>(.*)</s>")
_Pair = tuple[list[str], list[str]]


class Links(NamedTuple):
    """Sorted (source word, target word) pairs, from 0. `possible` includes the sure links."""

    sure: list[tuple[int, int]]
    possible: list[tuple[int, int]]

    def _shifted(self, base: int) -> "Links":
        return Links(*([(i - base, j - base) for i, j in links] for links in self))


@dataclass(repr=False, eq=False, kw_only=True)
class _Pairs(Dataset):
    base: int

    def _written(self, predicted: Any) -> list[str]:
        return [" ".join(f"{i + self.base}-{j + self.base}" for i, j in y) for y in predicted]

    def _read_back(self, text: Text) -> list[list[tuple[int, int]]]:
        lines = one_line_each(text, len(self))
        if self.X[0] is None and not any(y.possible for y in self.Y[len(lines) :]):
            lines += [(len(lines), "")] * (len(self) - len(lines))  # Gold ends in blank lines.
        self._need_count(text, len(lines), len(self), "lines of links")
        found = []
        for number, line in lines:
            try:
                found.append(_links(line.rpartition("|||")[2]))
            except BadRecord as bad:
                raise text.error(number, bad.reason) from None
        base = _evident_base(self.X, found)
        base = self.base if base is None else base
        if self.X[0] is None and base != self.base:
            # Without the sentences, nothing shows that gold counts from 1 rather than misses 0.
            base = self.base
            message = (
                f"{text.name} uses the index 0 and {self.text.name} does not. Both are read alike."
            )
            warnings.warn(message, Notice, stacklevel=3)
        for (number, _), x, links in zip(lines, self.X, found, strict=True):
            if x is not None and (reason := _outside(x, links, base)):
                raise text.error(number, reason)
        return [links._shifted(base).possible for links in found]


def read_alignments(
    source: Source,
    *,
    links: Source | None = None,
    target: Source | None = None,
    index_base: int | None = None,
    labels: bool = True,
    layout: dict[str, Any] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
) -> Dataset:
    """`X[i]` is (source words, target words), and `Y[i]` has the `sure` and `possible` links.

    A line is `source ||| target ||| links`, or has tabs for the bars. The links, and the target
    sentences, may be in files of their own. `i-j` is sure, and `ipj`, `i?j` and `i-j-P` are
    possible. Whether they count from 0 or 1 is seen from the links, unless `index_base` says.
    A file of links alone serves for scoring, and each `X[i]` is then None.
    """
    if index_base not in (None, 0, 1):
        raise ValueError(f"Links count from 0 or 1, not from {index_base}.")
    reading = Reading(source, encoding, skip_bad)
    accents = reading.compose(layout)
    text = reading.text
    lines = list(filled_lines(text))
    if labels and lines and all(_LINK.fullmatch(f) for _, line in lines[:20] for f in fields(line)):
        return _links_alone(reading, index_base)
    columns = [[line for _, line in lines]]
    for other in (target, links if labels else None):
        if other is not None:
            beside = composed_text(read_text(other, encoding), layout)
            found = one_line_each(beside, len(lines))
            if len(found) != len(lines):
                reason = f"{len(found):,} lines, but {text.name} has {len(lines):,} sentences."
                raise beside.error(None, reason)
            columns.append([line for _, line in found])
    # Trailing tabs are gone by now, so a pair without links is known by its neighbours.
    linked = links is not None or any(
        len(_parts(row, target)) > 2 for row in zip(*columns, strict=True)
    )
    if labels and lines and not linked and any("|||" in line or "\t" in line for _, line in lines):
        reason = "the pairs have no links. Add them after a second |||, or give --links FILE."
        raise text.error(None, reason)
    links_text = beside if links is not None and labels else text

    def parse(row: tuple[str, ...]) -> tuple[_Pair, Links]:
        parts = _parts(row, target)
        if len(parts) not in (2, 3, 4) or len(parts) == 4 and links is None:
            raise BadRecord("a line must be written as source ||| target ||| links.")
        x = (_words(parts[0]), _words(parts[1]))
        try:
            return x, _links(parts[-1] if labels and len(parts) > 2 else "")
        except BadRecord as bad:
            raise BadRecord(_blamed(bad.reason, links_text, text)) from None

    rows = zip((number for number, _ in lines), zip(*columns, strict=True), strict=True)
    pairs = reading.parsed(rows, parse)
    base = index_base
    if base is None:
        base = _evident_base(*zip(*pairs, strict=True)) if pairs else 0
    if base is None:
        base = (layout or {}).get("index_base")
    if base is None and any(y.possible for _, y in pairs):
        reason = "no link shows whether words count from 0 or from 1. Give --index-base."
        raise links_text.error(None, reason)
    first = base or 0

    def placed(pair: tuple[_Pair, Links]) -> tuple[_Pair, Links]:
        if reason := _outside(*pair, first):
            raise BadRecord(_blamed(reason, links_text, text))
        return pair[0], pair[1]._shifted(first)

    numbered, reading.lines = list(zip(reading.lines, pairs, strict=True)), []
    pairs = reading.parsed(numbered, placed)
    return _Pairs(
        **reading.finished(),
        X=[x for x, _ in pairs],
        Y=[y for _, y in pairs] if labels else None,
        layout=layout or {"index_base": first, **accents},
        base=first,
    )


def _links_alone(reading: Reading, index_base: int | None) -> Dataset:
    lines = list(enumerate(reading.text.lines, 1))
    Y = reading.parsed(lines, _links)
    X = [None] * len(Y)
    base = int(_evident_base(X, Y) is None) if index_base is None else index_base
    return _Pairs(**reading.finished(), X=X, Y=[y._shifted(base) for y in Y], base=base)


def _parts(row: tuple[str, ...], target: Source | None) -> list[str]:
    if target is not None:
        return list(row)
    parts = row[0].split("|||" if "|||" in row[0] else "\t")
    if len(parts) == 2 and "\t" in parts[1].strip(" \t"):
        words, _, links = parts[1].rpartition("\t")
        if all(map(_LINK.fullmatch, fields(links))) and " " in parts[0]:
            parts = [parts[0], words, links]
    return [*parts, *row[1:]]


def _words(sentence: str) -> list[str]:
    wrapped = _WRAPPED.fullmatch(sentence.strip(" \t"))
    words = fields(wrapped[1] if wrapped else sentence)
    if not words:
        raise BadRecord("one side of the pair has no words.")
    check_length(len(words))
    return words


def _links(line: str) -> Links:
    sure, possible = set(), set()
    for field in fields(line):
        if not (match := _LINK.fullmatch(field)):
            raise BadRecord(f"{shown(field)} is not a link, such as 2-3, or 2p3 if only possible.")
        link = int(match[1]), int(match[3])
        possible.add(link)
        if not match[2] and match[4] not in ("P", "p"):
            sure.add(link)
    return Links(sorted(sure), sorted(possible))


def _evident_base(X: Any, Y: Any) -> int | None:
    """0 or 1, by whether more pairs use the index 0 or the index of their length."""
    n_zero = n_full = 0
    for x, y in zip(X, Y, strict=True):
        n_zero += any(0 in link for link in y.possible)
        n_full += x is not None and any(i == len(x[0]) or j == len(x[1]) for i, j in y.possible)
    return int(n_full > n_zero) if n_zero or n_full else None


def _outside(x: _Pair, links: Links, base: int) -> str | None:
    for i, j in links.possible:
        if not (0 <= i - base < len(x[0]) and 0 <= j - base < len(x[1])):
            return (
                f"the link {i}-{j} lies outside a pair of {len(x[0])} and {len(x[1])} words, "
                f"counted from {base} with the source first."
            )
    return None


def _blamed(reason: str, links: Text, pairs: Text) -> str:
    return reason if links is pairs else f"in this pair's line of {links.name}, {reason}"
