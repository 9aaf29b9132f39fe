"""Times a user's own polytope beside the built-in structure that has the same outputs.

The problem is 10 by 10 assignment: 1,000 examples with 20 features, trained to a gap of 1e-3.
It needs no data. Times are CPU seconds, the best of three, with compilation left out.
"""

import time

import cvxpy as cp
import numpy as np

from maxmargin import StructuredSVM
from structures import Matching, Polytope

N, N_EXAMPLES, N_FEATURES = 10, 1000, 20


def from_cvxpy(x):
    z = cp.Variable(x.shape[:2])
    return Polytope.from_cvxpy(z, {"worker": cp.sum(z, axis=1) == 1, "job": cp.sum(z, axis=0) == 1})


def main():
    rng, matching = np.random.default_rng(0), Matching(N, N, perfect=True)
    X = rng.normal(size=(N_EXAMPLES, N, N, N_FEATURES))
    w = rng.normal(size=N_FEATURES)
    Y = [matching.decode(matching.argmax(x @ w + rng.normal(size=(N, N)))) for x in X]
    sums = np.vstack([np.kron(np.eye(N), np.ones(N)), np.kron(np.ones(N), np.eye(N))])
    tasks = {
        "Matching": lambda: matching,
        "Polytope": lambda: Polytope(A_eq=sums, b_eq=1, shape=(N, N)),
        "from_cvxpy for each example": lambda: from_cvxpy,
    }
    for C in (0.01, 1.0):
        times = {}
        for name, task in tasks.items():
            StructuredSVM(task(), C=C, tol=0.5).fit(X[:5], Y[:5])
            runs = []
            for _ in range(3):
                start = time.process_time()
                model = StructuredSVM(task(), C=C, tol=1e-3).fit(X, Y)
                runs.append(time.process_time() - start)
            times[name] = min(runs)
            print(
                f"C={C:<5} {name:<28} {times[name]:6.2f} s  {times[name] / times['Matching']:4.1f}x"
                f"  {model.n_iter_} passes  primal {model.primal_:.3f}  gap {model.gap_:.1e}"
            )


if __name__ == "__main__":
    main()
