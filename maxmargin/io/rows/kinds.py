"""Whether a column of a table holds numbers, categories or running text."""

import re
from collections import Counter
from collections.abc import Sequence

from maxmargin.io.choices import chosen_column
from maxmargin.io.reading import composed
from structures.text import Text, shown
from structures.text.table import is_number

KINDS = ("number", "optional", "category", "words")
MISSING = ("", "?", "_", "na", "n/a", "#n/a", "null")

_WORD = re.compile(r"\w+|[^\w\s]")
_NO_VALUE = re.compile(r"[-+]?(nan|inf|infinity)|none|-+|\.|#.*", re.I)
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫₱฿]|(?:USD|EUR|GBP|CHF|JPY|kr\.?|Rs\.?)"
_MEASURE = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+\u2212]?)(?P<before>{_CURRENCY})?\s?"
    r"(?P<number>[-+\u2212]?[.,]?\d(?:[\d.,'\u2019 \xa0\u202f]*\d)?)"
    r"\s?(?P<after>[^\d\s().,+-][^\d\s()]{0,9})?(?(open)\))"
)
_FEW = 12


def words(cell: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(composed(cell).lower())))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or _NO_VALUE.fullmatch(cell) is not None


def kind_of(cells: Sequence[str]) -> str:
    sample = [cell for cell in cells[:: 1 + len(cells) // 200] if cell.lower() not in MISSING]
    # Mostly numbers is numbers, so that a mistyped one is reported and not made a category.
    if sum(map(is_number, sample)) > len(sample) / 2:
        return "category" if _are_grades(cells) else "number"
    if unit_of(cells):
        return "number"
    return "words" if sum(c.count(" ") for c in sample) >= 2 * len(sample) > 0 else "category"


def values_of(cells: Sequence[str], kind: str) -> list[str]:
    """The words or categories that each get a feature."""
    if kind == "words":
        return sorted({word for cell in cells for word in words(cell)})
    return sorted(set(map(composed, set(cells))) - {"", "?"}) if kind == "category" else []


def unit_of(cells: Sequence[str], surely: bool = False) -> str | None:
    """The one currency or unit that these measures have. Unless `surely`, a few are categories."""
    distinct = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    found = [m for cell in distinct[:200] if (m := _MEASURE.fullmatch(cell))]
    units = Counter(_unit(m) for m in found if _unit(m))
    if len(units) != 1 or units.total() <= (0 if surely else len(distinct[:200]) / 2):
        return None
    (unit,) = units
    fractions = any(re.search(r"[.,]\d", m["number"]) for m in found)
    signed = not unit.isalpha() or any(" " in m[0] for m in found)
    varied = len(distinct) > _FEW or (signed and len(distinct) > len(cells) / 2)
    return unit if surely or fractions or varied else None


def without_unit(cell: str, unit: str) -> str:
    """The number in a measure. Accountants put a negative one in brackets."""
    found = _MEASURE.fullmatch(cell)
    if not found or _unit(found) != unit:
        return cell
    return ("-" if found["open"] else found["sign"]) + found["number"]


def chosen_kinds(
    text: Text, names: list[str], choice: str | dict[str, str] | None
) -> dict[int | None, str]:
    """What `--kinds` gives, by column. A bare "optional" is under None, for all the numbers."""
    if isinstance(choice, str):
        pairs = [part.rpartition("=")[::2] for part in choice.split(",")]
    else:
        pairs = list((choice or {}).items())
    found: dict[int | None, str] = {}
    for name, kind in pairs:
        if kind.strip() not in KINDS or (name == "" and kind != "optional"):
            raise ValueError(
                f"--kinds has {shown(f'{name}={kind}')}. Give COLUMN=KIND, between commas, where "
                f"a kind is one of {', '.join(KINDS)}."
            )
        found[None if name == "" else chosen_column(text, names, name, "--kinds")] = kind.strip()
    return found


def _unit(measure: re.Match[str]) -> str:
    return (measure["before"] or "") + (measure["after"] or "")


def _are_grades(cells: Sequence[str]) -> bool:
    """Whether a few whole numbers go with a word that is no slip, as 2, 4 and 5more do."""
    counts = Counter(cells)
    if len(counts) > _FEW or any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in counts):
        return False
    odd = [n for cell, n in counts.items() if not is_number(cell) and not is_missing(cell)]
    return max(odd, default=0) > 1 or sum(odd) > len(cells) / 5
