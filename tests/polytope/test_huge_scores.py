"""A huge score that stands for "never" or "always" must not drown the others."""

import numpy as np
import pytest

from structures import Chain, DependencyTree, Matching


@pytest.mark.parametrize("structure", [Chain(3, 2), Chain(40, 5), DependencyTree(3)], ids=repr)
@pytest.mark.parametrize("never", [-1e12, -1e30, np.finfo(float).min])
def test_a_huge_penalty_acts_like_minus_infinity(structure, never):
    random = np.random.default_rng(0)
    row = np.arange(structure.n_parts) < 3
    for other in (structure.polytope(), structure.constrain([row], [1])):
        for _ in range(3):
            scores = random.normal(size=structure.n_parts)
            barred = np.arange(structure.n_parts) == random.integers(structure.n_parts)
            wanted = other.argmax(np.where(barred, -np.inf, scores))
            assert np.array_equal(other.argmax(np.where(barred, never, scores)), wanted)


def test_huge_rewards_are_taken_where_they_can_be():
    P = Matching(3, 3, perfect=True).polytope()
    assert P.argmax([1e30, 0, 0, 0, 1, 2, 0, 2, 1]).tolist() == [1, 0, 0, 0, 0, 1, 0, 1, 0]
    assert P.argmax([1e30, 2e30, 0, 0, 1, 2, 0, 2, 1])[1] == 1
