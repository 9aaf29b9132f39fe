"""Workers that pause, lag or vanish, and fits that go on from earlier ones. All in this process."""

import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from maxmargin import StructuredSVM, load
from maxmargin.cli import main
from maxmargin.smo.monitor import Monitor
from maxmargin.smo.share import Share
from maxmargin.tasks import Tagging
from structures import Polytope
from tests.small import examples, optimum, points, tagged

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

from maxmargin.distributed import ClusterLost, _watch, fit  # noqa: E402
from maxmargin.distributed import cluster as _cluster  # noqa: E402

pytestmark = pytest.mark.slow
X, Y = tagged(n=8, n_labels=2, n_features=2)
HALVES = [(X[:4], Y[:4]), (X[4:], Y[4:])]


def tagger(**options):
    return StructuredSVM(Tagging(), **{"C": 0.1, "tol": 1e-2} | options)


@pytest.fixture
def client(inner_client, monkeypatch):
    monkeypatch.setattr(_watch, "PAUSE_SECONDS", 0.1)
    return inner_client


@pytest.fixture
def release(client):
    """What stuck work waits for."""
    yield (event := threading.Event())
    event.set()


def at_pass(monkeypatch, iteration, action):
    monkeypatch.setattr(
        Monitor, "show", lambda _, record: action() if record.iteration == iteration else None
    )


def pause(client, *which):
    async def set_status():
        for k in which:
            client.cluster.workers[k].status = distributed.Status.paused

    client.sync(set_status)


def kill(client, k):
    client.sync(client.cluster.workers[k].close)


def stall(monkeypatch, release, client, *which):
    """These workers' next oracle passes do not end."""
    sweep, stuck = Share.sweep, [client.cluster.workers[k] for k in which]

    def stalled(*arguments):
        here = threading.current_thread() is threading.main_thread()
        if not here and distributed.get_worker() in stuck:
            release.wait(120)
        return sweep(*arguments)

    monkeypatch.setattr(Share, "sweep", stalled)


def assert_optimal(model, workers):
    alone = tagger().fit(X, Y)
    assert model.status_ == "optimal" and model.notes_["cluster"]["workers"] == workers
    assert model.dual_ <= alone.primal_ and alone.dual_ <= model.primal_


@pytest.mark.parametrize("when", [0, 1])
def test_a_fit_goes_on_without_a_paused_worker(client, monkeypatch, when):
    at_pass(monkeypatch, 1, lambda: pause(client, 0)) if when else pause(client, 0)
    assert_optimal(fit(tagger(), [dask.delayed(lambda h=h: h)() for h in HALVES], client), 1)


def test_a_fit_goes_on_without_a_slow_worker(client, monkeypatch, release):
    monkeypatch.setattr(_watch.Watch, "is_slow", lambda watch: watch._waited > 1)
    at_pass(monkeypatch, 1, lambda: stall(monkeypatch, release, client, 1))
    assert_optimal(fit(tagger(), HALVES, client), 1)


def test_patience_is_shorter_under_a_time_limit(monkeypatch):
    now, watch = [0.0], _watch.Watch()
    monkeypatch.setattr(_watch.Watch, "_waited", property(lambda _: now[0]))

    def verdicts(max_time, waited):
        watch.begin(Monitor(max_time))
        now[0] = waited
        return watch.is_slow(), watch.is_late()

    assert verdicts(None, 29) == verdicts(20, 4) == (False, False)
    assert verdicts(None, 31) == verdicts(20, 6) == (True, False)
    assert verdicts(20, 25) == (True, True)


def test_a_worker_without_a_heartbeat_is_dropped_for_good(monkeypatch):
    watch = _watch.Watch()

    def usable(now, *beats):
        known = {f"w{k}": {"status": "running", "last_seen": t} for k, t in enumerate(beats)}
        monkeypatch.setattr(_watch, "time", SimpleNamespace(monotonic=lambda: now))
        return watch.usable(known)

    assert usable(0, 0, 0) == usable(29, 29, 0) == ["w0", "w1"]
    assert usable(31, 31, 0) == usable(32, 32, 32) == ["w0"]


@pytest.mark.parametrize("trouble", ["paused", "stuck"])
def test_max_time_holds_when_no_worker_answers(client, monkeypatch, release, trouble):
    def strike():
        pause(client, 0, 1) if trouble == "paused" else stall(monkeypatch, release, client, 0, 1)

    def show(monitor, record):
        monitor.max_time = monitor.elapsed + 0.5  # however long the first pass took
        strike()

    monkeypatch.setattr(Monitor, "show", show)
    monkeypatch.setattr(_watch.Watch, "answered", lambda _: None)
    with pytest.warns(ConvergenceWarning, match="before all workers answered"):
        model = fit(tagger(tol=1e-9, max_time=1000), HALVES, client)
    assert model.status_ == "max_time" and model.dual_ > 0 and model.coef_.any()


def test_with_every_worker_paused_the_cluster_is_lost(client, monkeypatch):
    monkeypatch.setattr(_cluster, "GRACE_SECONDS", 0.3)
    at_pass(monkeypatch, 1, lambda: pause(client, 0, 1))
    with pytest.raises(ClusterLost, match="paused.*model so far is kept"):
        fit(model := tagger(tol=1e-9), HALVES, client)
    assert model.coef_.any()


def test_a_partition_that_times_out_raises(client):
    def read():
        raise TimeoutError("the disk is away")

    with pytest.raises(TimeoutError, match="the disk is away"):
        fit(tagger(), [HALVES[0], dask.delayed(read)()], client)


def test_lost_scattered_data_keep_the_weights(client, monkeypatch):
    homes = [worker.address for worker in client.cluster.workers.values()]
    scattered = [client.scatter([h], workers=[w])[0] for h, w in zip(HALVES, homes, strict=True)]

    async def crash():  # A worker that closes would be asked for nothing either.
        await client.cluster.scheduler.remove_worker(homes[0], stimulus_id="test")

    at_pass(monkeypatch, 2, lambda: client.sync(crash))
    with pytest.raises(ClusterLost, match="scattered.*model so far is kept"):
        fit(model := tagger(tol=1e-9), scattered, client)
    assert model.status_ == "interrupted" and model.dual_ > 0 and model.score(X, Y) > 0.5


def test_a_checkpoint_passes_between_a_cluster_and_one_machine(client, tmp_path):
    path = tmp_path / "checkpoint"
    with pytest.warns(ConvergenceWarning):
        begun = fit(tagger(tol=1e-9, max_iter=2), HALVES, client, duals=False, checkpoint=path)
    alone = tagger(tol=1e-9).fit(X, Y, checkpoint=path)
    assert alone.history_[0].dual >= begun.dual_
    thirds = [(X[:3], Y[:3]), (X[3:6], Y[3:6]), (X[6:], Y[6:])]
    assert fit(tagger(tol=1e-6), thirds, client, checkpoint=path).n_iter_ == 1


def test_a_warm_start_takes_more_examples_and_outlives_a_worker(client, monkeypatch):
    model = tagger(warm_start=True, tol=1e-6).fit(X[:6], Y[:6])
    assert_optimal(fit(model, HALVES, client), 2)
    dual, sweep = model.dual_, Share.sweep
    assert fit(model, HALVES, client).n_iter_ == 1
    ready = _cluster.Cluster.call

    def call(cluster, function, *arguments, **options):
        if function.__name__ == sweep.__name__ and not cluster.losses:
            kill(client, 0)
        return ready(cluster, function, *arguments, **options)

    monkeypatch.setattr(_cluster.Cluster, "call", call)
    fit(model, HALVES, client)
    assert model.notes_["cluster"]["workers_lost"] == model.n_iter_ == 1
    assert model.dual_ == pytest.approx(dual, rel=1e-6)


def test_the_command_resumes_from_a_checkpoint(client, tmp_path, monkeypatch):
    files = [tmp_path / "0.txt", tmp_path / "1.txt"]
    files[0].write_text("a P\nb Q\nc P\n\na P\nb R\n")
    files[1].write_text("d R\na P\n\nb Q\nd P\n")
    options = ["--cluster", client.scheduler.address, "--checkpoint", tmp_path / "checkpoint"]
    passes = []
    for _ in range(2):
        assert main(["train", "tag", *files, "-o", tmp_path / "model", *options]) == 0
        passes.append(load(tmp_path / "model").n_iter_)
    assert passes[0] > passes[1] == 1


def knapsack(**options):
    A = np.vstack([[3, 4, 5, 2, 6], [5, 1, 2, 4, 3], np.eye(5)])
    return Polytope(A, [9, 8, 1, 1, 1, 1, 1], **options)


@pytest.mark.parametrize("options", [{}, {"separate": lambda z: None}], ids=["compiled", "HiGHS"])
def test_a_users_polytope_trains_on_its_whole_points(client, options):
    outputs = points(knapsack())
    X, Y = examples(np.random.default_rng(0), outputs, 6, 3)
    model = StructuredSVM(knapsack(**options), C=0.1, relax=False, tol=1e-6)
    fit(model, [(X[:3], Y[:3]), (X[3:], Y[3:])], client)
    assert model.primal_ == pytest.approx(optimum(outputs, X, Y, 0.1)[0], rel=1e-5)
    assert model.verify(X, Y).ok


def test_oracles_on_workers_keep_the_deadline(client, monkeypatch):
    from structures.oracles.general.by_highs import GeneralOracle

    best, allowed = GeneralOracle.best, []

    def endless(oracle, table, deadline=None, slack=0.0):
        if deadline is None or deadline.seconds_left == np.inf:
            return best(oracle, table)
        allowed.append(deadline.seconds_left)
        time.sleep(deadline.seconds_left)
        return best(oracle, table, deadline)

    monkeypatch.setattr(GeneralOracle, "best", endless)
    outputs = points(knapsack())
    X, Y = examples(np.random.default_rng(0), outputs, 6, 3)
    model = StructuredSVM(knapsack(separate=lambda z: None), C=0.1, relax=False, max_time=1)
    with pytest.warns(ConvergenceWarning, match="certificate holds"):
        fit(model, [(X[:3], Y[:3]), (X[3:], Y[3:])], client)
    assert model.status_ == "max_time" and 0 < max(allowed) <= 2
    assert model.dual_ <= optimum(outputs, X, Y, 0.1)[0] <= model.primal_ < np.inf
