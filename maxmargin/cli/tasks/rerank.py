"""`rerank`: a score for each candidate of a list."""

from typing import Any

from maxmargin.cli.tasks.base import Adapter
from maxmargin.io import Dataset
from maxmargin.metrics import ranking_scores
from structures.text import Text


class Rerank(Adapter):
    name = "rerank"
    readers = {"qid": "read_qid", "nbest": "read_nbest", "ratings": "read_ratings"}
    takes = ("references",)
    defaults = {"svm": {"C": 0.1, "tol": 0.01}}

    def format_of(self, text: Text) -> str:
        if self.options.references and not (self.format or self.options.format):
            return "nbest"
        return super().format_of(text)

    def reader_arguments(self, format: str) -> dict[str, Any]:
        if format != "nbest" and self.options.references:
            raise ValueError(f"--references is for n-best lists. A {format} file has qualities.")
        return {"references": self.options.references or ()} if format == "nbest" else {}

    def adopt(self, model: Any) -> None:
        if width := getattr(model.task_, "n_columns_", None):
            self.guessed["qid"] = {"indices": [[1, int(width)]]}

    def task(self) -> Any:
        from maxmargin.tasks import Reranking

        return Reranking(features="text" if self.format == "ratings" else None)

    def predict(self, model: Any, data: Dataset) -> Any:
        return [model.scores(x) for x in data.X]

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        return ranking_scores(data.Y, predicted)
