"""The best point of some oracle's set that also keeps a few more rows."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy import sparse

from structures.errors import TooLarge
from structures.lp.linear_rows import LinearRows
from structures.lp.rows import broken_rows
from structures.oracles.base import NEVER, Answer, Deadline, Oracle
from structures.oracles.form import Ranges
from structures.oracles.side_rows.branching import Branching
from structures.oracles.side_rows.pricing import longer, priced_loop, shorter

_BRANCHES_BEFORE_ROWS = 200
_MANY_ROWS, _CALLS_WITH_MANY_ROWS = 48, 12
_PATIENCE = 10  # times the calls that a compiled pass allows


def ranges_of(rows: LinearRows) -> Ranges:
    """The rows in the form that `SideRows` takes."""
    low = np.concatenate([np.full(len(rows.b), -np.inf), rows.b_eq])
    A = sparse.vstack([rows.A, rows.A_eq], "csr") if len(rows.b_eq) else rows.A.copy()
    return Ranges(A, low, np.concatenate([rows.b, rows.b_eq]))


class SideRows(Oracle):
    """`base`'s points that keep `rows`, which are over its cells.

    With `relax` those are the points of the base's polytope, and otherwise its outputs.
    `whole()` is an oracle for the same set from all its rows, which takes the hard cases. It may
    raise `TooLarge`. `binary` is the range of cells that are 0 or 1 and that tell outputs apart,
    if not all are.
    """

    max_branches = 100_000  # calls of the base in one search, where there is no `whole`
    _room: float | None = None
    _state: np.ndarray | None = None

    def __init__(
        self,
        base: Oracle,
        rows: Ranges,
        relax: bool,
        whole: Callable[[], Oracle] | None = None,
        binary: tuple[int, int] | None = None,
    ) -> None:
        self._base, self._rows, self._relax = base, rows, relax
        self._whole, self._binary = whole and cache(whole), binary or (0, rows.A.shape[1])
        n = len(rows.low)
        self.method = f"{base.method} with {n:,} more row{'s' * (n != 1)}"
        self.boxed, self.suspect, self.notes = base.boxed, base.suspect, base.notes
        self.loop = priced_loop(base, *self._inequalities, relax, self._binary)
        # Mixing points is slow to settle where many rows bind, so then the LP soon takes over.
        self._patience = 0 if whole and n > _MANY_ROWS else _PATIENCE
        if self.loop and not self._patience:
            self.loop = shorter(self.loop, _CALLS_WITH_MANY_ROWS)

    def best(
        self, table: np.ndarray, deadline: Deadline = NEVER, slack: float = 0.0
    ) -> Answer | None:
        if self.loop and self._patience and deadline.seconds_left:
            slack = 0.0 if self._relax or not np.isfinite(slack) else slack
            if found := longer(self.loop, slack, self._patience).run(table, self._state):
                near = Answer.exact(table, *found)
                return near._replace(bound=near.bound + slack)
        free = self._base.best(table, deadline, slack)
        A, b = self._inequalities
        if (
            free is None
            or not free.found
            or not len(broken_rows(A, b, free.point(len(table)), False))
        ):
            return free
        if not deadline.seconds_left:
            return Answer.only(free.bound)
        low, high = self._binary
        can_branch = not self._relax and ((A.indices >= low) & (A.indices < high)).all()
        if can_branch and self._whole and not self.loop:
            try:
                return Branching(self._base.search, A, b).best(
                    table, _BRANCHES_BEFORE_ROWS, deadline
                )
            except TooLarge:
                pass
        try:
            whole = self._from_rows
        except TooLarge:
            if not can_branch:
                raise
            return Branching(self._base.search, A, b).best(table, self.max_branches, deadline)
        answer = whole.best(table, deadline, slack)
        return answer and answer._replace(bound=min(answer.bound, free.bound))

    def warm(self, room: float) -> Self:
        twin = copy.copy(self)
        twin._base, twin._room = self._base.warm(room / 2), room / 2
        twin._state = self.loop and self.loop.state.copy()
        vars(twin).pop("_from_rows", None)
        return twin

    @cached_property
    def _from_rows(self) -> Oracle:
        if self._whole is None:
            raise TooLarge(
                "These rows are too hard for the structure's argmax alone to enforce. Give it a "
                "polytope(), so that an LP or an integer program can."
            )
        return self._whole() if self._room is None else self._whole().warm(self._room)

    @cached_property
    def _inequalities(self) -> tuple[sparse.csr_array, np.ndarray]:
        A, low, high = self._rows
        up, down = np.flatnonzero(high < np.inf), np.flatnonzero(low > -np.inf)
        if len(up) == len(high) and not len(down):  # Slicing costs more than most searches do.
            return A, high
        return sparse.vstack([A[up], -A[down]], "csr"), np.concatenate([high[up], -low[down]])
