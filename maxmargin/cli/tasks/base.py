"""The base class of adapters, and the options that they read."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from maxmargin.io import Dataset
    from structures.text import Source, Text

_ALWAYS = ("format", "encoding", "skip_bad")
# The library's defaults aim at exact answers to small problems.
_FOR_CORPORA: dict[str, dict[str, Any]] = {
    "loglinear": {"tol": 0.01, "max_iter": 100},
    "boosting": {"k": 10},
}
_ALIASES = {
    "conll-u": "conllu",
    "columns": "conll",
    "items": "crfsuite",
    "penn": "trees",
    "libsvm": "svmlight",
    "tsv": "csv",
    "json": "jsonl",
    "svm-hmm": "svmhmm",
    "moses": "nbest",
    "n-best": "nbest",
}


@dataclass
class Options:
    """The options about files, tasks and metrics. Each is None or False if it was not given."""

    format: str | None = None
    encoding: str | None = None
    skip_bad: bool = False
    labels: str | None = None
    references: list[str] | None = None
    links: str | None = None
    target: str | None = None
    index_base: int | None = None
    templates: str | None = None
    constraints: str | None = None
    order: int | None = None
    edges: str | None = None
    projective: bool = False
    strict: bool = False
    evalb_deletions: bool = False
    average: str | None = None
    max_words: int | None = None
    inputs: str | None = None
    kinds: str | None = None
    evalb: bool = False
    unknown: str | None = None

    @classmethod
    def among(cls, parameters: Mapping[str, Any]) -> Options:
        """Picks them out of all of a command's parameters."""
        names = {field.name for field in fields(cls)}
        return cls(**{k: v for k, v in parameters.items() if k in names and v != ()})


class Adapter:
    """One task of the command. It remembers the `format` and `layout` of the training file."""

    name: ClassVar[str]
    # The function of `maxmargin.io` that reads each format.
    readers: ClassVar[dict[str, str]]
    # Formats that give the same kind of X, so that a model of one reads the others.
    alike: ClassVar[tuple[str, ...]] = ()
    takes: ClassVar[tuple[str, ...]] = ()
    # Each learner's parameters, where the task does better with others than the library's.
    defaults: ClassVar[dict[str, dict[str, Any]]] = {}

    def __init__(self, options: Options) -> None:
        for name, value in vars(options).items():
            if value is not None and value is not False and name not in (*_ALWAYS, *self.takes):
                flag = name.replace("_", "-")
                raise ValueError(f"--{flag} does not apply to the task {self.name}.")
        self.options = options
        self.format: str | None = None
        self.layout: dict[str, Any] | None = None
        # The training file's, for later files that are not UTF-8.
        self.encoding: str | None = None
        # For a model that was trained in Python: the layout to assume in each format.
        self.guessed: dict[str, dict[str, Any]] = {}

    def read(self, source: Source, labels: bool = True) -> Dataset:
        from maxmargin import io

        text = self.text_of(source)
        format = self.format_of(text)
        data = getattr(io, self.readers[format])(
            text,
            labels=labels,
            layout=self.guessed.get(format) if self.layout is None else self.layout,
            encoding=self.options.encoding,
            skip_bad=self.options.skip_bad,
            **self.reader_arguments(format),
        )
        if self.format is None:
            self.format, self.layout = format, data.layout
        return data

    def text_of(self, source: Source) -> Text:
        from structures.text import read_text

        return read_text(source, self.options.encoding, usual=self.encoding)

    def format_of(self, text: Text) -> str:
        from maxmargin.io import recognise
        from maxmargin.io.records import is_json

        given = self.options.format and self.options.format.lower()
        if given:
            given = _ALIASES.get(given, given)
            given = "qid" if (self.name, given) == ("rerank", "svmlight") else given
            if given not in self.readers:
                formats = ", ".join(self.readers)
                raise ValueError(f"The task {self.name} reads {formats}, and not {given!r}.")
        if self.format is None:
            return given or recognise(text, self.name)
        # Without its labels, a file may look like another format, so the model's comes first.
        usable = self.alike if self.format in self.alike else (self.format,)
        if given and given not in usable:
            raise ValueError(f"The model was trained on {self.format}, and cannot read {given}.")
        if not given and "jsonl" not in usable and is_json(text):
            raise text.error(None, f"this is JSON, but the model was trained on {self.format}.")
        found = given or (recognise(text, self.name) if len(usable) > 1 else None)
        return found if found and found in usable else self.format

    def reader_arguments(self, format: str) -> dict[str, Any]:
        return {}

    def column_choices(self, format: str, formats: tuple[str, ...]) -> list[str | None]:
        """`--labels`, `--inputs` and `--kinds`, which only these formats take."""
        given = {name: getattr(self.options, name) for name in ("labels", "inputs", "kinds")}
        for name, value in given.items():
            if value is not None and format not in formats:
                raise ValueError(f"--{name} is for {', '.join(formats)}, and not for {format}.")
        return list(given.values())

    def adopt(self, model: Any) -> None:
        """Infers what it can of the layout from a model that was trained in Python."""

    def adopt_words(self, words: str) -> None:
        """Joins accents to their letters, unless some stand apart in these words of the model."""
        self.layout = {**(self.layout or {}), "composed": unicodedata.is_normalized("NFC", words)}

    def remarks(self, data: Dataset) -> list[str]:
        """What was decided about a training file, for the user to check."""
        return data.remarks

    def kernel(self, spec: str | None, data: Dataset) -> Any:
        """The kernel for `--kernel`. It is called once, before `examples`."""
        if spec is None:
            return None
        from maxmargin.kernels import parse_kernel

        return parse_kernel(spec)

    def examples(self, data: Dataset) -> tuple[Any, Any]:
        """X and Y, as the task takes them."""
        return data.X, data.Y

    def task(self) -> Any:
        raise NotImplementedError

    def parameters(self, learner: str, X: Any, has_dev: bool) -> dict[str, Any]:
        """The learner's defaults for these examples."""
        return {**_FOR_CORPORA.get(learner, {}), **self.defaults.get(learner, {})}

    def predict(self, model: Any, data: Dataset) -> Any:
        """What `data.write` and `metrics` take."""
        return model.predict(self.examples(data)[0])

    def metrics(self, data: Dataset, predicted: Any) -> dict[str, Any]:
        raise NotImplementedError
