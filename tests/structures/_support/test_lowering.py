"""The compiler's short cuts, against NumPy's own indexing."""

import sys
from itertools import product

import numba
import numpy as np
import pytest

from structures._support.jit import BARE, at, jit

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it is about compiling")


@pytest.fixture(autouse=True)
def compiled_afresh(monkeypatch, tmp_path):
    monkeypatch.setenv("MAXMARGIN_JIT", "always")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def shuffle(cube, flat, places):
    for k in range(len(places)):
        i, j = places[k, 0], places[k, -1]
        flat[i] = cube[i, j, -1]
        cube[j, -2, i] = flat[at(k)] > flat[-1]
        cube[0][1, j] = cube[i, 2][j]
    return len(cube) + len(cube[0, 0]), flat[0]


@pytest.mark.parametrize(
    ("kind", "index", "order", "options"),
    [
        (np.float64, np.int64, "C", {}),
        (np.int32, np.int8, "C", {"quick": True, **BARE}),
        (np.bool_, np.uint8, "C", BARE),
        (np.float32, np.int32, "F", BARE),
    ],
)
def test_entries_are_read_and_written_where_numpy_has_them(kind, index, order, options):
    random = np.random.default_rng(0)
    cube = random.integers(0, 4, (3, 4, 5)).astype(kind, order=order)
    places = random.integers(-3 if np.iinfo(index).min else 0, 3, (6, 2)).astype(index)
    ours, numpys = ([cube.copy(order), np.arange(7.0)] for _ in range(2))
    loop = jit(shuffle, **options)
    assert loop(*ours, places) == shuffle(*numpys, places) and loop.signatures
    assert all(map(np.array_equal, ours, numpys))


def test_slices_hold_what_numpys_do():
    loop, array = jit(lambda a, i, j: (a[i:j], a[i:], a[:j], a[1:-1])), np.arange(4.0)
    for i, j in product(range(-6, 7), repeat=2):
        assert all(map(np.array_equal, loop(array, i, j), loop.py_func(array, i, j)))
    kept, references = loop(np.arange(4.0), 1, 3)[0], sys.getrefcount(array)
    loop(array, 1, 3)
    assert kept.tolist() == [1, 2] and sys.getrefcount(array) == references


def test_a_bare_loop_may_hold_a_function():
    @jit(**BARE)
    def ends(array):
        def entry(k):
            return array[k]

        return entry(0) + entry(-1)

    assert ends(np.arange(2.0, 6)) == 7


def test_bounds_are_still_checked_when_asked():
    with pytest.raises(IndexError):
        jit(lambda array: array[5], boundscheck=True)(np.zeros(5))
