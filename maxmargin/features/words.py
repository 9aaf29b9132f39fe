"""Views of a word that work in any script: lower case, shape and affixes."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from maxmargin.features.vocabulary import Vocabulary

VIEWS = "word, x, lower, shape, prefixN or suffixN"


class _Classes(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        by_case = {"Lu": "X", "Lt": "X", "Ll": "x"}
        self[code] = by_case.get(category) or {"L": "c", "N": "d", "M": ""}.get(
            category[0], chr(code)
        )
        return self[code]


_CLASSES = _Classes()


def shape(word: str) -> str:
    """X for a run of capitals, x of small letters, c of caseless ones and d of digits.

    >>> shape("McDonald's"), shape("3.14"), shape("東京")
    ("XxXx'x", 'd.d', 'c')
    """
    return "".join([kind for kind, _ in groupby(word.translate(_CLASSES))])


def view(name: str) -> Callable[[str], str]:
    """The function that a template's name stands for. Affixes are in lower case."""
    plain: dict[str, Callable[[str], str]] = {"word": str, "lower": str.lower, "shape": shape}
    if name in plain:
        return plain[name]
    if affix := re.fullmatch(r"(prefix|suffix)([1-9][0-9]?)", name):
        cut = slice(int(affix[2])) if affix[1] == "prefix" else slice(-int(affix[2]), None)
        return lambda word: word.lower()[cut]
    raise ValueError(f"{name!r} is no view of a word. Use {VIEWS}")


def distinct(strings: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct strings in order of first sight, and each string's index among them."""
    seen = Vocabulary()
    index = seen.add(strings)
    firsts = np.searchsorted(np.maximum.accumulate(index), np.arange(len(seen), dtype=np.int32))
    return [strings[i] for i in firsts.tolist()], index
