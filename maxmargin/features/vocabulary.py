"""Numbers for millions of strings, found in compiled code, with the strings kept as names."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from maxmargin.features import _vocabulary_loops as loops
from structures._support.saving import Saveable

# Strings are joined this many at a time, so that their bytes stay in the processor's cache.
_BATCH = 1 << 14


class Vocabulary(Saveable, Sequence[str]):
    """Distinct strings, or distinct rows of integers, numbered in order of first sight.

    Keys are compared in full, so two never share a number. They are held as one array of bytes,
    and `vocabulary[i]` makes a string only when asked.
    """

    def __init__(self, strings: Sequence[str] = ()) -> None:
        self._size = 0
        self._store = np.zeros(1024, np.uint8)
        self._starts = np.zeros(65, np.int64)
        self._slots = np.zeros(128, np.int64)
        self.add(strings)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """The strings of all these."""
        whole = cls()
        for part in parts:
            whole.add(part[:])
        return whole

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return [self[k] for k in range(self._size)[i]]
        return self._key(i)[:-1].decode("utf-8", "surrogatepass")

    def joined(self) -> str:
        """All the strings, each followed by a zero character."""
        return self._store[: self._starts[self._size]].tobytes().decode("utf-8", "surrogatepass")

    def row(self, i: int) -> np.ndarray:
        """The row of integers that has this number."""
        return np.frombuffer(self._key(i), "<i4")

    def all_rows(self) -> np.ndarray:
        """Every `row`, if there is one and all are equally long."""
        return self._store[: self._starts[self._size]].view("<i4").reshape(self._size, -1)

    def add(self, strings: Sequence[str]) -> np.ndarray:
        """Each string's number. New strings get the next free ones."""
        return self.ids(strings, learn=True)

    def find(self, strings: Sequence[str]) -> np.ndarray:
        """Each string's number, or -1 if it is unknown."""
        return self.ids(strings, learn=False)

    def ids(self, strings: Sequence[str], learn: bool) -> np.ndarray:
        """`add` if `learn`, and otherwise `find`."""
        ids = np.empty(len(strings), np.int32)
        for first in range(0, len(strings), _BATCH):
            batch = strings if len(strings) <= _BATCH else strings[first : first + _BATCH]
            data = np.frombuffer(_encoded("\0" + "\0".join(batch) + "\0"), np.uint8)
            bounds = np.flatnonzero(data == 0) + 1
            if len(bounds) != len(batch) + 1:  # Some string holds the separator.
                bounds = np.cumsum([1] + [len(_encoded(string)) + 1 for string in batch])
            ids[first : first + _BATCH] = self._look_up(data, bounds, learn)
        return ids

    def add_rows(self, rows: np.ndarray) -> np.ndarray:
        """`add` for the rows of a matrix of 32-bit integers."""
        return self.row_ids(rows, learn=True)

    def find_rows(self, rows: np.ndarray) -> np.ndarray:
        """`find` for the rows of a matrix of 32-bit integers."""
        return self.row_ids(rows, learn=False)

    def row_ids(self, rows: np.ndarray, learn: bool) -> np.ndarray:
        """`add_rows` if `learn`, and otherwise `find_rows`."""
        data = np.ascontiguousarray(rows, "<i4").reshape(-1).view(np.uint8)
        return self._look_up(data, np.arange(len(rows) + 1) * (4 * rows.shape[1]), learn)

    def _key(self, i: int) -> bytes:
        i = range(self._size)[i]
        return self._store[self._starts[i] : self._starts[i + 1]].tobytes()

    def _look_up(self, data: np.ndarray, bounds: np.ndarray, learn: bool) -> np.ndarray:
        data = data.view()
        data.flags.writeable = False  # Numba would compile again for a writable array.
        hashes = loops.hash_keys(data, bounds)
        ids, k = np.empty(len(hashes), np.int32), 0
        while True:
            table = (self._slots, self._store, self._starts, self._size)
            done, self._size = loops.look_up(data, bounds[k:], hashes[k:], ids[k:], *table, learn)
            k += done
            if k == len(ids):
                return ids
            self._grow(int(bounds[k + 1] - bounds[k]))

    def _grow(self, length: int) -> None:
        """Makes room for one more key of this length."""
        if self._starts[self._size] + length > len(self._store):
            self._store = _longer(self._store, len(self._store) + length)
        if self._size + 1 == len(self._starts):
            self._starts = _longer(self._starts, self._size)
            old, self._slots = self._slots, np.zeros(4 * self._size, np.int64)
            loops.move_slots(old, self._slots)

    def _saved(self) -> dict[str, Any]:
        lengths = np.diff(self._starts[: self._size + 1])
        lengths = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
        return {"keys": self._store[: self._starts[self._size]], "lengths": lengths}

    @classmethod
    def _restored(cls, saved: dict[str, Any]) -> Self:
        keys, lengths = np.ascontiguousarray(saved["keys"]), np.asarray(saved["lengths"])
        if keys.dtype != np.uint8 or keys.ndim != 1 or lengths.ndim != 1:
            raise ValueError("a vocabulary must be a list of bytes and a list of lengths")
        bounds = np.concatenate([[0], np.cumsum(lengths.astype(np.int64))])
        if bounds[-1] != len(keys) or (bounds[1:] < bounds[:-1]).any():
            raise ValueError("the lengths of a vocabulary's keys do not add up to its bytes")
        vocabulary = cls()
        vocabulary._look_up(keys, bounds, learn=True)
        if len(vocabulary) != len(lengths):
            raise ValueError("a vocabulary repeats a key")
        return vocabulary

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restored, (self._saved(),)


def _longer(array: np.ndarray, by: int) -> np.ndarray:
    """The new zeros take no memory until they are written."""
    longer = np.zeros(len(array) + by, array.dtype)
    longer[: len(array)] = array
    return longer


def _encoded(string: str) -> bytes:
    return string.encode("utf-8", "surrogatepass")
