"""Examples in JSON records, read as the rows of a table whose columns are their keys."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxmargin.io.choices import chosen_columns
from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import BadRecord, Reading, composed
from maxmargin.io.records import TEXT_KEYS, Record, Records, is_json, read_records
from maxmargin.io.rows.columns import LABEL_NAMES, label_of
from maxmargin.io.rows.tables import Wishes, from_table
from structures.text import Table, Text, shown

_LABEL_KEYS = ("accept", *LABEL_NAMES, "cats", "tags", "category", "categories", "intent")
_TEXT_KEYS = (*TEXT_KEYS, "title", "headline", "abstract", "question", "premise", "hypothesis")
_NO_FEATURE = re.compile(r"_.*|(.*_)?(id|idx)|answer|Comments|label_(text|name)s?")


@dataclass(repr=False, eq=False, kw_only=True)
class _Labelled(Dataset):
    table: Any  # the same examples as a table's
    records: Records
    kept: list[int]
    classes: list[str]

    def _written(self, predicted: Any) -> list[str]:
        changed, layout = list(self.records.objects), self.layout
        form = layout.get("json", {"holds": "list" if layout["multilabel"] else "one"})
        classes = layout.get("classes") or self.classes

        def typed(label: str) -> Any:
            plain = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?|true|false", label)
            return json.loads(label) if plain and form.get("numbers") else label

        for k, y in zip(self.kept, predicted, strict=True):
            on = [classes[j] for j in np.flatnonzero(y)] if layout["multilabel"] else [str(y)]
            value: Any = list(map(typed, on)) if form["holds"] == "list" else typed(",".join(on))
            if form["holds"] == "scores":
                value = {name: float(name in on) for name in classes}
            elif layout.get("label_places"):
                value = [int(name in on) for name in classes]
            new = {name: int(name in on) for name in classes} if layout["label_columns"] else None
            changed[k] = changed[k] | (new or {(layout["outputs"] or ["label"])[0]: value})
        return self.records.written(changed)

    def _read_back(self, text: Text) -> Any:
        if not is_json(text):
            return self.table.read_predictions(text)
        found = []
        for line, record in self.records.matching(text, self.kept):
            try:
                cells = _label_cells(record, self.layout["outputs"], self.layout["multilabel"])
                found.append(label_of(cells, self.layout))
            except BadRecord as bad:
                raise text.error(line, bad.reason) from None
        return self.table.matched(text, found)


def read_labelled_records(
    reading: Reading, labels: bool, layout: dict[str, Any] | None, wishes: Wishes
) -> Dataset:
    """`read_jsonl` for the tasks classify and multilabel."""
    records, multilabel = read_records(reading), wishes.multilabel
    outputs = [] if not labels else layout["outputs"] if layout else _label_keys(records, wishes)
    if absent := set(outputs) - set(records.names):
        raise reading.text.error(None, f"no record has a label under {shown(min(absent))}.")
    keys = [key for key in records.names if key not in outputs]
    if layout and "json" in layout:
        keys = layout["json"]["keys"]
    elif wishes.inputs is not None:
        chosen = chosen_columns(reading.text, records.names, wishes.inputs, "--inputs")
        keys = [records.names[k] for k in chosen]
    elif not layout:
        keys = _input_keys(records, keys)
    if absent := set(keys) - set(records.names):
        raise reading.text.error(None, f"no record has the key {shown(min(absent))}.")
    every = range(len(records.objects))
    wanted = records.accepted() if labels and outputs != ["answer"] else every
    if outputs == ["answer"]:
        wanted = [k for k in every if records.objects[k].get("answer") != "ignore"]

    def parse(k: int) -> tuple[int, dict[str, str], list[str]]:
        record = records.objects[k]
        cells = {name: cell for key in keys for name, cell in _cells(key, record.get(key))}
        return k, cells, _label_cells(record, outputs, multilabel)

    rows = reading.parsed(((records.lines[k], k) for k in wanted), parse)
    if not rows:
        reading.finished()
    names = list(dict.fromkeys(name for _, cells, _ in rows for name in cells))
    if layout:
        names = [name for name, _, _ in layout["inputs"]] if "json" in layout else names
    cells = [[*(row.get(name, "") for name in names), *gold] for _, row, gold in rows]
    table = Table(reading.text, "\t", names + outputs, cells, reading.lines, point=True)
    reading.lines = []
    prose = {key: "words" for key in names if _is_text(key) or _holds(records, key, list)}
    data: Any = from_table(
        reading, table, labels, layout, wishes._replace(labels=outputs, inputs=names), prose
    )
    if not layout and outputs:
        data.layout["json"] = {"keys": keys, **_form(records.values(outputs[0]))}
    return _Labelled(
        **{name: getattr(data, name) for name in Dataset.__dataclass_fields__},
        table=data,
        records=records,
        kept=[rows[k][0] for k in data.kept],
        classes=data.classes,
    )


def _label_keys(records: Records, wishes: Wishes) -> list[str]:
    keys = records.names
    if wishes.labels is not None:
        return [keys[k] for k in chosen_columns(records.text, keys, wishes.labels, "--labels")]
    # Prodigy asks yes or no of one label.
    asked = set(map(str, records.values("label")))
    if len(asked) == 1 and "reject" in records.values("answer") and not wishes.multilabel:
        return ["answer"]
    if usual := [key for key in _LABEL_KEYS if any(v != [] for v in records.values(key))]:
        return usual[:1]
    flags = [key for key in keys if all(value in (0, 1) for value in records.values(key))]
    if wishes.multilabel and (flags := [key for key in flags if not _NO_FEATURE.fullmatch(key)]):
        return flags
    raise records.missing("the label", "--labels")


def _input_keys(records: Records, keys: list[str]) -> list[str]:
    """The texts alone if there are any, since what stands beside them often tells the label."""
    texts = [key for key in keys if _is_text(key) and _holds(records, key, str)]
    texts = texts or [key for key in keys if key in ("tokens", "words")]
    found = texts or [key for key in keys if not _NO_FEATURE.fullmatch(key) and key != "meta"]
    if not found:
        raise records.missing("the features", "--inputs")
    return found


def _is_text(key: str) -> bool:
    return key.rstrip("12").lower() in _TEXT_KEYS or key.endswith("_text") and key != "label_text"


def _holds(records: Records, key: str, kind: type) -> bool:
    return any(isinstance(value, kind) for value in records.values(key)[:100])


def _cells(name: str, value: Any) -> list[tuple[str, str]]:
    """A value as named cells. A vector or an object has several."""
    if isinstance(value, dict):
        return [(f"{name}.{key}", _cell(inner)) for key, inner in value.items()]
    if isinstance(value, list) and value and all(isinstance(v, int | float) for v in value):
        return [(f"{name}[{k}]", _cell(inner)) for k, inner in enumerate(value)]
    return [(name, " ".join(map(_cell, value)) if isinstance(value, list) else _cell(value))]


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return composed(value.strip())
    return "" if value is None else composed(json.dumps(value, ensure_ascii=False))


def _label_cells(record: Record, keys: list[str], multilabel: bool) -> list[str]:
    cells = []
    for key in keys:
        if (value := record.get(key)) is None:
            raise BadRecord(f"the record has no label under {shown(key)}.")
        if isinstance(value, dict):  # spaCy scores each label, and Label Studio lists choices.
            scored = [name for name, v in value.items() if isinstance(v, int | float) and v >= 0.5]
            value = value.get("choices", scored)
        if isinstance(value, list) and any(isinstance(entry, list | dict) for entry in value):
            raise BadRecord(f"{shown(key)} holds spans, which are for the task tag.")
        if isinstance(value, list) and not multilabel:
            if len(value) != 1:
                advice = " Several are for the task multilabel, or tag." * (len(value) > 1)
                raise BadRecord(f"{shown(key)} has {len(value)} labels, and not one.{advice}")
            value = value[0]
        cells.append(_cell(value))
    return cells


def _form(values: list[Any]) -> dict[str, Any]:
    """How the file holds labels, so that predictions can do likewise."""
    first: Any = next((value for value in values if value != []), [])
    if isinstance(first, dict) and "choices" not in first:
        return {"holds": "scores"}
    several = isinstance(first, list | dict)
    inner = first[0] if isinstance(first, list) and first else first
    return {"holds": "list" if several else "one", "numbers": isinstance(inner, int | float)}
