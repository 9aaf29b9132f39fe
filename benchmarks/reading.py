"""CPU time to read a corpus in each format, and how it grows with ten times the data.

Usage: python benchmarks/reading.py DATA
"""

import sys
import time
from functools import partial
from pathlib import Path

from maxmargin import io
from structures.text import Text, read_text


def timed(name, reader, source):
    started = time.process_time()
    data = reader(source)
    seconds, megabytes = time.process_time() - started, len(data.text.content) / 1e6
    print(f"{name:<40}{len(data):>8,} examples{megabytes:>7.1f} MB{seconds:>7.2f} s")


def main(folder):
    references = folder / "ranking/moses-reference.txt.gz"
    for name, reader in {
        "conll2000/train.txt.gz": io.read_conll,
        "ud/en_ewt-ud-train.conllu.gz": io.read_conllu,
        "ocr/letter.data.gz": io.read_ocr,
        "trees/craft-train.trees.gz": io.read_trees,
        "qc/train_5500.coarse.klp.gz": io.read_kelp,
        "multilabel/scene-train.arff.gz": partial(io.read_arff, multilabel=True),
        "ranking/rank.train.qid.gz": io.read_qid,
        "ranking/moses-nbest.out.gz": partial(io.read_nbest, references=references),
    }.items():
        timed(name, reader, folder / name)
    chunks = read_text(folder / "conll2000/train.txt.gz").content
    timed("the same CoNLL-2000 ten times", io.read_conll, Text("ten times", chunks * 10))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
