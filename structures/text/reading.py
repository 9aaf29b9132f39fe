"""Text as people save it: compressed or not, in any usual encoding, with any line ending."""

import codecs
import io
import os
import re
import sys
import warnings
from functools import cached_property
from pathlib import PurePath
from typing import IO, Any, TypeAlias

from structures.errors import FormatError
from structures.text import _unpacking

# Text that was copied from a web page with its code fence.
_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)


class Notice(UserWarning):
    """Something that was decided or left out while reading, which the user should know of."""


class Text:
    """A decoded file. `content` ends its lines with a line feed, and line k is `lines[k - 1]`."""

    def __init__(self, name: str, content: str) -> None:
        if "\r" in content:
            # Text that was converted twice ends its lines with two carriage returns.
            content = content.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        if "\ufeff" in content:  # Files that were joined keep a byte-order mark each.
            content = content.lstrip("\ufeff").replace("\n\ufeff", "\n")
        if content.startswith("```") and (fenced := _FENCED.fullmatch(content)):
            content = fenced[1]
        self.name = name
        self.content = content.removesuffix("\x1a")  # The end-of-file mark of DOS.

    @cached_property
    def lines(self) -> list[str]:
        # Not `splitlines`, which also breaks at characters that occur inside words.
        lines = self.content.split("\n")
        if not lines[-1]:
            lines.pop()
        return lines

    @property
    def suffix(self) -> str:
        """The name's extension in lower case, leaving out that of the compression."""
        return PurePath(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower())).suffix

    def error(self, line: int | None, reason: str) -> FormatError:
        return FormatError(self.name, line, reason)


Source: TypeAlias = str | os.PathLike[str] | IO[Any] | Text


def read_text(source: Source, encoding: str | None = None) -> Text:
    """Reads a path, `"-"` for standard input, or an open file.

    Without `encoding`, UTF-8, UTF-16 and UTF-32 are recognised, and anything else is read as
    Windows-1252, which covers the letters of Latin-1, with a `Notice`.
    """
    if isinstance(source, Text):
        return source
    if isinstance(source, str) and source == "-":
        return _read_stream(getattr(sys.stdin, "buffer", sys.stdin), "standard input", encoding)
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        with open(name, "rb") as stream:
            if os.fstat(stream.fileno()).st_size > _unpacking.MAX_TEXT_BYTES:
                raise _unpacking.too_much_text(name)
            return _read_stream(stream, name, encoding)
    if not hasattr(source, "read"):
        raise TypeError(f"Give a path or an open file, not {type(source).__name__}.")
    return _read_stream(source, str(getattr(source, "name", "the input")), encoding)


def fields(line: str) -> list[str]:
    """Splits at spaces and tabs only. Other white space, such as U+00A0, occurs inside words."""
    return [field for field in line.replace("\t", " ").split(" ") if field]


def shown(text: str, width: int = 40) -> str:
    """A piece of a file, quoted and short enough for a message."""
    return repr(text if len(text) <= width else text[:width] + "...")


def _read_stream(stream: IO[Any], name: str, encoding: str | None) -> Text:
    if isinstance(stream.read(0), str):
        data = _unpacking.unpacked(io.BytesIO(stream.read().encode()), name)
        return Text(name, data.decode())
    text = Text(name, _decoded(_unpacking.unpacked(stream, name), name, encoding))
    if (at := text.content.find("\0")) >= 0:
        line = text.content.count("\n", 0, at) + 1
        raise text.error(line, "a zero byte. The file is not text, or the encoding is wrong.")
    return text


_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
]
# Latin-1's control characters stand in for the five bytes that Windows-1252 leaves undefined.
_WESTERN = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))


def _decoded(data: bytes, name: str, encoding: str | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        reason = "this is a workbook, a model or another archive, not text. Save tables as CSV."
        raise FormatError(name, None, reason)
    encoding = encoding or _evident_encoding(data)
    try:
        return data.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(
            f"Unknown encoding {encoding!r}. Try utf-8, utf-16, latin-1 or cp1252."
        ) from None
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding or "utf-8", "replace")
        line = Text(name, before).content.count("\n") + 1
        byte = f"byte 0x{data[error.start]:02x}"
    if encoding:
        raise FormatError(name, line, f"{byte} is not {encoding}. Give the right --encoding.")
    if _has_much_utf8(data):
        reason = (
            f"{byte} is not UTF-8, though other lines are. The file mixes encodings: "
            "mend that line, or give --encoding."
        )
        raise FormatError(name, line, reason)
    if b"\0" not in data:
        warnings.warn(
            f"{name} is not UTF-8 ({byte} on line {line}), so it is read as Windows-1252 "
            "(Latin-1). If that is wrong, give --encoding.",
            Notice,
            stacklevel=4,
        )
    return codecs.charmap_decode(data, "strict", _WESTERN)[0]  # type: ignore[arg-type]


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark: the spaces, digits and line ends have zeros all on one side.
    head = data[:4096]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 20 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _has_much_utf8(data: bytes) -> bool:
    """Whether valid multi-byte characters are too many to be chance pairs of Latin-1 letters."""
    valid = data.decode("utf-8", "ignore")
    n_stray = len(data) - len(valid.encode())
    return len(valid) - len(valid.encode("ascii", "ignore")) >= n_stray / 4
