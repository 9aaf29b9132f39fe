"""Rows of a Gram matrix, kept within a memory budget."""

from collections.abc import Sequence

import numpy as np

from maxmargin.kernels._blas import run_each
from maxmargin.kernels._sites import TILE_ROWS, Sites, gram, product

_ROWS_AT_ONCE = TILE_ROWS // 2


class GramCache:
    """`gram(rows, columns)`, of which the first rows are held and the rest computed as needed.

    A solver visits the rows in turn. A cache that dropped the least recent would then drop each
    just before its next use, and none can do better than to keep the same rows for good.
    """

    def __init__(self, rows: Sites, columns: Sites, n_bytes: float, n_jobs: int | None) -> None:
        self.rows, self.columns, self.n_jobs = rows, columns, n_jobs
        self.shape = rows.n, columns.n
        n = int(min(rows.n, n_bytes / (8 * max(columns.n, 1))))
        self.held = gram(rows if n == rows.n else rows.take(np.arange(n)), columns, n_jobs)

    def __getitem__(self, index: tuple[np.ndarray, ...]) -> np.ndarray:
        """The submatrix that `np.ix_` asks for."""
        down, across = (side.ravel() for side in index)
        if (down < len(self.held)).all():
            return self.held[np.ix_(down, across)]
        return gram(self.rows.take(down), self.columns.take(across), self.n_jobs)

    def products(self, index: np.ndarray, matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The chosen rows times each matrix. No value is computed only to be multiplied by 0."""
        found = np.empty((len(index), len(matrices), matrices[0].shape[1]))
        is_held = index < len(self.held)
        if len(held := np.flatnonzero(is_held)):
            side_by_side = np.hstack(matrices)

            def fill(some: np.ndarray) -> None:
                found[some] = (self.held[index[some]] @ side_by_side).reshape(-1, *found.shape[1:])

            run_each(fill, np.array_split(held, -(-len(held) // _ROWS_AT_ONCE)), self.n_jobs)
        if not is_held.all():
            rows = self.rows.take(index[~is_held])
            for k, matrix in enumerate(matrices):
                used = np.flatnonzero(matrix.any(axis=1))
                columns = self.columns.take(used)
                found[~is_held, k] = product(rows, columns, matrix[used], self.n_jobs)
        return list(found.swapaxes(0, 1))

    def times(self, matrix: np.ndarray) -> np.ndarray:
        return self.products(np.arange(self.rows.n), [matrix])[0]
