"""Sparse boosting on synthetic lists: against the naive algorithm, and at the published size.

Usage: python benchmarks/boosting.py [DATA] [--small]

No corpus is read. The published size is 40,000 lists of 25 candidates, with 500 of 500,000
features each. `--small` leaves it out. Peak memory includes the generated lists themselves.
"""

import resource
import sys
import time

import numpy as np
from scipy import sparse

from maxmargin import Boosting
from maxmargin.tasks import Reranking


def synthetic(n_lists, n_candidates, n_features, n_shared, n_own):
    """Lists whose features follow Zipf's law, with noisy qualities from hidden weights.

    A list's candidates have `n_shared` features in common, and each picks `n_own` from a pool of
    twice as many. Frequent features are as likely to be in the pool as rare ones.
    """
    rng = np.random.default_rng(0)
    cumulative = np.cumsum(1 / np.arange(1, n_features + 1))
    truth = rng.normal(size=n_features)
    n_used, width = n_shared + 2 * n_own, n_shared + n_own
    indptr = np.arange(n_candidates + 1, dtype=np.int32) * width
    X, Y = [], []
    while len(X) < n_lists:
        drawn = np.unique(cumulative.searchsorted(cumulative[-1] * rng.random(3 * n_used // 2)))
        if len(drawn) < n_used:
            continue
        used = np.sort(rng.permutation(drawn)[:n_used]).astype(np.int32)
        pool = rng.permutation(n_used)[: 2 * n_own]
        held = np.ones((n_candidates, n_used), bool)
        held[:, pool] = rng.random((n_candidates, 2 * n_own)).argsort(axis=1) < n_own
        indices = np.broadcast_to(used, held.shape)[held]
        entries = (np.ones(len(indices), bool), indices, indptr)
        X.append(sparse.csr_array(entries, (n_candidates, n_features)))
        Y.append(held @ truth[used] + rng.normal(scale=n_own**0.5 / 2, size=n_candidates))
    return X, Y


def timed_fit(X, Y, **settings):
    Boosting(Reranking(), **settings | {"n_rounds": 1}).fit(X[:2], Y[:2])  # Compiles the loops.
    start = time.process_time()
    model = Boosting(Reranking(), **settings).fit(X, Y)
    return model, time.process_time() - start


def sparse_against_naive():
    X, Y = synthetic(3_000, 10, 50_000, 40, 10)
    fast, fast_seconds = timed_fit(X, Y, n_rounds=3_000)
    slow, slow_seconds = timed_fit(X, Y, n_rounds=3_000, algorithm="naive")
    print("Synthetic: 3,000 lists of 10, 3,000 rounds")
    print(f"  whole fit: sparse {fast_seconds:.2f} s, naive {slow_seconds:.2f} s")
    print(f"  {slow_seconds / fast_seconds:.0f} times faster")
    print(f"  the same features and steps: {same(fast, slow)}")


def same(one, other):
    steps = [[(step.feature, step.delta) for step in model.history_] for model in (one, other)]
    return steps[0] == steps[1]


def published_size():
    model, seconds = timed_fit(*synthetic(40_000, 25, 500_000, 475, 25), n_rounds=100_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print("Synthetic: 40,000 lists of 25, 500 of 500,000 features each, 100,000 rounds")
    print(f"  whole fit {seconds:.0f} s, peak memory {peak / 1e9:.1f} GB")
    print(f"  {model.n_pairs_:,} pairs, {model.n_recounts_} full recounts beside the work below")
    for n in (100, 1_000, 10_000, 100_000):
        step = model.history_[n - 1]
        print(
            f"  round {n:>7,}: work {step.work:6.1f} passes, savings {step.savings:5.0f}, "
            f"ExpLoss {step.exp_loss:9.1f}, errors {step.errors:,}"
        )


if __name__ == "__main__":
    sparse_against_naive()
    if "--small" not in sys.argv:
        published_size()
