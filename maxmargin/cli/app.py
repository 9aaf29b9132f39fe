"""The list of commands, and the one place where errors and warnings become messages."""

import atexit
import contextlib
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from maxmargin import __version__
from maxmargin._support.signals import endings_as_ctrl_c
from maxmargin.cli.output import SpeltOut, notice, say

# Each command is the function of its name, in this module of the package.
_COMMANDS: dict[str, str] = {
    "demo": "demo",
    "train": "train",
    "predict": "predict",
    "eval": "predict",
    "score": "predict",
    "inspect": "inspect",
    "emit": "emit",
    "check": "marking.check",
    "compare": "marking.compare",
    "grade": "marking.grade",
    "lp": "lp",
    "compile": "compile",
}

_BAD_INPUT = 2
# Errors that input or the machine can cause. Any other is a bug, and keeps its traceback.
_EXPLAINED = (
    ValueError,
    TypeError,
    OSError,
    ImportError,
    MemoryError,
    RuntimeError,
    ArithmeticError,
)


def main(arguments: Sequence[Any] | None = None) -> int:
    """Runs the command and returns its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Predictions are UTF-8 whatever the locale, so that they always read back.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if arguments is None:  # The process is ours, and need not sort its garbage on the way out.
        atexit.register(gc.freeze)
    words = [str(word) for word in (sys.argv[1:] if arguments is None else arguments)]
    spelt_out: Any = SpeltOut(sys.stderr)
    with warnings.catch_warnings(), _rare_collection(), contextlib.redirect_stderr(spelt_out):
        warnings.showwarning = lambda message, *_, **__: notice(" ".join(str(message).split()))
        try:
            with endings_as_ctrl_c():
                return _run(words)
        except BrokenPipeError:  # As in `maxmargin predict ... | head`.
            _discard_output()
            return 0
        except _EXPLAINED as error:
            if os.environ.get("MAXMARGIN_TRACEBACK"):
                raise
            print(f"error: {error_message(error)}", file=sys.stderr)
            return _BAD_INPUT


@contextlib.contextmanager
def _rare_collection() -> Iterator[None]:
    """A corpus is millions of small objects, which Python's collector would visit many times."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _run(words: list[str]) -> int:
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_maxmargin)
    completing = "_MAXMARGIN_COMPLETE" in os.environ
    for name, module in _COMMANDS.items():
        command = getattr(import_module(f"maxmargin.cli.{module}"), name)
        # Building every command's options would take a quarter of the time that help needs.
        wanted = completing or name in words
        app.command(name, help=command.__doc__)(command if wanted else lambda: None)
    try:
        typer.main.get_command(app).main(words, prog_name="maxmargin")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):
            raise stop.__context__ from None
        sys.stdout.flush()
        return int(stop.code or 0)
    return 0


def _print_version(asked: bool) -> None:
    if asked:
        say(f"maxmargin {__version__}")
        raise typer.Exit


def _maxmargin(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Train structured SVMs, inspect their duals, and check linear programs.

    Exit codes: 0 fine, 1 a check found a fault, 2 bad input or usage, 3 a check could not decide.
    """


def error_message(error: Exception) -> str:
    """An error as the user is to read it."""
    if isinstance(error, MemoryError):
        return "Out of memory. Try a part of the data, or a machine with more."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return "\n".join([str(error) or type(error).__name__, *getattr(error, "__notes__", ())])


def _discard_output() -> None:
    """Keeps Python from failing again when it flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
