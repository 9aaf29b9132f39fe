"""Label sequences, scored by single labels and by neighbouring pairs and triples."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from structures.base import Structure
from structures.catalog import _chain_loops as loops
from structures.decoder import Decoder
from structures.errors import InvalidOutput, TooLarge
from structures.loop import Loop

if TYPE_CHECKING:
    from structures.polytope import Polytope

MAX_ENTRIES = 100_000_000  # in any one array of scores or of a dynamic program
MAX_POLYTOPE_PARTS = 20_000_000
_KINDS = ("label", "pair", "triple")


class Chain(Structure):
    """All ways to give each of n positions one of `n_labels` labels.

    An output is an array of label ids. The parts are (position, label) in C order, then
    (position, label, next label), then, if `order=2`, the same for three labels in a row.

    `allowed` is a boolean matrix with `n_labels + 1` rows and columns, which says whether the
    column's label may follow the row's. Its last row stands for the start of the sequence, and
    its last column for the end.

    Of outputs with equal scores, the one with the smaller last label comes first, then the one
    with the smaller label before that, and so on. `argmax` and `topk` both keep to this order.

    >>> chain = Chain(2, 2)
    >>> chain.decode(chain.argmax([3, 0, 0, 1] + [2, 0, 0, 2]))
    array([0, 0])
    """

    def __init__(self, n: int, n_labels: int, order: int = 1, *, allowed: Any = None) -> None:
        self.n, self.n_labels = whole(n, "n", 0), whole(n_labels, "n_labels", 1)
        if order not in (1, 2):
            raise ValueError(f"order must be 1 or 2, but is {order!r}.")
        self.order = int(order)
        self.allowed = None if allowed is None else np.array(allowed, dtype=bool)
        if self.allowed is not None and self.allowed.shape != (self.n_labels + 1,) * 2:
            raise ValueError(
                f"allowed has shape {self.allowed.shape}, but needs {(self.n_labels + 1,) * 2}: "
                "labels by next labels, with a last row for the start and column for the end."
            )
        # For labels, pairs and triples: at how many positions, and how many at each.
        self._kinds = [
            (max(self.n - k, 0), self.n_labels ** (k + 1)) for k in range(self.order + 1)
        ]
        self.n_parts = sum(positions * width for positions, width in self._kinds)
        if max(self.n, self.n_labels) * self.n_labels**self.order > MAX_ENTRIES:
            raise TooLarge(
                f"A chain of order {order} with {n:,} positions and {n_labels:,} labels needs more "
                f"than MAX_ENTRIES = {MAX_ENTRIES:,} scores. Split it, or use fewer labels."
            )

    def __repr__(self) -> str:
        order = "" if self.order == 1 else ", order=2"
        allowed = "" if self.allowed is None else ", allowed=..."
        return f"Chain({self.n}, {self.n_labels}{order}{allowed})"

    @cached_property
    def part_names(self) -> Sequence[str]:
        """Such as `label[2,0]`, and `pair[2,0,1]` for label 0 at position 2 and 1 after it."""
        return self._named_parts([str(label) for label in range(self.n_labels)])

    def polytope(self) -> Polytope:
        """A unit flow along the chain: each pair or triple agrees with what it overlaps."""
        from structures.polytope import Polytope

        if self.n_parts > MAX_POLYTOPE_PARTS:
            raise TooLarge(
                f"The polytope of {self!r} has {self.n_parts:,} parts, and MAX_POLYTOPE_PARTS is "
                f'{MAX_POLYTOPE_PARTS:,}. Use argmax, or solver="smo", which need no polytope.'
            )
        size, all_names = self.n_labels, self.part_names
        parts = sparse.eye_array(self.n_parts, format="csr")
        rows = [_sums(parts, np.arange(size)[None])] if self.n else [parts]
        names = ["one_first_label"] if self.n else []
        ids = self._part_ids()
        for short, long in zip(ids, ids[1:], strict=False):
            width = short.shape[1]
            sides = {
                "leave": (short[:-1], long.reshape(-1, width, size)),
                "enter": (short[1:], long.reshape(-1, size, width).swapaxes(1, 2)),
            }
            for side, (totals, terms) in sides.items():
                rows.append(_sums(parts, terms.reshape(-1, size)) - parts[totals.ravel()])
                names += [f"{side}_{all_names[part]}" for part in totals.ravel()]
        if len(forbidden := self._forbidden_parts()):
            rows.append(_sums(parts, forbidden[None]))
            names.append("only_allowed_pairs")
        b_eq = (np.arange(len(names)) == 0).astype(np.float64)
        A_eq = sparse.vstack(rows, format="csr")
        return Polytope(A_eq=A_eq, b_eq=b_eq, part_names=all_names, eq_names=names)

    def decode(self, z: Any) -> np.ndarray:
        """The label at each position."""
        tokens = np.ravel(z)[: self.n * self.n_labels]
        return tokens.reshape(self.n, self.n_labels).argmax(axis=1)

    def topk(self, scores: Any, k: int) -> list[np.ndarray]:
        """The k best outputs' parts, or all if there are fewer. See the class for ties."""
        paths = self._best_paths(self._flat_scores(scores), self._own_loop(), k)
        return [self._indicator(path) for path in paths]

    def outputs(self) -> Iterator[np.ndarray]:
        """The parts of every output, with the last label changing fastest."""
        if self.allowed is None:
            return map(self._indicator, product(range(self.n_labels), repeat=self.n))
        return map(self._indicator, self._allowed_paths(self.allowed))

    def count(self) -> int:
        """The number of outputs."""
        if self.allowed is None or self.n == 0:
            return self.n_labels**self.n
        steps = self.allowed.astype(np.int64).astype(object)  # Python integers never overflow.
        ways = steps[-1, :-1]
        for _ in range(self.n - 1):
            ways = ways @ steps[:-1, :-1]
        return int(ways @ steps[:-1, -1])

    def _own_loop(self) -> Loop:
        return self._viterbi(tied=False)

    def _indicator(self, output: Any) -> np.ndarray:
        z = np.zeros(self.n_parts)
        z[_cells(self._labels(output), self._own_loop())] = 1
        return z

    def _fault(self, z: np.ndarray) -> str | None:
        labels = self.decode(z)
        if not np.array_equal(self._indicator(labels), z):
            return super()._fault(z)
        return self._illegal_step(labels, range(self.n_labels))

    def _sum_product(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        return _sum_product(scores, self._own_loop())

    def _key(self) -> Hashable:
        allowed = None if self.allowed is None else self.allowed.tobytes()
        return type(self), self.n, self.n_labels, self.order, allowed

    def _viterbi(self, tied: bool) -> Loop:
        ints = np.array([self.n, self.n_labels, self.order, tied], np.int64)
        function = loops.viterbi if self.order == 1 else loops.viterbi_second_order
        loop = Loop(function, ints, sum(positions for positions, _ in self._kinds))
        if self.allowed is None:
            return loop
        allowed = [self.allowed[:-1, :-1].ravel(), self.allowed[-1, :-1], self.allowed[:-1, -1]]
        return loop._replace(reals=np.where(np.concatenate(allowed), 0.0, -np.inf))

    def _labels(self, output: Any) -> np.ndarray:
        labels = np.asarray(output)
        if labels.shape != (self.n,):
            raise ValueError(
                f"the output has shape {labels.shape}, but must be {self.n} labels, one a position"
            )
        if labels.dtype.kind not in "biuf" or not set(labels.tolist()) <= set(range(self.n_labels)):
            raise ValueError(f"labels must be whole numbers from 0 to {self.n_labels - 1}")
        return labels.astype(np.int64)

    def _illegal_step(self, labels: np.ndarray, names: Sequence[Any]) -> str | None:
        """The first place where the labels break `allowed`, in words."""
        if self.allowed is None or self.n == 0:
            return None
        path = np.concatenate([[-1], labels, [-1]])
        legal = self.allowed[path[:-1], path[1:]]
        if legal.all():
            return None
        t = int(legal.argmin())
        if t == self.n:
            rule = f"label {names[labels[-1]]} may not come last"
        elif t == 0:
            rule = f"label {names[labels[0]]} may not come first"
        else:
            rule = f"label {names[labels[t]]} at position {t} may not follow {names[labels[t - 1]]}"
        return f"{rule} (row only_allowed_pairs)"

    def _named_parts(self, names: Sequence[str]) -> list[str]:
        parts: list[str] = []
        for k, (positions, _) in enumerate(self._kinds):
            runs = [",".join(run) for run in product(names, repeat=k + 1)] if positions else []
            parts += [f"{_KINDS[k]}[{t},{run}]" for t in range(positions) for run in runs]
        return parts

    def _part_ids(self) -> list[np.ndarray]:
        """The numbers of the label, pair and triple parts, each with a row per position."""
        ends = np.cumsum([positions * width for positions, width in self._kinds])
        pieces = np.split(np.arange(self.n_parts), ends[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self._kinds, strict=True)]

    def _forbidden_parts(self) -> np.ndarray:
        if self.allowed is None or self.n == 0:
            return np.empty(0, np.int64)
        (labels, pairs, *_), barred = self._part_ids(), ~self.allowed
        ends = np.union1d(labels[0, barred[-1, :-1]], labels[-1, barred[:-1, -1]])
        return np.concatenate([ends, pairs[:, barred[:-1, :-1].ravel()].ravel()])

    def _allowed_paths(self, allowed: np.ndarray) -> Iterator[list[int]]:
        # can_end[k] marks the labels that can be followed by exactly k more.
        can_end = [allowed[:-1, -1]]
        for _ in range(self.n - 1):
            can_end.append(allowed[:-1, :-1] @ can_end[-1])
        stack: list[list[int]] = [[]]
        while stack:
            path = stack.pop()
            if len(path) == self.n:
                yield path
                continue
            onward = allowed[path[-1] if path else -1, :-1] & can_end[self.n - len(path) - 1]
            stack += [[*path, label] for label in np.flatnonzero(onward)[::-1]]

    def _best_paths(self, table: np.ndarray, loop: Loop, k: int) -> np.ndarray:
        k = min(whole(k, "k", 0), self.n_labels ** min(self.n, 64))
        if self.n == 0 or k == 0:
            return np.empty((k, self.n), np.int32)
        if self.n * self.n_labels**self.order * k > MAX_ENTRIES:
            raise TooLarge(
                f"The {k:,} best outputs of {self!r} need more than MAX_ENTRIES = "
                f"{MAX_ENTRIES:,} backpointers. Ask for fewer."
            )
        return loops.k_best(table, loop.ints, loop.reals, k)


class ChainDecoder(Decoder):
    """A chain whose positions share one table of label pairs, and one of triples.

    The cells are tokens by labels, which bear the loss, then the pairs, then the triples.
    """

    structure: Chain

    def __init__(self, structure: Chain) -> None:
        if not isinstance(structure, Chain):
            raise TypeError(f"A ChainDecoder needs a Chain, not {type(structure).__name__}.")
        super().__init__(structure)
        tokens = structure.n * structure.n_labels
        self.n_cells = tokens + sum(width for _, width in structure._kinds[1:])
        self.loss_cells = (0, tokens)
        self._viterbi = structure._viterbi(tied=True)

    def matrix(self) -> sparse.csr_array:
        n_parts, first = self.structure.n_parts, self.loss_cells[1]
        if n_parts > MAX_ENTRIES:
            raise TooLarge(
                f"{self.structure!r} has {n_parts:,} parts, too many to list: MAX_ENTRIES is "
                f"{MAX_ENTRIES:,}. Training with smo and prediction do not need them."
            )
        cells = [np.arange(first)]
        for positions, width in self.structure._kinds[1:]:
            cells.append(np.tile(np.arange(first, first + width), positions))
            first += width
        entries = (np.ones(n_parts), np.concatenate(cells), np.arange(n_parts + 1))
        return sparse.csr_array(entries, (n_parts, self.n_cells))

    def cells(self, output: Any) -> np.ndarray:
        chain = self.structure
        labels = chain._labels(output)
        if fault := chain._illegal_step(labels, range(chain.n_labels)):
            raise InvalidOutput(fault)
        return _cells(labels, self._viterbi)

    def output(self, cells: np.ndarray) -> np.ndarray:
        tokens = np.sort(cells[cells < self.loss_cells[1]])
        return tokens.astype(np.int64) % self.structure.n_labels

    def nearest(self, output: Any) -> np.ndarray:
        table = np.zeros(self.n_cells)
        table[_cells(self.structure._labels(output), self._viterbi)[: self.structure.n]] = 1
        return self.output(self.argmax(table))

    def loop(self, relax: bool) -> Loop:
        return self._viterbi

    def topk(self, table: np.ndarray, k: int) -> list[np.ndarray]:
        table = np.require(table, np.float64, ["C", "W"])
        paths = self.structure._best_paths(table, self._viterbi, k)
        return [_cells(path, self._viterbi) for path in paths]

    def sum_product(self, table: np.ndarray) -> tuple[float, np.ndarray]:
        return _sum_product(np.require(table, np.float64, ["C", "W"]), self._viterbi)


def whole(value: Any, name: str, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, but is {value!r}.")
    return int(value)


def _cells(labels: np.ndarray, loop: Loop) -> np.ndarray:
    cells = np.empty(loop.max_cells, np.int32)
    cells[: len(labels)] = labels
    loops.write_cells(loop.ints, cells)
    return cells


def _sum_product(table: np.ndarray, loop: Loop) -> tuple[float, np.ndarray]:
    expected = np.zeros(len(table))
    if loop.max_cells == 0:
        return 0.0, expected
    log_partition = loops.forward_backward(table, loop.ints, loop.reals, expected)
    if log_partition == -np.inf:
        raise ValueError(
            "No output of this Chain is left: each has a part whose score is -inf. Forbid or "
            "pin fewer parts."
        )
    return float(log_partition), expected


def _sums(parts: sparse.csr_array, terms: np.ndarray) -> sparse.csr_array:
    """A row for each row of `terms`, that adds up the parts which it lists."""
    starts = np.arange(len(terms) + 1) * terms.shape[1]
    entries = (np.ones(terms.size), terms.ravel(), starts)
    return sparse.csr_array(entries, (len(terms), parts.shape[1]))
