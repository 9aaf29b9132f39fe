"""Named tuples of arrays that loops hand to each other by address.

Numba passes a tuple as all the words of all its arrays, which for a solver's state are hundreds in
every call. Most of the time spent compiling such a loop goes on moving them about.
"""

from functools import cache, partial
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

T = TypeVar("T", bound=type)
_LENGTH, _DATA, _SHAPE = 2, 4, 5  # places in Numba's description of an array


def bundle(named_tuple: T) -> T:
    """Marks a `NamedTuple` that loops get from Python, and whose fields they only read by name."""

    @typeof_impl.register(named_tuple)
    def _(value: Any, context: Any) -> Any:
        fields = typeof_impl.dispatch(tuple)(value, context)
        return None if fields is None else _Bundle(fields)

    return named_tuple


class _Bundle(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"&{fields}{fields.fields}")

    @property
    def key(self) -> Any:
        return self.fields

    @property
    def mangling_args(self) -> Any:
        return "Bundle", (self.fields,)


register_model(_Bundle)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Bundle

    def generic_resolve(self, kind: _Bundle, name: str) -> Any:
        return dict(zip(kind.fields.fields, kind.fields, strict=True)).get(name)


@lower_getattr_generic(_Bundle)
def _field(context: Any, builder: Any, kind: _Bundle, address: Any, name: str) -> Any:
    def load(held: Any, offset: int) -> Any:
        # By the byte, since the name of the whole type would fill most of the code's text.
        if isinstance(held, ir.Aggregate):
            value = held(ir.Undefined)
            for k, member in enumerate(held.elements):
                value = builder.insert_value(value, load(member, offset + start(held, k)), k)
            return value
        place = builder.gep(address, [cgutils.intp_t(offset)], inbounds=True)
        word = builder.load(place, typ=held)
        # Or else each store to an array would make LLVM read its address again.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    def start(held: Any, k: int) -> int:
        return _starts(held, context.target_data)[k]

    k = kind.fields.fields.index(name)
    field, whole = kind.fields[k], context.get_value_type(kind.fields)
    held, offset = context.get_value_type(field), start(whole, k)
    if context.enable_nrt or not (
        isinstance(field, types.Array) and (field.ndim, field.layout) == (1, "C")
    ):
        return imputils.impl_ret_borrowed(context, builder, field, load(held, offset))
    # Nobody counts references, so two of its seven words are all that must be read.
    width = context.get_abi_sizeof(context.get_data_type(field.dtype))
    value = held([None, None, 0, width, None, None, [width]])
    length, data = (load(held.elements[j], offset + start(held, j)) for j in (_LENGTH, _DATA))
    for word, place in ((length, _LENGTH), (data, _DATA), (length, [_SHAPE, 0])):
        value = builder.insert_value(value, word, place)
    return value


@cache
def _starts(held: Any, layout: Any) -> list[int]:
    """Where each member of a struct or an array starts, in bytes."""
    starts, end = [], 0
    for member in held.elements:
        starts.append(end + -end % member.get_abi_alignment(layout))
        end = starts[-1] + member.get_abi_size(layout)
    return starts


@unbox(_Bundle)
def _unbox(kind: _Bundle, value: Any, c: Any) -> Any:
    if not c.context.enable_nrt:
        whole = cgutils.alloca_once(c.builder, c.context.get_value_type(kind.fields))
        if _borrowed(kind.fields, value, whole, c):
            return NativeValue(_hidden(c.builder, c.builder.bitcast(whole, cgutils.voidptr_t)))
    native = c.unbox(kind.fields, value)
    address = c.builder.bitcast(
        cgutils.alloca_once_value(c.builder, native.value), cgutils.voidptr_t
    )

    def release() -> None:
        if native.cleanup:
            native.cleanup()
        if c.context.enable_nrt:
            c.context.nrt.decref(c.builder, kind.fields, native.value)

    return NativeValue(_hidden(c.builder, address), native.is_error, release)


def _borrowed(kind: Any, value: Any, place: Any, c: Any) -> bool:
    """Unpacks tuples of arrays in a tenth of Numba's code. The dispatcher has checked the types."""
    if isinstance(kind, types.Array):
        c.pyapi.numba_array_adaptor(value, c.builder.bitcast(place, cgutils.voidptr_t))
        return True
    item, slot = c.pyapi.tuple_getitem, partial(cgutils.gep_inbounds, c.builder, place, 0)
    return isinstance(kind, types.containers.BaseTuple) and all(
        _borrowed(member, item(value, k), slot(k), c) for k, member in enumerate(kind)
    )


def _hidden(builder: Any, address: Any) -> Any:
    """The same address, which LLVM cannot know. So no invariant load moves above the stores."""
    kind = ir.FunctionType(address.type, [address.type])
    same = cgutils.get_or_insert_function(builder.module, kind, "same_address")
    if same.is_declaration:
        same.linkage = "internal"
        same.attributes.add("noinline")
        same.attributes.add("optnone")
        ir.IRBuilder(same.append_basic_block()).ret(same.args[0])
    return builder.call(same, [address])
