"""A base model and a reranker of its k best outputs, as one model."""

from __future__ import annotations

import copy
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxmargin._support.params import Params
from maxmargin.io.models.user_code import UserCode
from maxmargin.learners.base import Learner, ScoredByPredictions
from maxmargin.problem.naming import naming
from maxmargin.problem.problem import as_examples, as_pairs, checked_weights, count, outputs_given
from maxmargin.tasks.base import Task
from maxmargin.tasks.ranking.lists import Candidates, qualities
from maxmargin.tasks.ranking.reranking import Reranking
from maxmargin.training.development import dev_examples
from structures._support.arguments import whole_number
from structures.trees.tree import Tree


class RerankingPipeline(ScoredByPredictions):
    """Lets features that do not factor choose among a base model's `k` best outputs.

    `base` is a learner on any task, or a `TreebankPCFG`. `reranker` is a learner on a `Reranking`
    task, whose `features` function or kernel sees each input and candidate output. The base score
    is a feature too. A candidate's quality is the task's `quality(gold, candidate)` if it has
    one, and otherwise bracket F1 for trees, accuracy for tags, or the base task's `score`.

    A base model is too good on its own training data, so the reranker's training lists are
    jackknifed: each of `n_folds` neighbouring runs of examples is decoded by a base model
    trained on the rest. After `fit`, `base_` is trained on all, and `reranker_` on the lists.

    If a saved pipeline used your own code, give `load` the base task, the `Reranking` task, or
    a tuple of both as its `task`.
    """

    base_: Any
    reranker_: Learner

    def __init__(self, base: Any, reranker: Learner, *, k: int = 20, n_folds: int = 5) -> None:
        self.base = base
        self.reranker = reranker
        self.k = k
        self.n_folds = n_folds

    def fit(
        self, X: Any, Y: Any = None, sample_weight: Any = None, dev: Any = None, *, y: Any = None
    ) -> Self:
        """Trains both models. `dev=(X, Y)` goes to the reranker, as the base model's lists."""
        Y = outputs_given(Y, y)
        self.check_settings()
        X, Y = as_pairs(X, Y)
        dev = None if dev is None else dev_examples(dev)
        # This fit comes first, so that errors name examples by their index in X.
        base = self._trained_base(X, Y, sample_weight)
        lists = self.jackknife(X, Y, sample_weight)
        if dev is not None:
            dev_lists = self._lists(base, dev[0])
            dev = dev_lists, self._targets(base, dev_lists, dev[1])
        reranker: Any = self.reranker.unfitted_copy()
        reranker.fit(lists, self._targets(base, lists, Y), sample_weight=sample_weight, dev=dev)
        self.base_, self.reranker_ = base, reranker
        self.notes_: dict[str, Any] = {}
        return self

    def jackknife(self, X: Any, Y: Any, sample_weight: Any = None) -> list[Candidates]:
        """The reranker's training lists. Keep them to try several rerankers cheaply."""
        self.check_settings()
        X, Y = as_pairs(X, Y)
        everything = np.arange(count(X))
        weight = None if sample_weight is None else checked_weights(sample_weight, count(X))
        if len(everything) < 2:
            raise ValueError("Jackknifing needs at least 2 examples, but X has 1.")
        lists = []
        for fold in np.array_split(everything, min(self.n_folds, len(everything))):
            rest = np.setdiff1d(everything, fold)
            base = self._trained_base(_take(X, rest), _take(Y, rest), _take(weight, rest))
            lists += self._lists(base, _take(X, fold))
        return lists

    def candidates(self, X: Any) -> list[Candidates]:
        """The base model's k best outputs for each input, best first."""
        self.need_fit()
        return self._lists(self.base_, as_examples(X, "X"))

    def predict(self, X: Any) -> list[Any]:
        """The candidate that the reranker likes best, for each input."""
        lists = self.candidates(X)
        return [outputs[j] for outputs, j in zip(lists, self.reranker_.predict(lists), strict=True)]

    def predict_topk(self, X: Any, k: int) -> list[list[tuple[Any, float]]]:
        """For each input, up to k (output, reranker's score) pairs, best first."""
        lists = self.candidates(X)
        ranked = zip(lists, self.reranker_.predict_topk(lists, k), strict=True)
        return [[(outputs[j], score) for j, score in best] for outputs, best in ranked]

    def save(self, path: str | PathLike[str], duals: bool = True) -> None:
        """Writes both models to one file, which `load` reads back."""
        from maxmargin.io.models.model_file import write_model

        self.need_fit()
        saved = copy.copy(self)
        if not duals:
            saved.reranker_ = self.reranker_._without_duals()
            saved.base_ = (
                self.base_._without_duals() if isinstance(self.base_, Learner) else self.base_
            )
        write_model(saved, path)

    @property
    def task_(self) -> Task:
        """The base model's task, which is also the pipeline's."""
        self.need_fit()
        return self.base_.task_

    need_fit: Any = Learner.need_fit
    __sklearn_tags__ = Learner.__sklearn_tags__

    def __sklearn_is_fitted__(self) -> bool:
        return "reranker_" in vars(self)

    def _saved(self) -> dict[str, Any]:
        return {"k": self.k, "n_folds": self.n_folds, **self.learnt_attributes()}

    @classmethod
    def _restored(cls, saved: dict[str, Any]) -> Self:
        model = super()._restored({**saved, "base": saved["base_"], "reranker": saved["reranker_"]})
        model.check_settings()
        return model

    def _learners(self, task: Any) -> list[tuple[Learner, Any]]:
        """Each learner inside, with its share of the `task` that `load` was given."""
        if not isinstance(task, tuple):
            task = (None, task) if isinstance(task, Reranking) else (task, None)
        models = zip((self.base_, self.reranker_), task, strict=True)
        return [(model, given) for model, given in models if isinstance(model, Learner)]

    def check_settings(self) -> None:
        whole_number(self.k, "k", 1)
        whole_number(self.n_folds, "n_folds", 2)
        if not (isinstance(self.base, Params) and hasattr(self.base, "predict_topk")):
            raise TypeError(f"base is {self.base!r}. Give a learner, such as Perceptron(task).")
        if not (
            isinstance(self.reranker, Learner)
            and isinstance(self.reranker.task, Reranking | UserCode)
        ):
            raise TypeError(
                f"reranker is {self.reranker!r}. Give a learner on the task Reranking, such as "
                'Boosting(Reranking(features="tree")).'
            )

    def _trained_base(self, X: Any, Y: Any, weight: Any) -> Any:
        return self.base.unfitted_copy().fit(
            X, Y, **({} if weight is None else {"sample_weight": weight})
        )

    def _lists(self, base: Any, X: Any) -> list[Candidates]:
        return [
            Candidates([y for y, _ in best], X[i], np.array([score for _, score in best]))
            for i, best in enumerate(base.predict_topk(X, self.k))
        ]

    def _targets(self, base: Any, lists: list[Candidates], Y: Any) -> Any:
        """The reranker's Y."""
        if self.reranker.task.quality is not None:
            return Y
        targets = []
        for i, (outputs, gold) in enumerate(zip(lists, Y, strict=True)):
            first = outputs[0]
            with naming(i):
                if isinstance(first, Tree) or (isinstance(first, list) and _are_tags(first)):
                    targets.append(qualities(outputs, gold, None))
                else:
                    targets.append(np.array([base.task_.score([gold], [y]) for y in outputs.items]))
        return targets


def _are_tags(output: list[Any]) -> bool:
    return bool(output) and isinstance(output[0], str)


def _take(values: Any, examples: np.ndarray) -> Any:
    if values is None:
        return None
    if sparse.issparse(values) or isinstance(values, np.ndarray):
        return values[examples]
    return [values[i] for i in examples.tolist()]
