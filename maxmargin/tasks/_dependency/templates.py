"""The default features, each a list of the atoms that it joins.

They name no word or tag, so they suit any language. The first-order ones follow McDonald, Crammer
and Pereira (2005).
"""


def _with(endings: str, templates: str) -> list[str]:
    """Each of some comma-separated templates with each ending, where `-` is none."""
    return [
        " ".join(template.split() + ([] if ending == "-" else [ending]))
        for template in templates.split(",")
        for ending in endings.split()
    ]


# Few and coarse, so that the pruner does about as well on new text as on its training text.
PRUNER = _with(
    "distance",
    "h.lex, d.lex, h.tag d.tag, h.fine d.fine, h.tag h+1.tag d-1.tag d.tag, h.tag h-1.tag d+1.tag d.tag",
) + _with(
    "side",
    """h.lex d.lex, h.lex d.tag, h.tag d.lex, h.morph d.tag, h.tag d.morph,
    h.tag h-1.tag d-1.tag d.tag, h.tag h+1.tag d+1.tag d.tag,
    h.fine h-1.lex d.tag, h.fine h+1.lex d.tag, h.tag d-1.lex d.fine, h.tag d+1.lex d.fine,
    h.tag h-1.tag h-2.tag d.tag, h.tag h+1.tag h+2.tag d.tag,
    h.tag d.tag d-1.tag d-2.tag, h.tag d.tag d+1.tag d+2.tag,
    h.tag h-2.lex d.tag, h.tag d.tag d-2.lex, h.shape d.shape h.tag d.tag,
    h.tag d.tag like_h like_d, h.fine d.lex like_h, h.tag d.lex marks, h.fine d.fine marks""",
)

ARC = (
    _with(
        "distance",
        """h.lemma h.tag, d.lemma d.tag, h.tag d.tag, h.fine d.fine, h.lex d.lex,
    h.tag h+1.tag d-1.tag d.tag, h.tag h-1.tag d-1.tag d.tag, h.tag h+1.tag d+1.tag d.tag,
    h.tag h-1.tag d+1.tag d.tag, h.shape d.shape h.tag d.tag""",
    )
    + _with(
        "side",
        """h.word h.fine, d.word d.fine, h.word d.word, h.lemma d.lemma,
    h.lemma h.tag d.tag, h.tag d.lemma d.tag, h.lemma d.fine, h.fine d.lemma, h.word d.lex,
    h.lex d.word, h.morph d.morph, h.morph d.lex, h.lex d.morph, h.suffix h.tag d.tag,
    h.tag d.suffix d.tag, h.suffix d.suffix, h.tag d.tag same_lemma,
    h.fine h+1.fine d-1.fine d.fine, h.fine h-1.fine d-1.fine d.fine,
    h.fine h+1.fine d+1.fine d.fine, h.fine h-1.fine d+1.fine d.fine,
    h.fine h-1.lex d.fine, h.fine h+1.lex d.fine, h.fine d-1.lex d.fine, h.fine d+1.lex d.fine,
    h.tag h-1.lemma d.tag, h.tag h+1.lemma d.tag, h.tag d-1.lemma d.tag, h.tag d+1.lemma d.tag,
    h.lemma d-1.lex d.tag, h.tag h-1.tag h-2.tag d.tag, h.tag h+1.tag h+2.tag d.tag,
    h.tag d.tag d-1.tag d-2.tag, h.tag d.tag d+1.tag d+2.tag, h.tag h-1.tag h+1.tag d.lex,
    h.tag d.lex d-1.tag d+1.tag, h.tag d.tag like_h like_d, h.fine d.lex like_h,
    h.tag d.lex marks, h.fine d.fine marks, h.tag d.tag between.tag, h.fine d.lex between.tag,
    h.tag d.tag agreed.traits""",
    )
    + _with(
        "side",
        """doubt kin, d.tag doubt, h.tag d.tag kin, d.lex kin crossings, crossings,
    h.tag d.tag gap, h.tag d.tag crossings, h.tag d.tag d.head.tag kin,
    h.tag d.tag inner.tag, h.fine d.fine inner.fine, h.tag d.lex inner.lex, d.lemma inner.lemma,
    h.tag d.tag outer.tag, h.tag d.lex outer.lex, h.tag d.tag inner.tag outer.tag,
    h.lemma d.tag inner.tag,
    h.head.tag h.tag d.tag h.side, h.head.fine h.fine d.lex h.side, h.head.lemma h.tag d.lex,
    h.head.lemma d.lemma,
    h.fine d.tag first.lex, h.lemma d.tag first.lex, h.tag d.lemma first.lex, h.tag d.tag first.lex gap,
    h.tag d.tag first.lex inner.tag, h.tag d.tag first.lex h.head.tag, h.tag d.tag first.lex h-1.lex,
    h.fine d.tag last.lex, h.fine d.tag before.lex, h.fine d.tag after.lex,
    h.tag d.tag before.tag first.tag after.tag,
    h.fine d.fine d.left.lex, h.lemma d.left.lex, h.tag d.tag d.right.lex,
    h.tag d.tag d.child.tag, h.tag d.lex h.child.tag""",
    )
)

RELATION = _with(
    "side",
    """d.word, d.lemma h.tag, h.lemma d.tag, h.fine d.fine, d.morph, h.morph d.tag,
    d.lex h.lex, d.suffix d.tag, d.tag d-1.lex, d.tag d+1.lex, d.tag h-1.lex, d.tag h+1.lex,
    h.tag d.tag d-1.tag d+1.tag, h.tag d.tag inner.tag, h.tag d.tag outer.tag, d.tag inner.lex, d.tag outer.lex,
    h.tag d.tag h.head.tag, h.tag d.tag first.lex, d.tag before.lex, d.tag last.lex, h.shape d.shape d.tag,
    h.tag d.tag marks, h.tag d.tag d.child.tag, d.tag d.left.lex, d.tag h.child.tag""",
) + ["h.tag d.tag distance", "h.lemma d.lemma", "h.lemma first.lex", "agreed.traits"]
