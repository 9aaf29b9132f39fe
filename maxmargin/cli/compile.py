"""`maxmargin compile`."""

import os
import time

from maxmargin.cli.options import Json
from maxmargin.cli.output import progress, report


def compile(json: Json = False) -> None:
    """Compile every loop ahead of time, so that no later run waits. It takes a minute or two.

    The result is for this processor and this Python. NUMBA_CACHE_DIR says where it goes.
    """
    from maxmargin.cli._rehearsal import all_loops, rehearse

    started, loops = time.perf_counter(), all_loops()
    if not loops:
        raise ValueError("NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it.")
    before, os.environ["MAXMARGIN_JIT"] = os.environ.get("MAXMARGIN_JIT", ""), "always"
    try:
        rehearse(lambda name: progress(f"Compiling for {name}."))
    finally:
        os.environ["MAXMARGIN_JIT"] = before
    if not all(loop.is_saved() for loop in loops):
        raise OSError("The loops could not be saved. Set NUMBA_CACHE_DIR to a folder with room.")
    result = {
        "compiled": sum(loop.stats.cache_misses.total() for loop in loops),
        "cached": sum(loop.stats.cache_hits.total() for loop in loops),
        "seconds": round(time.perf_counter() - started, 2),
    }
    report(result, json)
