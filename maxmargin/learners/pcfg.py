"""A treebank grammar as a base model for reranking."""

from __future__ import annotations

from collections import Counter
from typing import Any, Self

from maxmargin.learners.base import Learner, ScoredByPredictions
from maxmargin.problem.naming import naming
from maxmargin.problem.problem import as_examples, as_pairs, outputs_given
from maxmargin.tasks.phrases.constituency import ConstituencyParsing
from structures._support.arguments import whole_number
from structures.trees.grammar import Grammar
from structures.trees.tree import Tree, as_tree


class TreebankPCFG(ScoredByPredictions):
    """Parses tagged sentences with the relative frequencies of a treebank's rules.

    X and Y are as for `ConstituencyParsing`, and `parent` and `markov` as for
    `Grammar.from_trees`. A score is a log-probability. A sentence that the grammar cannot parse
    gets one flat tree with the commonest top label, and a score of 0. `score` is corpus bracket F1.
    """

    def __init__(self, parent: bool = False, markov: int | None = 1) -> None:
        self.parent = parent
        self.markov = markov

    def fit(self, X: Any, Y: Any = None, *, y: Any = None) -> Self:
        """Counts the rules of the trees in Y."""
        _, Y = as_pairs(X, outputs_given(Y, y))
        self.grammar_ = Grammar.from_trees(Y, self.parent, self.markov)
        self.top_labels_ = Counter(map(_top_labels, Y)).most_common(1)[0][0]
        self.task_ = ConstituencyParsing()
        return self

    def predict(self, X: Any) -> list[Tree]:
        """The most probable tree of each sentence."""
        return [best[0][0] for best in self.predict_topk(X, 1)]

    def predict_topk(self, X: Any, k: int) -> list[list[tuple[Tree, float]]]:
        """For each sentence, up to k (tree, log-probability) pairs, best first."""
        self.need_fit()
        k, lists = whole_number(k, "k", 1), []
        for i, x in enumerate(as_examples(X, "X")):
            with naming(i):
                tagged = (x.stripped() or x).tagged() if isinstance(x, Tree) else x
                lists.append(self._parses(tagged, k) or [(self._flat(tagged), 0.0)])
        return lists

    need_fit: Any = Learner.need_fit

    def __sklearn_is_fitted__(self) -> bool:
        return "grammar_" in vars(self)

    def _parses(self, tagged: Any, k: int) -> list[tuple[Tree, float]]:
        if not len(tagged) or any(isinstance(pair, str) or len(pair) != 2 for pair in tagged):
            raise ValueError("a sentence must be a list of one or more (word, tag) pairs.")
        known = set(self.grammar_.terminals)
        return self.grammar_.parse(tagged, k) if all(tag in known for _, tag in tagged) else []

    def _flat(self, tagged: Any) -> Tree:
        children = [Tree(tag, [word]) for word, tag in tagged]
        for label in reversed(self.top_labels_):
            children = [Tree(label, children)]
        return children[0]


def _top_labels(tree: Tree | str) -> tuple[str, ...]:
    """The root's label, and its child's if the root is only an outer bracket."""
    root = as_tree(tree)
    child: Any = root.children[0]
    outer = (
        root.label in ("", "TOP", "ROOT") and isinstance(child, Tree) and len(root.children) == 1
    )
    return (root.label, child.label.split("-")[0]) if outer else (root.label,)
