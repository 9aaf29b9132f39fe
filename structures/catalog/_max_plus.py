"""A vector times a matrix in the (max, +) semiring, with the running maxima held in registers.

LLVM's own vectoriser leaves most of a 22-label row to its scalar remainder loop, and stores the
maxima after every row. So the compiled form is written with explicit vectors.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def max_plus(
    work: np.ndarray,
    out: int,
    vector: int,
    vector_step: int,
    table: np.ndarray,
    matrix: int,
    matrix_step: int,
    size: int,
) -> None:
    """Sets work[out + j] to the largest of vector[i] + matrix[i, j], for i and j below `size`.

    vector[i] is `work[vector + i * vector_step]`, and matrix[i, j] is
    `table[matrix + i * matrix_step + j]`. This body is the reference, and runs only uncompiled.
    """
    index = np.arange(size)
    rows = table[matrix + index[:, None] * matrix_step + index]
    work[out : out + size] = (work[vector + index * vector_step, None] + rows).max(axis=0)


def _columns(width: int) -> Any:
    """`max_plus` for only `width` neighbouring columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        work, out, vector, vector_step, table, matrix, matrix_step, size = arguments
        work = context.make_array(signature.args[0])(context, builder, work).data
        table = context.make_array(signature.args[4])(context, builder, table).data
        lanes = ir.VectorType(ir.DoubleType(), width)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), width), None)
        best = cgutils.alloca_once_value(builder, ir.Constant(lanes, [-np.inf] * width))
        with cgutils.for_range(builder, size) as loop:
            at = builder.add(vector, builder.mul(loop.index, vector_step))
            entry = builder.load(builder.gep(work, [at]))
            spread = builder.insert_element(ir.Constant(lanes, None), entry, ir.IntType(32)(0))
            spread = builder.shuffle_vector(spread, spread, first_lane)
            at = builder.add(matrix, builder.mul(loop.index, matrix_step))
            row = builder.bitcast(builder.gep(table, [at]), lanes.as_pointer())
            new, old = builder.fadd(spread, builder.load(row, align=8)), builder.load(best)
            builder.store(builder.select(builder.fcmp_ordered(">", old, new), old, new), best)
        target = builder.bitcast(builder.gep(work, [out]), lanes.as_pointer())
        builder.store(builder.load(best), target, align=8)

    @intrinsic
    def columns(context, work, out, vector, vector_step, table, matrix, matrix_step, size):  # type: ignore[no-untyped-def]
        whole = types.int64
        return types.void(work, whole, whole, whole, table, whole, whole, whole), generate

    return columns


_sixteen, _eight, _four, _one = map(_columns, (16, 8, 4, 1))


@overload(max_plus, jit_options={"_nrt": False, "forceinline": True}, strict=False)
def _compiled(*_: Any) -> Callable[..., None]:
    def blocks(work, out, vector, vector_step, table, matrix, matrix_step, size):  # type: ignore[no-untyped-def]
        done = 0
        while done < size:
            # A block that would run past the end moves back, and repeats a few columns.
            if size >= 16 and size - done > 8:
                j, done = min(done, size - 16), done + 16
                _sixteen(work, out + j, vector, vector_step, table, matrix + j, matrix_step, size)
            elif size >= 8 and size - done > 4:
                j, done = min(done, size - 8), done + 8
                _eight(work, out + j, vector, vector_step, table, matrix + j, matrix_step, size)
            elif size >= 4:
                j, done = min(done, size - 4), done + 4
                _four(work, out + j, vector, vector_step, table, matrix + j, matrix_step, size)
            else:
                j, done = done, done + 1
                _one(work, out + j, vector, vector_step, table, matrix + j, matrix_step, size)

    return blocks
