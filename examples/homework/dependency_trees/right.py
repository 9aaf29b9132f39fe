"""Each word has one head, and no set of words has enough arcs inside it to close a cycle."""

from itertools import combinations

import cvxpy as cp

from structures import Polytope


def polytope(n):
    arc = cp.Variable((n + 1, n))
    rows = {"one_head": cp.sum(arc, axis=0) == 1}
    for size in range(1, n + 1):
        for words in combinations(range(1, n + 1), size):
            inside = sum(arc[head, word - 1] for head in words for word in words)
            rows[f"no_cycle{list(words)}"] = inside <= size - 1
    return Polytope.from_cvxpy(arc, rows)
