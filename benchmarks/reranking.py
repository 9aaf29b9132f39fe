"""Parse reranking on CRAFT sentences of up to 20 words, for a treebank PCFG and the span parser.

Usage: python benchmarks/reranking.py DATA [--base pcfg|span] [--every N]

`--every N` trains on every Nth sentence only. Epsilon and the round are chosen on the development
set. Tags are gold, and punctuation counts. The share of error removed is of 1 - F1.
"""

import argparse
import gc
import time
from pathlib import Path

from maxmargin import Boosting, RerankingPipeline, StructuredSVM, TreebankPCFG
from maxmargin.io import read_trees
from maxmargin.metrics import bracket_scores, brackets
from maxmargin.tasks import ConstituencyParsing, Reranking

K = 20
BASES = {
    "pcfg": TreebankPCFG(),
    "span": StructuredSVM(ConstituencyParsing(), C=0.06, tol=0.05, max_iter=30),
}
COLUMNS = ("recall", "precision", "f1", "crossing", "zero_crossing", "two_crossing")


def short_sentences(path, every=1):
    trees = read_trees(path)
    kept = [i for i, x in enumerate(trees.X) if len(x) <= 20][::every]
    return [trees.X[i] for i in kept], [trees.Y[i] for i in kept]


def closest(gold, candidates):
    wanted = brackets(gold)

    def f1(tree):
        found = brackets(tree)
        return 2 * (wanted & found).total() / max(wanted.total() + found.total(), 1)

    return max(candidates.items, key=f1)


def report(name, train, dev, test):
    reranker = Boosting(
        Reranking(features="tree", min_count=3),
        n_rounds=5000,
        epsilon=[0.0025, 0.05],
        pair_weights="quality",
        bins=3,
    )
    start = time.process_time()
    model = RerankingPipeline(BASES[name], reranker, k=K).fit(*train, dev=dev)
    chosen = model.reranker_
    print(
        f"{name}: {len(train[0]):,} training lists of {K}, {len(chosen.coef_):,} features, "
        f"{time.process_time() - start:.0f} s; epsilon {chosen.epsilon_}, round "
        f"{chosen.best_round_}, savings {chosen.history_[-1].savings:.0f}"
    )
    lists, gold = model.candidates(test[0]), test[1]
    parses = {
        "base": [found[0] for found in lists],
        "reranked": [found[j] for found, j in zip(lists, chosen.predict(lists), strict=True)],
        "oracle": list(map(closest, gold, lists)),
    }
    print(f"  {len(gold):,} test sentences", *(f"{column:>13}" for column in COLUMNS))
    errors = {}
    for kind, trees in parses.items():
        scores = bracket_scores(gold, trees)
        errors[kind] = 1 - scores["f1"]
        print(f"  {kind:<20}", *(f"{scores[column]:>13.4f}" for column in COLUMNS))
    print(f"  error removed: {1 - errors['reranked'] / errors['base']:.1%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--base", choices=BASES)
    parser.add_argument("--every", type=int, default=1)
    given = parser.parse_args()
    gc.disable()  # Millions of tree nodes stay alive, and collections would only rescan them.
    splits = [
        short_sentences(given.data / "trees" / f"craft-{split}.trees.gz", every)
        for split, every in (("train", given.every), ("dev", 1), ("test", 1))
    ]
    for name in [given.base] if given.base else BASES:
        report(name, *splits)
        gc.collect()


if __name__ == "__main__":
    main()
