"""Files with a token on each line: where their cells divide, and which lines are no tokens."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

from maxmargin.io.reading import blocks, splitter
from maxmargin.metrics.spans import is_span_tag, marks_spans
from structures.text import Text, fields

Split = Callable[[str], list[str]]

MARKER = "-DOCSTART-"
SAMPLE = 2000
# A lone # is a token, and so is a hashtag. These forms never are.
_COMMENT = re.compile(
    r"# ?\w[\w.:-]*( \w+)? = .|# new(doc|par)\s*$|# ?(begin|end) document\b"
    r"|#(Text|FORMAT|T_[A-Z]{2}|Sentence\.id)="
)
_WORD_ID = re.compile(r"[0-9]+([-.][0-9]+)? *")
_COUNTER = re.compile(r"([0-9]{1,9})(?:([-.])[0-9]+)?")


def sentence_blocks(text: Text) -> Iterator[tuple[int, list[str]]]:
    """Each sentence's lines, without document markers and the plain comments before it."""
    for first, block in blocks(without_markers(text)):
        n_comments = next((k for k, row in enumerate(block) if not _COMMENT.match(row)), len(block))
        if n_comments < len(block):
            yield first + n_comments, block[n_comments:] if n_comments else block


def without_markers(text: Text) -> list[str]:
    """The lines, with a blank one for each that starts a document."""
    if MARKER not in text.content:
        return text.lines
    return ["" if line.lstrip(" \t").startswith(MARKER) else line for line in text.lines]


def stray_blanks(lines: list[str], column: int = 0, strict: bool = False) -> list[int]:
    """The blank lines, from 0, across which the numbers in this column go on counting.

    Unless each sentence must `strict`ly count from 1, there are none where that is usual, since
    tokens may be numbered through a whole document.
    """
    found: list[int] = []
    usual = -1
    for (first, before), (start, after) in pairwise(blocks(lines)):
        cells = ("".join(fields(row)[column : column + 1]) for row in (before[-1], after[0]))
        old, new = map(_COUNTER.fullmatch, cells)
        # A range such as 3-4 comes before word 3, and an empty node such as 3.1 after it.
        if old and new and int(old[1]) + (old[2] != "-") == int(new[1]) + (new[2] == "."):
            found += range(first - 1 + len(before), start - 1)
            usual += len(after) > 1
        else:
            usual -= 1
    return found if strict or usual <= 0 else []


def commented_out(lines: list[str], places: list[int]) -> list[str]:
    """The lines, with an empty comment in each of these places."""
    lines = list(lines) if places else lines
    for at in places:
        lines[at] = "#"
    return lines


def sample_rows(text: Text, size: int = SAMPLE) -> list[str]:
    """The first lines of `sentence_blocks`."""
    found = sentence_blocks(head_of(text, 2 * size))
    return list(islice((row for _, block in found for row in block), size))


def head_of(text: Text, n_lines: int = SAMPLE) -> Text:
    return Text(text.name, "\n".join(text.lines[:n_lines]))


def is_conllu(text: Text, least: int = 10, most: int = 10) -> bool:
    """Whether rows are numbered from 1, and have from `least` to `most` columns."""
    rows = [row.strip(" \t") for row in sample_rows(text, 200) if not row.startswith("#")]
    cells = [row.split("\t") if "\t" in row else fields(row) for row in rows]
    fitting = [row for row in cells if least <= len(row) <= most and _WORD_ID.fullmatch(row[0])]
    return any(row[0].strip() == "1" for row in cells[:10]) and len(fitting) > len(cells) / 2


def declared_columns(text: Text) -> tuple[int, list[str]] | None:
    """The line from 0 on which CoNLL-U Plus names its columns, and those names."""
    for at, line in enumerate(text.lines[:20]):
        if found := re.match(r'"?#\s*global\.columns\s*=([^"]+)', line):
            return at, found[1].split()
    return None


def column_splitter(text: Text, rows: list[str]) -> Split:
    """Splits at tabs where these rows are tabbed, so that tokens may hold spaces."""
    rows = [row.strip(" \t") for row in rows]
    if not any("\t" in row for row in rows) or " " not in text.content:
        return splitter(text)
    width = Counter(len(between_tabs(row)) for row in rows).most_common(1)[0][0]
    spaced = Counter(len(fields(row)) for row in rows)
    if width == 1 or spaced[width] == 0 and len(spaced) == 1:
        return splitter(text)
    return lambda row: tabbed if len(tabbed := between_tabs(row)) == width else fields(row)


def between_tabs(row: str) -> list[str]:
    return [cell for piece in row.split("\t") if (cell := piece.strip(" "))]


def comment_lines(lines: list[str], split: Split, rows: list[list[str]]) -> set[int]:
    """The lines, from 0, that start with # and could not stand among these rows of tokens."""
    widths, labels = {len(row) for row in rows}, {row[-1] for row in rows}
    numbered = len(rows) > 1 and all(len(r) > 1 and _WORD_ID.fullmatch(r[0]) for r in rows)
    spans, found = marks_spans(labels), set()
    for at in [at for at, line in enumerate(lines) if "#" in line and line[0] == "#"]:
        line, row = lines[at], split(lines[at])
        opens = at == 0 or at - 1 in found or not lines[at - 1].strip(" \t")
        closes = at + 1 == len(lines) or not lines[at + 1].strip(" \t")
        if numbered or (_COMMENT.match(line) and (opens or row[-1] not in labels)):
            found.add(at)
        elif not rows or row[-1] in labels:
            continue
        elif len(row) not in widths:
            # Inside a sentence, it may be a hashtag that has lost a column.
            if opens or (closes and line.startswith("#end")) or len(row) > max(widths):
                found.add(at)
        elif opens and len(row) > 1 and re.match(r"#(begin)?\s", line):
            odd = re.search(r"\w\w=|[0-9]", row[-1]) or (spans and not is_span_tag(row[-1]))
            found.update([at] if odd else [])
    return found
