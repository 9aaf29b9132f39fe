"""The problem over the workers' outputs, solved in one place by pair steps of full length.

It is a problem of choosing: an example's candidates are its gold output and the others found so
far, each with the features -d.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from maxmargin.problem.blocks import Block, Rows, starts
from maxmargin.problem.inputs import Inputs
from maxmargin.problem.loss import Loss
from maxmargin.problem.penalties.base import Penalty
from maxmargin.problem.problem import Problem
from maxmargin.problem.ragged import Ragged
from maxmargin.problem.solution import Support
from maxmargin.smo.engine import LocalEngine
from structures.catalog.selection.choice import Choice
from structures.core.decoder import Decoder

_MAX_PASSES = 30


def stepped(
    d: sparse.csr_array,
    outputs: Support,
    budget: np.ndarray,
    penalty: Penalty,
    gap: float,
    stop: Callable[[], bool],
) -> np.ndarray:
    """Better alphas for the outputs, whose gap among themselves is about `gap` if time allows."""
    examples, owner, sizes = np.unique(outputs.example, return_inverse=True, return_counts=True)
    n, m, start = len(examples), len(outputs), starts(sizes)
    cell = (np.arange(m) - start[owner] + 1).astype(np.int32)  # Gold is cell 0.
    distinct, which = np.unique(sizes, return_inverse=True)
    rows = Rows(d.indptr, d.indices, -d.data)
    block = Block("outputs", 1, sizes, 1, start[:-1], rows, d.shape[1])
    inputs = Inputs([Decoder(Choice(int(size) + 1)) for size in distinct], [block], which)
    gold, nobody = Ragged(np.arange(n + 1), np.zeros(n, np.int32)), np.empty(0, np.int64)
    loss = Loss(np.zeros((n, 2)), np.zeros(n), np.zeros(n), Ragged(start, cell), outputs.loss)
    problem = Problem(inputs, gold, loss, np.ones(n), nobody, nobody, penalty=penalty)

    engine = LocalEngine(problem, budget[examples], relax=True, seed=0)
    cells = Ragged(2 * np.arange(m + 1), np.column_stack([0 * cell, cell]).ravel())
    values = np.tile([1.0, -1.0], m)
    engine.load(Support(owner, outputs.alpha, outputs.loss, outputs.margin, cells, values))
    for _ in range(_MAX_PASSES):
        if stop() or engine.advance(stop) < gap:
            break
    found = engine.sets.outputs()
    return np.bincount(start[found.example] + found.cells.flat[1::2] - 1, found.alpha, m)
