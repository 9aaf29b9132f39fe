"""What all readers share: walking over records, and refusing or skipping bad ones."""

import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, count, islice, repeat
from operator import not_
from typing import Any, TypeVar

from structures._support.collector import no_collection
from structures.text import FormatError, Notice, Source, Text, fields, read_text, shown

T = TypeVar("T")

MAX_SENTENCE_TOKENS = 100_000
_MOST_TO_SKIP = 0.25
ACCENTS_APART = (
    "is not in Unicode's form NFC, so accents are joined to their letters. For a model that learnt "
    "them apart, read it in Python with layout={}."
)

NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_NUMBER = re.compile(NUMBER)
# What `str.split` takes for a space besides spaces, tabs and line ends.
_OTHER_SPACES = "\x0b\x0c\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


class BadRecord(Exception):
    """A fault in the record being read, `offset` lines below its first.

    It is `mendable` if the reason names an option that keeps the record.
    """

    def __init__(self, reason: str, offset: int = 0, mendable: bool = False) -> None:
        self.reason, self.offset, self.mendable = reason, offset, mendable


class Reading:
    """One pass over a file, which notes where its examples start and which records are bad."""

    def __init__(self, source: Source, encoding: str | None, skip_bad: bool) -> None:
        self.text = self.stored = read_text(source, encoding)
        self.skip_bad = skip_bad
        self.lines: list[int] = []
        self.skipped: list[FormatError] = []

    def compose(self, layout: dict[str, Any] | None) -> dict[str, Any]:
        """Joins accents to their letters, and returns what a new layout must hold to do the same.

        Predictions are still written into the lines as they were `stored`.
        """
        self.text = composed_text(self.stored, layout)
        if layout is None and self.text is not self.stored:
            note(f"{self.text.name} {ACCENTS_APART}")
        return {"composed": True} if composes(layout) else {}

    def fault(self, line: int | None, reason: str, share: float = 0) -> None:
        """`share` is how much of the file is faulty too. Skipping is advised only if little is."""
        error = self.text.error(line, reason)
        if self.skip_bad:
            self.skipped.append(error)
            return
        if share > _MOST_TO_SKIP:
            error.add_note("Many records fail so. Is the file read in the right --format?")
        elif share >= 0:
            error.add_note("To skip and count such records, give --skip-bad (skip_bad=True).")
        raise error from None

    def parsed(
        self, records: Iterable[tuple[int, Any]], parse: Callable[[Any], T | None]
    ) -> list[T]:
        """`parse` of each good record. It may raise `BadRecord`, or return None for no example."""
        results: list[T] = []
        records = iter(records)
        with no_collection():
            for line, record in records:
                try:
                    result = parse(record)
                except BadRecord as bad:
                    share = -1.0 if bad.mendable else 0.0
                    if not (self.skip_bad or bad.mendable):
                        later = [_fails(parse, record) for _, record in islice(records, 200)]
                        share = sum(later) / (len(results) + len(later) + 1)
                    self.fault(line + bad.offset, bad.reason, share)
                    continue
                if result is not None:
                    results.append(result)
                    self.lines.append(line)
        return results

    def finished(self) -> dict[str, Any]:
        """Reports what was skipped, and returns the fields that every `Dataset` has."""
        self.skipped.sort(key=lambda error: error.line or 0)
        n = len(self.skipped)
        if not self.lines:
            reason = f" Every record is bad, the first being {self.skipped[0]}" if n else ""
            raise self.text.error(None, f"the file holds no examples.{reason}")
        if n:
            many = "1 bad record:" if n == 1 else f"{n:,} bad records, the first being"
            warnings.warn(f"Skipped {many} {self.skipped[0]}", Notice, stacklevel=3)
        return {"text": self.stored, "lines": self.lines, "skipped": self.skipped}


def _fails(parse: Callable[[Any], Any], record: Any) -> bool:
    try:
        parse(record)
    except BadRecord:
        return True
    return False


def composed(text: str) -> str:
    """One of the two ways to store a letter such as é."""
    return unicodedata.normalize("NFC", text)


def composes(layout: dict[str, Any] | None) -> bool:
    """A model whose layout does not say so has learnt its words as they were stored."""
    return layout is None or layout.get("composed", False)


def composed_text(text: Text, layout: dict[str, Any] | None) -> Text:
    """The text as this layout reads it, with the same lines."""
    content = composed(text.content) if composes(layout) else text.content
    return text if content == text.content else Text(text.name, content)


def note(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=4)


def filled_lines(text: Text, comment: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, trimmed, with its number."""
    for number, line in enumerate(text.lines, 1):
        line = line.strip(" \t")
        if line and not (comment and line.startswith(comment)):
            yield number, line


def blocks(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines that are not blank, with the number of its first line."""
    start = 0
    blank = compress(count(), map(not_, map(str.strip, lines, repeat(" \t"))))
    for end in chain(blank, [len(lines)]):
        if start < end:
            yield start + 1, lines[start:end]
        start = end + 1


def one_line_each(text: Text, n_examples: int) -> list[tuple[int, str]]:
    """The lines of a file where a blank line is an empty answer, unless it must be a stray."""
    lines = [(number, line.strip(" \t")) for number, line in enumerate(text.lines, 1)]
    filled = [entry for entry in lines if entry[1]]
    if len(filled) >= n_examples:
        return filled
    while len(lines) > n_examples and not lines[-1][1]:
        lines.pop()
    return lines


def splitter(text: Text) -> Callable[[str], list[str]]:
    """`fields`, or the much faster `str.split` where that does the same."""
    return fields if any(space in text.content for space in _OTHER_SPACES) else str.split


def is_plain_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def number(field: str, what: str) -> float:
    if not is_plain_number(field) or not math.isfinite(value := float(field)):
        hint = " Write it with a decimal point." if re.fullmatch(r"-?\d+,\d+", field) else ""
        raise BadRecord(f"{what} is {shown(field)}, which is not a finite number.{hint}")
    return value


def check_length(n_tokens: int, limit: int = MAX_SENTENCE_TOKENS) -> None:
    if n_tokens > limit:
        raise BadRecord(
            f"this sentence has {n_tokens:,} tokens, past the limit of {limit:,}. "
            "Are the breaks between sentences missing?"
        )
