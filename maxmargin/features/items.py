"""CRFsuite-style items as sparse rows. An item is a list of feature strings, or a dict."""

from collections.abc import Mapping, Sequence
from functools import reduce
from numbers import Real
from operator import iadd
from typing import Any

import numpy as np

from maxmargin.features.arrays import MAX_FEATURE
from maxmargin.features.vocabulary import Vocabulary
from maxmargin.problem.blocks import Rows, starts

LISTS = (list, tuple, set, frozenset, np.ndarray)
# Items are read a few at a time, so that each string is still cached when it is read again.
_BATCH = 512


class BadItem(ValueError):
    """A fault in the item at `index`."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index, self.reason = index, reason

    def __str__(self) -> str:
        return f"item {self.index} {self.reason}"


def item_rows(items: Sequence[Any], vocabulary: Vocabulary, learn: bool) -> Rows:
    """One row per item. Unless `learn`, features that are not in the vocabulary are dropped.

    A string in a list is a feature of value 1. In a dict, a number is the value of its key, and
    anything else makes longer names: `{"w": "a"}` and `{"w": ["a"]}` give `w:a`, `{"w": {"a": 2}}`
    gives `w:a` the value 2, and a vector of numbers gives `w[0]`, `w[1]` and so on.
    """
    # One buffer that grows in place, where joining pieces would hold all of them twice.
    sizes, ids, values = np.empty(len(items), np.int64), bytearray(), {}
    for first in range(0, len(items), _BATCH):
        batch = items[first : first + _BATCH]
        plain = _plain(batch, vocabulary, learn)
        size, found, value = plain or _general(batch, first, vocabulary, learn)
        if value is not None and (value != 1).any():
            values[len(ids) // found.itemsize] = value
        sizes[first : first + _BATCH] = size
        ids += found.data
    rows = Rows(starts(sizes), np.frombuffer(ids, np.int32))
    if values:
        rows.values = np.ones(len(rows.indices))
        for first, value in values.items():
            rows.values[first : first + len(value)] = value
    return without_unknown(rows)


def without_unknown(rows: Rows) -> Rows:
    """The rows without their entries of index -1 or value 0."""
    keep = rows.indices >= 0
    if rows.values is not None:
        keep &= rows.values != 0
    dropped = np.flatnonzero(~keep)
    if not len(dropped):
        return rows
    indptr = rows.indptr - np.searchsorted(dropped, rows.indptr)
    return Rows(indptr, rows.indices[keep], None if rows.values is None else rows.values[keep])


_Batch = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # sizes, ids and values


def _plain(batch: Sequence[Any], vocabulary: Vocabulary, learn: bool) -> _Batch | None:
    """Lists of strings, or dicts of numbers, with no Python step per feature. Otherwise None."""
    kinds, values = set(map(type, batch)), None
    if kinds == {dict}:
        numbers: list[Any] = reduce(iadd, map(dict.values, batch), [])
        if not set(map(type, numbers)) <= {float, int, bool}:
            return None
        try:
            values = np.array(numbers, np.float64)
        except OverflowError:
            return None
        if not (np.abs(values) <= MAX_FEATURE).all():
            return None
    elif not kinds <= {list, tuple}:
        return None
    try:
        ids = vocabulary.ids(reduce(iadd, batch, []), learn)
    except TypeError:
        return None
    return np.fromiter(map(len, batch), np.int64, len(batch)), ids, values


def _general(batch: Sequence[Any], first: int, vocabulary: Vocabulary, learn: bool) -> _Batch:
    names: list[str] = []
    numbers: list[float] = []
    ends = np.zeros(len(batch) + 1, np.int64)
    vector_names: dict[tuple[str, int], list[str]] = {}

    def read(features: Any, prefix: str) -> None:
        if not isinstance(features, Mapping):
            for name in features:
                if not isinstance(name, str):
                    raise TypeError(f"has {name!r} among feature strings. Give strings only")
            ordered = sorted(features) if isinstance(features, set | frozenset) else features
            names.extend([prefix + name for name in ordered])
            numbers.extend([1.0] * len(features))
            return
        for key, value in features.items():
            if isinstance(value, str):
                names.append(f"{prefix}{key}:{value}")
                numbers.append(1.0)
            elif isinstance(value, float | int | Real | np.bool_):
                names.append(f"{prefix}{key}")
                numbers.append(float(value))
            elif (vector := _vector(value)) is not None:
                stem = (f"{prefix}{key}", len(vector))
                if stem not in vector_names:
                    vector_names[stem] = [f"{stem[0]}[{j}]" for j in range(len(vector))]
                names.extend(vector_names[stem])
                numbers.extend(vector.tolist())
            elif isinstance(value, (Mapping, *LISTS)):
                read(value, f"{prefix}{key}:")
            else:
                raise TypeError(
                    f"has {value!r} as the value of {key!r}. Give a number, a string, a vector, "
                    "a list of strings or a dict"
                )

    for k, item in enumerate(batch):
        if not isinstance(item, (Mapping, *LISTS)):
            reason = f"is of type {type(item).__name__}. Give a list of feature strings or a dict"
            raise BadItem(first + k, reason)
        try:
            read(item, "")
        except TypeError as error:
            raise BadItem(first + k, str(error)) from None
        except OverflowError:
            raise BadItem(first + k, f"has a value beyond {MAX_FEATURE:g}. Rescale it") from None
        ends[k + 1] = len(names)
    values = np.array(numbers, np.float64)
    if not (fits := np.abs(values) <= MAX_FEATURE).all():
        at = int(fits.argmin())
        reason = (
            f"has {values[at]} as the value of {names[at]!r}. Features must be finite, not NaN, "
            f"and within {MAX_FEATURE:g}"
        )
        raise BadItem(first + int(np.searchsorted(ends, at, "right")) - 1, reason)
    return np.diff(ends), vocabulary.ids(names, learn), values


def _vector(value: Any) -> np.ndarray | None:
    if isinstance(value, list | tuple) and all(isinstance(entry, Real) for entry in value):
        return np.array(value, np.float64)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.ravel()
    return None
