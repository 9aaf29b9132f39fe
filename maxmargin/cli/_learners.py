"""A learner from the command's options."""

import json
import math
from typing import Any

import maxmargin
from maxmargin.cli.tasks import Adapter

LEARNERS = {
    "svm": "StructuredSVM",
    "boosting": "Boosting",
    "perceptron": "Perceptron",
    "mira": "MIRA",
    "loglinear": "LogLinear",
}
# The option that sets a parameter, where it is not the parameter's own name.
_OPTIONS = {"C": "-C", "n_jobs": "--jobs", "random_state": "--seed"}


def check_learner(name: str) -> None:
    if name not in LEARNERS:
        raise ValueError(f"There is no learner {name!r}. Choose from {', '.join(LEARNERS)}.")


def parse_C(text: str | None) -> float | None:
    """None for the task's default, which is also where `auto` starts from."""
    if text is None or text == "auto":
        return None
    try:
        C = float(text)
    except ValueError:
        C = math.nan
    if not C > 0:
        raise ValueError(f"-C is {text!r}. Give a positive number such as 0.1, or inf, or auto.")
    return C


def build_learner(
    adapter: Adapter,
    name: str,
    X: Any,
    given: dict[str, Any],
    changes: list[str] | None,
    has_dev: bool = False,
) -> Any:
    """`given` holds parameters by name, with None for those left to the task's defaults."""
    model = getattr(maxmargin, LEARNERS[name])(adapter.task())
    known = model.get_params(deep=False)
    parameters = adapter.parameters(name, X, has_dev)
    if given.get("solver") not in (None, "smo"):
        parameters.pop("tol", None)  # A loose gap saves passes, which only smo makes.
    if given.get("kernel") is not None and "kernel" not in known:
        raise ValueError(f"Kernels need the learner svm, not {name}.")
    for key, value in given.items():
        key = "n_rounds" if key == "max_iter" and "n_rounds" in known else key
        if value is None:
            continue
        if key not in known:
            option = _OPTIONS.get(key, f"--{key.replace('_', '-')}")
            raise ValueError(f"{option} does not apply to the learner {name}.")
        parameters[key] = value
    return model.set_params(**parameters).set_params(**dict(map(_change, changes or ())))


def _change(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, such as epsilon=0.001, and not {text!r}.")
    try:
        spelt = {"True": "true", "False": "false", "None": "null", "inf": "Infinity"}
        return name, json.loads(spelt.get(value, value))
    except ValueError:
        return name, value
