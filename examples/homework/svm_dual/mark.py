"""Marks an answer by its duality gap on a small problem. The answer's code is executed.

Usage: python mark.py [ANSWER]
"""

import runpy
import sys
from pathlib import Path

import numpy as np

from maxmargin import verify
from structures import Choice

C = 0.5
N_EXAMPLES, N_OUTPUTS, N_FEATURES = 6, 3, 2


def mark(path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_EXAMPLES, N_OUTPUTS, N_FEATURES))
    Y = rng.integers(N_OUTPUTS, size=N_EXAMPLES)
    d = X[np.arange(N_EXAMPLES), Y][:, None] - X
    loss = 2.0 * (np.arange(N_OUTPUTS) != Y[:, None])  # A wrong choice differs in two parts.
    alpha = runpy.run_path(str(path))["solve"](d, loss, C)
    # The gold outputs add nothing to w, so their shares are left out.
    triples = [(int(i), int(z), max(alpha[i, z], 0.0)) for i, z in np.argwhere(loss)]
    return verify(Choice(N_OUTPUTS), X, Y, C, alpha=triples)


if __name__ == "__main__":
    report = mark(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("right.py"))
    print(report)
    sys.exit(0 if report.ok else 1)
