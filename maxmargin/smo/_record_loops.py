"""How working sets are stored, grown and read, in compiled code.

An example's working set is one record, split over two pools. It has K outputs, of which the
first is gold. They differ from gold in U distinct cells, and E entries in all:

    ints    cells[U]  ends[K]  idle[K]  slots[E]
    reals   alpha[K]  before[K]  loss[K]  gram[K * K]  values[E]

Output k's entries run from ends[k - 1] to ends[k], and say that gold uses cells[slots[e]] more
than it does by values[e]. With d_k the features of that difference, gram holds each d_j . d_k,
so a visit reads w once, takes its pair steps on the gram alone, and writes w once.
A record that gains an output is written again at the end of the pools. `before` holds the
alphas at the last extrapolation, and `idle` counts oracle passes without alpha.
"""

from typing import NamedTuple

import numpy as np

from maxmargin.problem._loops import Packed, Targets, at, score_cells, spread
from structures._jit import BARE, INNER, jit

INT_AT, REAL_AT, OUTPUTS, CELLS, ENTRIES = range(5)  # columns of `Sets.head`
GAP, LOSS, MARGIN, FRACTIONAL = range(4)  # columns of `Sets.seen`
_MAX_IDLE = 4  # oracle passes that an output stays without alpha


class Sets(NamedTuple):
    head: np.ndarray  # (n_examples, 5)
    ints: np.ndarray
    reals: np.ndarray
    used: np.ndarray  # where the free room starts in the two pools, and where it ends
    budget: np.ndarray  # what each example's alphas sum to
    seen: np.ndarray  # (n_examples, 4): its gap at the last visit, and the oracle's last output


class Scratch(NamedTuple):
    table: np.ndarray
    augmented: np.ndarray
    use: np.ndarray  # by cell; zero between calls
    slot: np.ndarray  # by cell; -1 between calls
    cells: np.ndarray  # the oracle's answer
    amounts: np.ndarray
    new_cells: np.ndarray  # its difference from gold
    new_values: np.ndarray
    scores: np.ndarray  # by slot
    gradient: np.ndarray  # by output
    moved: np.ndarray
    kept: np.ndarray
    weights: np.ndarray  # zero between calls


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
def products(s: Sets, i: int, scores: np.ndarray, out: np.ndarray) -> None:
    """out[k] = d_k . v, given the scores of the record's cells under v."""
    _, ends, _, slots = ints_of(s, i)
    values = reals_of(s, i)[4]
    out[0] = 0.0
    for k in range(1, len(ends)):
        total = 0.0
        for e in range(ends[k - 1], ends[k]):
            total += values[at(e)] * scores[at(slots[at(e)])]
        out[k] = total


@jit(forceinline=True, **INNER)
def has_room(s: Sets, x: Scratch, i: int, size: int) -> bool:
    k, entries = s.head[i, OUTPUTS] + 1, s.head[i, ENTRIES] + size
    return (
        s.used[0] + s.head[i, CELLS] + size + 2 * k + entries <= s.used[2]
        and s.used[1] + k * (k + 3) + entries <= s.used[3]
        and k <= len(x.gradient)
    )


@jit(**INNER)
def insert(p: Packed, s: Sets, x: Scratch, i: int, size: int, new_loss: float) -> None:
    """Adds the output in `x.new_cells`, with no alpha, and drops those that have long had none."""
    cells, ends, idle, slots = ints_of(s, i)
    alpha, before, loss, gram, values = reals_of(s, i)
    old, kept, slot = len(ends), x.kept, x.slot
    n, n_cells, n_entries, start = 1, 0, size, s.used[0]
    kept[0] = 0
    for k in range(1, old):
        if alpha[k] > 0.0 or before[k] > 0.0 or idle[k] < _MAX_IDLE:
            kept[n] = k
            n += 1
            n_entries += ends[k] - ends[k - 1]
            for e in range(ends[k - 1], ends[k]):
                cell = cells[slots[e]]
                if slot[cell] < 0:
                    slot[cell], s.ints[start + n_cells] = n_cells, cell
                    n_cells += 1
    for e in range(size):
        cell = x.new_cells[e]
        if slot[cell] < 0:
            slot[cell], s.ints[start + n_cells] = n_cells, cell
            n_cells += 1

    last, n = n, n + 1
    s.head[i, INT_AT], s.head[i, REAL_AT] = start, s.used[1]
    s.head[i, OUTPUTS], s.head[i, CELLS], s.head[i, ENTRIES] = n, n_cells, n_entries
    s.used[0] += n_cells + 2 * n + n_entries
    s.used[1] += n * (n + 3) + n_entries
    cells2, ends2, idle2, slots2 = ints_of(s, i)
    alpha2, before2, loss2, gram2, values2 = reals_of(s, i)
    filled = 0
    for j in range(last):
        k = kept[j]
        alpha2[j], before2[j], loss2[j], idle2[j] = alpha[k], before[k], loss[k], idle[k]
        for other in range(last):
            gram2[at(j * n + other)] = gram[at(k * old + kept[other])]
        for e in range(ends[max(k - 1, 0)], ends[k]):
            slots2[at(filled)], values2[at(filled)] = slot[cells[slots[e]]], values[e]
            filled += 1
        ends2[j] = filled
    for e in range(size):
        slots2[filled + e], values2[filled + e] = slot[x.new_cells[e]], x.new_values[e]
    alpha2[last], before2[last], loss2[last] = 0.0, 0.0, new_loss
    idle2[last], ends2[last] = 0, n_entries
    for cell in cells2:
        slot[cell] = -1

    new_cells = x.new_cells[:size]
    spread(p, i, x.weights, new_cells, x.new_values, 1.0, np.bool_(True))
    score_cells(p, i, x.weights, cells2, x.scores)
    spread(p, i, x.weights, new_cells, x.new_values, 0.0, np.bool_(True))
    products(s, i, x.scores, gram2[last * n :])
    for j in range(last):
        gram2[j * n + last] = gram2[last * n + j]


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


@jit(**BARE)
def compact(s: Sets, ints: np.ndarray, reals: np.ndarray) -> None:
    """Copies the live records to new pools, and points the heads there."""
    n_ints = n_reals = 0
    for i in range(len(s.head)):
        k, entries = s.head[i, OUTPUTS], s.head[i, ENTRIES]
        a, b = s.head[i, INT_AT], s.head[i, REAL_AT]
        s.head[i, INT_AT], s.head[i, REAL_AT] = n_ints, n_reals
        size = s.head[i, CELLS] + 2 * k + entries
        for j in range(size):
            ints[at(n_ints + j)] = s.ints[at(a + j)]
        n_ints += size
        size = k * (k + 3) + entries
        for j in range(size):
            reals[at(n_reals + j)] = s.reals[at(b + j)]
        n_reals += size
    s.used[0], s.used[1], s.used[2], s.used[3] = n_ints, n_reals, len(ints), len(reals)


@jit(**BARE)
def weighted_loss(s: Sets) -> float:
    """The sum of alpha times loss."""
    total = 0.0
    for i in range(len(s.head)):
        alpha, _, loss, _, _ = reals_of(s, i)
        for k in range(1, len(alpha)):
            total += alpha[k] * loss[k]
    return total


@jit(**BARE)
def extrapolate(s: Sets, momentum: float) -> None:
    """Carries the alphas on the way they went since the last call, and keeps them feasible."""
    for i in range(len(s.head)):
        alpha, before, _, _, _ = reals_of(s, i)
        hard, total = s.budget[i] == np.inf, 0.0
        for k in range(1 if hard else 0, len(alpha)):
            alpha[k], before[k] = max(0.0, alpha[k] + momentum * (alpha[k] - before[k])), alpha[k]
            total += alpha[k]
        if not hard and total > 0.0:
            for k in range(len(alpha)):
                alpha[k] *= s.budget[i] / total


@jit(**BARE)
def margins(p: Packed, s: Sets, x: Scratch, w: np.ndarray, out: np.ndarray) -> None:
    """w . d for each output of each example, gold included."""
    done = 0
    for i in range(len(s.head)):
        score_cells(p, i, w, ints_of(s, i)[0], x.scores)
        products(s, i, x.scores, out[done:])
        done += s.head[i, OUTPUTS]


@jit(**BARE)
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
) -> int:
    """Inserts outputs with alpha taken from gold. Returns how many there was room for."""
    for k in range(len(examples)):
        i, size = examples[k], start[k + 1] - start[k]
        if not has_room(s, x, i, size):
            return k
        for e in range(size):
            x.new_cells[e], x.new_values[e] = cells[start[k] + e], values[start[k] + e]
        insert(p, s, x, i, size, loss_of(t, x, i, size))
        alpha, before, _, _, _ = reals_of(s, i)
        alpha[-1] = before[-1] = alphas[k]
        alpha[0] = before[0] = max(0.0, alpha[0] - alphas[k])
    return len(examples)
