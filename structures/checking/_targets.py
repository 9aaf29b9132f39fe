"""The wanted outputs, however they are given: a structure, a polytope, a predicate or a list."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np

from structures._support.budget import Budget
from structures._support.saving import is_ours
from structures.checking._extent import extent
from structures.checking._points import (
    Points,
    binary_points,
    collected,
    most_points,
)
from structures.checking.naming.matching import constant_parts
from structures.checking.sources import argument_names
from structures.checking.subject import Subject, check_size
from structures.core.converting import has_names
from structures.core.structure import Structure
from structures.errors import TooLarge
from structures.lp.exact.system import Constraint
from structures.lp.numbers import Rational
from structures.lp.program import LinearProgram


class Target:
    """`names` is None where the outputs are simply arrays over the formulation's own parts."""

    n_parts: int
    names: list[str] | None = None
    named = False
    count: int | None = None  # if it is known without listing the outputs
    rows: Subject | None = None  # if the outputs are given as a program
    is_slow = False  # whether listing the outputs needs most of the time
    _outputs: Points | None = None

    def outputs(self, budget: Budget, most: int | None = None) -> Points:
        """All of them, unless they are more than `most`."""
        if self._outputs is None or not (self._outputs.complete or self.is_slow):
            most = most_points(self.n_parts) if most is None or self.is_slow else most
            self._outputs = collected(self._listed(budget, most), self.n_parts, budget, most)
        return self._outputs

    def _listed(self, budget: Budget, most: int) -> Iterator[bytes]:
        raise NotImplementedError

    def varying(self, budget: Budget) -> set[int]:
        """The parts that an answer must have: all but those that are proved never to change."""
        every, known = set(range(self.n_parts)), self.outputs(budget.share(0.5), 2000)
        rows = known.rows if len(known.rows) else np.array([*islice(self._some(budget), 20)])
        if not len(rows):
            return every
        same = np.flatnonzero(constant_parts(rows)).tolist()
        if not known.complete:
            same = [k for k in budget.over(same) if self._is_always(k, int(rows[0, k]), budget)]
        # Of a single output, an answer must at least have the parts that are on.
        return every.difference(same) or set(np.flatnonzero(rows[0]).tolist()) or every

    def using(self, parts: list[int], budget: Budget) -> list[Rational] | None:
        """A wanted point, if possible one at which some of these parts are not 0."""
        if self.rows is not None:
            points = self.rows.whole_in(whole_parts(self.rows))
            x = points.breaking(Constraint(dict.fromkeys(parts, 1), 0), budget)
            return (x or points.point(budget) or [])[: self.n_parts] or None
        rows = [*self.outputs(budget, 2000).rows] or [*islice(self._some(budget), 20)]
        return max(rows, key=lambda z: z[parts].any()).tolist() if rows else None

    def _some(self, budget: Budget) -> Iterator[np.ndarray]:
        return self.sample(np.empty((0, self.n_parts), np.uint8), budget)

    def _is_always(self, k: int, value: int, budget: Budget) -> bool:
        return False

    def holds(self, z: np.ndarray, budget: Budget) -> bool:
        raise NotImplementedError

    def sample(self, near: np.ndarray, budget: Budget) -> Iterator[np.ndarray]:
        """Some outputs, for when they cannot all be listed. `near` holds points to start from."""
        return iter(())

    def description(self, budget: Budget) -> Subject | None:
        """Rows whose 0/1 points are the outputs."""
        return None


def target_of(against: Any, subject: Subject, budget: Budget) -> Target:
    if isinstance(against, LinearProgram):
        return _rows(Subject(against, budget), budget)
    if isinstance(against, Structure):
        check_size(against.n_parts)
        if against.solved_by_rows() and not against.defines("outputs"):
            return _rows(Subject(against, budget), budget)
        return _Structure(against, budget)
    target: Target
    names = getattr(against, "part_names", None)
    if callable(against) and not isinstance(against, type):
        if names is None and (names := argument_names(against)):
            against = partial(_spread, against)
        target = _Predicate(against, subject.shape if names is None else (len(names),))
    elif isinstance(against, Iterable):
        target = _Listed(against, subject.shape if names is None else (len(names),), budget)
    else:
        raise TypeError(
            "against must be a Structure, a predicate or a list of outputs, but is "
            f"{type(against).__name__}."
        )
    if names is not None:
        target.names, target.named = list(map(str, names)), True
    return target


def _spread(predicate: Callable[..., Any], z: np.ndarray) -> Any:
    return predicate(*z.tolist())


def _rows(rows: Subject, budget: Budget) -> Target:
    if whole_parts(rows) == set(range(rows.n_parts)) and rows.points.point(budget.share(0.3)):
        found = extent(rows, budget)
        if not (found.fault or found.open_part):
            return _Rows(rows)
    return Program(rows)


def whole_parts(reference: Subject) -> set[int]:
    """All parts are integers, unless the reference declares which are."""
    parts = set(range(reference.n_parts))
    return parts & reference.declared or parts


def _bytes(z: Any) -> bytes:
    return np.rint(z).astype(np.uint8).tobytes()


class _Stated(Target):
    """Outputs that are given as a program."""

    rows: Subject

    def __init__(self, rows: Subject) -> None:
        self.rows = rows
        self.n_parts, self.names, self.named = rows.n_parts, rows.part_names, rows.named


class Program(_Stated):
    """A reference whose points need not be 0/1, and so are never listed."""

    def _listed(self, budget: Budget, most: int) -> Iterator[bytes]:
        return iter(())

    def varying(self, budget: Budget) -> set[int]:
        return set(range(self.n_parts))


class _Rows(_Stated):
    def _listed(self, budget: Budget, most: int) -> Iterator[bytes]:
        return binary_points(self.rows, budget)

    def _is_always(self, k: int, value: int, budget: Budget) -> bool:
        return self.rows.points.point(budget, {k: (1 - value, 1 - value)}) is None

    def holds(self, z: np.ndarray, budget: Budget) -> bool:
        return self.rows.points.completed(z.tolist(), budget) is not None

    def sample(self, near: np.ndarray, budget: Budget) -> Iterator[np.ndarray]:
        return random_points(self.rows, budget)

    def description(self, budget: Budget) -> Subject:
        return self.rows


def random_points(subject: Subject, budget: Budget, n_trials: int = 200) -> Iterator[np.ndarray]:
    """The 0/1 points among the best ones for random scores."""
    n, random = subject.n_parts, np.random.default_rng(0)
    cube: Any = {subject.m + j: (0, 1) for j in range(n)}
    for trial in range(n_trials):
        scores = random.integers(-99, 100, n) + (0, 0, -100, 100)[trial % 4]
        answer = subject.maximize(dict(enumerate(scores.tolist())), budget, cube)
        z = answer.x[:n]
        is_point = answer.status == "optimal" and set(z) <= {0, 1}
        if is_point and (not subject.has_integer_aux or subject.points.completed(z, budget)):
            yield np.array(z, np.uint8)


class _Structure(Target):
    def __init__(self, structure: Structure, budget: Budget) -> None:
        self._structure, self.n_parts = structure, structure.n_parts
        self.names, self.named = list(budget.over(structure.part_names)), has_names(structure)
        # The inherited `count` lists the outputs, with no regard for the budget.
        if structure.defines("count"):
            with suppress(TooLarge):
                self.count = structure.count()

    def _listed(self, budget: Budget, most: int) -> Iterator[bytes]:
        if (self.count or 0) > most:
            raise TooLarge(f"there are more than {most:,}")
        yield from map(_bytes, self._structure.outputs())

    def _is_always(self, k: int, value: int, budget: Budget) -> bool:
        scores = (1.0 - 2 * value) * (np.arange(self.n_parts) == k)
        return bool(np.ravel(self._structure.argmax(scores))[k] == value)

    def holds(self, z: np.ndarray, budget: Budget) -> bool:
        # An output is the only best one under these scores.
        return np.array_equal(np.ravel(self._structure.argmax(2.0 * z - 1)), z)

    def sample(self, near: np.ndarray, budget: Budget) -> Iterator[np.ndarray]:
        random = np.random.default_rng(0)
        for _ in range(500):
            z = self._structure.argmax(random.normal(size=self.n_parts))
            yield np.rint(z).astype(np.uint8).ravel()

    def description(self, budget: Budget) -> Subject | None:
        # A user's own polytope may be the very thing in doubt, so only their argmax is believed.
        structure = self._structure
        if is_ours(type(structure)) and self.count is not None and structure.defines("polytope"):
            return Subject(structure, budget)
        return None


class _Predicate(Target):
    is_slow = True

    def __init__(self, predicate: Callable[[np.ndarray], Any], shape: tuple[int, ...]) -> None:
        self._predicate, self._shape, self.n_parts = predicate, shape, int(np.prod(shape))

    def varying(self, budget: Budget) -> set[int]:
        return set(range(self.n_parts))

    def _listed(self, budget: Budget, most: int) -> Iterator[bytes]:
        n, start = self.n_parts, time.monotonic()
        size = 2 ** min(n, 10)
        for first in range(0, 2 ** min(n, 62), size):
            block = (first + np.arange(size)[:, None]) >> np.minimum(np.arange(n), 63) & 1
            for z in block.reshape(size, *self._shape):
                budget.check()
                if self._says(z.copy()):
                    yield _bytes(z)
            elapsed, done = time.monotonic() - start, first + size
            if n > 40 or (elapsed > 0.3 and elapsed * (2**n / done - 1) > 1.5 * budget.left):
                raise TooLarge(f"the predicate would have to be tried on all 2^{n} arrays")

    def holds(self, z: np.ndarray, budget: Budget) -> bool:
        return self._says(z.astype(np.int64).reshape(self._shape))

    def _says(self, z: np.ndarray) -> bool:
        answer = self._predicate(z)
        if answer is True or answer is False:
            return answer
        if isinstance(answer, Structure) or np.size(answer) != 1:
            raise TypeError("The predicate must return True or False for one 0/1 array.")
        return bool(answer)

    def sample(self, near: np.ndarray, budget: Budget) -> Iterator[np.ndarray]:
        """Neighbours of the known points that the predicate accepts."""
        shaped = near.reshape(len(near), *self._shape)
        for z in self._neighbours(shaped[:: max(len(near) // 100, 1)]):
            budget.check()
            if self.holds(z, budget):
                yield z.ravel()

    def _neighbours(self, points: np.ndarray) -> Iterator[np.ndarray]:
        # Exchanging two rows or columns takes a matching or a labelling to another one.
        for z in points:
            for axis, size in enumerate(z.shape):
                for i, j in islice(combinations(range(size), 2), 200):
                    order = np.arange(size)
                    order[[i, j]] = j, i
                    yield z.take(order, axis)
        for n_flips in (1, 2):
            for z in points:
                for parts in islice(combinations(range(self.n_parts), n_flips), 2000):
                    flipped = z.flatten()
                    flipped[list(parts)] ^= 1
                    yield flipped


class _Listed(Target):
    def __init__(self, outputs: Iterable[Any], shape: tuple[int, ...], budget: Budget) -> None:
        self.n_parts, self._known = int(np.prod(shape)), set()
        for k, output in enumerate(outputs):
            budget.check()
            try:
                z = np.asarray(output, dtype=np.float64)
            except (TypeError, ValueError):
                raise ValueError(f"Output {k} of against is not an array of numbers.") from None
            if z.shape not in (shape, (self.n_parts,)) or not ((z == 0) | (z == 1)).all():
                raise ValueError(
                    f"Output {k} of against has shape {z.shape}, and must be a 0/1 array of shape "
                    f"{shape}."
                )
            self._known.add(_bytes(z))
        self.count = len(self._known)

    def _listed(self, budget: Budget, most: int) -> Iterator[bytes]:
        return iter(self._known)

    def holds(self, z: np.ndarray, budget: Budget) -> bool:
        return _bytes(z) in self._known
