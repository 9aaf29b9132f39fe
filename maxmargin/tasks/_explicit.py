"""Inputs for a user's own structure, with a row or a dict of features for each part."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin._support.frames import column_names, in_order
from maxmargin.features.arrays import as_numbers
from maxmargin.problem.blocks import Block
from maxmargin.problem.inputs import Inputs
from maxmargin.problem.naming import naming
from maxmargin.tasks._by_block import BlockFeatures
from maxmargin.tasks._part_rows import PartRows, as_dicts, gathered
from structures.core.decoder import Decoder
from structures.core.pinned import Pinned
from structures.core.structure import Structure


def explicit_inputs(task: Any, X: Sequence[Any], Y: Sequence[Any] | None, learn: bool) -> Inputs:
    """Learns or uses the task's `n_features_` and any `vocabulary_`, or else its `blocks_`."""
    if not hasattr(task, "structure"):
        raise TypeError(f"{type(task).__name__} has no structure. Give or define structure(x).")
    if sparse.issparse(X):
        raise ValueError("X is one sparse matrix. Give a list of them: parts by features for each.")
    X = _by_name(task, "input_columns_", X, learn)
    read: Any = None
    if not learn:
        read = BlockFeatures(task.blocks_) if hasattr(task, "blocks_") else _FlatFeatures(task)
    narrowed, own = vars(task).get("_narrowed"), hasattr(task, "features")
    pool: dict[Hashable, Decoder] = {}
    decoders = []
    for i, x in enumerate(X):
        with naming(i):
            structure = task.structure
            structure = _checked(structure if isinstance(structure, Structure) else structure(x))
            structure = narrowed(x, structure) if narrowed else structure
            if (decoder := pool.get(key := structure.sharing_key())) is None:
                decoder = pool[key] = Decoder(structure)
            decoders.append(decoder)
            features = gathered(task.features(x) if own else x)
            features = _by_name(task, "feature_columns_", features, learn and not i)
            read = read or (BlockFeatures if isinstance(features, Mapping) else _FlatFeatures)(None)
            read.add(features, structure, f"features(X[{i}])" if own else f"X[{i}]")
    if learn:
        vars(task).update(read.learnt())  # Not by assignment, which a frozen dataclass refuses.
    inputs = Inputs(decoders, read.blocks())
    if all(decoder.structure.zero_or_one for decoder in pool.values()):
        return inputs
    from maxmargin.tasks.quantities import quantity_inputs

    return quantity_inputs(inputs, Y)


class _FlatFeatures:
    """A row or a dict for each part, over one vector of weights."""

    def __init__(self, fitted: Any) -> None:
        columns = None if fitted is None else getattr(fitted, "vocabulary_", fitted.n_features_)
        self._rows, self._sizes = PartRows(columns), list[int]()
        self._first, self._end = list[int](), 0

    def add(self, features: Any, structure: Structure, where: str) -> None:
        ready = type(features) is sparse.csr_array and features.dtype.kind in "biuf"
        self._read(features, structure, where, ready)
        # Routes through one network have the same rows, so one check serves all.
        if not self._rows.drop_repeat():
            self._end += structure.n_parts
            if ready:
                as_numbers(features, where)
        self._sizes.append(structure.n_parts)
        self._first.append(self._end - structure.n_parts)

    def _read(self, features: Any, structure: Structure, where: str, ready: bool) -> None:
        n_parts, shape = structure.n_parts, tuple(structure.shape)
        if (dicts := as_dicts(features, len(shape))) is not None:
            if len(dicts) != n_parts:
                raise ValueError(
                    f"it has {len(dicts)} dicts of features but {n_parts} parts. Give one each."
                )
            self._rows.add_dicts(dicts, lambda part: structure.part_names[part])
            return
        rows = features if ready else as_numbers(features, where)
        if rows.shape[:-1] not in ((n_parts,), shape):
            expected = f"({n_parts}, n_features)"
            if len(shape) > 1:
                expected += f" or ({', '.join(map(str, shape))}, n_features)"
            raise ValueError(
                f"the shape of {where} is {rows.shape}, but must be {expected}: a row of features "
                f"for each of the {n_parts} parts."
            )
        self._rows.add_matrix(rows.reshape((n_parts, rows.shape[-1])))

    def learnt(self) -> dict[str, Any]:
        columns, found = self._rows.columns, {"n_features_": self._rows.width}
        return {**found, "vocabulary_": columns} if isinstance(columns, list) else found

    def blocks(self) -> list[Block]:
        sizes, rows, d = self._sizes, self._rows.stacked(), self._rows.width
        return [Block("part", 1, sizes, 0, np.array(self._first), rows, d, shape=(d,))]


def _by_name(task: Any, attribute: str, frame: Any, learn: bool) -> Any:
    """A frame's values with its columns as in training, whose names the task keeps."""
    if learn and (names := column_names(frame)):
        vars(task)[attribute] = names
    known = getattr(task, attribute, None)
    if known is None or (isinstance(frame, list) and column_names(frame) == known):
        return frame  # A user's own code may read rows by name.
    return in_order(frame, known)


def with_pins(inputs: Inputs, pins: Sequence[Any]) -> Inputs:
    """The same inputs, with decoders whose argmax keeps to each example's pins."""
    decoders = []
    for i, (decoder, known) in enumerate(zip(inputs.each_decoder(), pins, strict=True)):
        with naming(i):
            decoders.append(decoder if known is None else _pinned(decoder, known))
    return inputs.with_decoders(decoders)


def _pinned(decoder: Any, known: Any) -> Decoder:
    structure = decoder.structure
    return Pinned(structure, known) if structure.zero_or_one else decoder.pinned(known)


def _checked(structure: Any) -> Structure:
    if not isinstance(structure, Structure):
        raise TypeError(
            f"the structure function returned {type(structure).__name__}. Return a Structure, "
            "such as a Polytope."
        )
    if not hasattr(structure, "n_parts"):
        raise TypeError(f"{type(structure).__name__} has no n_parts. Set it in __init__.")
    return structure
