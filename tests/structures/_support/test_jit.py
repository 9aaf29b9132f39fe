"""When a loop is compiled, and what the disk cache survives."""

import os
import pickle
import resource
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target

from structures._support import _dispatcher, _plain, clock
from structures._support.bundles import bundle
from structures._support.jit import BARE, INNER, jit
from structures.oracles.call_loops import call_loop
from structures.oracles.loop import handle, link

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it is about compiling")


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    _dispatcher.start_runtime(cpu_target.target_context)  # Its file is not one of those counted.
    monkeypatch.setenv("MAXMARGIN_JIT", "auto")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(_dispatcher.Dispatcher, "_dearest", 0.0)
    _dispatcher._announce.cache_clear()


@jit(**INNER)
def _bump(counts, k):
    counts[k] += 1


def count(counts, times):
    for _ in range(times):
        for k in range(len(counts)):
            _bump(counts, k)
    return counts[0], counts[0] > 0


def test_after_one_loop_is_compiled_the_like_of_it_wait_less():
    first, second = jit(count), jit(count)
    before = second._allowance
    first(np.zeros(3, np.int64), 10**7)
    assert first.signatures and second._allowance == pytest.approx(before / 10)


def test_a_small_call_is_not_compiled_and_returns_what_a_compiled_one_does(caplog):
    loop, counts = jit(count), np.zeros(3, np.int32)
    result = loop(counts, 2)
    assert result == (2, True) and list(map(type, result)) == [int, bool]
    assert not loop.signatures and not caplog.text


@pytest.mark.slow
def test_long_work_on_small_arguments_is_undone_and_compiled_with_a_line(caplog):
    loop, counts = jit(count), np.zeros(5000, np.int64)
    loop(counts, 20_000)
    assert (counts == 20_000).all() and loop.signatures
    assert 0 < loop.plain_seconds < 1 and "maxmargin compile" in caplog.text


@pytest.mark.slow
def test_many_small_calls_end_up_compiled():
    loop, counts, calls = jit(count), np.zeros(10, np.int64), 0
    while not loop.signatures:
        loop(counts, 1)
        calls += 1
    assert calls > 3 and (counts == calls).all() and loop.plain_seconds < 1


@pytest.mark.slow
def test_large_arguments_and_threads_are_compiled_at_once():
    loop = jit(count)
    loop(np.zeros(_plain.MAX_BYTES // 8 + 1, np.int64), 1)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(loop, np.zeros(1, np.int32), 1).result()
    assert len(loop.signatures) == 2 and loop.plain_seconds == 0


def test_an_integer_that_numba_would_widen_does_not_wrap_unless_it_is_meant_to():
    def square(values):
        return values[0] * values[0]

    assert jit(square)(np.array([200], np.uint8)) == 40_000
    hashing = jit(square, wraps=True)
    assert hashing(np.array([2**63 + 3], np.uint64)) == 9 and not hashing.signatures


def test_what_only_python_objects_to_is_no_error():
    assert jit(lambda a, b=0.0: a / b)(1.0) == np.inf


def test_ctrl_c_leaves_no_work_half_done():
    def interrupted(counts):
        counts[0] = 1
        raise KeyboardInterrupt

    counts = np.zeros(1)
    with pytest.raises(KeyboardInterrupt):
        jit(interrupted)(counts)
    assert counts[0] == 0


@pytest.mark.slow
def test_compiling_does_not_count_towards_a_time_limit():
    wall, start = time.monotonic(), clock.now()
    jit(count)(np.zeros(5000, np.int64), 20_000)
    assert 0 <= clock.now() - start < (time.monotonic() - wall) / 2


def test_an_unknown_mode_is_named(monkeypatch):
    monkeypatch.setenv("MAXMARGIN_JIT", "yes")
    with pytest.raises(ValueError, match="auto or always"):
        jit(count)(np.zeros(1), 1)


def test_a_pickle_holds_only_a_loops_name():
    from structures.catalog.sequences._chain_loops import viterbi

    assert len(pickle.dumps(viterbi)) < 200 and pickle.loads(pickle.dumps(viterbi)) is viterbi


@bundle
class Pair(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    factor: float


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, BARE])
def test_a_bundle_reads_like_a_tuple_and_keeps_no_array_alive(monkeypatch, options):
    monkeypatch.setenv("MAXMARGIN_JIT", "always")

    @jit(**options)
    def scale(pair):
        for k in range(len(pair.source)):
            pair.target[k] = pair.factor * pair.source[k, 1]

    pair = Pair(np.arange(6).reshape(3, 2), np.zeros(3), 0.5)
    scale(pair)
    references = sys.getrefcount(pair.target)
    scale(pair._replace(factor=2.0))
    after = sys.getrefcount(pair.target)
    assert pair.target.tolist() == [2, 6, 10] and after == references


FILES = {
    "inner.py": "from structures._support.jit import jit\n@jit\ndef step(x):\n    return x + 1\n",
    "outer.py": (
        "from structures._support.jit import jit\nfrom inner import step\n"
        "@jit\ndef twice(x):\n    return step(step(x))\n"
    ),
}
CALL = "from outer import twice; print(twice(0), 'loaded' if twice.stats.cache_hits else 'made')"


@pytest.fixture
def run(tmp_path):
    """Calls a loop, which calls one in another file, in a new process."""
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def run(path=tmp_path, **options):
        environment = os.environ | {
            "MAXMARGIN_JIT": "always",
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "XDG_CACHE_HOME": str(tmp_path / "home"),
            "PYTHONPATH": str(path),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        words = [sys.executable, "-c", CALL]
        done = subprocess.run(words, env=environment, capture_output=True, text=True, **options)
        assert done.returncode == 0 and not done.stderr, done.stderr
        return done.stdout.strip()

    return run


@pytest.mark.slow
def test_the_cache_is_used_until_a_file_that_the_loop_calls_changes(run, tmp_path):
    assert [run(), run()] == ["2 made", "2 loaded"]
    (tmp_path / "inner.py").write_text(FILES["inner.py"].replace("+ 1", "+ 5"))
    assert run() == "10 made"


@pytest.mark.slow
def test_a_full_disk_and_a_zip_are_no_errors(run, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert run(preexec_fn=fill_disk) == "2 made"
    assert not list((tmp_path / "cache").glob("*/*"))
    with zipfile.ZipFile(tmp_path / "loops.zip", "w") as archive:
        for name, text in FILES.items():
            archive.writestr(name, text)
    assert run(tmp_path / "loops.zip") == "2 made"


def double(x):
    return 2 * x


def loaded():
    loop = jit(double)
    assert loop(2) == 4
    return bool(loop.stats.cache_hits)


@pytest.mark.slow
def test_a_damaged_file_is_made_again(monkeypatch, tmp_path):
    monkeypatch.setenv("MAXMARGIN_JIT", "always")
    assert [loaded(), loaded()] == [False, True]
    (file,) = tmp_path.glob("cache/*/*")
    whole = file.read_bytes()
    for damaged in b"", whole[:-9], whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]:
        file.write_bytes(damaged)
        assert [loaded(), loaded()] == [False, True]


def test_a_cache_that_cannot_be_written_is_still_read(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setenv("MAXMARGIN_JIT", "always")
    assert not loaded()
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert loaded() and jit(double)(0.5) == 1


def test_time_spent_plainly_adds_up_over_processes():
    earlier = jit(double)
    earlier(1)
    earlier.plain_seconds = 60
    earlier._note_plain_seconds()
    earlier.plain_seconds = 0
    later = jit(double)
    assert later(1) == 2 and later.signatures and not earlier.signatures


@pytest.mark.slow
def test_a_compiled_caller_can_call_a_loop_that_is_not_compiled_yet(monkeypatch):
    @jit
    def oracle(table, ints, reals, state, cells, amounts):
        for _ in range(ints[0]):
            state[0] += table[1]
        cells[0], amounts[0] = len(reals), 0.5
        return ints[1]

    @numba.njit
    def call(number, ints, state, cells, amounts):
        return call_loop(number, np.arange(2.0), ints, np.empty(0), state, cells, amounts)

    link(oracle)
    for steps, compiled in (3, False), (10**8, True), (3, True):
        state, cells, amounts = np.zeros(1), np.ones(1, np.int32), np.zeros(1)
        assert call(handle(oracle), np.array([steps, 7]), state, cells, amounts) == 7
        assert (state[0], cells[0], amounts[0], bool(oracle.signatures)) == (
            steps,
            0,
            0.5,
            compiled,
        )
