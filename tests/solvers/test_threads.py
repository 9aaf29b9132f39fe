"""Threads change how long training takes, and nothing else."""

import numpy as np
import pytest

from maxmargin import StructuredSVM
from maxmargin.tasks import Tagging
from tests.solvers.small import Listed, assignment, examples, points, tagged

OUTPUTS = points(assignment(3))
PROBLEMS = {
    "steps on copies of w": (Tagging(), *tagged(n=300)),
    "only the oracle in parallel": (Tagging(), *tagged(n=12, n_features=100, noise=9)),
    "an LP oracle": (assignment(3), *examples(np.random.default_rng(0), OUTPUTS, 60, 4)),
    "a Python oracle": (Listed(OUTPUTS), *examples(np.random.default_rng(0), OUTPUTS, 20, 4)),
    "fewer examples than threads": (Tagging(), *tagged(n=2)),
}


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("n_jobs", [2, 3])
def test_threads_reach_the_same_optimum_and_repeat_bit_for_bit(name, n_jobs):
    task, X, Y = PROBLEMS[name]
    alone = StructuredSVM(task, tol=1e-5).fit(X, Y)
    first, second = (StructuredSVM(task, tol=1e-5, n_jobs=n_jobs).fit(X, Y) for _ in range(2))
    assert first.status_ == "optimal" and np.array_equal(first.coef_, second.coef_)
    assert max(first.dual_, alone.dual_) <= min(first.primal_, alone.primal_) * (1 + 1e-12)
    duals = [record.dual for record in first.history_]
    assert (np.diff(duals) >= -1e-9 * duals[-1]).all()
    shared = first.predict(X)
    assert all(map(np.array_equal, shared, first.set_params(n_jobs=1).predict(X)))


def test_an_error_in_any_thread_reaches_the_caller():
    class Fragile(Listed):
        def argmax(self, scores):
            if np.abs(scores).max() > 1:
                raise ValueError("too large")
            return super().argmax(scores)

    with pytest.raises(ValueError, match=r"Example \d+: too large"):
        StructuredSVM(Fragile(OUTPUTS), n_jobs=2).fit(*PROBLEMS["a Python oracle"][1:])
