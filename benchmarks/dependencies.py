"""Dependency parsing on UD English-EWT with gold tags: accuracy, time and memory.

    python benchmarks/dependencies.py DATA [flags for `maxmargin train`]

Trains with the command, from file to model. Times are CPU seconds after compilation.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from maxmargin import load
from maxmargin.cli import main
from maxmargin.io import read_conllu
from maxmargin.metrics import attachment_scores

WARM_UP = "1\tOwls\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\thoot\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def train(file, model, flags):
    if main(["train", "depparse", str(file), "-o", str(model), *flags]):
        sys.exit("Training failed.")


def benchmark(treebank, folder, flags):
    small, path = folder / "small.conllu", folder / "parser"
    small.write_text(WARM_UP)
    train(small, path, flags)
    load(path).predict(read_conllu(small).X)

    _, seconds = timed(train, treebank / "en_ewt-ud-train.conllu.gz", path, flags)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nfile to model: {seconds:.1f} s, at most {peak:.0f} MB of memory")
    model, seconds = timed(load, path)
    print(f"model: {path.stat().st_size / 1e6:.0f} MB, loaded in {seconds:.2f} s")
    for name in ("dev", "test"):
        data, reading = timed(read_conllu, treebank / f"en_ewt-ud-{name}.conllu.gz")
        predicted, parsing = timed(model.predict, data.X)
        scores = attachment_scores(data.Y, predicted)
        print(
            f"{name}: UAS {100 * scores['uas']:.2f}, LAS {100 * scores['las']:.2f}; "
            f"{len(data.X) / parsing:,.0f} sentences a second with features, "
            f"{len(data.X) / (reading + parsing):,.0f} with reading too"
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(sys.argv[1], "ud"), Path(scratch), sys.argv[2:])
