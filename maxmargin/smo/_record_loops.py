"""How working sets are stored, grown and read, in compiled code.

An example's working set is one record, split over two pools. It has K outputs, of which the
first is gold. They differ from gold in U distinct cells, and E entries in all:

    ints    cells[U]  ends[K]  idle[K]  slots[E]
    reals   alpha[K]  before[K]  loss[K]  gram[K * K]  values[E]

Output k's entries run from ends[k - 1] to ends[k], and say that gold uses cells[slots[e]] more
than it does by values[e]. With d_k the features of that difference, gram holds each d_j . d_k,
so a visit reads w once, takes its pair steps on the gram alone, and writes w once.
The cells ascend. `before` holds the alphas at the last extrapolation, and `idle` counts oracle
passes without alpha. A record has some room to grow in, and then moves to the end of the pools.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from maxmargin.problem.gram_loops import Room, score_against
from maxmargin.problem.loops import Packed, Targets, score_cells
from maxmargin.problem.penalties.box_loops import Limits
from maxmargin.problem.vectors import lowest_bit, prefetch
from structures._support.bundles import bundle
from structures._support.jit import BARE, INNER, at, jit

INT_AT, REAL_AT, OUTPUTS, CELLS, ENTRIES, INT_ROOM, REAL_ROOM = range(7)  # columns of `Sets.head`
GAP, LOSS, MARGIN, FRACTIONAL = range(4)  # columns of `Sets.seen`
_MAX_IDLE = 2  # oracle passes that an output stays without alpha


@bundle
class Sets(NamedTuple):
    head: np.ndarray  # (n_examples, 7)
    ints: np.ndarray
    reals: np.ndarray
    used: np.ndarray  # where the free room starts in the two pools, and where it ends
    budget: np.ndarray  # what each example's alphas sum to
    seen: np.ndarray  # (n_examples, 4): its gap at the last visit, and the oracle's last output


@bundle
class Scratch(NamedTuple):
    table: np.ndarray
    plain: np.ndarray  # by cell: its score without the loss, while the oracle is asked
    use: np.ndarray  # by cell; zero between calls
    marks: np.ndarray  # a bit for each cell; zero between calls
    slot: np.ndarray  # by cell
    new_slot: np.ndarray  # by slot; zero between calls
    cells: np.ndarray  # the oracle's answer
    amounts: np.ndarray
    new_cells: np.ndarray  # its difference from gold
    new_values: np.ndarray
    scores: np.ndarray  # by slot
    gradient: np.ndarray  # by output
    moved: np.ndarray
    kept: np.ndarray
    room: Room
    limits: Limits


@jit(forceinline=True, **INNER)
def ints_of(s: Sets, i: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    a, k = s.head[i, INT_AT], s.head[i, OUTPUTS]
    b = a + s.head[i, CELLS]
    c = b + 2 * k
    return s.ints[a:b], s.ints[b : b + k], s.ints[b + k : c], s.ints[c : c + s.head[i, ENTRIES]]


@jit(forceinline=True, **INNER)
def reals_of(s: Sets, i: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    a, k, r = s.head[i, REAL_AT], s.head[i, OUTPUTS], s.reals
    b = a + 3 * k
    c = b + k * k
    return (
        r[a : a + k],
        r[a + k : a + 2 * k],
        r[a + 2 * k : b],
        r[b:c],
        r[c : c + s.head[i, ENTRIES]],
    )


@jit(forceinline=True, **INNER)
def entries_of(ends: np.ndarray, k: int) -> range:
    """Those of output k, which is not gold."""
    return range(np.int64(ends[at(k - 1)]), np.int64(ends[at(k)]))


@jit(forceinline=True, **INNER)
def products(s: Sets, i: int, scores: np.ndarray, out: np.ndarray) -> None:
    """out[k] = d_k . v, given the scores of the record's cells under v."""
    _, ends, _, slots = ints_of(s, i)
    values = reals_of(s, i)[4]
    out[0] = 0.0
    for k in range(1, len(ends)):
        total = 0.0
        for e in entries_of(ends, k):
            total += values[at(e)] * scores[at(slots[at(e)])]
        out[k] = total


@jit(forceinline=True, **INNER)
def mark(x: Scratch, cell: int, wanted: int) -> None:
    """Notes a cell for `marked`, if `wanted` is 1."""
    x.marks[at(cell >> 5)] |= np.int64(wanted) << (cell & 31)


@jit(forceinline=True, **INNER)
def marked(x: Scratch, n_cells: int, out: np.ndarray) -> int:
    """Lists the marked cells in order, each once, and counts them. It is faster than a sort."""
    count = 0
    for word in range((n_cells + 31) >> 5):
        bits, x.marks[word] = x.marks[word], 0
        while bits:
            out[at(count)] = 32 * word + lowest_bit(bits)
            bits &= bits - 1
            count += 1
    return count


@register_jitable(_nrt=False)
def with_room(size: Any) -> Any:
    """The space that a record of this size is given in a pool. Python may pass many sizes."""
    return size + size // 4 + 10


@jit(forceinline=True, **INNER)
def has_room(s: Sets, x: Scratch, i: int, size: int) -> bool:
    k, entries = s.head[i, OUTPUTS] + 1, s.head[i, ENTRIES] + size
    return (
        s.used[0] + with_room(s.head[i, CELLS] + size + 2 * k + entries) <= s.used[2]
        and s.used[1] + with_room(k * (k + 3) + entries) <= s.used[3]
        and k <= len(x.gradient)
    )


@jit(forceinline=True, **INNER)
def _copy(source: np.ndarray, first: int, size: int, target: np.ndarray, to: int) -> None:
    for j in range(size):
        target[at(to + j)] = source[at(first + j)]


@jit(**INNER)
def insert(p: Packed, s: Sets, x: Scratch, i: int, size: int, new_loss: float) -> None:
    """Adds the output in `x.new_cells`, with no alpha, and drops those that have long had none.

    The others keep their entries in `x.gradient`.
    """
    cells, ends, idle, slots = ints_of(s, i)
    alpha, before, loss, gram, values = reals_of(s, i)
    old, kept, slot, new_slot = len(ends), x.kept, x.slot, x.new_slot
    n, n_entries = 1, size
    kept[0] = 0
    for k in range(1, old):
        if (alpha[k] > 0.0) | (before[k] > 0.0) | (idle[k] < _MAX_IDLE):
            kept[n] = k
            n += 1
            n_entries += ends[k] - ends[k - 1]
            for e in entries_of(ends, k):
                new_slot[at(slots[at(e)])] = 1
    for u in range(len(cells)):
        mark(x, cells[u], new_slot[u])
    for e in range(size):
        mark(x, x.new_cells[e], 1)

    # The record is put together in the free room, and copied back if it still fits.
    last, n, head = n, n + 1, s.head[i]
    n_cells = marked(x, p.n_cells[i], s.ints[s.used[0] :])
    int_at, real_at = head[INT_AT], head[REAL_AT]
    head[INT_AT], head[REAL_AT] = s.used[0], s.used[1]
    head[OUTPUTS], head[CELLS], head[ENTRIES] = n, n_cells, n_entries
    cells2, ends2, idle2, slots2 = ints_of(s, i)
    alpha2, before2, loss2, gram2, values2 = reals_of(s, i)
    for u in range(n_cells):
        slot[at(cells2[u])] = u
    for u in range(len(cells)):
        new_slot[u] = slot[at(cells[u])]
    filled = 0
    for j in range(last):
        k = kept[j]
        alpha2[j], before2[j], loss2[j], idle2[j] = alpha[k], before[k], loss[k], idle[k]
        x.gradient[j] = x.gradient[k]
        for other in range(last):
            gram2[at(j * n + other)] = gram[at(k * old + kept[other])]
        for e in range(np.int64(ends[max(k - 1, 0)]), np.int64(ends[k])):
            slots2[at(filled)], values2[at(filled)] = new_slot[at(slots[at(e)])], values[at(e)]
            filled += 1
        ends2[j] = filled
    for e in range(size):
        slots2[at(filled + e)], values2[at(filled + e)] = slot[at(x.new_cells[e])], x.new_values[e]
    alpha2[last], before2[last], loss2[last] = 0.0, 0.0, new_loss
    idle2[last], ends2[last] = 0, n_entries
    for u in range(len(cells)):
        new_slot[u] = 0

    for e in range(filled, n_entries):
        x.use[at(slots2[at(e)])] = values2[at(e)]
    score_against(p, i, cells2, x.use, x.scores, x.room)
    for u in range(n_cells):
        x.use[u] = 0.0
    products(s, i, x.scores, gram2[last * n :])
    for j in range(last):
        gram2[j * n + last] = gram2[last * n + j]

    n_ints, n_reals = n_cells + 2 * n + n_entries, n * (n + 3) + n_entries
    if n_ints <= head[INT_ROOM] and n_reals <= head[REAL_ROOM]:
        _copy(s.ints, s.used[0], n_ints, s.ints, int_at)
        _copy(s.reals, s.used[1], n_reals, s.reals, real_at)
        head[INT_AT], head[REAL_AT] = int_at, real_at
    else:
        head[INT_ROOM], head[REAL_ROOM] = with_room(n_ints), with_room(n_reals)
        s.used[0] += head[INT_ROOM]
        s.used[1] += head[REAL_ROOM]


@jit(forceinline=True, **INNER)
def loss_of(t: Targets, x: Scratch, i: int, size: int) -> float:
    """The loss of the output in `x.new_cells`. Gold's is zero, so the differences give it."""
    loss = 0.0
    for e in range(size):
        x.use[x.new_cells[e]] = x.new_values[e]
        if t.span[i, 0] <= x.new_cells[e] < t.span[i, 1]:
            loss -= t.fill[i] * x.new_values[e]
    for k in range(t.extra_start[i], t.extra_start[i + 1]):
        loss -= t.values[k] * x.use[t.extra[k]]
    for e in range(size):
        x.use[x.new_cells[e]] = 0.0
    return loss


@jit(quick=True, **BARE)
def compact(s: Sets, order: np.ndarray, ints: np.ndarray, reals: np.ndarray) -> None:
    """Moves the live records to the start of these pools. Within their own, they go by address."""
    n_ints = n_reals = 0
    for i in order:
        head = s.head[i]
        k, entries = head[OUTPUTS], head[ENTRIES]
        size = head[CELLS] + 2 * k + entries
        _copy(s.ints, head[INT_AT], size, ints, n_ints)
        head[INT_AT], head[INT_ROOM] = n_ints, min(with_room(size), head[INT_ROOM])
        size = k * (k + 3) + entries
        _copy(s.reals, head[REAL_AT], size, reals, n_reals)
        head[REAL_AT], head[REAL_ROOM] = n_reals, min(with_room(size), head[REAL_ROOM])
        n_ints += head[INT_ROOM]
        n_reals += head[REAL_ROOM]
    s.used[0], s.used[1] = n_ints, n_reals


@jit(forceinline=True, **INNER)
def fetch_alphas(s: Sets, examples: np.ndarray, position: int) -> None:
    start = s.head[examples[min(position + 8, len(examples) - 1)], REAL_AT]
    for line in range(3):
        prefetch(s.reals, start + 8 * line)


@jit(quick=True, **BARE)
def weighted_loss(s: Sets, examples: np.ndarray) -> float:
    """The sum of alpha times loss."""
    total = 0.0
    for position, i in enumerate(examples):
        fetch_alphas(s, examples, position)
        alpha, _, loss, _, _ = reals_of(s, i)
        for k in range(1, len(alpha)):
            total += alpha[k] * loss[k]
    return total


@jit(forceinline=True, **INNER)
def carry_on(s: Sets, i: int, momentum: float, held_back: np.ndarray) -> bool:
    """Carries the alphas on the way they went since the last call, and keeps them feasible.

    Returns whether that took any change, which is then in `held_back`.
    """
    alpha, before, _, _, _ = reals_of(s, i)
    hard, total, clipped = s.budget[i] == np.inf, 0.0, False
    for k in range(1 if hard else 0, len(alpha)):
        free = alpha[k] + momentum * (alpha[k] - before[k])
        alpha[k], before[k], held_back[k] = max(0.0, free), alpha[k], -free
        total += alpha[k]
        clipped |= free < 0.0
    scale = s.budget[i] / total if not hard and total > 0.0 else 1.0
    for k in range(1 if hard else 0, len(alpha)):
        alpha[k] *= scale
        held_back[k] += alpha[k]
    return clipped


@jit(quick=True, **BARE)
def margins(p: Packed, s: Sets, x: Scratch, w: np.ndarray, out: np.ndarray) -> None:
    """w . d for each output of each example, gold included."""
    done = 0
    for i in range(len(s.head)):
        score_cells(p, i, w, ints_of(s, i)[0], x.scores)
        products(s, i, x.scores, out[done:])
        done += s.head[i, OUTPUTS]


@jit(quick=True, **BARE)
def restore(
    p: Packed,
    t: Targets,
    s: Sets,
    x: Scratch,
    examples: np.ndarray,
    alphas: np.ndarray,
    start: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    losses: np.ndarray,
) -> int:
    """Inserts outputs with alpha taken from gold. Returns how many there was room for.

    Empty `losses` stand for those of the targets.
    """
    for k in range(len(examples)):
        i, size = examples[k], start[k + 1] - start[k]
        if not has_room(s, x, i, size):
            return k
        for e in range(size):
            x.new_cells[e], x.new_values[e] = cells[start[k] + e], values[start[k] + e]
        insert(p, s, x, i, size, losses[k] if len(losses) else loss_of(t, x, i, size))
        alpha, before, _, _, _ = reals_of(s, i)
        alpha[-1] = before[-1] = alphas[k]
        alpha[0] = before[0] = max(0.0, alpha[0] - alphas[k])
    return len(examples)
