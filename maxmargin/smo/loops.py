"""Compiled passes of the working-set solver. `solver.py` states the problem."""

import numpy as np

from maxmargin.problem.loops import (
    Packed,
    Targets,
    add_cells,
    add_loss,
    fetch_rows,
    fill_table,
    score_cells,
)
from maxmargin.problem.oracle_loops import Oracles, call_oracle
from maxmargin.problem.penalties.box_loops import clip_cells
from maxmargin.problem.vectors import prefetch
from maxmargin.smo._record_loops import (
    CELLS,
    ENTRIES,
    FRACTIONAL,
    GAP,
    INT_AT,
    LOSS,
    MARGIN,
    OUTPUTS,
    REAL_AT,
    Scratch,
    Sets,
    carry_on,
    entries_of,
    fetch_alphas,
    has_room,
    insert,
    ints_of,
    loss_of,
    mark,
    marked,
    products,
    reals_of,
)
from structures._support.jit import BARE, INNER, at, jit

DONE, NEEDS_ORACLE = -1, -2  # why a pass returned
UNANSWERED = -1
_ENOUGH = 0.1  # A visit ends at a step that gains this share of what its first did.


@jit(forceinline=True, **INNER)
def _fetch_ahead(p: Packed, s: Sets, order: np.ndarray, position: int) -> None:
    """Examples come in random order, so each would otherwise begin with a chain of cache misses."""
    last = len(order) - 1
    i = order[min(position + 3, last)]
    prefetch(s.head, i * s.head.shape[1])
    prefetch(s.seen, i * s.seen.shape[1])
    prefetch(s.budget, i)
    prefetch(p.places, i * len(p.blocks) * 3)
    i = order[min(position + 2, last)]
    prefetch(p.indptr, p.places[i, 0, 0])
    i = order[min(position + 1, last)]
    fetch_rows(p, i)
    k, entries = s.head[i, OUTPUTS], s.head[i, ENTRIES]
    for j in range(0, min(s.head[i, CELLS] + 2 * k + entries, 256) + 15, 16):
        prefetch(s.ints, s.head[i, INT_AT] + j)
    for j in range(0, min(k * (k + 3) + entries, 128) + 7, 8):
        prefetch(s.reals, s.head[i, REAL_AT] + j)


@jit(forceinline=True, **INNER)
def _combine(p: Packed, s: Sets, x: Scratch, i: int, w: np.ndarray, by: np.ndarray) -> int:
    """w += sum of by[k] d_k. Returns the number of cells that moved, which are in `x.new_cells`."""
    cells, ends, _, slots = ints_of(s, i)
    values, net = reals_of(s, i)[4], x.scores
    for u in range(len(cells)):
        net[u] = 0.0
    for k in range(1, len(ends)):
        amount = by[k]
        if amount != 0.0:
            for e in entries_of(ends, k):
                net[at(slots[at(e)])] += amount * values[at(e)]
    size = 0
    for u in range(len(cells)):  # Without a branch, which would often be guessed wrong.
        x.new_cells[at(size)], x.new_values[at(size)] = cells[u], net[u]
        size += net[u] != 0.0
    add_cells(p, i, w, x.new_cells[:size], x.new_values)
    return size


@jit(forceinline=True, **INNER)
def _highest(values: np.ndarray, n: int) -> int:
    best, top = 0, values[0]
    for k in range(1, n):
        best = k if values[k] > top else best
        top = max(top, values[k])
    return best


@jit(forceinline=True, **INNER)
def _find_gradient(s: Sets, x: Scratch, i: int) -> None:
    """Each output's loss less its margin, from its cells' scores in `x.scores`."""
    loss = reals_of(s, i)[2]
    products(s, i, x.scores, x.gradient)
    for k in range(len(loss)):
        x.gradient[k] = loss[k] - x.gradient[k]


@jit(forceinline=True, **INNER)
def _step(p: Packed, s: Sets, x: Scratch, caution: float, i: int, w: np.ndarray) -> None:
    """Pair steps within one example, whose gradient is in `x.gradient`.

    Where `caution` workers step at once, each takes its own steps to move w that many times as far.
    """
    alpha, _, _, gram, _ = reals_of(s, i)
    n, gradient, moved = len(alpha), x.gradient, x.moved
    for k in range(n):
        moved[k] = 0.0
    up, gap = _highest(gradient, n), 0.0
    for k in range(0 if s.budget[i] < np.inf else 1, n):
        gap += alpha[k] * (gradient[up] - gradient[k])
    if s.budget[i] == np.inf:
        gap += gradient[up] * gradient[up] / max(gram[up * n + up], 1e-300)
    s.seen[i, GAP] = gap
    if caution == np.inf or gap == 0.0:
        return

    enough = -1.0
    for _ in range(2 * (n - 1)):
        # Of the outputs that hold alpha, the one whose exact step gains the most.
        down, gain, size = -1, 0.0, 0.0
        row, top = up * n, gradient[at(up)]
        for k in range(n):
            # Without branches, which would be guessed wrong half the time. A NaN gains nothing.
            slope = top - gradient[k]
            bend = gram[at(row + up)] + gram[at(k * n + k)] - 2.0 * gram[at(row + k)]
            bend = caution * max(bend, 0.0)
            step = min(slope / bend, alpha[k])
            this = step * (slope - 0.5 * step * bend)
            better = this > gain
            down, gain, size = (k, this, step) if better else (down, gain, size)
        if down < 0:
            break
        alpha[up] += size
        alpha[down] -= size
        moved[up] += caution * size
        moved[down] -= caution * size
        if enough < 0.0:
            enough = _ENOUGH * gain
        elif gain < enough:
            break
        size *= caution
        for k in range(n):
            gradient[k] -= size * (gram[at(row + k)] - gram[at(down * n + k)])
        up = _highest(gradient, n)
    if enough >= 0.0:
        bounded = len(x.limits.lower) > 0
        count = _combine(p, s, x, i, x.limits.unclipped if bounded else w, moved)
        if bounded:
            clip_cells(p, i, w, x.new_cells[:count], x.limits)


@jit(quick=True, **BARE)
def revisit(
    p: Packed, s: Sets, x: Scratch, caution: float, w: np.ndarray, order: np.ndarray
) -> None:
    """A pass over the working sets, with no oracle."""
    for position, i in enumerate(order):
        _fetch_ahead(p, s, order, position)
        if s.head[i, OUTPUTS] > 1:
            score_cells(p, i, w, ints_of(s, i)[0], x.scores)
            _find_gradient(s, x, i)
            _step(p, s, x, caution, i, w)


@jit(forceinline=True, **INNER)
def _copy_loss_cells(t: Targets, i: int, source: np.ndarray, target: np.ndarray) -> None:
    """Saves or restores the scores that `add_loss` changes. Subtracting it would round them."""
    for cell in range(t.span[i, 0], t.span[i, 1]):
        target[at(cell)] = source[at(cell)]
    for k in range(t.extra_start[i], t.extra_start[i + 1]):
        target[at(t.extra[at(k)])] = source[at(t.extra[at(k)])]


@jit(forceinline=True, **INNER)
def _differences(p: Packed, t: Targets, x: Scratch, i: int, count: int) -> int:
    """Puts gold minus the oracle's answer in `x.new_cells`, and returns their number."""
    use, size = x.use, 0
    for cell in t.gold[t.gold_start[i] : t.gold_start[i + 1]]:
        use[at(cell)] += 1.0
        mark(x, cell, 1)
    for e in range(count):
        use[at(x.cells[e])] -= x.amounts[e]
        mark(x, x.cells[e], 1)
    for e in range(marked(x, p.n_cells[i], x.new_cells)):
        cell = x.new_cells[e]
        x.new_cells[at(size)], x.new_values[at(size)] = cell, use[at(cell)]
        size += use[at(cell)] != 0.0
        use[at(cell)] = 0.0
    return size


@jit(forceinline=True, **INNER)
def _is_new(s: Sets, x: Scratch, i: int, violation: float, scale: float) -> bool:
    """Whether the oracle's output beats all in the working set, by more than rounding."""
    cells, _, idle, _ = ints_of(s, i)
    alpha = reals_of(s, i)[0]
    for u in range(len(cells)):
        x.scores[u] = x.table[at(cells[u])]
    _find_gradient(s, x, i)
    best = 0.0
    for k in range(1, len(alpha)):
        best = max(best, x.gradient[k])
        idle[k] = (idle[k] + 1) * (alpha[k] <= 0.0)
    return violation > best + 1e-14 * scale


@jit(quick=True, **BARE)
def sweep(
    p: Packed,
    t: Targets,
    o: Oracles,
    s: Sets,
    x: Scratch,
    caution: float,
    w: np.ndarray,
    order: np.ndarray,
    answer: int,
    update: bool,
    linear: bool,
) -> tuple[int, int]:
    """An oracle pass. Without `update` it only notes each example's most violated output.

    `answer` is `UNANSWERED`, or the length of the first example's answer in `x.cells`. Unless
    the loss is `linear`, the targets have none, and an answer's loss and scale follow its amounts.
    Returns how many examples are done, and why it stopped there: `DONE`, `NEEDS_ORACLE`, or the
    length of an answer for which the pools have no room.
    """
    table = x.table
    for position in range(len(order)):
        i = order[position]
        _fetch_ahead(p, s, order, position)
        if answer == UNANSWERED:
            fill_table(p, i, w, table)
            _copy_loss_cells(t, i, table, x.plain)
            add_loss(t, i, table)
            answer = call_oracle(o, i, table[: p.n_cells[i]], x.cells, x.amounts, np.bool_(False))
            if answer < 0:
                return position, NEEDS_ORACLE
        size = _differences(p, t, x, i, answer)
        if update and not has_room(s, x, i, size):
            return position, answer
        _copy_loss_cells(t, i, x.plain, table)
        loss = loss_of(t, x, i, size) if linear else x.amounts[answer]
        factor = 1.0 if linear else x.amounts[answer + 1]
        answer, margin, scale, fractional = UNANSWERED, 0.0, 0.0, False
        for e in range(size):
            fractional |= x.new_values[e] != np.floor(x.new_values[e])
            x.new_values[e] *= factor
            term = x.new_values[e] * table[x.new_cells[e]]
            margin += term
            scale += abs(term)
        s.seen[i, LOSS], s.seen[i, MARGIN], s.seen[i, FRACTIONAL] = loss, margin, fractional
        if not update:
            continue
        if _is_new(s, x, i, loss - margin, scale + loss):
            insert(p, s, x, i, size, loss)
            x.gradient[s.head[i, OUTPUTS] - 1] = loss - margin
        _step(p, s, x, caution, i, w)
    return len(order), DONE


@jit(quick=True, **BARE)
def rebuild(p: Packed, s: Sets, x: Scratch, w: np.ndarray, examples: np.ndarray) -> None:
    """Adds these examples' sum of alpha d to w."""
    for position, i in enumerate(examples):
        _fetch_ahead(p, s, examples, position)
        if s.head[i, OUTPUTS] > 1:
            _combine(p, s, x, i, w, reals_of(s, i)[0])


@jit(quick=True, **BARE)
def extrapolate(
    p: Packed, s: Sets, x: Scratch, momentum: float, w: np.ndarray, examples: np.ndarray
) -> None:
    """`carry_on` for each. Unless w is empty, it was carried on freely, and is held back too."""
    for position, i in enumerate(examples):
        fetch_alphas(s, examples, position)
        if carry_on(s, i, momentum, x.moved) and len(w):
            _combine(p, s, x, i, w, x.moved)
