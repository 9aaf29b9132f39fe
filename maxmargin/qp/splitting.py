"""Splits a point of the polytope into vertices, which turns mu into alphas."""

from collections.abc import Callable

import numpy as np


def split(
    excess: np.ndarray,
    gold: np.ndarray,
    budget: float,
    oracle: Callable[[np.ndarray], np.ndarray],
    noise: float,
) -> list[tuple[float, np.ndarray]]:
    """Pairs (alpha, z), with alphas within the budget, whose sum of alpha (gold - z) is `excess`.

    A back end's mu lies a little outside the polytope, so peeling vertices off exactly would fail.
    This is least squares over a set of vertices, which the oracle grows along the residual.
    """
    from scipy.optimize import nnls

    vertices: list[np.ndarray] = []
    alpha, residual = np.empty(0), excess
    for _ in range(4 * len(gold) + 10):
        largest = np.abs(residual).max(initial=0)
        if largest <= noise:
            break
        z = np.ravel(oracle(-residual / largest))
        columns = np.column_stack([gold - v for v in (*vertices, z)])
        rows = np.flatnonzero(columns.any(axis=1))
        if not len(rows):
            break
        found = nnls(columns[rows], excess[rows], maxiter=100 * columns.shape[1])[0]
        if found.sum() > budget:
            # Gold then has no share, and a heavy last row holds the others to the budget.
            heavy = np.vstack([columns[rows], np.full(columns.shape[1], 1e4)])
            found = nnls(heavy, [*excess[rows], 1e4 * budget], maxiter=100 * len(found))[0]
        after = excess - columns @ found
        if after @ after >= residual @ residual * (1 - 1e-9):
            break
        vertices = [v for v, a in zip((*vertices, z), found, strict=True) if a > 0]
        alpha, residual = found[found > 0], after
    return [(float(a), z) for a, z in zip(alpha, vertices, strict=True) if a > noise]
