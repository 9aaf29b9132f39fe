"""Inner products between the features of one example's cells, with no second copy of w.

Cells of different labels share no weight. So they are taken label by label, and the features of
one label need only one column of room, which stays in the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from maxmargin.problem.loops import (
    CONSTANT,
    COUNT,
    FIRST,
    GRAM,
    KIND,
    LABELS,
    OFFSET,
    SITES,
    VALUED,
    VALUES,
    Packed,
)
from structures._support.jit import BARE, INNER, at, jit

_ROW, _LABEL, _NEXT = range(3)


class Room(NamedTuple):
    column: np.ndarray  # by feature; zero between calls
    heads: np.ndarray  # by label: one more than the place of its last cell; zero between calls
    links: np.ndarray  # (n_cells, 3): each cell's row and label, and `heads` before it


def room_for(p: Packed, repeats: int = 1) -> Room:
    """For lists in which a cell comes at most this often."""
    with_rows = ~np.isin(p.blocks[:, KIND], (CONSTANT, GRAM))
    return Room(
        np.zeros(p.blocks[with_rows, SITES].max(initial=0)),
        np.zeros(p.blocks[:, LABELS].max(initial=0), np.int64),
        np.zeros((repeats * p.n_cells.max(), 3), np.int64),
    )


@jit(**BARE)
def score_against(
    p: Packed, i: int, cells: np.ndarray, amounts: np.ndarray, scores: np.ndarray, room: Room
) -> None:
    """scores = F[cells] (amounts F[cells])."""
    heads, links = room.heads, room.links
    for u in range(len(cells)):
        scores[u] = 0.0
    for b in range(len(p.blocks)):
        n_labels, offset = p.blocks[b, LABELS], p.places[i, b, OFFSET]
        size, low, high = p.places[i, b, COUNT] * n_labels, len(cells), 0
        for u in range(len(cells)):
            local = cells[u] - offset
            links[u, _LABEL] = -1
            if 0 <= local < size:
                site = np.int64(np.uint32(local) // np.uint32(n_labels))
                label = local - site * n_labels
                links[u, _ROW], links[u, _LABEL] = p.places[i, b, FIRST] + site, label
                links[u, _NEXT], heads[at(label)] = heads[at(label)], u + 1
                low, high = min(low, u), u + 1
        for u in range(low, high):
            label = links[at(u), _LABEL]
            if label >= 0 and amounts[at(u)] != 0.0 and heads[at(label)]:
                _one_label(p, b, heads[at(label)], amounts, scores, room)
                heads[at(label)] = 0
        for u in range(low, high):
            heads[at(max(links[at(u), _LABEL], 0))] = 0


@jit(forceinline=True, **INNER)
def _one_label(
    p: Packed, b: int, head: int, amounts: np.ndarray, scores: np.ndarray, room: Room
) -> None:
    kind, shift, links, column = p.blocks[b, KIND], p.blocks[b, VALUES], room.links, room.column
    total, valued, place = 0.0, kind == VALUED, head
    while place:
        row, amount = links[at(place - 1), _ROW], amounts[at(place - 1)]
        place, total = links[at(place - 1), _NEXT], total + amount
        if kind == GRAM:
            other = head * (amount != 0.0)
            while other:
                pair = shift + row * p.blocks[b, SITES] + links[at(other - 1), _ROW]
                scores[at(other - 1)] += amount * p.gram[at(pair)]
                other = links[at(other - 1), _NEXT]
        elif kind != CONSTANT and amount != 0.0:
            for k in range(p.indptr[at(row)], p.indptr[at(row + 1)]):
                column[at(p.indices[at(k)])] += amount * (p.values[at(shift + k)] if valued else 1)
    place = head * (kind != GRAM)
    while place:
        if kind != CONSTANT:
            total, row = 0.0, links[at(place - 1), _ROW]
            for k in range(p.indptr[at(row)], p.indptr[at(row + 1)]):
                total += column[at(p.indices[at(k)])] * (p.values[at(shift + k)] if valued else 1)
        scores[at(place - 1)] += total
        place = links[at(place - 1), _NEXT]
    place = head * (kind != GRAM and kind != CONSTANT)
    while place:
        row = links[at(place - 1), _ROW]
        if amounts[at(place - 1)] != 0.0:
            for k in range(p.indptr[at(row)], p.indptr[at(row + 1)]):
                column[at(p.indices[at(k)])] = 0.0
        place = links[at(place - 1), _NEXT]
