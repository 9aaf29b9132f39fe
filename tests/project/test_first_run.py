"""With an empty cache, small problems compile nothing, and give the models of a full one."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.promises.kinds import answers, kinds

# Their loops let sums be reordered, or take exponentials, which NumPy rounds in its own way.
ROUNDED = ("loglinear", "boosting", "dependencies", "spans", "pipeline", "kernels", "nystroem")


def run(code, cache):
    environment = os.environ | {"MAXMARGIN_JIT": "auto", "NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.returncode == 0 and b"Compiling" not in done.stderr, done.stderr.decode()
    return done


def results():
    found = {}
    for name, (model, X, Y) in kinds().items():
        if "max_iter" in model.get_params():
            model.set_params(max_iter=2)
        model.fit(X, Y)
        found[name] = getattr(model, "coef_", None), answers(model, X)
    return found


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_plain_python_trains_the_same_models(tmp_path):
    done = run(
        "import pickle, sys; from tests.project.test_first_run import results\n"
        "from structures._support import _dispatcher, _plain\n"
        "_dispatcher._LEAST_SECONDS, _plain.MAX_BYTES = 1e3, 1e9\n"
        "sys.stdout.buffer.write(pickle.dumps(results()))",
        tmp_path,
    )
    plain = pickle.loads(done.stdout)
    for name, (weights, answered) in results().items():
        if any(word in name for word in ROUNDED):
            assert plain[name][1]["scores"] == pytest.approx(answered["scores"], abs=0.05), name
        else:
            assert np.array_equal(plain[name][0], weights), name
            assert plain[name][1] == answered, name


@pytest.mark.slow
def test_the_readmes_first_fit_compiles_nothing(tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    assert b"optimum" in run(readme.split("```python")[1].split("```")[0], tmp_path).stdout


@pytest.mark.slow
def test_the_compile_command_reaches_every_loop(tmp_path):
    """Its rehearsal runs plainly here, which shows the same calls in far less time."""
    code = """
from maxmargin.cli._rehearsal import all_loops, rehearse
from structures._support import _dispatcher, _plain
_dispatcher._LEAST_SECONDS, _plain.MAX_BYTES = 1e3, 1e9
rehearse(print)
loops = all_loops()
for loop in loops:
    if loop._missing:
        _plain.size_of(loop)  # which notes all that it calls
print([f"{loop.__module__}.{loop.__name__}" for loop in loops if loop not in _plain._twins])
"""
    assert run(code, tmp_path).stdout.splitlines()[-1].decode() == "[]"


@pytest.mark.slow
def test_the_cache_does_not_depend_on_what_was_imported_first(tmp_path):
    code = """
from maxmargin.smo.loops import sweep
from maxmargin.cli._rehearsal import all_loops
print(sorted(loop._cache._stamp for loop in all_loops()))
"""
    alone, after = (run(first + code, tmp_path) for first in ("", "import typing_extensions"))
    assert alone.stdout == after.stdout


@pytest.mark.slow
def test_numbas_helpers_are_cached_and_still_serve_other_code(tmp_path):
    code = """
import os, numba, numpy as np
from numba.core.runtime import nrtdynmod
from maxmargin.features.vocabulary import Vocabulary
os.environ["MAXMARGIN_JIT"] = "always"
make = nrtdynmod.create_nrt_module
nrtdynmod.create_nrt_module = lambda context: print("made") or make(context)
print(*Vocabulary().add(list("aba")), numba.njit(lambda n: np.arange(n)[1:].sum())(5))
"""
    first, second = (run(code, tmp_path).stdout.decode().split() for _ in range(2))
    assert first[0] == "made" and first[1:] == second == ["0", "1", "0", "10"]


@pytest.mark.slow
def test_a_fit_that_stops_early_warns_without_importing_scikit_learn(tmp_path):
    code = """
import sys, warnings
import numpy as np
from maxmargin import StructuredSVM, tasks
with warnings.catch_warnings(record=True) as caught:
    StructuredSVM(tasks.Multiclass(), max_iter=1).fit(np.cos(np.c_[:9, 5:14]), list("abc" * 3))
assert "sklearn" not in sys.modules
import sklearn.svm
assert [each.category for each in caught] == [sklearn.exceptions.ConvergenceWarning]
"""
    run(code, tmp_path)
