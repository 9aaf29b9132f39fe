"""Multi-label classification of scenes, with and without weights for pairs of labels.

Usage: python examples/multilabel.py DATA
"""

import sys
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_arff
from maxmargin.metrics import multilabel_scores
from maxmargin.tasks import Multilabel

folder = Path(sys.argv[1]) / "multilabel"
train = read_arff(folder / "scene-train.arff.gz", multilabel=True)
test = read_arff(folder / "scene-test.arff.gz", multilabel=True)

for edges in ("none", "tree", "full"):
    task = Multilabel(edges, labels=train.layout["classes"])
    model = StructuredSVM(task, C=0.3, tol=0.01).fit(train.X, train.Y)
    scores = multilabel_scores(test.Y, model.predict(test.X))
    print(f"{edges}: Hamming loss {scores['hamming_loss']:.3f}, F1 {scores['f1']:.3f}")

print("The best label sets for the first test image:")
for labels, score in model.predict_topk(test.X[:1], 3)[0]:
    print(f"{score:7.2f}  {model.task_.show(None, labels)}")
