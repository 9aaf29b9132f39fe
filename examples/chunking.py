"""Find the phrases of English sentences, from their words and part-of-speech tags.

python examples/chunking.py DATA      (the folder that holds conll2000/)
"""

import sys
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_conll
from maxmargin.tasks import Tagging

if len(sys.argv) != 2:
    sys.exit(__doc__)
train = read_conll(Path(sys.argv[1], "conll2000/train.txt.gz"))
test = read_conll(Path(sys.argv[1], "conll2000/test.txt.gz"))

# The default features, and one more: the word together with its tag.
task = Tagging(templates=["default", "lower[0]|x[0,1]"], constraints="bio")
model = StructuredSVM(task, C=0.1, tol=0.1, verbose=1).fit(train.X, train.Y)
print(f"Test F1: {model.score(test.X, test.Y):.2%}\n")

sentence = [["Time", "NN"], ["flies", "VBZ"], ["like", "IN"], ["an", "DT"], ["arrow", "NN"]]
print(model.task_.show(sentence, model.predict([sentence])[0]))
print('\nIf "like" is known to be the verb:')
print(model.task_.show(sentence, model.predict([sentence], pins=[{2: "B-VP"}])[0]))
