"""A quadratic program as sparse matrices, with names for its variables and rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from maxmargin.problem.blocks import starts

Names = Callable[[], Iterable[str]]  # Only a written file needs them, so they are made late.


class Variables(NamedTuple):
    """A named vector of variables, with its linear objective."""

    name: str
    cost: np.ndarray
    nonnegative: bool
    names: Names


class Constraints(NamedTuple):
    """The sum of `terms[name] @ variables` is at most, or equal to, `bound`."""

    name: str
    terms: dict[str, Any]
    equal: bool
    bound: np.ndarray
    names: Names


@dataclass
class Matrices:
    """Minimises cost . x + constant + 1/2 |w|^2, or maximises the same with - 1/2 |w|^2.

    w is always a variable of its own. Eliminating it from a dual would leave a dense Gram matrix.
    """

    sense: str
    variables: list[Variables]
    constraints: list[Constraints]
    constant: float = 0.0
    where: dict[str, slice] = field(init=False)

    def __post_init__(self) -> None:
        self.variables = [v for v in self.variables if len(v.cost)]
        self.constraints = [c for c in self.constraints if len(c.bound)]
        self.where = _slices({v.name: len(v.cost) for v in self.variables})

    @property
    def cost(self) -> np.ndarray:
        return np.concatenate([v.cost for v in self.variables])

    @property
    def curvature(self) -> np.ndarray:
        """The diagonal of the quadratic term, when minimising."""
        return np.concatenate([np.full(len(v.cost), float(v.name == "w")) for v in self.variables])

    @property
    def nonnegative(self) -> np.ndarray:
        return np.concatenate([np.full(len(v.cost), v.nonnegative) for v in self.variables])

    def rows(self, equal: bool) -> tuple[sparse.csr_array, np.ndarray]:
        """All equalities, or all inequalities, as one matrix and its right-hand side."""
        chosen = [c for c in self.constraints if c.equal == equal]
        if not chosen:
            return sparse.csr_array((0, len(self.cost))), np.empty(0)
        blocks = [
            [
                sparse.coo_array(c.terms.get(v.name, (len(c.bound), len(v.cost))))
                for v in self.variables
            ]
            for c in chosen
        ]
        return sparse.block_array(blocks, format="csr"), np.concatenate([c.bound for c in chosen])

    def row_slices(self) -> dict[str, slice]:
        """Where each group of inequalities is in `rows(False)`."""
        return _slices({c.name: len(c.bound) for c in self.constraints if not c.equal})

    def to_cvxpy(self) -> Any:
        import cvxpy as cp

        x = {
            v.name: cp.Variable(len(v.cost), name=v.name, nonneg=v.nonnegative)
            for v in self.variables
        }
        linear = sum(v.cost @ x[v.name] for v in self.variables) + self.constant
        square = cp.sum_squares(x["w"]) / 2
        goal = cp.Minimize(square + linear) if self.sense == "min" else cp.Maximize(linear - square)
        rows = []
        for c in self.constraints:
            left = sum(sparse.csr_array(c.terms[name]) @ x[name] for name in x if name in c.terms)
            rows.append(left == c.bound if c.equal else left <= c.bound)
        return cp.Problem(goal, rows)

    def write(self, path: Any) -> None:
        from structures.lp import LinearProgram
        from structures.lp.writing import write_program

        linear = LinearProgram(
            self.cost,
            *self.rows(equal=False),
            *self.rows(equal=True),
            sense=self.sense,
            bounds=(np.where(self.nonnegative, 0.0, -np.inf), None),
            constant=self.constant,
            variable_names=[name for v in self.variables for name in v.names()],
            row_names=[name for c in self.constraints if not c.equal for name in c.names()],
            eq_names=[name for c in self.constraints if c.equal for name in c.names()],
        )
        write_program(linear, path, self.curvature if self.sense == "min" else -self.curvature)


def _slices(sizes: dict[str, int]) -> dict[str, slice]:
    start = starts(list(sizes.values())).tolist()
    return {name: slice(a, b) for name, a, b in zip(sizes, start, start[1:], strict=False)}
