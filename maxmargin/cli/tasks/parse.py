"""`parse`: a constituency tree over tagged words."""

from itertools import compress
from typing import Any

from maxmargin.cli.tasks.base import Adapter
from maxmargin.io import Dataset
from maxmargin.metrics import bracket_scores


class Parse(Adapter):
    name = "parse"
    readers = {"trees": "read_trees", "tagged": "read_tagged"}
    alike = ("trees", "tagged")
    takes = ("evalb_deletions", "evalb", "average", "max_words")
    defaults = {"svm": {"tol": 0.1}}

    def reader_arguments(self, format: str) -> dict[str, Any]:
        from maxmargin.tasks.phrases.constituency import MAX_WORDS

        return {"max_words": MAX_WORDS} if format == "trees" else {}

    def adopt(self, model: Any) -> None:
        self.adopt_words("".join(each.joined() for each in model.task_.features_.vocabularies))

    def task(self) -> Any:
        from maxmargin.tasks import ConstituencyParsing

        return ConstituencyParsing()

    def parameters(self, learner: str, X: Any, has_dev: bool) -> dict[str, Any]:
        parameters = super().parameters(learner, X, has_dev)
        if learner == "svm":
            # A fixed C would underfit small treebanks, and be slow on large ones.
            parameters["C"] = min(1.0, 17 / max(1, sum(map(len, X))) ** 0.5)
        return parameters

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        average = self.options.average or "corpus"
        short = [len(x) <= (self.options.max_words or len(x)) for x in data.X]
        gold, found = compress(data.Y, short), compress(predicted, short)
        deletions, evalb = self.options.evalb_deletions, self.options.evalb
        return bracket_scores(gold, found, deletions, average, evalb=evalb)
