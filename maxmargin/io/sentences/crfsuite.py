"""CRFsuite items: a label and then features on each line, and blank lines between sequences."""

import re
from dataclasses import dataclass
from typing import Any

from maxmargin.io.checks import check_tags
from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import (
    BadRecord,
    Reading,
    check_length,
    is_plain_number,
    number,
    splitter,
)
from maxmargin.io.sentences.conll import TokenLines
from maxmargin.io.sentences.lines import sentence_blocks
from structures.text import Source

_WEIGHTED = re.compile(r"((?:[^\\]|\\.)+):([^:\\]+)")
_ESCAPED = re.compile(r"\\([:\\])")
_Item = list[str] | dict[str, float]


@dataclass(repr=False, eq=False, kw_only=True)
class _Items(TokenLines):
    def _starts_with_token(self) -> bool:
        return False


def read_crfsuite(
    source: Source,
    *,
    labels: bool = True,
    layout: dict[str, Any] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
) -> Dataset:
    """`X[i]` holds each item's features: a list, or a dict if one is written `name:weight`.

    With `labels=False`, a first field is ignored if it is `_` or one of the labels in `layout`.
    """
    reading = Reading(source, encoding, skip_bad)
    accents = reading.compose(layout)
    at_spaces = splitter(reading.text)
    known = {"_", *(layout or {}).get("classes", ())}

    def parse(block: list[str]) -> tuple[list[_Item], list[str]]:
        check_length(len(block))
        items, found = [], []
        for offset, line in enumerate(block):
            row = at_spaces(line)
            if " " in line and "\t" in line.rstrip(" \t"):
                row = [cell for piece in line.split("\t") if (cell := piece.strip(" "))]
            if labels and line.startswith("\t"):
                raise BadRecord("the item has no label.", offset)
            if labels or (row[0] in known and not line.startswith("\t")):
                found.append(row.pop(0))
            items.append(_weighted(row, offset) if ":" in line or "\\" in line else row)
        return items, found

    sequences = reading.parsed(sentence_blocks(reading.text), parse)
    Y = [y for _, y in sequences]
    facts = reading.finished()
    if labels and not layout:
        check_tags(reading.text, Y)
    return _Items(
        **facts,
        X=[x for x, _ in sequences],
        Y=Y if labels else None,
        layout=layout or {"classes": sorted({label for y in Y for label in y}), **accents},
    )


def _weighted(features: list[str], offset: int) -> _Item:
    names, weights = [], []
    for feature in features:
        weight = 1.0
        match = _WEIGHTED.fullmatch(feature) if ":" in feature else None
        if match and (is_plain_number(match[2]) or _is_not_finite(match[1], match[2])):
            try:
                feature, weight = match[1], number(match[2], "a feature's weight")
            except BadRecord as bad:
                raise BadRecord(bad.reason, offset) from None
        names.append(_ESCAPED.sub(r"\1", feature) if "\\" in feature else feature)
        weights.append(weight)
    if all(weight == 1 for weight in weights):
        return names
    item = dict.fromkeys(names, 0.0)
    for name, weight in zip(names, weights, strict=True):
        item[name] += weight
    return item


def _is_not_finite(name: str, weight: str) -> bool:
    """After `name=`, "inf" is more likely a word or a tag than a weight."""
    return "=" not in name and weight.lstrip("+-").lower() in ("nan", "inf", "infinity")
