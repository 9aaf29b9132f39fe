"""Compiled loops for kernels on rows."""

import numpy as np

from structures._jit import jit

Array = np.ndarray


@jit
def first_at_least(keys: Array, key: int) -> int:
    """Where `key` belongs among sorted keys."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@jit
def sparse_dots(
    start: Array,
    columns: Array,
    values: Array,
    their_columns: Array,
    their_rows: Array,
    their_values: Array,
    out: Array,
) -> None:
    """Adds the dot products to `out`, visiting only entries that share a column."""
    for i in range(len(start) - 1):
        for entry in range(start[i], start[i + 1]):
            column, value = columns[entry], values[entry]
            at = first_at_least(their_columns, column)
            while at < len(their_columns) and their_columns[at] == column:
                out[i, their_rows[at]] += value * their_values[at]
                at += 1


@jit
def exact_distances(
    start: Array,
    columns: Array,
    values: Array,
    their_start: Array,
    their_columns: Array,
    their_values: Array,
    out: Array,
) -> None:
    """Squared distances from the differences themselves, which do not cancel."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            a, a_end, b, b_end = start[i], start[i + 1], their_start[j], their_start[j + 1]
            total = 0.0
            while a < a_end or b < b_end:
                mine = b == b_end or (a < a_end and columns[a] <= their_columns[b])
                theirs = a == a_end or (b < b_end and their_columns[b] <= columns[a])
                step = (values[a] if mine else 0.0) - (their_values[b] if theirs else 0.0)
                total += step * step
                a += 1 if mine else 0
                b += 1 if theirs else 0
            out[i, j] = total


@jit
def rbf_exponents(dots: Array, squares: Array, their_squares: Array, gamma: float) -> None:
    """Turns each dot product into -gamma times the squared distance."""
    for i in range(dots.shape[0]):
        row, square = dots[i], squares[i]
        for j in range(len(row)):
            row[j] = -gamma * max(square + their_squares[j] - 2.0 * row[j], 0.0)
