"""Marks an answer by comparing it with the primal optimum of a small problem.

Usage: python mark.py [ANSWER]

The answer's code is executed.
"""

import runpy
import sys
from pathlib import Path

import numpy as np

from maxmargin import build_qp
from structures import Choice

C = 0.5
TOLERANCE = 1e-4
N_EXAMPLES, N_OUTPUTS, N_FEATURES = 6, 3, 2


def faults(path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_EXAMPLES, N_OUTPUTS, N_FEATURES))
    Y = rng.integers(N_OUTPUTS, size=N_EXAMPLES)
    d = X[np.arange(N_EXAMPLES), Y][:, None] - X
    loss = 2.0 * (np.arange(N_OUTPUTS) != Y[:, None])  # A wrong choice differs in two parts.
    alpha = runpy.run_path(str(path))["solve"](d, loss, C)

    found = []
    for i, shares in enumerate(alpha):
        # An answer may leave out the gold output, which takes whatever is left of C.
        if shares.min() < -TOLERANCE or shares.sum() > C + TOLERANCE:
            found.append(
                f"The alphas of example {i}, {shares.round(3)}, are not shares of C = {C}."
            )
    w = np.einsum("iz,izk->k", alpha, d)
    value = (alpha * loss).sum() - w @ w / 2
    optimum = build_qp(Choice(N_OUTPUTS), X, Y, C=C, form="primal").solve().objective
    if abs(value - optimum) > TOLERANCE * optimum:
        found.append(f"Its objective is {value:.4f}, but the primal's optimum is {optimum:.4f}.")
    return found


if __name__ == "__main__":
    found = faults(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("right.py"))
    print("\n".join(found) or "Right: the alphas are feasible, and close the duality gap.")
    sys.exit(1 if found else 0)
