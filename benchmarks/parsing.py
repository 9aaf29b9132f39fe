"""Constituency parsing on CRAFT, with gold tags.

    python benchmarks/parsing.py DATA [command] [grammar] [pcfg] [--dev]

`command` trains on the whole training file with no flags, and parses the whole test file.
`grammar` compares the span model with the grammar options, and `pcfg` times the treebank PCFG,
both on sentences of up to 20 words. `--dev` scores the development file in place of the test file.
Times are CPU seconds after compilation. F1 counts punctuation, but not traces, function tags,
preterminals or the outer bracket.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_trees
from maxmargin.metrics import bracket_scores
from maxmargin.tasks import ConstituencyParsing
from structures import Grammar, Tree


def run_command(output, *arguments):
    """Runs the command into a file. Returns its CPU seconds and peak megabytes."""
    program = [sys.executable, "-m", "maxmargin", *map(str, arguments)]
    with open(output, "wb") as file, subprocess.Popen(program, stdout=file) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(program)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def short(path):
    trees = read_trees(path)
    pairs = [(x, y) for x, y in zip(trees.X, trees.Y, strict=True) if len(x) <= 20]
    return [x for x, _ in pairs], [y for _, y in pairs]


def command(train, test):
    with tempfile.TemporaryDirectory() as folder:
        model, small, output = (Path(folder, name) for name in ("model", "small", "output"))
        small.write_text("(S (NP (N Owls)) (VP (V fly)))\n")
        run_command(output, "train", "parse", small, "-o", model)
        run_command(output, "predict", model, small)
        seconds, megabytes = run_command(output, "train", "parse", train, "-o", model)
        size = model.stat().st_size / 1e6
        print(f"train: {seconds:.0f} s, {megabytes:.0f} MB, model file {size:.0f} MB", flush=True)
        seconds, megabytes = run_command(output, "predict", model, test)
        gold = read_trees(test)
        predicted = gold.read_predictions(output)
    print(f"predict: {len(predicted):,} trees, {seconds:.0f} s, {megabytes:.0f} MB")
    for longest in (20, 40, max(map(len, gold.X))):
        kept = [i for i, x in enumerate(gold.X) if len(x) <= longest]
        scores = bracket_scores([gold.Y[i] for i in kept], [predicted[i] for i in kept])
        shown = ", ".join(f"{key} {100 * scores[key]:.2f}" for key in ("f1", "precision", "recall"))
        print(f"up to {longest} words, {len(kept):,} sentences: {shown}", flush=True)


def grammar(train, test):
    (X, Y), held_out = short(train), short(test)
    for kind in (None, "treebank", "parent"):
        model = StructuredSVM(ConstituencyParsing(kind), C=0.05, tol=0.1).fit(X[:20], Y[:20])
        start = time.process_time()
        model.fit(X, Y)
        seconds = time.process_time() - start
        print(f"grammar={kind}: F1 {100 * model.score(*held_out):.2f}, {seconds:.0f} s", flush=True)


def pcfg(train, test):
    trees, (X, Y) = read_trees(train).Y, short(test)
    for parent in (False, True):
        rules = Grammar.from_trees(trees, parent=parent)
        rules.parse(X[0])
        for k in (1, 50):
            start = time.process_time()
            best = [rules.parse(x, k)[:1] for x in X]
            rate = len(X) / (time.process_time() - start)
            print(f"{rules!r}, parent={parent}: {rate:.0f} {k}-best lists a second", flush=True)
        flat = [Tree("", [Tree(tag, [word]) for word, tag in x]) for x in X]
        predicted = [found[0][0] if found else tree for found, tree in zip(best, flat, strict=True)]
        print(
            f"F1 {100 * bracket_scores(Y, predicted)['f1']:.2f}, {best.count([])} without a parse"
        )


if __name__ == "__main__":
    parts = {"command": command, "grammar": grammar, "pcfg": pcfg}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--dev", action="store_true")
    options = parser.parse_args()
    splits = "train", "dev" if options.dev else "test"
    for part in options.parts or parts:
        parts[part](*(options.data / f"trees/craft-{split}.trees.gz" for split in splits))
