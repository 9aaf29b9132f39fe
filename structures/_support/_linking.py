"""Spares Numba and LLVM the work that they would do in vain, which is over half of all.

Numba optimises each function that a loop calls and makes machine code of it, and then does both
again in each caller. Here that waits until somebody wants the function's address. It also works
out the type of each `a[i]` and `i + 1` afresh, which is here remembered.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding
from numba.core import config, types
from numba.core.codegen import JITCodeLibrary

_WRAPPER = "_ZN7cpython"  # how the name starts of the function that unpacks Python's arguments
_Function: Any = types.BaseFunction
_find_call_type = _Function.get_call_type
_call_types: dict[Any, Any] = {}


@contextmanager
def lean(codegen: Any, quick: bool) -> Iterator[None]:
    """Holds for one compilation, under Numba's lock. Other users of Numba are left as they were."""
    before, codegen._library_class = codegen._library_class, _Quick if quick else _Library
    finder, _Function.get_call_type = _Function.get_call_type, _call_type
    try:
        yield
    finally:
        codegen._library_class, _Function.get_call_type = before, finder


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    key = function, *arguments
    if not keywords and key in _call_types:
        return _call_types[key]
    found = _find_call_type(function, context, arguments, keywords)
    # An overload is left out, since it is compiled anew for each caller's options.
    if not keywords and function.get_impl_key(found) is function.typing_key:
        _call_types[key] = found
    return found


class _Library(JITCodeLibrary):
    _built = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not (function.is_declaration or function.name.startswith(_WRAPPER)):
                passes, builder = self._function_passes()
                passes.run(function, builder)

    def _function_passes(self) -> tuple[Any, Any]:
        return self._codegen._function_pass_manager()

    def _optimize(self) -> None:
        super()._optimize_final_module()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def _build(self) -> None:
        self._ensure_finalized()
        if not self._built:
            self._built = True
            self._optimize()
            super()._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if not self._built and all(
            function.name != name for function in self.get_defined_functions()
        ):
            return 0
        self._build()
        return super().get_pointer_to_function(name)

    def serialize_using_object_code(self) -> Any:
        self._build()
        return super().serialize_using_object_code()

    @property
    def codegen(self) -> Any:
        return self._codegen if self._built else _Unbuilt(self._codegen)


class _Quick(_Library):
    """Optimises once where Numba does three times, and unrolls no loop."""

    def _function_passes(self) -> tuple[Any, Any]:
        passes = binding.create_new_function_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        return passes, self._codegen._pass_builder()

    def _optimize(self) -> None:
        options = binding.create_pipeline_tuning_options(int(config.OPT))
        options.loop_unrolling = options.slp_vectorization = False
        options.loop_vectorization = True
        builder = binding.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _Unbuilt:
    """A code generator that has no address yet at which to store a function's environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, *_: Any) -> None:
        pass
