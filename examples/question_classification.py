"""Tell what a question asks for (a person, a place, a number ...) from its parse tree.

python examples/question_classification.py DATA      (the folder that holds qc/)
"""

import sys
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_kelp
from maxmargin.kernels import Field, Linear, Normalized, PartialTree, SubsetTree
from maxmargin.tasks import Multiclass

if len(sys.argv) != 2:
    sys.exit(__doc__)
train = read_kelp(Path(sys.argv[1], "qc/train_5500.coarse.klp.gz"))
test = read_kelp(Path(sys.argv[1], "qc/TREC_10.coarse.klp.gz"))

# Each question is a record with its text, a bag of words, and several trees.
words = Field("bow", Normalized(Linear()))
subset_trees = Field("grct", Normalized(SubsetTree(decay=0.4, leaves=True)))
KERNELS = {
    "bag of words": words,
    "partial trees": Field("grct", Normalized(PartialTree(decay=0.4, mu=0.4, leaf_weight=5))),
    "subset trees": subset_trees,
    "subset trees + words": subset_trees + words,
}

for name, kernel in KERNELS.items():
    model = StructuredSVM(Multiclass(), kernel=kernel, C=3).fit(train.X, train.Y)
    print(f"{name:22}{model.score(test.X, test.Y):.1%} right")

for question, label in zip(test.X[:5], model.predict(test.X[:5]), strict=True):
    print(f"{label:5}{question['quest']}")
