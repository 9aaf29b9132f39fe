"""`depparse`: a head and a relation for each word."""

from typing import Any

from maxmargin.cli.tasks.base import Adapter
from maxmargin.io import Dataset
from maxmargin.metrics import attachment_scores


class Depparse(Adapter):
    name = "depparse"
    readers = {"conllu": "read_conllu"}
    takes = ("projective", "unknown")
    defaults = {"svm": {"C": 0.03, "tol": 0.1}}

    def reader_arguments(self, format: str) -> dict[str, Any]:
        from maxmargin.tasks.dependencies.parsing import MAX_WORDS

        return {"max_words": MAX_WORDS, "unknown": self.options.unknown}

    def adopt(self, model: Any) -> None:
        self.adopt_words(" ".join(model.task_.features_["arc"].lexicon.values["word"]))

    def task(self) -> Any:
        from maxmargin.tasks import DependencyParsing

        return DependencyParsing(projective=self.options.projective)

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        return attachment_scores(data.Y, predicted)
