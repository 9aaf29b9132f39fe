"""The examples' working sets: their memory, and the Python side of the compiled passes."""

from collections.abc import Callable

import numpy as np

from maxmargin.problem.blocks import starts
from maxmargin.problem.problem import Problem
from maxmargin.problem.ragged import Ragged
from maxmargin.problem.solution import Support
from maxmargin.smo import _record_loops, loops
from maxmargin.smo._record_loops import (
    CELLS,
    ENTRIES,
    INT_AT,
    INT_ROOM,
    OUTPUTS,
    REAL_AT,
    REAL_ROOM,
)
from maxmargin.smo.stopping import oracle_deadline
from maxmargin.smo.worker import Worker
from structures.oracles.base import NEVER, Deadline

_PIECE = 4096  # outputs that are copied out at a time, so that their indices take little room
_LEAST_FREE = 1 << 13  # numbers in a pool
_SMALL = 1 << 17  # Up to this many, a pool doubles, since tidying it takes longer than filling it.
_RESERVE = 1 << 23  # more to grow into, beside a large w. They take no memory until written.


def never() -> bool:
    return False


class WorkingSets:
    """Holds the alphas, which start on gold. The caller holds their sum of alpha d.

    Steps take that sum, and `measure` the weights that the penalty makes of it.

    Errors call example i `names[i]`, for when the problem is a share of a larger one. Oracles
    settle for a bound at the `deadline`, and `excess` is by how much that passed their last answer.
    """

    deadline: Deadline = NEVER
    n_steppers = 1  # how many threads take steps at once

    def __init__(
        self, problem: Problem, budget: np.ndarray, relax: bool, names: np.ndarray | None = None
    ) -> None:
        inputs = problem.inputs
        self.problem, self.budget = problem, np.array(budget, dtype=np.float64)
        self.active = np.flatnonzero(self.budget > 0)
        self.names = np.arange(len(problem)) if names is None else names
        self.packed, self.targets = inputs.packed, problem.targets
        self.excess = np.zeros(len(problem))
        self.allowance = np.zeros(len(problem))  # by which the next answers may fall short
        self.worker = self._new_worker(relax)
        self.workers = [self.worker]
        self.clear()

    def _new_worker(self, relax: bool, beside: Worker | None = None) -> Worker:
        return Worker(self.problem, relax, beside)

    def allow_gap(self, gap: float) -> None:
        """Lets inexact answers add this much to the primal in all."""
        self.allowance[self.active] = gap / len(self.active) / self.budget[self.active]

    def clear(self) -> None:
        """Back to gold alone."""
        n = len(self.problem)
        head = np.zeros((n, 7), np.int64)
        head[:, INT_AT], head[:, REAL_AT], head[:, OUTPUTS] = np.arange(n) * 2, np.arange(n) * 4, 1
        head[:, INT_ROOM], head[:, REAL_ROOM] = 2, 4
        reals = np.zeros((n, 4))
        reals[:, 0] = reals[:, 1] = self.budget
        used, seen = np.array([2 * n, 4 * n] * 2), np.zeros((n, 4))
        self.sets = _record_loops.Sets(
            head, np.zeros(2 * n, np.int32), reals.ravel(), used, self.budget, seen
        )

    @property
    def scratch(self) -> _record_loops.Scratch:
        return self.worker.scratch

    @property
    def python_calls(self) -> int:
        """How often the compiled oracle has had no answer."""
        return sum(worker.python_calls for worker in self.workers)

    @property
    def gaps(self) -> np.ndarray:
        """Each example's share of the gap, over its working set, when it was last visited."""
        return self.sets.seen[:, _record_loops.GAP]

    @property
    def sizes(self) -> np.ndarray:
        """The number of outputs in each working set, gold included."""
        return self.sets.head[:, OUTPUTS]

    def sweep(
        self,
        w: np.ndarray,
        order: np.ndarray,
        stop: Callable[[], bool] = never,
        caution: float = 1.0,
        update: bool = True,
    ) -> None:
        """Asks the oracle about each example, and takes pair steps with its answer."""
        self.deadline = oracle_deadline(for_certificate=not update)
        while len(order := self.worker.sweep(self, self.sets, w, order, stop, caution, update)):
            self._make_room()

    def measure(self, w: np.ndarray, examples: np.ndarray | None = None) -> np.ndarray:
        """For each example's most violated output: its loss, margin and if it is fractional.

        Where the oracle gave a bound above its answer, the margin is less by that much.
        """
        self.excess.fill(0.0)
        self.sweep(w, self.active if examples is None else examples, update=False)
        return self.measured()

    def measured(self) -> np.ndarray:
        """`measure`, as each example was last asked about."""
        measured = self.sets.seen[:, _record_loops.LOSS :].copy()
        measured[:, 1] -= self.excess
        return measured

    def revisit(self, w: np.ndarray, order: np.ndarray, caution: float = 1.0) -> None:
        """Takes pair steps among the outputs already found."""
        self.worker.revisit(self, w, order, caution)

    def rebuild(self, w: np.ndarray) -> None:
        """Sets w to the sum of alpha d."""
        w.fill(0.0)
        loops.rebuild(self.packed, self.sets, self.scratch, w, self.active)

    def weighted_loss(self) -> float:
        return float(_record_loops.weighted_loss(self.sets, self.active))

    def extrapolate(self, momentum: float, w: np.ndarray | None = None) -> None:
        """Moves the alphas on the way they went since the last call.

        A w that was moved likewise is put right where they met a bound. Any other is out of date.
        """
        w = np.empty(0) if w is None else w
        loops.extrapolate(self.packed, self.sets, self.scratch, momentum, w, self.active)

    def take_back(self) -> None:
        """Returns to the alphas before the last extrapolation."""
        at = self._alpha_positions()
        self.sets.reals[at] = self.sets.reals[at + np.repeat(self.sizes, self.sizes)]

    def outputs(self, w: np.ndarray | None = None, with_alpha: bool = False) -> Support:
        """All outputs but gold, or only those with alpha. They have margins if w is given."""
        sets, sizes = self.sets, self.sizes
        example, k = np.repeat(np.arange(len(sizes)), sizes), _ranks(sizes)
        margin = np.zeros(len(example)) if w is None else self.margins(w)
        rivals = (k > 0) & (sets.reals[self._alpha_positions()] > 0) if with_alpha else k > 0
        example, k, margin = example[rivals], k[rivals], margin[rivals]
        int_at, real_at, n, n_cells = sets.head[example, :ENTRIES].T
        first, end = sets.ints[int_at + n_cells + k - 1], sets.ints[int_at + n_cells + k]
        counts, start = end - first, starts(end - first)
        slots_at, values_at = int_at + n_cells + 2 * n + first, real_at + n * (n + 3) + first
        cells, values = Ragged(start, np.empty(start[-1], np.int32)), np.empty(start[-1])
        for low in range(0, len(k), _PIECE):
            some = slice(low, low + _PIECE)
            to = slice(start[low], start[min(low + _PIECE, len(k))])
            slots = sets.ints[_ranks(counts[some], slots_at[some])]
            cells.flat[to] = sets.ints[np.repeat(int_at[some], counts[some]) + slots]
            values[to] = sets.reals[_ranks(counts[some], values_at[some])]
        alpha, loss = sets.reals[real_at + k], sets.reals[real_at + 2 * n + k]
        if self.problem.margin.linear:
            return Support(example, alpha, loss, margin, cells, values)
        scale = self.problem.margin.scale(loss)  # Records hold each difference times this.
        values = np.rint(values / scale[cells.owners()])
        return Support(example, alpha, loss, margin / scale, cells, values, scale)

    def margins(self, w: np.ndarray) -> np.ndarray:
        """w . d for every output of every working set, gold included."""
        out = np.empty(self.sizes.sum())
        _record_loops.margins(self.packed, self.sets, self.scratch, w, out)
        return out

    def weighted_margin(self, w: np.ndarray) -> float:
        """The sum of alpha times margin, which is the squared norm when w is up to date."""
        rivals = _ranks(self.sizes) > 0
        return float(self.sets.reals[self._alpha_positions()[rivals]] @ self.margins(w)[rivals])

    def set_alphas(self, alpha: np.ndarray) -> None:
        """Gives `outputs()` these alphas, and gold the rest. w is then out of date."""
        sizes, rivals = self.sizes, _ranks(self.sizes) > 0
        everything = np.empty(len(rivals))
        everything[rivals] = alpha
        spent = np.bincount(np.repeat(np.arange(len(sizes)), sizes - 1), alpha, len(sizes))
        everything[~rivals] = np.maximum(self.budget - spent, 0)
        at = self._alpha_positions()
        self.sets.reals[at] = self.sets.reals[at + np.repeat(sizes, sizes)] = everything

    def set_budget(self, budget: np.ndarray, alpha: np.ndarray) -> None:
        """`set_alphas` under a new budget. Earlier solutions keep the old one's array."""
        self.budget = np.array(budget, dtype=np.float64)
        self.sets = self.sets._replace(budget=self.budget)
        self.set_alphas(alpha)

    def load(self, support: Support) -> None:
        """Starts again from these outputs and alphas, made feasible. w is then out of date."""
        self.clear()
        self.add(support.within(self.budget))

    def add(self, support: Support) -> None:
        """Gives feasible alphas to examples that have only gold so far."""
        margin = self.problem.margin
        if margin.linear:
            losses, values = np.empty(0), support.values
        else:
            support = margin.priced(self.problem, support)
            support = support.take(np.flatnonzero(support.scales))
            losses, values = support.loss, support.scaled_values
        cells, done = support.cells.flat.astype(np.int32), 0
        while done < len(support):
            self._make_room()
            done += _record_loops.restore(
                self.packed,
                self.targets,
                self.sets,
                self.scratch,
                support.example[done:],
                support.alpha[done:],
                support.cells.start[done:],
                cells,
                values,
                losses[done:],
            )

    def _alpha_positions(self) -> np.ndarray:
        return _ranks(self.sizes, self.sets.head[:, REAL_AT])

    def _make_room(self) -> None:
        """Drops dead records, and leaves room for the live ones to grow and to move."""
        sets, sizes = self.sets, self.sizes + 1
        ints = sets.head[:, CELLS] + 2 * sizes + sets.head[:, ENTRIES]
        reals = sizes * (sizes + 3) + sets.head[:, ENTRIES]
        # Any worker must be able to write the largest record, with one more output.
        largest = _record_loops.with_room(ints.max() + reals.max() + 2 * len(self.scratch.table))
        ends = np.array([_record_loops.with_room(each).sum() for each in (ints, reals)])
        ends += (
            np.maximum(ends // 5, np.minimum(ends, _SMALL) + _LEAST_FREE)
            + len(self.workers) * largest
        )
        if ends[0] <= len(sets.ints) and ends[1] <= len(sets.reals):
            _record_loops.compact(sets, sets.head[:, INT_AT].argsort(), sets.ints, sets.reals)
            sets.used[2:] = ends
        else:
            n_ints, n_reals = 2 * ends + min(_RESERVE, self.problem.inputs.n_weights)
            ints, reals = np.empty(n_ints, np.int32), np.empty(n_reals)
            # Copies, so that an interruption never leaves heads that point into the wrong pools.
            moved = sets._replace(head=sets.head.copy(), used=np.append(sets.used[:2], ends))
            _record_loops.compact(moved, np.arange(len(sizes)), ints, reals)
            self.sets = moved._replace(ints=ints, reals=reals)
        for worker in self.workers:
            worker.allow(2 * int(sizes.max()))


def _ranks(sizes: np.ndarray, first: np.ndarray | int = 0) -> np.ndarray:
    """first, first + 1, ... within each of several joined pieces."""
    start = starts(sizes)
    ranks = np.repeat(first - start[:-1], sizes)
    ranks += np.arange(start[-1])
    return ranks
