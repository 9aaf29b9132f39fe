"""Named columns, from a table or an ARFF file, as features and labels.

A layout lists each input column as [name, kind, values]. A "number" is one feature, and an
"optional" one has a second that says it is missing. A "category" has a 0/1 feature for each of its
values, and "words" has one for each word.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.io.checks import check_categories, note_lookalikes
from maxmargin.io.choices import listed
from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import BadRecord, Reading, composed, note
from maxmargin.io.rows.kinds import MISSING, is_missing, words
from maxmargin.io.rows.label_lists import listed_labels
from maxmargin.io.rows.labels import labelled
from structures.text import Text, shown

LABEL_NAMES = ("label", "labels", "class", "classes", "target")
FLAGS = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "no": 0, "yes": 1}

_Row = Sequence[str] | dict[int, str]
_SAID = {
    "number": "Numbers",
    "optional": "Numbers that may be missing",
    "category": "Categories",
    "words": "Running text",
}


def flag_columns(text: Text, is_flag: list[bool], hint: str = "") -> list[int]:
    """The run of 0/1 columns at the end, or else at the start."""
    if all(is_flag) or not (is_flag[-1] or is_flag[0]):
        raise text.error(
            None,
            f"cannot tell which columns are the labels{hint}. Give --labels, with the number of "
            "last columns that are labels, or with their names.",
        )
    n = (is_flag[::-1] if is_flag[-1] else is_flag).index(False)
    if n > max(20, len(is_flag) / 2):
        note(
            f"{text.name}: {n:,} of the {len(is_flag):,} columns hold 0 and 1, and are taken for "
            "labels. If some are features, give --labels, with a number, names or a file of names."
        )
    return list(range(len(is_flag) - n, len(is_flag)) if is_flag[-1] else range(n))


def encoded(
    reading: Reading,
    rows: Any,
    layout: dict[str, Any],
    inputs: list[int],
    outputs: list[int] | None,
    to_number: Callable[[str], float],
    learn: bool,
) -> Dataset:
    """The examples in (line, row) pairs. A row is its cells, or a dict of those that are not 0.

    `inputs` and `outputs` are the positions in a row of the layout's input and label columns.
    """
    plans, width = {}, 0
    for position, (name, kind, values) in zip(inputs, layout["inputs"], strict=True):
        plans[position] = (name, kind, width, {v: width + k for k, v in enumerate(values)})
        width += {"number": 1, "optional": 2}.get(kind, len(values))
    if not width:
        raise reading.text.error(None, "the file has no column of features beside its labels.")
    met: dict[int, dict[str, None]] = defaultdict(dict)  # each category's values, in order

    def parse(numbered: tuple[int, _Row]) -> tuple[list[int], list[float], Any, int]:
        (number, row), columns, values = numbered, [], []
        for position, cell in row.items() if isinstance(row, dict) else enumerate(row):
            if position not in plans:
                continue
            name, kind, first, index = plans[position]
            if kind == "optional" and is_missing(cell):
                columns.append(first + 1)
                values.append(1.0)
            elif kind in ("number", "optional"):
                try:
                    values.append(to_number(cell))
                except ValueError as error:
                    raise _no_number(name, cell, error) from None
                columns.append(first)
            elif kind == "words":
                known = [index[word] for word in words(cell) if word in index]
                columns += known
                values += [1.0] * len(known)
            else:
                value = cell if cell in index else composed(cell)
                met[position][value] = None
                if value in index:
                    columns.append(index[value])
                    values.append(1.0)
        cells = [row.get(k, "0") if isinstance(row, dict) else row[k] for k in outputs or ()]
        return columns, values, None if outputs is None else label_of(cells, layout), number

    examples = reading.parsed(((line, (k, row)) for k, (line, row) in enumerate(rows)), parse)
    for position, found in met.items():
        name, _, _, index = plans[position]
        if note_lookalikes(reading.text, index, found, f"values of {shown(name)}"):
            break
    starts = np.cumsum([0, *(len(columns) for columns, *_ in examples)])
    data = np.array([v for _, values, *_ in examples for v in values], float)
    indices = np.array([k for columns, *_ in examples for k in columns], np.int32)
    X = sparse.csr_array((data, indices, starts), shape=(len(examples), width))
    X.eliminate_zeros()
    X.sort_indices()
    Y = None if outputs is None else [y for _, _, y, _ in examples]
    dense = X.nnz > len(examples) * width / 4
    dataset: Any = labelled(
        reading, X.toarray() if dense else X, Y, layout, layout["multilabel"], learn
    )
    dataset.kept = [number for *_, number in examples]
    dataset.remarks = _described(reading.text, layout, len(examples)) if learn else []
    return dataset


def _no_number(name: str, cell: str, error: ValueError) -> BadRecord:
    why = "the value is missing" if cell.lower() in MISSING else error
    kind = shown(f"{name}={'optional' if is_missing(cell) else 'category'}", 80)
    advice = f"Mend it, or to keep such rows, train with --kinds {kind}."
    return BadRecord(f"in column {shown(name)}, {why}. {advice}", mendable=True)


def label_of(cells: list[str], layout: dict[str, Any]) -> Any:
    """A row's label, or the list of them, from its cells in the layout's label columns."""
    if layout["label_columns"]:
        for name, cell in zip(layout["outputs"], cells, strict=True):
            if cell.lower() not in FLAGS:
                raise BadRecord(f"the label {shown(name)} is {shown(cell)}, not 0 or 1.")
        return [n for n, cell in zip(layout["outputs"], cells, strict=True) if FLAGS[cell.lower()]]
    if layout["multilabel"]:
        if layout.get("lists") and (found := listed_labels(cells[0])) is not None:
            places = layout.get("label_places")
            return (
                [str(k) for k, entry in enumerate(found) if entry[:1] == "1"] if places else found
            )
        separators = r"[,;|]" if layout["spaces_in_labels"] else r"[,;|\s]"
        separators += r"|#(?=\w)" * layout.get("hash_joins", False)
        return [name for part in re.split(separators, cells[0]) if (name := part.strip())]
    if cells[0] in ("", "?", "_") or "\n" in cells[0]:
        raise BadRecord(f"the row has no label in column {shown(layout['outputs'][0])}.")
    return cells[0]


def _described(text: Text, layout: dict[str, Any], n_rows: int) -> list[str]:
    """What was taken for what. Doubtful choices get a notice."""
    outputs, inputs, remarks = layout["outputs"], layout["inputs"], []
    if outputs:
        subject = "The label is" if len(outputs) == 1 else f"The {len(outputs):,} labels are"
        remarks.append(f"{subject} {listed(outputs)}. If that is wrong, give --labels.")
    units = layout.get("units", {})
    said = [
        f"{phrase}: {listed(names)}."
        for kind, phrase in _SAID.items()
        if (names := [name for name, its_kind, _ in inputs if its_kind == kind])
    ]
    said += [f"{shown(name)} is read without its {shown(unit)}." for name, unit in units.items()]
    used = {*outputs, *(name for name, _, _ in inputs)}
    if unused := [name for name in layout["names"] if name not in used]:
        said.append(f"Left out: {listed(unused)}.")
    remarks.append(f"{' '.join(said)} To change these, give --kinds or --inputs.")
    for name, kind, values in inputs:
        if kind == "category":
            check_categories(text, name, values, n_rows)
    return remarks


def new_layout(
    names: list[str], kinds: dict[int, tuple[str, list[str]]], outputs: list[int], **more: Any
) -> dict[str, Any]:
    layout = {
        "names": names,
        "inputs": [[names[k], kind, values] for k, (kind, values) in kinds.items()],
        "outputs": [names[k] for k in outputs],
        **more,
    }
    return {**layout, "classes": layout["outputs"]} if more["label_columns"] else layout
