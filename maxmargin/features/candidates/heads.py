"""Which child heads a phrase, for labels in the style of the Penn Treebank."""

from functools import lru_cache

_NOUNS = "NN NNS NNP NNPS NML NX POS PRP"
_VERBS = "TO MD VBD VBZ VBP VB VBN VBG"
_PUNCTUATION = frozenset([",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH"])

# For each phrase: whether to search from the right, and the kinds of child to try in turn.
_RULES = {
    "NP NML NX NAC WHNP": (True, [_NOUNS, "NP WHNP", "CD JJ JJR JJS ADJP QP WDT WP"]),
    "VP": (False, [_VERBS, "VP"]),
    "S SINV SQ": (False, ["VP", _VERBS, "S SINV SQ", "ADJP NP"]),
    "SBAR SBARQ": (False, ["IN WHNP WHADVP WHPP WHADJP DT", "S SQ SINV SBAR"]),
    "PP WHPP": (False, ["IN TO VBG VBN RP", "PP"]),
    "ADJP WHADJP": (True, ["JJ JJR JJS VBN VBG", "ADJP"]),
    "ADVP WHADVP PRT": (True, ["RB RBR RBS WRB RP", "ADVP"]),
    "QP": (True, ["CD"]),
}
_RULE_OF = {label: rule for labels, rule in _RULES.items() for label in labels.split()}


@lru_cache(maxsize=1 << 16)
def head_child(label: str, children: tuple[str, ...]) -> int:
    """The head's place. Where no rule applies, it is the first child that is not punctuation."""
    from_right, wanted = _RULE_OF.get(label, (False, []))
    for kinds in map(str.split, wanted):
        places = [k for k, child in enumerate(children) if child in kinds]
        if places:
            # Of phrases like their parent, as in NP -> NP PP or NP CC NP, the first is the head.
            return places[-1] if from_right and children[places[-1]] != label else places[0]
    return next((k for k, child in enumerate(children) if child not in _PUNCTUATION), 0)
