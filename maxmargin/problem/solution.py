"""What a solver returns: weights, the alphas behind them, and a certificate."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np

from maxmargin.problem.blocks import starts
from maxmargin.problem.ragged import Ragged
from structures._support.saving import LazyList, Saveable
from structures.core.decoder import Decoder


class Status(StrEnum):
    """Why a solver stopped. Only `optimal` says that the gap is within `tol`."""

    OPTIMAL = "optimal"
    MAX_ITER = "max_iter"
    MAX_TIME = "max_time"
    EARLY_STOPPED = "early_stopped"
    INTERRUPTED = "interrupted"
    INACCURATE = "inaccurate"


class NotSeparable(ValueError):
    """No w meets a hard margin. `proof` has alphas whose sum of alpha d is 0, at positive loss."""

    proof: Support


def relative_gap(primal: float, dual: float) -> float:
    if primal == np.inf:
        return 1.0
    return 0.0 if primal == 0 else max(0.0, (primal - dual) / primal)


@dataclass(frozen=True)
class Pass(Saveable):
    """The state after one oracle pass.

    Where `certified` is false, `primal` and so `gap` are estimates, summed while w was moving.
    """

    iteration: int
    time: float
    primal: float
    dual: float
    gap: float
    certified: bool
    dev_score: float | None = None


@dataclass(eq=False)
class Support(Saveable):
    """Outputs other than gold with their alphas, in order of example.

    Gold uses the cells `cells[k]` more than output k does, by the matching `values`. Its d is
    the features of that difference, times its `scale` if there are any.
    """

    example: np.ndarray
    alpha: np.ndarray
    loss: np.ndarray
    margin: np.ndarray
    cells: Ragged
    values: np.ndarray
    scale: np.ndarray | None = None

    def __post_init__(self) -> None:
        by_output = self.example, self.alpha, self.loss, self.margin, self.cells, self.scales
        lengths = {len(each) for each in cast(tuple[Sized, ...], by_output)}
        if len(lengths) > 1 or len(self.values) != len(self.cells.flat):
            raise ValueError("the support vectors' arrays differ in length")

    def __len__(self) -> int:
        return len(self.example)

    @property
    def scales(self) -> np.ndarray:
        """What multiplies each output's margin in its constraint."""
        return np.broadcast_to(1.0, len(self.example)) if self.scale is None else self.scale

    @property
    def scaled_values(self) -> np.ndarray:
        return self.values if self.scale is None else self.values * self.scale[self.cells.owners()]

    def products(self, table: Callable[[int], np.ndarray]) -> np.ndarray:
        """Gold's total over its example's table, minus each output's."""
        cells, terms = self.cells, np.empty(len(self.values))
        examples, first = np.unique(self.example, return_index=True)
        bounds = pairwise([*cells.start[first].tolist(), len(terms)])
        for i, (start, end) in zip(examples.tolist(), bounds, strict=True):
            terms[start:end] = table(i)[cells.flat[start:end]]
        return np.bincount(cells.owners(), terms * self.values, len(self)).astype(np.float64)

    def difference(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The cells in which output k differs from gold, and gold's excess in each."""
        return self.cells[k], self.values[self.cells.start[k] : self.cells.start[k + 1]]

    def with_fractions(self) -> np.ndarray:
        """The outputs that differ from gold by other than whole numbers."""
        pieces = np.array_split(self.values, 16)  # A copy of all would set the fit's peak memory.
        odd = np.flatnonzero(np.concatenate([piece - np.rint(piece) != 0 for piece in pieces]))
        return np.unique(np.searchsorted(self.cells.start, odd, "right") - 1)

    def is_relaxed(self, decoder: Callable[[int], Decoder], seen: bool = False) -> bool:
        """Whether an output is a fractional point. `seen` says that a pass met a fraction."""
        suspects = self.with_fractions().tolist()
        found = (decoder(self.example[k]).is_fractional(*self.difference(k)) for k in suspects)
        return (seen and decoder(0).lists_cells) or any(found)

    def of_example(self, i: int) -> range:
        return range(*np.searchsorted(self.example, [i, i + 1]))

    def take(self, outputs: np.ndarray) -> Support:
        return Support(
            self.example[outputs],
            self.alpha[outputs],
            self.loss[outputs],
            self.margin[outputs],
            self.cells.take(outputs),
            self.values[self.cells.positions(outputs)],
            None if self.scale is None else self.scale[outputs],
        )

    def within(self, budget: np.ndarray) -> Support:
        """The outputs with positive alpha, scaled down where an example's exceed its budget."""
        alpha = np.where(np.isfinite(self.alpha), np.maximum(self.alpha, 0), 0)
        total = np.bincount(self.example, alpha, len(budget))
        over = total > budget
        alpha = alpha * np.divide(budget, total, out=np.ones(len(budget)), where=over)[self.example]
        return replace(self, alpha=alpha).take(np.flatnonzero(alpha > 0))

    @classmethod
    def of(
        cls, examples: Sequence[int], alphas: Sequence[float], differences: Sequence[np.ndarray]
    ) -> Support:
        """From a dense difference over the cells for each output, without losses or margins."""
        n, cells = len(examples), Ragged.of([np.flatnonzero(d) for d in differences])
        values = np.concatenate([np.empty(0), *(d[d != 0] for d in differences)])
        arrays = np.array(examples, np.int64), np.array(alphas, float), np.zeros(n), np.zeros(n)
        return cls(*arrays, cells, values)

    @classmethod
    def joined(cls, pieces: Sequence[Support]) -> Support:
        """Several in one. Their examples must already be numbered as in the whole."""
        example, alpha, loss, margin, values = (
            np.concatenate([getattr(piece, name) for piece in pieces])
            for name in ("example", "alpha", "loss", "margin", "values")
        )
        sizes = np.concatenate([piece.cells.sizes for piece in pieces])
        cells = Ragged(starts(sizes), np.concatenate([piece.cells.flat for piece in pieces]))
        scaled = any(piece.scale is not None for piece in pieces)
        scale = np.concatenate([piece.scales for piece in pieces]) if scaled else None
        whole = cls(example, alpha, loss, margin, cells, values, scale)
        return whole.take(np.argsort(example, kind="stable"))


@dataclass(eq=False)
class Alphas(Saveable):
    """A point of the dual, with what it takes to read its outputs without the training inputs.

    Example i's alphas sum to `budget[i]`, and its gold output holds what `support` leaves over.
    """

    support: Support
    budget: np.ndarray
    gold: Ragged
    decoders: Sequence[Decoder]
    which: np.ndarray

    def __post_init__(self) -> None:
        example, n = self.support.example, len(self.which)
        fits = len(self.budget) == len(self.gold) == n and (np.diff(example) >= 0).all()
        if not (fits and _within(example, n)):
            raise ValueError("the support vectors do not fit their examples")

    def _saved(self) -> dict[str, Any]:
        # A parser has a decoder for each sentence, and prediction needs none of them.
        return {**super()._saved(), "decoders": LazyList(lambda: list(self.decoders))}

    @classmethod
    def _restored(cls, saved: dict[str, Any]) -> Self:
        alphas, unchecked = cls(**saved), saved["decoders"]
        alphas.decoders = LazyList(lambda: alphas._checked(list(unchecked)))
        return alphas

    def _checked(self, decoders: list[Decoder]) -> list[Decoder]:
        fits = all(isinstance(decoder, Decoder) for decoder in decoders)
        if fits := fits and _within(self.which, len(decoders)):
            n_cells = np.array([decoder.n_cells for decoder in decoders])[self.which]
            cells = self.support.cells
            fits = _within(self.gold.flat, n_cells[self.gold.owners()])
            fits = fits and _within(cells.flat, n_cells[self.support.example[cells.owners()]])
        if not fits:
            raise ValueError(
                "The model file is damaged: its support vectors do not fit their examples. "
                "Copy it again from its source, or train it again."
            )
        return decoders

    def decoder(self, i: int) -> Decoder:
        return self.decoders[self.which[i]]

    def is_relaxed(self, seen: bool = False) -> bool:
        """Whether any alpha is on a point that is no output. `seen` is as for `Support`."""
        examples = self.support.example
        suspects = np.array([decoder.can_stray for decoder in self.decoders])[self.which[examples]]
        strays = (
            self.decoder(examples[k]).is_stray(*self.rival(k))
            for k in np.flatnonzero(suspects).tolist()
        )
        return self.support.is_relaxed(self.decoder, seen) or any(strays)

    def rival(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The cells that support vector k uses, and how much of each."""
        i = self.support.example[k]
        cells, values = self.support.difference(k)
        used, where = np.unique(np.concatenate([self.gold[i], cells]), return_inverse=True)
        amounts = np.bincount(where, np.concatenate([np.ones(len(self.gold[i])), -values]))
        held = amounts > 1e-12
        return used[held], amounts[held]


@dataclass(eq=False)
class Solution(Saveable):
    """`dual <= optimum <= primal`, where `primal` is the objective at `weights`.

    `weights` is `scale` times the sum of alpha d, and `scale` is 1 except for a hard margin. A
    prior and the bounds' `multipliers` add to that sum.
    """

    weights: np.ndarray
    primal: float
    dual: float
    status: Status
    slack: np.ndarray
    relaxed: bool
    alphas: Alphas | None
    norm: float
    scale: float = 1.0
    history: list[Pass] = field(default_factory=list)
    multipliers: np.ndarray | None = None
    relaxation_gap: float = 0.0

    def __post_init__(self) -> None:
        self.status = Status(self.status)
        if self.multipliers is not None and self.multipliers.shape != self.weights.shape:
            raise ValueError("the bounds' multipliers do not fit the weights")

    @property
    def gap(self) -> float:
        return relative_gap(self.primal, self.dual)


def _within(indices: np.ndarray, limit: int | np.ndarray) -> bool:
    return indices.dtype.kind in "iu" and bool(((indices >= 0) & (indices < limit)).all())
