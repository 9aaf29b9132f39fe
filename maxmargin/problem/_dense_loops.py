"""Finds the entries of dense matrices that are not zero."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from maxmargin.problem._vectors import lowest_bit
from structures._jit import BARE, at, jit

_PIECE = 1 << 17  # numbers joined and read at once, so that they stay in the cache
# NumPy drops the GIL for each small copy, and two threads that both do so mostly wait for it.
_JOINING = threading.Lock()


def nonzeros(matrices: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The rows of equally wide matrices, in turn, as CSR's indptr, indices and values.

    The values are None if all are 1. No copy of all the matrices is made.
    """
    width, start = matrices[0].shape[1], np.cumsum([0, *map(len, matrices)])
    step = max(1, _PIECE // max(width, 1))
    joined = np.empty((min(step, start[-1]), width))
    spare = np.empty(joined.size, np.int32), np.empty(joined.size)
    indptr, indices, values = np.zeros(start[-1] + 1, np.int64), [spare[0][:0]], {}
    for low in range(0, start[-1], step):
        high = min(low + step, start[-1])
        first, end = np.searchsorted(start, low, "right") - 1, np.searchsorted(start, high)
        parts = list(matrices[int(first) : int(end)])
        parts[-1] = parts[-1][: high - start[end - 1]]
        parts[0] = parts[0][low - start[first] :]
        with _JOINING if len(parts) > 1 else nullcontext():
            piece = np.concatenate(parts, out=joined[: high - low], casting="unsafe")
        count, binary = _gather(piece, indptr[low : high + 1], *spare)
        indices.append(spare[0][:count].copy())
        if not binary:
            values[indptr[low]] = spare[1][:count].copy()
    all_values = np.ones(indptr[-1]) if values else None
    while all_values is not None and values:
        place, found = values.popitem()
        all_values[place : place + len(found)] = found
    return indptr, np.concatenate(indices), all_values


@jit(**BARE)
def _gather(
    matrix: np.ndarray, indptr: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> tuple[int, bool]:
    """Counts on from indptr[0]. Returns the number of entries, and whether all are 1."""
    count = ones = 0
    for row in range(len(matrix)):
        for first in range(0, matrix.shape[1], 32):
            # The comparisons vectorise, and then only the entries that count are visited.
            numbers, bits = matrix[row, first : first + 32], 0
            for k in range(len(numbers)):
                bits |= int(numbers[k] != 0.0) << k
            while bits:
                k, bits = lowest_bit(bits), bits & (bits - 1)
                indices[at(count)], values[at(count)] = first + k, numbers[at(k)]
                ones += numbers[at(k)] == 1.0
                count += 1
        indptr[row + 1] = indptr[0] + count
    return count, ones == count
