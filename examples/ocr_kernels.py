"""Read handwritten words with a kernel between letter images, and linear letter pairs.

python examples/ocr_kernels.py DATA      (the folder that holds ocr/letter.data.gz)
"""

import sys
from pathlib import Path

import numpy as np

from maxmargin import StructuredSVM
from maxmargin.io import read_ocr
from maxmargin.kernels import RBF, Linear, Normalized
from maxmargin.tasks import Tagging

if len(sys.argv) != 2:
    sys.exit(__doc__)
words = read_ocr(Path(sys.argv[1], "ocr/letter.data.gz"))
train, test = np.flatnonzero(words.folds == 1), np.flatnonzero(words.folds != 1)
X, Y = [words.X[i] for i in train], [words.Y[i] for i in train]
X_test, Y_test = [words.X[i] for i in test], [words.Y[i] for i in test]

SETTINGS = [("cubic", (Normalized(Linear()) + 1) ** 3, 1), ("RBF", RBF(gamma=0.03), 10)]

for name, kernel, C in SETTINGS:
    model = StructuredSVM(Tagging(), kernel=kernel, C=C, tol=0.01).fit(X, Y)
    kept = len(model.expansion_.coefficients["token"])
    print(f"{name}: {1 - model.score(X_test, Y_test):.1%} of letters wrong")
    print(f"  The optimum lies between {model.dual_:.1f} and {model.primal_:.1f}")
    print(f"  The model keeps {kept} of {sum(map(len, Y))} training letters")
