"""Whether a formulation's 0/1 points are exactly the wanted outputs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from structures.checking import _matching
from structures.checking._implication import inclusion
from structures.checking._matching import Match
from structures.checking._mismatch import admitted, cut_off
from structures.checking._points import Points, binary_points, branching, collected, most_points
from structures.checking._subject import Subject
from structures.checking._targets import Target, random_points
from structures.checking.report import Finding, counted, listing
from structures.errors import TooLarge
from structures.lp._budget import Budget

_FEW = 2000  # Up to this many outputs, listing them is quicker than comparing rows.


class Validity:
    """After `run`: `faults`, or else a `proof`, or else `notes` on what was tried."""

    def __init__(self, subject: Subject, target: Target, mapping: Any, partial: bool) -> None:
        self.subject, self.target, self.partial = subject, target, partial
        self.names = target.names or subject.part_names
        self.faults: list[Finding] = []
        self.proof: str | None = None
        self.notes: list[str] = []
        self.own = Points(np.empty((0, subject.n_parts), np.uint8), "they were not needed")
        self.wanted = Points(np.empty((0, target.n_parts), np.uint8), "they were not needed")
        self.match = self._stated_match(mapping)

    def run(self, budget: Budget) -> None:
        count = self.target.count
        if self.target.names is not None and (count is None or count > _FEW):
            with suppress(TooLarge):
                self._compare_rows(budget.share(0.4))
            if self.proof or self.faults:
                return
        # A predicate needs most of the time, and is the only target without names or a count.
        is_predicate = self.target.names is None and count is None
        listable = (count or 0) <= most_points(self.target.n_parts)
        most = _FEW if not listable else None if count is None or self.partial else count + _FEW
        part = budget.share(0.25 if is_predicate else 0.5)
        self.own = collected(binary_points(self.subject, part), self.subject.n_parts, part, most)
        self.wanted = self.target.outputs(budget.share(0.9 if is_predicate else 0.6))
        if self.match is not None and not self._hides_nothing(self.match):
            self._explain_leftovers(self.match)
            self.match = None
        else:
            self.match = self.match or self._found_match(budget)
        if self.match is None:
            return
        if self.own.complete and self.wanted.complete:
            self._compare_lists(self.match, budget)
        else:
            self._search(self.match, budget)

    def wanted_over_own_parts(self) -> np.ndarray:
        if self.match is None or len(self.match.own) < self.subject.n_parts:
            return self.own.rows[:0]
        return self.wanted.rows[:, self.match.other]

    def _stated_match(self, mapping: Any) -> Match | None:
        """The match that follows from a mapping, from names or from positions, with no search."""
        subject, target = self.subject, self.target
        if mapping is not None:
            if target.names is None:
                raise ValueError(
                    "A predicate or a list is over the formulation's own parts, so it takes no mapping."
                )
            return Match.of(
                _matching.given_pairs(mapping, subject.part_names, self.names), "mapping"
            )
        if target.names is None or not subject.named:
            fits = subject.n_parts == target.n_parts
            return self._in_order(range(subject.n_parts)) if fits else None
        pairs = _matching.same_names(subject.part_names, self.names)
        covers = len(pairs) == min(subject.n_parts, target.n_parts)
        return Match.of(pairs, "name") if covers else None

    def _in_order(self, own: Iterable[int]) -> Match:
        return Match.of({j: k for k, j in enumerate(own)}, "position")

    def _is_whole(self, match: Match) -> bool:
        return len(match.own) == self.subject.n_parts == self.target.n_parts

    def _hides_nothing(self, match: Match) -> bool:
        """Whether the parts left over may be ignored: they never change, or the user said so."""
        if self.partial:
            return bool(match.own)
        return not self._leftovers(self.own, match.own) + self._leftovers(self.wanted, match.other)

    @staticmethod
    def _leftovers(points: Points, matched: list[int]) -> list[int]:
        matters = ~_matching.constant_parts(points.rows) | (not points.complete)
        matters[matched] = False
        return np.flatnonzero(matters).tolist()

    def _explain_leftovers(self, match: Match) -> None:
        if extra := [self.subject.part_names[j] for j in self._leftovers(self.own, match.own)]:
            self.notes.append(
                f"No wanted part matches {listing(extra, 6)}. Declare them auxiliary, or map them."
            )
        if lacking := [self.names[k] for k in self._leftovers(self.wanted, match.other)]:
            self.notes.append(
                f"The formulation has no part for {listing(lacking, 6)}. To compare on the other "
                "parts alone, which can hide a wrong answer, ask for a partial check."
            )

    def _found_match(self, budget: Budget) -> Match | None:
        subject, own, wanted = self.subject, self.own, self.wanted
        if not subject.named:
            return self._shifted_match()
        reason, hopeless = "that needs all points of both, and they are too many to list", False
        if own.complete and wanted.complete:
            try:
                if match := self._searched_match(budget.share(0.8)):
                    return match
                hopeless = True
                reason = (
                    f"none turns its {counted(len(own.rows), 'point')} over "
                    f"{counted(subject.n_parts, 'part')} into the {counted(len(wanted.rows), 'output')} "
                    f"over {self.target.n_parts}"
                )
            except TooLarge as error:
                reason = str(error)
        if self.partial and (pairs := _matching.same_names(subject.part_names, self.names)):
            return Match.of(pairs, "name")
        if hopeless and not self.target.named and self.target.n_parts == subject.n_parts:
            # Wanted parts without names go by position, and no other order would do better.
            return self._in_order(range(subject.n_parts))
        self.notes.append(
            f"Its parts are not named like the wanted ones ({listing(self.names, 3)}), and no "
            f"renaming was found: {reason}. Use those names, or give a mapping, and declare any "
            "auxiliaries, to get a verdict with a counterexample."
        )
        return None

    def _searched_match(self, budget: Budget) -> Match | None:
        own, wanted, n = self.own.rows, self.wanted.rows, self.subject.n_parts
        # Of several renamings, the one that keeps the order is the likeliest to be meant.
        for order in (_matching.natural_order(self.subject.part_names), list(range(n))):
            if n == wanted.shape[1] and _keys(own[:, order]) == _keys(wanted):
                return self._in_order(order)._replace(how="search")
        pairs = _matching.renaming(own, wanted, budget)
        if pairs is None and self.partial and n != wanted.shape[1]:
            pairs = _matching.partial_renaming(own, wanted, budget)
        return None if pairs is None else Match.of(pairs, "search")

    def _shifted_match(self) -> Match | None:
        """By position, where the wanted parts that never change are left out."""
        n, rows = self.subject.n_parts, self.wanted.rows
        for kept in (rows.any(axis=0), ~_matching.constant_parts(rows)):
            if self.wanted.complete and kept.sum() == n:
                return Match(list(range(n)), np.flatnonzero(kept).tolist(), "mapping")
        if self.partial:
            return self._in_order(range(min(n, self.target.n_parts)))
        self.notes.append(
            f"It has {counted(n, 'part')} and the wanted outputs have {self.target.n_parts}, so "
            "they cannot go by position. Declare any auxiliaries, or name or map the parts. To "
            "compare on the first parts alone, which can hide a wrong answer, ask for a partial check."
        )
        return None

    def _compare_lists(self, match: Match, budget: Budget) -> None:
        own, wanted = self.own.rows[:, match.own], self.wanted.rows[:, match.other]
        own_keys, wanted_keys = _keys(own), _keys(wanted)
        lost = wanted[[z.tobytes() not in own_keys for z in wanted]]
        extra = self.own.rows[[z.tobytes() not in wanted_keys for z in own]]
        self._report(match, lost, extra, True, budget)
        if not self.faults:
            self.proof = f"listing its 0/1 points, which are the {counted(len(wanted_keys), 'wanted output')}"

    def _report(self, match: Match, lost: Any, extra: Any, exact: bool, budget: Budget) -> None:
        if len(lost):
            self.faults.append(cut_off(self.subject, match, np.array(lost), exact, budget))
        if len(extra):
            wanted = self.wanted.rows[:, match.other]
            self.faults += admitted(self.subject, match, np.array(extra), wanted, exact)

    def _compare_rows(self, budget: Budget) -> None:
        subject, n = self.subject, self.subject.n_parts
        rows = self.target.description(budget)
        if rows is None or n != self.target.n_parts:
            return
        guesses = [_matching.natural_order(subject.part_names), list(range(n))]
        for match in [self.match] if self.match else map(self._in_order, guesses):
            if not self._is_whole(match):
                return
            inward = inclusion(
                subject, rows, dict(zip(match.other, match.own, strict=True)), budget
            )
            outward = inclusion(
                rows, subject, dict(zip(match.own, match.other, strict=True)), budget
            )
            if inward.proved and outward.proved:
                self.match = self.match or match._replace(how="search")
                self.proof = (
                    "comparing rows: each follows from the wanted polytope's, and the reverse"
                )
                return
            # Where the points can be listed, that gives plainer witnesses.
            if self.match and (self.target.count or 0) > most_points(n):
                self._test(match, iter(outward.outside), iter(inward.outside), budget)

    def _search(self, match: Match, budget: Budget) -> None:
        """Looks for a counterexample among the points that are known, and among random ones."""
        near = self.own.rows[:, np.argsort(match.other)] if self._is_whole(match) else self.own.rows
        outputs: Iterator[np.ndarray] = iter(self.wanted.rows)
        points: Iterator[np.ndarray] = iter(self.own.rows)
        if not self.wanted.complete:
            outputs = chain(self.target.sample(near, budget), outputs)
        if not self.own.complete:
            points = chain(random_points(self.subject, budget), points)
        tested = self._test(match, outputs, points, budget.share(1, at_most=5))
        if not self.faults:
            whose, unlisted = ("Its 0/1 points", self.own), ("The wanted outputs", self.wanted)
            reasons = [
                f"{name} were not all listed: {p.missing}."
                for name, p in (unlisted, whose)
                if p.missing
            ]
            self.notes.append(
                f"{reasons[0]} No fault was found in {counted(tested[0], 'wanted output')} and "
                f"{tested[1]:,} of its own points."
            )

    def _test(
        self,
        match: Match,
        outputs: Iterator[np.ndarray],
        points: Iterator[np.ndarray],
        budget: Budget,
    ) -> list[int]:
        """Tests outputs against the formulation, and its points against the target."""
        own, wanted = _keys(self.own.rows[:, match.own]), _keys(self.wanted.rows[:, match.other])
        tested, lost, extra, half = [0, 0], [], [], budget.share(0.5)

        def is_lost(z: np.ndarray) -> bool:
            if z.tobytes() in own or self.own.complete:
                return z.tobytes() not in own
            pinned = self.subject.pinned(dict(zip(match.own, z.tolist(), strict=True)))
            return next(branching(self.subject, half, pinned), None) is None

        def is_extra(z: np.ndarray) -> bool:
            if z.tobytes() in wanted or self.wanted.complete:
                return z.tobytes() not in wanted
            return self._is_whole(match) and not self.target.holds(
                z[np.argsort(match.other)], budget
            )

        with suppress(TooLarge):
            for z in islice(outputs, 20_000):
                half.check()
                tested[0] += 1
                if is_lost(z[match.other]):
                    lost.append(z[match.other])
                    break
        with suppress(TooLarge):
            for z in points if self.wanted.complete or self._is_whole(match) else ():
                budget.check()
                tested[1] += 1
                if is_extra(z[match.own]):
                    extra.append(z)
                    if len(extra) >= 50:
                        break
        self._report(match, lost, extra, False, budget)
        return tested


def _keys(points: np.ndarray) -> set[bytes]:
    return {z.tobytes() for z in np.ascontiguousarray(points)}
