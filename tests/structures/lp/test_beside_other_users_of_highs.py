"""HiGHS fixes its number of threads at the first solve, whoever makes it."""

import subprocess
import sys

import pytest


@pytest.mark.slow
def test_a_program_is_solved_after_highs_has_started_more_threads():
    code = """
import highspy
from structures.lp.highs import Model
theirs = highspy.Highs()
theirs.setOptionValue("output_flag", False), theirs.setOptionValue("threads", 3)
theirs.maximize(theirs.addVariable(0, 1))
import numpy as np
print(Model([[1, 2]], [4], np.empty((0, 2)), []).maximize(np.ones(2)).value)
"""
    assert float(subprocess.check_output([sys.executable, "-c", code])) == pytest.approx(4)
