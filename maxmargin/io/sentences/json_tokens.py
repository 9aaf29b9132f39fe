"""Sentences in JSON records: tokens with a label each, or a text with spans of characters."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import Any

from maxmargin.io.checks import check_tags
from maxmargin.io.choices import Choice, chosen_columns, listed
from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import (
    ACCENTS_APART,
    BadRecord,
    Reading,
    check_length,
    composed,
    composes,
    note,
)
from maxmargin.io.records import TEXT_KEYS, Record, Records, read_records
from maxmargin.io.sentences import offsets
from maxmargin.io.sentences.offsets import Span, Tokens
from structures.text import Text, shown

_TOKEN_KEYS = ("tokens", "words", "token", "word", *TEXT_KEYS)
_LABEL_KEYS = (
    *("ner_tags", "labels", "label", "tags", "ner", "spans", "entities", "ents", "annotations"),
    *("upos", "pos_tags", "pos"),
)
_FIELDS = (
    ("start", "start_offset", "begin", "start_char"),
    ("end", "end_offset", "end_char"),
    ("label", "labels", "type", "entity", "entity_group", "tag"),
)


@dataclass
class _Shape:
    """How records hold sentences. `form` is "tags", "triples", or the keys of a span's object."""

    inputs: list[str]
    label: str
    form: Any
    whole_numbers: bool = False

    def tokens(self, record: Record, pattern: re.Pattern[str]) -> Tokens:
        given = record.get(self.inputs[0])
        text = next((record[k] for k in TEXT_KEYS if isinstance(record.get(k), str)), None)
        if isinstance(given, str) or (given is None and text is not None):
            return offsets.split_text(given or text or "", pattern)
        if not isinstance(given, list):
            raise BadRecord(f"the record has no text or tokens under {shown(self.inputs[0])}.")
        if given and all(_has_offsets(token) for token in given):
            starts, ends = [t["start"] for t in given], [t["end"] for t in given]
            words = [str(t.get("text", (text or "")[t["start"] : t["end"]])) for t in given]
            return Tokens(words, starts, ends)
        words = _cells([t.get("text") if isinstance(t, dict) else t for t in given], "a token")
        if text is not None and self.form != "tags":
            return offsets.located(words, text)
        return Tokens(words, list(range(len(words))), list(range(1, len(words) + 1)))

    def labels(self, record: Record, tokens: Tokens) -> tuple[list[str], list[Span], list[Span]]:
        """As `offsets.tags_of`."""
        if self.form == "tags":
            return self.column(record, self.label, len(tokens.words)), [], []
        given = record.get(self.label) or []
        if not isinstance(given, list):
            raise BadRecord(f"{shown(self.label)} is not a list of spans.")
        size = max([*tokens.ends[-1:], *(len(v) for v in record.values() if isinstance(v, str)), 0])
        return offsets.tags_of(tokens, [_span(span, size) for span in given])

    def column(self, record: Record, key: str, n: int) -> list[str]:
        if not isinstance(values := record.get(key), list):
            raise BadRecord(f"the record has no list under {shown(key)}.")
        if len(values) != n:
            raise BadRecord(f"there are {n} tokens, but {shown(key)} has {len(values)} entries.")
        return _cells(values, f"an entry of {shown(key)}")

    def value(self, tags: list[str], tokens: Tokens) -> list[Any]:
        """What `labels` reads as these tags."""
        if self.form == "tags":
            return list(map(self._typed, tags))
        found: list[Any] = []
        for first, last, kind in offsets.token_spans(tags):
            span: list[Any] = [tokens.starts[first], tokens.ends[last - 1], self._typed(kind)]
            if self.form == "triples":
                found.append(span)
                continue
            span[2] = [span[2]] if self.form[2] == "labels" else span[2]
            found.append(dict(zip(self.form, [*span, first, last - 1], strict=False)))
        return found

    def _typed(self, label: str) -> str | int:
        return int(label) if self.whole_numbers and re.fullmatch("-?[0-9]+", label) else label


@dataclass(repr=False, eq=False, kw_only=True)
class _Tagged(Dataset):
    records: Records
    shape: _Shape
    kept: list[int]
    tokens: list[Tokens]

    def _written(self, predicted: Any) -> list[str]:
        changed = list(self.records.objects)
        for i, (k, tokens, y) in enumerate(zip(self.kept, self.tokens, predicted, strict=True)):
            if len(y) != len(tokens.words):
                raise ValueError(f"Example {i} has {len(tokens.words)} tokens, not {len(y)}.")
            value = self.shape.value(list(map(str, y)), tokens)
            changed[k] = {**changed[k], self.shape.label: value}
        return self.records.written(changed)

    def _read_back(self, text: Text) -> list[list[str]]:
        found, theirs = [], self.records.matching(text, self.kept)
        key, label = self.shape.inputs[0], self.shape.label
        if self.shape.form != "tags" and not any(label in record for _, record in theirs):
            raise text.error(None, f"no record has predictions under {shown(label)}.")
        for (line, record), k, tokens in zip(theirs, self.kept, self.tokens, strict=True):
            if key in record and record[key] != self.records.objects[k].get(key):
                where = f"{self.text.name}, line {self.records.lines[k]}"
                raise text.error(line, f"{shown(key)} is not as in {where}.")
            try:
                found.append(
                    self.shape.labels({**self.records.objects[k], label: [], **record}, tokens)[0]
                )
            except BadRecord as bad:
                raise text.error(line, bad.reason) from None
        return _composed(found) if composes(self.layout) else found


def read_tagged_records(
    reading: Reading,
    labels: bool,
    layout: dict[str, Any] | None,
    label: Choice | None,
    inputs: Choice | None,
) -> Dataset:
    """`read_jsonl` for the task tag."""
    records = read_records(reading)
    shape = _shape(records, labels, (layout or {}).get("json"), label, inputs)
    if layout and layout["n_columns"] != len(shape.inputs):
        reason = f"records give the word only, but the model reads {layout['n_columns']} columns."
        raise reading.text.error(None, reason)
    pattern = offsets.token_pattern(
        v for key in {*TEXT_KEYS, *shape.inputs} for v in records.values(key) if isinstance(v, str)
    )

    def parse(k: int) -> tuple[Any, ...] | None:
        record = records.objects[k]
        tokens = shape.tokens(record, pattern)
        check_length(n := len(tokens.words))
        columns = [tokens.words, *(shape.column(record, key, n) for key in shape.inputs[1:])]
        gold = shape.labels(record, tokens) if labels else ([], [], [])
        return (k, tokens, list(map(list, zip(*columns, strict=True))), *gold) if n else None

    wanted = records.accepted() if labels else range(len(records.objects))
    examples = reading.parsed(((records.lines[k], k) for k in wanted), parse)
    facts = reading.finished()
    kept, tokens, X, Y, cutting, lost = map(list, zip(*examples, strict=True))
    accents = {"composed": True} if composes(layout) else {}
    if accents:  # Only now, since spans count the characters as they were stored.
        stored, X, Y = X, list(map(_composed, X)), _composed(Y)
        if layout is None and stored != X:
            note(f"{reading.text.name} {ACCENTS_APART}")
    _note_spans(reading, cutting, tokens, "cut a token, and so took all of it")
    _note_spans(
        reading, lost, tokens, "overlapped a longer one or held no token, and so got no label"
    )
    remarks = []
    if labels and not layout:
        check_tags(reading.text, Y)
        values, how = (
            sorted(set(chain.from_iterable(Y))),
            "" if shape.form == "tags" else " the spans of",
        )
        remarks = [
            f"The label is from{how} {shown(shape.label)}, with {len(values):,} values: "
            f"{listed(values)}.",
            f"The words are from {listed(shape.inputs)}. To change these, give --labels or "
            "--inputs.",
        ]
    return _Tagged(
        **facts,
        X=X,
        Y=Y if labels else None,
        layout=layout or {"n_columns": len(shape.inputs), "json": vars(shape), **accents},
        remarks=remarks,
        records=records,
        shape=shape,
        kept=kept,
        tokens=tokens,
    )


def _composed(rows: list[list[str]]) -> list[list[str]]:
    if "".join(chain.from_iterable(rows)).isascii():
        return rows
    return [list(map(composed, row)) for row in rows]


def _shape(
    records: Records, labels: bool, known: Any, label: Choice | None, inputs: Choice | None
) -> _Shape:
    """The keys that were chosen, or the training file's, or else the usual ones."""
    keys = records.names
    if inputs is not None:
        words = [keys[k] for k in chosen_columns(records.text, keys, inputs, "--inputs")]
    elif known and (known["inputs"][0] in keys or len(known["inputs"]) > 1):
        words = known["inputs"]
    else:
        usual = [
            k for k in _TOKEN_KEYS if any(isinstance(v, str | list) for v in records.values(k))
        ]
        if not (words := usual[:1]):
            raise records.missing("the tokens or the text", "--inputs")
    forms = {key: _form(records.values(key)) for key in keys if key not in words}
    free = [key for key, form in forms.items() if form]
    if label is not None:
        key = records.chosen_key(label, "--labels")
    elif known and (known["label"] in keys or not labels or not free):
        key = known["label"]
    elif usual := [key for key in _LABEL_KEYS if key in free] or free * (len(free) == 1):
        key = usual[0]
    elif labels:
        raise records.missing("a label for each token, or spans", "--labels")
    else:
        key = ""
    texts = any(isinstance(value, str) for value in records.values(words[0]))
    if labels and key not in keys:
        raise records.missing(f"the labels, which training had in {shown(key)}", "a file")
    form = forms.get(key) or (known["form"] if known else "triples" if texts else "tags")
    values = records.values(key)[:100] if forms.get(key) else []
    first = next((v[0] for v in values if isinstance(v, list) and v), None)
    if isinstance(first, list | dict):
        first = first[-1] if isinstance(first, list) else first.get(form[2])
    whole = type(first) is int if values else bool(known and known["whole_numbers"])
    return _Shape(words, key or ("spans" if texts else "tags"), form, whole)


def _form(values: list[Any]) -> Any:
    """How the first list that is not empty holds labels, or None if it does not."""
    first = next((value[0] for value in values if isinstance(value, list) and value), None)
    if isinstance(first, list):
        return "triples" if len(first) == 3 else None
    if isinstance(first, dict):
        names = [next((name for name in names if name in first), None) for names in _FIELDS]
        more = ["token_start", "token_end"] * ("token_start" in first)
        return names + more if all(names) else None
    return None if first is None else "tags"


def _span(span: Any, size: int) -> Span:
    if isinstance(span, dict):
        span = [next((span[name] for name in names if name in span), None) for names in _FIELDS]
    if not (isinstance(span, list) and len(span) == 3 and type(span[0]) is type(span[1]) is int):
        raise BadRecord(f"the span {shown(str(span))} is not a start, an end and a label.")
    start, end, kind = span
    if not 0 <= start < end <= size:
        raise BadRecord(f"the span from {start} to {end} does not fit a text of length {size}.")
    return (
        start,
        end,
        _cells(kind[:1] or [None] if isinstance(kind, list) else [kind], "a label")[0],
    )


def _has_offsets(token: Any) -> bool:
    return isinstance(token, dict) and type(token.get("start")) is type(token.get("end")) is int


def _cells(values: list[Any], what: str) -> list[str]:
    for value in values:
        if not isinstance(value, str | int | float):
            raise BadRecord(f"{what} is {shown(str(value))}, but must be a string or a number.")
    return [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]


def _note_spans(reading: Reading, found: list[list[Span]], tokens: list[Tokens], what: str) -> None:
    if n := sum(map(len, found)):
        i = next(i for i, spans in enumerate(found) if spans)
        start, end, kind = found[i][0]
        near = [word for word, a, b in zip(*tokens[i], strict=True) if a < end and start < b]
        note(
            f"{reading.text.name}: {n:,} span{'s' * (n > 1)} {what}. The first is {shown(kind)} "
            f"from {start} to {end} on line {reading.lines[i]}, at {shown(' '.join(near))}."
        )
