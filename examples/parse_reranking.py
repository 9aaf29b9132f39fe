"""Reranks a treebank grammar's best parses, with global features and with a tree kernel.

Usage: python examples/parse_reranking.py DATA

To be quick, it uses 1,000 training sentences of CRAFT, of up to 12 words.
benchmarks/reranking.py measures the same pipeline at full size.
"""

import sys
import tempfile
from pathlib import Path

from maxmargin import Boosting, RerankingPipeline, StructuredSVM, TreebankPCFG, load
from maxmargin.io import read_trees
from maxmargin.kernels import Normalized, SubsetTree
from maxmargin.tasks import Reranking


def short_sentences(path, n):
    trees = read_trees(path)
    kept = [i for i, x in enumerate(trees.X) if 4 <= len(x) <= 12]
    kept = kept[:: max(len(kept) // n, 1)][:n]
    return [trees.X[i] for i in kept], [trees.Y[i] for i in kept]


def main(data):
    train = short_sentences(data / "trees" / "craft-train.trees.gz", 1000)
    X, Y = short_sentences(data / "trees" / "craft-dev.trees.gz", 400)

    boosting = Boosting(Reranking(features="tree"), epsilon=0.05, pair_weights="quality", bins=3)
    boosted = RerankingPipeline(TreebankPCFG(), boosting, k=10).fit(*train)

    # With no feature function, the candidate trees themselves go to the kernel.
    svm = StructuredSVM(Reranking(), kernel=Normalized(SubsetTree(0.4)), C=1, tol=0.05)
    by_kernel = RerankingPipeline(TreebankPCFG(), svm, k=5).fit(*train)

    print(f"Bracket F1 on {len(X)} development sentences")
    for name, model in (("PCFG", boosted.base_), ("boosting", boosted), ("tree kernel", by_kernel)):
        print(f"  {name:<12} {model.score(X, Y):.3f}")

    print("\nThe first features chosen")
    for name, weight in boosted.reranker_.chosen_features()[:8]:
        print(f"  {weight:+.2f}  {name}")

    with tempfile.TemporaryDirectory() as folder:
        boosted.save(Path(folder, "parser.model"))
        parser = load(Path(folder, "parser.model"))
    print("\nFrom the saved model", parser.predict(X[:1])[0].draw(), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) > 1 else sys.exit(__doc__)
