"""What Numba cannot be talked into: sums held in registers, prefetching and bit scans.

LLVM leaves most of a row of 22 or 26 labels to its scalar remainder loop, and stores the sums
after every feature. Each function's Python body is its reference, and runs only uncompiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

LANES, MAX_WIDTH = 4, 32
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def add_rows(
    out: np.ndarray, w: np.ndarray, stride: int, indices: np.ndarray, values: np.ndarray
) -> None:
    """out += sum of values[k] times the row of w that starts at indices[k] * stride.

    `out` has from `LANES` to `MAX_WIDTH` entries. Empty `values` are all 1.
    """
    rows = w[indices[:, None].astype(np.int64) * stride + np.arange(len(out))]
    terms = values[:, None] * rows if len(values) else rows
    out[:] = np.add.accumulate(np.vstack([out, terms]))[-1]  # in turn, so it rounds alike


def prefetch(array: np.ndarray, index: int) -> None:
    """Asks for an entry's cache line, and does not wait. The index may be out of range."""


def lowest_bit(word: int) -> int:
    """The place of the lowest 1 in a word that has one."""
    return (int(word) & -int(word)).bit_length() - 1


@type_callable(add_rows)
def _type_add_rows(_: Any) -> Callable[..., Any]:
    return lambda out, w, stride, indices, values: types.void(out, w, types.int64, indices, values)


@lower_builtin(add_rows, types.VarArg(types.Any))
def _add_rows(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    out, w, indices, values = (
        context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1, 3, 4)
    )
    whole = out.nitems.type
    # Binary rows read the same 1.0 over and over, which spares a second copy of the loop.
    binary = builder.icmp_signed("==", values.nitems, whole(0))
    one = cgutils.alloca_once_value(builder, ir.DoubleType()(1.0))
    factors, step = (
        builder.select(binary, one, values.data),
        builder.select(binary, whole(0), whole(1)),
    )

    def vector_at(pointer: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(pointer, [offset]), _VECTOR.as_pointer())

    def sum_in(n_vectors: int) -> None:
        # The last vector ends with the row, and so may repeat some of the one before.
        offsets = [whole(LANES * j) for j in range(n_vectors - 1)]
        offsets.append(builder.sub(out.nitems, whole(LANES)))
        sums = [
            cgutils.alloca_once_value(builder, builder.load(vector_at(out.data, at), align=8))
            for at in offsets
        ]
        with cgutils.for_range(builder, indices.nitems) as loop:
            index = builder.sext(builder.load(builder.gep(indices.data, [loop.index])), whole)
            row = builder.gep(w.data, [builder.mul(index, arguments[2])])
            factor = builder.load(builder.gep(factors, [builder.mul(loop.index, step)]))
            factor = builder.insert_element(_VECTOR(None), factor, ir.IntType(32)(0))
            factor = builder.shuffle_vector(
                factor, factor, ir.VectorType(ir.IntType(32), LANES)(None)
            )
            for total, at in zip(sums, offsets, strict=True):
                term = builder.fmul(factor, builder.load(vector_at(row, at), align=8))
                builder.store(builder.fadd(builder.load(total), term), total)
        for total, at in zip(sums, offsets, strict=True):
            builder.store(builder.load(total), vector_at(out.data, at), align=8)

    end = builder.append_basic_block("end")
    cases = builder.switch(
        builder.sdiv(builder.add(out.nitems, whole(LANES - 1)), whole(LANES)), end
    )
    for n_vectors in range(1, MAX_WIDTH // LANES + 1):
        builder.position_at_end(block := builder.append_basic_block())
        cases.add_case(whole(n_vectors), block)
        sum_in(n_vectors)
        builder.branch(end)
    builder.position_at_end(end)


@type_callable(prefetch)
def _type_prefetch(_: Any) -> Callable[..., Any]:
    return lambda array, index: types.void(array, types.int64)


@lower_builtin(prefetch, types.Array, types.int64)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    small = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, small, small, small])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, small(0), small(3), small(1)])  # read, keep, data


@type_callable(lowest_bit)
def _type_lowest_bit(_: Any) -> Callable[..., Any]:
    return lambda word: word


@lower_builtin(lowest_bit, types.Integer)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.false_bit)
