"""Kernel training for when the Gram matrix does not fit in memory.

Every site's score is kept up to date, so one oracle pass gives each example's exact share of the
gap. The examples with the most form a chunk, whose own Gram matrix does fit. The usual engine
improves their alphas with all others held still. Then the coefficients that changed are carried
to every site at once, by matrix products. This is block coordinate ascent: the dual never falls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxmargin.kernels._cache import RowCache
from maxmargin.kernels._sites import Sites, gram
from maxmargin.kernels.expansion import joined, parted, ranges
from maxmargin.problem.blocks import starts
from maxmargin.problem.problem import Problem
from maxmargin.smo import kernel, restricted
from maxmargin.smo.engine import LocalEngine
from maxmargin.smo.kernel import KernelProblem, with_grams
from maxmargin.smo.working_sets import WorkingSets
from maxmargin.solution import Alphas, Support
from structures.errors import TooLarge

_CHUNK_SITES = 4096
_SHARE = 0.25  # of all sites, visited between two oracle passes
_ENOUGH = 0.1  # of its gap, at which a chunk is left
_MAX_PASSES = 10


class ChunkEngine:
    """An `Engine` whose w holds the linear blocks' weights and the kernel sites' scores."""

    def __init__(
        self, kernel: KernelProblem, budget: np.ndarray, relax: bool, seed: int, n_bytes: float
    ) -> None:
        self.kernel, self.budget, self._relax = kernel, budget, relax
        self._random = np.random.default_rng(seed)
        self._inputs = kernel.by_site
        self._oracle = WorkingSets(kernel.problem.with_inputs(self._inputs), budget, relax)
        self._sizes = np.sum([block.count for block in kernel.blocks], axis=0)
        self._chunk_sites = _chunk_size(self._sizes * (budget > 0), n_bytes, kernel.bytes_per_value)
        self._pool = np.empty(self._chunk_sites**2)
        spare = max(n_bytes - kernel.bytes_per_value * self._chunk_sites**2, 0)
        n_values = sum(sites.n**2 for sites in kernel.sites.values())
        self._caches = {
            name: RowCache(sites, sites, spare * sites.n**2 / n_values, kernel.n_jobs)
            for name, sites in kernel.sites.items()
        }
        self.w = np.zeros(self._inputs.n_weights)
        self._support = Support.of([], [], [])
        self._drifted = False
        self._gaps: np.ndarray | None = None

    def advance(self, stop: Callable[[], bool]) -> float:
        chunks = self._choose(self._example_gaps() if self._gaps is None else self._gaps)
        before, pieces, self._gaps = self._support, [], None
        untouched = np.ones(len(self.budget), bool)
        for chunk in chunks:
            if stop():
                break
            self._drifted, untouched[chunk] = True, False
            pieces.append(self._improve(chunk, before, stop))
        self._support = Support.joined(
            [before.take(np.flatnonzero(untouched[before.example])), *pieces]
        )
        if stop():
            return np.inf
        self._gaps = self._example_gaps()
        return float(self._gaps.sum())

    def _example_gaps(self) -> np.ndarray:
        support, n = self._with_margins(), len(self.budget)
        loss, margin, _ = self.measure(1.0).T
        room = self.budget
        if np.isinf(room).any():  # A hard margin: guess that each might take a usual alpha more.
            spent = np.bincount(support.example, support.alpha, n)
            room = (spent + (spent[spent > 0].mean() if len(support) else 1.0)) * (room > 0)
        gained = np.bincount(support.example, support.alpha * (support.loss - support.margin), n)
        return np.maximum(room * np.maximum(loss - margin, 0) - gained, 0)

    def _choose(self, gaps: np.ndarray) -> list[np.ndarray]:
        """Chunks of the examples with the largest gaps, filled up with those that hold alpha."""
        holds = np.bincount(self._support.example, minlength=len(gaps)) > 0
        order = self._random.permutation(np.flatnonzero((gaps > 0) | holds))
        order = order[np.argsort(-gaps[order], kind="stable")]
        n_chunks = max(1, int(_SHARE * self._sizes.sum() / self._chunk_sites))
        order = order[np.cumsum(self._sizes[order]) <= n_chunks * self._chunk_sites]
        order, chunks = self._random.permutation(order), []
        while len(order):
            n = np.searchsorted(np.cumsum(self._sizes[order]), self._chunk_sites, "right")
            chunks.append(np.sort(order[:n]))
            order = order[n:]
        return chunks

    def _improve(self, chunk: np.ndarray, support: Support, stop: Callable[[], bool]) -> Support:
        """Returns the chunk's new alphas, and brings w up to date with them."""
        kernel = self.kernel
        scores, linear = parted(self._inputs, self.w, kernel.sites)
        grams, local, used = {}, {}, 0
        for block in kernel.blocks:
            index = ranges(starts(block.count)[chunk], block.count[chunk])
            m = len(index)
            room = self._pool[used : used + m * m].reshape(m, m)
            grams[block.name] = kernel.checked_gram(kernel.sites[block.name].take(index), room)
            local[block.name] = scores[block.name][index].T
            used += m * m
        problem = with_grams(kernel.problem.take(chunk), grams)
        old = support.take(np.flatnonzero(np.isin(support.example, chunk)))

        engine = _Chunk(problem, self.budget[chunk], self._relax, self._random.integers(2**31))
        engine.sets.names = chunk
        engine.start(
            replace(old, example=np.searchsorted(chunk, old.example)),
            joined(problem.inputs, local, linear),
        )
        first = engine.advance(stop)
        for _ in range(_MAX_PASSES - 1):
            if stop() or engine.advance(stop) <= _ENOUGH * first:
                break
        new = engine.alphas().support
        new = replace(new, example=chunk[new.example])
        self.w += self._weights(new, old)
        return new

    def _weights(self, support: Support, minus: Support | None = None) -> np.ndarray:
        """The w of some alphas, less that of others."""
        betas, linear = self.kernel.coefficients(support)
        if minus is not None:
            old_betas, old_linear = self.kernel.coefficients(minus)
            linear -= old_linear
            for name, beta in betas.items():
                # Equal alphas, summed in another order, are not worth a row of the Gram matrix.
                same = np.isclose(beta, old_betas[name], rtol=1e-14, atol=0)
                betas[name] = np.where(same, 0.0, beta - old_betas[name])
        scores = {name: self._caches[name].product(beta) for name, beta in betas.items()}
        return joined(self._inputs, scores, linear)

    def _with_margins(self) -> Support:
        margin = restricted.differences(self._inputs, self._support) @ self.w
        return replace(self._support, margin=margin)

    def totals(self) -> tuple[float, float]:
        support = self._with_margins()
        return float(support.alpha @ support.loss), float(support.alpha @ support.margin)

    def refresh(self) -> None:
        if self._drifted:
            self.w[:] = self._weights(self._support)
            self._drifted = False

    def measure(self, scale: float) -> np.ndarray:
        return self._oracle.measure(scale * self.w)

    def polish(self, now: bool = False) -> bool:
        support = self._support
        cost = restricted.cost(len(support), len(self.w), True)
        if not len(support) or cost > (restricted.CHEAP if now else restricted.DEAR / 30):
            return False
        alpha = restricted.solve(self._on_demand().inputs, support, self.budget)
        if alpha is None:
            return False
        loss, square = self.totals()
        self._adopt(replace(support, alpha=alpha))
        new_loss, new_square = self.totals()
        if not (better := new_loss - new_square / 2 >= loss - square / 2):
            self._adopt(support)
        return better

    def check_separable(self) -> None:
        restricted.check_separable(self._on_demand().inputs, self._support)

    def _on_demand(self) -> Problem:
        grams = {name: _GramOnDemand(sites) for name, sites in self.kernel.sites.items()}
        return with_grams(self.kernel.problem, grams)

    def alphas(self) -> Alphas:
        inputs, gold = self._inputs, self.kernel.problem.gold
        return Alphas(self._with_margins(), self.budget, gold, inputs.decoders, inputs.which)

    def load(self, support: Support) -> None:
        self._oracle.load(support)  # The loss may have changed, and this works it out again.
        self._adopt(self._oracle.outputs())
        self._oracle.clear()

    def _adopt(self, support: Support) -> None:
        self._drifted, self._gaps = True, None
        self._support = support.within(self.budget)
        self.refresh()


class _Chunk(LocalEngine):
    """Some examples, beside others whose alphas are held still and add `_others` to w."""

    _others: Any = 0.0

    def start(self, support: Support, w: np.ndarray) -> None:
        self.load(support)
        self._others = w - self.w
        self.w[:] = w
        self._dual = self._current_dual()

    def refresh(self) -> None:
        super().refresh()
        self.w += self._others

    def totals(self) -> tuple[float, float]:
        """With v the chunk's part of w, |w|^2 is v . (w + others) plus a constant."""
        return self.sets.weighted_loss(), self.sets.weighted_margin(self.w + self._others)


@dataclass
class _GramOnDemand:
    """Computes just the parts of a Gram matrix that are asked for with `np.ix_`."""

    sites: Sites

    @property
    def shape(self) -> tuple[int, int]:
        return self.sites.n, self.sites.n

    def __getitem__(self, index: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return gram(self.sites.take(index[0].ravel()), self.sites.take(index[1].ravel()))


def _chunk_size(sizes: np.ndarray, n_bytes: float, bytes_per_value: int) -> int:
    """The sites in a chunk: half the budget's worth, but at least the largest example."""
    largest = int(sizes.max())
    if largest > max(kernel.MAX_EXAMPLE_SITES, (n_bytes / bytes_per_value) ** 0.5):
        raise TooLarge(
            f"Example {sizes.argmax()}: it has {largest:,} sites, and MAX_EXAMPLE_SITES is "
            f"{kernel.MAX_EXAMPLE_SITES:,}. Raise cache_size to hold its Gram matrix, leave it "
            "out, or use kernels.Nystroem."
        )
    return max(largest, 1, int(min(_CHUNK_SITES, (n_bytes / 2 / bytes_per_value) ** 0.5)))
