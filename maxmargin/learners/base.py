"""What all learners share: prediction, scoring and saving."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from operator import iadd
from os import PathLike
from typing import Any

import numpy as np

from maxmargin._support.params import Params
from maxmargin._support.threads import count_threads, map_threads
from maxmargin.learners._routing import Routing
from maxmargin.learners._timed import predict_in_time
from maxmargin.learners._views import Views
from maxmargin.problem.inputs import Inputs, Layout
from maxmargin.problem.naming import naming, numbered_from
from maxmargin.problem.problem import (
    Problem,
    as_examples,
    as_pairs,
    checked_weights,
    count,
    outputs_given,
)
from maxmargin.problem.ragged import Ragged
from maxmargin.tasks.base import Task, as_task
from maxmargin.tasks.completions import completed
from maxmargin.tasks.encoding import make_problem
from structures._support.arguments import whole_number
from structures.core.structure import Structure

_LEAST_SHARE = 200  # inputs, for which a thread's own set-up pays


class Learner(Views, Routing, Params):
    """A subclass's `fit` gets its examples from `_problem`, and sets `coef_`.

    After `fit`, `task_` is the fitted copy of the task, and `projected_` and `skipped_` list the
    examples whose gold was outside their polytope. `notes_` is a dict of JSON values, yours to
    fill, that is saved with the model.
    """

    task: Any
    task_: Task
    coef_: np.ndarray
    _stating: tuple[str, ...] = ("loss", "invalid_gold")  # the arguments that state the problem

    def predict(
        self, X: Any, pins: Any = None, *, max_time: float | None = None, return_gaps: bool = False
    ) -> Any:
        """The best output for each input.

        `pins` has an entry for each input: what is already known of its output, or None.
        After `max_time` seconds it settles for the best found. `return_gaps` adds an array of how
        much more than each output the best one may score.
        """
        self.need_fit()
        X = as_examples(X, "X")
        if max_time is not None or return_gaps:
            return predict_in_time(self, X, pins, max_time, return_gaps)
        if pins is None:
            return self._predict_on_threads(X)
        inputs, best = self._best_with_pins(X, as_examples(pins, "pins"))
        return self.task_.predictions_from_cells(X, inputs, best)

    def predict_topk(self, X: Any, k: int) -> list[list[tuple[Any, float]]]:
        """For each input, up to k (output, score) pairs, best first."""
        self.need_fit()
        k = whole_number(k, "k", 1)
        return self.by_batch(as_examples(X, "X"), lambda batch: self._topk(batch, k))

    def score(self, X: Any, Y: Any = None, sample_weight: Any = None, *, y: Any = None) -> float:
        """The task's headline metric, where higher is better. A weight of 2 counts as 2 copies."""
        self.need_fit()
        X, Y = as_pairs(X, outputs_given(Y, y))
        Y = completed(self.task_, X, Y, lambda: self.predict(X))
        if sample_weight is not None or len(list(self.task_.input_batches(X))) > 1:
            return weighted_score(self.task_, X, Y, self.predict(X), sample_weight)
        return self.task_.score_weights(X, Y, *self.scored(X), self.thread_count())

    def structure(self, x: Any) -> Structure:
        """The possible outputs for one input."""
        self.need_fit()
        return self.task_.read_inputs([x]).decoder(0).structure

    def scores(self, x: Any) -> np.ndarray:
        """The score of each part of `structure(x)`."""
        inputs, w = self.scored([x])
        return inputs.decoder(0).part_scores(inputs.table(0, w))

    @property
    def weights_(self) -> dict[str, np.ndarray]:
        """`coef_` by named block, as views."""
        self.need_fit()
        blocks, start = {}, 0
        for name, shape in self.layout_:
            size = int(np.prod(shape))
            blocks[name] = self.coef_[start : start + size].reshape(shape)
            start += size
        return blocks

    @property
    def classes_(self) -> Any:
        """The task's labels, sorted."""
        self.need_fit()
        return self.task_.classes_  # type: ignore[attr-defined]

    @property
    def n_features_in_(self) -> int:
        """The number of columns in `fit`, if it had rows of numbers or a frame."""
        reader = getattr(vars(self).get("task_"), "reader_", None)
        if reader is None or not (reader.columns or reader.form == "numbers"):
            raise AttributeError("n_features_in_ needs a fit on rows of numbers or on a frame.")
        return len(reader.columns) if reader.columns else reader.width

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns in `fit`, if it had a frame."""
        reader = getattr(vars(self).get("task_"), "reader_", None)
        if reader is None or not reader.columns:
            raise AttributeError("feature_names_in_ needs a fit on a frame with named columns.")
        return np.array(reader.columns, object)

    def save(self, path: str | PathLike[str], duals: bool = True) -> None:
        """Writes the model to exactly this path, whole or not at all. `load` reads it back."""
        from maxmargin.io.models.model_file import write_model

        self.need_fit()
        write_model(self if duals else self._without_duals(), path)

    def _check_loaded(self) -> None:
        """Raises `ValueError` if what a file held does not fit together."""
        size = sum(math.prod(shape) for _, shape in self.layout_)
        if self.coef_.dtype != np.float64 or self.coef_.ndim != 1 or len(self.coef_) < size:
            raise ValueError("its weights do not fit its features")
        if not np.isfinite(self.coef_).all():
            raise ValueError("its weights are not finite")

    def _without_duals(self) -> Learner:
        return self

    def encode(self, X: Any, Y: Any, sample_weight: Any = None, partial: bool = False) -> Problem:
        """Forgets the last fit, and encodes the examples with a fresh copy of the task."""
        task = as_task(self.task, getattr(self, "kernel", None))
        options = {**self.problem_options(), "partial": partial}
        problem = make_problem(task, X, Y, sample_weight=sample_weight, **options)
        if not problem.penalty.plain and "bounds" not in self._stating:
            raise TypeError(
                f"This {type(task).__name__} needs bounds on its weights, which "
                f"{type(self).__name__} cannot keep. Use StructuredSVM."
            )
        if "rescaling" not in self._stating:
            problem.margin.need_linear(type(self).__name__, "Use StructuredSVM.")
        self._adopt(task, problem)
        return problem

    def problem_options(self) -> dict[str, Any]:
        """The model's arguments that `make_problem` takes."""
        return {name: getattr(self, name) for name in self._stating if hasattr(self, name)}

    @contextmanager
    def keeping_last_fit(self) -> Iterator[None]:
        """Around a fit, so that one that fails leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    def _adopt(self, task: Task, problem: Problem) -> None:
        self.start_afresh(task, problem.inputs.layout, problem.projected, problem.skipped)

    def start_afresh(
        self, task: Task, layout: Layout, projected: np.ndarray, skipped: np.ndarray
    ) -> None:
        """Forgets the last fit, and takes this fitted task."""
        for name in self.learnt_attributes():
            delattr(self, name)
        vars(self).pop("_training", None)
        self.task_, self.layout_, self.projected_, self.skipped_ = task, layout, projected, skipped
        self.notes_: dict[str, Any] = {}

    def by_batch(self, X: Any, work: Callable[[Any], Any]) -> Any:
        """`work` on slices of X whose features fit in memory, with its results joined."""
        if count(X) == 0:
            return []
        batches, results = list(self.task_.input_batches(X)), []
        if len(batches) == 1:
            return work(X)
        for batch in batches:
            with numbered_from(batch.start or 0):
                results += work(X[batch])
        return results

    def _predict_on_threads(self, X: Any) -> Any:
        """Where the task allows, each thread reads its own inputs as well as decoding them."""
        n, n_threads = count(X), self.thread_count()
        if self.reads_on_threads() and 1 < n_threads <= n // _LEAST_SHARE:
            if isinstance(X, Sequence):  # Not all can be sliced, such as a deque.
                X = list(X)
            shares = [X[k * n // n_threads : (k + 1) * n // n_threads] for k in range(n_threads)]
            # An error would count from the start of a share, so the plain way raises it again.
            with suppress(ValueError, TypeError):
                found = map_threads(self._predict, shares, n_threads)
                return reduce(iadd, found) if isinstance(found[0], list) else np.concatenate(found)
        return self.by_batch(X, lambda batch: self._predict(batch, n_threads))

    def reads_on_threads(self) -> bool:
        return self.task_.reads_on_threads

    def _predict(self, X: Any, n_threads: int = 1) -> Any:
        inputs, w = self.scored(X)
        return self.task_.predictions_from_cells(X, inputs, inputs.best(w, n_threads))

    def _topk(self, X: Any, k: int) -> list[list[tuple[Any, float]]]:
        inputs, w = self.scored(X)
        lists = []
        for i, decoder in enumerate(inputs.each_decoder()):
            table = inputs.table_to_predict(i, w)
            with naming(i):
                best = decoder.topk(table, k)
            outputs = self.task_.ranked_predictions(X, i, inputs, best)
            pairs = zip(outputs, best, strict=True)
            lists.append([(y, decoder.score(table, c)) for y, c in pairs])
        return lists

    def scored(self, X: Any) -> tuple[Inputs, np.ndarray]:
        """Inputs, and the weights that fill their tables."""
        self.need_fit()
        return self.weighted(self.task_.read_inputs(X))

    def weighted(self, inputs: Inputs) -> tuple[Inputs, np.ndarray]:
        """A kernel model swaps the inputs' features for their scores here."""
        return inputs, self.coef_

    def thread_count(self) -> int:
        """What `n_jobs` comes to on this machine."""
        return count_threads(getattr(self, "n_jobs", None))

    def _best_with_pins(self, X: Any, pins: Any) -> tuple[Inputs, Ragged]:
        if len(pins) != count(X):
            raise ValueError(
                f"X has {count(X)} examples but pins has {len(pins)}. Give one entry for "
                "each, with None where nothing is known."
            )
        inputs, w = self.weighted(self.task_.pinned_inputs(X, pins))
        best = []
        for i, decoder in enumerate(inputs.each_decoder()):
            table = inputs.table(i, w)
            with naming(i):
                if pins[i] is not None:
                    table[self.task_.forbidden_cells(pins[i], decoder)] = -np.inf
                best.append(decoder.argmax(table))
        return inputs, Ragged.of(best, inputs.answer_type)

    def need_fit(self) -> None:
        """Raises scikit-learn's `NotFittedError` unless the model is fitted."""
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(
                f"This {type(self).__name__} is not fitted. Call fit(X, Y) first, or load a model."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        from maxmargin.tasks.classification.multiclass import Multiclass

        # scikit-learn stratifies the folds of a classifier, which matters for sorted rows.
        classifies = isinstance(self.task, Multiclass)
        return Tags(
            estimator_type="classifier" if classifies else None,
            classifier_tags=ClassifierTags() if classifies else None,
            target_tags=TargetTags(required=True),
            input_tags=InputTags(sparse=True),
        )


class ScoredByPredictions(Routing, Params):
    """An estimator with a `task_` and a `predict`, but no weights of its own."""

    def score(
        self: Any, X: Any, Y: Any = None, sample_weight: Any = None, *, y: Any = None
    ) -> float:
        """The task's headline metric, of what `predict` gives."""
        X, Y = as_pairs(X, outputs_given(Y, y))
        predicted = self.predict(X)
        return weighted_score(self.task_, X, Y, predicted, sample_weight)


def weighted_score(task: Task, X: Any, Y: Any, predicted: Any, sample_weight: Any) -> float:
    """The task's metric, with each example counted as often as its weight says."""
    if sample_weight is None:
        return float(task.score(Y, predicted))
    weight = checked_weights(sample_weight, count(X))
    if not weight.any():
        raise ValueError("Every sample weight is zero, so there is nothing to score.")
    shares = np.zeros((len(weight), 2))
    for i in np.flatnonzero(weight).tolist():
        with naming(i):
            shares[i] = task.score_share(X[i], Y[i], predicted[i])
    scores, sizes = shares[:, 0], shares[:, 1] * weight
    return float(np.average(scores, weights=sizes if sizes.any() else weight))
