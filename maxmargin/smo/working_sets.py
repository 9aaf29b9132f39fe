"""The examples' working sets: their memory, and the Python side of the compiled passes."""

from collections.abc import Callable

import numpy as np

from maxmargin.problem.blocks import starts
from maxmargin.problem.oracle import Oracle
from maxmargin.problem.problem import Problem
from maxmargin.problem.ragged import Ragged
from maxmargin.smo import _loops
from maxmargin.smo._loops import CELLS, ENTRIES, INT_AT, OUTPUTS, REAL_AT
from maxmargin.solution import Support

# A compiled call covers about this many cells, so that a time limit or Ctrl-C is soon seen.
_CELLS_PER_CALL = 1_000_000


def never() -> bool:
    return False


class WorkingSets:
    """Holds the alphas, which start on gold. The caller holds w and passes it in.

    Errors call example i `names[i]`, for when the problem is a share of a larger one.
    """

    def __init__(
        self, problem: Problem, budget: np.ndarray, relax: bool, names: np.ndarray | None = None
    ) -> None:
        inputs = problem.inputs
        self.problem, self.budget = problem, np.array(budget, dtype=np.float64)
        self.active = np.flatnonzero(self.budget > 0)
        self.names = np.arange(len(problem)) if names is None else names
        self.packed, self.targets = inputs.packed, problem.targets
        self.oracle = Oracle(inputs.decoders, inputs.which, relax)
        self.python_calls = 0
        self._per_call = max(1, int(_CELLS_PER_CALL / max(inputs.n_cells.mean(), 1)))
        self.scratch = _scratch(int(inputs.n_cells.max()), self.oracle.max_cells, inputs.n_weights)
        self.clear()

    def clear(self) -> None:
        """Back to gold alone."""
        n = len(self.problem)
        head = np.zeros((n, 5), np.int64)
        head[:, INT_AT], head[:, REAL_AT], head[:, OUTPUTS] = np.arange(n) * 2, np.arange(n) * 4, 1
        reals = np.zeros((n, 4))
        reals[:, 0] = reals[:, 1] = self.budget
        used, seen = np.array([2 * n, 4 * n]), np.zeros((n, 4))
        self.sets = _loops.Sets(
            head, np.zeros(2 * n, np.int32), reals.ravel(), used, self.budget, seen
        )

    @property
    def gaps(self) -> np.ndarray:
        """Each example's share of the gap, over its working set, when it was last visited."""
        return self.sets.seen[:, _loops.GAP]

    @property
    def sizes(self) -> np.ndarray:
        """The number of outputs in each working set, gold included."""
        return self.sets.head[:, OUTPUTS]

    def sweep(
        self,
        w: np.ndarray,
        order: np.ndarray,
        stop: Callable[[], bool] = never,
        caution: float = 1.0,
        update: bool = True,
    ) -> None:
        """Asks the oracle about each example, and takes pair steps with its answer."""
        answer, function = _loops.UNANSWERED, self.oracle.function
        while len(order) and not stop():
            x = self.scratch
            done, why, answer = _loops.sweep(
                function,
                self.packed,
                self.targets,
                self.oracle.packed,
                self.sets,
                x,
                caution,
                w,
                order[: self._per_call],
                answer,
                update,
            )
            order = order[done:]
            if why == _loops.NEEDS_ROOM:
                self._make_room()
            elif why == _loops.NEEDS_ORACLE:
                i = order[0]
                table = x.augmented[: self.packed.n_cells[i]]
                cells, amounts = self.oracle.ask(i, table, int(self.names[i]))
                answer = len(cells)
                x.cells[:answer], x.amounts[:answer] = cells, amounts
                self.python_calls += 1

    def measure(self, w: np.ndarray) -> np.ndarray:
        """For each example's most violated output: its loss, margin and if it is fractional."""
        self.sweep(w, self.active, update=False)
        return self.sets.seen[:, _loops.LOSS :].copy()

    def revisit(self, w: np.ndarray, order: np.ndarray, caution: float = 1.0) -> None:
        """Takes pair steps among the outputs already found."""
        _loops.revisit(self.packed, self.sets, self.scratch, caution, w, order)

    def rebuild(self, w: np.ndarray) -> None:
        """Sets w to the sum of alpha d."""
        w.fill(0.0)
        _loops.rebuild(self.packed, self.sets, self.scratch, w, self.active)

    def weighted_loss(self) -> float:
        return float(_loops.weighted_loss(self.sets))

    def extrapolate(self, momentum: float) -> None:
        """Moves the alphas on the way they went since the last call. w is then out of date."""
        _loops.extrapolate(self.sets, momentum)

    def take_back(self) -> None:
        """Returns to the alphas before the last extrapolation, if no sweep came in between."""
        at = self._alpha_positions()
        self.sets.reals[at] = self.sets.reals[at + np.repeat(self.sizes, self.sizes)]

    def outputs(self, w: np.ndarray | None = None) -> Support:
        """All outputs but gold, with or without alpha. They have margins if w is given."""
        sets, sizes = self.sets, self.sizes
        example, k = np.repeat(np.arange(len(sizes)), sizes), _ranks(sizes)
        margin = np.zeros(len(example)) if w is None else self.margins(w)
        rivals = k > 0
        example, k, margin = example[rivals], k[rivals], margin[rivals]
        int_at, real_at, n, n_cells, _ = sets.head[example].T
        first, end = sets.ints[int_at + n_cells + k - 1], sets.ints[int_at + n_cells + k]
        counts = end - first
        entry = np.repeat(first, counts) + _ranks(counts)
        slots = sets.ints[np.repeat(int_at + n_cells + 2 * n, counts) + entry]
        cells = Ragged(starts(counts), sets.ints[np.repeat(int_at, counts) + slots])
        values = sets.reals[np.repeat(real_at + n * (n + 3), counts) + entry]
        alpha, loss = sets.reals[real_at + k], sets.reals[real_at + 2 * n + k]
        return Support(example, alpha, loss, margin, cells, values)

    def margins(self, w: np.ndarray) -> np.ndarray:
        """w . d for every output of every working set, gold included."""
        out = np.empty(self.sizes.sum())
        _loops.margins(self.packed, self.sets, self.scratch, w, out)
        return out

    def weighted_margin(self, w: np.ndarray) -> float:
        """The sum of alpha times margin, which is the squared norm when w is up to date."""
        rivals = _ranks(self.sizes) > 0
        return float(self.sets.reals[self._alpha_positions()[rivals]] @ self.margins(w)[rivals])

    def set_alphas(self, alpha: np.ndarray) -> None:
        """Gives `outputs()` these alphas, and gold the rest. w is then out of date."""
        sizes, rivals = self.sizes, _ranks(self.sizes) > 0
        everything = np.empty(len(rivals))
        everything[rivals] = alpha
        spent = np.bincount(np.repeat(np.arange(len(sizes)), sizes - 1), alpha, len(sizes))
        everything[~rivals] = np.maximum(self.budget - spent, 0)
        at = self._alpha_positions()
        self.sets.reals[at] = self.sets.reals[at + np.repeat(sizes, sizes)] = everything

    def load(self, support: Support) -> None:
        """Starts again from these outputs and alphas, made feasible. w is then out of date."""
        self.clear()
        self.add(support.within(self.budget))

    def add(self, support: Support) -> None:
        """Gives feasible alphas to examples that have only gold so far."""
        cells, done = support.cells.flat.astype(np.int32), 0
        while done < len(support):
            self._make_room()
            done += _loops.restore(
                self.packed,
                self.targets,
                self.sets,
                self.scratch,
                support.example[done:],
                support.alpha[done:],
                support.cells.start[done:],
                cells,
                support.values,
            )

    def _alpha_positions(self) -> np.ndarray:
        return np.repeat(self.sets.head[:, REAL_AT], self.sizes) + _ranks(self.sizes)

    def _make_room(self) -> None:
        """Drops dead records, and leaves room for every live one to be written again, twice."""
        sets, sizes = self.sets, self.sizes + 1
        entries, spare = sets.head[:, ENTRIES].sum(), 2 * len(self.scratch.table) + 16 * len(sizes)
        ints = np.empty(
            3 * (sets.head[:, CELLS].sum() + 2 * sizes.sum() + entries) + spare, np.int32
        )
        reals = np.empty(3 * (sizes @ (sizes + 3) + entries) + spare)
        # Copies, so that an interruption never leaves heads that point into the wrong pools.
        moved = sets._replace(head=sets.head.copy(), used=sets.used.copy())
        _loops.compact(moved, ints, reals)
        self.sets = moved._replace(ints=ints, reals=reals)
        if (n := 2 * sizes.max()) > len(self.scratch.gradient):
            by_output = {
                "gradient": np.zeros(n),
                "moved": np.zeros(n),
                "kept": np.zeros(n, np.int32),
            }
            self.scratch = self.scratch._replace(**by_output)


def _scratch(n_cells: int, max_cells: int, n_weights: int) -> _loops.Scratch:
    n_answer, n_outputs = max(n_cells, max_cells), 64
    return _loops.Scratch(
        table=np.zeros(n_cells),
        augmented=np.zeros(n_cells),
        use=np.zeros(n_cells),
        slot=np.full(n_cells, -1, np.int32),
        cells=np.zeros(n_answer, np.int32),
        amounts=np.zeros(n_answer),
        new_cells=np.zeros(n_cells, np.int32),
        new_values=np.zeros(n_cells),
        scores=np.zeros(n_cells),
        gradient=np.zeros(n_outputs),
        moved=np.zeros(n_outputs),
        kept=np.zeros(n_outputs, np.int32),
        weights=np.zeros(n_weights),
    )


def _ranks(sizes: np.ndarray) -> np.ndarray:
    """0, 1, ... within each of several joined pieces."""
    start = starts(sizes)
    return np.arange(start[-1]) - np.repeat(start[:-1], sizes)
