"""Boosting for ranking: pairs of candidates, rounds over them, and the estimator."""

from maxmargin.learners.boosting.estimator import Boosting

__all__ = ["Boosting"]
