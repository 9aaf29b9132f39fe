"""The dual of one structure's LP at given scores: which rows bind, and what each is worth."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxmargin.inspection.tables import Table
from structures._support.saving import is_ours
from structures.core.polytope import Maximum, Polytope
from structures.core.structure import Structure
from structures.errors import TooLarge
from structures.lp.printing import expression

MAX_PARTS = 20_000_000  # in a view with a number for each part
MAX_LP_VARIABLES = 300_000  # in an LP that is solved for its duals, or whose rows are listed
_ZERO = 1e-9
_TERMS = 8  # that an equation shows


class Row(NamedTuple):
    """`price` is the gain per unit of `bound`, and the rows' `worth` sums to the LP's optimum.

    `label` is the name in the task's own terms, and `equation` the row itself, cut short if long.
    """

    name: str
    kind: str
    bound: float
    tight: bool
    price: float
    worth: float
    label: str
    equation: str


def check_parts(structure: Structure) -> None:
    if structure.n_parts > MAX_PARTS:
        raise TooLarge(
            f"This example has {structure.n_parts:,} parts, and MAX_PARTS is {MAX_PARTS:,}. Look "
            "at its support vectors, which need no array over the parts, or at a shorter example."
        )


class Prices:
    """A dynamic program's come from its table of best scores, and others' from an LP."""

    def __init__(self, structure: Structure, scores: np.ndarray, names: Sequence[str]) -> None:
        self.structure, self.scores, self._names = structure, scores, names
        self._closed = hasattr(structure, "lp_duals") and is_ours(type(structure).polytope)

    @cached_property
    def duals(self) -> tuple[np.ndarray, np.ndarray]:
        if self._closed:
            return self.structure.lp_duals(self.scores)  # type: ignore[attr-defined]
        return self._maximum.row_duals, self._maximum.eq_duals

    @property
    def value(self) -> float:
        """The dual's objective, b . lambda + e . nu."""
        P = self.structure.kept_polytope if self._closed else self._polytope
        row_duals, eq_duals = self.duals
        return float(P.rows.b @ row_duals + P.rows.b_eq @ eq_duals)

    @cached_property
    def rows(self) -> Table:
        """The inequalities and then the equalities."""
        P, m = self._polytope, len(self.duals[0])
        sides, price = P.rows, np.concatenate(self.duals)
        bound = np.concatenate([sides.b, sides.b_eq])
        price = np.where(np.abs(price) > _ZERO * np.abs(price).max(initial=0), price, 0.0)
        arrays: dict[str, Any] = {
            "name": np.array([*P.row_names, *P.eq_names], object),
            "kind": np.where(np.arange(len(bound)) < m, "<=", "=").astype(object),
            "bound": bound,
            "tight": np.concatenate([self._tight(), np.ones(len(sides.b_eq), bool)]),
            "price": price,
            "worth": price * bound,
        }

        def row(k: int) -> Row:
            name, kind, *numbers = (column[k : k + 1].tolist()[0] for column in arrays.values())
            A, at = (sides.A, k) if k < m else (sides.A_eq, k - m)
            held = slice(*A.indptr[at : at + 2])
            columns = A.indices[held].tolist()
            names = [self._column_name(j) for j in columns[:_TERMS]]
            terms = expression(zip(A.data[held].tolist(), names, strict=False))
            more = f" ... ({len(columns):,} terms)" * (len(columns) > _TERMS)
            equation = f"{terms}{more} {kind} {bound[k]:g}"
            return Row._make([name, kind, *numbers, P.row_label(k, self._names), equation])

        printed = {"label": "name", **{name: name for name in Row._fields[1:6]}}
        return Table(Row._fields, row, len(bound), arrays, printed)

    def _column_name(self, j: int) -> str:
        n = self.structure.n_parts
        return str(self._names[j] if j < n else self._polytope.aux_names[j - n])

    @property
    def binding(self) -> Table:
        """The tight rows: those that make up the optimum, those that the point uses, the rest.

        Each group goes by price. A row whose terms are all 0, as a forbidden label's are, may have
        any price that is high enough.
        """
        P, rows = self._polytope.rows, self.rows
        unused = np.concatenate([abs(A) @ np.abs(self._point) for A in (P.A, P.A_eq)]) <= _ZERO
        order = np.lexsort((-np.abs(rows["price"]), unused, -np.abs(rows["worth"])))
        return rows[order].filter(tight=True)

    @cached_property
    def _polytope(self) -> Polytope:
        size = self.structure.n_parts
        if size <= MAX_LP_VARIABLES:
            size = self.structure.kept_polytope.n_variables
        if size > MAX_LP_VARIABLES:
            raise TooLarge(
                f"This example's LP has {size:,} variables or more, and MAX_LP_VARIABLES is "
                f"{MAX_LP_VARIABLES:,}. Alpha and mu need no LP: use those, or a shorter example."
            )
        return self.structure.kept_polytope.listed_for(self.scores)

    @cached_property
    def _maximum(self) -> Maximum:
        return self._polytope.maximize(self.scores)

    @cached_property
    def _point(self) -> np.ndarray:
        if self._closed:  # Only an LP would give a hypergraph's edges, so its parts must do.
            return np.pad(np.ravel(self.structure.argmax(self.scores)), (0, self._polytope.n_aux))
        return np.concatenate([self._maximum.z, self._maximum.aux])

    def _tight(self) -> np.ndarray:
        P = self._polytope.rows
        if not len(P.b):
            return np.empty(0, bool)
        x = self._point
        return P.b - P.A @ x <= 1e-7 * (abs(P.A) @ np.abs(x) + np.abs(P.b))
