"""Threads change how long training takes, and nothing else."""

import gc
from collections import deque

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from maxmargin import StructuredSVM
from maxmargin.smo.engine import LocalEngine
from maxmargin.smo.solver import Settings, solve
from maxmargin.smo.working_sets import never
from maxmargin.tasks import Multiclass, Tagging
from maxmargin.tasks.encoding import make_problem
from structures._support.collector import no_collection
from tests.small import Listed, assignment, examples, points, tagged

OUTPUTS = points(assignment(3))
PROBLEMS = {
    "steps on copies of w": (Tagging(), *tagged(n=300)),
    "only the oracle in parallel": (Tagging(), *tagged(n=12, n_features=100, noise=9)),
    "an LP oracle": (assignment(3), *examples(np.random.default_rng(0), OUTPUTS, 60, 4)),
    "a Python oracle": (Listed(OUTPUTS), *examples(np.random.default_rng(0), OUTPUTS, 20, 4)),
    "fewer examples than threads": (Tagging(), *tagged(n=2)),
}


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [2, 8])
def test_threads_that_overshoot_go_on_with_safe_steps_and_lose_nothing(n_jobs):
    X, Y = tagged(n=100)
    problem = StructuredSVM(Tagging()).encode(X, Y)
    engine = LocalEngine(problem, problem.budget(0.1), True, 0, n_jobs)
    duals = []
    while engine._bold and len(duals) < 500:
        engine.advance(never)
        duals.append(engine.dual())
    assert not engine._bold and (np.diff(duals) >= -1e-9 * duals[-1]).all()
    optimum = StructuredSVM(Tagging(), C=0.1, tol=1e-8).fit(X, Y).primal_
    assert solve(engine, Settings(tol=1e-8)).primal == pytest.approx(optimum, rel=2e-8)


def test_an_error_in_any_thread_reaches_the_caller():
    class Fragile(Listed):
        def argmax(self, scores):
            if np.abs(scores).max() > 1:
                raise ValueError("too large")
            return super().argmax(scores)

    with pytest.raises(ValueError, match=r"Example \d+: too large"):
        StructuredSVM(Fragile(OUTPUTS), n_jobs=2).fit(*PROBLEMS["a Python oracle"][1:])


def test_many_examples_reach_the_optimum_of_another_solver():
    random = np.random.default_rng(0)
    Y = np.sort(random.integers(3, size=2500))
    X = np.eye(3)[Y] + random.normal(size=(2500, 3))
    peer = LinearSVC(C=0.01, multi_class="crammer_singer", fit_intercept=False, tol=1e-9).fit(X, Y)
    model = StructuredSVM(Multiclass(bias=False), C=0.01, tol=1e-9, n_jobs=2).fit(X, Y)
    assert model.weights_["feature"] == pytest.approx(peer.coef_.T, abs=3e-4)
    assert np.array_equal(model.predict(X), (X @ model.weights_["feature"]).argmax(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda x: list(map(named, x))])
def test_threads_that_read_their_own_inputs_predict_the_same(form):
    _, X, Y = PROBLEMS["steps on copies of w"]
    X = [form(x) for x in X]
    model = StructuredSVM(Tagging(), tol=0.1).fit(X, Y)
    assert model.set_params(n_jobs=3).predict(X * 3) == model.set_params(n_jobs=1).predict(X) * 3


def test_threads_predict_for_a_sequence_that_cannot_be_sliced():
    X = np.tile(np.eye(3), (200, 1))
    Y = X.argmax(axis=1).tolist()
    classifier = StructuredSVM(Multiclass(), n_jobs=2).fit(X, Y)
    assert classifier.predict(deque(X)).tolist() == Y
    tagger = StructuredSVM(Tagging(), n_jobs=2).fit(X[:, None], [[y] for y in Y])
    assert tagger.predict(deque(X[:, None])) == [[y] for y in Y]


def named(row):
    return {f"x{k}": value for k, value in enumerate(row)}


def test_a_bad_input_in_a_later_share_is_named_by_its_place_in_all():
    _, X, Y = PROBLEMS["steps on copies of w"]
    model, X = StructuredSVM(Tagging(), tol=0.1, n_jobs=2).fit(X, Y), list(X) * 2
    X[555] = X[555] * np.nan
    with pytest.raises(ValueError, match=r"X\[555\] holds nan"):
        model.predict(X)


def test_pauses_that_overlap_leave_the_collector_on(monkeypatch):
    first, is_enabled = no_collection(), gc.isenabled

    def look_as_the_first_ends():
        seen = is_enabled()
        first.__exit__(None, None, None)
        return seen

    first.__enter__()
    monkeypatch.setattr(gc, "isenabled", look_as_the_first_ends)
    with no_collection():
        pass
    left_on = is_enabled()
    gc.enable()
    assert left_on


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(
    ("C", "noise", "bounds"), [(1, 1, None), (np.inf, 0.05, None), (1, 1, (0, 1))]
)
def test_an_extrapolated_w_is_still_the_sum_of_alpha_d(C, noise, bounds, n_threads):
    problem = make_problem(Tagging(), *tagged(n=200, noise=noise), bounds=bounds)
    engine = LocalEngine(problem, problem.budget(C), True, 0, n_threads)
    assert engine._small
    for _ in range(8):
        engine.advance(never)
        engine.sets.rebuild(rebuilt := np.empty(len(engine.v)))
        assert engine.v == pytest.approx(rebuilt, abs=1e-10)
