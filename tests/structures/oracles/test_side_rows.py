"""The compiled search among a base's points for the best that keeps a few more rows."""

import numpy as np
import pytest

from structures import Matching
from structures.oracles.side_rows.pricing import shorter


@pytest.mark.parametrize("miss", [1e-3, 1e-5, 1e-6, 4e-7, 1e-7])
def test_a_row_that_misses_a_point_by_a_hair_takes_few_calls(miss):
    structure = Matching(2, 2).constrain([[-1, 1, 1, -1], [1, -1, -1, 1]], [2 - miss, 2])
    loop = shorter(structure.solver_oracle(relax=False).loop, 30)
    cells, amounts = loop.run(np.array([0.1, 1, 2, 0.3]))
    assert (cells.tolist(), amounts.tolist()) == ([2], [1])
