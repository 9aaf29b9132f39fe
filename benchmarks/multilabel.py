"""Hamming loss on the yeast and scene test sets, for each label graph.

Usage: python benchmarks/multilabel.py DATA

C and tol are the command's defaults, which were chosen by cross-validation on the training sets.
"""

import sys
import time
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_arff
from maxmargin.metrics import multilabel_scores
from maxmargin.tasks import Multilabel


def main(data):
    for name in ("yeast", "scene"):
        train, test = (
            read_arff(data / "multilabel" / f"{name}-{part}.arff.gz", multilabel=True)
            for part in ("train", "test")
        )
        for edges in ("none", "tree", "full"):
            model = StructuredSVM(Multilabel(edges), C=0.5, tol=1e-3)
            model.fit(train.X[:20], train.Y[:20]).predict(test.X[:2])  # Compiles the loops.
            start = time.process_time()
            model.fit(train.X, train.Y)
            seconds = time.process_time() - start
            scores = multilabel_scores(test.Y, model.predict(test.X))
            print(
                f"{name} edges={edges}: Hamming loss {scores['hamming_loss']:.4f}, "
                f"F1 {scores['f1']:.3f}, {seconds:.1f} CPU seconds, gap {model.gap_:.1e}"
                f"{', relaxed' * model.relaxed_}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
