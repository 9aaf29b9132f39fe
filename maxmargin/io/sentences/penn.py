"""Penn trees, and the tagged words that a parser starts from."""

from dataclasses import dataclass
from typing import Any

from maxmargin.io.brackets import bracketed_records, each_tree, parse_tree
from maxmargin.io.dataset import Dataset
from maxmargin.io.reading import (
    MAX_SENTENCE_TOKENS,
    BadRecord,
    Reading,
    check_length,
    filled_lines,
)
from maxmargin.io.recognition import tag_separator
from maxmargin.io.sentences.conll import read_conll
from maxmargin.io.sentences.conllu import read_conllu
from maxmargin.io.sentences.lines import is_conllu, sample_rows
from maxmargin.metrics.trees import word_difference
from structures.text import Source, Text, fields, shown
from structures.trees.tree import TRACE, Tree

_Tagged = list[tuple[str, str]]
_BRACKETS = {"(": "-LRB-", ")": "-RRB-"}


@dataclass(repr=False, eq=False, kw_only=True)
class _Sentences(Dataset):
    def _written(self, predicted: Any) -> list[str]:
        return [str(tree) for tree in predicted]

    def _read_back(self, text: Text) -> Any:
        other = read_trees(text, layout=self.layout)
        for i, pair in enumerate(zip(self.X, other.X, strict=False)):
            if difference := word_difference(*([word for word, _ in x] for x in pair)):
                raise text.error(
                    other.lines[i],
                    f"the words of sentence {i + 1} are not those in {self.text.name}, "
                    f"line {self.lines[i]}: {difference}.",
                )
        self._need_count(text, len(other), len(self), "trees")
        return other.Y


def read_trees(
    source: Source,
    *,
    max_words: int = MAX_SENTENCE_TOKENS,
    labels: bool = True,
    layout: dict[str, Any] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
) -> Dataset:
    """`Y[i]` is a `Tree` as the file has it, and `X[i]` its (word, tag) pairs without traces.

    A tree of more than `max_words` is a bad record.
    """
    reading = Reading(source, encoding, skip_bad)
    accents = reading.compose(layout)

    def parse(record: str) -> tuple[_Tagged, Tree]:
        tree = parse_tree(record, bracketed_leaves=False)
        words = [pair for pair in tree.tagged() if pair[1] != TRACE]
        if not words:
            raise BadRecord("the tree has traces but no words.")
        check_length(len(words), max_words)
        return words, tree

    records = bracketed_records(reading.text, comments=("*x*", "#", "%%", ";;"))
    trees = reading.parsed(((n, t) for n, record in records for t in each_tree(record)), parse)
    return _Sentences(
        **reading.finished(),
        X=[x for x, _ in trees],
        Y=[y for _, y in trees] if labels else None,
        layout=accents,
    )


def read_tagged(
    source: Source,
    *,
    labels: bool = False,
    layout: dict[str, Any] | None = None,
    encoding: str | None = None,
    skip_bad: bool = False,
) -> Dataset:
    """`X[i]` holds a sentence's (word, tag) pairs, and there is no `Y`.

    The file has a sentence of `word/TAG` or `word_TAG` on each line, or a word and its tag on each
    line, or is CoNLL-U, whose XPOS is taken where it has one.
    """
    reading = Reading(source, encoding, skip_bad)
    accents = reading.compose(layout)
    text = reading.text
    if labels:
        raise text.error(None, "the file holds tagged words, but gold trees are needed.")
    rows = sample_rows(text)
    data: Dataset
    X: list[Any]
    if is_conllu(text, most=99):
        data = read_conllu(text, labels=False, layout=accents, skip_bad=skip_bad)
        X = [zip(x["form"], x["upos" if "_" in x["xpos"] else "xpos"], strict=True) for x in data.X]
    elif separator := tag_separator(rows):
        X = reading.parsed(filled_lines(text), lambda line: _pairs(line, separator))
        data = Dataset(**reading.finished(), X=X, Y=None)
    else:
        if len({len(fields(row)) for row in rows}) > 2 or all(len(fields(r)) < 2 for r in rows):
            raise text.error(None, "found no trees and no tagged words, such as Kim/NNP ran/VBD.")
        data = read_conll(text, labels=False, layout={"n_columns": 2}, skip_bad=skip_bad)
        X = data.X
    # Treebanks spell brackets out, so that is how a parser knows them.
    X = [[(_BRACKETS.get(word, word), _BRACKETS.get(tag, tag)) for word, tag in x] for x in X]
    return _Sentences(
        text=text, lines=data.lines, skipped=data.skipped, X=X, Y=None, layout=accents
    )


def _pairs(line: str, separator: str) -> Any:
    pairs = []
    for token in fields(line):
        word, _, tag = token.rpartition(separator)
        if not word or not tag:
            raise BadRecord(f"{shown(token)} is not written as word{separator}TAG.")
        pairs.append((word, tag))
    check_length(len(pairs))
    return pairs
