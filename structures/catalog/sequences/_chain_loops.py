"""Viterbi, k-best and forward-backward for chains.

`ints` is (n, n_labels, order, tied). The table holds tokens by labels, then label pairs, then
triples: one array of each for every position or, if tied, one for all. `reals` is empty, or 0 and
-inf for the allowed and forbidden pairs, first labels and last labels.

A *state* is the last `order` labels, read as a number in base n_labels. An *edge* is a state and
the label before it, which is a pair in the first order and a triple in the second.
"""

import numpy as np

from structures._support.jit import REORDER, at, jit
from structures.catalog.sequences._max_plus import max_plus
from structures.oracles.loop import ASK_PYTHON

# A sum of scaled probabilities that is smaller may have lost terms to underflow.
_SAFE_SUM = 1e-200
# With fewer labels, choosing which to skip takes longer than the vectorised step over all of them.
_MANY_LABELS = 64


@jit
def _layout(ints: np.ndarray) -> tuple[int, int, int, int]:
    """Where the pairs start and their step per position, and the same for the edges."""
    n, size, order, tied = ints[0], ints[1], ints[2], ints[3]
    pairs, pair_step = n * size, 0 if tied else size * size
    if order == 1:
        return pairs, pair_step, pairs, pair_step
    return pairs, pair_step, pairs + size * size + (n - 2) * pair_step, pair_step * size


@jit
def _masked(table: np.ndarray, ints: np.ndarray, reals: np.ndarray) -> np.ndarray:
    """A copy of the table with -inf for what is not allowed."""
    n, size = ints[0], ints[1]
    masked = np.empty(len(table))
    for cell in range(len(table)):
        masked[cell] = table[cell]
    for t in range(1 if ints[3] else n - 1):
        for pair in range(size * size):
            masked[at((n + t * size) * size + pair)] += reals[pair]
    for label in range(size):
        masked[label] += reals[size * size + label]
        masked[(n - 1) * size + label] += reals[size * size + size + label]
    return masked


@jit
def write_cells(ints: np.ndarray, cells: np.ndarray) -> int:
    """Turns the labels in cells[:n] into all the cells that they use, and counts those."""
    n, size, order = ints[0], ints[1], ints[2]
    pairs, pair_step, edges, edge_step = _layout(ints)
    count = n
    for t in range(n - 1):
        cells[count] = pairs + t * pair_step + cells[t] * size + cells[t + 1]
        count += 1
    for t in range(n - 2 if order == 2 else 0):
        triple = (cells[t] * size + cells[t + 1]) * size + cells[t + 2]
        cells[count] = edges + t * edge_step + triple
        count += 1
    for t in range(n):
        cells[t] += t * size
    return count


@jit
def _pruned_step(
    work: np.ndarray, out: int, last: int, table: np.ndarray, pairs: int, bounds: np.ndarray
) -> bool:
    """`max_plus` over only the labels that might beat the best one, unless those are many.

    `bounds` holds each label's lowest and highest pair score. Rounding keeps order, so the result
    is exactly that of the full product.
    """
    size, floor, sure = len(bounds), -np.inf, 0
    for label in range(size):
        if work[at(last + label)] + bounds[label, 0] > floor:
            floor, sure = work[at(last + label)] + bounds[label, 0], label
    rivals = 0
    for label in range(size):
        rivals += work[at(last + label)] + bounds[label, 1] > floor
    if 2 * rivals > size:
        return False
    for j in range(size):
        work[at(out + j)] = work[last + sure] + table[at(pairs + sure * size + j)]
    for label in range(size):
        score, row = work[at(last + label)], pairs + label * size
        if score + bounds[label, 1] > floor and label != sure:
            for j in range(size):
                old, new = work[at(out + j)], score + table[at(row + j)]
                work[at(out + j)] = old if old > new else new
    return True


@jit(quick=True)
def viterbi(
    table: np.ndarray,
    ints: np.ndarray,
    reals: np.ndarray,
    state: np.ndarray,
    cells: np.ndarray,
    amounts: np.ndarray,
) -> int:
    """The first-order `Loop`. It keeps no backpointers, and finds those of the best path again."""
    n, size = ints[0], ints[1]
    if n == 0:
        return 0
    if len(reals):
        table = _masked(table, ints, reals)
    pairs, step, _, _ = _layout(ints)
    # First the best score of each label at each position, then the same before its token's score.
    work = np.empty(2 * pairs)
    for label in range(size):
        work[label] = table[label]
    prune = step == 0 and size >= _MANY_LABELS and n > 4
    bounds = np.empty((size if prune else 0, 2))
    for label in range(len(bounds)):
        low, high = np.inf, -np.inf
        for j in range(size):
            score = table[at(pairs + label * size + j)]
            low, high = low if low < score else score, high if high > score else score
        bounds[label, 0], bounds[label, 1] = low, high
    for t in range(1, n):
        out, last = pairs + t * size, (t - 1) * size
        if not (prune and _pruned_step(work, out, last, table, pairs, bounds)):
            max_plus(work, out, last, 1, table, pairs + (t - 1) * step, size, size)
        for cell in range(at(t * size), at((t + 1) * size)):
            work[cell] = work[at(pairs) + cell] + table[cell]

    label, last = 0, pairs - size
    for other in range(size):
        if work[at(last + other)] > work[at(last + label)]:
            label = other
    if not work[last + label] > -np.inf:
        return ASK_PYTHON
    for t in range(n - 1, 0, -1):
        cells[t], reached = t * size + label, work[pairs + t * size + label]
        last, pair = (t - 1) * size, pairs + (t - 1) * step + label
        label = 0
        while label < size - 1 and work[at(last + label)] + table[at(pair)] != reached:
            label, pair = label + 1, pair + size
        cells[n + t - 1] = pair
    cells[0] = label
    for i in range(2 * n - 1):
        amounts[at(i)] = 1.0
    return 2 * n - 1


@jit
def viterbi_second_order(
    table: np.ndarray,
    ints: np.ndarray,
    reals: np.ndarray,
    state: np.ndarray,
    cells: np.ndarray,
    amounts: np.ndarray,
) -> int:
    """`viterbi` over pairs of labels."""
    n, size = ints[0], ints[1]
    if n < 2:
        return viterbi(table, ints, reals, state, cells, amounts)
    if len(reals):
        table = _masked(table, ints, reals)
    pairs, pair_step, triples, triple_step = _layout(ints)
    states, before = size * size, n * size * size
    work = np.empty(2 * before)
    for t in range(1, n):
        for middle in range(size):
            here, pair = t * states + middle * size, pairs + (t - 1) * pair_step + middle * size
            if t > 1:
                last, matrix = (t - 1) * states + middle, triples + (t - 2) * triple_step
                max_plus(
                    work, before + here, last, size, table, matrix + middle * size, states, size
                )
            for label in range(size):
                reached = work[at(before + here + label)] if t > 1 else table[middle]
                own = table[at(t * size + label)] + table[at(pair + label)]
                work[at(here + label)] = reached + own

    best, last = 0, before - states
    for label in range(size):
        for pair in range(label, states, size):
            if work[last + pair] > work[last + best]:
                best = pair
    if not work[last + best] > -np.inf:
        return ASK_PYTHON
    cells[n - 2], cells[n - 1] = best // size, best % size
    for t in range(n - 1, 1, -1):
        pair = cells[t - 1] * size + cells[t]
        reached, last = work[before + t * states + pair], (t - 1) * states + cells[t - 1]
        label, triple = 0, triples + (t - 2) * triple_step + pair
        while label < size - 1 and work[last + label * size] + table[triple] != reached:
            label, triple = label + 1, triple + states
        cells[t - 2] = label
    count = write_cells(ints, cells)
    for i in range(count):
        amounts[i] = 1.0
    return count


@jit
def _state_scores(table: np.ndarray, ints: np.ndarray) -> np.ndarray:
    """Positions by states: what each adds, its edge apart. A first state is a label alone."""
    n, size, order = ints[0], ints[1], ints[2]
    pairs, pair_step, _, _ = _layout(ints)
    scores = np.empty((n, size if order == 1 else size * size))
    for t in range(n):
        for group in range(scores.shape[1] // size):
            for label in range(size):
                state, score = group * size + label, table[t * size + label]
                if order == 2 and t > 0:
                    score += table[pairs + (t - 1) * pair_step + state]
                scores[t, state] = -np.inf if t == 0 and group > 0 else score
    return scores


@jit
def k_best(table: np.ndarray, ints: np.ndarray, reals: np.ndarray, k: int) -> np.ndarray:
    """The labels of up to k best paths, for n > 0. Each state merges its predecessors' lists."""
    n, size, order = ints[0], ints[1], ints[2]
    if len(reals):
        table = _masked(table, ints, reals)
    _, _, edges, edge_step = _layout(ints)
    own = _state_scores(table, ints)
    states = own.shape[1]
    groups = states // size
    old, new = np.full((states, k + 1), -np.inf), np.full((states, k + 1), -np.inf)
    source, rank = np.empty((n, states, k), np.int32), np.empty((n, states, k), np.int32)
    used = np.empty(states, np.int32)
    for state in range(states):
        old[state, 0] = own[0, state]
    for t in range(1, n):
        for state in range(states):
            for label in range(size):
                used[label] = 0
            group, edge = state // size, edges + (t - order) * edge_step + state
            for r in range(k):
                best, top = 0, -np.inf
                for label in range(size):
                    score = old[label * groups + group, used[label]]
                    if t >= order:
                        score += table[edge + label * states]
                    if score > top:
                        best, top = label, score
                new[state, r] = top + own[t, state]
                source[t, state, r], rank[t, state, r] = best * groups + group, used[best]
                used[best] += 1
        old, new = new, old

    paths = np.empty((k, n), np.int32)
    for state in range(states):
        used[state] = 0
    for found in range(k):
        best, top = 0, -np.inf
        for label in range(size):
            for state in range(label, states, size):
                if old[state, used[state]] > top:
                    best, top = state, old[state, used[state]]
        if top == -np.inf:
            return paths[:found]
        r = used[best]
        used[best] += 1
        for t in range(n - 1, 0, -1):
            paths[found, t] = best % size
            best, r = source[t, best, r], rank[t, best, r]
        paths[found, 0] = best
    return paths


@jit
def _exact_shares(before: np.ndarray, edges: np.ndarray, state: int, shares: np.ndarray) -> float:
    """The log sum over the edges into one state, and each one's share, safe from underflow."""
    size, states = len(shares), len(before)
    top, total = -np.inf, 0.0
    for label in range(size):
        edge = label * states + state
        shares[label] = before[edge // size] + edges[edge]
        top = max(top, shares[label])
    if top == -np.inf:
        return top
    for label in range(size):
        shares[label] = np.exp(shares[label] - top)
        total += shares[label]
    for label in range(size):
        shares[label] /= total
    return top + np.log(total)


@jit(fastmath=REORDER)
def forward_backward(
    table: np.ndarray, ints: np.ndarray, reals: np.ndarray, expected: np.ndarray
) -> float:
    """The log partition function, for n > 0. Adds each cell's expected use to `expected`.

    Sums run on scaled probabilities, and fall back on logarithms where one is too small to trust.
    The backward pass hands each state's probability to its edges, in proportion to their terms.
    """
    n, size, order = ints[0], ints[1], ints[2]
    if len(reals):
        table = _masked(table, ints, reals)
    pairs, pair_step, edges, edge_step = _layout(ints)
    alpha = _state_scores(table, ints)
    states = alpha.shape[1]
    groups = states // size
    shift = -1e300
    for cell in range(edges, len(table)):
        shift = max(shift, table[cell])
    factors = np.empty(len(table) - edges)
    for cell in range(len(factors)):
        factors[cell] = np.exp(table[edges + cell] - shift)

    scaled, sums = np.empty((n, states)), np.zeros((n, states))
    shares, top = np.empty(size), -np.inf
    for t in range(n):
        if t >= order:
            first = (t - order) * edge_step
            for last in range(states):
                into, row = sums[t, last % groups * size :], factors[first + last * size :]
                weight = scaled[t - 1, last]
                for label in range(size):
                    into[label] += weight * row[label]
            for state in range(states):
                if sums[t, state] > _SAFE_SUM:
                    alpha[t, state] += np.log(sums[t, state]) + (top + shift)
                elif alpha[t, state] > -np.inf:
                    sums[t, state] = 0.0
                    scores = table[edges + first :]
                    alpha[t, state] += _exact_shares(alpha[t - 1], scores, state, shares)
        elif t > 0:
            for state in range(states):
                alpha[t, state] += alpha[0, state // size]
        top = -np.inf
        for state in range(states):
            top = max(top, alpha[t, state])
        if top == -np.inf:
            return top
        for state in range(states):
            scaled[t, state] = np.exp(alpha[t, state] - top)

    total = 0.0
    for state in range(states):
        total += scaled[n - 1, state]
    chance, ratio = np.zeros((n, states)), np.empty(states)
    for state in range(states):
        chance[n - 1, state] = scaled[n - 1, state] / total
    for t in range(n - 1, -1, -1):
        for group in range(groups):
            for label in range(size):
                state = group * size + label
                expected[t * size + label] += chance[t, state]
                if order == 2 and t > 0:
                    expected[pairs + (t - 1) * pair_step + state] += chance[t, state]
                if 0 < t < order:
                    chance[0, group] += chance[t, state]
        if t < order:
            continue
        first = (t - order) * edge_step
        for state in range(states):
            trusted = sums[t, state] > _SAFE_SUM
            ratio[state] = chance[t, state] / sums[t, state] if trusted else 0.0
            if not trusted and chance[t, state] > 0:
                _exact_shares(alpha[t - 1], table[edges + first :], state, shares)
                for label in range(size):
                    edge, flow = label * states + state, chance[t, state] * shares[label]
                    expected[edges + first + edge] += flow
                    chance[t - 1, edge // size] += flow
        for last in range(states):
            ahead, row = ratio[last % groups * size :], factors[first + last * size :]
            into, weight, outflow = (
                expected[edges + first + last * size :],
                scaled[t - 1, last],
                0.0,
            )
            for label in range(size):
                flow = weight * (row[label] * ahead[label])
                into[label] += flow
                outflow += flow
            chance[t - 1, last] += outflow
    return top + np.log(total)
