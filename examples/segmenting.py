"""Put the spaces back into text, with a semi-Markov model over its characters.

python examples/segmenting.py           a few built-in sentences
python examples/segmenting.py DATA      2,000 sentences from DATA/conll2000/
"""

import sys
from itertools import accumulate, pairwise
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_conll
from maxmargin.tasks import Segmenting

TEXT = """the cat sat on the mat. a dog sat on a log. the rat ran to the cat. a cat ran to a dog.
the dog saw the rat. a rat saw a log. the cat saw a mat. the rat sat on the dog. a dog ran to
the log. the mat sat on a rat. the dog saw a cat on the log. a cat sat on a rat"""
TEMPLATES = ["x[0]", "shape[-1]|shape[0]|shape[1]"] + [
    "|".join(f"lower[{offset}]" for offset in range(first, first + size))
    for size in (2, 3, 4)
    for first in range(1 - size, 1)
]

if len(sys.argv) > 1:
    corpus = read_conll(Path(sys.argv[1], "conll2000/train.txt.gz"))
    sentences = [[word for word, _ in x] for x in corpus.X[:2000]]
else:
    sentences = [sentence.split() for sentence in TEXT.split(".")]

X = [list("".join(words)) for words in sentences]
Y = [
    [(start, end, "word") for start, end in pairwise(accumulate(map(len, words), initial=0))]
    for words in sentences
]
n = len(X) * 9 // 10
model = StructuredSVM(Segmenting(templates=TEMPLATES), C=0.1, tol=0.05).fit(X[:n], Y[:n])

print(f"Word F1 on held-out sentences: {model.score(X[n:], Y[n:]):.1%}")
for letters, segments in zip(X[-2:], model.predict(X[-2:]), strict=True):
    print("".join(letters), "->", *("".join(letters[start:end]) for start, end, _ in segments))
