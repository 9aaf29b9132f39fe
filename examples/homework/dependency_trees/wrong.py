"""Each word has one head, which is neither itself nor its own dependent."""

from itertools import combinations

import cvxpy as cp

from structures import Polytope


def polytope(n):
    arc = cp.Variable((n + 1, n))
    rows = {"one_head": cp.sum(arc, axis=0) == 1, "no_loop": cp.trace(arc[1:]) == 0}
    for one, other in combinations(range(1, n + 1), 2):
        rows[f"one_way[{one},{other}]"] = arc[one, other - 1] + arc[other, one - 1] <= 1
    return Polytope.from_cvxpy(arc, rows)
