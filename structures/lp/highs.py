"""A warm HiGHS model, with scaled costs and rows, and statuses that are settled."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

# HiGHS's tolerances are absolute, so costs are scaled: the median to about 2^8, unless that
# would take the largest past 2^22.
_MEDIAN_EXPONENT, _LARGEST_EXPONENT = 8, 22
_OPTIONS = {
    "output_flag": False,
    "threads": 1,  # Others gain nothing, and spin while they wait, on cores that we could use.
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "mip_feasibility_tolerance": 1e-9,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "small_matrix_value": 1e-12,
    "mip_heuristic_run_feasibility_jump": False,  # It takes milliseconds on the smallest model.
}
_STATUSES = {
    "kOptimal": "optimal",
    "kInfeasible": "infeasible",
    "kUnbounded": "no optimum",
    "kUnboundedOrInfeasible": "no optimum",
    "kTimeLimit": "time_limit",
    "kInterrupt": "time_limit",
}
_UNWATCHED_SECONDS = 1.0  # Asking Python after every pivot pays only in a longer solve.


class SolverFailed(RuntimeError):
    """HiGHS stopped without an answer."""


class Result(NamedTuple):
    """`status` is optimal, infeasible, unbounded or time_limit. No point exceeds `bound`."""

    status: str
    value: float
    x: np.ndarray
    row_duals: np.ndarray
    eq_duals: np.ndarray
    bound: float = math.inf


class Model:
    """Maximises over `A x <= b`, `A_eq x = b_eq` and `lower <= x <= upper`.

    Each solve starts from the last one's basis, so ties depend on the model's history. Use a
    model in one thread. `integer` is a mask of the variables that must be whole.
    """

    def __init__(
        self,
        A: Any,
        b: Any,
        A_eq: Any,
        b_eq: Any,
        lower: Any = 0.0,
        upper: Any = np.inf,
        integer: Any = None,
    ) -> None:
        import highspy

        rows = sparse.vstack([sparse.csr_array(A), sparse.csr_array(A_eq)], "csr", np.float64)
        n_rows, n = rows.shape
        self._equalities, self._row_scale = slice(len(b), n_rows), row_scales(rows)
        self._columns = np.arange(n, dtype=np.int32)
        self._lower, self._upper = self._each(lower), self._each(upper)
        self._integer = integer is not None and bool(np.any(integer))
        self._row_upper = np.concatenate([b, b_eq]) * self._row_scale
        self._row_lower = self._row_upper.copy()
        self._row_lower[: len(b)] = -np.inf

        self._highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        status = self._highs.passModel(
            n,
            n_rows,
            rows.nnz,
            int(highspy.MatrixFormat.kRowwise),
            int(highspy.ObjSense.kMaximize),
            0.0,
            np.zeros(n),
            self._lower,
            self._upper,
            self._row_lower,
            self._row_upper,
            rows.indptr.astype(np.int32),
            rows.indices.astype(np.int32),
            rows.data * np.repeat(self._row_scale, np.diff(rows.indptr)),
            self._each(integer if self._integer else 0).astype(np.int32),
        )
        if status == highspy.HighsStatus.kError:
            raise ValueError(
                "HiGHS refused these rows and bounds. Look for numbers that are not finite, or "
                "that differ in size by more than 1e15, and rescale them."
            )

    def set_bounds(self, lower: Any, upper: Any) -> None:
        """Replaces the bounds on all variables."""
        lower, upper = self._each(lower), self._each(upper)
        changed = self._columns[(lower != self._lower) | (upper != self._upper)]
        if len(changed):
            self._highs.changeColsBounds(len(changed), changed, lower[changed], upper[changed])
            self._lower, self._upper = lower, upper

    def add_rows(self, A: sparse.csr_array, b: np.ndarray) -> None:
        """More inequalities, whose duals come after those of the others."""
        if len(b):
            scale = row_scales(A)
            entries = A.indptr[:-1], A.indices, A.data * np.repeat(scale, np.diff(A.indptr))
            self._highs.addRows(len(b), np.full(len(b), -np.inf), b * scale, A.nnz, *entries)
            self._row_scale = np.concatenate([self._row_scale, scale])

    def drop_added_rows(self, which: np.ndarray) -> None:
        """Removes some of those, counting from the first that was added."""
        which = (self._equalities.stop + which).astype(np.int32)
        self._highs.deleteRows(len(which), which)
        self._row_scale = np.delete(self._row_scale, which)

    @property
    def basis(self) -> Any:
        """Where the next solve starts. Another model of the same rows can take it."""
        return self._highs.getBasis()

    @basis.setter
    def basis(self, basis: Any) -> None:
        if basis.valid:
            self._highs.setBasis(basis)

    def prefer_primal(self, primal: bool) -> None:
        """Chooses between the primal and the dual simplex method."""
        self._highs.setOptionValue("simplex_strategy", 4 if primal else 1)

    def maximize(self, c: Any, time_limit: float = np.inf) -> Result:
        """The best point. A dual is the change in the maximum per unit of right-hand side."""
        c = self._each(c)
        if not np.isfinite(c).all():
            raise ValueError("The objective's coefficients must be finite.")
        shift = _shift(c)
        status = self._run(np.ldexp(c, shift), time_limit)
        if status == "no optimum":
            status = self._run(np.zeros_like(c), time_limit)
            status = {"optimal": "unbounded", "no optimum": "infeasible"}.get(status, status)
        if status != "optimal":
            value = {"unbounded": np.inf, "infeasible": -np.inf}.get(status, np.nan)
            return Result(status, value, np.empty(0), np.empty(0), np.empty(0))

        solution = self._highs.getSolution()
        x = self._point(solution)
        duals = np.zeros(len(self._row_scale))
        if len(x) and not self._integer:
            duals += np.ldexp(np.asarray(solution.row_dual) * self._row_scale, -shift)
        row_duals = np.maximum(np.delete(duals, self._equalities), 0.0)
        return Result(status, float(c @ x), x, row_duals, duals[self._equalities], float(c @ x))

    def solve_by(self, c: np.ndarray, deadline: Any, slack: float = 0.0) -> Result:
        """`maximize`, which heeds `deadline.seconds_left` and Ctrl-C while it runs.

        An integer program also stops within `slack` of its optimum. Short of that optimum its
        status is time_limit, with the best point so far if there is one, and a bound.
        """
        highs, shift = self._highs, _shift(c)
        if not self._integer:
            found = self.maximize(c, min(deadline.seconds_left, _UNWATCHED_SECONDS))
            if found.status != "time_limit" or not deadline.seconds_left:
                return found

        def watch(event: Any) -> None:
            event.interrupt(not deadline.seconds_left)

        events = highs.cbMipInterrupt if self._integer else highs.cbSimplexInterrupt
        events.subscribe(watch)
        highs.setOptionValue("mip_abs_gap", float(np.ldexp(slack, shift)))
        try:
            found = self.maximize(c, deadline.seconds_left)
        finally:
            events.unsubscribe(watch)
        if not (self._integer and found.status in ("optimal", "time_limit")):
            return found
        bound, solution = np.ldexp(highs.getInfo().mip_dual_bound, -shift), highs.getSolution()
        if found.status == "optimal" and not (slack and bound > found.value):
            return found
        x = self._point(solution) if solution.value_valid else np.empty(0)
        known = np.isfinite(bound) and (len(x) or highs.getInfo().mip_node_count > 0)
        return found._replace(status="time_limit", x=x, bound=float(bound) if known else math.inf)

    def _point(self, solution: Any) -> np.ndarray:
        return np.clip(solution.col_value, self._lower, self._upper) + 0.0

    def _run(self, costs: np.ndarray, time_limit: float) -> str:
        highs = self._highs
        if not len(costs):  # HiGHS does not look at the rows of a model with no variables.
            holds = (self._row_lower <= 0).all() and (self._row_upper >= 0).all()
            return "optimal" if holds else "infeasible"
        highs.changeColsCost(len(costs), self._columns, costs)
        # An LP's clock runs on from one solve to the next.
        spent = 0.0 if self._integer else highs.getRunTime()
        highs.setOptionValue("time_limit", spent + time_limit)
        highs.run()
        if highs.getModelStatus().name == "kNotset":  # HiGHS already has more threads here.
            highs.setOptionValue("threads", 0)
            highs.run()
        status = _STATUSES.get(highs.getModelStatus().name)
        # Presolve can call an unbounded model infeasible.
        if status == "infeasible" and costs.any():
            return "no optimum"
        return status or self._run_carefully()

    def _run_carefully(self) -> str:
        """Starts afresh, with looser tolerances, after numerical trouble."""
        highs = self._highs
        tolerances = [name for name in _OPTIONS if name.endswith("tolerance")]
        for presolve, tolerance in (("off", 1e-9), ("choose", 1e-7), ("off", 1e-7)):
            highs.clearSolver()
            highs.setOptionValue("presolve", presolve)
            for name in tolerances:
                highs.setOptionValue(name, tolerance)
            highs.run()
            status = highs.getModelStatus()
            for name in tolerances:
                highs.setOptionValue(name, _OPTIONS[name])
            if status.name in _STATUSES:
                return _STATUSES[status.name]
        raise SolverFailed(
            f"HiGHS stopped with the status '{highs.modelStatusToString(status)}'. Rescale the "
            "rows and variables so that their numbers are of similar size."
        )

    def _each(self, values: Any) -> np.ndarray:
        return np.full(len(self._columns), values, dtype=np.float64)


def _shift(c: np.ndarray) -> int:
    """The power of two by which costs are scaled."""
    exponents = np.sort(np.frexp(c[c != 0])[1])
    if not len(exponents):
        return 0
    median, largest = exponents[len(exponents) // 2], exponents[-1]
    return int(min(_MEDIAN_EXPONENT - median, _LARGEST_EXPONENT - largest))


def row_scales(rows: sparse.csr_array) -> np.ndarray:
    """For each row, a power of two that brings its entries near 1 without rounding them."""
    sizes, held = np.abs(rows.data), np.diff(rows.indptr) > 0
    typical = np.ones(rows.shape[0])
    if held.any():
        largest = np.maximum.reduceat(sizes, rows.indptr[:-1][held])
        smallest = np.minimum.reduceat(sizes, rows.indptr[:-1][held])
        typical[held] = np.maximum(np.sqrt(largest) * np.sqrt(smallest), 1e-4 * largest)
    return np.ldexp(1.0, np.clip(1 - np.frexp(typical)[1], -1000, 1000))
