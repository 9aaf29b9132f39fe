"""BLEU for one sentence."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_ORDERS = range(1, 5)
_Tokens = tuple[str, ...]


def sentence_bleu(
    candidate: str | Sequence[str], references: str | Sequence[str | Sequence[str]]
) -> float:
    """BLEU up to 4-grams, with one added to the matches and totals of all but single words.

    A sentence is a list of tokens, or a string that is split at white space. `references` is one
    string or a list of sentences. The brevity penalty takes the reference closest in length.
    """
    words = _tokens(candidate)
    wanted = tuple(map(_tokens, [references] if isinstance(references, str) else references))
    if not wanted:
        raise ValueError("BLEU needs at least one reference.")
    matches = dict.fromkeys(_ORDERS, 1) | {1: 0}
    for ngram, count in (_ngrams(words) & _most_ngrams(wanted)).items():
        matches[len(ngram)] += count
    if not matches[1]:
        return 0.0
    totals = {n: max(len(words) - n + 1, 0) + (n > 1) for n in _ORDERS}
    length = min(map(len, wanted), key=lambda n: (abs(n - len(words)), n))
    precision = sum(math.log(matches[n] / totals[n]) for n in _ORDERS) / len(_ORDERS)
    return math.exp(precision + min(0, 1 - length / len(words)))


def _tokens(sentence: str | Sequence[str]) -> _Tokens:
    return tuple(sentence.split() if isinstance(sentence, str) else sentence)


def _ngrams(words: _Tokens) -> Counter[_Tokens]:
    return Counter(words[k : k + n] for n in _ORDERS for k in range(len(words) - n + 1))


@lru_cache(maxsize=8)  # A list's candidates come in a row, with the same references.
def _most_ngrams(references: tuple[_Tokens, ...]) -> Counter[_Tokens]:
    most: Counter[_Tokens] = Counter()
    for reference in references:
        most |= _ngrams(reference)
    return most
