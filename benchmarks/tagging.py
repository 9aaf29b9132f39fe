"""Tagging accuracy, time and memory on real corpora.

    python benchmarks/tagging.py DATA [command] [ocr] [strings] [--lbfgs]

`command` trains with no flags, from file to model. `ocr` solves the two standard problems.
`strings` races CRFsuite from the same feature strings; its L-BFGS takes minutes, so is optional.
Times are CPU seconds after compilation.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from maxmargin import StructuredSVM
from maxmargin.io import read_conll, read_ocr
from maxmargin.metrics import span_scores
from maxmargin.tasks import Tagging

CORPORA = {
    "CoNLL-2000": ("conll2000/train.txt.gz", "conll2000/test.txt.gz"),
    "CoNLL-2002 Spanish": ("conll2002/esp.train.gz", "conll2002/esp.testb.gz"),
    "EWT UPOS": ("ud/en_ewt-ud-train.conllu.gz", "ud/en_ewt-ud-test.conllu.gz"),
}
# The chunking templates of CRFsuite's tutorial, as (column, offsets).
WINDOWS = [
    *[(0, (k,)) for k in range(-2, 3)],
    *[(0, (k, k + 1)) for k in (-1, 0)],
    *[(1, range(k, k + size)) for size in (1, 2, 3) for k in range(-2, 4 - size)],
]


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def run_command(*arguments):
    """The command's JSON, CPU seconds and peak megabytes."""
    program = [sys.executable, "-m", "maxmargin", *map(str, arguments), "--json"]
    with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(program)}")
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def command(data, options):
    with tempfile.TemporaryDirectory() as folder:
        model, small = Path(folder, "model"), Path(folder, "small.txt")
        small.write_text("a X B-NP\nb Y I-NP\nc X O\n\nb Y O\na X B-NP\n")
        run_command("train", "tag", small, "-o", model)
        for name, (train, test) in CORPORA.items():
            fit, seconds, megabytes = run_command("train", "tag", data / train, "-o", model)
            scores, _, _ = run_command("eval", model, data / test)
            metric = "f1" if "f1" in scores else "accuracy"
            print(
                f"{name}: test {metric} {100 * scores[metric]:.2f}, {seconds:.1f} s, "
                f"{megabytes:.0f} MB, gap {fit['gap']:.3f}, "
                f"model file {model.stat().st_size / 1e6:.1f} MB",
                flush=True,
            )


def ocr(data, options):
    words = read_ocr(data / "ocr/letter.data.gz")

    def pick(chosen):
        return [[column[i] for i in np.flatnonzero(chosen)] for column in (words.X, words.Y)]

    model = StructuredSVM(Tagging(bias=False), C=0.1).fit(words.X[::99], words.Y[::99])
    for name, train in (("fold 1", words.folds == 1), ("nine folds", words.folds != 1)):
        _, seconds = timed(model.fit, *pick(train))
        print(
            f"OCR, {name}: optimum in [{model.dual_:.3f}, {model.primal_:.3f}], {seconds:.2f} s, "
            f"{100 * (1 - model.score(*pick(~train))):.2f}% of letters wrong",
            flush=True,
        )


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


def strings(data, options):
    import pycrfsuite

    train, test = (read_conll(data / name) for name in CORPORA["CoNLL-2000"])
    X, X_test = ([feature_strings(x) for x in part.X] for part in (train, test))

    def crfsuite(algorithm, path):
        trainer = pycrfsuite.Trainer(algorithm, verbose=False)
        if algorithm == "ap":
            trainer.set("max_iterations", 10)  # Its default of 100 takes longer, for no better F1.
        for x, y in zip(X, train.Y, strict=True):
            trainer.append(x, y)
        trainer.train(path)

    targets = {}
    with tempfile.TemporaryDirectory() as folder:
        for algorithm in ["ap"] + ["lbfgs"] * options.lbfgs:
            _, seconds = timed(crfsuite, algorithm, path := f"{folder}/{algorithm}")
            tagger = pycrfsuite.Tagger()
            tagger.open(path)
            predicted, their_tagging = timed(list, map(tagger.tag, X_test))
            targets[algorithm] = span_scores(test.Y, predicted)["f1"], seconds
            print(f"CRFsuite {algorithm}: F1 {100 * targets[algorithm][0]:.2f}, {seconds:.1f} s")

    warnings.filterwarnings("ignore", module="__main__")  # Stopping early is the point.
    model = StructuredSVM(Tagging(constraints="bio"), C=0.1, max_iter=2)
    model.fit(X[:20], train.Y[:20]).predict(X_test[:1])
    print(f"Encoding alone: {timed(Tagging()._fit_inputs, X, train.Y)[1]:.2f} s")
    for passes in range(1, 13):
        _, seconds = timed(model.set_params(max_iter=passes).fit, X, train.Y)
        predicted, our_tagging = timed(model.predict, X_test)
        f1 = span_scores(test.Y, predicted)["f1"]
        print(f"maxmargin, {passes} passes: F1 {100 * f1:.2f}, {seconds:.2f} s", flush=True)
        for algorithm in [name for name, (wanted, _) in targets.items() if f1 >= wanted]:
            print(f"  {targets.pop(algorithm)[1] / seconds:.1f} times sooner than {algorithm}")
        if not targets:
            break
    for algorithm in targets:
        print(f"The F1 of {algorithm} was not reached")
    print(f"Tagging: {our_tagging:.3f} s, {their_tagging / our_tagging:.1f} times as fast")


if __name__ == "__main__":
    parts = {"command": command, "ocr": ocr, "strings": strings}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--lbfgs", action="store_true")
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options.data, options)
