"""Learn to parse from a treebank's short sentences, and look at the best few trees of a new one.

python examples/constituency_parsing.py DATA      (the folder that holds trees/)
"""

import sys
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_trees
from maxmargin.tasks import ConstituencyParsing


def short_sentences(split):
    trees = read_trees(Path(sys.argv[1], f"trees/craft-{split}.trees.gz"))
    return zip(
        *[(x, y) for x, y in zip(trees.X, trees.Y, strict=True) if len(x) <= 20], strict=True
    )


if len(sys.argv) != 2:
    sys.exit(__doc__)
model = StructuredSVM(ConstituencyParsing(), C=0.05, tol=0.1, verbose=1)
model.fit(*short_sentences("train"))
print(f"Bracket F1: {model.score(*short_sentences('dev')):.2%}")

text = "We/PRP stained/VBD the/DT cells/NNS with/IN a/DT blue/JJ dye/NN ./."
sentence = [tuple(token.split("/")) for token in text.split()]
for tree, score in model.predict_topk([sentence], 2)[0]:
    print(f"\nScore {score:.2f}\n{tree.draw()}")
