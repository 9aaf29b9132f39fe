"""Features of a generated text, and of how it covers its input."""

import re
from collections import Counter
from functools import lru_cache
from typing import Any

_TOKEN = re.compile(r"<[^<>\s]+>|\w+(?:'\w+)?|[^\w\s]")
_SLOT = re.compile(r"([^,\[\]]+)\[([^\[\]]*)\]")
_SENTENCE_END = re.compile(r"[.!?。]+(?:\s|$)")
_FLAGS = ("yes", "no", "true", "false", "")  # Values that a text expresses in other words.
_MOST = 40  # Counts above this look alike.


def text_features(source: Any, text: str) -> list[str]:
    """Binary features: word n-grams, length, repetition, casing, and what the text leaves out.

    An input such as `name[Aromi], area[riverside]`, or a dict, is read as slots, and their values
    are masked in the n-grams. Of any other string, only the words count.
    """
    if not isinstance(text, str):
        raise TypeError(f"text features need strings, but a candidate is {type(text).__name__}.")
    if isinstance(source, dict):
        source = ", ".join(f"{slot}[{value}]" for slot, value in source.items())
    source = source if isinstance(source, str) else ""
    masked, missing, features = text.lower(), 0, []
    for slot, value, pattern in _slots(source):
        masked, n_found = (masked, 1) if value in _FLAGS else pattern.subn(f" <{slot}> ", masked)
        if not n_found:
            missing += 1
            features += [f"missing {slot}", f"missing {slot}={value}"]
        elif n_found > 1:
            features.append(f"repeated {slot}")
    words = ["<s>", *_TOKEN.findall(masked), "</s>"]
    for n in (1, 2, 3):
        ngrams = Counter(" ".join(words[k : k + n]) for k in range(len(words) - n + 1))
        features += [f"{n}-gram {ngram}" for ngram in ngrams]
        features += _at_least(f"repeated {n}-grams", ngrams.total() - len(ngrams))
    features += _at_least("missing slots", missing)
    features += _at_least("words/4", len(words) // 4)
    features += _at_least("sentences", len(_SENTENCE_END.findall(text)))
    if source and not _slots(source):
        features += _at_least("missing words", len(set(_TOKEN.findall(source.lower())) - {*words}))
    for name, holds in (
        ("starts in lower case", text[:1].islower()),
        ("all lower case", text.islower()),
        ("space before punctuation", re.search(r"\s[.,!?]", text)),
    ):
        if holds:
            features.append(name)
    return features


@lru_cache(maxsize=8)  # A list's candidates come in a row, with the same input.
def _slots(source: str) -> list[tuple[str, str, re.Pattern[str]]]:
    """Each slot, its value and a pattern that finds it, longest value first."""
    pairs = [("_".join(s.split()), v.strip().lower()) for s, v in _SLOT.findall(source)]
    return [
        (slot.replace("\\", ""), value, re.compile(rf"(?<![\w<]){re.escape(value)}(?![\w>])"))
        for slot, value in sorted(pairs, key=lambda pair: -len(pair[1]))
    ]


def _at_least(name: str, count: int) -> list[str]:
    return [f"{name} >= {k}" for k in range(1, min(count, _MOST) + 1)]
