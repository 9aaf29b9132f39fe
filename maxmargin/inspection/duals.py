"""One example's dual variables in each form of the problem, and the dual as a QP."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from maxmargin.inspection._prices import Prices, check_parts
from maxmargin.inspection._sections import Sections
from maxmargin.inspection.model import Model, as_svm
from maxmargin.inspection.naming import Namer, plain_layout, task_of
from maxmargin.inspection.support_vectors import SupportVectors
from maxmargin.inspection.tables import Table
from maxmargin.inspection.training import (
    example_index,
    example_problem,
    inputs_of,
    kept,
    model_space,
    one_input,
    training_problem,
    unit_C,
)
from maxmargin.problem.naming import naming
from maxmargin.problem.problem import Problem
from structures.core.structure import Structure
from structures.core.views import PartGrid

if TYPE_CHECKING:
    from maxmargin.qp.program import QP


class Marginal(NamedTuple):
    part: str
    mu: float
    gold: bool


class Duals(Sections):
    """Example i's dual variables. Each is worked out when it is first read.

    `mu` is the sum of alpha z over its outputs, gold included. `row_duals` (lambda) and
    `eq_duals` (nu) are the LP dual of its loss-augmented problem at w, and are not scaled by C.
    """

    _rows_shown = 40

    def __init__(self, model: Model, i: int, problem: Problem | None, x: Any) -> None:
        self._model = copy.copy(model)  # Fitting again must not change what is read later.
        self._alphas, self._problem = model.checked_alphas(), problem
        self._namer = Namer(task_of(model), None if x is None else {i: x})
        self._decoder = self._alphas.decoder(i) if problem is None else problem.inputs.decoder(0)
        self.example, self.slack = i, float(as_svm(model).result().solution.slack[i])

    @property
    def structure(self) -> Structure:
        return self._decoder.structure

    @property
    def part_names(self) -> Sequence[str]:
        return self._namer.part_names(self.example, self._decoder)

    @cached_property
    def support_vectors(self) -> SupportVectors:
        """The example's outputs other than gold whose alpha is positive."""
        outputs = self._alphas.support.of_example(self.example)
        return SupportVectors(self._alphas, self._namer, outputs)

    @property
    def gold_alpha(self) -> float:
        """What the support vectors leave of C. A hard margin has no such share, so it is 0."""
        budget = self._alphas.budget[self.example]
        left = budget - self.support_vectors["alpha"].sum()
        return float(left) if 1e-14 * budget < left < np.inf else 0.0

    @cached_property
    def mu(self) -> np.ndarray:
        """A number for each part, between 0 and C."""
        check_parts(self.structure)
        return sum((v.alpha * v.z for v in self.support_vectors), self.gold_alpha * self.gold_parts)

    @property
    def row_duals(self) -> np.ndarray:
        """Lambda: a price for each inequality of `structure.polytope()`, never negative."""
        with naming(self.example):
            return self._prices.duals[0]

    @property
    def eq_duals(self) -> np.ndarray:
        """Nu: a price for each equality. A dynamic program's are its best inside scores."""
        with naming(self.example):
            return self._prices.duals[1]

    @property
    def scores(self) -> np.ndarray:
        """Each part's score plus its loss, F'w + l, which A'lambda + E'nu must reach."""
        return self._prices.scores

    @property
    def objective(self) -> float:
        """b . lambda + e . nu + c - score(gold): the slack, if the polytope is integral."""
        with naming(self.example):
            # The loss is zero at gold, so c - score(gold) is minus gold's augmented score.
            return self._prices.value - float(self.scores @ self.gold_parts)

    @property
    def reckoning(self) -> str:
        """The sum that leads from the prices to the slack, and why it does not if it does not."""
        with naming(self.example):
            worth, gold = self._prices.value, float(self.scores @ self.gold_parts)
        zero = 1e-12 * np.abs(self.scores).max(initial=0)
        worth, gold, left = (x * (abs(x) > zero) + 0.0 for x in (worth, gold, worth - gold))
        text = (
            f"The rows' worth, {worth:.6g}, is the best score plus loss that any point reaches. "
            f"Less gold's, {gold:.6g}, it leaves {left:.6g}"
        )
        if left <= self.slack + 1e-6 * (abs(worth) + abs(gold) + 1):
            return f"{text}, which is the slack."
        return (
            f"{text}. That is more than the slack, {self.slack:.6g}, because these prices belong "
            "to the LP relaxation, and the model was trained on the outputs alone."
        )

    @property
    def parts(self) -> Table:
        """The parts that gold or a support vector has: part, mu and gold."""
        names, mu, gold = self.part_names, self.mu, self.gold_parts
        held = np.flatnonzero(mu + gold).tolist()
        records = [Marginal(str(names[p]), float(mu[p]), bool(gold[p])) for p in held]
        return Table._of(Marginal, records)

    @property
    def rows(self) -> Table:
        """Every row of the polytope: name, kind, bound, tight, price and worth."""
        with naming(self.example):
            return self._prices.rows

    @property
    def tight_rows(self) -> Table:
        """The rows that the most violated point meets exactly, first those that it uses."""
        with naming(self.example):
            return self._prices.binding

    def part_grid(self) -> PartGrid | None:
        """How to lay `mu` out by site and label, if the structure says."""
        decoder = plain_layout(self._decoder)
        return decoder.part_grid(self._namer.words(self.example, decoder))

    def to_dict(self) -> dict[str, Any]:
        """What is printed, in full and as plain values. `notes` says why any table is None."""
        found = {"example": self.example, "slack": self.slack, "gold_alpha": self.gold_alpha}
        notes, tables = [], {"gold": self.gold_text(), "text": self._namer.text(self.example)}
        for key, name in (("support_vectors",) * 2, ("mu", "parts"), ("tight_rows",) * 2):
            try:
                tables[key] = getattr(self, name).to_dicts()
            except (ValueError, TypeError) as reason:
                tables[key] = None
                notes.append(str(reason))
        tables["reckoning"] = None if tables["tight_rows"] is None else self.reckoning
        return {**found, **tables, "notes": notes}

    def _headline(self) -> str:
        return f"Example {self.example}: slack {self.slack:.6g}, gold's alpha {self.gold_alpha:.6g}"

    def _sections(self) -> list[tuple[str, Any]]:
        return [
            ("Gold", self.gold_text),
            ("Support vectors", lambda: self.support_vectors),
            ("mu, by part", lambda: self.parts),
            ("lambda and nu, by tight row", lambda: self.tight_rows),
            ("From the prices to the slack", lambda: self.reckoning),
        ]

    def gold_text(self) -> str:
        """The gold output as the task shows it."""
        i = self.example
        if i in self._model.skipped_:
            return "(invalid, and skipped)"
        return self._namer.show(i, self._namer.output(self._decoder, self._alphas.gold[i]))

    @cached_property
    def gold_parts(self) -> np.ndarray:
        """The gold output's z."""
        if self.example in self._model.skipped_:
            return np.zeros(self.structure.n_parts)
        cells = self._alphas.gold[self.example]
        return self._decoder.parts(cells, np.ones(len(cells)))

    @cached_property
    def _prices(self) -> Prices:
        i, decoder = self.example, self._decoder
        if i in self._model.skipped_:
            raise ValueError("its gold output is invalid and was skipped, so it has no duals.")
        if self._alphas.support.scale is not None:
            raise ValueError(
                'under rescaling="slack" or a loss of counts a slack is no linear program, so rows '
                "have no prices. Look at the support vectors, or at explain(x).rows."
            )
        if self._problem is None:
            raise ValueError(
                "lambda and nu need the example itself, which is not saved with a model. Call "
                f"duals({i}, x, y), or give the command --data FILE."
            )
        check_parts(self.structure)
        inputs, w = self._model.weighted(self._problem.inputs)
        table = inputs.table(0, w) + self._problem.loss.vector(0, decoder.n_cells)
        return Prices(self.structure, decoder.part_scores(table), self.part_names)


def example_duals(model: Model, i: int, x: Any = None, y: Any = None) -> Duals:
    i = example_index(model.checked_alphas(), i)
    problem = example_problem(model, i, x, y)
    return Duals(model, i, problem, one_input(kept(model).X, i) if x is None else x)


def each_duals(model: Model, X: Any = None, Y: Any = None) -> Iterator[Duals]:
    X = None if X is None else inputs_of(model, X)
    problem, X = training_problem(model, X, Y), inputs_of(model, X)
    examples = problem.active.tolist()
    return (Duals(model, i, problem.take(np.array([i])), one_input(X, i)) for i in examples)


def restricted_qp(
    model: Model, X: Any = None, Y: Any = None, *, form: str = "dual", max_size: float | None = None
) -> QP:
    """The `dual` or `primal` QP over gold and the support vectors alone.

    Its optimum lies between `model.dual_` and `model.primal_`. A loaded model needs X and Y.
    """
    from maxmargin.qp import sizes
    from maxmargin.qp.naming import Names
    from maxmargin.qp.program import QP

    if form not in ("dual", "primal"):
        raise ValueError(f"form is {form!r}. Only 'dual' and 'primal' range over outputs.")
    alphas, problem = model.checked_alphas(), training_problem(model, X, Y)
    problem = model_space(as_svm(model), problem).explicit(problem)
    inputs, support = problem.inputs, alphas.support
    per_cell = inputs.feature_entries()[1] / np.maximum(inputs.n_cells, 1)
    size = float(per_cell[support.example] @ support.cells.sizes)
    sizes.check_size("restricted", "it has", size, max_size or sizes.MAX_SIZE)
    names = Names(problem, task_of(model), as_svm(model).result().expansion is None)
    return QP(problem, unit_C(alphas), form, max_size=max_size, outputs=support, names=names)
