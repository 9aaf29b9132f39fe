"""The structured SVM as an explicit quadratic program, in four forms."""

from maxmargin.qp.program import FORMS, QP, QPSolution, build_qp

__all__ = ["FORMS", "QP", "QPSolution", "build_qp"]
