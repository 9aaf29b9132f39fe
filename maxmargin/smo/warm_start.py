"""Carries alphas from an earlier fit over to a problem whose data or C may have changed."""

from dataclasses import replace

import numpy as np

from maxmargin.problem.problem import Problem
from maxmargin.problem.solution import Alphas, Support
from maxmargin.smo.engine import LocalEngine
from structures.core.decoder import Decoder, repeated


def carry_over(old: Alphas, problem: Problem, budget: np.ndarray, relax: bool) -> Support:
    """The old support vectors that are still outputs of their example, with the same gold."""
    inputs, support = problem.inputs, old.support
    n = min(len(old.which), len(problem))
    shared = np.flatnonzero(old.gold.sizes[:n] == problem.gold.sizes[:n])
    before, now = old.gold.take(shared), problem.gold.take(shared)
    changed = shared[before.owners()[before.flat != now.flat]]
    kept = np.isin(support.example, np.setdiff1d(shared, changed))
    if not (relax and problem.margin.linear):
        kept[support.with_fractions()] = False

    candidates = np.flatnonzero(kept)
    examples = support.example[candidates]
    pairs = old.which[examples] * len(inputs.decoders) + inputs.which[examples]
    distinct, pair = np.unique(pairs, return_inverse=True)
    same = [
        _same(old.decoders[a], inputs.decoders[b])
        for a, b in zip(*np.divmod(distinct, len(inputs.decoders)), strict=True)
    ]
    for k in candidates[~np.array(same, bool)[pair]]:
        kept[k] = _still_valid(old, k, inputs.decoder(support.example[k]))

    support = support.take(np.flatnonzero(kept))
    return replace(support, alpha=_rescaled(support, old.budget, budget))


def change_budget(engine: LocalEngine, budget: np.ndarray) -> None:
    """Moves an engine to another C in place, which spares building its working sets again."""
    sets, outputs = engine.sets, engine.sets.outputs()
    sets.set_budget(budget, _rescaled(outputs, sets.budget, budget))
    engine.budget = budget
    engine.start_again()


def _rescaled(support: Support, before: np.ndarray, budget: np.ndarray) -> np.ndarray:
    was, is_now = before[support.example], budget[support.example]
    finite = np.isfinite(was) & np.isfinite(is_now)
    ratio = np.divide(is_now, was, out=np.ones(len(was)), where=finite)
    # Where gold holds some alpha the example is on the margin, and a larger C changes little.
    spent = np.bincount(support.example, support.alpha, len(budget))[support.example]
    ratio[(spent < was * (1 - 1e-9)) & (ratio > 1)] = 1.0
    return support.alpha * ratio


def _same(old: Decoder, new: Decoder) -> bool:
    if old is new:
        return True
    alike = type(old) is type(new) and old.n_cells == new.n_cells
    # Tied cells may differ between equal structures, but amounts do not.
    alike = alike and not (old.tied and old.lists_cells)
    return alike and old.structure.sharing_key() == new.structure.sharing_key()


def _still_valid(old: Alphas, k: int, decoder: Decoder) -> bool:
    cells, amounts = old.rival(k)
    if old.decoder(old.support.example[k]).n_cells != decoder.n_cells or (amounts % 1).any():
        return False
    if not decoder.lists_cells:
        return False
    cells = repeated((cells, amounts))
    try:
        return np.array_equal(np.sort(decoder.cells(decoder.output(cells))), cells)
    except (ValueError, IndexError):
        return False
