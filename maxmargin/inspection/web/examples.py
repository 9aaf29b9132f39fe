"""What the page holds of one example, as plain values. Its script shows all of them as text."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from maxmargin.inspection.duals import Duals
from maxmargin.inspection.plots.layouts import (
    MOST_NAMES,
    Layout,
    Matrix,
    Network,
    layout_of,
    placed,
    total_alpha,
)
from maxmargin.inspection.text import printable, shortened
from structures.errors import TooLarge

MAX_RIVALS = 100  # with most alpha
MAX_PRICED_ROWS = 15
MAX_PICTURE_BYTES = 300_000
_WRITTEN_OUT = 3  # rivals that also carry their whole output as text
_LONGEST_TEXT, _LONGEST_NAME = 2_000, 24


def described(duals: Duals, standing: str) -> dict[str, Any]:
    """The picture and the prices are each a reason instead, where they cannot be had."""
    vectors = duals.support_vectors.sort("alpha", descending=True)
    rivals = list(vectors[:MAX_RIVALS])
    found = {
        "example": duals.example,
        "standing": standing,
        "slack": duals.slack,
        "text": vectors.namer.text(duals.example),
        "gold": duals.gold_text(),
        "goldAlpha": duals.gold_alpha,
        "alpha": float(vectors["alpha"].sum()),
        "nRivals": len(vectors),
        "rivals": [
            [v.alpha, v.loss - v.scale * v.margin, v.loss, v.margin, v.differences]
            + ([v.rival] if k < _WRITTEN_OUT else [])
            for k, v in enumerate(rivals)
        ],
    }
    for name, make in (
        ("picture", lambda: _picture(duals, rivals)),
        ("prices", lambda: _sum(duals)),
    ):
        try:
            found[name] = make()
        except (ValueError, TypeError) as reason:
            found[name] = f"Not shown. {reason}"
    return found


def as_json(value: Any) -> str:
    """With short text and numbers, and no "<" that could end the script element that holds it."""
    text = json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        value = float(f"{value:.6g}")
        return int(value) if value.is_integer() else value if np.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return printable(shortened(str(value), _LONGEST_TEXT))


def _sum(duals: Duals) -> dict[str, Any]:
    """The first rows that bind, and the terms that lead from them to the slack."""
    tight = duals.tight_rows
    priced = tight[tight["price"] != 0]
    shown, rest = priced[:MAX_PRICED_ROWS], priced[MAX_PRICED_ROWS:]
    return {
        "rows": [[row.label, row.price, row.bound, row.worth, row.equation] for row in shown],
        "nOthers": len(rest),
        "others": float(rest["worth"].sum()),
        "gold": float(duals.scores @ duals.gold_parts),
        "objective": duals.objective,
        "reckoning": duals.reckoning,
    }


def _picture(duals: Duals, rivals: list[Any]) -> dict[str, Any]:
    """Gold's amounts by place, and how mu's shares and each rival differ from them."""
    layout = layout_of(duals)
    gold = placed(layout, duals.gold_parts).ravel()

    def marks(amounts: np.ndarray) -> list[list[Any]]:
        places = np.flatnonzero(amounts.round(4))
        return [places.tolist(), amounts[places].round(4).tolist()]

    def change(z: np.ndarray) -> list[list[Any]]:
        return marks(placed(layout, z).ravel() - gold)

    picture = {"kind": type(layout).__name__, **_frame(layout), "total": total_alpha(duals)}
    picture |= {"gold": marks(gold), "mu": change(duals.mu / picture["total"]), "rivals": []}
    room = MAX_PICTURE_BYTES - len(as_json(picture))
    if room < 0:
        raise TooLarge(f"It is too large for the page. Use plots.mu(model.duals({duals.example})).")
    for rival in rivals:
        if (room := room - len(str(own := change(rival.z)))) < 0:
            break
        picture["rivals"].append(own)
    return picture


def _frame(layout: Layout) -> dict[str, Any]:
    if isinstance(layout, Matrix):
        return {"rows": _names(layout.rows), "columns": _names(layout.columns)}
    if isinstance(layout, Network):
        points = layout.points - layout.points.min(axis=0)
        return {
            "nodes": _names(layout.nodes) if len(points) <= MOST_NAMES else [],
            "points": (1000 * points / (points.max() or 1)).astype(int).tolist(),
            "ends": layout.ends.tolist(),
            "stops": list(layout.stops),
        }
    return {"shape": list(layout.parts.shape[:2]), "labels": _names(layout.labels)}


def _names(names: Any) -> list[str]:
    return [shortened(str(name), _LONGEST_NAME) for name in names]
