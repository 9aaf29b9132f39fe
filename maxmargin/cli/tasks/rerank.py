"""`rerank`: a score for each candidate of a list."""

from typing import Any

from maxmargin.cli.tasks.base import Adapter
from maxmargin.io import Dataset
from maxmargin.metrics import ranking_scores


class Rerank(Adapter):
    name = "rerank"
    readers = {"qid": "read_qid", "nbest": "read_nbest", "ratings": "read_ratings"}
    takes = ("references",)
    defaults = {"svm": {"C": 0.1, "tol": 0.01}}

    def reader_arguments(self, format: str) -> dict[str, Any]:
        if format != "nbest" and self.options.references:
            raise ValueError(f"--references is for n-best lists. A {format} file has qualities.")
        return {"references": self.options.references or ()} if format == "nbest" else {}

    def task(self) -> Any:
        from maxmargin.tasks import Reranking

        return Reranking(features="text" if self.format == "ratings" else None)

    def predict(self, model: Any, data: Dataset) -> Any:
        return [model.scores(x) for x in data.X]

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        return ranking_scores(data.Y, predicted)
