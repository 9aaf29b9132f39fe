"""Working sets whose passes run on several threads, with a result that never depends on timing.

Each pass is dealt out among the threads afresh. That matters: two examples that pull against each
other settle only while one thread holds both.

Where w is small, each thread steps on a copy of it, and the changes are added up after the pass.
As in CoCoA+ (Ma et al., 2015), a thread counts its own steps once for each thread, so the sum
cannot lower the dual unless `caution` is below 1. Where copying w would cost more than that saves,
the threads only ask the oracle, about a piece of the pass at a time, and one then takes the steps.

The calls of a dear oracle differ much in length. So while w stands still, they go to whichever
thread is free. Its rounds are left to one thread, whose steps have their full length.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

from maxmargin.problem.problem import Problem
from maxmargin.smo import loops
from maxmargin.smo.stopping import oracle_deadline
from maxmargin.smo.working_sets import WorkingSets, never

T = TypeVar("T")
_ASKING_PIECES = 16
_RUNS = 64  # for each thread, into which a pass of a dear oracle is cut
_WEIGHTS_PER_EXAMPLE = 20  # that can be copied for a small part of what visiting it costs


class ThreadedSets(WorkingSets):
    _rooms: list[np.ndarray]

    def __init__(self, problem: Problem, budget: np.ndarray, relax: bool, n_threads: int) -> None:
        super().__init__(problem, budget, relax)
        self.workers += [self._new_worker(relax, self.worker) for _ in range(n_threads - 1)]
        self._pool = ThreadPoolExecutor(n_threads - 1)  # Its threads end when it is collected.
        self._copying = problem.inputs.n_weights * n_threads < _WEIGHTS_PER_EXAMPLE * len(problem)
        self._copying &= not self.worker.dear
        self.n_steppers = n_threads if self._copying else 1
        self._hands = np.array_split(self.active, n_threads)

    def sweep(
        self,
        w: np.ndarray,
        order: np.ndarray,
        stop: Callable[[], bool] = never,
        caution: float = 1.0,
        update: bool = True,
    ) -> None:
        n, self.deadline = len(self.workers), oracle_deadline(for_certificate=not update)
        if not update or caution == np.inf:
            self._sweep([w] * n, order, stop, caution, update)
        elif self._copying or self.worker.dear:
            copies = [w.copy() for _ in range(n)]
            self._sweep(copies, order, stop, caution * n, update)
            w += (sum(copies) / n - w) / caution
        else:
            for piece in np.array_split(order, _ASKING_PIECES):
                self._sweep([w] * n, piece, stop, np.inf, update)
                super().revisit(w, piece[self.gaps[piece] > 0], caution)

    def revisit(self, w: np.ndarray, order: np.ndarray, caution: float = 1.0) -> None:
        if not self._copying:
            return super().revisit(w, order, caution)
        n = len(self.workers)
        hands = np.array_split(order, n)

        def step(k: int) -> np.ndarray:
            copy = w.copy()
            self.workers[k].revisit(self, copy, hands[k], caution * n)
            return copy

        w[:] = sum(self._each(step)) / n

    def rebuild(self, w: np.ndarray) -> None:
        if not self._copying:
            return super().rebuild(w)

        def add_up(k: int) -> np.ndarray:
            part = np.zeros(len(w))
            loops.rebuild(self.packed, self.sets, self.workers[k].scratch, part, self._hands[k])
            return part

        w[:] = sum(self._each(add_up))

    def _sweep(
        self,
        weights: list[np.ndarray],
        order: np.ndarray,
        stop: Callable[[], bool],
        caution: float,
        update: bool,
    ) -> None:
        n, still = len(self.workers), not update or caution == np.inf
        # Warm starts that examples share would make the answers depend on who took which.
        freely = still and self.worker.dear and self.worker.oracle.shareable
        runs = deque(np.array_split(order, max(min(len(order), _RUNS * n), n) if freely else n))
        hands = [runs.popleft() for _ in range(n)]
        lock, halt = threading.Lock(), threading.Event()

        def ask(k: int) -> None:
            worker, region = self.workers[k], self.sets._replace(used=self._rooms[k])
            try:
                while True:
                    later = len(runs) * len(hands[k]) // n
                    asked = weights[k], hands[k], stop, caution, update, later
                    hands[k] = worker.sweep(self, region, *asked)
                    if len(hands[k]) or halt.is_set():
                        return
                    with lock:
                        if not runs:
                            return
                        hands[k] = runs.popleft()
            finally:
                halt.set()  # The others must not go on alone after an error, or a lack of room.

        while True:
            self._rooms = self._rooms or self._share_out_room()
            halt.clear()
            self._each(ask)
            if not any(map(len, hands)):
                return
            self._make_room()

    def clear(self) -> None:
        super().clear()
        self._rooms = []

    def _make_room(self) -> None:
        self._rooms = []
        super()._make_room()

    def _share_out_room(self) -> list[np.ndarray]:
        """Each thread's own stretch of the free room, to write records in."""
        n, used = len(self.workers), self.sets.used
        edges = np.linspace(used[:2], used[2:], n + 1).astype(np.int64)
        return [edges[k : k + 2].flatten() for k in range(n)]

    def _each(self, work: Callable[[int], T]) -> list[T]:
        others = [self._pool.submit(work, k) for k in range(1, len(self.workers))]
        try:
            first = work(0)
        finally:
            wait(others)
        return [first, *(other.result() for other in others)]
