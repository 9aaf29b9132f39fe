"""Runs a loop as plain Python, in such a way that it can be abandoned for the compiled one.

Small arguments can mean long work, and NumPy's scalars are not quite Numba's. So the arrays are
copied first, and put back if the loop runs out of time, overflows an integer or raises.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from structures._support import clock

MAX_BYTES = 8 << 20  # Larger arguments are not worth a try.
_STEPS_PER_LOOK = 2000  # at the clock
_LEAST_STEP = 1e-7  # seconds
_SCALARS = (int, float, complex, str, np.generic, type(None), Dispatcher)

_lock = threading.RLock()
_thread = threading.local()  # holds its `deadline`
_steps = 0
_twins: dict[Any, Any] = {}


class GaveUp(Exception):
    """The loop must be compiled. Its arguments are as they were."""


def run(loop: Any, arguments: Sequence[Any], seconds: float) -> Any:
    """The loop's result, within some CPU seconds, which are added to its `plain_seconds`."""
    arrays = list(_arrays(arguments))
    if sum(array.nbytes for array in arrays) > MAX_BYTES:
        raise GaveUp("its arguments are large")
    # They would gain nothing while Python holds the GIL, and might write what is put back.
    if any(thread.name.startswith("ThreadPoolExecutor") for thread in threading.enumerate()):
        raise GaveUp("threads are at work")
    with uncharged():
        _thread.deadline = time.thread_time() + seconds
        saved = [(array, array.copy()) for array in arrays if array.flags.writeable]
        try:
            with np.errstate(all="ignore", over="log", call=_Overflows):
                return _unboxed(_twin(loop)(*arguments))
        except BaseException as error:
            for array, copy in saved:
                if array.tobytes() != copy.tobytes():
                    array[...] = copy
            if isinstance(error, Exception):
                raise GaveUp(repr(error)) from None
            raise
        finally:
            loop.plain_seconds += seconds - (_thread.deadline - time.thread_time())


@contextmanager
def uncharged() -> Iterator[None]:
    """For a loop that a running one calls by its address. It has an account of its own."""
    left = getattr(_thread, "deadline", 0.0) - time.thread_time()
    try:
        with clock.paused():
            yield
    finally:
        _thread.deadline = time.thread_time() + left


def size_of(loop: Any) -> int:
    """The bytes of code in a loop and in all that it calls."""
    found, waiting = set(), [_twin(loop)]
    while waiting:
        value = waiting.pop()
        if isinstance(value, SimpleNamespace):
            waiting += vars(value).values()
        elif isinstance(value, FunctionType) and value not in found and value is not _range:
            function = getattr(value, "__wrapped__", value)
            found.add(function)
            waiting += function.__globals__.values()
    return sum(len(function.__code__.co_code) for function in found)


def _arrays(values: Sequence[Any]) -> Iterator[np.ndarray]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from _arrays(value)
        elif not isinstance(value, _SCALARS):
            raise GaveUp(f"a {type(value).__name__} cannot be put back")


def _unboxed(result: Any) -> Any:
    """Compiled loops return Python's numbers, not NumPy's."""
    if type(result) is tuple:
        return tuple(map(_unboxed, result))
    return result.item() if isinstance(result, np.generic) else result


class _Overflows:
    """Where NumPy reports them. Numba would have widened a narrow integer first."""

    @staticmethod
    def write(message: str) -> None:
        if message.split()[-2:] in (["scalar", name] for name in ("add", "subtract", "multiply")):
            raise OverflowError(message.strip())


def _range(*bounds: Any) -> range:
    """Nearly all long work passes through `range`, so that is where the time is checked."""
    global _steps
    steps = range(*bounds)
    _steps += len(steps) + 1
    if _steps > _STEPS_PER_LOOK:
        _steps = 0
        if time.thread_time() + _LEAST_STEP * len(steps) > _thread.deadline:
            raise TimeoutError
    return steps


def _twin(value: Any) -> Any:
    """A copy of a function that sees the twins of the functions that it names."""
    function = value.py_func if isinstance(value, Dispatcher) else value
    if not isinstance(function, FunctionType):
        return value
    with _lock:
        if value not in _twins:
            home, names = function.__globals__, set(_names(function.__code__))
            seen = {"__name__": function.__module__, "range": _range}
            twin = FunctionType(
                function.__code__, seen, None, function.__defaults__, function.__closure__
            )
            twin.__kwdefaults__ = function.__kwdefaults__
            wraps = getattr(value, "wraps", False)
            _twins[value] = np.errstate(over="ignore")(twin) if wraps else twin
            seen.update({name: _global(home[name], names) for name in names & home.keys()})
        return _twins[value]


def _global(value: Any, names: set[str]) -> Any:
    if value is np.uintp:  # It only marks an index, and takes longer than using one.
        return int
    if isinstance(value, ModuleType):
        used = {name: vars(value)[name] for name in names & vars(value).keys()}
        if any(isinstance(member, Dispatcher) for member in used.values()):
            return SimpleNamespace(**{name: _twin(member) for name, member in used.items()})
    return _twin(value)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
