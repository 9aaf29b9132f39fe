"""What improves the alphas, pass by pass. `solver.solve` decides when that is enough."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

import numpy as np

from maxmargin.problem.penalties.base import Penalty
from maxmargin.problem.problem import Problem
from maxmargin.problem.solution import Alphas, Support
from maxmargin.smo import restricted
from maxmargin.smo.share import Report, Share
from maxmargin.smo.stopping import oracle_deadline

FRICTION = 0.36  # one less the momentum, early in a run
_THREADS_FRICTION = 0.42
_MAX_ROUNDS = 12
_LATE, _LATE_ROUNDS = 0.02, 3  # Below this gap, over the dual, the oracle finds little that is new.
_NEAR = 0.3  # a gap, over the dual, below which steps within a pass add little to those after it
_DEAR_CERTIFICATE = 1e8  # too much to pay again for digits that nobody asked for
_QP_SHARE = 0.25  # of the cost of an oracle pass, for which a QP may replace the rounds


class Engine(Protocol):
    """Holds feasible alphas, and v as their sum of alpha d."""

    budget: np.ndarray
    penalty: Penalty
    v: np.ndarray

    @property
    def w(self) -> np.ndarray:
        """The weights that the penalty makes of v."""

    def advance(self, stop: Callable[[], bool]) -> float:
        """One oracle pass and its cheaper follow-up. Returns an estimate of the gap before it."""

    def dual(self) -> float:
        """The dual objective at the alphas."""

    def regulariser(self) -> float:
        """The penalty at w."""

    def refresh(self) -> None:
        """Builds v again from the alphas, which removes any drift."""

    def measure(self, w: np.ndarray) -> np.ndarray:
        """`WorkingSets.measure` for all examples."""

    def polish(self, now: bool = False, seconds: float = np.inf) -> bool:
        """Solves the dual over the working sets as one QP, if that is cheap and fits `seconds`."""

    def check_separable(self, seconds: float) -> None:
        """Raises `NotSeparable` if `seconds` suffice to find a proof in the working sets."""

    def alphas(self, w: np.ndarray) -> Alphas | None:
        """The outputs with positive alpha, and their margins at w, unless they are not wanted."""

    def load(self, support: Support) -> None:
        """Starts again from these alphas."""


class Rounds(ABC):
    """The course of a pass, wherever the examples are.

    A pass asks the oracle once about each example, in random order. Rounds over the working sets
    follow, more of them late in a run and where the oracle is dear. Each round first extrapolates
    the alphas, as Nesterov's method does, because plain pair steps crawl along directions in which
    examples cancel. A round that lowers the dual is taken back, and the momentum starts from zero.

    Where the oracle is dear enough, one QP over the working sets replaces the rounds. Near the
    optimum, w then stands still during a pass, which makes each pass a certificate too, and the
    same however many threads or workers share it.
    """

    penalty: Penalty
    v: np.ndarray
    _streak = 0
    _friction, _n_revisits = FRICTION, 2
    _dual = 0.0
    _effort = 0.0  # since the last polish, in the units of `Report`
    _may_stand_still = _still = False
    _last = Report(0.0, 0.0, 0.0)
    _owing = False  # whether the last pass has yet to be followed up

    @property
    def w(self) -> np.ndarray:
        return self.penalty.weights(self.v)

    def regulariser(self) -> float:
        return self.penalty.value(self.w)

    def advance(self, stop: Callable[[], bool]) -> float:
        if self._owing:
            self._owing = False
            self._follow_up(stop)
        if self._still:
            self.refresh()
        self._last = self._sweep(stop)
        gap, self._owing = self._last.gap, self._still
        self._effort += self._last.sweep_cost
        if not self._owing:
            self._follow_up(stop)
        self._still = self._may_stand_still and gap < _NEAR * self.dual()
        return gap

    def _follow_up(self, stop: Callable[[], bool]) -> None:
        gap, sweep_cost, round_cost = self._last
        if self._solve_at_once(stop):
            return
        most, enough = (3 * _MAX_ROUNDS, 0.1 * gap) if self._still else (_MAX_ROUNDS, 0.2 * gap)
        least = _LATE_ROUNDS if gap < _LATE * self._dual else 1
        for _ in range(int(np.clip(sweep_cost / max(round_cost, 1), least, most))):
            if stop():
                break
            self._effort += round_cost + 3e5
            if self._round(self._revisits) < enough:
                break

    def polish(self, now: bool = False, seconds: float = np.inf) -> bool:
        if now and self._last.sweep_cost > _DEAR_CERTIFICATE:
            return False
        # Waiting until pair steps have cost as much as the QP will at most doubles the time.
        worth = restricted.CHEAP if now else min(self._effort, restricted.DEAR)
        if self._restricted_cost() > min(worth, 1e9 * seconds):
            return False
        self._effort, self.v = 0.0, self.v.copy()  # A certificate may hold the old one.
        return self._solve_restricted()

    def _solve_at_once(self, stop: Callable[[], bool]) -> bool:
        """Whether something better than rounds has followed the pass."""
        return self._qp_pays() and self._solve_restricted()

    def _qp_pays(self) -> bool:
        fits = min(_QP_SHARE * self._last.sweep_cost, 1e9 * oracle_deadline(False).seconds_left)
        return self._restricted_cost() <= min(fits, restricted.DEAR)

    def _revisits(self) -> float:
        gaps = [self._revisit(again=k > 0) for k in range(self._n_revisits)]
        return gaps[-1]

    def _round(self, improve: Callable[[], float]) -> float:
        # A hard problem, which a long streak shows, bears more momentum.
        most = 1 - self._friction + self._streak / 500
        momentum = min(self._streak / (self._streak + 3), most, 0.95)
        self._extrapolate(momentum)
        gap, dual = improve(), self.dual()
        self._streak += 1
        if momentum and dual < self._dual:
            self._take_back()
            self._restart()
        else:
            self._dual = dual
        return gap

    def _restart(self) -> None:
        """After the alphas were set by other means than pair steps."""
        self.refresh()
        self._streak, self._dual = 0, self.dual()

    @abstractmethod
    def dual(self) -> float: ...

    @abstractmethod
    def refresh(self) -> None: ...

    @abstractmethod
    def _restricted_cost(self) -> float: ...

    @abstractmethod
    def _solve_restricted(self) -> bool: ...

    @abstractmethod
    def _sweep(self, stop: Callable[[], bool]) -> Report: ...

    @abstractmethod
    def _revisit(self, again: bool) -> float: ...

    @abstractmethod
    def _extrapolate(self, momentum: float) -> None:
        """Moves the alphas, and v with them."""

    @abstractmethod
    def _take_back(self) -> None: ...


class LocalEngine(Rounds):
    """An `Engine` with all examples on this machine."""

    def __init__(
        self, problem: Problem, budget: np.ndarray, relax: bool, seed: int, n_threads: int = 1
    ) -> None:
        self.problem, self.budget = problem, budget
        self.share = Share(problem, budget, relax, seed, n_threads)
        self.sets, self._may_stand_still = self.share.sets, self.share.may_stand_still
        self._bold = self.sets.n_steppers > 1
        if self._bold:
            # Each of n that step at once takes steps an nth as long, which bear more momentum.
            self._friction, self._n_revisits = _THREADS_FRICTION / self.sets.n_steppers**0.5, 3
        self.v, self.penalty = np.zeros(problem.inputs.n_weights), problem.penalty
        grams = [block.gram for block in problem.inputs.blocks if block.gram is not None]
        self._kernel, self._n_sites = bool(grams), sum(map(len, grams))
        self._oracle_is_free, self._extrapolating, self._step_cost = False, True, 0
        # Small enough to keep a second v.
        self._small = self._kernel or 8 * len(self.v) <= self.share.n_entries
        self._before: np.ndarray | None = None  # v at the last extrapolation

    def advance(self, stop: Callable[[], bool]) -> float:
        if not self._oracle_is_free:
            return super().advance(stop)
        self._still = self._owing = False
        # A step then costs the same with the oracle as without, so every pass asks it.
        self._extrapolating = not self._extrapolating
        self._effort += self._step_cost
        if self._extrapolating:
            return self._round(lambda: self._sweep(stop).gap)
        gap, self._dual = self._sweep(stop).gap, self.dual()
        return gap

    def _sweep(self, stop: Callable[[], bool]) -> Report:
        # Threads dare steps twice as long as is safe, where a round follows to check the dual.
        bold = self._bold and self._streak > 0 and not self._oracle_is_free
        report = self.share.sweep(self.v, stop, np.inf if self._still else 0.5 if bold else 1.0)
        # Under a kernel, each cell that moves adds a row of the Gram matrix.
        self._step_cost = self._n_sites * self.share.lively_cells()
        self._oracle_is_free = self._step_cost > 2 * (report.sweep_cost + report.round_cost)
        return report

    def _revisit(self, again: bool) -> float:
        return self.share.revisit(self.v, again)

    def _extrapolate(self, momentum: float) -> None:
        before, self._before = self._before, self.v.copy() if self._small else None
        if momentum and before is not None:  # Few alphas meet a bound, so this beats a rebuild.
            self.v += momentum * (self.v - before)
            self.sets.extrapolate(momentum, self.v)
        else:
            self.sets.extrapolate(momentum)
            if momentum:
                self.refresh()

    def _take_back(self) -> None:
        self.sets.take_back()
        if self._bold:  # The sweep may have overshot. Safe steps mend that, and are kept to.
            self._bold = False
            self.refresh()
            self._revisits()

    def dual(self) -> float:
        conjugate = self.regulariser() if self._kernel else self.penalty.conjugate(self.v)
        return self.sets.weighted_loss() - conjugate

    def regulariser(self) -> float:
        return self.sets.weighted_margin(self.v) / 2 if self._kernel else super().regulariser()

    def refresh(self) -> None:
        self.sets.rebuild(self.v)

    def measure(self, w: np.ndarray) -> np.ndarray:
        return self.share.measure(w)

    def _restricted_cost(self) -> float:
        n_outputs = int((self.sets.sizes - 1).sum())
        return restricted.cost(n_outputs, len(self.v), self._kernel) if n_outputs else np.inf

    def polish(self, now: bool = False, seconds: float = np.inf) -> bool:
        if better := super().polish(now, seconds):
            self.share.unsettle()
        return better

    def _solve_restricted(self) -> bool:
        outputs, before = self.sets.outputs(), self.dual()
        alpha = restricted.solve(self.problem.inputs, outputs, self.budget, self.penalty)
        if alpha is None:
            return False
        self.sets.set_alphas(alpha)
        self.refresh()
        for _ in range(4):  # Pair steps take off the interior-point method's last rounding.
            self.sets.revisit(self.v, self.sets.active)
        better = self.dual() >= before
        if not better:
            self.sets.set_alphas(outputs.alpha)
        self._restart()
        return better

    def check_separable(self, seconds: float) -> None:
        restricted.check_separable(self.problem.inputs, self.sets.outputs(), seconds)

    def alphas(self, w: np.ndarray) -> Alphas:
        return self.share.alphas(w)

    def load(self, support: Support) -> None:
        self.sets.load(support)
        self.start_again()

    def start_again(self) -> None:
        """After the alphas were set from outside. A certificate may hold the old v."""
        self.v = np.zeros(len(self.v))
        self.share.unsettle()
        self._restart()
