"""A pause in Python's garbage collection."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def no_collection() -> Iterator[None]:
    """For work that makes very many objects, where collecting can double the time."""
    was_enabled = gc.isenabled()
    if was_enabled:  # Otherwise another thread's pause may end just now, and none would end ours.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
