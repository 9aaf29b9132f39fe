"""Compiled loops on disk, in place of Numba's own cache, and in the folder that Numba chooses.

Numba's watches only a loop's own file, so it keeps stale copies of imported loops. It ignores a
folder that it cannot write, as in an image, and it runs whatever a damaged file holds. Here each
signature has one file, which starts with a digest of its contents and of the sources. Any file
that does not match, and any failure to read or write, only means compiling again.
"""

import hashlib
import os
import pickle
import sys
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.runtime import nrtdynmod, rtsys

_DIGEST_BYTES = 32
_MARKS = [
    "jit",
    "overload",
    "intrinsic",
    "register_jitable",
    "lower_builtin",
    "lower_getattr_generic",
]
_digests: dict[str, bytes] = {}


class LoopCache(caching.NullCache):
    def __init__(self, function: Any) -> None:
        self._function = function
        # Now, since a file may change while the process runs.
        sources = _sources(function.__globals__, {})
        self._stamp = b"".join(sorted(sources.values())) if all(sources.values()) else None

    def holds(self, signature: Any, context: Any) -> bool:
        return self._read(self._name(signature, context)) is not None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (data := self._read(self._name(signature, context))) is None:
            return None
        try:
            parts = pickle.loads(data)
        except (AttributeError, ImportError):  # An argument's class has moved.
            return None
        start_runtime(context)  # Numba would import all its typing rules, only to load code.
        _log("loaded", self._function)
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, result: Any) -> None:
        # The type of a function is its address, which no other process shares.
        if not result.library.has_dynamic_globals and " at 0x" not in str(signature):
            with suppress(pickle.PicklingError):
                data = serialize.dumps(result._reduce())
                self._write(self._name(signature, result.target_context), data)
                _log("saved", self._function)

    def plain_seconds(self) -> float:
        """How long earlier processes have run the loop uncompiled."""
        return float(self._read("seconds") or 0)

    def add_plain_seconds(self, seconds: float) -> None:
        self._write("seconds", str(self.plain_seconds() + seconds).encode())

    @cached_property
    def cache_path(self) -> str | None:
        """The folder to write in, if there is one."""
        try:
            return caching.CompileResultCacheImpl(self._function).locator.get_cache_path()
        except (RuntimeError, OSError, ValueError):
            return None

    @cached_property
    def _folders(self) -> list[str]:
        first = caching.InTreeCacheLocator
        if numba.config.CACHE_DIR:
            first = caching.UserProvidedCacheLocator
        wanted = first(self._function, self._function.__code__.co_filename).get_cache_path()
        return [wanted] if self.cache_path in (None, wanted) else [wanted, self.cache_path]

    def _name(self, signature: Any, context: Any) -> str:
        closure = [cell.cell_contents for cell in self._function.__closure__ or ()]
        machine = context.codegen().magic_tuple(), sys.implementation.cache_tag, numba.__version__
        switches = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        key = str((signature, machine, switches, serialize.dumps(closure)))
        return hashlib.sha256(key.encode()).hexdigest()[:16]

    def _path(self, folder: str, name: str) -> Path:
        code = self._function.__code__
        return Path(
            folder, f"{Path(code.co_filename).stem}.{code.co_name}-{code.co_firstlineno}.{name}.nbc"
        )

    def _read(self, name: str) -> bytes | None:
        if self._stamp is None:
            return None
        for folder in self._folders:
            with suppress(OSError):
                held = self._path(folder, name).read_bytes()
                digest, data = held[:_DIGEST_BYTES], held[_DIGEST_BYTES:]
                if digest == hashlib.sha256(self._stamp + name.encode() + data).digest():
                    return data
        return None

    def _write(self, name: str, data: bytes) -> None:
        if self._stamp is None or self.cache_path is None:
            return
        path = self._path(self.cache_path, name)
        part = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
        try:
            os.makedirs(self.cache_path, exist_ok=True)
            part.write_bytes(hashlib.sha256(self._stamp + name.encode() + data).digest() + data)
            part.replace(path)
        except OSError:
            with suppress(OSError):
                part.unlink()


def start_runtime(context: Any) -> None:
    """Numba compiles its own helpers in each process, and so draws 25 MB of LLVM into memory."""
    if rtsys._init:
        return
    cache, compile_helpers = LoopCache(start_runtime), nrtdynmod.compile_nrt_functions
    name = cache._name((numba.config.DEBUG_NRT,), context)

    def cached(context: Any) -> Any:
        if data := cache._read(name):
            return context.codegen().unserialize_library(pickle.loads(data))
        module, library = nrtdynmod.create_nrt_module(context)
        library.enable_object_caching()
        library.add_ir_module(module)
        library.finalize()
        cache._write(name, pickle.dumps(library.serialize_using_object_code()))
        return library

    nrtdynmod.compile_nrt_functions = cached
    try:
        rtsys.initialize(context)
    finally:
        nrtdynmod.compile_nrt_functions = compile_helpers


def _log(done: str, function: Any) -> None:
    if numba.config.DEBUG_CACHE:
        print(f"[cache] data {done}: {function.__module__}.{function.__name__}")


def _sources(namespace: dict[str, Any], found: dict[str, bytes]) -> dict[str, bytes]:
    """The digest of a module, and of those whose compiled code it may call, by their paths."""
    found[namespace.get("__file__", "")] = _digest(namespace)
    for value in list(namespace.values()):
        if isinstance(value, Dispatcher | _Intrinsic):
            value = value.__wrapped__  # type: ignore[union-attr]
        if isinstance(value, FunctionType | ModuleType):
            home = value.__globals__ if isinstance(value, FunctionType) else vars(value)
            if home.get("__file__", "") not in found and _makes_code(home):
                _sources(home, found)
    return found


def _makes_code(namespace: dict[str, Any]) -> bool:
    """Whether a module holds loops, gives functions a compiled form, or is `jit` itself."""
    if namespace.get("__name__", "").partition(".")[0] == "numba":
        return False
    # `typing` has an `overload` too, and what else it holds depends on what has been imported.
    homes = (getattr(namespace.get(name), "__module__", "") for name in _MARKS)
    return any(home.startswith(("numba.", "structures.")) for home in homes)


def _digest(namespace: dict[str, Any]) -> bytes:
    """Empty where there is no source, as at a prompt. The loader can read inside a zip."""
    path = namespace.get("__file__", "")
    if path not in _digests:
        try:
            _digests[path] = hashlib.sha256(namespace["__loader__"].get_data(path)).digest()
        except (KeyError, AttributeError, OSError):
            _digests[path] = b""
    return _digests[path]
