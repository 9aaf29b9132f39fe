"""Tagging accuracy, time and memory on real corpora.

    python benchmarks/tagging.py DATA [command] [ocr]

`command` trains with no flags, from file to model. `ocr` solves the two standard problems.
Times are CPU seconds after compilation.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from maxmargin import StructuredSVM
from maxmargin.io import read_ocr
from maxmargin.tasks import Tagging

CORPORA = {
    "CoNLL-2000": ("conll2000/train.txt.gz", "conll2000/test.txt.gz"),
    "CoNLL-2002 Spanish": ("conll2002/esp.train.gz", "conll2002/esp.testb.gz"),
    "EWT UPOS": ("ud/en_ewt-ud-train.conllu.gz", "ud/en_ewt-ud-test.conllu.gz"),
}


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


if __name__ == "__main__":
    parts = {"command": command, "ocr": ocr}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    for part in options.parts or parts:
        parts[part](options.data, options)
