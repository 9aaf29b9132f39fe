"""Learn which operator binds tighter, as weights on the trees of an ambiguous grammar."""

from maxmargin import StructuredSVM
from maxmargin.tasks import ConstituencyParsing
from structures import Grammar, GrammarTree

grammar = Grammar("E -> E op E | number")


def tagged(text):
    return [(token, "number" if token.isdigit() else "op") for token in text.split()]


def bracketed(tree):
    return tree.fold(lambda _, parts: parts[0] if len(parts) == 1 else f"({' '.join(parts)})")


sentence = tagged("7 + 8 * 9 + 6 * 5")
print(f"The grammar allows {GrammarTree(len(sentence), grammar, sentence).count()} trees.")

X, Y = [], []
for wanted in ["((1 + 2) + 3)", "((1 * 2) * 3)", "(1 + (2 * 3))", "((1 * 2) + 3)"]:
    X.append(tagged(wanted.replace("(", "").replace(")", "")))
    Y += [tree for tree, _ in grammar.parse(X[-1], k=2) if bracketed(tree) == wanted]

model = StructuredSVM(ConstituencyParsing(grammar), C=10).fit(X, Y)
for tree, score in model.predict_topk([sentence], 3)[0]:
    print(f"{score:6.2f}  {bracketed(tree)}")
