"""Column generation over any compiled oracle, with branching on top.

The *master* LP mixes points of the base so as to keep the rows `A z <= b`:

    maximise  sum_j mix_j score_j - penalty t
    subject to  sum_j mix_j A z_j - t <= b,   sum_j mix_j = 1,   mix, t >= 0

Its duals y price the cells, and the base's best point for `table - y A` is the next column. Any
y >= 0 gives a true bound: that point's priced score, plus y . b. An answer counts only once it
keeps the rows themselves and meets such a bound, so the master's rounding cannot make it wrong.

`ints` has a header, A's starts and indices by rows and then by cells, and the base's ints. `reals`
has the slack allowed, b, A's values both ways, and the base's reals. `state` has the base's, and
then the last columns: for each its length, and pairs of a cell and an amount.
"""

from typing import Any, NamedTuple

import numpy as np

from structures._support.jit import INNER, at, jit
from structures.oracles.call_loops import call_loop
from structures.oracles.loop import ASK_PYTHON

HANDLE, ROWS, RELAX, MAX_CALLS, LOW, HIGH, WIDTH, STATE, HEADER = range(9)
MAX_ACTIVE = 48  # rows in the master
_MAX_COLUMNS = 160
_TINY = 1e-9
_NOISE = 1e-13  # in a reduced cost, for each unit of the duals
_EXCESS = _MAX_COLUMNS + MAX_ACTIVE  # t's number. The slacks come between the columns and it.


class Columns(NamedTuple):
    start: np.ndarray
    cells: np.ndarray
    amounts: np.ndarray
    score: np.ndarray  # -inf for one that the present branch rules out
    sums: np.ndarray  # by column: 1, and then each active row's sum


class Master(NamedTuple):
    limit: np.ndarray  # 1, and then each active row's b
    basic: np.ndarray
    inverse: np.ndarray
    value: np.ndarray
    duals: np.ndarray
    entering: np.ndarray


@jit
def best_mixture(
    table: np.ndarray,
    ints: np.ndarray,
    reals: np.ndarray,
    state: np.ndarray,
    cells: np.ndarray,
    amounts: np.ndarray,
) -> int:
    """A `Loop.function`."""
    n, m, width, relax = len(table), ints[ROWS], ints[WIDTH], ints[RELAX] > 0
    row_start = ints[HEADER : HEADER + m + 1]
    nnz, k = row_start[m], HEADER + m + 1
    row_cells, cell_start = ints[k : k + nnz], ints[k + nnz : k + nnz + n + 1]
    cell_rows, base_ints = ints[k + nnz + n + 1 :][:nnz], ints[k + 2 * nnz + n + 1 :]
    b, row_values, cell_values = reals[1 : 1 + m], reals[1 + m :][:nnz], reals[1 + m + nnz :][:nnz]
    base_reals, kept = reals[1 + m + 2 * nnz :], state[ints[STATE] :]

    most = min(m, MAX_ACTIVE) + 1
    room = max(min(_MAX_COLUMNS * width, 20_000), (most + 3) * width) + len(kept)
    pool = Columns(
        np.zeros(_MAX_COLUMNS + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room),
        np.empty(_MAX_COLUMNS),
        np.empty((_MAX_COLUMNS, most)),
    )
    lp = Master(
        np.ones(most),
        np.zeros(most, np.int64),
        np.empty((most, most)),
        np.empty(most),
        np.zeros(most),
        np.empty(most),
    )
    priced, rule, sums = np.empty(n), np.zeros(n, np.int8), np.empty(m)
    place, active, size = np.zeros(m, np.int64), np.empty(most, np.int64), 1
    for i in range(m if m <= MAX_ACTIVE else 0):
        place[i], active[size], lp.limit[size] = size, i, b[i]
        size += 1
    scale = 0.0
    for c in range(n):
        scale = max(scale, abs(table[at(c)]) if table[at(c)] > -np.inf else 0.0)
    scale = scale if scale > 0 else 1.0
    penalty, n_columns, k = 100.0 * scale * width, 0, 0
    while k < len(kept) and kept[k] > 0 and n_columns < most:
        first, length = pool.start[n_columns], int(kept[k]) - 1
        for e in range(length):
            pool.cells[first + e], pool.amounts[first + e] = (
                kept[k + 1 + 2 * e],
                kept[k + 2 + 2 * e],
            )
        n_columns, k = n_columns + 1, k + 1 + 2 * length
        pool.start[n_columns] = first + length

    # `path` holds the cells branched on: c + 1 in the first branch, and -(c + 1) in the second.
    path, bounds = (
        np.empty(ints[HIGH] - ints[LOW] + 1, np.int64),
        np.empty(ints[HIGH] - ints[LOW] + 2),
    )
    depth, n_demanded, n_calls, count, best, n_scored = 0, 0, 0, ASK_PYTHON, -np.inf, 0
    bounds[0], restart, value, short = np.inf, True, -np.inf, True
    while True:
        for j in range(n_scored, n_columns):
            own = slice(pool.start[j], pool.start[j + 1])
            score = _summed(table, rule, n_demanded, pool.cells[own], pool.amounts[own])
            keeps = _sums(
                cell_start, cell_rows, cell_values, b, pool.cells[own], pool.amounts[own], sums
            )
            pool.score[j], pool.sums[j, 0] = score, 1.0
            for r in range(1, size):
                pool.sums[j, r] = sums[active[r]]
            if keeps and score > best:
                best, count = score, pool.start[j + 1] - pool.start[j]
                for e in range(count):
                    cells[e], amounts[e] = pool.cells[own][e], pool.amounts[own][e]
        n_scored = n_columns
        has_basis = _restart(pool, n_columns, lp, size) if restart else True
        restart, value, short = not has_basis, -np.inf, True
        if has_basis:
            if not _pivot_to_optimum(pool, n_columns, lp, size, penalty, 1e-12 * scale):
                return ASK_PYTHON
            value, short = 0.0, False
            for r in range(size):
                if lp.basic[r] < _MAX_COLUMNS:
                    value += lp.value[r] * pool.score[lp.basic[r]]
                elif lp.basic[r] == _EXCESS and lp.value[r] > _TINY:
                    value, short = value - lp.value[r] * penalty, True
        close = 1e-11 * (scale + abs(value) if has_basis else scale)
        pruned = bounds[depth] <= best + max(reals[0], close)
        # A row that is missed by a hair has a huge dual, whose rounding hides any smaller gain
        # from the master. To call the base again would then only bring the same column.
        noise = 0.0
        for r in range(size if has_basis else 0):
            noise += 2 * _NOISE * abs(lp.duals[r])

        if not pruned and value < bounds[depth] - close - noise:
            if n_calls >= ints[MAX_CALLS]:
                return ASK_PYTHON
            if n_columns == _MAX_COLUMNS or pool.start[n_columns] + width > room:
                n_columns = _keep_basic(pool, n_columns, lp, size if has_basis else 0)
                n_scored, restart = 0, True
                continue
            paid, largest = 0.0, 0.0
            for c in range(n):
                priced[at(c)] = table[at(c)]
            for r in range(1, size if has_basis else 0):
                y, i = max(lp.duals[r], 0.0), active[r]
                paid, largest = paid + y * b[i], largest + y
                for e in range(row_start[i], row_start[i + 1] if y > 0 else 0):
                    priced[at(row_cells[at(e)])] -= y * row_values[at(e)]
            reward, first = 4.0 * width * (scale + largest), pool.start[n_columns]
            for d in range(depth):
                c = abs(path[d]) - 1
                priced[c] = priced[c] + reward if rule[c] > 0 else -np.inf
            found = call_loop(
                ints[HANDLE],
                priced,
                base_ints,
                base_reals,
                state[: ints[STATE]],
                pool.cells[first:],
                pool.amounts[first:],
            )
            n_calls += 1
            new, weights = pool.cells[first : first + max(found, 0)], pool.amounts[first:]
            score = -np.inf if found < 0 else _summed(table, rule, n_demanded, new, weights)
            if found < 0 and (depth == 0 or ints[RELAX] < 0):  # That base may only be unsure.
                return ASK_PYTHON
            if score > -np.inf:
                pool.start[n_columns + 1] = first + found
                n_columns += 1
                _sums(cell_start, cell_rows, cell_values, b, new, weights, sums)
                score += paid
                for r in range(1, size if has_basis else 0):
                    score -= max(lp.duals[r], 0.0) * sums[active[r]]
            bounds[depth] = min(bounds[depth], score)
            if bounds[depth] < -scale * width * 2:  # No point scores that little.
                bounds[depth] = -np.inf
            continue

        if not pruned:
            if short:
                if penalty > 1e6 * scale * width:
                    return ASK_PYTHON
                penalty *= 100.0
                continue
            n_mixed = _mix(pool, lp, size, priced)
            mixed = np.flatnonzero(priced > _TINY).astype(np.int32)
            shares = np.empty(len(mixed))
            for e in range(len(mixed)):
                whole = np.rint(priced[mixed[e]])
                shares[e] = whole if abs(priced[mixed[e]] - whole) <= _TINY else priced[mixed[e]]
            if not _sums(cell_start, cell_rows, cell_values, b, mixed, shares, sums):
                before = size
                for i in range(m):
                    if place[i] == 0 and sums[i] > b[i] + _TINY and size < min(most, before + 8):
                        place[i], active[size], lp.limit[size] = size, i, b[i]
                        size += 1
                if size == before:
                    return ASK_PYTHON
                n_scored, restart = 0, True
                continue
            if abs(n_mixed - 1.0) > _TINY:
                return ASK_PYTHON
            if depth == 0:
                _remember(pool, lp, size, kept)
            if relax:
                if value < bounds[depth] - close:
                    return ASK_PYTHON
                for e in range(len(mixed)):
                    cells[e], amounts[e] = mixed[e], shares[e]
                return len(mixed)
            c = _most_fractional(mixed, shares, ints[LOW], ints[HIGH])
            if c < 0:
                return ASK_PYTHON
            path[depth], rule[c], bounds[depth + 1] = c + 1, 1, bounds[depth]
            depth, n_demanded, n_scored, restart = depth + 1, n_demanded + 1, 0, True
            continue

        if depth == 0 and has_basis:
            _remember(pool, lp, size, kept)
        while depth > 0 and path[depth - 1] < 0:
            depth -= 1
            rule[-path[depth] - 1] = 0
        if depth == 0:
            return count
        c = path[depth - 1] - 1
        path[depth - 1], rule[c], bounds[depth] = -(c + 1), -1, bounds[depth - 1]
        n_demanded, n_scored, restart = n_demanded - 1, 0, True


@jit(**INNER)
def _summed(
    table: np.ndarray, rule: np.ndarray, n_demanded: int, cells: np.ndarray, amounts: np.ndarray
) -> float:
    """A point's score, or -inf if the branch rules it out."""
    score = 0.0
    for e in range(len(cells)):
        score += table[cells[e]] * amounts[e] if rule[cells[e]] >= 0 else -np.inf
        n_demanded -= rule[cells[e]] > 0
    return score if n_demanded == 0 else -np.inf


@jit(**INNER)
def _sums(
    start: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    b: np.ndarray,
    cells: np.ndarray,
    amounts: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """Writes each row's sum at a point, and says whether all rows hold."""
    for i in range(len(b)):
        sums[i] = 0.0
    for e in range(len(cells)):
        for k in range(start[cells[e]], start[cells[e] + 1]):
            sums[at(rows[at(k)])] += values[at(k)] * amounts[e]
    keeps = True
    for i in range(len(b)):
        keeps &= sums[i] <= b[i] + _TINY
    return keeps


@jit(**INNER)
def _restart(pool: Columns, n_columns: int, lp: Master, size: int) -> bool:
    """A basis of one column, the slacks, and t if need be. False if there is no column."""
    j = n_columns - 1
    while j >= 0 and pool.score[j] == -np.inf:
        j -= 1
    if j < 0:
        return False
    worst = 0
    for r in range(size):
        for k in range(size):
            lp.inverse[r, k] = r == k
        lp.basic[r], lp.value[r] = j if r == 0 else _MAX_COLUMNS + r - 1, 1.0
        if r > 0:
            lp.inverse[r, 0], lp.value[r] = -pool.sums[j, r], lp.limit[r] - pool.sums[j, r]
            worst = r if lp.value[r] < min(lp.value[worst], 0.0) else worst
        lp.entering[r] = -1.0 if r > 0 else 0.0
    if worst > 0:
        _pivot(lp, size, worst, _EXCESS)
    return True


@jit(**INNER)
def _pivot(lp: Master, size: int, leaving: int, variable: int) -> None:
    ratio = 1 / lp.entering[leaving]
    lp.basic[leaving] = variable
    lp.value[leaving] *= ratio
    for k in range(size):
        lp.inverse[leaving, k] *= ratio
    for r in range(size):
        factor = lp.entering[r]
        if r != leaving and factor != 0:
            lp.value[r] = max(lp.value[r] - factor * lp.value[leaving], 0.0)
            for k in range(size):
                lp.inverse[r, k] -= factor * lp.inverse[leaving, k]


@jit(**INNER)
def _pivot_to_optimum(
    pool: Columns, n_columns: int, lp: Master, size: int, penalty: float, enough: float
) -> bool:
    """The primal simplex method on the master. False if it does not come to an end."""
    y = lp.duals
    for _ in range(50 + 30 * size):
        for k in range(size):
            y[k] = 0.0
        for r in range(size):
            v = lp.basic[r]
            cost = pool.score[v] if v < _MAX_COLUMNS else -penalty if v == _EXCESS else 0.0
            for k in range(size if cost != 0 else 0):
                y[k] += cost * lp.inverse[r, k]
        total, noise = 0.0, abs(y[0])
        for r in range(1, size):
            total, noise = total + y[r], noise + abs(y[r])
        chosen, gain = -1, enough + _NOISE * noise
        if total - penalty > gain:
            chosen, gain = _EXCESS, total - penalty
        for r in range(1, size):
            if -y[r] > gain:
                chosen, gain = _MAX_COLUMNS + r - 1, -y[r]
        for j in range(n_columns):
            reduced = pool.score[j]
            for k in range(size if reduced > -np.inf else 0):
                reduced -= y[k] * pool.sums[j, k]
            if reduced > gain:
                chosen, gain = j, reduced
        if chosen < 0:
            return True
        leaving, step = -1, np.inf
        for r in range(size):
            rate = 0.0
            if chosen < _MAX_COLUMNS:
                for k in range(size):
                    rate += lp.inverse[r, k] * pool.sums[chosen, k]
            elif chosen == _EXCESS:
                for k in range(1, size):
                    rate -= lp.inverse[r, k]
            else:
                rate = lp.inverse[r, chosen - _MAX_COLUMNS + 1]
            lp.entering[r] = rate
            # Of rows that tie, the one with the largest pivot leaves.
            if rate > 1e-7 and (lp.value[r] + 1e-13) / rate < step:
                leaving, step = r, (lp.value[r] + 1e-13) / rate
        if leaving < 0:
            return False
        _pivot(lp, size, leaving, chosen)
    return False


@jit(**INNER)
def _keep_basic(pool: Columns, n_columns: int, lp: Master, size: int) -> int:
    """Drops the other columns, and returns how many are left."""
    n_kept, end = 0, pool.start[0]
    for j in range(n_columns):
        first, end, basic = end, pool.start[j + 1], False
        for r in range(size):
            basic |= lp.basic[r] == j
        if basic:
            to = pool.start[n_kept]
            for e in range(end - first):
                pool.cells[to + e], pool.amounts[to + e] = (
                    pool.cells[first + e],
                    pool.amounts[first + e],
                )
            n_kept += 1
            pool.start[n_kept] = to + end - first
    return n_kept


@jit(**INNER)
def _mix(pool: Columns, lp: Master, size: int, point: np.ndarray) -> float:
    """Writes the master's point, and returns the sum of the shares in it."""
    total = 0.0
    for c in range(len(point)):
        point[c] = 0.0
    for r in range(size):
        if lp.basic[r] < _MAX_COLUMNS:
            total += lp.value[r]
            for e in range(pool.start[lp.basic[r]], pool.start[lp.basic[r] + 1]):
                point[pool.cells[e]] += lp.value[r] * pool.amounts[e]
    return total


@jit(**INNER)
def _remember(pool: Columns, lp: Master, size: int, kept: np.ndarray) -> None:
    k = 0
    for r in range(size):
        j = lp.basic[r]
        if j < _MAX_COLUMNS and k + 2 + 2 * (pool.start[j + 1] - pool.start[j]) <= len(kept):
            kept[k] = pool.start[j + 1] - pool.start[j] + 1
            for e in range(pool.start[j], pool.start[j + 1]):
                kept[k + 1], kept[k + 2] = pool.cells[e], pool.amounts[e]
                k += 2
            k += 1
    kept[k] = 0.0


@jit(**INNER)
def _most_fractional(cells: np.ndarray, shares: np.ndarray, low: int, high: int) -> Any:
    chosen, nearest = -1, 0.5
    for e in range(len(cells)):
        if low <= cells[e] < high and abs(shares[e] - 0.5) < nearest - _TINY:
            chosen, nearest = cells[e], abs(shares[e] - 0.5)
    return chosen
