"""Telling a Gram matrix that is not positive semidefinite from one that is only rounded."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg

# Allowed for each value's rounding, relative to the largest value. Kernels take many operations.
_ULPS = 64
_NEGLIGIBLE = 1e-10
_EVIDENCE = 1000
_ADVICE = (
    "The problem is then not convex and has no certificate. Choose another kernel, or wrap this "
    "one in kernels.Indefinite to train without a certificate."
)


class NotSemidefinite(ValueError):
    """A Gram matrix K that no features have. If it is symmetric, `witness @ K @ witness < 0`."""

    def __init__(
        self, message: str, eigenvalue: float | None = None, witness: np.ndarray | None = None
    ) -> None:
        super().__init__(message)
        self.eigenvalue, self.witness = eigenvalue, witness

    @property
    def evidence(self) -> str:
        """The message without its advice."""
        return str(self).removesuffix(_ADVICE).rstrip()


def check_semidefinite(matrix: Any) -> None:
    """Raises `NotSemidefinite`, with the evidence, unless rounding could explain every fault.

    >>> check_semidefinite([[1, 2, 3], [2, 4, 6], [3, 6, 9]])
    """
    check_gram(as_square(matrix), "row {}".format)


def as_square(matrix: Any) -> np.ndarray:
    """A dense, finite, square matrix of float64."""
    try:
        values = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float64)
    except (ValueError, TypeError):
        raise TypeError("A Gram matrix must be a square array of numbers.") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise ValueError(f"A Gram matrix must be square, but this one has shape {values.shape}.")
    for i, j in np.argwhere(~np.isfinite(values))[:1]:
        raise ValueError(f"The Gram matrix holds {values[i, j]} in row {i}, column {j}.")
    return values


def rounding(matrix: np.ndarray) -> float:
    """The relative error of one value, allowing for a matrix that was computed in float32."""
    sample = matrix[:: max(1, len(matrix) // 64)]
    with np.errstate(over="ignore"):
        # Small counts and halves also fit float32, but are exact: they leave low bits unused.
        single = (sample.astype(np.float32) == sample).all() and (
            np.frexp(sample)[0] * 2**20 % 1
        ).any()
    return float(4 * np.finfo(np.float32).eps if single else _ULPS * np.finfo(np.float64).eps)


def check_gram(matrix: np.ndarray, name: Callable[[int], str]) -> None:
    """`check_semidefinite`, with a name for each row. Needs room for one more such matrix."""
    n = len(matrix)
    if not n or not matrix.any():
        return
    # Scaled to a unit diagonal, so that one huge object cannot hide the faults of small ones.
    floor = 1e-6 * max(matrix.max(), -matrix.min())
    lengths = np.sqrt(np.maximum(np.abs(matrix.diagonal()), floor))
    check_symmetric(matrix, name)
    scaled = matrix / lengths[:, None]
    scaled /= lengths
    scaled.flat[:: n + 1] += max(n * rounding(matrix), _NEGLIGIBLE)
    failed_at = linalg.lapack.dpotrf(scaled.T, overwrite_a=True, clean=False)[1]
    if not failed_at:
        return
    del scaled
    # The rows up to the failure hold a fault. In a large matrix, a few more are evidence enough.
    m = min(n, max(failed_at, _EVIDENCE))
    matrix, lengths, witness = matrix[:m, :m], lengths[:m], np.zeros(n)
    witness[:m] = _lowest(matrix)
    if (value := witness[:m] @ matrix @ witness[:m]) >= 0:  # Lost beside a far larger eigenvalue.
        witness[:m] = _lowest(matrix / np.outer(lengths, lengths)) / lengths
        witness /= np.linalg.norm(witness)
        value = witness[:m] @ matrix @ witness[:m]
    heaviest = np.argsort(-np.abs(witness), kind="stable")[:3]
    raise NotSemidefinite(
        f"The kernel is not positive semidefinite: a Gram matrix of {m} objects has the "
        f"eigenvalue {value:.6g}, which is more than rounding explains. Its eigenvector is "
        f"largest at {'; '.join(name(i) for i in heaviest)}. {_ADVICE}",
        float(value),
        witness,
    )


def check_symmetric(matrix: np.ndarray, name: Callable[[int], str]) -> None:
    allowed = max(rounding(matrix), _NEGLIGIBLE) * max(
        matrix.max(initial=0), -matrix.min(initial=0)
    )
    for first in range(0, len(matrix), 256):
        rows = slice(first, first + 256)
        for i, j in np.argwhere(np.abs(matrix[rows] - matrix[:, rows].T) > allowed)[:1]:
            i += first
            raise NotSemidefinite(
                f"The kernel is not symmetric, and so not positive semidefinite: it is "
                f"{matrix[i, j]:.9g} for {name(i)} with {name(j)}, but {matrix[j, i]:.9g} the "
                "other way round. Take the mean of the two."
            )


def _lowest(matrix: np.ndarray) -> np.ndarray:
    return linalg.eigh(matrix, subset_by_index=(0, 0), check_finite=False)[1][:, 0]
