"""Word alignment of English and French, as a matching.

Usage: python examples/word_alignment.py DATA
"""

import sys
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_alignments
from maxmargin.tasks import Alignment

folder = Path(sys.argv[1]) / "alignment"
pairs = read_alignments(folder / "enfr.src-tgt.gz", links=folder / "enfr.gold.gz")

# Gold that links one word to several is replaced by its largest matching.
model = StructuredSVM(Alignment(), C=3, tol=0.01, invalid_gold="project")
model.fit(pairs.X[::2], pairs.Y[::2])
X, Y = pairs.X[1::2], pairs.Y[1::2]
print(f"Projected {len(model.projected_)} pairs. Held-out AER: {1 - model.score(X, Y):.3f}")
for x, links in zip(X[20:23], model.predict(X[20:23]), strict=True):
    print(model.task_.show(x, links))
