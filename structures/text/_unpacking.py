"""A file's bytes, uncompressed, and refused as soon as they pass a limit."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from typing import IO, Any

from structures.errors import FormatError, TooLarge

MAX_LINE_BYTES = 10_000_000
MAX_TEXT_BYTES = 2 << 30
# Text packs 3 to 30 times. Far more than that is a small file that would exhaust memory.
MAX_PACKING_RATIO = 200
_ANY_RATIO_BELOW = 64 << 20
_CHUNK = 1 << 20

_PACKINGS: list[tuple[bytes, str, Any]] = [
    (rb"\x1f\x8b", "gzip", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", "bzip2", bz2.open),
    (rb"\xfd7zXZ\x00", "xz", lzma.open),
]


def unpacked(stream: IO[bytes], name: str) -> bytes:
    """All of a stream, which may be compressed."""
    data = _read_within_limits(stream, name)
    for magic, packing, unpack in _PACKINGS:
        if re.match(magic, data):
            packed = io.BytesIO(data)
            try:
                return _read_within_limits(unpack(packed), name, packed)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                reason = f"this {packing} file is damaged or cut short ({error})."
                raise FormatError(name, None, reason) from None
    return data


def too_much_text(name: str) -> TooLarge:
    return TooLarge(
        f"{name} holds more than the limit of {MAX_TEXT_BYTES >> 30} GiB of text. "
        "Split it into several files."
    )


def _read_within_limits(stream: IO[bytes], name: str, packed: IO[bytes] | None = None) -> bytes:
    chunks: list[bytes] = []
    size = open_line = 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        if size > MAX_TEXT_BYTES:
            raise too_much_text(name)
        if packed and size > max(_ANY_RATIO_BELOW, MAX_PACKING_RATIO * packed.tell()):
            raise TooLarge(
                f"{name} unpacks to more than the limit of {MAX_PACKING_RATIO} times its size. "
                "If it really is data, unpack it first."
            )
        # A chunk is shorter than the limit, so only a line that spans chunks can pass it.
        ends = [at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0]
        if open_line + min(ends, default=len(chunk)) > MAX_LINE_BYTES:
            line = 1 + max(sum(c.count(end) for c in chunks) for end in (b"\n", b"\r"))
            raise TooLarge(
                f"{name}, line {line}: the line is longer than the limit of "
                f"{MAX_LINE_BYTES:,} bytes. Have the file's line ends been lost?"
            )
        if ends:
            open_line = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        else:
            open_line += len(chunk)
        chunks.append(chunk)
    return b"".join(chunks)
