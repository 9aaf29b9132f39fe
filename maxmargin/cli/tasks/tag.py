"""`tag`: a label for each token."""

from itertools import chain
from typing import Any

from maxmargin import metrics
from maxmargin.cli.output import notice
from maxmargin.cli.tasks.base import Adapter
from maxmargin.io import Dataset, recognise
from maxmargin.io.choices import listed
from maxmargin.io.recognition import check_label_column
from maxmargin.io.records import is_json
from maxmargin.io.sentences.lines import declared_columns, is_conllu
from maxmargin.metrics.spans import is_span_tag
from structures.text import Text, read_text, shown

_LABEL_COLUMNS = {"conllu": "UPOS", "crfsuite": "the first column", "ocr": "the second column"}


class Tag(Adapter):
    name = "tag"
    readers = {
        "conll": "read_conll",
        "conllu": "read_conllu",
        "crfsuite": "read_crfsuite",
        "ocr": "read_ocr",
        "jsonl": "read_jsonl",
        "svmhmm": "read_svmhmm",
    }
    alike = ("conll", "conllu", "jsonl")
    takes = ("templates", "constraints", "order", "strict", "labels", "inputs", "unknown")
    defaults = {"svm": {"C": 0.1, "tol": 0.05}}

    def format_of(self, text: Text) -> str:
        options = self.options
        chosen = options.labels is not None or options.inputs is not None
        if options.format is None and self.format in self.alike:
            if is_json(text):
                return "jsonl"
            least = 2 if self.format == "conllu" else 10
            universal = is_conllu(text, least, 99) or declared_columns(text)
            return "conllu" if universal and self._reads_upos(text) else "conll"
        if options.format is None and self.guessed and recognise(text, self.name) != "svmhmm":
            return "ocr"
        format = super().format_of(text)
        if chosen and (format == "conllu" or (format == "crfsuite" and options.format is None)):
            return "conll"
        if format == "conll" and options.format is None and not chosen:
            check_label_column(text)
        return format

    def _reads_upos(self, text: Text) -> bool:
        """Whether CoNLL-U is read for its words and UPOS, and not by the model's own columns."""
        layout = self.layout or {}
        if self.format == "conllu" or layout.get("n_columns") == 1 and "names" not in layout:
            return self.format == "conllu" or is_conllu(text)
        return is_conllu(text) and "names" not in layout and layout.get("width") != 10

    def reader_arguments(self, format: str) -> dict[str, Any]:
        labels, inputs, _ = self.column_choices(format, ("conll", "jsonl"))
        return {
            "conllu": {"target": "upos", "unknown": self.options.unknown},
            "conll": {"label_column": labels, "input_columns": inputs},
            "jsonl": {"label_columns": labels, "input_columns": inputs},
        }.get(format, {})

    def examples(self, data: Dataset) -> tuple[Any, Any]:
        if (mark := self.options.unknown) is None:
            return data.X, data.Y
        return data.X, [[None if label == mark else label for label in y] for y in data.Y]

    def adopt(self, model: Any) -> None:
        reader = model.task_.reader_
        if reader.form == "named":
            self.format, self.layout = "crfsuite", {"classes": list(map(str, model.classes_))}
        elif reader.form == "numbers":
            self.guessed["svmhmm"] = {"indices": [[1, reader.width]]}
        else:
            self.format, self.layout = "conll", {"n_columns": getattr(reader.names, "n_columns", 1)}
        if reader.names is not None:
            self.adopt_words(getattr(reader.names, "values", reader.names).joined())

    def remarks(self, data: Dataset) -> list[str]:
        labels = sorted(set(chain.from_iterable(data.Y)) - {None, self.options.unknown})
        if labels == ["_"]:
            raise data.text.error(None, "every label is _, but training needs the gold labels.")
        if column := _LABEL_COLUMNS.get(self.format or ""):
            return [f"The label is {column}, with {len(labels):,} values: {listed(labels)}."]
        return data.remarks

    def task(self) -> Any:
        from maxmargin.tasks import Tagging

        options = self.options
        templates: Any = "default" if self.format in self.alike else None
        if options.templates is not None:
            if templates is None:
                raise ValueError(f"--templates needs raw columns, and {self.format} has features.")
            templates = read_text(options.templates, options.encoding).lines
        scheme = (options.constraints or "auto").lower()
        return Tagging(
            templates=templates,
            order=1 if options.order is None else options.order,
            constraints=None if scheme == "none" else scheme,
        )

    def parameters(self, learner: str, X: Any, has_dev: bool) -> dict[str, Any]:
        pixels = {"tol": 0.01} if (learner, self.format) == ("svm", "ocr") else {}
        return super().parameters(learner, X, has_dev) | pixels

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        predicted = [list(map(str, labels)) for labels in predicted]
        labels = set(chain.from_iterable(data.Y))
        if labels == {"_"}:
            raise data.text.error(None, "every label is _, but scoring needs the gold labels.")
        scores: dict[str, Any] = {"accuracy": metrics.token_accuracy(data.Y, predicted)}
        if metrics.marks_spans(labels) or metrics.marks_spans(labels.union(*predicted)):
            scores |= metrics.span_scores(data.Y, predicted, self.options.strict)
            scores["mode"] = "strict" if self.options.strict else "lenient"
        else:
            notice(f"There is no F1 of spans, since {_why_no_spans(labels)}.")
        return scores


def _why_no_spans(labels: set[str]) -> str:
    odd = sorted(label for label in labels if not is_span_tag(label))
    if all(label.isdigit() for label in labels):
        return "the labels are numbers. To get it, write them as names such as B-PER, I-PER and O"
    if not odd:
        return "no label begins one"
    return f"labels such as {shown(odd[0])} are not spelt as B-X, I-X or O"
