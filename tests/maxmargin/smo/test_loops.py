"""The compiled moves between weights and tables, against the plain feature matrix."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from maxmargin.problem import dense_loops, loops
from maxmargin.problem.blocks import Block, Rows
from maxmargin.problem.gram_loops import room_for, score_against
from maxmargin.problem.inputs import Inputs
from maxmargin.smo.share import shuffled
from structures import Subset
from structures.core.decoder import Decoder


@pytest.mark.slow
@pytest.mark.parametrize("n_labels", [1, 2, 3, 4, 5, 8, 22, 26, 32, 33, 35, 61, 100])
@pytest.mark.parametrize("n_features", [1, 7, 5000])
@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
def test_loops_equal_the_kronecker_product(n_labels, n_features, arrange):
    random = np.random.default_rng(n_labels)
    valued = random.random((5, n_features)) * (random.random((5, n_features)) < 5 / n_features)
    valued = sparse.csr_array(sparse.diags_array([1.0, 1, 0, 1, 1]) @ valued)
    binary = (valued > 0.4).astype(float)
    place = {"count": [2, 3], "first": [0, 2], "offset": [0, 1], "n_features": n_features}
    blocks = [Block("", n_labels, rows=Rows.of(rows), **place) for rows in (valued, binary)]
    blocks.append(Block("", n_labels, count=[0, 3], offset=1))
    inputs = Inputs([Decoder(Subset(3 * n_labels + 1))] * 2, blocks)
    pieces = [sparse.kron(rows, np.eye(n_labels)) for rows in (valued[2:], binary[2:], [[1]] * 3)]
    F = sparse.vstack([sparse.csr_array((1, inputs.n_weights)), sparse.hstack(pieces)]).tocsr()
    assert abs(inputs.cell_features(1) - F).max() == 0

    w = random.normal(size=inputs.n_weights)
    assert inputs.table(1, w) == pytest.approx(F @ w)
    cells = arrange(random.integers(F.shape[0], size=9, dtype=np.int32))
    scores, amounts, moved = np.empty(9), random.normal(size=9), w.copy()
    loops.score_cells(inputs.packed, 1, w, cells, scores)
    assert scores == pytest.approx(F[cells] @ w)
    loops.add_cells(inputs.packed, 1, moved, cells, amounts)
    assert np.allclose(moved, w + amounts @ F[cells])
    room = room_for(inputs.packed, 9)
    for some in amounts, amounts * (amounts > 0):
        score_against(inputs.packed, 1, cells, some, scores, room)
        assert scores == pytest.approx(F[cells] @ (some @ F[cells]))
        assert not room.column.any() and not room.heads.any()


@pytest.mark.parametrize("width", [0, 1, 5, 40])
@pytest.mark.parametrize("odd_value", [1.0, -2.5])
def test_dense_matrices_are_stacked_as_scipy_would(width, odd_value, monkeypatch):
    monkeypatch.setattr(dense_loops, "_PIECE", 32)
    random = np.random.default_rng(width)
    kinds = [bool, np.float32, np.uint8, float, int, float, bool]
    matrices = [
        np.asfortranarray(random.random((n, width)) < 0.5, kind)
        for n, kind in zip([0, 3, 0, 70, 1, 6, 0], kinds, strict=True)
    ]
    matrices[3][40] = odd_value
    rows, expected = Rows.stacked(matrices), sparse.csr_array(np.concatenate(matrices))
    assert np.array_equal(rows.indptr, expected.indptr)
    assert np.array_equal(rows.indices, expected.indices)
    if odd_value == 1 or not width:
        assert rows.values is None
    else:
        assert np.array_equal(rows.values, expected.data)
    assert len(Rows.stacked(matrices[:1])) == 0


@pytest.mark.parametrize("few", [0, 10**6])
def test_dense_rows_are_read_in_any_layout(monkeypatch, few):
    monkeypatch.setattr(dense_loops, "_FEW", few)
    monkeypatch.setattr(dense_loops, "_PIECE", 200)
    big = np.random.default_rng(0).integers(-1, 2, (30, 50)).astype(float)
    matrices = [
        big[:, 3:40],
        big[::-3, :37],
        big[:0, :37],
        np.broadcast_to(big[4, :37], (3, 37)),
        pickle.loads(pickle.dumps(big[:2, :37])),
    ]
    expected = sparse.csr_array(np.concatenate(matrices))
    found = dense_loops.nonzeros(matrices)
    for ours, theirs in zip(found, (expected.indptr, expected.indices, expected.data), strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("n", [0, 5, 2049, 4096, 10_001])
def test_a_shuffle_visits_each_example_once_and_mixes_them(n):
    examples = np.arange(n) * 3
    order = shuffled(np.random.default_rng(0), examples)
    assert np.array_equal(np.sort(order), examples)
    if n > 100:
        assert (abs(np.diff(order)) < 30).mean() < 0.05
        assert abs(np.corrcoef(order, examples)[0, 1]) < 0.2


@pytest.mark.parametrize(
    "change", [{"n_features": 2}, {"count": 3}, {"first": 1}, {"offset": 1}, {"offset": -1}]
)
def test_indices_are_checked_before_a_loop_sees_them(change):
    block = Block(
        "bad", 1, **{"count": 2, "rows": Rows([0, 1, 2], [0, 2]), "n_features": 3, **change}
    )
    inputs = Inputs([Decoder(Subset(2))], [block])
    with pytest.raises(ValueError, match="'bad' do not fit"):
        inputs.best(np.zeros(inputs.n_weights))


FIT = """
from maxmargin import StructuredSVM
from maxmargin.tasks import Tagging
from tests.small import tagged
model = StructuredSVM(Tagging(), tol=1e-9).fit(*tagged(n=5))
print(model.primal_)
"""


def run(code, **environment):
    words = [sys.executable, "-c", code]
    return subprocess.run(
        words, env=os.environ | environment, capture_output=True, check=True
    ).stdout


@pytest.mark.slow
def test_plain_python_agrees_and_a_second_process_does_not_compile():
    compiled = float(run(FIT))
    assert float(run(FIT, NUMBA_DISABLE_JIT="1")) == pytest.approx(compiled, rel=1e-8)
    log = run(FIT, NUMBA_DEBUG_CACHE="1")
    assert b"data loaded" in log and b"data saved" not in log
