"""The LP format as solvers write it: spaces part the words, and a name may hold nearly anything."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from structures.errors import FormatError
from structures.files.algebra.rows import LpDraft
from structures.files.algebra.statements import HEADING, LISTS
from structures.files.algebra.values import CONSTANT, Sum
from structures.files.draft import DECIMAL, INFINITY
from structures.lp.numbers import Rational
from structures.text import Text, shown

_SIGNATURE = re.compile(
    r"^\\\*.*\*\\\s*$"  # GLPK, PuLP and Pyomo
    r"|^\\ ?(LP format - for model browsing|SCIP STATISTICS|File written by HiGHS|ENCODING=)",
    re.MULTILINE,
)
_LP_SOLVE = re.compile(r"^/\* Objective function \*/\s*(max|min)\w*:", re.MULTILINE | re.IGNORECASE)
_GUROBI = re.compile(r"^\\ ?LP format - for model browsing", re.MULTILINE)
_NAME = r"(?!\[)(?:\[[^\s\[\]]*\]|\([^\s()]*\)|[^-+*^:<>=\s])+"
_WORD = re.compile(
    rf"\s*(?:(?P<label>[^\s:<>=]+)\s*:|(?P<relation>[<>]=?|=[<>]?)|(?P<sign>[-+])"
    rf"|(?P<number>{DECIMAL})(?![^-+<>=\s])|(?P<name>{_NAME})|(?P<other>\S))"
)
_DECLARATIONS = {"int": "integer", "bin": "binary", "free": "free"}


class _Word(NamedTuple):
    kind: str
    text: str
    line: int


_Section = tuple[str, list[_Word]]
_Split = Callable[[str, int], list[_Word]]


def is_signed(text: Text) -> bool:
    """Whether the file starts with the comment of a program that writes this grammar."""
    head = text.content[:2000]
    return bool(_SIGNATURE.search(head) or _LP_SOLVE.search(head))


def read_numbered(text: Text) -> LpDraft | None:
    """The reading in which a number that stands alone in a sum is a variable, if there is one.

    Gurobi and lp_solve leave out a coefficient of 1, even before a name that is a number.
    """
    if not (_GUROBI.search(head := text.content[:2000]) or _LP_SOLVE.search(head)):
        return None
    lasts: list[_Word] = []
    try:
        draft = read(text, partial(_numbered_words, lasts if _LP_SOLVE.search(head) else None))
    except FormatError:
        return None
    for word in lasts:
        if word.text in draft.variables and draft.variables[word.text] not in draft.costs:
            reason = "may be the objective's constant or the variable of that name"
            advice = f"For the variable write 1 {word.text}, and for the constant {word.text}.0."
            raise text.error(word.line, f"the last {word.text} {reason}. {advice}")
    return draft if has_numbers_as_names(draft) else None


def has_numbers_as_names(draft: LpDraft) -> bool:
    return any(re.fullmatch(DECIMAL, name) for name in draft.variables)


def read(text: Text, split: _Split | None = None) -> LpDraft:
    draft = LpDraft(text)
    is_lp_solve = bool(_LP_SOLVE.search(text.content[:2000]))
    reader = _Reader(draft, is_lp_solve)
    for section, words in (_statements if is_lp_solve else _sections)(text, split or _words):
        reader.read(section, words)
    for line, content in enumerate(text.lines, 1):
        if dropped := re.match(r"\\\* constant term = (\S+) \*\\", content):
            reason = f"GLPK put the objective's constant, {dropped[1]}, in a comment."
            draft.notice(line, f"{reason} As in GLPK, it is not added.")
    return draft.finish()


def _words(content: str, line: int) -> list[_Word]:
    matches = _WORD.finditer(content.rstrip())
    return [_Word(kind, match[kind], line) for match in matches if (kind := match.lastgroup)]


def _numbered_words(lasts: list[_Word] | None, content: str, line: int) -> list[_Word]:
    """`_words`, with a name for each number that is neither a coefficient nor a limit.

    A number that stands alone at the end of an objective goes to `lasts` instead, if that is given.
    """
    words = _words(content, line)
    kinds = ["" if word.text.lower() == "free" else word.kind for word in words] + [""]
    relations = [k for k, kind in enumerate(kinds) if kind == "relation"]
    for k in range(
        relations[0] if relations[1:] else 0, relations[-1] if relations else len(words)
    ):
        if kinds[k] != "number" or kinds[k + 1] in ("number", "name"):
            continue
        if lasts is not None and k + 1 == len(words) and kinds[k - 1] != "number":
            lasts.append(words[k])
        else:
            words[k] = words[k]._replace(kind="name")
    return words


def _sections(text: Text, split: _Split) -> Iterator[_Section]:
    """A heading stands alone on its line. Where some are not indented, only those count."""
    lines = [content.partition("\\")[0].rstrip() for content in text.lines]
    headings = {
        line: next(kind for kind, word in match.groupdict().items() if word)
        for line, content in enumerate(lines, 1)
        if (match := HEADING.fullmatch(content.lstrip())) and match.groups()[-2:] == ("", "")
    }
    is_aligned = any(lines[k - 1][0] > " " for k, kind in headings.items() if kind == "rows")
    section = ""
    words: list[_Word] = []
    for line, content in enumerate(lines, 1):
        kind = headings.get(line)
        if kind and kind not in ("free", "auxiliary") and (content[0] > " " or not is_aligned):
            yield section, words
            section, words = kind, []
        elif section in LISTS:
            words += [_Word("name", name, line) for name in content.split()]
        else:
            words += split(content, line)
    if section != "end" or words:
        raise text.error(len(lines), "the file does not end with End.")


def _statements(text: Text, split: _Split) -> Iterator[_Section]:
    """lp_solve has no headings. A comparison of one variable is a bound, unless it has a name."""
    plain = re.sub(
        r"/\*.*?\*/|//[^\n]*", lambda x: "\n" * x[0].count("\n"), text.content, flags=re.S
    )
    line = 1
    for statement in plain.split(";"):
        start = line + statement[: len(statement) - len(statement.lstrip())].count("\n")
        line += statement.count("\n")
        first, rest = (statement.split(None, 1) + ["", ""])[:2]
        if first.lower() in _DECLARATIONS and not re.search("[<>=]", rest):
            names = re.findall(r"(?:\[[^\[\]]*\]|[^\s,])+", rest)
            yield _DECLARATIONS[first.lower()], [_Word("name", name, start) for name in names]
        elif words := split(statement, start):
            if words[0].kind == "label" and not any(x.kind == "relation" for x in words):
                yield words[0].text[:3].lower(), words[1:]
            else:
                is_alone = sum(x.kind == "name" and not _is_infinite(x) for x in words) == 1
                yield "bounds" if is_alone and words[0].kind != "label" else "rows", words


def _is_infinite(word: _Word) -> bool:
    return word.kind == "name" and INFINITY.fullmatch(word.text) is not None


class _Reader:
    def __init__(self, draft: LpDraft, is_lp_solve: bool) -> None:
        self.draft, self._is_lp_solve = draft, is_lp_solve
        self._words: list[_Word] = []
        self._labels: set[str] = set()
        self._at = self._count = 0
        self._has_objective = False

    def read(self, section: str, words: list[_Word]) -> None:
        draft = self.draft
        self._words, self._at = [*words, _Word("", "", words[-1].line if words else 0)], 0
        if section in LISTS:
            for word in words:
                is_name = [x.kind for x in _words(word.text, 0)] == ["name"]
                if word.text not in draft.variables and not is_name:
                    raise draft.text.error(word.line, f"{shown(word.text)} is not a name.")
                draft.declare(section, draft.variable(word.text), word.line)
            return
        if section in ("max", "min") and not self._has_objective:
            self._take("label")
            self._has_objective, draft.sense, draft.costs = True, section, self._sum()
            draft.constant = draft.costs.pop(CONSTANT, 0)
        while self._next.kind:
            if section not in ("rows", "bounds"):
                raise self._unexpected()
            self._comparison(section)

    @property
    def _next(self) -> _Word:
        return self._words[self._at]

    def _take(self, kind: str) -> _Word | None:
        word = self._words[self._at]
        self._at += word.kind == kind
        return word if word.kind == kind else None

    def _comparison(self, role: str) -> None:
        draft, line = self.draft, self._next.line
        label = self._take("label")
        if role == "bounds" and self._is_free():
            name = self._next.text
            draft.free_again(name, line)
            draft.declare("free", draft.variable(name), line)
            self._at += 2
            return
        self._count += 1
        name = label.text if label else f"r{self._count}"
        start = self._at
        before = self._limit()
        # A name may be a number. Then `7 <= 9` bounds it, and `7 <= x` and `0 <= 7 <= 9` do not.
        after_next = self._words[self._at + 1 : self._at + 3]
        is_variable = role == "bounds" and self._words[start].text in draft.variables
        is_variable &= all(x.kind != "name" or x.line > line for x in after_next[:1]) and not any(
            x.kind == "relation" for x in after_next
        )
        opening = None if before is None or is_variable else self._relation()
        if opening is None:
            self._at = start
        is_alone = self._next.kind and self._words[self._at + 1].line > line
        is_alone = is_alone or (self._next.kind and self._words[self._at + 1].kind != "name")
        if role == "bounds" and is_alone and self._next.text in draft.variables:
            terms: Sum = {draft.variables[self._next.text]: 1}
            self._at += 1
        else:
            terms = self._sum(constants=False)
        if not terms and not label:
            raise self._unexpected()
        if not terms and self._is_lp_solve and name in self._labels:
            terms = draft.last_row(name)
        self._labels.add(name)
        closing = self._relation()
        after = self._limit() if closing else None
        if (closing and after is None) or not (opening or closing):
            raise self._unexpected()
        role = "lp_solve" if role == "bounds" and set(terms.values()) != {1} else role
        if opening and before is not None:
            draft.compare(name, before, opening, terms, line, role)
        if closing and after is not None:
            draft.compare(name, terms, closing, after, line, role)
        is_same_line = self._next.line == self._words[self._at - 1].line
        if is_same_line and self._next.kind not in ("", "label"):
            raise self._unexpected()

    def _is_free(self) -> bool:
        return self._next.kind != "" and self._words[self._at + 1].text.lower() == "free"

    def _relation(self) -> str | None:
        word = self._take("relation")
        return word and ("<=" if "<" in word.text else ">=" if ">" in word.text else "=")

    def _sign(self) -> int:
        sign = 1
        while word := self._take("sign"):
            sign *= -1 if word.text == "-" else 1
        return sign

    def _limit(self) -> Sum | float | None:
        sign, word = self._sign(), self._next
        if _is_infinite(word):
            self._at += 1
            return sign * float("inf")
        return {CONSTANT: sign * self._number(word)} if self._take("number") else None

    def _sum(self, constants: bool = True) -> Sum:
        total: Sum = {}
        while self._next.kind == "sign" or (not total and self._next.kind in ("number", "name")):
            value: Rational = self._sign()
            number = self._take("number")
            word = self._take("name") or (number and self._take("number"))
            if not word and not (number and constants):
                raise self._unexpected()
            if word and (_is_infinite(word) or re.fullmatch(r"[0-9.]+[,/][0-9.]+", word.text)):
                self._at -= 1
                raise self._unexpected()
            j = self.draft.variable(word.text) if word else CONSTANT
            total[j] = total.get(j, 0) + (value * self._number(number) if number else value)
        return total

    def _number(self, word: _Word) -> Rational:
        return self.draft.number(word.text, word.line)

    def _unexpected(self) -> Exception:
        return self.draft.text.error(self._next.line, f"{shown(self._next.text)} is out of place.")
