"""Tasks with the user's own structure and features."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag

from maxmargin import Perceptron, StructuredSVM, Task, load
from maxmargin.tasks import Alignment, Multilabel, Tagging
from structures import Chain, Choice, Matching, Polytope, Product, Structure, Subset


class Anything(Structure):
    n_parts = 4

    def argmax(self, scores):
        return np.asarray(scores) > 0


@pytest.mark.parametrize(
    "structure",
    [Matching(2, 3), Chain(3, 2), Subset(5, 1, 3), Polytope(1 - np.eye(3), 1), Anything()],
    ids=lambda structure: type(structure).__name__,
)
def test_pins_give_the_best_output_that_agrees_with_them(structure):
    rng, every = np.random.default_rng(0), np.array(list(structure.outputs()))
    X = rng.normal(size=(8, structure.n_parts, 3))
    gold = every[rng.integers(len(every), size=len(X))]
    model = Perceptron(structure).fit(X, [structure.decode(z) for z in gold])
    pins = np.where(rng.random(gold.shape) < 0.4, gold[::-1], np.nan)
    for x, known, y in zip(X, pins, model.predict(X, pins), strict=True):
        agreeing = every[((every == known) | np.isnan(known)).all(axis=1)]
        best = agreeing[np.argmax(agreeing @ model.scores(x))]
        assert np.array_equal(structure.encode(y), best)


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ([[1, 1], [None, None]], "Example 1: No output is left"),
        ([[2, None], [None, None]], r"link\[0,0\] is pinned to 2"),
        ([1, 0], r"have shape \(2,\), but must be an array of shape \(2, 2\)"),
        ({0: 1}, "must be an array"),
    ],
)
def test_impossible_pins_are_refused(pins, message):
    X = np.ones((2, 4, 1))
    model = Perceptron(Matching(2, 2)).fit(X, [np.eye(2)] * 2)
    with pytest.raises(ValueError, match=message):
        model.predict(X, [None, pins])


@pytest.mark.parametrize("base", [Tagging, Multilabel, Alignment])
@pytest.mark.parametrize("name", ["structure", "features"])
def test_an_override_that_would_be_ignored_is_refused(base, name):
    mine = type("Mine", (base,), {name: lambda self, x: None, "__module__": __name__})
    with pytest.raises(TypeError, match=f"Mine has its own {name}.*where"):
        StructuredSVM(mine()).fit([[["a"]]], [[1]])


def test_a_method_that_is_handed_to_the_constructor_is_used():
    class Mine(Alignment):
        def __init__(self):
            super().__init__(features=self.features)

        def features(self, source, target):
            return np.ones((len(source), len(target), 2))

    assert Perceptron(Mine()).fit([("a b", "c d")], [[(0, 0)]]).task_.n_extra_ == 2


def joint():
    both = Product(tags=Chain(2, 2), pick=Subset(2))
    return both.where(lambda z: {"picked is 1": z["pick"]["item"] <= z["tags"]["label"][:, 1]})


JOINT_X = np.random.default_rng(1).normal(size=(4, 2, 3))
JOINT_Y = [
    {"tags": tags, "pick": pick}
    for tags, pick in (([0, 1], [0, 1]), ([1, 1], [1, 0]), ([0, 0], [0, 0]), ([1, 0], [0, 0]))
]


def by_part(x):
    return block_diag(np.kron(x, np.eye(2)), np.eye(4), x)


def by_block(x):
    return {"tags": {"label": x, "pair": [{"any": 1}]}, "pick": x}


@pytest.mark.parametrize("solver", ["smo", "primal", "dual", "compact", "compact-dual"])
def test_a_product_with_rows_reaches_the_listed_optimum(solver):
    structure, w, slack = joint(), cp.Variable(13), cp.Variable(4)
    every, rows = np.array(list(structure.outputs())), []
    for i, (x, y) in enumerate(zip(JOINT_X, map(structure.encode, JOINT_Y), strict=True)):
        rows.append((y - every) @ by_part(x) @ w + slack[i] >= np.abs(every - y).sum(axis=1))
    listed = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(slack)), rows)
    model = StructuredSVM(Task(structure, by_block), solver=solver, tol=1e-7).fit(JOINT_X, JOINT_Y)
    assert model.primal_ == pytest.approx(listed.solve(cp.CLARABEL), rel=1e-5)
    assert model.coef_ == pytest.approx(w.value, abs=5e-3)


def test_features_by_block_have_weights_by_block_and_are_saved(tmp_path):
    task = Task(joint(), by_block)
    model = StructuredSVM(task).fit(JOINT_X, JOINT_Y)
    shapes = {name: weights.shape for name, weights in model.weights_.items()}
    assert shapes == {"tags.label": (3, 2), "tags.pair": (1, 2, 2), "pick": (3,)}
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model", task=task)
    assert loaded.score(JOINT_X, model.predict(JOINT_X)) == 1
    assert "picked is 1[0]" in loaded.duals(0, JOINT_X[0], JOINT_Y[0]).rows["name"]
    assert "tags.label" in str(model.explain(JOINT_X[0]))


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"tag": 1}, "no block 'tag'. There are: 'tags', 'pick'"),
        ({"tags": np.ones((2, 1))}, "tags has the blocks label, pair"),
        ({"pick": np.ones((3, 1))}, r"pick has shape \(2,\), but 3 rows"),
        ({}, "No block has features"),
    ],
)
def test_features_that_do_not_fit_their_block_are_refused(features, message):
    with pytest.raises(ValueError, match=message):
        Perceptron(joint()).fit([features], JOINT_Y[:1])


@pytest.mark.slow
@pytest.mark.parametrize("max_links", [2, (3, 1)])
def test_an_alignment_takes_several_links_for_a_word(max_links):
    X = [("a b", "x y z"), ("b a", "z x y")]
    Y = [[(0, 0), (0, 1), (1, 2)], [(0, 0), (1, 1), (1, 2)]]
    with pytest.raises(ValueError, match="source word 0 has 2 links, but max_links allows 1"):
        StructuredSVM(Alignment()).fit(X, Y)
    smo, listed = (
        StructuredSVM(Alignment(max_links=max_links), solver=solver, tol=1e-6).fit(X, Y)
        for solver in ("smo", "primal")
    )
    assert smo.predict(X) == Y and smo.primal_ == pytest.approx(listed.primal_, rel=1e-5)
    [pinned] = smo.predict(X[:1], [[(1, 0), (1, 1)]])
    assert {(1, 0), (1, 1)} <= set(pinned) and not smo.structure(X[0]).fault_of(
        np.bincount([3 * i + j for i, j in pinned], minlength=6) * 1.0
    )


def test_sparse_rows_that_repeat_are_held_once_and_new_ones_are_checked():
    rows, task = sparse.csr_array(np.eye(2)), Task(Choice(2))
    inputs = task.fit_inputs([rows, rows.copy(), 2 * rows], [0, 0, 0])
    assert [inputs.table(i, np.array([1.0, 3])).tolist() for i in range(3)] == [
        [1, 3],
        [1, 3],
        [2, 6],
    ]
    assert len(inputs.blocks[0].rows.indptr) == 5
    with pytest.raises(ValueError, match=r"X\[2\] holds nan"):
        task.fit_inputs([rows, rows, np.nan * rows], [0, 0, 0])
