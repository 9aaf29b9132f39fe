"""`build_qp`, and the QP that it returns."""

import time
import warnings
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from maxmargin._support.sklearn_errors import convergence_warning
from maxmargin.problem.inputs import Inputs
from maxmargin.problem.problem import Problem, checked_C
from maxmargin.problem.solution import Pass, Solution, Status, Support
from maxmargin.qp import sizes
from maxmargin.qp.backends import Attempt, Backends, checked_backend
from maxmargin.qp.compact import Compact
from maxmargin.qp.enumerated import Enumerated
from maxmargin.qp.form import Form
from maxmargin.qp.naming import Names
from maxmargin.qp.printing import Printer
from maxmargin.smo.certificate import certify, certify_weights
from maxmargin.smo.engine import LocalEngine
from maxmargin.smo.solver import Settings, solution_of, solve
from maxmargin.spaces.space import space_of
from maxmargin.tasks.base import as_task
from maxmargin.tasks.encoding import make_problem
from structures._support.arguments import one_of
from structures.core.decoder import Decoder
from structures.text import write_text

FORMS = ("primal", "dual", "compact", "compact-dual")
_PRINTED_ROWS, _WRITTEN_ROWS = 60, 300
_DOCUMENT = r"""\documentclass[border=1em]{standalone}
\usepackage{amsmath}
\begin{document}
$%s$
\end{document}
"""
_FAILED_GAP = 1e-2  # past which a back end did more than lose digits


def build_qp(
    task: Any,
    X: Any,
    Y: Any,
    C: float = 1.0,
    form: str = "compact",
    loss: Any = None,
    kernel: Any = None,
    sample_weight: Any = None,
    *,
    invalid_gold: str = "raise",
    max_size: float | None = None,
    rescaling: str = "margin",
    bounds: Any = None,
    prior: Any = None,
) -> "QP":
    """The training problem as a quadratic program. Arguments are as for `StructuredSVM`.

    `primal` and `dual` list every output. `compact` and `compact-dual` are of polynomial size,
    and range over the polytope. `max-margin` has no C: it is the greatest margin that a w with
    1/2 |w|^2 <= 1 reaches. A QP of more than `max_size` matrix entries is refused.

    >>> from structures import Choice
    >>> qp = build_qp(Choice(2), [[[1.0], [-1.0]]], [0], C=1, form="dual")
    >>> qp.n_variables, round(qp.solve().objective, 6)
    (3, 0.5)
    """
    one_of(form, "form", (*FORMS, "max-margin"))
    checked_C(C)
    task = as_task(task, kernel)
    options = {"loss": loss, "invalid_gold": invalid_gold, "bounds": bounds, "prior": prior}
    problem = make_problem(task, X, Y, sample_weight=sample_weight, rescaling=rescaling, **options)
    problem = space_of(problem.inputs, kernel).explicit(problem)
    names = Names(problem, task, named_weights=kernel is None)
    if form == "max-margin":
        from maxmargin.qp.greatest_margin import GreatestMargin

        return GreatestMargin(problem, max_size, names)
    return QP(problem, C, form, max_size=max_size, names=names)


@dataclass(frozen=True)
class QPSolution:
    """`dual <= optimum <= primal` by our own certificate, whatever the back end said.

    `values` has the back end's own variables by name: w, and xi, alpha, lam, nu, mu or t.
    """

    primal: float
    dual: float
    gap: float
    status: Status
    weights: np.ndarray
    values: dict[str, np.ndarray]
    backend: str

    @property
    def objective(self) -> float:
        """The objective at `weights`, which is the optimum to within `gap`."""
        return self.primal


class QP:
    """One form of a training problem. In every form, the optimum is that of the SVM.

    With `outputs`, the `primal` and `dual` forms range over those and gold alone.
    """

    def __init__(
        self,
        problem: Problem,
        C: float,
        form: str,
        *,
        relax: bool = True,
        max_size: float | None = None,
        outputs: Support | None = None,
        names: Names | None = None,
    ) -> None:
        self._names = names or Names(problem, None)
        one_of(form, "form", FORMS)
        self.form, self._relax, self._whole = form, relax, outputs is None
        self._limit = sizes.MAX_SIZE if max_size is None else float(max_size)
        self.problem, budget = problem, problem.budget(checked_C(C))
        self._form: Form
        if form in ("primal", "dual"):
            self._form = Enumerated(form, problem, budget, self._limit, outputs)
        else:
            self._form = Compact(form, _by_polytopes(problem), budget, self._limit)
        self._matrices = self._form.penalised(self._form.matrices)

    def __repr__(self) -> str:
        return (
            f"<{self.form} QP: {self.n_variables:,} variables, {self.n_constraints:,} constraints>"
        )

    def __str__(self) -> str:
        return self._printer(latex=False).printed(_PRINTED_ROWS)

    def to_latex(self, max_rows: int = _PRINTED_ROWS) -> str:
        """The form as a LaTeX `array`, by the names of features, parts and rows."""
        return self._printer(latex=True).printed(max_rows)

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"

    def _printer(self, latex: bool) -> Printer:
        return Printer(self._matrices, self._form.labels(self._names), latex)

    @property
    def n_variables(self) -> int:
        return len(self._matrices.cost)

    @property
    def n_constraints(self) -> int:
        """Equalities and inequalities, not counting the bounds that keep variables nonnegative."""
        return sum(len(group.bound) for group in self._matrices.constraints)

    def to_cvxpy(self) -> Any:
        """A `cvxpy.Problem` whose `var_dict` has w, and the form's xi, alpha, lam, nu, mu or t."""
        return self._matrices.to_cvxpy()

    def write(self, path: str | PathLike[str]) -> None:
        """Writes an `.mps` or `.lp` file, which may also end in `.gz`, or a `.tex` document."""
        if str(path).lower().endswith(".tex"):
            write_text(path, _DOCUMENT % self.to_latex(_WRITTEN_ROWS))
        else:
            self._write_matrices(path)

    def _write_matrices(self, path: Any) -> None:
        self._matrices.write(path)

    def solve(
        self,
        backend: str = "auto",
        *,
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
    ) -> QPSolution:
        """Solves with `osqp`, `clarabel` or any of cvxpy's solvers. Warns if short of tol."""
        solution, attempt = self._best(backend, tol, max_iter, max_time)
        if solution.status != Status.OPTIMAL:
            message = (
                f"{attempt.backend} stopped ({solution.status}) at a gap of {solution.gap:.2g}, "
                f"where tol is {tol:g}. Allow it more, or try another back end."
            )
            warnings.warn(message, convergence_warning(), stacklevel=2)
        values = {name: attempt.x[where] for name, where in self._matrices.where.items()}
        bounds = solution.primal, solution.dual, solution.gap
        return QPSolution(*bounds, solution.status, solution.weights, values, attempt.backend)

    def solution(
        self, backend: str, tol: float, max_iter: int | None, max_time: float | None
    ) -> Solution:
        """What `solve` finds, with its alphas, and without a warning."""
        return self._best(backend, tol, max_iter, max_time)[0]

    def _best(
        self, backend: str, tol: float, max_iter: int | None, max_time: float | None
    ) -> tuple[Solution, Attempt]:
        backend, start, form = checked_backend(backend), time.monotonic(), self._form
        backends = Backends(self._matrices, tol, max_iter, max_time)
        sizes.check_size(self.form, "its factorisation needs", backends.factor_size, self._limit)
        engine = LocalEngine(form.problem, form.budget, form.relaxes, seed=0)
        best = None
        for attempt in backends.attempts(backend):
            solution = self._certified(engine, attempt, tol)
            if best is None or solution.gap <= best[0].gap:
                best = solution, attempt
            if solution.status == Status.OPTIMAL:
                break
            if solution.primal == np.inf and solution.status == Status.INACCURATE:
                # A back end's "infeasible" is no proof. This raises if it finds one.
                solve(
                    LocalEngine(form.problem, form.budget, form.relaxes, 0), Settings(max_iter=128)
                )
        assert best is not None
        last_status, (solution, attempt) = attempt.status, best
        unlimited = max_iter is None and max_time is None
        if backend == "auto" and solution.status == Status.INACCURATE and unlimited and self._whole:
            solution, attempt = self._refined(engine, solution, attempt, tol)
        if solution.relaxed and not self._relax:
            raise ValueError(self._fractional(solution))
        if solution.status != Status.OPTIMAL:
            solution.status = last_status
        assert solution.alphas is not None
        inputs = self.problem.inputs
        solution.alphas = replace(solution.alphas, decoders=inputs.decoders, which=inputs.which)
        bounds = solution.primal, solution.dual, solution.gap
        solution.history = [Pass(1, time.monotonic() - start, *bounds, True)]
        return solution, attempt

    def _refined(
        self, engine: LocalEngine, solution: Solution, attempt: Attempt, tol: float
    ) -> tuple[Solution, Attempt]:
        """Goes on by pair steps from a back end's alphas.

        Where C times the squared features is large, w is a small difference of large terms, and
        the back ends run out of digits. Pair steps keep only the differences.
        """
        assert solution.alphas is not None
        engine.load(solution.alphas.support)
        refined = solve(engine, Settings(tol=tol, max_iter=128))
        if refined.gap >= solution.gap:
            return solution, attempt
        if solution.gap > _FAILED_GAP:
            warnings.warn(
                f"The back ends stopped at a gap of {solution.gap:.2g} on the {self.form} form, so "
                "smo went on from there. Lower C, or scale the features to about 1.",
                RuntimeWarning,
                stacklevel=2,
            )
        return refined, attempt._replace(backend=f"{attempt.backend}+smo")

    def _certified(self, engine: LocalEngine, attempt: Attempt, tol: float) -> Solution:
        x, y = (np.where(np.abs(v) < 1e100, v, 0.0) for v in (attempt.x, attempt.row_duals))
        values = {name: x[where] for name, where in self._matrices.where.items()}
        duals = {name: y[where] for name, where in self._matrices.row_slices().items()}
        engine.load(self._form.support(values, duals))
        certificate = certify(engine)
        if certificate.dual < 0:  # Leaving all alpha on gold is better than these.
            engine.load(Support.of([], [], []))
            certificate = certify(engine)
        if certificate.gap > tol / 100:
            # With a large C, small errors in alpha spoil their w more than the back end's own.
            w = self._form.full_weights(values["w"])
            direct = certify_weights(engine, w, engine.penalty.value(w), certificate.dual)
            certificate = direct if direct.primal < certificate.primal else certificate
        status = Status.OPTIMAL if certificate.gap <= tol else attempt.status
        return solution_of(engine, certificate, status, [])

    def _fractional(self, solution: Solution) -> str:
        assert solution.alphas is not None
        support = solution.alphas.support
        examples = support.example[support.with_fractions()]
        where = f"Example {examples[0]}: its polytope" if len(examples) else "A polytope"
        return (
            f"{where} has a fractional vertex, so the {self.form} form can only train on the LP "
            'relaxation. Set relax=True to accept that, or use solver="smo" with relax=False.'
        )


def _by_polytopes(problem: Problem) -> Problem:
    """Certifies by the polytope, where a user's own argmax might not cover all its vertices."""
    inputs = problem.inputs
    decoders = [
        Decoder(d.structure.kept_polytope)
        if d.structure.defines("argmax") and d.structure.defines("polytope") and not d.tied
        else d
        for d in inputs.decoders
    ]
    if decoders == inputs.decoders:
        return problem
    return problem.with_inputs(Inputs(decoders, inputs.blocks, inputs.which))
