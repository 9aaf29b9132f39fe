"""A user's features for parts, as rows of numbers or as dicts, gathered over the examples."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.features.arrays import MAX_FEATURE
from maxmargin.problem.blocks import Rows, starts


class PartRows:
    """`columns` is what training found: the dicts' keys, or the rows' width. None learns it."""

    def __init__(self, columns: list[Any] | int | None) -> None:
        self._learn, self._pieces = columns is None, list[Any]()
        self._keys = (
            {key: k for k, key in enumerate(columns)} if isinstance(columns, list) else None
        )
        self._width = None if isinstance(columns, list) else columns

    @property
    def columns(self) -> list[Any] | int:
        return self.width if self._keys is None else list(self._keys)

    @property
    def width(self) -> int:
        return (self._width or 0) if self._keys is None else len(self._keys)

    def add_dicts(self, dicts: list[Any], name: Callable[[int], str]) -> None:
        if self._width is not None:
            raise _mixed("rows of numbers")
        self._keys = keys = self._keys or {}
        indptr, indices, values = [0], [], []
        for part, features in enumerate(dicts):
            if not isinstance(features, dict | Mapping):
                raise TypeError(f"the features of {name(part)} are not a dict.")
            for key, value in features.items():
                if isinstance(value, str):
                    key, value = f"{key}={value}", 1
                elif not (isinstance(value, _NUMBERS) and abs(float(value)) <= MAX_FEATURE):
                    raise ValueError(
                        f"feature {key!r} of {name(part)} is {value!r}. Give a string, or a "
                        "finite number that is not NaN."
                    )
                column = keys.setdefault(key, len(keys)) if self._learn else keys.get(key)
                if column is not None:
                    indices.append(column)
                    values.append(float(value))
            indptr.append(len(indices))
        shape = (len(dicts), max(len(keys), 1))
        self._pieces.append(sparse.csr_array((values, indices, indptr), shape=shape))

    def add_matrix(self, rows: Any) -> None:
        if self._keys is not None:
            raise _mixed("dicts")
        if self._width not in (None, rows.shape[1]):
            others = "example 0 has" if self._learn else "the model was trained on"
            raise ValueError(
                f"it has {rows.shape[1]} features per part, but {others} {self._width}. "
                "Give the same columns in every example."
            )
        self._width = rows.shape[1]
        self._pieces.append(rows)

    def drop_repeat(self) -> bool:
        """Forgets the last rows if they equal those before, and says whether it did."""
        if len(self._pieces) < 2 or not _equal(*self._pieces[-2:]):
            return False
        self._pieces.pop()
        return True

    def stacked(self) -> Rows:
        if not any(map(sparse.issparse, self._pieces)):
            return Rows.of(np.concatenate([np.empty((0, self.width)), *self._pieces]))
        pieces = [sparse.csr_array(piece) for piece in self._pieces]
        return Rows(
            starts(np.concatenate([np.diff(piece.indptr) for piece in pieces])),
            np.concatenate([piece.indices for piece in pieces]),
            np.concatenate([piece.data for piece in pieces]),
        )


_NUMBERS = (int, float, Real, np.bool_)  # The plain types come first, since they are quick to test.


def gathered(features: Any) -> Any:
    """Lists what a generator yields, and stacks sparse rows that come one for each part."""
    if isinstance(features, Iterator):
        features = list(features)
    if isinstance(features, list | tuple) and features and all(map(sparse.issparse, features)):
        return sparse.vstack([row.reshape((1, -1)) if row.ndim == 1 else row for row in features])
    return features


def as_dicts(features: Any, n_axes: int) -> list[Mapping[Any, Any]] | None:
    """The parts' dicts as one list, if that is what the features are."""
    if isinstance(features, np.ndarray) and features.dtype == object:
        features = features.tolist()
    for _ in range(n_axes):
        if not (isinstance(features, list | tuple) and features):
            return None
        if isinstance(features[0], Mapping):
            return list(features)
        if not isinstance(features[0], list | tuple) or not features[0]:
            return None
        if isinstance(features[0][0], Real):
            return None
        features = [item for row in features for item in row]
    return None


def _equal(one: Any, other: Any) -> bool:
    if one.shape != other.shape or type(one) is not type(other):
        return False
    if not sparse.issparse(one):
        return np.array_equal(one[:1], other[:1]) and np.array_equal(one, other)
    arrays = ("data", "indices", "indptr")
    return one.format == "csr" and all(
        np.array_equal(getattr(one, name), getattr(other, name)) for name in arrays
    )


def _mixed(kind: str) -> ValueError:
    return ValueError(f"other examples have {kind} as features. Use one kind for all.")
