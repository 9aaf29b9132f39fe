"""`align`: links between the words of a sentence pair."""

from typing import Any

from maxmargin.cli.tasks.base import Adapter
from maxmargin.io import Dataset
from maxmargin.metrics import alignment_scores


class Align(Adapter):
    name = "align"
    readers = {"pairs": "read_alignments"}
    takes = ("links", "target", "index_base")
    defaults = {"svm": {"C": 3.0, "tol": 0.01}}

    def reader_arguments(self, format: str) -> dict[str, Any]:
        files = {name: getattr(self.options, name) for name in ("links", "target")}
        texts = {name: self.text_of(file) for name, file in files.items() if file is not None}
        return {**texts, "index_base": self.options.index_base}

    def adopt(self, model: Any) -> None:
        self.adopt_words(model.task_.words_.joined())

    def remarks(self, data: Dataset) -> list[str]:
        self.examples(data)
        return [f"Links count from {data.layout['index_base']}, with the source word first."]

    def examples(self, data: Dataset) -> tuple[Any, Any]:
        if data.X[0] is None:
            reason = "the file has only links. Give the sentence pairs, and this file as --links."
            raise data.text.error(None, reason)
        return data.X, data.Y

    def task(self) -> Any:
        from maxmargin.tasks import Alignment

        return Alignment()

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        return alignment_scores([y.sure for y in data.Y], [y.possible for y in data.Y], predicted)
