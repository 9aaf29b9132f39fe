"""L-BFGS for strongly convex functions of millions of weights.

SciPy's version also handles bounds, and at this size spends several times longer on its own
bookkeeping than a tagger's objective takes. Strong convexity gives every step positive curvature,
so backtracking is the only line search needed.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import saxpy

_MEMORY = 20_000_000  # numbers kept of past steps, within these bounds on the steps:
_FEWEST_STEPS, _MOST_STEPS = 6, 40
_MAX_BACKTRACKS = 60


class Point(NamedTuple):
    w: np.ndarray
    value: float
    gradient: np.ndarray


class _Step(NamedTuple):
    """A move and its change of gradient. As unit vectors they fit single precision."""

    move: np.ndarray
    change: np.ndarray
    cosine: float
    ratio: float  # of their lengths


def descend(function: Callable[[np.ndarray], Point], point: Point) -> Iterator[Point]:
    """Yields each iterate, until rounding stops all progress."""
    n_steps = min(max(_MEMORY // (2 * len(point.w) + 1), _FEWEST_STEPS), _MOST_STEPS)
    steps: deque[_Step] = deque(maxlen=n_steps)
    while point.gradient.any():
        new = _line_search(function, point, _direction(point.gradient, steps))
        if new is None:
            if not steps:
                return
            steps.clear()
            continue
        (move, length), (change, size) = (
            _unit(new.w - point.w),
            _unit(new.gradient - point.gradient),
        )
        if (cosine := float(move @ change)) > 1e-7:
            steps.append(_Step(move, change, cosine, length / size))
        point = new
        yield point


def _direction(gradient: np.ndarray, steps: deque[_Step]) -> np.ndarray:
    """Minus the inverse Hessian's estimate times the gradient, by the two-loop recursion."""
    q, length = _unit(gradient)
    if not steps:
        return q.astype(np.float64) * -min(length, 1.0)
    scale, shares = steps[-1].cosine * steps[-1].ratio, []
    for step in reversed(steps):
        shares.append(float(step.move @ q) / step.cosine)
        q = saxpy(step.change, q, a=-shares[-1])
    for step in steps:
        share = shares.pop() * step.ratio / scale - float(step.change @ q) / step.cosine
        q = saxpy(step.move, q, a=share)
    return q.astype(np.float64) * (-scale * length)


def _line_search(
    function: Callable[[np.ndarray], Point], start: Point, direction: np.ndarray
) -> Point | None:
    slope, size = float(start.gradient @ direction), 1.0
    for _ in range(_MAX_BACKTRACKS if slope < 0 else 0):
        point = function(start.w + size * direction)
        if np.array_equal(point.w, start.w):
            break
        new_slope = float(point.gradient @ direction)
        # A slope that is still downhill proves a decrease that rounding may hide in the values.
        if new_slope <= 0 or point.value < start.value + 1e-4 * size * slope:
            return point
        size *= min(0.5, max(0.01, slope / (slope - new_slope)))
    return None


def _unit(vector: np.ndarray) -> tuple[np.ndarray, float]:
    length = float(np.linalg.norm(vector))
    return np.divide(vector, length or 1.0, out=np.empty(len(vector), np.float32)), length
