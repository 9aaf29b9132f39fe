"""Train a dependency parser on part of a treebank, and look at what it learnt.

python examples/dependencies.py DATA      (the folder that holds ud/)
"""

import sys
from pathlib import Path

from maxmargin import StructuredSVM
from maxmargin.io import read_conllu
from maxmargin.metrics import attachment_scores
from maxmargin.tasks import DependencyParsing

if len(sys.argv) != 2:
    sys.exit(__doc__)
train = read_conllu(Path(sys.argv[1], "ud/en_ewt-ud-train.conllu.gz"))
dev = read_conllu(Path(sys.argv[1], "ud/en_ewt-ud-dev.conllu.gz"))

model = StructuredSVM(DependencyParsing(), C=0.03, tol=0.1, verbose=1)
model.fit(train.X[::5], train.Y[::5])
scores = attachment_scores(dev.Y, model.predict(dev.X))
print(f"From a fifth of the treebank: UAS {scores['uas']:.1%}, LAS {scores['las']:.1%}")

# Give new sentences the same fields as the training ones.
sentence = {
    "form": ["I", "saw", "owls", "with", "telescopes"],
    "lemma": ["I", "see", "owl", "with", "telescope"],
    "upos": ["PRON", "VERB", "NOUN", "ADP", "NOUN"],
    "xpos": ["PRP", "VBD", "NNS", "IN", "NNS"],
    "feats": [
        "Case=Nom|Number=Sing|Person=1|PronType=Prs",
        "Mood=Ind|Number=Sing|Person=1|Tense=Past|VerbForm=Fin",
        "Number=Plur",
        "_",
        "Number=Plur",
    ],
}
for tree, score in model.predict_topk([sentence], 2)[0]:
    print(f"\nScore {score:.2f}:\n{model.task_.show(sentence, tree)}")
print("\nIf the owls are known to have the telescopes:")
print(model.task_.show(sentence, model.predict([sentence], pins=[{5: 3}])[0]))
