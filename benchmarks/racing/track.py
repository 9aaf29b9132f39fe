"""Runs each contestant in a process of its own, and compares what they report."""

import multiprocessing
import statistics
import subprocess
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple


class Point(NamedTuple):
    """A model that took this many CPU seconds. The benchmark, not the solver, rated it."""

    seconds: float
    objective: float | None
    error: float


@dataclass
class Run:
    name: str
    points: list[Point] = field(default_factory=list)
    megabytes: float = 0.0
    tagging_seconds: float = 0.0

    def first(self, good):
        """The least time in which it had a model that is good enough."""
        return min((point.seconds for point in self.points if good(point)), default=None)


class Missing(Exception):
    """A peer that is not installed, with how to get it."""


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def typical(function, *arguments):
    """The median CPU seconds of three calls, for one too short to outlast the machine's noise."""
    return statistics.median(timed(function, *arguments)[1] for _ in range(3))


def peak_megabytes(pid="self"):
    # A process's rusage would include what it inherited from its parent before exec.
    with open(f"/proc/{pid}/status") as status:
        return sum(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024


def run_program(*words):
    """Runs a peer's own program, and returns its peak megabytes."""
    process, peak = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        time.sleep(0.05)
        peak = max(peak, peak_megabytes(process.pid))
    if process.returncode:
        raise RuntimeError(f"{words[0]} failed")
    return peak


def apart(contestant, *arguments):
    """The contestant's `Run`, or None if it is missing. A fresh process keeps its peak its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(_quietly, contestant, *arguments).result()
        except Missing as reason:
            print(f"  MISSING: {reason}", flush=True)
            return None


def _quietly(contestant, *arguments):
    warnings.simplefilter("ignore")  # Stopping early is the point.
    return contestant(*arguments)


def compare(ours, peer, goal, good):
    if peer is None:
        return
    mine, theirs = ours.first(good), peer.first(good)
    if mine is None:
        verdict = "maxmargin did not get there"
    elif theirs is None:
        last = peer.points[-1].seconds
        verdict = f"{mine:.2f} s; {peer.name} had not after {last:.2f} s: over {last / mine:.1f}x"
    else:
        verdict = f"{mine:.2f} s against {theirs:.2f} s for {peer.name}: {theirs / mine:.1f}x"
    memory = f"peak {ours.megabytes:.0f} MB against {peer.megabytes:.0f} MB"
    print(f"  {goal}: {verdict} ({memory})", flush=True)


def plot(races, path):
    """`races` maps a title to its runs and a lower bound on the optimum, if there is one."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(races), 7), layout="constrained")
    grid = figure.subplots(2, len(races), squeeze=False)
    for (title, (runs, optimum)), (top, bottom) in zip(races.items(), grid.T, strict=True):
        for run in filter(None, runs):
            seconds, objectives, errors = zip(*sorted(run.points), strict=True)
            bottom.semilogx(seconds, [100 * error for error in errors], ".-", label=run.name)
            if optimum:
                top.loglog(seconds, [value / optimum - 1 for value in objectives], ".-")
        top.set(title=title, ylabel="objective over optimum, less 1", visible=bool(optimum))
        lowest = 100 * min(point.error for run in filter(None, runs) for point in run.points)
        bottom.set(xlabel="CPU seconds", ylabel="test error, %", ylim=(0.97 * lowest, 1.5 * lowest))
        bottom.set_title("" if optimum else f"{title}: 100 - F1")
        bottom.legend()
        for axes in (top, bottom):
            axes.tick_params(which="minor", labelbottom=False)
    figure.savefig(path)
