"""Choosing a few items from many: a `Subset`, with and without a budget on top."""

import numpy as np

from maxmargin import StructuredSVM
from structures import Subset

rng = np.random.default_rng(0)
taste = np.array([1.0, 2.0, -1.0])
X = list(rng.random((200, 12, 3)))  # Each item's first feature is its price.


def affordable(x):
    return Subset(len(x), at_most=4).constrain(A=x[:, 0], b=1.5)


Y = [affordable(x).argmax(x @ taste) for x in X]
for name, structure in (("any four", Subset(12, at_most=4)), ("within budget", affordable)):
    # A budget gives the polytope fractional vertices, so train on its 0/1 points only.
    model = StructuredSVM(structure, C=10, relax=False, tol=0.01).fit(X[:40], Y[:40])
    print(f"{name}: {model.score(X[100:], Y[100:]):.0%} of new lists are exactly right")
