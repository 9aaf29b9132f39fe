"""Training on partial outputs, against the latent objective worked out by enumeration."""

import json
from itertools import product

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from maxmargin import Hamming, LogLinear, Partial, StructuredSVM, build_qp, inspection, load, tasks
from maxmargin.cli import main
from maxmargin.inspection.training import training_problem
from maxmargin.io import read_ocr
from structures import Chain, InvalidOutput, Matching, Subset
from tests.promises.kinds import ARCS, LONG, TAGGED, TREES, WORDS
from tests.small import Listed, assignment, points, tagged

STRUCTURES = {
    "chain": lambda: Chain(3, 2),
    "matching": lambda: Matching(2, 3),
    "subset": lambda: Subset(4),
    "polytope": lambda: assignment(3),
    "own argmax": lambda: Listed(points(assignment(3))),
}


def check_against_enumeration(model, examples):
    """Each example is (features, loss, whether a completion) with a row for every output."""
    w, C = model.coef_, model.C
    latent = w @ w / 2 + C * sum((F @ w + L).max() - (F @ w)[ok].max() for F, L, ok in examples)
    assert model.rounds_[-1] == pytest.approx(latent, rel=1e-7)
    assert (np.diff(model.rounds_) <= 1.01 * model.tol * np.array(model.rounds_[:-1])).all()
    v, slack, problem = cp.Variable(len(w)), [], training_problem(model)
    for i, (F, L, ok) in enumerate(examples):
        gold = problem.flat(i).gold @ problem.flat(i).features
        assert np.isclose(F[ok], gold).all(axis=1).any()
        slack.append(cp.max((F - gold) @ v + L))
    step = cp.Problem(cp.Minimize(cp.sum_squares(v) / 2 + C * sum(slack))).solve("CLARABEL")
    assert step == pytest.approx(model.primal_, rel=1e-5) == latent
    assert model.verify().ok


def hidden(seed=0, n=12):
    X, Y = tagged(seed, n, n_labels=3, n_features=3)
    X, Y, random = [x[:4] for x in X], [y[:4] for y in Y], np.random.default_rng(seed)
    return X, [[[k, k, None, {k, (k + 1) % 3}][random.integers(4)] for k in y] for y in Y]


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["smo", "primal"])
@pytest.mark.parametrize("name", STRUCTURES)
def test_own_structures_match_enumeration(name, solver):
    structure, random = STRUCTURES[name](), np.random.default_rng(1)
    Z = np.array(list(structure.outputs()))
    X = random.normal(size=(8, structure.n_parts, 3))
    known = np.array([structure.argmax(x @ [1, -1, 0.5] + random.normal(size=len(x))) for x in X])
    known[random.random(known.shape) < 0.6] = np.nan
    model = StructuredSVM(structure, loss=Hamming(1, 2), solver=solver, tol=1e-7)
    model.fit(X, [Partial(z) for z in known])
    losses = [Z @ (z == 0) + 2 * (1 - Z) @ (z == 1) for z in known]
    examples = [(Z @ x, loss, loss == 0) for x, loss in zip(X, losses, strict=True)]
    check_against_enumeration(model, examples)


def test_tagging_counts_the_tokens_outside_their_sets():
    X, Y = hidden()
    model, examples = StructuredSVM(tasks.Tagging(bias=False), tol=1e-7).fit(X, Y), []
    for x, y in zip(X, Y, strict=True):
        allowed = [{0, 1, 2} if k is None else k if isinstance(k, set) else {k} for k in y]
        outputs = list(product(range(3), repeat=len(y)))
        hot = np.eye(3)[np.array(outputs)]
        F = np.array([np.append(x.T @ z, z[:-1].T @ z[1:]) for z in hot])
        loss = np.array([sum(k not in a for k, a in zip(z, allowed, strict=True)) for z in outputs])
        examples.append((F, loss, loss == 0))
    check_against_enumeration(model, examples)


def path(*names):
    graph = nx.path_graph(len(names))
    nx.set_node_attributes(graph, {k: [name] for k, name in enumerate(names)}, "features")
    return graph


ROWS = np.cos(np.arange(12.0).reshape(4, 3) ** 2)
SEGMENTS = [[(0, 1, "N"), (1, 3, "V")], [(0, 2, "N"), (2, 3, "V")]]
PAIRS = [("a b", "B A"), ("b c", "C B")]
# A task, inputs, outputs, pins that settle the last output, and pins that settle only some of it.
TASKS = {
    "tagging": (tasks.Tagging(templates="default"), WORDS[:2], ["NVN", "DNV"], "DNV", {0: "D"}),
    "multiclass": (tasks.Multiclass(), ROWS, list("abca"), "a", {"a", "b"}),
    "multilabel": (
        tasks.Multilabel("full"),
        ROWS[:3],
        [[0, 1], [1, 1], [1, 0]],
        [1, 0],
        [np.nan, 0],
    ),
    "graph": (
        tasks.GraphLabeling(),
        [path(*"abc"), path(*"bca")],
        [[0, 1, 1], [1, 1, 0]],
        {0: 1, 1: 1, 2: 0},
        {2: 0},
    ),
    "segmenting": (tasks.Segmenting(), WORDS[:2], SEGMENTS, SEGMENTS[1], SEGMENTS[1][:1]),
    "alignment": (tasks.Alignment(), PAIRS, [[(0, 1), (1, 0)]] * 2, {0: 1, 1: 0}, [(0, 1)]),
    "dependencies": (
        tasks.DependencyParsing(max_heads=None),
        [LONG, TAGGED[0]],
        [ARCS[1], ARCS[0]],
        {1: (2, "s"), 2: (0, "root"), 3: (2, "o")},
        {1: 2, 3: (None, "o")},
    ),
    "constituency": (tasks.ConstituencyParsing(), TAGGED[:3], TREES[:3], None, [(2, 5), (3, 5)]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in TASKS if name != "constituency"])
def test_pins_that_settle_everything_give_the_ordinary_model(name):
    task, X, Y, pins, _ = TASKS[name]
    pins = list(pins) if name == "tagging" else pins
    whole = StructuredSVM(task, C=0.05, tol=1e-7).fit(X, Y)
    pinned = StructuredSVM(task, C=0.05, tol=1e-7).fit(X, [*Y[:-1], Partial(pins)])
    assert pinned.rounds_ == pytest.approx([whole.primal_], rel=1e-6) and not whole.rounds_


@pytest.mark.slow
@pytest.mark.parametrize("name", TASKS)
def test_every_task_learns_to_obey_its_pins_and_verifies_from_a_file(name, tmp_path):
    task, X, Y, _, pins = TASKS[name]
    Y = [*Y[:-1], Partial(pins)]
    StructuredSVM(task, C=100, tol=1e-4).fit(X, Y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.score(X, Y) == 1 and len(model.rounds_)
    assert model.verify(X, Y).ok and "last convex step" in repr(model.verify(X, Y))
    assert "last convex step" in repr(inspection.summary(model))


@pytest.mark.slow
def test_none_and_sets_stand_for_labels():
    model = StructuredSVM(tasks.Tagging(templates="default", constraints="auto"))
    model.fit([list("abc")], [["B-X", None, {"I-X", "O"}]])
    assert model.classes_.tolist() == ["B-X", "I-X", "O"]
    for task, X, Y in [
        (tasks.Multiclass(), ROWS, ["a", {"b", "c"}, None, "b"]),
        (tasks.Multilabel(), ROWS[:2], np.array([[1, None], [0, 1]])),
        (tasks.GraphLabeling(), [path(*"ab")] * 2, [{0: "x", 1: None}, [None, "y"]]),
        (tasks.DependencyParsing(), [LONG], [([2, 0, None, 5] + [None] * 6, [*"sr", *[None] * 8])]),
    ]:
        model = StructuredSVM(task, C=100).fit(X, Y)
        assert model.rounds_ and model.score(X, Y) == 1


def test_completions_keep_a_tasks_rules_and_fit_an_image():
    one_b = tasks.Tagging().where(lambda x, z, index: [cp.sum(z["label"][:, index["b"]]) == 1])
    X, Y = [np.eye(3), np.eye(3)[::-1]], [["a", None, "a"], ["a", {"a", "b"}, "a"]]
    assert StructuredSVM(one_b, C=10).fit(X, Y).predict(X) == [list("aba")] * 2
    image, scribbles = np.eye(2)[[[0, 0, 1], [0, 1, 1]]], [[0, None, None], [None, None, 1]]
    model = StructuredSVM(tasks.GraphLabeling(attractive=True), C=10).fit([image], [scribbles])
    assert model.predict([image])[0].tolist() == [[0, 0, 1], [0, 1, 1]]
    assert model.score([image], [scribbles]) == 1


@pytest.mark.slow
def test_a_linear_kernel_and_a_loss_function_give_the_same_rounds(monkeypatch):
    # The opening passes break ties by rounding, and so may lead to different local optima.
    monkeypatch.setattr("maxmargin.training.latent._OPENING", 0)

    def wrong_tokens(x, z):
        return (1 - z) * (np.arange(len(z)) < 3 * len(x)), 0

    X, Y = hidden()
    plain, *others = (
        StructuredSVM(tasks.Tagging(), solver="primal", tol=1e-8, **options).fit(X, Y)
        for options in ({}, {"kernel": lambda a, b: a @ b.T}, {"loss": wrong_tokens})
    )
    for other in others:
        assert other.rounds_[-1] == pytest.approx(plain.rounds_[-1], rel=1e-4)


@pytest.mark.slow
def test_a_warm_start_keeps_the_completions_and_a_time_limit_ends_the_rounds(capsys):
    X, Y = hidden(n=40)
    model = StructuredSVM(tasks.Tagging(), warm_start=True, verbose=1).fit(X, Y)
    last = model.rounds_[-1]
    assert capsys.readouterr().err.count("objective") == len(model.rounds_)
    assert model.fit(X, Y).rounds_[0] <= last * (1 + model.tol)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        cut = StructuredSVM(tasks.Tagging(), max_time=0).fit(X, Y)
    assert cut.status_ == "max_time" and len(cut.rounds_) == 1 and cut.dual_ <= cut.primal_


@pytest.mark.slow
def test_partial_outputs_can_choose_C_and_the_round():
    (X, Y), dev = hidden(n=20), hidden(1)
    assert inspection.choose_C(StructuredSVM(tasks.Tagging()), X, Y, Cs=[1e-9, 0.5]).C == 0.5
    last, best = (StructuredSVM(tasks.Tagging()).fit(X, Y, dev=d) for d in (None, dev))
    assert best.score(*dev) >= last.score(*dev) and best.verify().ok


def test_pins_that_no_output_obeys_are_invalid_gold():
    X = np.cos(np.arange(24.0)).reshape(2, 4, 3)
    Y = [Partial([0, 1, np.nan, np.nan]), Partial([1, 1, np.nan, np.nan])]
    with pytest.raises(InvalidOutput, match="Example 1: .*no output agrees"):
        StructuredSVM(Matching(2, 2)).fit(X, Y)
    skipping = StructuredSVM(Matching(2, 2), invalid_gold="skip", tol=1e-8).fit(X, Y)
    alone = StructuredSVM(Matching(2, 2), tol=1e-8).fit(X[:1], Y[:1])
    assert skipping.skipped_.tolist() == [1] and skipping.primal_ == pytest.approx(alone.primal_)
    projecting = StructuredSVM(Matching(2, 2), invalid_gold="project").fit(X, Y)
    assert projecting.projected_.tolist() == [1] and projecting.verify().ok


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda X, Y: LogLinear(tasks.Tagging()).fit(X, Y), "Only StructuredSVM.fit"),
        (lambda X, Y: build_qp(tasks.Tagging(), X, Y), "Only StructuredSVM.fit"),
        (lambda X, Y: StructuredSVM(tasks.Tagging(), C=np.inf).fit(X, Y), "C must be finite"),
        (lambda X, Y: StructuredSVM(tasks.Tagging()).fit(X[:1], [[0, None] * 9]), "Example 0"),
        (lambda X, Y: StructuredSVM(tasks.Tagging()).fit(X[:1], [Partial(None)]), "no labels"),
        (lambda X, Y: StructuredSVM(Subset(4)).fit([ROWS], [Partial([1, 0])]), "Example 0.*shape"),
        (lambda X, Y: StructuredSVM(Subset(4)).fit([ROWS], [Partial([2] * 4)]), "Example 0.*1, 0"),
    ],
)
def test_what_cannot_be_learnt_is_refused(work, message):
    with pytest.raises((TypeError, ValueError), match=message):
        work(*hidden())


@pytest.mark.parametrize(
    ("task", "mark", "text"),
    [
        ("tag", "?", "the D\nfox ?\n\nthe ?\nfox N\n"),
        ("tag", "_", "1\tthe\t_\tD\t_\t_\t2\td\t_\t_\n2\tfox\t_\t_\t_\t_\t0\troot\t_\t_\n"),
        ("depparse", "_", "1\tthe\t_\tD\t_\t_\t2\td\t_\t_\n2\tfox\t_\tN\t_\t_\t_\t_\t_\t_\n"),
    ],
)
def test_the_command_takes_a_mark_for_unknown(task, mark, text, tmp_path, capsys):
    (tmp_path / "train").write_text(text)
    files = [str(tmp_path / "train"), "-o", str(tmp_path / "model")]
    assert main(["train", task, *files, "--unknown", mark, "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["rounds"] and "last convex step" in " ".join(err.split())
    assert mark not in load(tmp_path / "model").classes_


@pytest.mark.slow
def test_ocr_with_half_its_letters_hidden(data):
    words, random = read_ocr(data / "ocr/letter.data.gz"), np.random.default_rng(0)
    (X, Y), test = (
        [[side[i] for i in np.flatnonzero(words.folds == fold)] for side in (words.X, words.Y)]
        for fold in (1, 0)
    )
    Y = [[letter if random.random() < 0.5 else None for letter in y] for y in Y]
    assert StructuredSVM(tasks.Tagging(bias=False), C=0.1).fit(X, Y).score(*test) >= 0.75
