"""`predict` with a time limit, or with the gaps that one leaves."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from maxmargin._support.sklearn_errors import convergence_warning
from maxmargin.problem.naming import naming
from maxmargin.problem.problem import as_examples, count
from maxmargin.problem.timed import best_in_time
from structures._support.arguments import flag, real_number
from structures.oracles.base import Timer

if TYPE_CHECKING:
    from maxmargin.learners.base import Learner


def predict_in_time(model: Learner, X: Any, pins: Any, max_time: Any, return_gaps: Any) -> Any:
    """The outputs with their gaps, or else alone, with a warning if any gap is open."""
    return_gaps, task, gaps = flag(return_gaps, "return_gaps"), model.task_, [np.empty(0)]
    seconds = math.inf if max_time is None else max_time
    timer = Timer(real_number(seconds, "max_time", zero=True, infinite=True))

    if pins is not None and len(pins := as_examples(pins, "pins")) != count(X):
        raise ValueError(f"X has {count(X)} examples but pins has {len(pins)}. Give one for each.")

    def of_batch(batch: Any) -> Any:
        read = task.read_inputs(batch) if pins is None else task.pinned_inputs(batch, pins)
        inputs, w = model.weighted(read)

        def table_of(i: int) -> np.ndarray:
            table = (inputs.table_to_predict if pins is None else inputs.table)(i, w)
            if pins is not None and pins[i] is not None:
                with naming(i):
                    table[task.forbidden_cells(pins[i], inputs.decoder(i))] = -np.inf
            return table

        share = len(inputs) / (count(X) - sum(map(len, gaps)))
        best, found = best_in_time(inputs, table_of, Timer(share * timer.seconds_left))
        gaps.append(found)
        return task.predictions_from_cells(batch, inputs, best)

    outputs = model.by_batch(X, of_batch) if pins is None or not count(X) else of_batch(X)
    all_gaps = np.concatenate(gaps)
    if return_gaps:
        return outputs, all_gaps
    if all_gaps.any():
        worst = int(all_gaps.argmax())
        warnings.warn(
            f"max_time ended the search for {np.count_nonzero(all_gaps)} of {len(all_gaps)} "
            f"outputs. That for X[{worst}] may score up to {all_gaps[worst]:.3g} less than the "
            "best. Raise max_time, or pass return_gaps=True to get each output's gap.",
            convergence_warning(),
            stacklevel=3,
        )
    return outputs
