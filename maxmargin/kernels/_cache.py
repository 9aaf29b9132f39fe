"""Rows of a Gram matrix, kept within a memory budget."""

import numpy as np

from maxmargin.kernels._blas import run_each
from maxmargin.kernels._sites import Sites, tile


class RowCache:
    """Multiplies by some rows of `gram(sites, targets)`, and keeps those most often needed.

    A solver comes back to its support sites in turn. Dropping the least recent row would then
    drop each just before its next use, so a row gives way only to one that was needed more often.
    """

    def __init__(self, sites: Sites, targets: Sites, n_bytes: float, n_jobs: int | None) -> None:
        self.sites, self.targets, self.n_jobs = sites, targets, n_jobs
        capacity = int(min(sites.n, n_bytes / (8 * max(targets.n, 1))))
        # A stripe for each tile of targets, so that a thread reads memory that lies together.
        self.stripes = [np.empty((capacity, some.n)) for _, some in targets.as_rows]
        self.holder = np.full(capacity, -1)
        self.slot = np.full(sites.n, -1)
        self.uses = np.zeros(sites.n, np.int64)

    def product(self, coefficients: np.ndarray) -> np.ndarray:
        """`gram(targets, sites) @ coefficients`. Sites with no coefficient are not touched."""
        chosen = np.flatnonzero(coefficients.any(axis=1))
        coefficients = coefficients[chosen]
        self.uses[chosen] += 1
        hit = self.slot[chosen] >= 0
        slots, missed = self.slot[chosen[hit]], chosen[~hit]
        held, others = coefficients[hit], coefficients[~hit]
        new_slots = self._make_room(missed, slots)
        pieces = self.sites.take(missed).as_columns if len(missed) else []
        values = np.empty((self.targets.n, coefficients.shape[1]))

        def fill(k: int) -> None:
            (down, some), stripe = self.targets.as_rows[k], self.stripes[k]
            total = stripe[slots].T @ held
            for across, columns in pieces:
                piece = tile(some, columns)
                total += piece @ others[across]
                kept = np.flatnonzero(new_slots[across] >= 0)
                stripe[new_slots[across][kept]] = piece[:, kept].T
            values[down] = total

        run_each(fill, range(len(self.stripes)), self.n_jobs)
        kept = new_slots >= 0  # Claimed only now, so that an interrupt leaves no half-filled row.
        self.holder[new_slots[kept]], self.slot[missed[kept]] = missed[kept], new_slots[kept]
        return values

    def _make_room(self, missed: np.ndarray, in_use: np.ndarray) -> np.ndarray:
        """An emptied slot for each missed site that earns one, and -1 for the rest."""
        worth = np.where(self.holder >= 0, self.uses[self.holder], -1)
        worth[in_use] = np.iinfo(np.int64).max
        n = min(len(missed), len(worth))
        victims = np.argsort(worth, kind="stable")[:n]
        comers = np.argsort(-self.uses[missed], kind="stable")[:n]
        earned = self.uses[missed[comers]] > worth[victims] + 1
        victims, new_slots = victims[earned], np.full(len(missed), -1)
        new_slots[comers[earned]] = victims
        dropped = self.holder[victims]
        self.slot[dropped[dropped >= 0]] = -1
        self.holder[victims] = -1
        return new_slots
