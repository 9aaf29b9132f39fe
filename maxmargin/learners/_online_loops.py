"""Compiled passes of the perceptron and MIRA."""

from typing import NamedTuple

import numpy as np

from maxmargin.problem.gram_loops import Room, score_against
from maxmargin.problem.loops import (
    Packed,
    Targets,
    add_cells,
    add_loss,
    fill_table,
    score_cells,
)
from maxmargin.problem.oracle_loops import Oracles, call_oracle
from structures._support.jit import at, jit

CLOCK, MISTAKES, LOSS = range(3)  # entries of `Online.totals`
_TIE = 1e-9  # The perceptron counts scores this close, for their size, as tied.
_SATISFIED = 1e-6  # MIRA leaves a constraint that it misses by this share of the loss.
_MAX_PAIR_STEPS = 1000


class Online(NamedTuple):
    """The mean of all weights so far is `w - lag / clock`."""

    mira: bool
    budget: np.ndarray  # by example: the perceptron's step, or the most that MIRA's may sum to
    w: np.ndarray
    lag: np.ndarray  # empty without averaging
    totals: np.ndarray
    table: np.ndarray
    net: np.ndarray  # zeros between calls, by cell
    room: Room


@jit
def search_table(p: Packed, t: Targets, s: Online, i: int) -> None:
    """Fills the table whose best output is example i's rival.

    MIRA adds the loss. The perceptron adds only a trace of it, so that gold never wins by a tie.
    """
    table = s.table
    fill_table(p, i, s.w, table)
    if s.mira:
        add_loss(t, i, table)
        return
    size, cost = 0.0, abs(t.fill[i])
    for k in range(t.gold_start[i], t.gold_start[i + 1]):
        size = max(size, abs(table[t.gold[k]]))
    for k in range(t.extra_start[i], t.extra_start[i + 1]):
        cost = max(cost, abs(t.values[k]))
    if size == 0:
        for cell in range(p.n_cells[i]):
            size = max(size, abs(table[cell]))
    trace = _TIE * size if size > 0 else 1.0
    trace = trace / cost if cost > 0 else 0.0
    fill = trace * t.fill[i]
    for cell in range(t.span[i, 0], t.span[i, 1]):
        table[at(cell)] += fill
    for k in range(t.extra_start[i], t.extra_start[i + 1]):
        table[t.extra[k]] += trace * t.values[k]


@jit
def _difference(
    t: Targets,
    i: int,
    net: np.ndarray,
    rival: np.ndarray,
    uses: np.ndarray,
    cells: np.ndarray,
    amounts: np.ndarray,
) -> tuple[int, float]:
    """Writes gold's cells minus the rival's. Returns how many differ, and the rival's loss."""
    gold = t.gold[t.gold_start[i] : t.gold_start[i + 1]]
    for cell in gold:
        net[cell] += 1.0
    for e in range(len(rival)):
        net[rival[e]] -= uses[e]
    loss, count = 0.0, 0
    for k in range(t.extra_start[i], t.extra_start[i + 1]):
        loss -= t.values[k] * net[t.extra[k]]
    for side in (gold, rival):
        for cell in side:
            if net[cell] != 0:
                if t.span[i, 0] <= cell < t.span[i, 1]:
                    loss -= t.fill[i] * net[cell]
                cells[count], amounts[count] = cell, net[cell]
                net[cell] = 0.0
                count += 1
    return count, loss


@jit
def _margin(p: Packed, i: int, w: np.ndarray, cells: np.ndarray, amounts: np.ndarray) -> float:
    scores = np.empty(len(cells))
    score_cells(p, i, w, cells, scores)
    margin = 0.0
    for u in range(len(cells)):
        margin += amounts[u] * scores[u]
    return margin


@jit
def _pair_steps(gram: np.ndarray, violation: np.ndarray, budget: float, alpha: np.ndarray) -> None:
    """Maximises alpha . violation - alpha' gram alpha / 2, where alpha sums to the budget.

    The last entry is the gold output's, which starts with all of it.
    """
    last, worst = len(alpha) - 1, 0.0
    alpha[last] = budget
    for _ in range(_MAX_PAIR_STEPS):
        up, down = last, -1
        for j in range(len(alpha)):
            if violation[j] > violation[up]:
                up = j
            if alpha[j] > 0 and (down < 0 or violation[j] < violation[down]):
                down = j
        gain = violation[up] - violation[down]
        worst = max(worst, gain)
        curvature = gram[up, up] + gram[down, down] - 2 * gram[up, down]
        step = min(alpha[down], gain / curvature) if curvature > 0 else alpha[down]
        if gain <= 1e-9 * worst or step == np.inf:
            return
        alpha[up] += step
        alpha[down] -= step
        for j in range(len(alpha)):
            violation[j] -= step * (gram[j, up] - gram[j, down])


@jit
def update(
    p: Packed,
    t: Targets,
    s: Online,
    i: int,
    start: np.ndarray,
    rivals: np.ndarray,
    uses: np.ndarray,
) -> None:
    """Learns from example i's rivals, which have `uses` of the cells `rivals`, from `start[j]`."""
    k = len(start) - 1
    room = k * (t.gold_start[i + 1] - t.gold_start[i]) + start[k]
    cells, amounts, edge = np.empty(room, np.int32), np.empty(room), np.zeros(k + 1, np.int64)
    alpha, violation = np.zeros(k + 1), np.zeros(k + 1)
    wrong = False
    for j in range(k):
        a = edge[j]
        count, loss = _difference(
            t, i, s.net, rivals[start[j] : start[j + 1]], uses[start[j] :], cells[a:], amounts[a:]
        )
        b = edge[j + 1] = a + count
        violation[j] = loss - _margin(p, i, s.w, cells[a:b], amounts[a:b]) if s.mira else loss
        if loss > 0 and violation[j] > _SATISFIED * loss and not wrong:
            wrong = True
            s.totals[MISTAKES] += 1
            s.totals[LOSS] += loss
    s.totals[CLOCK] += 1
    if not wrong:
        return
    if s.mira:
        gram, one, scores = np.zeros((k + 1, k + 1)), np.zeros(edge[k]), np.empty(edge[k])
        for j in range(k):
            for u in range(edge[k]):
                one[u] = amounts[u] * (edge[j] <= u < edge[j + 1])
            score_against(p, i, cells[: edge[j + 1]], one, scores, s.room)
            for other in range(j + 1):
                for u in range(edge[other], edge[other + 1]):
                    gram[j, other] += amounts[u] * scores[u]
                gram[other, j] = gram[j, other]
        _pair_steps(gram, violation, s.budget[i], alpha)
    else:
        alpha[0] = s.budget[i]
    for j in range(k):
        for u in range(edge[j], edge[j + 1]):
            amounts[u] *= alpha[j]
    add_cells(p, i, s.w, cells[: edge[k]], amounts)
    if len(s.lag):
        for u in range(edge[k]):
            amounts[u] *= s.totals[CLOCK] - 1
        add_cells(p, i, s.lag, cells[: edge[k]], amounts)


@jit
def visit(
    p: Packed,
    o: Oracles,
    t: Targets,
    s: Online,
    examples: np.ndarray,
    cells: np.ndarray,
    amounts: np.ndarray,
) -> int:
    """Learns from each example's best rival, and returns how many were done.

    It stops at an example that needs the Python oracle, and leaves its table filled.
    """
    start = np.zeros(2, np.int64)
    for position in range(len(examples)):
        i = examples[position]
        search_table(p, t, s, i)
        start[1] = call_oracle(o, i, s.table[: p.n_cells[i]], cells, amounts, False)
        if start[1] < 0:
            return position
        update(p, t, s, i, start, cells, amounts)
    return len(examples)
