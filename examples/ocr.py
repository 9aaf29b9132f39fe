"""Read handwritten words, with and without knowing which letters follow which.

python examples/ocr.py DATA      (the folder that holds ocr/letter.data.gz)
"""

import sys
from pathlib import Path

import numpy as np

from maxmargin import StructuredSVM
from maxmargin.io import read_ocr
from maxmargin.tasks import Multiclass, Tagging

if len(sys.argv) != 2:
    sys.exit(__doc__)
words = read_ocr(Path(sys.argv[1], "ocr/letter.data.gz"))
train, test = np.flatnonzero(words.folds == 1), np.flatnonzero(words.folds != 1)
X, Y = [words.X[i] for i in train], [words.Y[i] for i in train]
X_test, Y_test = [words.X[i] for i in test], [words.Y[i] for i in test]

letters = StructuredSVM(Multiclass(), C=0.1, tol=0.01).fit(np.vstack(X), np.concatenate(Y))
accuracy = letters.score(np.vstack(X_test), np.concatenate(Y_test))
print(f"Letter by letter: {1 - accuracy:.1%} of letters wrong")

chain = StructuredSVM(Tagging(bias=False), C=0.1).fit(X, Y)
print(f"As a chain:       {1 - chain.score(X_test, Y_test):.1%} of letters wrong")
print(f"The optimum lies between {chain.dual_:.3f} and {chain.primal_:.3f}")

pairs = chain.weights_["transition"]
favourites = zip(*np.unravel_index(np.argsort(-pairs, axis=None)[:8], pairs.shape), strict=True)
print("Favourite pairs:", *(chain.classes_[a] + chain.classes_[b] for a, b in favourites))

print(f"The three best readings of {''.join(Y_test[0])}:")
for reading, score in chain.predict_topk(X_test[:1], 3)[0]:
    print(f"  {''.join(reading)}  {score:.2f}")
