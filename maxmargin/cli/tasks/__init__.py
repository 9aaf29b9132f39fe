"""What the command knows of each task: one small adapter between its files and its `Task`."""

from importlib import import_module
from typing import Any

from maxmargin.cli.options import TASKS
from maxmargin.cli.tasks.base import Adapter, Options

_OF_CLASS = {
    "Tagging": "tag",
    "DependencyParsing": "depparse",
    "ConstituencyParsing": "parse",
    "Multiclass": "classify",
    "Multilabel": "multilabel",
    "Reranking": "rerank",
    "Alignment": "align",
}


def adapter_for(task: str, options: Options) -> Adapter:
    if task not in TASKS:
        raise ValueError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
    return getattr(import_module(f"{__name__}.{task}"), task.title())(options)


def adapter_of(model: Any, options: Options) -> Adapter:
    """The adapter that reads files as this model's training file was read."""
    notes = getattr(model, "notes_", {}).get("command")
    if notes:
        adapter = adapter_for(notes["task"], options)
        adapter.format, adapter.layout = notes["format"], notes["layout"]
        return adapter
    name = type(model.task_).__name__
    if name not in _OF_CLASS:
        raise ValueError(
            f"This model's task is a {name}, for which there is no file format. "
            "Use it from Python, with maxmargin.load."
        )
    adapter = adapter_for(_OF_CLASS[name], options)
    adapter.adopt(model)
    return adapter


def read_examples(model: Any, file: str, encoding: str | None = None, **options: Any) -> Any:
    """X and Y of a file for this model. Given its training file, they are what it was fitted on.

    `options` are the command's, such as `links` and `references`.
    """
    skip_bad = getattr(model, "notes_", {}).get("command", {}).get("skip_bad", False)
    adapter = adapter_of(model, Options(encoding=encoding, **{"skip_bad": skip_bad, **options}))
    return adapter.examples(adapter.read(file))
