"""Training on several threads, and on local Dask clusters of worker processes.

python benchmarks/cluster.py                      a dear oracle: integer programs in HiGHS
python benchmarks/cluster.py DATA [FOLDS, 1 or 9] a cheap one: OCR, also with a killed worker
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
from distributed import Client
from racing.letters import C, split

from maxmargin import StructuredSVM
from maxmargin.distributed import fit
from maxmargin.distributed.local import local_cluster
from maxmargin.tasks import Tagging
from structures import Polytope


def report(name, model, seconds):
    print(
        f"{name}: {model.status_}, optimum in [{model.dual_:.3f}, {model.primal_:.3f}], "
        f"{model.n_iter_} passes, {seconds:.1f} s by the clock",
        model.notes_.get("cluster", ""),
        flush=True,
    )
    return seconds


def timed(name, train, *arguments):
    start = time.perf_counter()
    return report(name, train(*arguments), time.perf_counter() - start)


def dealt(X, Y, n):
    return [(X[k::n], Y[k::n]) for k in range(n)]


def knapsacks(n_examples=100, n_items=30, n_rows=4, n_features=8):
    """Gold packs greedily by a noisy linear value. A `separate` sends every call to HiGHS."""
    random = np.random.default_rng(0)
    A = random.integers(1, 30, (n_rows, n_items))
    room = A.sum(axis=1) // 3
    X = random.normal(size=(n_examples, n_items, n_features))
    values = X @ random.normal(size=n_features) + random.normal(size=X.shape[:2])
    Y = np.zeros(values.shape)
    for y, value in zip(Y, values, strict=True):
        for item in np.argsort(-value):
            y[item] = (A @ y + A[:, item] <= room).all()
    rows = np.vstack([A, np.eye(n_items)]), np.concatenate([room, np.ones(n_items)])
    return Polytope(*rows, separate=lambda z: None), X, Y


def dear(n_seeds=9):
    """Means over seeds, which decide the number of passes as much as anything."""
    P, X, Y = knapsacks()
    model = StructuredSVM(P, C=0.1, relax=False).fit(X[:8], Y[:8])
    start = time.perf_counter()
    for x, y in zip(X, Y, strict=True):
        P.argmax(x @ model.coef_ + 1 - 2 * y)
    print(f"an oracle call: {(time.perf_counter() - start) / len(X) * 1e3:.0f} ms")
    models = [model.unfitted_copy().set_params(random_state=seed) for seed in range(n_seeds)]
    threads = [
        [timed(f"{n} threads", each.set_params(n_jobs=n).fit, X, Y) for n in (2, 1)]
        for each in models
    ]
    with local_cluster(2) as cluster, Client(cluster) as client:
        fit(model, dealt(X[:8], Y[:8], 2), client)  # Loads compiled code.
        # A single partition leaves the other worker idle.
        workers = [
            [timed(f"{n} workers", fit, each, dealt(X, Y, n), client) for n in (2, 1)]
            for each in models
        ]
    for name, pairs in (("threads", threads), ("workers", workers)):
        (two, one), ratios = np.mean(pairs, axis=0), [one / two for two, one in pairs]
        print(f"2 {name}: {two:.1f} s against {one:.1f} s for one: {one / two:.2f}x", end="")
        print(f" (single seeds from {min(ratios):.2f} to {max(ratios):.2f})")


def cheap(data, folds="1"):
    (X, Y), _ = split(Path(data), int(folds))
    model = StructuredSVM(Tagging(bias=False), C=C).fit(X[:9], Y[:9])
    timed("one machine", model.fit, X, Y)
    for n in (2, 4):
        with local_cluster(n) as cluster, Client(cluster) as client:
            fit(model, dealt(X[: 2 * n], Y[: 2 * n], n), client)  # Loads compiled code.
            took = timed(f"{n} workers", fit, model, dealt(X, Y, n), client)
            victim = max(client.run(os.getpid).values())
            threading.Timer(took / 2, os.kill, (victim, signal.SIGKILL)).start()
            timed(f"{n} workers, one killed midway", fit, model, dealt(X, Y, n), client)


if __name__ == "__main__":
    cheap(*sys.argv[1:]) if sys.argv[1:] else dear()
