"""Errors about input. All are `ValueError`s."""

from typing import Any


class InvalidOutput(ValueError):
    """A well-formed output that its structure does not allow. `z` holds its parts, if known."""

    def __init__(self, message: str, z: Any = None) -> None:
        super().__init__(message)
        self.z = z


class TooLarge(ValueError):
    """Work that is refused before it starts, because it is past a stated limit."""


class FormatError(ValueError):
    """A fault in a file. Lines count from 1, and `line` is None for the file as a whole."""

    def __init__(self, source: str, line: int | None, reason: str) -> None:
        super().__init__(source, line, reason)
        self.source, self.line, self.reason = source, line, reason

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{place}: {self.reason}"
