"""One task, five learners: only the learner's name changes.

Usage: python examples/five_learners.py [DATA]

With DATA, it reads handwritten words, training on fold 1 and testing on the other nine. Without,
it tags noisy sequences from a hidden Markov model.
"""

import sys
import time
from pathlib import Path

import numpy as np

from maxmargin import MIRA, Boosting, LogLinear, Perceptron, StructuredSVM
from maxmargin.io import read_ocr
from maxmargin.tasks import Tagging


def handwriting(data):
    words = read_ocr(data / "ocr" / "letter.data.gz")
    in_training = np.array(words.folds) == 1
    return [
        ([words.X[i] for i in chosen], [words.Y[i] for i in chosen])
        for chosen in (np.flatnonzero(in_training), np.flatnonzero(~in_training))
    ]


def hidden_markov(n, seed):
    """Four labels that mostly follow in a cycle, each seen through noise."""
    rng = np.random.default_rng(seed)
    Y = rng.choice(4, (n, 8), p=[0.1, 0.8, 0.05, 0.05])
    Y = (Y.cumsum(axis=1) + rng.integers(4, size=(n, 1))) % 4
    return np.eye(4)[Y] + rng.normal(scale=0.6, size=(n, 8, 4)), Y


def main(train, test):
    task = Tagging()
    print(f"{'learner':<14} {'test accuracy':>13} {'CPU seconds':>12}")
    for model in (
        StructuredSVM(task, C=0.1, tol=0.01),
        Boosting(task, n_rounds=300),
        Perceptron(task, max_iter=10),
        MIRA(task, max_iter=10),
        LogLinear(task, C=1, tol=0.01),
    ):
        model.fit(train[0][:5], train[1][:5])  # So that compiling is not timed.
        start = time.process_time()
        model.fit(*train)
        seconds = time.process_time() - start
        print(f"{type(model).__name__:<14} {model.score(*test):>13.1%} {seconds:>12.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(*handwriting(Path(sys.argv[1])))
    else:
        main(hidden_markov(100, seed=0), hidden_markov(500, seed=1))
