"""Which back end solves which QP sooner: the measurement behind `backend="auto"`.

python benchmarks/backends.py
"""

import time
import warnings

import numpy as np

from maxmargin import build_qp
from maxmargin.qp.backends import Backends
from maxmargin.tasks import Tagging

LIMIT = 10.0


def chains(n, n_labels, n_features):
    random = np.random.default_rng(0)
    means = random.random((n_labels, n_features))
    Y = random.permutation(np.arange(n * 5) % n_labels).reshape(n, 5)
    return (means[Y] > 2 * random.random((n, 5, n_features))).astype(float), Y


def seconds(qp, backend, tol):
    start = time.process_time()
    solved = qp.solve(backend, tol=tol, max_time=LIMIT).status == "optimal"
    return f"{time.process_time() - start:.2f}" if solved else "-"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    build_qp(Tagging(), *chains(2, 2, 2)).solve()
    print(f"CPU seconds to a certified gap, or - if {LIMIT:g} were not enough.")
    row = "{:<14}{:>10}{:>8}{:>10}{:>10}".format
    print(row("form", "factor", "tol", "osqp", "clarabel"))
    for size in ((5, 4, 10), (20, 6, 20), (10, 10, 60), (10, 16, 100)):
        for form in ("compact", "compact-dual"):
            qp = build_qp(Tagging(bias=False), *chains(*size), C=0.1, form=form)
            factor = Backends(qp._matrices, 1e-3, None, None).factor_size
            for tol in (1e-3, 1e-6):
                times = [seconds(qp, backend, tol) for backend in ("osqp", "clarabel")]
                print(row(form, f"{factor:,}", f"{tol:g}", *times), flush=True)
