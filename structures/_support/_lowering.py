"""Numba's compiler, with short cuts for what loops mostly consist of.

For each `a[i]` Numba copies the array's description to the stack, reads it back and leaves LLVM
to tidy up. Writing, printing and parsing that is much of the time to compile. The arithmetic
here is the same, and whatever is not a plain case goes Numba's way.
"""

from inspect import iscode
from typing import Any

from numba.core import cgutils, compiler, types, untyped_passes
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering, NopythonRewrites

# They serve inner functions and expressions of whole arrays, which most loops do without.
_SELDOM_NEEDED = (untyped_passes.InlineClosureLikes, NopythonRewrites)


class Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        flags = self.state.flags
        nests = any(map(iscode, self.state.func_id.code.co_consts))
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if stage is NativeLowering and not flags.debuginfo else stage, title)
            for stage, title in pipeline.passes
            if flags.nrt or nests or stage not in _SELDOM_NEEDED
        ]
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "short_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower


class _Lower(Lower):
    def lower_expr(self, result: Any, expr: Any) -> Any:
        if expr.op in ("getitem", "static_getitem"):
            index = expr.index if expr.op == "getitem" else expr.index_var
            kind = self.typeof(expr.value.name)
            if (address := self._address(expr.value, index)) is not None:
                entry = self.context.unpack_value(self.builder, kind.dtype, address)
                return self.context.cast(self.builder, entry, kind.dtype, result)
            if index and self.typeof(index.name) == types.slice2_type and _is_flat(kind, result):
                return self._piece(expr.value, self.loadvar(index.name))
        elif expr.op == "call" and self._is_length_of_array(expr):
            return self._member(expr.args[0], "shape", 0)
        return super().lower_expr(result, expr)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        entry = self._cast_var(value, signature.args[2])
        kind = self.typeof(array.name)
        entry = self.context.cast(self.builder, entry, signature.args[2], kind.dtype)
        return self.context.pack_value(self.builder, kind.dtype, entry, address)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, lltype, name=name)  # with nothing for a debugger

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if self.context.enable_nrt or name in self._singly_assigned_vars:
            super().storevar(value, name, argidx)
        else:  # The old value holds no reference to give up.
            self.builder.store(value, self.getvar(name))

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt:
            super().delvar(name)

    def _address(self, array: Any, index: Any) -> Any:
        """That of one number in a contiguous array, or None if something else is meant."""
        kind, builder = self.typeof(array.name), self.builder
        if index is None or self.context.enable_boundscheck or type(kind) is not types.Array:
            return None
        given = self.typeof(index.name)
        axes = tuple(given) if isinstance(given, types.containers.BaseTuple) else (given,)
        if not (
            kind.layout == "C"
            and kind.aligned
            and isinstance(kind.dtype, types.Number | types.Boolean)
            and 0 < len(axes) == kind.ndim
            and all(isinstance(axis, types.Integer) for axis in axes)
        ):
            return None
        value, offset = self.loadvar(index.name), None
        for k, axis in enumerate(axes):
            place = value if axis is given else builder.extract_value(value, k)
            place = self.context.cast(builder, place, axis, types.intp)
            size = self._member(array, "shape", k) if axis.signed or k else None
            place = self._from_start(place, size) if axis.signed else place
            offset = builder.add(builder.mul(offset, size), place) if k else place
        return builder.gep(self._member(array, "data"), [offset])

    def _piece(self, array: Any, bounds: Any) -> Any:
        """`array[start:stop]`, without a branch."""
        kind, builder = self.typeof(array.name), self.builder
        size = self._member(array, "shape", 0)

        def within(place: Any, least: Any) -> Any:
            place = self._from_start(place, size)
            place = builder.select(builder.icmp_signed("<", place, size), place, size)
            return builder.select(builder.icmp_signed(">", place, least), place, least)

        start = within(builder.extract_value(bounds, 0), size.type(0))
        length = builder.sub(within(builder.extract_value(bounds, 1), start), start)
        data = builder.gep(self._member(array, "data"), [start])
        view, place = self.loadvar(array.name), self._places(array)
        view = builder.insert_value(view, data, place("data"))
        view = builder.insert_value(view, length, place("nitems"))
        view = builder.insert_value(view, length, [place("shape"), 0])
        self.incref(kind, view)
        return view

    def _from_start(self, place: Any, size: Any) -> Any:
        from_end = self.builder.icmp_signed("<", place, place.type(0))
        return self.builder.select(from_end, self.builder.add(place, size), place)

    def _is_length_of_array(self, call: Any) -> bool:
        return (
            getattr(self.typeof(call.func.name), "typing_key", None) is len
            and len(call.args) == 1
            and type(kind := self.typeof(call.args[0].name)) is types.Array
            and kind.ndim > 0
        )

    def _member(self, array: Any, name: str, *within: int) -> Any:
        path = [self._places(array)(name), *within]
        return self.builder.extract_value(self.loadvar(array.name), path)

    def _places(self, array: Any) -> Any:
        return self.context.data_model_manager[self.typeof(array.name)].get_field_position


def _is_flat(kind: Any, result: Any) -> bool:
    return type(kind) is types.Array and (kind.ndim, kind.layout) == (1, "C") and result == kind
