"""An `Engine` whose examples stay on the workers, while w goes to and fro.

Each worker takes the usual pair steps on its own alphas, against its own copy of w. It counts its
steps once for each worker, as in CoCoA+ (Ma et al., 2015). The changes can then be added in full,
and the dual cannot fall. But such short steps take more passes, which dear oracles cannot afford.
There the working sets come back with the pass, and are solved here as one machine would solve them.
Their new alphas go out with the next call, so that a pass is one round.

A lost worker's partitions start again on other workers, from the last alphas that were fetched.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from maxmargin.distributed import _central, _worker
from maxmargin.distributed.cluster import Cluster
from maxmargin.problem.blocks import starts
from maxmargin.problem.ragged import Ragged
from maxmargin.problem.solution import Alphas, Support
from maxmargin.smo import restricted
from maxmargin.smo.engine import FRICTION, Rounds
from maxmargin.smo.share import Report
from maxmargin.smo.stopping import GRACE_SECONDS, GRACE_SHARE, oracle_deadline

T = TypeVar("T")
_FRICTION_APART = 0.1  # Workers take short steps and meet seldom, which bears more momentum.


class ClusterEngine(Rounds):
    def __init__(
        self, cluster: Cluster, recipe: _worker.Recipe, duals: bool, start: Alphas | None
    ) -> None:
        self._cluster, self._recipe, self.duals = cluster, recipe, duals
        found = cluster.place(_worker.settle, recipe, keeps=True)
        self._known, self._cold = start, set(found)  # Cold partitions have not had those alphas.
        self._n_outputs = 0
        self.found = [found[k] for k in sorted(found)]
        self.start = starts([len(each["budget"]) for each in self.found])
        self.budget = np.concatenate([each["budget"] for each in self.found])
        self.v, self._loss = np.zeros(self.found[0]["n_weights"]), 0.0
        self.penalty = self.found[0]["penalty"]
        self._may_stand_still = all(each["may_stand_still"] for each in self.found)
        self._fresh = False  # whether v was rebuilt, and nothing has moved since
        self._fetched: _worker.Outputs | None = None  # with the last pass
        self._unsent: dict[int, np.ndarray] | None = None  # alphas that v already holds

    def ready(self) -> None:
        """Comes first, and after `WorkerLost`, which any method may raise, and so may this."""
        self._unsent = self._fetched = None
        self._still = self._owing = False
        self._cold |= set(self._cluster.place(_worker.settle, self._recipe, keeps=True))
        if (known := self._known) is not None:
            pieces = {k: _some(known, *span) for k, span in self._spans() if k in self._cold}
            self._cluster.call(_worker.resume, self._recipe.relax, each=pieces)
        self._cold, self._fresh = set(), False
        self._restart()

    def dual(self) -> float:
        return self._loss - self.penalty.conjugate(self.v)

    def refresh(self) -> None:
        if not self._fresh:
            self._rebuild()

    def measure(self, w: np.ndarray) -> np.ndarray:
        # The worker's `Stop` adds its own grace.
        left = oracle_deadline(for_certificate=True).seconds_left
        seconds = max(left - GRACE_SECONDS, 0.0) / (1 + GRACE_SHARE)
        return np.concatenate(self._by_partition(_worker.measure, w, seconds=seconds))

    def _restricted_cost(self) -> float:
        return restricted.cost(self._n_outputs, len(self.v), False) if self._n_outputs else np.inf

    def _solve_at_once(self, stop: Callable[[], bool]) -> bool:
        fetched, self._fetched = self._fetched, None
        if fetched is None:
            return super()._solve_at_once(stop)
        if self._qp_pays() and self._solve_here(fetched, restricted.solve_rows):
            return True
        steps = partial(_central.stepped, gap=0.05 * self._last.gap, stop=stop)
        return self._solve_here(fetched, steps)

    def _solve_restricted(self) -> bool:
        fetched, self._fetched = self._fetched or _merged(self._call(_worker.outputs)), None
        return self._solve_here(fetched, restricted.solve_rows)

    def _solve_here(self, fetched: _worker.Outputs, method: Callable[..., Any]) -> bool:
        """Takes the alphas that a method finds for these outputs, if they are no worse."""
        held, rows = zip(*fetched.values(), strict=True)
        outputs, d = self._joined(held), sparse.vstack(rows, format="csr")
        if not len(outputs) or (alpha := method(d, outputs, self.budget, self.penalty)) is None:
            return False
        v, loss = alpha @ d, float(alpha @ outputs.loss)
        if loss - self.penalty.conjugate(v) < self.dual():
            return False
        pieces = np.split(alpha, starts(list(map(len, held)))[1:-1])
        unsent = dict(zip(fetched, pieces, strict=True))
        self._unsent, self.v, self._loss, self._fresh = unsent, v, loss, True
        self._restart()
        return True

    def check_separable(self, seconds: float) -> None:
        """A proof would need all outputs in one place, so none is sought."""

    def alphas(self, w: np.ndarray) -> Alphas | None:
        if not self.duals:
            return None
        each = self._by_partition(_worker.alphas, w)
        support = self._joined([a.support for a in each])
        first = starts([len(a.decoders) for a in each])
        which = np.concatenate([a.which + s for a, s in zip(each, first, strict=False)])
        gold = Ragged.of([cells for a in each for cells in a.gold])
        decoders = [decoder for a in each for decoder in a.decoders]
        self._known = Alphas(support, self.budget, gold, decoders, which)
        return self._known

    def load(self, support: Support) -> None:
        self._unsent = self._fetched = None
        self._cluster.call(_worker.load, each={k: _own(support, *s) for k, s in self._spans()})
        self._fresh = False
        self._restart()

    def _sweep(self, stop: Callable[[], bool]) -> Report:
        before = self.v, self._loss, self._fresh
        reports, n_outputs, fetched = zip(*self._step(_worker.sweep, self._still), strict=True)
        if self._still:  # The mean of equal copies may round.
            self.v, self._loss, self._fresh = before
        self._n_outputs = sum(n_outputs)
        self._fetched = None if None in fetched else _merged(fetched)
        return Report(*np.sum(reports, axis=0))

    def _revisit(self, again: bool) -> float:
        return sum(self._step(_worker.revisit, again))

    def _extrapolate(self, momentum: float) -> None:
        self._rebuild(momentum)

    def _take_back(self) -> None:
        self._rebuild(take_back=True)

    def _step(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        n = len(self._cluster.workers)
        self._friction = FRICTION if n == 1 else _FRICTION_APART
        seconds = self._cluster.stop.seconds_left
        answers = self._call(function, self.v, float(n), *arguments, seconds=seconds)
        copies, losses, rest = zip(*answers, strict=True)
        self.v, self._loss, self._fresh = np.mean(copies, axis=0), sum(losses), False
        return list(rest)

    def _rebuild(self, momentum: float | None = None, take_back: bool = False) -> None:
        parts, losses = zip(*self._call(_worker.rebuild, momentum, take_back), strict=True)
        self.v, self._loss, self._fresh = np.sum(parts, axis=0), sum(losses), True

    def _by_partition(
        self, function: Callable[..., Any], *arguments: Any, seconds: float = np.inf
    ) -> list[Any]:
        return list(_merged(self._call(function, *arguments, seconds=seconds)).values())

    def _call(
        self, function: Callable[..., Any], *arguments: Any, seconds: float = np.inf
    ) -> list[Any]:
        if self._unsent is None:
            return self._cluster.call(function, *arguments, seconds=seconds)
        first = _worker.with_alphas, function, arguments
        answers = self._cluster.call(*first, each=self._unsent, seconds=seconds)
        self._unsent = None
        return answers

    def _spans(self) -> Iterator[tuple[int, tuple[int, int]]]:
        """Each partition, with its first example and the one after its last."""
        return zip(sorted(self._cluster.partitions), pairwise(self.start), strict=True)

    def _joined(self, supports: Sequence[Support]) -> Support:
        shifted = zip(supports, self.start, strict=False)
        return Support.joined([replace(own, example=own.example + s) for own, s in shifted])


def _merged(answers: Iterable[dict[int, T]]) -> dict[int, T]:
    """The workers' results, in order of partition."""
    results = {k: v for each in answers for k, v in each.items()}
    return {k: results[k] for k in sorted(results)}


def _own(support: Support, first: int, end: int) -> Support:
    own = support.take(np.arange(*np.searchsorted(support.example, [first, end])))
    return replace(own, example=own.example - first)


def _some(alphas: Alphas, first: int, end: int) -> Alphas:
    """Those of a run of examples, numbered from 0. There may be fewer than asked for."""
    examples = np.arange(first, min(end, len(alphas.which)))
    used, which = np.unique(alphas.which[examples], return_inverse=True)
    decoders = [alphas.decoders[d] for d in used]
    support = _own(alphas.support, first, end)
    return Alphas(support, alphas.budget[examples], alphas.gold.take(examples), decoders, which)
