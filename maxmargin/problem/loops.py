"""Compiled moves between weights and an example's table, shared by every learner.

With F the example's (cells by weights) feature matrix, which is never built:

    fill_table    table = F w
    score_cells   scores = F[cells] w
    add_cells     w += amounts F[cells]

`Inputs.features_of` builds F plainly, and is the reference that these are tested against.
"""

from typing import Any, NamedTuple

import numpy as np

from maxmargin.problem.vectors import LANES, MAX_WIDTH, add_rows, prefetch
from structures._support.bundles import bundle
from structures._support.jit import BARE, INNER, at, jit

CONSTANT, BINARY, VALUED, GRAM = range(4)  # kinds of block
KIND, LABELS, WEIGHTS, VALUES, SITES = range(5)  # columns of `Packed.blocks`
FIRST, COUNT, OFFSET = range(3)  # columns of `Packed.places`

_CACHED_WEIGHTS = 100_000  # A larger block's weights are fetched a site ahead.


@bundle
class Packed(NamedTuple):
    """All blocks of all examples."""

    blocks: np.ndarray  # (n_blocks, 5); VALUES is where a block starts in `values` or `gram`
    places: np.ndarray  # (n_examples, n_blocks, 3)
    n_cells: np.ndarray  # (n_examples,)
    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    gram: np.ndarray


@bundle
class Targets(NamedTuple):
    """Each example's gold cells and `Loss`."""

    gold_start: np.ndarray
    gold: np.ndarray
    span: np.ndarray
    fill: np.ndarray
    constant: np.ndarray
    extra_start: np.ndarray
    extra: np.ndarray
    values: np.ndarray


@jit(**INNER)
def _clear(array: np.ndarray) -> None:
    for k in range(len(array)):
        array[k] = 0.0


@jit(**INNER)
def _add_scaled(array: np.ndarray, factor: float, other: np.ndarray) -> None:
    for k in range(len(array)):
        array[k] += factor * other[k]


@jit(**BARE)
def fill_table(p: Packed, i: int, w: np.ndarray, table: np.ndarray) -> None:
    indptr, indices, values = p.indptr, p.indices, p.values
    _clear(table[: p.n_cells[i]])
    for b in range(len(p.blocks)):
        kind, n_labels, start = p.blocks[b, KIND], p.blocks[b, LABELS], p.blocks[b, WEIGHTS]
        shift, count = p.blocks[b, VALUES], p.places[i, b, COUNT]
        far = p.blocks[b, SITES] * n_labels > _CACHED_WEIGHTS
        for site in range(count):
            row = p.places[i, b, FIRST] + site
            out = p.places[i, b, OFFSET] + site * n_labels
            if kind == CONSTANT:
                _add_scaled(table[out : out + n_labels], 1.0, w[start:])
            elif kind == GRAM:
                for label in range(n_labels):
                    table[at(out + label)] += w[at(start + label * p.blocks[b, SITES] + row)]
            elif n_labels < LANES:
                for label in range(n_labels):
                    table[at(out + label)] += _dot(p, b, row, w, start + label)
            else:
                low, high = indptr[row], indptr[row + 1]
                if far and site + 1 < count:
                    for k in range(high, indptr[row + 2]):
                        ahead = start + indices[at(k)] * n_labels
                        for line in range(0, n_labels + 7, 8):
                            prefetch(w, ahead + min(line, n_labels - 1))
                factors = values[shift + low : shift + high] if kind == VALUED else values[:0]
                done = 0
                while done < n_labels:
                    left = n_labels - done
                    width = left if left <= MAX_WIDTH else MAX_WIDTH - LANES
                    cells = table[out + done : out + done + width]
                    add_rows(cells, w[start + done :], n_labels, indices[low:high], factors)
                    done += width


@jit(forceinline=True, **INNER)
def _dot(p: Packed, b: int, row: int, w: np.ndarray, start: int) -> float:
    """A row times the column of weights that begins at `start`."""
    n_labels, shift = p.blocks[b, LABELS], p.blocks[b, VALUES]
    k, end = p.indptr[at(row)], p.indptr[at(row + 1)]
    # Two sums hide the wait for each addition. Vector gathers are no faster, and branch more.
    even = odd = 0.0
    if p.blocks[b, KIND] == BINARY:
        while k + 1 < end:
            even += w[at(start + p.indices[at(k)] * n_labels)]
            odd += w[at(start + p.indices[at(k + 1)] * n_labels)]
            k += 2
        return even + odd + (w[at(start + p.indices[at(k)] * n_labels)] if k < end else 0.0)
    while k + 1 < end:
        even += p.values[at(shift + k)] * w[at(start + p.indices[at(k)] * n_labels)]
        odd += p.values[at(shift + k + 1)] * w[at(start + p.indices[at(k + 1)] * n_labels)]
        k += 2
    if k < end:
        even += p.values[at(shift + k)] * w[at(start + p.indices[at(k)] * n_labels)]
    return even + odd


@jit(forceinline=True, **INNER)
def _two_dots(
    p: Packed, b: int, row: int, w: np.ndarray, one: int, other: int
) -> tuple[float, float]:
    """`_dot` with two columns at once."""
    n_labels, shift, first, second = p.blocks[b, LABELS], p.blocks[b, VALUES], 0.0, 0.0
    k, end = p.indptr[at(row)], p.indptr[at(row + 1)]
    valued = p.blocks[b, KIND] == VALUED
    while k < end:
        feature = p.indices[at(k)] * n_labels
        value = p.values[at(shift + k)] if valued else 1.0
        first += value * w[at(one + feature)]
        second += value * w[at(other + feature)]
        k += 1
    return first, second


@jit(forceinline=True, **INNER)
def _add_row(p: Packed, b: int, row: int, w: np.ndarray, start: int, amount: float) -> None:
    """Adds a multiple of a row to the column of weights that begins at `start`."""
    n_labels, shift = p.blocks[b, LABELS], p.blocks[b, VALUES]
    entries = range(p.indptr[at(row)], p.indptr[at(row + 1)])
    if p.blocks[b, KIND] == BINARY:
        for k in entries:
            w[at(start + p.indices[at(k)] * n_labels)] += amount
    else:
        for k in entries:
            w[at(start + p.indices[at(k)] * n_labels)] += amount * p.values[at(shift + k)]


@jit(forceinline=True, **INNER)
def _add_row_twice(
    p: Packed, b: int, row: int, w: np.ndarray, one: int, first: float, other: int, second: float
) -> None:
    """`_add_row` to two columns at once."""
    n_labels, shift = p.blocks[b, LABELS], p.blocks[b, VALUES]
    entries = range(p.indptr[at(row)], p.indptr[at(row + 1)])
    if p.blocks[b, KIND] == BINARY:
        for k in entries:
            feature = p.indices[at(k)] * n_labels
            w[at(one + feature)] += first
            w[at(other + feature)] += second
    else:
        for k in entries:
            feature, value = p.indices[at(k)] * n_labels, p.values[at(shift + k)]
            w[at(one + feature)] += first * value
            w[at(other + feature)] += second * value


@jit(forceinline=True, **INNER)
def _locate(cells: np.ndarray, u: int, offset: int, n_labels: int) -> tuple[Any, int, int]:
    """The site and label of cells[u], and the next cell's label if it has that site, or else -1.

    The end of a row is hard to guess, so two cells of one site share the walk along it.
    """
    local = cells[at(u)] - offset
    site = np.int64(np.uint32(local) // np.uint32(n_labels))
    other = cells[at(u + 1)] - offset - site * n_labels if u + 1 < len(cells) else -1
    return site, local - site * n_labels, other if 0 <= other < n_labels else -1


@jit(**BARE)
def score_cells(p: Packed, i: int, w: np.ndarray, cells: np.ndarray, scores: np.ndarray) -> None:
    """Like `add_cells`, it takes cells in any order, and is fastest when they ascend."""
    for u in range(len(cells)):
        scores[u] = 0.0
    for b in range(len(p.blocks)):
        kind, n_labels, start = p.blocks[b, KIND], p.blocks[b, LABELS], p.blocks[b, WEIGHTS]
        first, offset = p.places[i, b, FIRST], p.places[i, b, OFFSET]
        end, u = offset + p.places[i, b, COUNT] * n_labels, -1
        while (u := u + 1) < len(cells):
            if not offset <= cells[at(u)] < end:
                continue
            if kind == CONSTANT and end - offset == n_labels:
                scores[at(u)] += w[at(start + cells[at(u)] - offset)]
                continue
            site, label, other = _locate(cells, u, offset, n_labels)
            if kind == CONSTANT:
                scores[at(u)] += w[at(start + label)]
            elif kind == GRAM:
                scores[at(u)] += w[at(start + label * p.blocks[b, SITES] + first + site)]
            elif other < 0:
                scores[at(u)] += _dot(p, b, first + site, w, start + label)
            else:
                score, next_score = _two_dots(p, b, first + site, w, start + label, start + other)
                scores[at(u)] += score
                u += 1
                scores[at(u)] += next_score


@jit(**BARE)
def add_cells(p: Packed, i: int, w: np.ndarray, cells: np.ndarray, amounts: np.ndarray) -> None:
    for b in range(len(p.blocks)):
        kind, n_labels, start = p.blocks[b, KIND], p.blocks[b, LABELS], p.blocks[b, WEIGHTS]
        shift, n_sites = p.blocks[b, VALUES], p.blocks[b, SITES]
        first, count, offset = p.places[i, b, FIRST], p.places[i, b, COUNT], p.places[i, b, OFFSET]
        end, u = offset + count * n_labels, -1
        while (u := u + 1) < len(cells):
            amount = amounts[at(u)]
            if not offset <= cells[at(u)] < end or amount == 0.0:
                continue
            if kind == CONSTANT and count == 1:
                w[at(start + cells[at(u)] - offset)] += amount
                continue
            site, label, other = _locate(cells, u, offset, n_labels)
            if kind == CONSTANT:
                w[at(start + label)] += amount
            elif kind == GRAM:
                to, source = start + label * n_sites, shift + (first + site) * n_sites
                _add_scaled(w[to : to + n_sites], amount, p.gram[source:])
            elif other < 0:
                _add_row(p, b, first + site, w, start + label, amount)
            else:
                u += 1
                to, also = start + label, start + other
                _add_row_twice(p, b, first + site, w, to, amount, also, amounts[at(u)])


@jit(forceinline=True, **INNER)
def fetch_rows(p: Packed, i: int) -> None:
    """Starts to load the first of example i's features, while another is being worked on."""
    for b in range(len(p.blocks)):
        if p.blocks[b, KIND] == BINARY or p.blocks[b, KIND] == VALUED:
            row, count = p.places[i, b, FIRST], p.places[i, b, COUNT]
            if count:
                low = p.indptr[row]
                for k in range(low, min(p.indptr[row + count], low + 256), 16):
                    prefetch(p.indices, k)


@jit(**BARE)
def add_loss(t: Targets, i: int, table: np.ndarray) -> None:
    """Makes a table loss-augmented, but for the constant."""
    fill = t.fill[i]
    for cell in range(t.span[i, 0], t.span[i, 1]):
        table[at(cell)] += fill
    for k in range(t.extra_start[i], t.extra_start[i + 1]):
        table[t.extra[k]] += t.values[k]
