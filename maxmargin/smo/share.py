"""One machine's examples, and its choice of which to visit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maxmargin.problem.problem import Problem
from maxmargin.problem.solution import Alphas
from maxmargin.smo import _record_loops
from maxmargin.smo.threads import ThreadedSets
from maxmargin.smo.working_sets import WorkingSets, never

_LEAST_CHANCE = 1 / 8  # that a long-settled example is shown to the oracle in a pass
_RUN, _WINDOW = 8, 512
_INEXACT = 0.5  # of the last gap, by which a dear oracle may fall short
_PYTHON_CALL, _INTEGER_CALL = 1e5, 5e6  # for an answer that no compiled loop had


def shuffled(random: np.random.Generator, examples: np.ndarray) -> np.ndarray:
    """A random order that is kind to the cache: neighbours come within `_WINDOW` of each other.

    Short runs of neighbours are dealt into windows, and each window is then shuffled.
    """
    if len(examples) <= 4 * _WINDOW:
        return random.permutation(examples)
    n_windows = -(-len(examples) // _WINDOW)
    runs = random.permutation(n_windows * _WINDOW // _RUN)
    windows = (runs[:, None] * _RUN + np.arange(_RUN)).reshape(n_windows, _WINDOW)
    order = windows[:, random.permutation(_WINDOW)].ravel()
    return examples[order[order < len(examples)]]


class _Answers(NamedTuple):
    """What a pass found while w stood still, which a certificate of that w need not ask again."""

    w: np.ndarray
    examples: np.ndarray
    measured: np.ndarray
    excess: np.ndarray


class Report(NamedTuple):
    """Costs are rough nanoseconds. They are counted and never timed, so that runs repeat."""

    gap: float
    sweep_cost: float
    round_cost: float


class Share:
    """Passes over some `WorkingSets`, which shrink to the examples that still move.

    An example is *settled* while no output can gain from its alpha. Rounds leave settled examples
    out, and oracle passes visit them ever more rarely. A certificate always visits all.
    """

    def __init__(
        self, problem: Problem, budget: np.ndarray, relax: bool, seed: int, n_threads: int = 1
    ) -> None:
        self.problem = problem
        if n_threads == 1:
            self.sets = WorkingSets(problem, budget, relax)
        else:
            self.sets = ThreadedSets(problem, budget, relax, n_threads)
        self.dear = self.sets.worker.dear
        self.may_stand_still = self.dear and problem.margin.linear  # for w, during a pass
        self._answers: _Answers | None = None
        self._random, self._first = np.random.default_rng(seed), True
        self._settled = np.zeros(len(problem), np.int64)  # for how many oracle passes
        (entries, by_label), cells = problem.inputs.feature_entries(), problem.inputs.n_cells
        self.n_entries = entries.sum()
        self._sweep_costs = 2 * entries + by_label / 4 + 3 * cells + 500
        self._sweep_costs += self.sets.worker.oracle.costs
        self._call_cost = _PYTHON_CALL if relax else _INTEGER_CALL
        self._cell_cost = 100 + 5 * by_label.sum() / max(cells.sum(), 1)

    def sweep(
        self, w: np.ndarray, stop: Callable[[], bool] = never, caution: float = 1.0
    ) -> Report:
        """Asks the oracle about the examples, and takes pair steps unless `caution` is inf."""
        sets, asked = self.sets, self.sets.python_calls
        # A dear oracle has few passes, and one more for an output that was missed costs too much.
        resting = np.minimum(self._settled[sets.active], 9) - (4 if self.dear else 1)
        chance = np.maximum(np.exp2(-resting), _LEAST_CHANCE)
        order = shuffled(self._random, sets.active[self._random.random(len(chance)) < chance])
        if self._first:  # Any poor output will do to begin with.
            sets.allowance[:], self._first = 0.1 * np.diff(self.problem.gold.start), False
        sets.excess[order] = 0.0
        sets.sweep(w, order, stop, caution)
        if caution == np.inf and self.problem.margin.linear and not stop():
            at = self.problem.penalty.weights(w).copy()
            self._answers = _Answers(at, order, sets.measured()[order], sets.excess[order])
        self._settled[order] = np.where(sets.gaps[order] > 0, 0, self._settled[order] + 1)
        sets.allow_gap(_INEXACT * float(sets.gaps.sum()))
        asking = self._sweep_costs[order].sum() + self._call_cost * (sets.python_calls - asked)
        return Report(float(sets.gaps.sum()), asking, self._cell_cost * self.lively_cells())

    def lively_cells(self) -> int:
        """The cells in the working sets that a round would visit."""
        return int(self.sets.sets.head[self._settled < 2, _record_loops.CELLS].sum())

    def revisit(self, w: np.ndarray, again: bool, caution: float = 1.0) -> float:
        """Pair steps within the working sets. Returns the gap over them that it met."""
        sets = self.sets
        # An example that had nothing to gain just now will hardly have any yet.
        lively = sets.gaps > 0 if again else self._settled < 2
        sets.revisit(w, shuffled(self._random, np.flatnonzero(lively & (sets.sizes > 1))), caution)
        return float(sets.gaps.sum())

    def measure(self, w: np.ndarray) -> np.ndarray:
        self.unsettle()
        sets, known = self.sets, self._answers
        if known is None or not np.array_equal(known.w, w):
            return sets.measure(w)
        tight = known.excess <= sets.allowance[known.examples]
        measured = sets.measure(w, np.setdiff1d(sets.active, known.examples[tight]))
        measured[known.examples[tight]] = known.measured[tight]
        return measured

    def unsettle(self) -> None:
        """Has the next pass visit every example."""
        np.minimum(self._settled, 1, out=self._settled)

    def alphas(self, w: np.ndarray) -> Alphas:
        support, inputs = self.sets.outputs(w, with_alpha=True), self.problem.inputs
        return Alphas(support, self.sets.budget, self.problem.gold, inputs.decoders, inputs.which)
