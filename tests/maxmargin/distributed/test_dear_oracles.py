"""Where the oracle is dear, sharing a pass must add few passes, and must share the work."""

import threading

import numpy as np
import pytest

from maxmargin import StructuredSVM
from structures import Polytope
from structures.lp import highs
from tests.small import Listed, examples, points

pytest.importorskip("distributed")

from maxmargin.distributed import fit

pytestmark = pytest.mark.slow


def choosing(n, n_features):
    """At most 3 of 8 items, by an argmax in Python."""
    random = np.random.default_rng(0)
    outputs = points(Polytope(np.vstack([np.ones(8), np.eye(8)]), [3, *np.ones(8)]))
    X = random.normal(size=(n, 8, n_features))
    scores = X @ random.normal(size=n_features) / n_features**0.5 + random.normal(size=(n, 8)) / 2
    return Listed(outputs), X, outputs[(scores @ outputs.T).argmax(axis=1)]


@pytest.mark.parametrize(
    ("n", "n_features", "settings"),
    [(40, 6, {"relax": False}), (100, 150, {}), (100, 150, {"bounds": (-0.1, 0.2)})],
    ids=["by a QP", "by pair steps", "within bounds"],
)
def test_threads_and_workers_need_one_more_pass_on_average(inner_client, n, n_features, settings):
    structure, X, Y = choosing(n, n_features)
    halves, extra = [(X[: n // 2], Y[: n // 2]), (X[n // 2 :], Y[n // 2 :])], []
    for seed in range(3):
        one = StructuredSVM(structure, C=0.1, random_state=seed, **settings).fit(X, Y)
        threads = one.unfitted_copy().set_params(n_jobs=2).fit(X, Y)
        workers = fit(one.unfitted_copy(), halves, inner_client)
        extra.append([threads.n_iter_ - one.n_iter_, workers.n_iter_ - one.n_iter_])
        for model in (threads, workers):
            table = X @ model.coef_ + 1 - 2 * Y
            slack = (table @ structure.listed.T).max(axis=1) - (table * Y).sum(axis=1)
            primal = model.coef_ @ model.coef_ / 2 + 0.1 * slack.sum()
            assert model.status_ == "optimal" and model.primal_ == pytest.approx(primal)
            assert max(model.dual_, one.dual_) <= min(model.primal_, one.primal_) * (1 + 1e-9)
        assert workers.notes_["cluster"]["rounds"] <= workers.n_iter_ + 8
    assert np.mean(extra, axis=0).max() <= 1


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_certificate_asks_no_example_twice_at_the_same_weights(n_jobs):
    structure, X, Y = choosing(40, 6)
    asked, argmax = [], structure.argmax
    structure.argmax = lambda scores: asked.append(np.round(scores, 9).tobytes()) or argmax(scores)
    model = StructuredSVM(structure, relax=False, n_jobs=n_jobs).fit(X, Y)
    last = {np.round(row, 9).tobytes() for row in X @ model.coef_ + 1 - 2 * Y}
    assert model.status_ == "optimal" and sum(each in last for each in asked) == 40


@pytest.mark.filterwarnings("ignore:Training used the LP")
@pytest.mark.parametrize("relax", [True, False])
def test_two_threads_are_inside_highs_at_once(relax, monkeypatch):
    import highspy

    A = np.vstack([[3, 4, 5, 2, 6], [5, 1, 2, 4, 3], np.eye(5)])
    P = Polytope(A, [9, 8, 1, 1, 1, 1, 1], separate=lambda z: None)
    X, Y = examples(np.random.default_rng(0), points(P), 8, 3)
    run, inside, met = highspy.Highs.run, {}, threading.Event()

    def watched(solver):
        """Each waits in a callback from the solver, which the other could not reach past a lock."""

        def wait(event):
            inside[threading.get_ident()] = True
            if len(inside) == 2:
                met.set()
            met.wait(0.2)
            inside.pop(threading.get_ident())

        events = solver.cbSimplexInterrupt if relax else solver.cbMipInterrupt
        events.subscribe(wait)
        try:
            return run(solver)
        finally:
            events.unsubscribe(wait)

    monkeypatch.setattr(highspy.Highs, "run", watched)
    monkeypatch.setitem(highs._OPTIONS, "presolve", "off")
    assert StructuredSVM(P, C=0.1, relax=relax, n_jobs=2).fit(X, Y).status_ == "optimal"
    assert met.is_set()
