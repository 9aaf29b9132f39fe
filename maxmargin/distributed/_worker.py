"""What runs on a worker. Its shares stay in this module from one round to the next."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.problem.problem import as_pairs, count
from maxmargin.problem.solution import Alphas, Support
from maxmargin.smo.restricted import differences
from maxmargin.smo.share import Report, Share
from maxmargin.smo.stopping import Stop, oracle_deadline
from maxmargin.smo.warm_start import carry_over
from maxmargin.tasks.base import Task, as_task
from maxmargin.tasks.encoding import make_problem
from structures._support import clock

Shares = dict[int, Share]  # by partition
Outputs = dict[int, tuple[Support, sparse.csr_array]]  # the working sets, and each output's d
_MOST_SENT = 1e8  # in the units of `Report`, which is some hundreds of megabytes
_RUNS: dict[tuple[str, str], Shares] = {}  # by run and address, since workers may share a process
_STOPS: dict[tuple[str, str], Stop] = {}  # of each one's last call


@dataclass(eq=False)
class Sealed:
    """Keeps Dask from searching a large value for tasks."""

    value: Any


def unsealed(sealed: Sealed) -> Any:
    return sealed.value


@dataclass(frozen=True)
class Recipe:
    """How a partition becomes a share, on any worker and as often as needed."""

    task: Task
    options: dict[str, Any]  # for `make_problem`
    C: float
    relax: bool
    seed: int
    n_threads: int


def learn(task: Any, k: int, partition: Any) -> tuple[Any, int]:
    """What the task needs to know of this partition, and the number of examples."""
    with _in_partition(k):
        X, Y, _ = _unpacked(partition)
        if not count(X) and not count(Y):
            return None, 0
        X, Y = as_pairs(X, Y)
        return as_task(task).survey(X, Y), count(X)


def settle(recipe: Recipe, k: int, partition: Any) -> tuple[Share, dict[str, Any]]:
    """Encodes a partition, with all its alpha on gold."""
    with _in_partition(k):
        X, Y, weight = _unpacked(partition)
        problem = make_problem(
            recipe.task, X, Y, sample_weight=weight, learn=False, **recipe.options
        )
    budget = problem.budget(recipe.C)
    share = Share(problem, budget, recipe.relax, recipe.seed + k, recipe.n_threads)
    inputs = problem.inputs
    known = {"projected": problem.projected, "skipped": problem.skipped, "budget": budget}
    return share, {
        **known,
        "layout": inputs.layout,
        "n_weights": inputs.n_weights,
        "penalty": problem.penalty,
        "may_stand_still": share.may_stand_still,
    }


def visit(key: tuple[str, str], sealed: Sealed, k: int, partition: Any) -> tuple[Any]:
    """A function's result on one partition. Any share that it makes is kept here."""
    function, argument, keeps = sealed.value
    found = function(argument, k, partition)
    if keeps:
        _RUNS.setdefault(key, {})[k], found = found
    return (found,)


def call(key: tuple[str, str], sealed: Sealed) -> tuple[Any, float] | None:
    """A function's result on this worker's shares, and its CPU seconds. None if they are gone."""
    if key not in _RUNS:
        return None
    function, arguments, seconds = sealed.value
    start = time.thread_time()
    with Stop(seconds) as _STOPS[key]:
        return function(_RUNS[key], *arguments), time.thread_time() - start


def hurry(run: str) -> None:
    """Ends the time of any call that is under way."""
    for key, stop in list(_STOPS.items()):
        if key[0] == run and not stop():
            stop.max_time = stop.elapsed


def is_compiling() -> bool:
    """Whether the clock for time limits stands still."""
    before = clock.now()
    time.sleep(0.02)
    return clock.now() == before


def forget(run: str) -> None:
    hurry(run)
    for held in _RUNS, _STOPS:
        for key in [key for key in list(held) if key[0] == run]:
            held.pop(key, None)


def sweep(
    shares: Shares, w: np.ndarray, n_workers: float, still: bool
) -> tuple[np.ndarray, float, tuple[Report, int, Outputs | None]]:
    """After the report come the working sets' size and, if the oracle is dear, their outputs."""
    w, deadline = w.copy(), oracle_deadline(for_certificate=False)
    caution = np.inf if still else n_workers
    reports = _each(shares, lambda s: s.sweep(w, lambda: not deadline.seconds_left, caution))
    report = Report(*np.sum([*reports.values()], axis=0))
    n_outputs = sum(int((share.sets.sizes - 1).sum()) for share in shares.values())
    sending = all(s.dear for s in shares.values()) and n_workers * report.round_cost <= _MOST_SENT
    return w, _weighted_loss(shares), (report, n_outputs, outputs(shares) if sending else None)


def revisit(
    shares: Shares, w: np.ndarray, caution: float, again: bool
) -> tuple[np.ndarray, float, float]:
    w = w.copy()
    gap = sum(share.revisit(w, again, caution) for share in shares.values())
    return w, _weighted_loss(shares), gap


def rebuild(shares: Shares, momentum: float | None, take_back: bool) -> tuple[np.ndarray, float]:
    """These shares' part of w, after any extrapolation or its undoing."""
    parts = []
    for share in shares.values():
        if take_back:
            share.sets.take_back()
        elif momentum is not None:
            share.sets.extrapolate(momentum)
        parts.append(np.empty(share.problem.inputs.n_weights))
        share.sets.rebuild(parts[-1])
    return np.sum(parts, axis=0), _weighted_loss(shares)


def measure(shares: Shares, w: np.ndarray) -> dict[int, np.ndarray]:
    return _each(shares, lambda share: share.measure(w.copy()))


def alphas(shares: Shares, w: np.ndarray) -> dict[int, Alphas]:
    return _each(shares, lambda share: share.alphas(w.copy()))


def load(shares: Shares, supports: dict[int, Support]) -> None:
    for k, share in shares.items():
        share.sets.load(supports[k])
        share.unsettle()


def resume(shares: Shares, relax: bool, starts: dict[int, Alphas]) -> None:
    """`load`, from alphas whose examples or C may have been others."""
    for k, start in starts.items():
        sets = shares[k].sets
        load({k: shares[k]}, {k: carry_over(start, sets.problem, sets.budget, relax)})


def outputs(shares: Shares) -> Outputs:
    held = _each(shares, lambda share: share.sets.outputs())
    return {k: (held[k], differences(shares[k].problem.inputs, held[k])) for k in held}


def with_alphas(
    shares: Shares, function: Callable[..., Any], arguments: Any, alphas: dict[int, np.ndarray]
) -> Any:
    """Gives `outputs` these alphas, and then calls the function."""
    for k, share in shares.items():
        share.sets.set_alphas(alphas[k])
    return function(shares, *arguments)


def _each(shares: Shares, work: Callable[[Share], Any]) -> dict[int, Any]:
    results = {}
    for k in sorted(shares):
        with _in_partition(k):
            results[k] = work(shares[k])
    return results


def _weighted_loss(shares: Shares) -> float:
    return sum(share.sets.weighted_loss() for share in shares.values())


def _unpacked(partition: Any) -> tuple[Any, Any, Any]:
    if not isinstance(partition, tuple | list) or len(partition) not in (2, 3):
        raise TypeError("it must be a pair (X, Y), or (X, Y, sample_weight).")
    return partition[0], partition[1], partition[2] if len(partition) == 3 else None


@contextlib.contextmanager
def _in_partition(k: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        if len(error.args) == 1:
            error.args = (f"Partition {k}: {error}",)
        raise
