"""Phrase-structure trees for tagged sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from maxmargin.metrics import bracket_scores
from maxmargin.metrics.trees import brackets
from maxmargin.problem.blocks import Block
from maxmargin.problem.inputs import Inputs
from maxmargin.problem.naming import naming
from maxmargin.problem.ragged import Ragged
from maxmargin.tasks.base import Task
from maxmargin.tasks.partial import Known, Partial
from maxmargin.tasks.phrases._span_features import SpanFeatures, Text
from structures._support.arguments import whole_number
from structures._support.collector import no_collection
from structures._support.names import LazyNames
from structures.catalog.phrases.grammar_decoder import GrammarDecoder, TiedGrammar
from structures.catalog.phrases.span_decoder import Chains, SpanDecoder
from structures.core.decoder import Decoder
from structures.errors import TooLarge
from structures.trees.grammar import Grammar
from structures.trees.tree import Tree, as_tree
from structures.trees.treebank import (
    OUTER_LABELS,
    Analysis,
    Chain,
    Phrase,
    analyse,
    assemble,
    preterminals,
    top_down,
    usual_outer,
)

MAX_WORDS = 1000  # in one sentence
MAX_SPANS = 60_000_000  # in all the training sentences, whose features take about 100 bytes each
_BATCH_SPANS = 1_000_000
_RAREST_CHAIN = 1e-4  # as a share of all phrases
_SMALL_TREEBANK = 10_000  # phrases

Tagged = list[tuple[str, str]]


class ConstituencyParsing(Task):
    """Gives a tagged sentence its tree. The loss counts missing and extra brackets.

    `X[i]` is a list of `(word, tag)`, or a tree of which only those are read. `Y[i]` is a `Tree`
    or bracketed text, as a treebank has it. Traces and function tags are dropped. Predictions are
    trees in the outer bracket that most training trees had, and `score` is their bracket F1.

    A tree scores the sum over its labelled spans, with features of the words and tags at both
    ends and inside. Any tree is allowed, and a unary chain such as S over VP is one label that
    shares the weights of S and VP. A chain rarer than one phrase in 10,000 is learnt as the most
    of it that is common. Nothing is pruned; a sentence past `MAX_WORDS` raises `TooLarge`.

    Args:
        grammar: Allows only a grammar's trees, and adds a weight for each rule. "treebank" reads
            one off the training trees, "parent" does so with parent annotation, or give a
            `Grammar` whose terminals are the tags. At prediction, tags that it cannot parse are
            read as the nearest ones that it can.
        max_grammar_words: If training has longer sentences, all such are scored by their spans
            alone, which is much faster.
        min_count: How often a feature must occur in training. By default 2, or 1 for a treebank
            of under 10,000 phrases.
    """

    def __init__(
        self,
        grammar: str | Grammar | None = None,
        *,
        max_grammar_words: int = 40,
        min_count: int | None = None,
    ) -> None:
        self.grammar = grammar
        self.max_grammar_words = max_grammar_words
        self.min_count = min_count

    def score(self, Y: Sequence[Any], predicted: Sequence[Any]) -> float:
        """Labelled bracket F1 over the whole corpus, with punctuation."""
        return bracket_scores(Y, predicted)["f1"]

    def show(self, x: Any, y: Any) -> str:
        """The tree, drawn over the words of x if it is given."""
        if x is None:
            return as_tree(y).draw()
        return assemble(preterminals(_tagged(x)), *analyse(y)[1:]).draw()

    def score_share(self, x: Any, y: Any, predicted: Any) -> tuple[float, float]:
        return self.score([y], [predicted]), brackets(y).total() + brackets(predicted).total()

    def fit_inputs(self, X: Sequence[Any], Y: Sequence[Any]) -> Inputs:
        analyses = self.survey(X, Y)
        text = self._learn(analyses)
        if len(analyses) < len(Y):  # Only whole trees have an analysis.
            return self.read_inputs(X, Y)
        return self._with_blocks(self._decoders([a.tagged for a in analyses], training=True), text)

    def survey(self, X: Sequence[Any], Y: Sequence[Any]) -> list[Analysis]:
        """The trees themselves, since the features depend on statistics of them all."""
        if not isinstance(self.grammar, Grammar) and self.grammar not in (
            None,
            "treebank",
            "parent",
        ):
            raise ValueError(
                f'grammar is {self.grammar!r}. Give None, "treebank", "parent" or a Grammar.'
            )
        sentences, analyses = _sentences(X), []
        for i, (tagged, y) in enumerate(zip(sentences, Y, strict=True)):
            if not isinstance(y, Partial):
                with naming(i):
                    analyses.append(_analysis(y, len(tagged))._replace(tagged=tagged))
        if not analyses:
            raise ValueError("Partial trees have no labels. Give some whole trees beside them.")
        return analyses

    def pooled(self, surveys: Sequence[Any]) -> Task:
        self._learn([analysis for analyses in surveys for analysis in analyses])
        return self

    def _learn(self, analyses: list[Analysis]) -> Text:
        counts = Counter(chain for analysis in analyses for _, _, chain in analysis.phrases)
        if not counts:
            raise ValueError("The trees hold only tags. Give trees with phrases above the tags.")
        min_count = 1 if counts.total() < _SMALL_TREEBANK else 2
        if self.min_count is not None:
            min_count = whole_number(self.min_count, "min_count", 1)
        self._learn_labels(analyses, counts)
        self.features_, text = SpanFeatures.learnt(analyses, min_count)
        return text

    def _learn_labels(self, analyses: list[Analysis], counts: Counter[Chain]) -> None:
        self.outer_ = usual_outer(analyses)
        self.longest_ = max(len(analysis.tagged) for analysis in analyses)
        self.grammar_ = TiedGrammar(self.grammar) if isinstance(self.grammar, Grammar) else None
        least = min(_RAREST_CHAIN * counts.total(), max(counts.values()))
        self.chains_ = Chains(sorted(chain for chain, count in counts.items() if count >= least))
        roots = Counter(_root(analysis) for analysis in analyses)
        # A tree needs a phrase at its root if all the training trees have one.
        self.root_ = None if None in roots else roots.most_common(1)[0][0]
        if self.grammar and not self.grammar_:
            common = [a._replace(phrases=self._known(a)) for a in analyses]
            grammar = Grammar.from_analyses(common, self.grammar == "parent", markov=0)
            self.grammar_ = TiedGrammar(grammar)
        if self.grammar_:
            self.chains_ = self.grammar_.chains
        self.classes_ = sorted({label for chain in self.chains_.chains for label in chain})

    def _known(self, analysis: Analysis) -> list[Phrase]:
        """The phrases, each rare chain replaced by the longest piece of it that is common."""
        known, phrases = self.chains_.number, []
        for i, j, chain in analysis.phrases:
            if chain not in known:
                options = [c for c in reversed(self.chains_.chains) if _is_within(c, chain)]
                if self.root_ and j - i == len(analysis.tagged) and not options:
                    options = [self.root_ if self.root_ in known else self.chains_.chains[0]]
                chain = max(options, key=len, default=())
            if chain:
                phrases.append((i, j, chain))
        return phrases

    def read_inputs(self, X: Sequence[Any], Y: Sequence[Any] | None = None) -> Inputs:
        sentences = _sentences(X)
        decoders = self._decoders(sentences, training=Y is not None)
        return self._with_blocks(decoders, self.features_.text(sentences))

    def input_batches(self, X: Sequence[Any]) -> Iterator[slice]:
        start = held = 0
        for i, x in enumerate(X):
            with naming(i):
                held += _n_spans(len(_tagged(x)))
            if held >= _BATCH_SPANS or i == len(X) - 1:
                yield slice(start, i + 1)
                start, held = i + 1, 0

    def _decoders(self, sentences: list[Tagged], training: bool) -> list[Any]:
        longest = whole_number(self.max_grammar_words, "max_grammar_words")
        by_length: dict[int, SpanDecoder] = {}
        decoders: list[Any] = []
        for i, tagged in enumerate(sentences):
            n = len(tagged)
            with naming(i):
                # Spans alone score well only if some training sentences had to do without rules.
                if self.grammar_ and (n <= longest or self.longest_ <= longest):
                    tags = [tag for _, tag in tagged]
                    if parsable := tags if training else self.grammar_.parsable(tags):
                        # Decoders are saved with the duals, and so are kept free of the words.
                        decoders.append(GrammarDecoder(self.grammar_, _numbered(parsable)))
                        continue
                if n not in by_length:
                    by_length[n] = SpanDecoder(n, self.chains_, rooted=self.root_ is not None)
                decoders.append(by_length[n])
        return decoders

    def _with_blocks(self, decoders: list[Any], text: Text) -> Inputs:
        rows, first = self.features_.rows(text)
        size, n_spans = len(self.chains_.categories), _n_spans(text.lengths)
        places = {
            "span": (size, n_spans, 0),
            "first_word": (size, text.lengths, [d.spans.first_word for d in decoders]),
            "last_word": (size, text.lengths, [d.spans.last_word for d in decoders]),
            "unlabelled": (1, n_spans, [d.spans.unlabelled for d in decoders]),
        }
        blocks = [
            Block(name, *place, first[name], rows, len(self.features_.blocks[name]))
            for name, place in places.items()
        ]
        if self.grammar_:
            n_rules = len(self.grammar_.grammar.short_rules)
            used = [isinstance(d, GrammarDecoder) for d in decoders]
            offset = [d.spans.size for d in decoders]
            blocks.append(Block("rule", n_rules, used, offset, shape=(n_rules,)))
        return Inputs(decoders, blocks)

    def to_structure_output(self, y: Any, decoder: Any) -> Any:
        analysis = _analysis(y, decoder.spans.n)
        if isinstance(decoder, SpanDecoder):
            return [(i, j, self.chains_.number[chain]) for i, j, chain in self._known(analysis)]
        phrases = analysis.phrases if isinstance(self.grammar, Grammar) else self._known(analysis)
        start = decoder.shared.grammar.start
        return assemble(
            preterminals(decoder.words), phrases, start if start in OUTER_LABELS else None
        )

    def from_structure_output(self, output: Any, decoder: Any) -> Tree:
        """Without the sentence at hand, each word is its position."""
        tagged = getattr(decoder, "words", None) or _numbered(["_"] * decoder.spans.n)
        return self._tree(preterminals(tagged), output)

    def _tree(self, leaves: list[Any], output: Any) -> Tree:
        if isinstance(output, Tree):
            phrases = analyse(output).phrases
        else:
            phrases = top_down((i, j, self.chains_.chains[chain]) for i, j, chain in output)
        return assemble(leaves, phrases, self.outer_)

    def predictions_from_cells(self, X: Sequence[Any], inputs: Inputs, best: Ragged) -> list[Tree]:
        with no_collection():
            return [
                self.ranked_predictions(X, i, inputs, [cells])[0] for i, cells in enumerate(best)
            ]

    def ranked_predictions(
        self, X: Sequence[Any], i: int, inputs: Inputs, best: list[np.ndarray]
    ) -> list[Tree]:
        leaves, decoder = preterminals(_tagged(X[i])), inputs.decoder(i)
        return [self._tree(leaves, decoder.output(cells)) for cells in best]

    def forbidden_cells(self, pins: Any, decoder: Any) -> np.ndarray:
        """Pins are (start, end) spans, which no phrase may cross."""
        start, last = np.triu_indices(decoder.spans.n)
        crossing, end = np.zeros(len(start), bool), last + 1
        for pin in pins:
            if np.shape(pin) != (2,) or not 0 <= pin[0] < pin[1] <= decoder.spans.n:
                raise ValueError(
                    f"the pin {pin!r} must be (start, end), with 0 <= start < end <= "
                    f"{decoder.spans.n}. No phrase will cross it."
                )
            i, j = pin
            crossing |= (start < i) & (i < end) & (end < j) | (i < start) & (start < j) & (j < end)
        return decoder.spans.unlabelled + np.flatnonzero(crossing)

    def known_cells(self, known: Any, decoder: Any) -> Known:
        """Each bracket on a crossing span is known to be wrong."""
        crossing, size = self.forbidden_cells(known, decoder), len(self.chains_.categories)
        labelled = (crossing - decoder.spans.unlabelled)[:, None] * size + np.arange(size)
        return Known(np.concatenate([labelled.ravel(), crossing]))

    def block_feature_names(self, block: str) -> Sequence[str] | None:
        if block not in self.features_.blocks:
            return None
        return LazyNames(len(self.features_.blocks[block]), partial(self.features_.name, block))

    def block_label_names(self, block: str) -> Sequence[str] | None:
        if block == "rule" and self.grammar_:
            return self.grammar_.rule_names()
        return ["any"] if block == "unlabelled" else self.chains_.categories

    def label_numbers(self, decoder: Any) -> dict[Any, int]:
        chains = map("+".join, self.chains_.chains)
        names = chains if isinstance(decoder, SpanDecoder) else decoder.structure.symbols
        return {name: k for k, name in enumerate(names)}

    def task_part_names(self, x: Any, decoder: Decoder) -> Sequence[str]:
        if not isinstance(decoder, SpanDecoder):
            return decoder.structure.part_names
        words = None if x is None else [word for word, _ in _tagged(x)]
        return LazyNames(decoder.structure.n_parts, partial(decoder.part_name, words=words))

    def input_text(self, x: Any) -> str:
        return " ".join(word for word, _ in _tagged(x))


def _tagged(x: Any) -> Tagged:
    """One sentence, checked."""
    if isinstance(x, Tree) or (isinstance(x, str) and x.lstrip().startswith("(")):
        x = analyse(x).tagged
    if isinstance(x, str) or not np.iterable(x):
        raise TypeError(f"a sentence must be a list of (word, tag), but is {type(x).__name__}.")
    tagged = []
    for k, token in enumerate(x):
        if type(token) is tuple and len(token) == 2:  # The usual token needs no copy.
            word, tag = token
            if type(word) is str and type(tag) is str and word and tag:
                tagged.append(token)
                continue
        is_pair = isinstance(token, tuple | list | np.ndarray) and len(token) == 2
        word, tag = token if is_pair else (None, None)
        if not (isinstance(word, str) and isinstance(tag, str) and word and tag):
            raise ValueError(
                f"word {k} is {token!r}. Give (word, tag), two strings that are not empty. The "
                "Tagging task can predict the tags."
            )
        tagged.append((str(word), str(tag)))
    if not tagged:
        raise ValueError("the sentence has no words. Leave it out.")
    if len(tagged) > MAX_WORDS:
        raise TooLarge(
            f"the sentence has {len(tagged):,} words, and MAX_WORDS is {MAX_WORDS:,}. Split it."
        )
    return tagged


def _sentences(X: Sequence[Any]) -> list[Tagged]:
    sentences = []
    for i, x in enumerate(X):
        with naming(i):
            sentences.append(_tagged(x))
    if (total := sum(_n_spans(len(tagged)) for tagged in sentences)) > MAX_SPANS:
        raise TooLarge(
            f"These sentences have {total:,} spans, and MAX_SPANS is {MAX_SPANS:,}. Leave out the "
            "longest: a sentence's spans grow with the square of its length."
        )
    return sentences


def _analysis(y: Any, n_words: int) -> Analysis:
    analysis = analyse(y)
    if len(analysis.tagged) != n_words:
        raise ValueError(
            f"the sentence has {n_words} words but its tree has {len(analysis.tagged)}, not "
            "counting traces. Give tree.stripped().tagged() as the sentence."
        )
    return analysis


def _root(analysis: Analysis) -> Chain | None:
    whole = analysis.phrases and analysis.phrases[0][:2] == (0, len(analysis.tagged))
    return analysis.phrases[0][2] if whole else None


def _is_within(piece: Chain, chain: Chain) -> bool:
    rest = iter(chain)
    return all(label in rest for label in piece)


def _numbered(tags: list[str]) -> Tagged:
    return [(str(position), tag) for position, tag in enumerate(tags)]


def _n_spans(n: Any) -> Any:
    return n * (n + 1) // 2
