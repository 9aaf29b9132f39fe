"""What the perceptron and MIRA share: shuffled passes, one update per example, and averaging."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from maxmargin.learners import _online_loops as loops
from maxmargin.learners.base import Learner
from maxmargin.problem.gram_loops import room_for
from maxmargin.problem.naming import naming
from maxmargin.problem.oracle import OraclePool
from maxmargin.problem.problem import Problem, outputs_given
from maxmargin.problem.ragged import Ragged
from maxmargin.problem.solution import Status
from maxmargin.smo.monitor import Monitor
from maxmargin.training.development import Development
from structures._support.arguments import whole_number
from structures._support.saving import Saveable

_STRETCH = 1024  # examples between looks at the clock


@dataclass(frozen=True)
class Epoch(Saveable):
    """One pass over the data: how many examples needed an update, and their rivals' total loss."""

    iteration: int
    time: float
    mistakes: int
    loss: float
    dev_score: float | None = None


class OnlineRun:
    """The weights of one fit. `C` is None for the perceptron."""

    def __init__(
        self, problem: Problem, C: float | None, k: int, average: bool, random_state: Any
    ) -> None:
        inputs = problem.inputs
        self._problem, self._k = problem, k
        can_lose = (problem.loss.fill != 0) | (problem.loss.extra.sizes > 0)
        self._examples = np.flatnonzero((problem.weight > 0) & can_lose)
        self._random = np.random.default_rng(random_state)
        self._oracle = OraclePool(inputs.decoders, inputs.which, relax=False)
        self._state = loops.Online(
            mira=C is not None,
            budget=problem.budget(C or 1.0),
            w=np.zeros(inputs.n_weights),
            lag=np.zeros(inputs.n_weights * average),
            totals=np.zeros(3),
            table=np.empty(inputs.n_cells.max()),
            net=np.zeros(inputs.n_cells.max()),
            room=room_for(inputs.packed, k),
        )

    def one_pass(self, monitor: Monitor | None = None) -> tuple[int, float]:
        """Visits each example once, while there is time. Returns the mistakes and their loss."""
        totals, order = self._state.totals, self._random.permutation(self._examples)
        totals[loops.MISTAKES] = totals[loops.LOSS] = 0
        while len(order):
            order = order[self._visit(order[:_STRETCH]) :]
            if monitor and monitor():
                break
        return int(totals[loops.MISTAKES]), float(totals[loops.LOSS])

    def weights(self, n_times_longer: int = 1) -> np.ndarray:
        """The mean of the weights so far, or as it would be after more passes without mistakes."""
        w, lag, clock = self._state.w, self._state.lag, self._state.totals[loops.CLOCK]
        return w - lag / (max(clock, 1) * n_times_longer) if len(lag) else w.copy()

    def separating_weights(self) -> np.ndarray:
        """Once the last weights make no mistake: the earliest mean that makes none either."""
        problem, state = self._problem, self._state
        for doublings in range(12 if len(state.lag) else 0):
            w = self.weights(2**doublings)
            # A perceptron whose steps are zero only counts the mistakes.
            self._state = state._replace(
                mira=False, budget=np.zeros(len(problem)), w=w, lag=np.empty(0), totals=np.zeros(3)
            )
            try:
                if self.one_pass()[0] == 0:
                    return w
            finally:
                self._state = state
        return state.w.copy()

    def _visit(self, examples: np.ndarray) -> int:
        """Learns from the first few of these examples, and says how many."""
        oracle, state, inputs = self._oracle, self._state, self._problem.inputs
        packed, targets = inputs.packed, self._problem.targets
        done, k = 0, self._k if state.mira else 1
        if k == 1:
            answer = np.empty(oracle.max_cells, np.int32), np.empty(oracle.max_cells)
            done = loops.visit(packed, oracle.packed, targets, state, examples, *answer)
            if done == len(examples):
                return done
        i = int(examples[done])
        table = state.table[: inputs.n_cells[i]]
        if k == 1:
            cells, uses = oracle.ask(i, table)[:2]
            rivals, uses = Ragged.of([cells]), np.array(uses, np.float64)
        else:
            loops.search_table(packed, targets, state, i)
            with naming(i):
                rivals = Ragged.of(inputs.decoder(i).topk(table, k))
            uses = np.ones(len(rivals.flat))
        loops.update(packed, targets, state, i, rivals.start, rivals.flat, uses)
        return done + 1


class OnlineLearner(Learner):
    """After `fit`, `history_` has a record per pass, with its `mistakes` and their `loss`.

    `status_` is "optimal" if a whole pass needed no update.
    """

    max_iter: int
    average: bool
    max_time: float | None
    random_state: Any
    verbose: int

    def fit(
        self, X: Any, Y: Any = None, sample_weight: Any = None, dev: Any = None, *, y: Any = None
    ) -> Self:
        """Trains from zero weights. `dev=(X, Y)` keeps the pass that scores best on it."""
        Y = outputs_given(Y, y)
        with self.keeping_last_fit():
            self._fit(X, Y, sample_weight, dev)
        return self

    def _fit(self, X: Any, Y: Any, sample_weight: Any, dev: Any) -> None:
        C, k = self._step_rule()
        whole_number(self.max_iter, "max_iter", 1)
        monitor = Monitor(self.max_time, self.verbose)
        problem = self.encode(X, Y, sample_weight)
        held_out = None if dev is None else Development(self.task_, dev, self.thread_count())
        run = OnlineRun(problem, C, k, bool(self.average), self.random_state)
        status, w = Status.MAX_ITER, None
        try:
            while status == "max_iter" and len(monitor.history) < self.max_iter:
                mistakes, loss = run.one_pass(monitor)
                if monitor():
                    status = Status.MAX_TIME
                elif not mistakes:
                    status, w = Status.OPTIMAL, run.separating_weights()
                score = held_out and held_out.score(run.weights() if w is None else w)
                monitor.record(Epoch, mistakes=mistakes, loss=loss, dev_score=score)
        except KeyboardInterrupt:
            status = Status.INTERRUPTED
        if held_out and held_out.beats_last(monitor.history):
            w = held_out.best
            status = Status.EARLY_STOPPED if status in ("optimal", "max_iter") else status
        self.status_, self.history_ = status, monitor.history
        self.coef_ = run.weights() if w is None else w

    def _step_rule(self) -> tuple[float | None, int]:
        """MIRA's C, or None for the perceptron, and the number of rivals in an update."""
        raise NotImplementedError
