"""Checks of estimators' settings."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any


def check_count(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def check_number(name: str, value: Any, *, zero: bool = False, infinite: bool = False) -> float:
    """A positive and finite number, unless `zero` or `infinite` is allowed."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (zero and number == 0) or (infinite and number == math.inf)):
        kind, bound = "number" if infinite else "finite number", "0 or more" if zero else "above 0"
        raise ValueError(f"{name} is {value!r}. Give a {kind}, {bound}.")
    return number


def check_choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}. Choose from {', '.join(map(repr, choices))}.")
    return value
