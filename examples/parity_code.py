"""A feature and a loss that do not factor, used by enumerating every output.

Usage: python examples/parity_code.py

Words of 6 bits with an even number of ones arrive through noise. Parity depends on all the bits at
once, so a chain cannot score it, and "the whole word is right" is no sum over parts either. With
only 64 outputs, each can be a candidate with any features and any quality.
"""

import numpy as np

from maxmargin import StructuredSVM
from maxmargin.tasks import Reranking, Tagging
from structures import Chain

N_BITS = 6
CHAIN = Chain(N_BITS, 2)
WORDS = np.array([CHAIN.decode(z) for z in CHAIN.outputs()])


def transmit(n, rng):
    sent = rng.choice(WORDS[WORDS.sum(axis=1) % 2 == 0], n)
    return 2.0 * sent - 1 + rng.normal(scale=0.6, size=sent.shape), sent


def candidates(signal):
    """For every word: its agreement with the signal, and three guesses at a rule for all bits."""
    ones = WORDS.sum(axis=1)
    return np.column_stack([(2 * WORDS - 1) @ signal, ones % 2, ones % 3 == 0, ones > N_BITS / 2])


def main():
    rng = np.random.default_rng(0)
    (signals, sent), (new_signals, new_sent) = transmit(300, rng), transmit(1000, rng)

    chain = StructuredSVM(Tagging(), C=0.1, tol=0.01).fit(signals[:, :, None], sent)
    by_chain = np.array(chain.predict(new_signals[:, :, None]))

    # Quality is 1 for the word that was sent and 0 for all others: the 0/1 loss.
    X, Y = [candidates(s) for s in signals], [(word == WORDS).all(axis=1) for word in sent]
    ranker = StructuredSVM(Reranking(), C=0.1, tol=0.01).fit(X, Y)
    by_ranker = WORDS[ranker.predict([candidates(s) for s in new_signals])]

    print("Whole words right, of 1,000")
    for name, found in (("chain", by_chain), ("enumerated", by_ranker)):
        print(f"  {name:<11} {(found == new_sent).all(axis=1).mean():.1%}")
    print("\nWeights")
    names = ("agreement", "odd number of ones", "a multiple of three", "mostly ones")
    for name, weight in zip(names, ranker.coef_, strict=True):
        print(f"  {weight:+.2f}  {name}")


if __name__ == "__main__":
    main()
