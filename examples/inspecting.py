"""Looks inside a tagger: its support vectors, one wrong label, a prediction, and a page.

Writes tagger.html in the current folder.
"""

from maxmargin import StructuredSVM, inspection
from maxmargin.tasks import Tagging

TEXT = """the/D dog/N barks/V
the/D cat/N sees/V a/D dog/N
a/D cat/N sleeps/V
the/D dog/N sees/V the/D bird/N
a/D bird/N sings/V
the/D dog/V sleeps/N
a/D dog/N sleeps/V
the/D bird/N sees/V a/D cat/N"""
pairs = [[token.split("/") for token in line.split()] for line in TEXT.splitlines()]
X, Y = ([[token[k] for token in sentence] for sentence in pairs] for k in (0, 1))

model = StructuredSVM(Tagging(templates="default"), C=0.1, tol=1e-6).fit(X, Y)
print(model.verify(), end="\n\n")
print(inspection.margins(model), end="\n\n")

suspect = inspection.suspects(model)[0]
print(f"Example {suspect.example} is probably mislabelled: {suspect.differences}\n")
print(model.duals(suspect.example), end="\n\n")

print(model.explain(["the", "cat", "barks"], rival=["D", "V", "N"]))
inspection.write_html(model, "tagger.html", title="A small tagger")
