"""Confidence against enumeration, and each account of a margin against the margin itself."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

from maxmargin import (
    MIRA,
    Boosting,
    LogLinear,
    Perceptron,
    StructuredSVM,
    Task,
    inspection,
    load,
    tasks,
)
from maxmargin.kernels import RBF
from structures import Chain, Choice, Polytope, Subset, Tree
from tests.small import Listed, assignment, examples, points, tagged

TREES = [
    Tree.parse("(S (NP (N dogs)) (VP (V chase) (NP (N cats))))"),
    Tree.parse("(S (NP (D the) (N owl)) (VP (V hoots)))"),
]
READINGS = [TREES[0], Tree.parse("(S (VP (NP (N dogs)) (V chase)) (NP (N cats)))")]
SENTENCES = [tree.tagged() for tree in TREES]
ARCS = [([2, 0, 2], ["nsubj", "root", "obj"]), ([2, 3, 0], ["det", "nsubj", "root"])]
WORDS = [["New", "York", "is"], ["in", "Oslo"]]
SPANS = [["B-X", "I-X", "O"], ["O", "B-X"]]


def triangle(*features):
    graph = nx.cycle_graph(3)
    nx.set_node_attributes(graph, {k: [name] for k, name in enumerate(features)}, "features")
    return graph


def pair_loss(x, gold):
    return 1 - 2 * gold, gold.sum()


CASES = {
    "tags": (tasks.Tagging(templates="default", constraints="bio"), WORDS, SPANS, {}),
    "second order": (tasks.Tagging(order=2), *tagged(n=6), {}),
    "own loss": (tasks.Tagging(), *tagged(n=6, n_labels=2), {"loss": pair_loss}),
    "kernel": (tasks.Tagging(), *tagged(n=6), {"kernel": RBF(0.3)}),
    "classes": (tasks.Multiclass(), sparse.csr_array(np.eye(3)), ["a", "b", "c"], {}),
    "labels": (tasks.Multilabel(), np.eye(3), np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0]]), {}),
    "segments": (tasks.Segmenting(), WORDS, [[(0, 2, "LOC")], [(1, 2, "LOC")]], {}),
    "links": (
        tasks.Alignment(),
        [("a b", "b a"), ("c a", "c a")],
        [[(0, 1)], [(0, 0), (1, 1)]],
        {},
    ),
    "graphs": (
        tasks.GraphLabeling(),
        [triangle(*"uvv"), triangle(*"vuu")],
        [[0, 1, 1], [1, 0, 0]],
        {},
    ),
    "arcs": (tasks.DependencyParsing(), SENTENCES, ARCS, {}),
    "phrases": (tasks.ConstituencyParsing(), SENTENCES, TREES, {}),
    "grammar": (tasks.ConstituencyParsing(grammar="treebank"), [SENTENCES[0]] * 2, READINGS, {}),
    "lists": (tasks.Reranking(), [np.eye(3), np.eye(3)[::-1]], [[2, 1, 0], [0, 1, 3]], {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_every_view_works_on_every_task(name, tmp_path):
    task, X, Y, options = CASES[name]
    model = StructuredSVM(task, C=0.5, tol=1e-6, **options).fit(X, Y)
    model.save(tmp_path / "model")
    loaded, x = (
        load(tmp_path / "model", loss=options.get("loss")),
        X[[0]] if name == "classes" else X[0],
    )
    for why in (model.explain(x), loaded.explain(x, X=X, Y=Y)):
        (_, best), (_, second) = model.predict_topk([x], 2)[0]
        assert (why.score, why.margin) == pytest.approx((best, best - second))
        for table in (why.parts, why.features, why.support_vectors):
            assert table["contribution"].sum() == pytest.approx(why.margin, abs=1e-6)
        assert why.rows["worth"].sum() >= why.score - 1e-6
        assert why.decisions[0].confidence >= why.margin - 1e-6
        assert "Not shown" not in str(why) + why._repr_html_()
    assert model.explain(x, rival=why.rival).margin == pytest.approx(why.margin)
    assert "Not shown" not in str(model.duals(0)) + str(loaded.duals(0, x, Y[0]))
    assert model.duals(0).objective == pytest.approx(model.slack_[0], abs=1e-6)
    assert inspection.verify(task, X, Y, 0.5, alpha=loaded.support_vectors_, **options).ok
    assert str(inspection.summary(loaded, X)) == str(inspection.summary(model))
    assert "Not shown" not in str(inspection.summary(loaded))
    assert all(vector.differences for vector in loaded.support_vectors_)
    assert inspection.plots.mu(model.duals(0)).images
    pytest.importorskip("matplotlib.pyplot").close("all")


def enumerated(model, x):
    structure = model.structure(x)
    Z = np.array(list(structure.outputs()))
    return [structure.decode(z) for z in Z], Z @ model.scores(x)


def max_marginals(outputs, scores):
    outputs = np.array(outputs).reshape(len(scores), -1)
    differ = outputs != outputs[scores.argmax()]
    return scores.max() - np.where(differ, scores[:, None], -np.inf).max(axis=0)


@pytest.mark.parametrize("name", ["tags", "second order", "own loss", "kernel", "labels", "graphs"])
def test_confidence_is_the_max_marginal_margin(name):
    task, X, Y, options = CASES[name]
    model = StructuredSVM(task, C=0.5, **options).fit(X, Y)
    for x, found in zip(X[:2], model.predict_confidence(X[:2]), strict=True):
        assert found == pytest.approx(max_marginals(*enumerated(model, x)))


@pytest.mark.parametrize(
    "structure", [assignment(3), Subset(4, 1, 2), Chain(3, 2), Listed(np.eye(3))]
)
def test_confidence_of_plain_structures(structure):
    Z = structure.listed if isinstance(structure, Listed) else np.array(list(structure.outputs()))
    X, Y = examples(np.random.default_rng(0), Z, 5, 3)
    model = StructuredSVM(structure).fit(X, [structure.decode(y) for y in Y])
    [found] = model.predict_confidence([x := X[0] + 0.1 * X[1]])
    assert found.shape == np.shape(model.predict([x])[0])
    expected = max_marginals([structure.decode(z) for z in Z], Z @ model.scores(x))
    assert found.ravel() == pytest.approx(expected)


def test_a_dependency_parser_is_as_sure_of_each_word_as_enumeration_says():
    model = StructuredSVM(tasks.DependencyParsing()).fit(SENTENCES, ARCS)
    outputs, scores = enumerated(model, SENTENCES[1])
    # Training had "root" on every root and on no other word, so prediction keeps to that.
    root = list(model.classes_).index("root")
    kept = [k for k, (heads, labels) in enumerate(outputs) if all((heads == 0) == (labels == root))]
    expected = max_marginals([10 * outputs[k][0] + outputs[k][1] for k in kept], scores[kept])
    assert model.predict_confidence(SENTENCES)[1] == pytest.approx(expected)


def test_the_log_linear_learner_gives_probabilities():
    X, Y = tagged(n=6)
    model = LogLinear(tasks.Tagging()).fit(X, Y)
    outputs, scores = enumerated(model, X[2])
    agree = np.array(outputs) == outputs[scores.argmax()]
    assert model.predict_confidence(X)[2] == pytest.approx(softmax(scores) @ agree)


@pytest.mark.parametrize("learner", [Perceptron, MIRA, Boosting, LogLinear])
def test_other_learners_explain_themselves(learner):
    X, Y = tagged(n=6)
    model = learner(tasks.Tagging()).fit(X, Y)
    why = model.explain(X[0])
    assert why.features["contribution"].sum() == pytest.approx(why.margin)
    assert "Not shown" not in str(why) and "Train a StructuredSVM" in str(inspection.summary(model))


def test_a_binding_row_has_the_price_of_one_more_unit():
    def pick(k):
        return Polytope(np.vstack([np.ones(3), np.eye(3)]), [k, 1, 1, 1], row_names=[*"Babc"])

    model = StructuredSVM(pick(1)).fit([[[1.0], [0], [0]]], [[1, 0, 0]])
    x = [[3.0], [2.0], [2.0]]
    why, scores = model.explain(x), model.scores(x)
    [budget] = why.rows.filter(name="B")
    assert scores[1] <= budget.price + 1e-9 <= scores[0] + 2e-9 and not why.relaxed
    assert set(why.rows["name"]) == {"B", "a"}


def test_a_fractional_lp_and_a_lone_output_are_pointed_out():
    P = Polytope([[1, 1, 0], [0, 1, 1], [1, 0, 1]], [1, 1, 1])
    model = StructuredSVM(P, C=9).fit([np.eye(3)[:, :1]], [points(P)[-1]])
    assert "fractional" in str(model.explain(np.ones((3, 1))))
    why = StructuredSVM(Choice(1)).fit([[[1.0]]], [0]).explain([[1.0]])
    assert (why.rival, why.margin, why.decisions[0].confidence) == (None, np.inf, np.inf)
    assert "no other output" in str(why) and "Not shown" not in str(why)


def test_the_largest_weights_have_their_names():
    model = StructuredSVM(tasks.Tagging()).fit([[["a"], ["b"]], [["b"]]], [["X", "Y"], ["Y"]])
    table = inspection.largest_weights(model, 100)
    sizes = np.sort(np.abs(model.coef_[model.coef_ != 0]))[::-1]
    assert np.abs(table["weight"]) == pytest.approx(sizes)
    best = inspection.largest_weights(model, 5, block="token", label="X").sort("weight")[-1]
    assert best[:3] == ("token", "a", "X")
    [pair] = table.filter(label="X > Y")
    assert pair.weight == model.weights_["transition"][0, 1]
    named = StructuredSVM(Task(Choice(2), lambda x: [{"hot": 2}, {"cold": 1}])).fit([0], [0])
    assert list(inspection.largest_weights(named)["feature"]) == ["hot", "cold"]
    with pytest.raises(ValueError, match="No weight has the label"):
        inspection.largest_weights(model, label="Z")


def test_the_rows_of_the_predicted_labels_come_before_those_of_forbidden_ones():
    X, Y = [["a", "b", "c"]], [["B-X", "I-X", "O"]]
    model = StructuredSVM(tasks.Tagging(templates="default", constraints="bio")).fit(X, Y)
    rows, every = model.explain(X[0]).rows, model.structure(X[0]).polytope()
    z = np.ravel(model.structure(X[0]).encode([0, 1, 2]))
    used = {name for name, n in zip(every.eq_names, abs(every.A_eq) @ z, strict=True) if n}
    assert len(used) == 5 and set(rows["name"][:5]) == used and rows[0].name == "one_last_label"
    assert rows[5].name == "only_allowed_pairs" and len(rows) == len(every.eq_names)
