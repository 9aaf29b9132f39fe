"""Chooses how a loop runs: from the disk cache, as plain Python, or compiled now.

Compiling a loop takes seconds, in which plain Python would finish a small problem many times over.
So a loop that is not cached runs plainly until that has cost a share of what compiling will.
Numba asks only when it holds no code for the arguments, so a compiled loop pays nothing for this.
"""

import atexit
import logging
import os
import timeit
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import OmittedArg
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import Omitted

from structures._support import _plain
from structures._support._linking import lean
from structures._support._loop_cache import LoopCache, start_runtime
from structures._support._lowering import Compiler
from structures._support.collector import no_collection

_LEAST_SECONDS, _SECONDS_PER_BYTE = 0.15, 2e-4  # to compile, by the size of the bytecode
_STEP_SECONDS = 1.6e-7  # for `a[0] += 1`, on the machine where those were measured
_PATIENCE = 2 / 3  # the share of that time for which one process runs a loop plainly
_LOADING = 0.2  # Seconds of plain Python that loading from the cache would not have beaten.
_UNWRAPPED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compiles_at_once() -> bool:
    """Whether `MAXMARGIN_JIT` rules out plain Python."""
    mode = os.environ.get("MAXMARGIN_JIT") or "auto"
    if mode not in ("auto", "always"):
        raise ValueError(f"MAXMARGIN_JIT is {mode!r}. Set it to auto or always.")
    return mode == "always"


class Dispatcher(CPUDispatcher):
    """What `jit` makes of a function."""

    _dearest = 0.0  # the cost of the largest loop that this process has compiled

    def __init__(self, function: Any, options: dict[str, Any], wraps: bool, quick: bool) -> None:
        self._callee = CPUDispatcher(function, {}, options | _UNWRAPPED, Compiler)
        super().__init__(function, {}, options | {"no_cpython_wrapper": False}, Compiler)
        self.wraps, self._quick = wraps, quick
        self.plain_seconds = 0.0
        self._cache = LoopCache(function)
        self._missing: set[tuple[Any, ...]] = set()

    @property
    def _numba_type_(self) -> Any:
        """What other loops call: the same function, with no way in from Python."""
        return types.Dispatcher(self._callee)

    def __reduce__(self) -> Any:
        return super().__reduce__() if "<locals>" in self.__qualname__ else self.__qualname__

    @classmethod
    def _rebuild(cls, **state: Any) -> Any:
        return CPUDispatcher._rebuild(**state)

    def compile(self, signature: Any) -> Any:
        with _plain.uncharged(), global_compiler_lock, no_collection():
            if self._cache.holds(signature, self.targetctx):
                return super().compile(signature)
            Dispatcher._dearest = max(Dispatcher._dearest, self._cost)
            start_runtime(self.targetctx)
            self.targetctx.refresh()
            with lean(self.targetctx.codegen(), self._quick):
                entry = super().compile(signature)
            # What it calls was not built, and so has yet to be told where Python is.
            for result in self.overloads.values():
                for environment in result._find_referenced_environments():
                    result.codegen.set_env(environment.env_name, environment)
            return entry

    def is_ready(self, signature: tuple[Any, ...]) -> bool:
        """Whether the loop is compiled for these types. It is loaded or compiled if that is due."""
        if signature not in self.overloads and self._is_due(signature):
            self.compile(signature)
        return signature in self.overloads

    def is_saved(self) -> bool:
        """Whether all that has been compiled of it is on the disk."""
        return all(self._cache.holds(signature, self.targetctx) for signature in self.overloads)

    def _is_due(self, signature: tuple[Any, ...]) -> bool:
        if compiles_at_once():
            return True
        if signature not in self._missing:
            if self._cache.holds(signature, self.targetctx):
                return True
            self._missing.add(signature)
        if self.plain_seconds < self._allowance:
            return False
        _announce()
        return True

    @property
    def _allowance(self) -> float:
        # A problem that was worth a loop of about this size will very likely be worth this one.
        patience = _PATIENCE / 10 if self._cost < 2 * Dispatcher._dearest else _PATIENCE
        return min(patience * self._cost, self._cost - self._earlier_seconds)

    @cached_property
    def _cost(self) -> float:
        return _slowness() * (_LEAST_SECONDS + _SECONDS_PER_BYTE * _plain.size_of(self))

    @cached_property
    def _earlier_seconds(self) -> float:
        """Earlier processes count too, so that a script that is run daily ends up compiled."""
        atexit.register(self._note_plain_seconds)
        return self._cache.plain_seconds()

    def _note_plain_seconds(self) -> None:
        if self.plain_seconds > _LOADING and not self.overloads:
            self._cache.add_plain_seconds(self.plain_seconds - _LOADING)

    def _compile_for_args(self, *args: Any) -> Callable[..., Any]:
        signature = tuple(
            Omitted(a.value) if isinstance(a, OmittedArg) else self.typeof_pyval(a) for a in args
        )
        if self._is_due(signature):
            return super()._compile_for_args(*args)
        return partial(self._run_plainly, signature)

    def _run_plainly(self, signature: tuple[Any, ...], *args: Any) -> Any:
        values = [a.value if isinstance(a, OmittedArg) else a for a in args]
        try:
            return _plain.run(self, values, self._allowance - self.plain_seconds)
        except _plain.GaveUp as reason:
            logging.getLogger("maxmargin").debug("Compiling %s: %s", self.__name__, reason)
        if signature not in self.overloads:
            _announce()
        return super()._compile_for_args(*args)(*args)


@cache
def _slowness() -> float:
    """The compiler is mostly Python, so it is slow on a machine where plain loops are."""
    step = timeit.Timer("a[0] += 1", "import numpy; a = numpy.zeros(1)")
    return max(1.0, min(step.repeat(3, 1000)) / 1000 / _STEP_SECONDS)


@cache
def _announce() -> None:
    logging.getLogger("maxmargin").warning(
        "Compiling for this machine, which later runs reuse. "
        "`maxmargin compile` does it ahead of time."
    )
