"""Plots of a boosting run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxmargin.learners.boosting.history import Curve, Rounds


def plot_run(history: Rounds, curves: Mapping[float, Curve], best_round: int) -> Any:
    """A figure of the loss, the learning curves if there are any, the work and the savings."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install 'maxmargin[plot]'.") from None

    n_panels = 4 if curves else 3
    figure, axes = pyplot.subplots(1, n_panels, figsize=(4 * n_panels, 3.4), layout="constrained")
    rounds = np.arange(1, len(history) + 1)
    axes[0].plot(rounds, history.log_exp_loss / np.log(10), label="ExpLoss")
    axes[0].plot(rounds, np.log10(np.where(history.errors, history.errors, np.nan)), label="errors")
    axes[0].set(title="Training loss", ylabel="log10")
    axes[0].legend()
    if curves:
        for epsilon, curve in curves.items():
            axes[1].plot(curve.rounds, curve.scores, label=f"epsilon {epsilon:g}")
        axes[1].axvline(best_round, color="grey", linestyle=":", label="chosen round")
        axes[1].set(title="Learning curve", ylabel="score on development data")
        axes[1].legend()
    axes[-2].plot(rounds, history.work)
    axes[-2].set(title="Work(n)", ylabel="passes over the data")
    axes[-1].plot(rounds, history.savings)
    axes[-1].set(title="Savings(n)", ylabel="naive work / work")
    for panel in axes:
        panel.set_xlabel("round")
    return figure
