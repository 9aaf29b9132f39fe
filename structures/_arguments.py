"""Checks on the arguments of structures."""

import operator
from typing import Any


def whole_number(value: Any, name: str, least: int = 0) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, but is {value!r}.") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, but is {number}.")
    return number
