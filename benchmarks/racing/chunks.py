"""The race against CRFsuite on CoNLL-2000, from the same feature strings."""

import tempfile

from maxmargin import LogLinear, StructuredSVM
from maxmargin.io import read_conll
from maxmargin.metrics import span_scores
from maxmargin.tasks import Tagging
from racing.track import Missing, Point, Run, apart, compare, peak_megabytes, timed

# The chunking templates of CRFsuite's tutorial, as (column, offsets).
WINDOWS = [
    *[(0, (k,)) for k in range(-2, 3)],
    *[(0, (k, k + 1)) for k in (-1, 0)],
    *[(1, range(k, k + size)) for size in (1, 2, 3) for k in range(-2, 4 - size)],
]


def feature_strings(sentence):
    return [
        [
            f"{k}={'|'.join([sentence[t + offset][column] for offset in offsets])}"
            for k, (column, offsets) in enumerate(WINDOWS)
            if t + offsets[0] >= 0 and t + offsets[-1] < len(sentence)
        ]
        + ["first"] * (t == 0)
        + ["last"] * (t == len(sentence) - 1)
        for t in range(len(sentence))
    ]


def sides(data):
    files = (read_conll(data / f"conll2000/{side}.txt.gz") for side in ("train", "test"))
    return [(list(map(feature_strings, file.X)), file.Y) for file in files]


def note(run, seconds, tag, test):
    predicted, tagging = timed(tag, test[0])
    run.tagging_seconds = min(run.tagging_seconds or tagging, tagging)
    run.points.append(Point(seconds, None, 1 - span_scores(test[1], predicted)["f1"]))
    run.megabytes = run.megabytes or peak_megabytes()  # that of one fit: the first and longest


def ours(data, name, model, passes):
    (X, Y), test = sides(data)
    run = Run(name)
    model.unfitted_copy().set_params(max_iter=2).fit(X[:200], Y[:200]).predict(X[:1])
    for n in passes:
        # A fresh model each time, as CRFsuite has: a refit holds the last fit until it is done.
        fitted, seconds = timed(model.unfitted_copy().set_params(max_iter=n).fit, X, Y)
        note(run, seconds, fitted.predict, test)
        del fitted
    return run


def crfsuite(data, name, algorithm, settings):
    try:
        import pycrfsuite
    except ImportError:
        raise Missing('CRFsuite. Install it with pip install ".[bench]".') from None
    (X, Y), test = sides(data)

    def train(path, parameters):
        trainer = pycrfsuite.Trainer(algorithm, parameters, verbose=False)
        for x, y in zip(X, Y, strict=True):
            trainer.append(x, y)
        trainer.train(path)

    run, tagger = Run(name), pycrfsuite.Tagger()
    with tempfile.NamedTemporaryFile() as model:
        for parameters in settings:
            seconds = timed(train, model.name, parameters)[1]
            tagger.open(model.name)
            note(run, seconds, lambda sentences: list(map(tagger.tag, sentences)), test)
    return run


def race(options):
    svm, crf = StructuredSVM(Tagging(), C=0.1), LogLinear(Tagging(), C=0.5)  # CRFsuite's c2 = 1
    mine = apart(ours, options.data, "StructuredSVM", svm, (1000, 12, 8, 6, 5, 4, 3, 2, 1))
    runs = [mine, apart(ours, options.data, "LogLinear", crf, (5, 3, 2, 1))]
    # The perceptron's default of 100 passes takes far longer than 10, for no better F1.
    for peer in (
        ("CRFsuite's perceptron", "ap", [{"max_iterations": n} for n in (10, 5, 3)]),
        ("CRFsuite's L-BFGS", "lbfgs", [{}]),
    ):
        runs.append(run := apart(crfsuite, options.data, *peer))
        if run:
            least = min(point.error for point in run.points)
            for learner in runs[:2]:
                goal = f"{learner.name} to F1 {100 * (1 - least):.2f}"
                compare(learner, run, goal, lambda p, e=least: p.error <= e)
    if theirs := [run.tagging_seconds for run in runs[2:] if run]:
        print(
            f"  tagging the test set: {mine.tagging_seconds:.2f} s against {min(theirs):.2f} s: "
            f"{min(theirs) / mine.tagging_seconds:.1f}x"
        )
    return runs, None
