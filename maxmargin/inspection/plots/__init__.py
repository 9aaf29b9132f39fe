"""Plots of a model and of the theory. Each draws on `ax`, or on a new figure, and returns the axes.

They need matplotlib, which the extra `plot` installs.
"""

from maxmargin.inspection.plots.geometry import boundary, losses, polytope
from maxmargin.inspection.plots.heat_map import mu
from maxmargin.inspection.plots.training import alphas, convergence, margins, path, slacks

__all__ = [
    "alphas",
    "boundary",
    "convergence",
    "losses",
    "margins",
    "mu",
    "path",
    "polytope",
    "slacks",
]
