"""The contract suite on every built-in, with counts from formulas."""

import pickle

import networkx as nx
import numpy as np
import pytest

import structures as s
from structures.testing import check_structure

TRIANGLE = s.Polytope([[1, 1, 0], [0, 1, 1], [1, 0, 1]], 1)

# name: (structure, number of outputs, whether its polytope is integral)
CASES = {
    "choice": lambda: (s.Choice(4), 4, True),
    "one option": lambda: (s.Choice(1), 1, True),
    "subset": lambda: (s.Subset(4), 2**4, True),
    "subset of some size": lambda: (s.Subset(6, 2, 3), 15 + 20, True),
    "only the empty subset": lambda: (s.Subset(3, at_most=0), 1, True),
    "subset of nothing": lambda: (s.Subset(0), 1, True),
    "matching": lambda: (s.Matching(3, 3), 34, True),
    "tall matching": lambda: (s.Matching(4, 2), 21, True),
    "matching of nothing": lambda: (s.Matching(0, 2), 1, True),
    "perfect matching": lambda: (s.Matching(4, 4, perfect=True), 24, True),
    "wide perfect matching": lambda: (s.Matching(2, 4, perfect=True), 12, True),
    "tall perfect matching": lambda: (s.Matching(3, 2, perfect=True), 6, True),
    "forest": lambda: (s.PairwiseGraph(nx.Graph(["ab", "cb", "de"]), 2), 2**5, True),
    "star": lambda: (s.PairwiseGraph(nx.star_graph(3), 3), 3**4, True),
    "no edges": lambda: (s.PairwiseGraph(nx.empty_graph(2), 3), 9, True),
    "cycle": lambda: (s.PairwiseGraph(nx.cycle_graph(4), 3), 3**4, False),
    "full graph": lambda: (s.PairwiseGraph(nx.complete_graph(5), 2), 2**5, False),
    "grid": lambda: (s.PairwiseGraph(nx.grid_2d_graph(3, 3), 2), 2**9, False),
    "edges both ways": lambda: (s.PairwiseGraph(nx.DiGraph(["ab", "ba", "cb"]), 2), 8, False),
    "polytope": lambda: (TRIANGLE, 4, False),
    "constrained polytope": lambda: (TRIANGLE.constrain(A_eq=[1, 1, 1], b_eq=1), 3, True),
    "knapsack": lambda: (s.Subset(4).constrain([2, 3, 4, 5], 7), 9, False),
    "derangements": lambda: (s.Matching(4, 4, True).constrain(np.eye(4), 0), 9, True),
}


@pytest.mark.parametrize("name", CASES)
def test_contract(name):
    structure, count, integral = CASES[name]()
    check_structure(structure, count=count, integral=integral, n_trials=4)
    scores = np.random.default_rng(0).normal(size=structure.n_parts)
    for twin in (pickle.loads(pickle.dumps(structure)), structure._restored(structure._saved())):
        assert np.array_equal(twin.argmax(scores), structure.argmax(scores))
        assert list(twin.part_names) == list(structure.part_names)
