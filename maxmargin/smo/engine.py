"""What improves the alphas, pass by pass. `solver.solve` decides when that is enough."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from maxmargin.problem.problem import Problem
from maxmargin.smo import _loops, restricted
from maxmargin.smo.working_sets import WorkingSets
from maxmargin.solution import Alphas, Support

_MAX_MOMENTUM = 0.9
_MAX_ROUNDS = 12


class Engine(Protocol):
    """Holds feasible alphas, and w as their sum of alpha d."""

    budget: np.ndarray
    w: np.ndarray

    def advance(self, stop: Callable[[], bool]) -> float:
        """One oracle pass and its cheaper follow-up. Returns an estimate of the gap before it."""

    def totals(self) -> tuple[float, float]:
        """The sum of alpha times loss, and the squared norm of w."""

    def refresh(self) -> None:
        """Builds w again from the alphas, which removes any drift."""

    def measure(self, scale: float) -> np.ndarray:
        """`WorkingSets.measure` for all examples, at `scale` times w."""

    def polish(self, now: bool = False) -> bool:
        """Solves the dual over the working sets as one QP, if that is cheap enough."""

    def check_separable(self) -> None:
        """Raises `NotSeparable` if the working sets hold a proof."""

    def alphas(self) -> Alphas:
        """The outputs with positive alpha, and their margins at w."""

    def load(self, support: Support) -> None:
        """Starts again from these alphas."""


class LocalEngine:
    """All examples in one thread.

    A pass asks the oracle once about each example, in random order. Rounds over the working sets
    follow, more of them where the oracle is dear. Each round first extrapolates the alphas, as
    Nesterov's method does, because plain pair steps crawl along directions in which examples
    cancel. A round that lowers the dual is taken back, and the momentum starts again from zero.
    """

    def __init__(self, problem: Problem, budget: np.ndarray, relax: bool, seed: int) -> None:
        self.problem, self.budget = problem, budget
        self.sets = WorkingSets(problem, budget, relax)
        self.w = np.zeros(problem.inputs.n_weights)
        self._random = np.random.default_rng(seed)
        self._kernel = any(block.gram is not None for block in problem.inputs.blocks)
        self._streak = 0
        self._dual = 0.0
        self._effort = 0.0  # since the last polish, in rough nanoseconds: counted, never timed

    def advance(self, stop: Callable[[], bool]) -> float:
        sets = self.sets
        asked = sets.python_calls
        sets.sweep(self.w, self._random.permutation(sets.active), stop)
        gap = float(sets.gaps.sum())
        sweep_cost = 5.0 * sets.packed.n_cells.sum() + 1e5 * (sets.python_calls - asked)
        round_cost = 300.0 * sets.sets.head[:, _loops.CELLS].sum()
        rounds = int(np.clip(sweep_cost / max(round_cost, 1), 1, _MAX_ROUNDS))
        self._effort += sweep_cost
        for _ in range(rounds):
            if stop():
                break
            self._round()
            self._effort += round_cost + 3e5
            if sets.gaps.sum() < 0.2 * gap:
                break
        return gap

    def _round(self) -> None:
        sets = self.sets
        momentum = min(self._streak / (self._streak + 3), _MAX_MOMENTUM)
        sets.extrapolate(momentum)
        if momentum:
            self.refresh()
        examples = np.flatnonzero(sets.sizes > 1)
        sets.revisit(self.w, self._random.permutation(examples))
        # An example that had nothing to gain just now will hardly have any yet.
        sets.revisit(self.w, self._random.permutation(examples[sets.gaps[examples] > 0]))
        dual = self._current_dual()
        self._streak += 1
        if momentum and dual < self._dual:
            sets.take_back()
            self.refresh()
            self._streak, dual = 0, self._current_dual()
        self._dual = dual

    def _current_dual(self) -> float:
        loss, square = self.totals()
        return loss - square / 2

    def totals(self) -> tuple[float, float]:
        square = self.sets.weighted_margin(self.w) if self._kernel else float(self.w @ self.w)
        return self.sets.weighted_loss(), square

    def refresh(self) -> None:
        self.sets.rebuild(self.w)

    def measure(self, scale: float) -> np.ndarray:
        return self.sets.measure(self.w if scale == 1 else scale * self.w)

    def polish(self, now: bool = False) -> bool:
        # Waiting until pair steps have cost as much as the QP will at most doubles the time.
        n_outputs = int((self.sets.sizes - 1).sum())
        cost = restricted.cost(n_outputs, len(self.w), self._kernel)
        if not n_outputs or cost > (
            restricted.CHEAP if now else min(self._effort, restricted.DEAR)
        ):
            return False
        self._effort = 0.0
        outputs, before = self.sets.outputs(), self._current_dual()
        alpha = restricted.solve(self.problem.inputs, outputs, self.budget)
        if alpha is None:
            return False
        self.sets.set_alphas(alpha)
        self.refresh()
        for _ in range(4):  # Pair steps take off the interior-point method's last rounding.
            self.sets.revisit(self.w, self.sets.active)
        better = self._current_dual() >= before
        if not better:
            self.sets.set_alphas(outputs.alpha)
            self.refresh()
        self._streak, self._dual = 0, self._current_dual()
        return better

    def check_separable(self) -> None:
        restricted.check_separable(self.problem.inputs, self.sets.outputs())

    def alphas(self) -> Alphas:
        outputs, inputs = self.sets.outputs(self.w), self.problem.inputs
        support = outputs.take(np.flatnonzero(outputs.alpha > 0))
        return Alphas(support, self.budget, self.problem.gold, inputs.decoders, inputs.which)

    def load(self, support: Support) -> None:
        self.sets.load(support)
        self.refresh()
        self._streak, self._dual = 0, self._current_dual()
