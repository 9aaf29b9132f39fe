"""The LP format, by the grammar of people or of solvers, whichever the file shows."""

import re
from contextlib import suppress

from structures.errors import FormatError
from structures.files import _read_solver_lp
from structures.files.algebra.indexed import read_indexed
from structures.files.algebra.plain import read_plain
from structures.files.algebra.rows import LpDraft
from structures.files.algebra.statements import Statements
from structures.files.settings import Parameters
from structures.lp.program import LinearProgram
from structures.text import Text, shown

_WORD = re.compile(r"(?<![\w.])[0-9.]*([^\W\d]\w*)")


def read(text: Text, parameters: Parameters) -> LinearProgram:
    """To a solver `2x` and `a/b` are names, and to a person they are arithmetic."""
    if _read_solver_lp.is_signed(text):
        try:
            draft = _read_solver_lp.read(text)
        except FormatError:
            return _edited_or_numbered(text, parameters).program()
        if _read_solver_lp.has_numbers_as_names(draft):
            draft = _read_solver_lp.read_numbered(text) or draft
        if name := _arithmetic(draft):
            try:
                draft = _as_typed(text, parameters)
            except FormatError:
                return draft.program()
            draft.notice(None, f"{shown(name)} is read as arithmetic. To solvers it is one name.")
        return draft.program()
    try:
        draft = _as_typed(text, parameters)
    except FormatError as as_typed:
        try:
            draft = _read_solver_lp.read(text)
        except FormatError:
            raise as_typed from None
        if _arithmetic(draft):
            raise
        if name := next((name for name in draft.variables if name[0].isdigit()), None):
            draft.notice(None, f"as solvers do, this takes {shown(name)} for one name.")
    return draft.program()


def _edited_or_numbered(text: Text, parameters: Parameters) -> LpDraft:
    """A solver's file that has been edited, or in which some names are numbers."""
    try:
        draft = _as_typed(text, parameters)
    except FormatError:
        if numbered := _read_solver_lp.read_numbered(text):
            return numbered
        raise
    with suppress(FormatError):
        if numbered := _read_solver_lp.read_numbered(text):
            # Nobody types a row of constants alone.
            if sum(not row[1] for row in draft.rows) > sum(not row[1] for row in numbered.rows):
                return numbered
            reason = "a number that stands alone in a row is read as a constant"
            draft.notice(None, f"{reason}. If it is a variable's name, write 1 before it.")
    return draft


def _as_typed(text: Text, parameters: Parameters) -> LpDraft:
    draft = LpDraft(text)
    statements = Statements(draft)
    if parameters and not statements.indexed:
        rows = (content.rpartition(":")[2] for _, content in statements.pieces)
        statements.indexed = any(x in parameters for row in rows for x in _WORD.findall(row))
    if statements.indexed:
        return read_indexed(draft, list(statements), parameters)
    return read_plain(draft, statements, statements.is_lp_solve)


def _arithmetic(draft: LpDraft) -> str | None:
    """A name that is made of other variables of the file and of numbers, if there is one."""
    for name in draft.variables:
        pieces = re.split(r"[-+/,()](?![^\[]*\])", name)
        words = [re.sub(r"^[0-9.]+(e[0-9]+)?", "", piece) for piece in pieces]
        words = [word for word in words if word]
        is_indexed = re.match(r"[^\W\d][^-+/,(]*\(", name)
        if (
            words
            and words != [name]
            and not is_indexed
            and all(x in draft.variables for x in words)
        ):
            return name
    return None
