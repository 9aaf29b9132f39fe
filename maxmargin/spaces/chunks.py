"""Kernel training a chunk of examples at a time, which needs no whole Gram matrix.

A pair step adds rows of the Gram matrix to the scores of every site in sight. So only one chunk is
in sight at a time. Its scores come from one matrix product with the present coefficients. Then
the usual oracle calls and pair steps run on it several times, with its own small Gram matrix.

This is block coordinate ascent on the dual. Between passes the alphas are extrapolated, as in
`LocalEngine`, and the momentum starts again from zero whenever the dual falls.
"""

from collections.abc import Callable

import numpy as np

from maxmargin.kernels.blas import one_blas_thread
from maxmargin.problem import loops as layout
from maxmargin.problem.blocks import starts
from maxmargin.problem.problem import Objective
from maxmargin.problem.solution import Alphas, Support
from maxmargin.smo import loops, restricted
from maxmargin.smo.working_sets import WorkingSets
from maxmargin.spaces import gram as kernel
from maxmargin.spaces.expansion import joined, parted, ranges
from maxmargin.spaces.gram import KernelSites, with_grams
from maxmargin.spaces.row_cache import GramCache
from structures.errors import TooLarge

_CHUNK_SITES = 4096  # Larger chunks make dearer pair steps, but fewer passes.
_MAX_SWEEPS, _REVISITS = 4, 2
_ENOUGH = 0.1  # of its gap, at which a chunk is left
_MAX_MOMENTUM = 0.9


class ChunkEngine:
    """An `Engine`. After `refresh`, w holds the kernel sites' scores and the linear weights."""

    def __init__(
        self, kernel: KernelSites, objective: Objective, seed: int, n_bytes: float
    ) -> None:
        problem, budget = objective.problem.with_inputs(kernel.by_site), objective.budget
        self.kernel, self.budget, self.inputs = kernel, budget, kernel.by_site
        self.sets = WorkingSets(problem, budget, objective.relax)
        self.penalty = problem.penalty
        self.w = self.v = np.zeros(self.inputs.n_weights)
        self._random = np.random.default_rng(seed)
        self._sizes = np.sum([block.count for block in kernel.blocks], axis=0)
        self._first = {block.name: starts(block.count) for block in kernel.blocks}
        self._square, self._dual, self._streak, self._fresh = 0.0, 0.0, 0, True

        self._chunk_sites = _chunk_size(self._sizes * (budget > 0), n_bytes)
        spare = max(n_bytes - 16 * self._chunk_sites**2, 0)
        n_values = max(sum(sites.n**2 for sites in kernel.sites.values()), 1)
        self._grams = {
            name: GramCache(sites, sites, spare * max(sites.n, 1) ** 2 / n_values, kernel.n_jobs)
            for name, sites in kernel.sites.items()
        }

    def advance(self, stop: Callable[[], bool]) -> float:
        sets, self._fresh = self.sets, False
        sets.extrapolate(min(self._streak / (self._streak + 3), _MAX_MOMENTUM))
        # The coefficients of the chunks still to come, and of those that this pass has done.
        ahead, behind = self._coefficients(sets.active), np.zeros(len(self.w))
        w, gap, square = ahead.copy(), 0.0, 0.0
        with one_blas_thread():
            for chunk in self._chunks(self._random.permutation(sets.active)):
                if stop():
                    return np.inf
                its_gap, its_square = self._improve(chunk, w, ahead, behind, stop)
                gap, square = gap + its_gap, square + its_square
        linear = parted(self.inputs, behind, self._grams)[1]
        self._square, before = square + float(linear @ linear), self._dual
        self._dual = self.dual()
        self._streak = self._streak + 1 if self._dual >= before else 0
        return gap

    def _improve(
        self,
        chunk: np.ndarray,
        w: np.ndarray,
        ahead: np.ndarray,
        behind: np.ndarray,
        stop: Callable[[], bool],
    ) -> tuple[float, float]:
        """Returns the chunk's gap on arrival, and what it adds to the kernel blocks' |w|^2.

        w holds the linear weights throughout, and the chunk's scores where its blocks begin.
        """
        sets, sight = self.sets, self._sight(chunk)
        scores, to_come, done = (parted(self.inputs, v, sight)[0] for v in (w, ahead, behind))
        from_done = {}
        for name, (index, gram) in sight.items():
            own = gram @ to_come[name][index]
            to_come[name][index] = 0.0
            both = self._grams[name].product(np.hstack([done[name], to_come[name]]), index)
            from_done[name], later = np.hsplit(both, 2)
            scores[name].ravel()[: own.size] = (own + from_done[name] + later).T.ravel()

        sets.packed = self._packed(chunk, sight)
        gaps: list[float] = []
        while len(gaps) < _MAX_SWEEPS and (not gaps or gaps[-1] > _ENOUGH * gaps[0]):
            sets.sweep(w, self._random.permutation(chunk), stop)
            gaps.append(float(sets.gaps[chunk].sum()))
            for _ in range(_REVISITS):
                sets.revisit(w, self._random.permutation(chunk))

        sets.packed = self.inputs.packed  # This lets go of the chunk's Gram matrices.
        loops.rebuild(sets.packed, sets.sets, sets.scratch, behind, chunk)
        square = 0.0
        for name, (index, gram) in sight.items():
            beta = done[name][index]
            square += float(np.vdot(beta, gram @ beta + 2 * from_done[name]))
        return gaps[0], square

    def _chunks(self, examples: np.ndarray) -> list[np.ndarray]:
        """The examples in their order, in runs that each fit in a chunk."""
        end = np.cumsum(self._sizes[examples])
        chunks, first = [], 0
        while first < len(examples):
            used = end[first - 1] if first else 0
            last = np.searchsorted(end, used + self._chunk_sites, "right")
            chunks.append(np.sort(examples[first:last]))
            first = int(last)
        return chunks

    def _sight(self, chunk: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each kernel block, the chunk's sites and their Gram matrix."""
        sight = {}
        for block in self.kernel.blocks:
            index = ranges(self._first[block.name][chunk], block.count[chunk])
            cache = self._grams[block.name]
            gram = cache[np.ix_(index, index)]
            if not self.kernel.kernel.semidefinite:
                self.kernel.check(gram, cache.rows.take(index))
            sight[block.name] = index, gram
        return sight

    def _packed(
        self, chunk: np.ndarray, sight: dict[str, tuple[np.ndarray, np.ndarray]]
    ) -> layout.Packed:
        """The inputs with the chunk's Gram matrices. It holds for these examples alone."""
        packed = self.inputs.packed
        blocks, places = packed.blocks.copy(), packed.places.copy()
        grams: list[np.ndarray] = []
        for b, block in enumerate(self.inputs.blocks):
            if block.name in sight:
                gram = sight[block.name][1]
                blocks[b, layout.KIND], blocks[b, layout.SITES] = layout.GRAM, len(gram)
                blocks[b, layout.VALUES] = sum(map(len, grams))
                places[chunk, b, layout.FIRST] = starts(block.count[chunk])[:-1]
                grams.append(gram.ravel())
        flat = grams[0] if len(grams) == 1 else np.concatenate(grams)
        return packed._replace(blocks=blocks, places=places, gram=flat)

    def _coefficients(self, examples: np.ndarray) -> np.ndarray:
        """These examples' sum of alpha d, with each kernel site as its own feature."""
        flat = np.zeros(len(self.w))
        loops.rebuild(self.inputs.packed, self.sets.sets, self.sets.scratch, flat, examples)
        return flat

    def dual(self) -> float:
        return self.sets.weighted_loss() - self.regulariser()

    def regulariser(self) -> float:
        return self._square / 2

    def refresh(self) -> None:
        if not self._fresh:
            flat = self._coefficients(self.sets.active)
            betas, linear = parted(self.inputs, flat, self._grams)
            scores = {name: cache.product(betas[name]) for name, cache in self._grams.items()}
            self.w[:] = joined(self.inputs, scores, linear)
            self._square, self._fresh = float(flat @ self.w), True

    def measure(self, w: np.ndarray) -> np.ndarray:
        self.sets.packed = self.inputs.packed
        return self.sets.measure(w)

    def polish(self, now: bool = False, seconds: float = np.inf) -> bool:
        n_outputs = int((self.sets.sizes - 1).sum())
        cost = restricted.cost(n_outputs, len(self.w), True)
        worth = restricted.CHEAP if now else restricted.DEAR / 30
        if not n_outputs or cost > min(worth, 1e9 * seconds):
            return False
        outputs, before = self.sets.outputs(), self._dual
        inputs = with_grams(self.kernel.inputs, self._grams)
        if (alpha := restricted.solve(inputs, outputs, self.budget, self.penalty)) is None:
            return False
        self.sets.set_alphas(alpha)
        if not (better := self._restart() >= before):
            self.sets.set_alphas(outputs.alpha)
            self._restart()
        return better

    def check_separable(self, seconds: float) -> None:
        inputs = with_grams(self.kernel.inputs, self._grams)
        restricted.check_separable(inputs, self.sets.outputs(), seconds)

    def alphas(self, w: np.ndarray) -> Alphas:
        self.sets.packed, inputs = self.inputs.packed, self.inputs
        outputs, gold = self.sets.outputs(w), self.sets.problem.gold
        support = outputs.take(np.flatnonzero(outputs.alpha > 0))
        return Alphas(support, self.budget, gold, inputs.decoders, inputs.which)

    def load(self, support: Support) -> None:
        self.sets.clear()
        self._fresh, support = False, support.within(self.budget)
        for chunk in self._chunks(np.unique(support.example)):
            self.sets.packed = self._packed(chunk, self._sight(chunk))
            low, high = np.searchsorted(support.example, [chunk[0], chunk[-1] + 1])
            self.sets.add(support.take(np.arange(low, high)))
        self._restart()

    def _restart(self) -> float:
        """The dual, after the alphas were set from outside."""
        self.w = self.v = np.zeros(len(self.w))  # A certificate may hold the old one.
        self._fresh = False
        self.refresh()
        self._streak, self._dual = 0, self.dual()
        return self._dual


def _chunk_size(sizes: np.ndarray, n_bytes: float) -> int:
    """The sites in a chunk, whose Gram matrix and a copy get half the budget at most."""
    largest, affordable = int(sizes.max()), (n_bytes / 32) ** 0.5
    if largest > max(kernel.MAX_EXAMPLE_SITES, affordable):
        raise TooLarge(
            f"Example {sizes.argmax()}: it has {largest:,} sites, and MAX_EXAMPLE_SITES is "
            f"{kernel.MAX_EXAMPLE_SITES:,}. Raise cache_size to four times its Gram matrix, "
            "leave it out, or use kernels.Nystroem."
        )
    return max(largest, 1, int(min(_CHUNK_SITES, affordable)))
