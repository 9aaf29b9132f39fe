"""Compiled passes of the working-set solver. `solver.py` states the problem.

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

from typing import Any, NamedTuple

import numpy as np

from maxmargin.problem._loops import (
    Oracles,
    Packed,
    Targets,
    add_loss,
    at,
    call_oracle,
    fetch_rows,
    fill_table,
    score_cells,
    spread,
)
from maxmargin.problem._vectors import prefetch
from structures._jit import BARE, INNER, jit

INT_AT, REAL_AT, OUTPUTS, CELLS, ENTRIES = range(5)  # columns of `Sets.head`
DONE, NEEDS_ORACLE, NEEDS_ROOM = range(3)  # why a pass returned
GAP, LOSS, MARGIN, FRACTIONAL = range(4)  # columns of `Sets.seen`
UNANSWERED = -1
_MAX_IDLE = 4  # oracle passes that an output stays without alpha
_ENOUGH = 0.03  # A visit ends at a step that gains this share of what its first did.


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
def _ints(s: Sets, i: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    a, k = s.head[i, INT_AT], s.head[i, OUTPUTS]
    b = a + s.head[i, CELLS]
    c = b + 2 * k
    return s.ints[a:b], s.ints[b : b + k], s.ints[b + k : c], s.ints[c : c + s.head[i, ENTRIES]]


@jit(forceinline=True, **INNER)
def _reals(s: Sets, i: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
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
def _products(s: Sets, i: int, scores: np.ndarray, out: np.ndarray) -> None:
    """out[k] = d_k . v, given the scores of the record's cells under v."""
    _, ends, _, slots = _ints(s, i)
    values = _reals(s, i)[4]
    out[0] = 0.0
    for k in range(1, len(ends)):
        total = 0.0
        for e in range(ends[k - 1], ends[k]):
            total += values[at(e)] * scores[at(slots[at(e)])]
        out[k] = total


@jit(forceinline=True, **INNER)
def _combine(p: Packed, s: Sets, x: Scratch, i: int, w: np.ndarray, by: np.ndarray) -> None:
    """w += sum of by[k] d_k."""
    cells, ends, _, slots = _ints(s, i)
    values, net = _reals(s, i)[4], x.scores
    for u in range(len(cells)):
        net[u] = 0.0
    for k in range(1, len(ends)):
        amount = by[k]
        if amount != 0.0:
            for e in range(ends[k - 1], ends[k]):
                net[at(slots[at(e)])] += amount * values[at(e)]
    spread(p, i, w, cells, net, 1.0, np.bool_(False))


@jit(forceinline=True, **INNER)
def _highest(values: np.ndarray, n: int) -> int:
    best, top = 0, values[0]
    for k in range(1, n):
        best = k if values[k] > top else best
        top = max(top, values[k])
    return best


@jit(forceinline=True, **INNER)
def _step(p: Packed, s: Sets, x: Scratch, caution: float, i: int, w: np.ndarray) -> None:
    """Pair steps within one example, whose cells' scores are in `x.scores`.

    Where `caution` workers step at once, each takes its own steps to move w that many times as far.
    """
    alpha, _, loss, gram, _ = _reals(s, i)
    n, gradient, moved = len(alpha), x.gradient, x.moved
    _products(s, i, x.scores, gradient)
    for k in range(n):
        gradient[k], moved[k] = loss[k] - gradient[k], 0.0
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
        _combine(p, s, x, i, w, moved)


@jit(**BARE)
def revisit(
    p: Packed, s: Sets, x: Scratch, caution: float, w: np.ndarray, order: np.ndarray
) -> None:
    """A pass over the working sets, with no oracle."""
    for position, i in enumerate(order):
        _fetch_ahead(p, s, order, position)
        if s.head[i, OUTPUTS] > 1:
            score_cells(p, i, w, _ints(s, i)[0], x.scores)
            _step(p, s, x, caution, i, w)


@jit(forceinline=True, **INNER)
def _has_room(s: Sets, x: Scratch, i: int, size: int) -> bool:
    k, entries = s.head[i, OUTPUTS] + 1, s.head[i, ENTRIES] + size
    return (
        s.used[0] + s.head[i, CELLS] + size + 2 * k + entries <= s.used[2]
        and s.used[1] + k * (k + 3) + entries <= s.used[3]
        and k <= len(x.gradient)
    )


@jit(**INNER)
def _insert(p: Packed, s: Sets, x: Scratch, i: int, size: int, new_loss: float) -> None:
    """Adds the output in `x.new_cells`, with no alpha, and drops those that have long had none."""
    cells, ends, idle, slots = _ints(s, i)
    alpha, before, loss, gram, values = _reals(s, i)
    old, kept, slot = len(ends), x.kept, x.slot
    n, n_cells, n_entries, start = 1, 0, size, s.used[0]
    kept[0] = 0
    for k in range(1, old):
        if alpha[k] > 0.0 or idle[k] < _MAX_IDLE:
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
    cells2, ends2, idle2, slots2 = _ints(s, i)
    alpha2, before2, loss2, gram2, values2 = _reals(s, i)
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
    _products(s, i, x.scores, gram2[last * n :])
    for j in range(last):
        gram2[j * n + last] = gram2[last * n + j]


@jit(forceinline=True, **INNER)
def _differences(t: Targets, x: Scratch, i: int, count: int) -> int:
    """Puts gold minus the oracle's answer in `x.new_cells`, and returns their number."""
    use, size = x.use, 0
    gold = t.gold[t.gold_start[i] : t.gold_start[i + 1]]
    for cell in gold:
        use[cell] += 1.0
    for e in range(count):
        use[x.cells[e]] -= x.amounts[e]
    for e in range(len(gold) + count):
        cell = gold[e] if e < len(gold) else x.cells[e - len(gold)]
        if use[cell] != 0.0:
            x.new_cells[size], x.new_values[size] = cell, use[cell]
            use[cell] = 0.0
            size += 1
    return size


@jit(forceinline=True, **INNER)
def _loss_of(t: Targets, x: Scratch, i: int, size: int) -> float:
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


@jit(forceinline=True, **INNER)
def _is_new(s: Sets, x: Scratch, i: int, violation: float, scale: float) -> bool:
    """Whether the oracle's output beats all in the working set, by more than rounding."""
    cells, _, idle, _ = _ints(s, i)
    alpha, _, loss, _, _ = _reals(s, i)
    for u in range(len(cells)):
        x.scores[u] = x.table[cells[u]]
    _products(s, i, x.scores, x.gradient)
    best = 0.0
    for k in range(1, len(loss)):
        best = max(best, loss[k] - x.gradient[k])
        idle[k] = 0 if alpha[k] > 0.0 else idle[k] + 1
    return violation > best + 1e-14 * scale


@jit(**BARE)
def sweep(
    function: Any,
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
) -> tuple[int, int]:
    """An oracle pass. Without `update` it only notes each example's most violated output.

    `answer` is `UNANSWERED`, or the length of the first example's answer in `x.cells`.
    Returns how many examples are done, and why it stopped there.
    """
    table, augmented = x.table, x.augmented
    for position in range(len(order)):
        i = order[position]
        _fetch_ahead(p, s, order, position)
        if answer == UNANSWERED:
            fill_table(p, i, w, table)
            for cell in range(p.n_cells[i]):
                augmented[cell] = table[cell]
            add_loss(t, i, augmented)
            answer = call_oracle(
                function, o, i, augmented[: p.n_cells[i]], x.cells, x.amounts, np.bool_(False)
            )
            if answer < 0:
                return position, NEEDS_ORACLE
        size = _differences(t, x, i, answer)
        if update and not _has_room(s, x, i, size):
            return position, NEEDS_ROOM
        answer = UNANSWERED
        loss, margin, scale, fractional = _loss_of(t, x, i, size), 0.0, 0.0, False
        for e in range(size):
            term = x.new_values[e] * table[x.new_cells[e]]
            margin += term
            scale += abs(term)
            fractional |= x.new_values[e] != np.floor(x.new_values[e])
        s.seen[i, LOSS], s.seen[i, MARGIN], s.seen[i, FRACTIONAL] = loss, margin, fractional
        if not update:
            continue
        if _is_new(s, x, i, loss - margin, scale + loss):
            _insert(p, s, x, i, size, loss)
            cells = _ints(s, i)[0]
            for u in range(len(cells)):
                x.scores[u] = table[cells[u]]
        _step(p, s, x, caution, i, w)
    return len(order), DONE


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
def rebuild(p: Packed, s: Sets, x: Scratch, w: np.ndarray, examples: np.ndarray) -> None:
    """Adds these examples' sum of alpha d to w."""
    for i in examples:
        if s.head[i, OUTPUTS] > 1:
            _combine(p, s, x, i, w, _reals(s, i)[0])


@jit(**BARE)
def weighted_loss(s: Sets) -> float:
    """The sum of alpha times loss."""
    total = 0.0
    for i in range(len(s.head)):
        alpha, _, loss, _, _ = _reals(s, i)
        for k in range(1, len(alpha)):
            total += alpha[k] * loss[k]
    return total


@jit(**BARE)
def extrapolate(s: Sets, momentum: float) -> None:
    """Carries the alphas on the way they went since the last call, and keeps them feasible."""
    for i in range(len(s.head)):
        alpha, before, _, _, _ = _reals(s, i)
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
        score_cells(p, i, w, _ints(s, i)[0], x.scores)
        _products(s, i, x.scores, out[done:])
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
        if not _has_room(s, x, i, size):
            return k
        for e in range(size):
            x.new_cells[e], x.new_values[e] = cells[start[k] + e], values[start[k] + e]
        _insert(p, s, x, i, size, _loss_of(t, x, i, size))
        alpha, before, _, _, _ = _reals(s, i)
        alpha[-1] = before[-1] = alphas[k]
        alpha[0] = before[0] = max(0.0, alpha[0] - alphas[k])
    return len(examples)
