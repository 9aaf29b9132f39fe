"""Puts the example's index on errors that were raised without knowing it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def naming(i: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        name_example(error, i)
        raise


@contextmanager
def numbered_from(first: int) -> Iterator[None]:
    """For work on a slice of the examples, whose errors count from the slice's start."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if found := re.match(r"Example (\d+)", str(error)):
            error.args = (f"Example {first + int(found[1])}{str(error)[found.end() :]}",)
        raise


def name_example(error: Exception, i: int) -> None:
    """Rewrites the message in place, which keeps the error's class and traceback."""
    if len(error.args) == 1 and not str(error).startswith("Example "):
        error.args = (f"Example {i}: {error}",)
