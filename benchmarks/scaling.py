"""Time per pass and peak memory at one and at ten times CoNLL-2000.

    python benchmarks/scaling.py DATA

Each size runs in a new process. Every copy of the corpus spells its rarer words differently, so
that the vocabulary grows as it would with new text.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_conll
from maxmargin.problem.problem import Objective
from maxmargin.spaces.space import Space
from maxmargin.tasks import Tagging
from maxmargin.training.train import train

PASSES = 3


def measure(data, copies):
    corpus = read_conll(data / "conll2000/train.txt.gz")
    counts = Counter(word for x in corpus.X for word, _ in x)
    X = [
        [[word if counts[word] > 1 else word + "x" * copy, tag] for word, tag in x]
        for copy in range(copies)
        for x in corpus.X
    ]
    Y = corpus.Y * copies
    warnings.filterwarnings("ignore", module="__main__|__mp_main__")
    task = Tagging(templates="default", constraints="bio")
    # C shrinks with the copies, so that both sizes pose about the same problem.
    model = StructuredSVM(task, C=0.1 / copies, max_iter=PASSES).fit(X[:20], Y[:20])
    start = time.process_time()
    problem = model.encode(X, Y)
    encoded = time.process_time()
    train(Space(), Objective(problem, model.C), "smo", model.settings())
    per_pass = (time.process_time() - encoded) / PASSES
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{copies:2} x: {sum(map(len, X)):,} tokens, {problem.inputs.n_weights:,} weights, "
        f"features {encoded - start:.1f} s, {per_pass:.2f} s a pass, {megabytes:.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for copies in (1, 10):
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=measure, args=(Path(sys.argv[1]), copies))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(process.exitcode)
