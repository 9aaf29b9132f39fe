"""What one thread needs to run the compiled passes: an oracle and scratch space."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, cast

import numpy as np

from maxmargin.problem.gram_loops import room_for
from maxmargin.problem.margins.rivals import Search
from maxmargin.problem.naming import naming
from maxmargin.problem.oracle import OraclePool
from maxmargin.problem.oracle_loops import HANDLE
from maxmargin.problem.penalties.box_loops import Limits
from maxmargin.problem.problem import Problem
from maxmargin.smo import _record_loops, loops
from structures.oracles.base import Deadline, Timer

if TYPE_CHECKING:
    from maxmargin.smo.working_sets import WorkingSets

# A compiled call takes about this long, so that a time limit or Ctrl-C is soon seen.
_NANOSECONDS_PER_CALL, _NANOSECONDS_PER_CELL = 1e8, 30
_DEAR_CALL = 3e5  # from which pair steps are a small part of a pass


class Worker:
    def __init__(self, problem: Problem, relax: bool, beside: Worker | None = None) -> None:
        inputs, self._penalty = problem.inputs, problem.penalty
        shared = beside.oracle if beside and beside.oracle.shareable else None
        self.oracle: OraclePool = shared or problem.margin.oracles(problem, relax)
        self.python_calls = 0
        # What Python does in a call is unknown, so it is taken to be dear.
        in_python = self.oracle.packed.spans[self.oracle.packed.which, HANDLE] == 0
        costs = np.maximum(self.oracle.costs, 2 * _DEAR_CALL * in_python)
        self.dear = bool(costs.mean() >= _DEAR_CALL)
        self._waiting: tuple[np.ndarray | None, int] = None, loops.UNANSWERED
        self._cost = (
            _NANOSECONDS_PER_CELL * max(inputs.n_cells.mean(), 1) + self.oracle.costs.mean()
        )
        self._per_call = max(1, int(_NANOSECONDS_PER_CALL / self._cost))
        n_cells, n_outputs = int(inputs.n_cells.max()), 64
        n_answer = max(n_cells, self.oracle.max_cells, problem.gold.sizes.max()) + 2
        lower, upper = (
            np.require(() if side is None else side, np.float64, ["C", "W"])
            for side in (self._penalty.lower, self._penalty.upper)
        )
        self.scratch = _record_loops.Scratch(
            table=np.zeros(n_cells),
            plain=np.zeros(n_cells),
            use=np.zeros(n_cells),
            marks=np.zeros(n_cells // 32 + 1, np.int64),
            slot=np.zeros(n_cells, np.int32),
            new_slot=np.zeros(n_cells, np.int32),
            cells=np.zeros(n_answer, np.int32),
            amounts=np.zeros(n_answer),
            new_cells=np.zeros(n_cells, np.int32),
            new_values=np.zeros(n_cells),
            scores=np.zeros(n_cells),
            gradient=np.zeros(n_outputs),
            moved=np.zeros(n_outputs),
            kept=np.zeros(n_outputs, np.int32),
            room=room_for(inputs.packed),
            limits=Limits(lower, upper, np.zeros(len(lower))),
        )

    def allow(self, n_outputs: int) -> None:
        """Makes room for working sets of this size."""
        if n_outputs > len(self.scratch.gradient):
            gradient, moved = np.zeros((2, n_outputs))
            kept = np.zeros(n_outputs, np.int32)
            self.scratch = self.scratch._replace(gradient=gradient, moved=moved, kept=kept)

    def revisit(self, owner: WorkingSets, v: np.ndarray, order: np.ndarray, caution: float) -> None:
        with self._stepping(v) as w:
            loops.revisit(owner.packed, owner.sets, self.scratch, caution, w, order)

    @contextmanager
    def _stepping(self, v: np.ndarray, moves: bool = True) -> Iterator[np.ndarray]:
        """The weights that v gives, for steps to move. Those steps are then added to v."""
        if self._penalty.plain or not moves:
            yield self._penalty.weights(v)
            return
        before = self._penalty.unclipped(v)
        moving = np.empty(len(v)) if self._penalty.lower is None else self.scratch.limits.unclipped
        moving[:] = before
        try:
            yield self._penalty.clipped(moving)
        finally:
            v += moving - before

    def sweep(
        self,
        owner: WorkingSets,
        sets: _record_loops.Sets,
        v: np.ndarray,
        order: np.ndarray,
        stop: Callable[[], bool],
        caution: float,
        update: bool,
        later: int = 0,
    ) -> np.ndarray:
        """`loops.sweep`, with Python's answers where it asks. Returns those it had no room for.

        Given that very array next, it goes on with the answer that it holds. The time that is
        left must also serve `later` examples.
        """
        x, (waiting, held) = self.scratch, self._waiting
        answer = held if waiting is order else loops.UNANSWERED
        oracles, linear = self.oracle.packed, owner.problem.margin.linear
        with self._stepping(v, caution < np.inf) if update else nullcontext(v) as w:
            while len(order) and not stop():
                if not owner.deadline.seconds_left:  # Dear loops give way to Python's quick bounds.
                    most = _NANOSECONDS_PER_CALL / (len(order) + later)
                    dear = oracles.which[self.oracle.costs > most]
                    oracles = oracles._replace(spans=oracles.spans.copy())
                    oracles.spans[dear, HANDLE] = 0
                fixed = owner.packed, owner.targets, oracles, sets, x, caution
                done, why = loops.sweep(*fixed, w, order[: self._per_call], answer, update, linear)
                order, answer = order[done:], loops.UNANSWERED
                if why >= 0:
                    self._waiting = order, why
                    return order
                if why == loops.NEEDS_ORACLE:
                    # No one example may take all the time that is left.
                    seconds = 3 * owner.deadline.seconds_left / (len(order) + later)
                    share = Timer(seconds, owner.deadline)
                    i = int(order[0])
                    answer = (
                        self._ask(owner, i, share)
                        if linear
                        else self._search(owner, i, share, not update)
                    )
        return order[:0]

    def _ask(self, owner: WorkingSets, i: int, deadline: Deadline) -> int:
        """Puts Python's answer in the scratch space, and returns its length."""
        x, gold = self.scratch, owner.problem.gold[i]
        table = x.table[: owner.packed.n_cells[i]]
        answer = self.oracle.ask(i, table, int(owner.names[i]), deadline, owner.allowance[i])
        cells, amounts = answer.cells, answer.amounts
        score = float(table[cells] @ amounts)
        if not answer.found or (answer.bound > score and table[gold].sum() > score):
            cells, amounts, score = gold, np.ones(len(gold)), float(table[gold].sum())
        excess, rounding = answer.bound - score, 1e-12 * float(np.abs(table[cells]).sum())
        owner.excess[i] = excess if excess > rounding else 0.0
        x.cells[: len(cells)], x.amounts[: len(cells)] = cells, amounts
        self.python_calls += 1
        return len(cells)

    def _search(self, owner: WorkingSets, i: int, deadline: Deadline, exact: bool) -> int:
        """`_ask`, where the margin is not linear."""
        x, search = self.scratch, cast(Search, self.oracle.oracles[self.oracle.packed.which[i]])
        with naming(int(owner.names[i])):
            table = x.table[: owner.packed.n_cells[i]]
            cells, owner.excess[i] = search.worst(i, table, deadline, exact)
        count, loss = len(cells), search.rivals.loss_of(cells)
        x.cells[:count], x.amounts[:count] = cells, 1.0
        x.amounts[count : count + 2] = loss, search.rivals.scale(np.array(loss))
        self.python_calls += 1
        return count
