"""Gold outputs that are known only in part."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

_NO_CELLS = np.empty(0, np.int64)
_OPEN = {type(None), set, frozenset}  # the types of a label that is not settled


@dataclass(frozen=True, eq=False)
class Partial:
    """In place of `Y[i]`: all that is known of that output.

    `known` is the task's pins, as `predict` takes them. For your own structure it is an array
    over the parts: 1 for a part that the output has, 0 for one that it lacks, and NaN for unknown.
    None means that nothing is known.
    """

    known: Any


class Known(NamedTuple):
    """What a partial output settles: no completion uses `barred`, and all use `needed`.

    Where an output takes one label at each of some sites, `site` gives the site of any cell that
    bears the loss. A barred label then costs what it would in place of an allowed one.
    """

    barred: np.ndarray
    needed: np.ndarray = _NO_CELLS
    site: Callable[[np.ndarray], np.ndarray] | None = None


def is_open(label: Any) -> bool:
    """Whether this is None or a set of labels."""
    return type(label) in _OPEN


def has_open(labels: Any) -> bool:
    """Whether a list, a dict or an array of labels holds None or a set."""
    if not _of_objects(labels):
        return False
    labels = labels.values() if isinstance(labels, Mapping) else labels
    return not _OPEN.isdisjoint(map(type, labels))


def mark_open_lists(Y: Sequence[Any]) -> Sequence[Any]:
    """Y with a `Partial` for each list of labels that holds None or a set."""
    if isinstance(Y, np.ndarray) and Y.dtype != object:
        return Y
    kinds = set(map(type, Y))
    if kinds == {list} and _OPEN.isdisjoint(map(type, chain.from_iterable(Y))):
        return Y
    if kinds == {np.ndarray} and not any(y.dtype.hasobject for y in Y):
        return Y
    return [Partial(y) if has_open(y) else y for y in Y]


def pinned_labels(pins: Any) -> Iterable[Any]:
    """The labels that pins name, however they are nested."""
    if isinstance(pins, Mapping):
        pins = list(pins.values())
    elif hasattr(pins, "tolist"):
        pins = pins.tolist()
    if isinstance(pins, list | tuple | set | frozenset):
        return chain.from_iterable(map(pinned_labels, pins))
    return () if pins is None else (pins,)


def _of_objects(labels: Any) -> bool:
    if isinstance(labels, list | tuple | Mapping):
        return True
    return getattr(labels, "dtype", None) == np.dtype(object) and np.ndim(labels) == 1
