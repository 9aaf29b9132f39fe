"""One layout for several training files."""

from collections.abc import Sequence
from typing import Any

from maxmargin.io.rows.labels import spellings
from structures.text.table import column_key


def merged(layouts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The first layout, with the labels, feature indices and categories of all."""
    layout = dict(layouts[0])
    if all(other == layout for other in layouts):
        return layout
    if "classes" in layout and not layout.get("label_columns"):
        classes = (label for other in layouts for label in other["classes"])
        layout["classes"] = list(dict.fromkeys(spellings((), classes).values()))
    if "indices" in layout:
        ranges: list[list[int]] = []
        for first, last in sorted(pair for other in layouts for pair in other["indices"]):
            if ranges and first <= ranges[-1][1] + 1:
                ranges[-1][1] = max(ranges[-1][1], last)
            else:
                ranges.append([first, last])
        layout["indices"] = ranges
    if "inputs" in layout and "n_columns" not in layout:  # Tokens have no categories.
        values: dict[tuple[str, str], dict[str, None]] = {}
        for name, kind, seen in (column for other in layouts for column in other["inputs"]):
            values.setdefault((column_key(name), kind), {}).update(dict.fromkeys(seen))
        layout["inputs"] = [
            [name, kind, list(values[column_key(name), kind])] for name, kind, _ in layout["inputs"]
        ]
    return layout
