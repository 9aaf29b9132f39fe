"""The one way that loops are compiled: once it pays, cached on disk, with the GIL released."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from structures._support._dispatcher import Dispatcher

# Lets sums vectorise. Full fastmath would assume away the -inf that forbids a part.
# Like any fastmath, it makes the compiled loop round otherwise than plain Python does.
REORDER = {"reassoc", "contract", "nsz"}
# For a loop that allocates nothing: no reference counts, which threads would fight over.
BARE: dict[str, Any] = {"_nrt": False}
# For a bare loop that only other loops call.
INNER: dict[str, Any] = {**BARE, "no_cpython_wrapper": True}
# An unsigned index spares Numba's test for a negative one, which stops vectorisation.
at: Any = np.uintp

_DEFAULTS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,
    "no_cfunc_wrapper": True,
}


def jit(
    function: Callable[..., Any] | None = None,
    *,
    wraps: bool = False,
    quick: bool = False,
    **options: Any,
) -> Any:
    """`numba.njit` with this project's defaults. Use it bare or with Numba's options.

    The loop runs as plain Python until compiling pays. There an integer that overflows sends it
    to the compiler, unless it `wraps` on purpose, as a hash does. A `quick` one gets half of LLVM's
    time, which is for loops that are measured to run as fast with it.
    """
    if function is None:
        return partial(jit, wraps=wraps, quick=quick, **options)
    if numba.config.DISABLE_JIT:
        return np.errstate(over="ignore")(function) if wraps else function
    return Dispatcher(function, _DEFAULTS | options, wraps, quick)
