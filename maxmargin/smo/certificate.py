"""Bounds on the optimum that rest on our own arithmetic and an exact oracle pass."""

from typing import NamedTuple

import numpy as np

from maxmargin.problem.solution import relative_gap
from maxmargin.smo.engine import Engine

_ROUNDING = 1e-10  # of a margin, relative to the largest loss
_MAX_RESCALINGS = 50


class Certificate(NamedTuple):
    """`primal` is the objective at `weights`: `scale` times the w that was given.

    They may be the engine's own array, which its next pass overwrites, and nothing else does.
    """

    weights: np.ndarray
    primal: float
    dual: float
    slack: np.ndarray
    relaxed: bool
    norm: float
    scale: float = 1.0

    @property
    def gap(self) -> float:
        return relative_gap(self.primal, self.dual)


def certify(engine: Engine) -> Certificate:
    """The dual at the engine's alphas, and the primal at their w."""
    engine.refresh()
    return certify_weights(engine, engine.w, engine.regulariser(), engine.dual())


def certify_weights(engine: Engine, w: np.ndarray, regulariser: float, dual: float) -> Certificate:
    """The primal at w, whose penalty is given, beside a known dual."""
    hard, scale = bool(np.isinf(engine.budget).any()), 1.0
    for attempt in range(_MAX_RESCALINGS):
        loss, margin, fractional = engine.measure(w if scale == 1 else scale * w).T
        slack = np.maximum(loss - margin, 0.0)
        rounding = _ROUNDING * loss.max()
        relaxed = bool(fractional[slack > rounding].any())
        # No scale mends a rival without loss that is level with gold but for rounding.
        short = slack > np.where(loss > rounding, 0.0, rounding)
        if not hard:
            primal = regulariser + float(engine.budget @ slack)
            break
        if not short.any():
            primal, slack = scale**2 * regulariser, np.zeros(len(slack))
            break
        # Each worst output says how much longer w must be, unless it ranks above gold.
        primal = np.inf
        if (margin[short] <= 0).any():
            break
        scale *= float((loss[short] / margin[short]).max()) * (1 + 2.0 ** (attempt - 51))
    if primal == np.inf:
        scale = 1.0
    # Rounding can put the dual a hair above the primal, and a lower bound may always be lowered.
    dual = min(dual, primal) if dual - primal <= 1e-7 * abs(primal) + 1e-300 else dual
    norm = scale * length(engine, w, regulariser)
    return Certificate(w if scale == 1 else scale * w, primal, dual, slack, relaxed, norm, scale)


def length(engine: Engine, w: np.ndarray, regulariser: float) -> float:
    """|w|, which under a kernel only the penalty knows."""
    return float((max(2 * regulariser, 0.0) if engine.penalty.plain else w @ w) ** 0.5)
