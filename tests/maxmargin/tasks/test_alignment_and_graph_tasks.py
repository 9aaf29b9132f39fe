"""Alignment and GraphLabeling, with objectives recomputed by enumeration."""

import networkx as nx
import numpy as np
import pytest

from maxmargin import StructuredSVM, kernels, load
from maxmargin.io import read_alignments
from maxmargin.tasks import Alignment, GraphLabeling
from structures import InvalidOutput

PAIRS = [
    ("the red house", "la maison rouge"),
    ("the house", "la maison"),
    ("red", "rouge"),
    ("the red car", "la voiture rouge"),
]
LINKS = [[(0, 0), (1, 2), (2, 1)], [(0, 0), (1, 1)], [(0, 0)], [(0, 0), (1, 2), (2, 1)]]


def objective(model, X, gold, losses):
    """P(w) by listing each example's outputs."""
    total = model.coef_ @ model.coef_ / 2
    for x, y, loss in zip(X, gold, losses, strict=True):
        scores = model.scores(x)
        total += model.C * max(scores @ (z - y) + loss(z) for z in model.structure(x).outputs())
    return total


@pytest.mark.slow
def test_alignment_learns_crossing_links_and_survives_saving(tmp_path):
    StructuredSVM(Alignment(), C=10).fit(PAIRS, LINKS).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict([*PAIRS, ("", "mot")]) == [*LINKS, []]
    assert model.score(PAIRS, LINKS) == 1
    assert model.task_.show(PAIRS[2], LINKS[2]) == "red[0]-rouge[0]"


@pytest.mark.slow
def test_possible_links_cost_nothing():
    Y = [(links[:1], links[1:]) for links in LINKS]
    model = StructuredSVM(Alignment(), C=0.1, tol=1e-7).fit(PAIRS, Y)
    gold, losses = [], []
    for x, (sure, possible) in zip(PAIRS, Y, strict=True):
        y, charged = np.zeros(model.structure(x).shape), np.ones(model.structure(x).shape)
        y[sure[0]] = 1
        for link in possible:
            charged[link] = 0
        gold.append(y.ravel())
        losses.append(lambda z, y=y, c=charged: c.ravel() @ np.abs(z - y.ravel()))
    assert model.primal_ == pytest.approx(objective(model, PAIRS, gold, losses))


def test_many_to_one_gold_is_refused_or_projected():
    Y = [LINKS[0], [(0, 0), (0, 1), (1, 1)], *LINKS[2:]]
    with pytest.raises(InvalidOutput, match="Example 1.*source word 0 has 2 links"):
        StructuredSVM(Alignment()).fit(PAIRS, Y)
    model = StructuredSVM(Alignment(), C=10, invalid_gold="project").fit(PAIRS, Y)
    assert list(model.projected_) == [1] and model.predict(PAIRS) == LINKS
    with pytest.raises(ValueError, match=r"Example 2.*\(1, 1\) is outside"):
        StructuredSVM(Alignment()).fit(PAIRS, [*LINKS[:2], [(1, 1)], []])


def test_alignment_pins_and_extra_features():
    task = Alignment(lambda source, target: np.eye(len(source), len(target)))
    model = StructuredSVM(task, C=10).fit(PAIRS, LINKS)
    assert model.task_.block_feature_names("link")[-1] == "features[0]"
    pinned, unlinked = model.predict([PAIRS[0]] * 2, pins=[[(1, 1)], {0: None}])
    assert (1, 1) in pinned and (0, 0) in pinned and (2, 1) not in pinned
    assert unlinked == LINKS[0][1:]
    with pytest.raises(ValueError, match="one word twice"):
        model.predict(PAIRS[:1], pins=[[(0, 0), (1, 0)]])


@pytest.mark.slow
def test_alignment_on_hansards(data):
    pairs = read_alignments(
        data / "alignment/enfr.src-tgt.gz", links=data / "alignment/enfr.gold.gz"
    )
    model = StructuredSVM(Alignment(), C=3, tol=0.05, invalid_gold="project")
    assert 1 - model.fit(pairs.X[::2], pairs.Y[::2]).score(pairs.X[1::4], pairs.Y[1::4]) < 0.2


def graphs(make, n=4, edge_features=False):
    rng, X, Y = np.random.default_rng(0), [], []
    for _ in range(n):
        graph = make()
        labels = rng.integers(3, size=len(graph))
        for node, label in zip(graph, labels, strict=True):
            graph.nodes[node]["features"] = np.eye(3)[label] + rng.normal(size=3)
        for *_, data in graph.edges(data=True) if edge_features else ():
            data["features"] = rng.normal(size=2)
        X.append(graph)
        Y.append(["xyz"[label] for label in labels])
    return X, Y


@pytest.mark.slow
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_graph_labeling_has_the_stated_objective(kind, tmp_path):
    X, Y = graphs(lambda: nx.cycle_graph(4, kind), edge_features=True)
    StructuredSVM(GraphLabeling(), C=0.1, relax=False, tol=1e-7).fit(X, Y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    gold = [model.structure(x).encode(list(map("xyz".index, y))) for x, y in zip(X, Y, strict=True)]
    losses = [lambda z, y=y: np.abs(z - y).sum() for y in gold]
    assert model.primal_ == pytest.approx(objective(model, X, gold, losses))
    relaxed = [
        StructuredSVM(GraphLabeling(), C=0.1, solver=solver, tol=1e-6).fit(X, Y).primal_
        for solver in ("smo", "compact")
    ]
    assert relaxed[0] == pytest.approx(relaxed[1], rel=1e-5)
    assert relaxed[0] >= model.dual_ * (1 - 1e-14)  # Where the relaxation is tight, they are equal.


@pytest.mark.slow
def test_the_order_of_an_undirected_graphs_nodes_does_not_matter():
    X, Y = graphs(lambda: nx.path_graph(5), edge_features=True)
    reordered, labels = [], [dict(enumerate(y)) for y in Y]
    for x in X:
        reordered.append(nx.Graph())
        reordered[-1].add_nodes_from(reversed(list(x.nodes(data=True))))
        reordered[-1].add_edges_from(x.edges(data=True))
    model = StructuredSVM(GraphLabeling(), tol=1e-8).fit(X, Y)
    other = StructuredSVM(GraphLabeling(), tol=1e-8).fit(reordered, labels)
    assert model.primal_ == pytest.approx(other.primal_)
    # At the optimum two support vectors of equal loss tie, so labels are compared on new weights.
    model.coef_ += np.random.default_rng(0).normal(scale=0.01, size=len(model.coef_))
    assert model.predict(X) == [y[::-1] for y in model.predict(reordered)]
    assert model.score(reordered, labels) == model.score(X, Y)
    assert model.predict(X[:2], pins=[{3: "x"}, {3: {"y"}}])[1][3] == "y"


def test_a_linear_kernel_on_nodes_changes_nothing():
    X, Y = graphs(lambda: nx.path_graph(4), edge_features=True)
    plain, kernel = (
        StructuredSVM(GraphLabeling(), kernel=k, tol=1e-7).fit(X, Y)
        for k in (None, kernels.Linear())
    )
    assert kernel.primal_ == pytest.approx(plain.primal_, rel=1e-6)
    assert kernel.predict(X) == plain.predict(X)


def test_node_attributes_serve_as_features():
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, {"a": "red", "b": "blue", "c": "red"}, "colour")
    model = StructuredSVM(GraphLabeling(), C=10).fit([graph], [[7, 0, 7]])
    assert model.predict([graph, nx.Graph()]) == [[7, 0, 7], []]


def test_faults_in_graphs_name_the_example_and_node():
    X, Y = graphs(lambda: nx.path_graph(3), n=2)
    with pytest.raises(ValueError, match="Example 1.*2 labels but 3 nodes"):
        StructuredSVM(GraphLabeling()).fit(X, [Y[0], Y[1][:2]])
    X[1].nodes[2]["features"][0] = np.nan
    with pytest.raises(ValueError, match=r"node 2 of X\[1\] holds nan"):
        StructuredSVM(GraphLabeling()).fit(X, Y)
    del X[1].nodes[2]["features"]
    with pytest.raises(ValueError, match=r"node 2 of X\[1\] has no attribute"):
        StructuredSVM(GraphLabeling()).fit(X, Y)
