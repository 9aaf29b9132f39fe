"""Alignment error rate on held-out sentence pairs, beside a position-and-spelling baseline.

Usage: python benchmarks/alignment.py DATA

Every fifth pair is held out, and the rest train. Features and C were chosen inside the training
part. No other parallel text is used, so the rates do not compare with published ones.
"""

import sys
import time
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path

import numpy as np

from maxmargin import StructuredSVM
from maxmargin.io import read_alignments
from maxmargin.tasks import Alignment
from structures import Matching


def spelling_and_distance(source, target):
    alike = [[SequenceMatcher(None, a.lower(), b.lower()).ratio() for b in target] for a in source]
    here, there = ((np.arange(len(side)) + 0.5) / len(side) for side in (source, target))
    return np.array(alike), np.abs(here[:, None] - there)


def baseline(measures, distance_cost, bonus):
    """The best matching under spelling similarity less distance from the diagonal."""
    links = []
    for alike, distance in measures:
        matching = Matching(*alike.shape)
        z = matching.argmax(alike - distance_cost * distance + bonus)
        links.append(np.argwhere(matching.decode(z)).tolist())
    return links


def main(data):
    for name in ("enfr", "roen"):
        stem = data / "alignment" / name
        pairs = read_alignments(f"{stem}.src-tgt.gz", links=f"{stem}.gold.gz")
        X, Y = ([v for i, v in enumerate(side) if i % 5 != 4] for side in (pairs.X, pairs.Y))
        X_test, Y_test = pairs.X[4::5], pairs.Y[4::5]

        task, measures = Alignment(), [spelling_and_distance(*x) for x in X]
        grid = list(product((0.5, 1, 2, 4, 8), (-0.4, -0.2, 0, 0.2, 0.4, 0.8)))
        best = grid[np.argmax([task.score(Y, baseline(measures, *point)) for point in grid])]
        plain = task.score(Y_test, baseline([spelling_and_distance(*x) for x in X_test], *best))

        model = StructuredSVM(task, C=3, tol=1e-2, invalid_gold="project")
        model.fit(X[:3], Y[:3])  # Compiles the loops.
        start = time.process_time()
        model.fit(X, Y)
        seconds = time.process_time() - start
        print(
            f"{name}: AER {1 - model.score(X_test, Y_test):.3f} on {len(X_test)} pairs, baseline "
            f"{1 - plain:.3f}; trained on {len(X)} pairs ({len(model.projected_)} projected) in "
            f"{seconds:.1f} CPU seconds"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
