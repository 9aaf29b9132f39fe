"""Learns from people's ratings which of several generated sentences to say.

Usage: python examples/rated_generation.py DATA

The texts describe restaurants, and come from the E2E challenge with their ratings from 0 to 100.
"""

import sys
from pathlib import Path

from maxmargin import Boosting
from maxmargin.io import read_ratings
from maxmargin.metrics import ranking_scores
from maxmargin.tasks import Reranking


def main(data):
    train = read_ratings(data / "nlg" / "e2e-quality-train.tsv.gz")
    test = read_ratings(data / "nlg" / "e2e-quality-test.tsv.gz")

    # Many texts tie at 100, so every ordered pair teaches more than the best against the rest.
    model = Boosting(
        Reranking(features="text"), n_rounds=300, epsilon=0.5, pairs="all", pair_weights="quality"
    ).fit(train.X, train.Y)

    found = ranking_scores(test.Y, [model.scores(texts) for texts in test.X])
    print(f"Mean rating of the chosen text, over {len(test)} test inputs")
    for name, key in (
        ("random", "random"),
        ("boosted", "top_quality"),
        ("best possible", "oracle"),
    ):
        print(f"  {name:<14} {found[key]:.1f}")

    print("\nThe first features chosen")
    for name, weight in model.chosen_features()[:10]:
        print(f"  {weight:+.2f}  {name}")

    texts, ratings = test.X[-1], test.Y[-1]
    print(f"\n{texts.input}")
    for j, score in model.predict_topk([texts], 3)[0]:
        print(f"  score {score:+.2f}, rated {ratings[j]:3.0f}: {texts[j]}")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) > 1 else sys.exit(__doc__)
