"""What training returns."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from maxmargin._support.sklearn_errors import convergence_warning
from maxmargin.problem.inputs import Inputs
from maxmargin.problem.problem import Objective
from maxmargin.problem.solution import Solution
from maxmargin.smo.engine import Engine
from maxmargin.spaces.space import Space

if TYPE_CHECKING:
    from maxmargin.spaces.expansion import Expansion

_LOOSE = 0.02  # On knapsacks, a weight had changed its sign at a relaxation gap of 3.6%.


@dataclass(eq=False)
class Fit:
    """A solution, and the weights that it stands for.

    Under a kernel, `solution.weights` holds only the blocks that stay linear, and `expansion` the
    rest. `caveats` are limits of the certificate, and `advice` says why the gap is not closed.
    """

    solution: Solution
    expansion: Expansion | None = None
    caveats: list[str] = field(default_factory=list)
    advice: str | None = None
    # A fit that starts from this one, and differs only in C, takes its engine over.
    origin: tuple[Space, Objective, Engine] | None = None

    def warn(self) -> None:
        """Raises scikit-learn's `ConvergenceWarning` for each caveat, and for the advice."""
        for message in filter(None, [*self.caveats, self.advice]):
            warn_unconverged(message)
        if (gap := self.solution.relaxation_gap) > _LOOSE:
            warnings.warn(
                f"Training used the LP relaxation, whose objective is about {gap:.0%} above that "
                "over the outputs. Its weights may differ from theirs even in sign. To train on "
                "the outputs, set relax=False.",
                stacklevel=3,
            )

    def weighted(self, inputs: Inputs, n_jobs: int | None = None) -> tuple[Inputs, np.ndarray]:
        """Inputs and weights that fill the tables of these inputs, as `inputs.best(w)` needs."""
        if self.expansion is None:
            return inputs, self.solution.weights
        return self.expansion.weighted(inputs, self.solution.weights, n_jobs)


def warn_unconverged(message: str) -> None:
    """Raises scikit-learn's `ConvergenceWarning` at the caller of an estimator's `fit`."""
    warnings.warn(message, convergence_warning(), stacklevel=4)
