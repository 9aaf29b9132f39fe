"""Kernel accuracy, time and memory on real corpora.

    python benchmarks/kernels.py DATA [trec] [ocr] [select] [threads] [nine-folds] [--passes N]

`trec` and `ocr` run by default. `select` shows how the OCR settings fare on held-out training
words. `nine-folds` takes minutes; run it alone for its peak memory to mean anything.
Times are CPU seconds after compilation, except that `threads` reads the clock.
"""

import argparse
import resource
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from maxmargin import StructuredSVM
from maxmargin.io import read_kelp, read_ocr
from maxmargin.kernels import RBF, Linear, Normalized, PartialTree, Polynomial, SubsetTree
from maxmargin.tasks import Multiclass, Tagging

CUBIC = (Normalized(Linear()) + 1) ** 3
SUBSET = Normalized(SubsetTree(0.4, leaves=True))
PARTIAL = Normalized(PartialTree(0.4, 0.4, leaf_weight=5))


def timed(function, *arguments, clock=time.process_time, **options):
    start = clock()
    return function(*arguments, **options), clock() - start


def questions(data, name):
    read = read_kelp(data / f"qc/{name}.coarse.klp.gz")
    return [record["grct"] for record in read.X], read.Y


def trec(data, _):
    (X, Y), test = questions(data, "train_5500"), questions(data, "TREC_10")
    for name, kernel in ("sstk", SUBSET), ("ptk", PARTIAL):
        error = np.abs(kernel(test[0]).diagonal(1) - np.loadtxt(data / f"qc/{name}_scores.txt.gz"))
        print(f"{name}: KeLP's {len(error)} values are reproduced to {error.max():.1g}")
        print(f"  the {len(X)} by {len(X)} Gram matrix, from text: {timed(kernel, X)[1]:.1f} s")
        model = StructuredSVM(Multiclass(), kernel=kernel, C=3)
        model.fit(X[:50], Y[:50])
        seconds = timed(model.fit, X, Y)[1]
        print(f"  C = 3: {model.score(*test):.1%} right, gap {model.gap_:.1g}, {seconds:.1f} s")


def letters(data):
    """The words of fold 1, and those of the other nine."""
    read = read_ocr(data / "ocr/letter.data.gz")
    parts = np.flatnonzero(read.folds == 1), np.flatnonzero(read.folds != 1)
    return [([read.X[i] for i in part], [read.Y[i] for i in part]) for part in parts]


def report(name, train, test, **settings):
    model = StructuredSVM(Tagging(), **settings)
    for cache_size in 0.05, 1024:  # Compiles both engines, and leaves the default budget.
        model.set_params(cache_size=cache_size).fit(train[0][:8], train[1][:8])
    seconds = timed(model.fit, *train)[1]
    print(
        f"{name}, C = {model.C}: {1 - model.score(*test):.2%} of letters wrong, {seconds:.1f} s, "
        f"{model.n_iter_} passes, gap {model.gap_:.2g}, "
        f"{len(model.expansion_.coefficients['token'])} support sites",
        flush=True,
    )


def ocr(data, _):
    one, nine = letters(data)
    report("fold 1, (cosine + 1)^3", one, nine, kernel=CUBIC, C=1, tol=1e-2)
    report("fold 1, 10 RBF(0.02)", one, nine, kernel=10 * RBF(0.02), C=1, tol=1e-2)
    report("fold 1, RBF(0.03)", one, nine, kernel=RBF(0.03), C=10, tol=1e-2)


def select(data, _):
    one = letters(data)[0]
    kept = [[word for i, word in enumerate(side) if i % 4] for side in one]
    held_out = [side[::4] for side in one]
    for name, kernel, C in [
        ("(cosine + 1)^3", CUBIC, 0.1),
        ("(cosine + 1)^3", CUBIC, 1),
        ("10 normalised (u.v + 1)^3", 10 * Normalized(Polynomial(3)), 1),
        *((f"10 RBF({gamma})", 10 * RBF(gamma), 1) for gamma in (0.02, 0.03, 0.05)),
    ]:
        report(f"held out, {name}", kept, held_out, kernel=kernel, C=C, tol=0.1)


def nine_folds(data, arguments):
    one, nine = letters(data)
    settings = {"kernel": 10 * RBF(0.03), "C": 1, "tol": 1e-2, "max_iter": arguments.passes}
    report("nine folds, 10 RBF(0.03)", nine, one, **settings)
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def threads(data, _):
    X = questions(data, "train_5500")[0]
    PARTIAL(X[:5])
    (one, slow), (two, fast) = (timed(PARTIAL, X, n_jobs=n, clock=time.monotonic) for n in (1, 2))
    print(f"partial-tree Gram matrix: {slow:.1f} s on one thread, {fast:.1f} s on two")
    print(f"  the same bits: {np.array_equal(one, two)}")


RUNS = {"trec": trec, "ocr": ocr, "select": select, "threads": threads, "nine-folds": nine_folds}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="*", default=["trec", "ocr"])
    parser.add_argument("--passes", type=int, default=10)
    arguments = parser.parse_args()
    if unknown := set(arguments.runs) - set(RUNS):
        parser.error(f"unknown runs: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for run in arguments.runs:
        RUNS[run](arguments.data, arguments)
