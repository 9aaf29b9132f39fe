"""Sequence labelling: one label for each token of a sentence."""

from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from maxmargin.features.tokens import Tokens, fit_tokens, read_tokens, sentence_lengths
from maxmargin.problem.blocks import Block, starts
from maxmargin.problem.inputs import Inputs
from maxmargin.problem.loss import Hamming
from maxmargin.problem.naming import naming
from maxmargin.problem.oracle_loops import site_labels
from maxmargin.problem.ragged import Ragged
from maxmargin.tasks.base import Task
from maxmargin.tasks.partial import Known, Partial, mark_open_lists
from maxmargin.tasks.sequences import _schemes
from maxmargin.tasks.token_labels import label_ids, pooled_labeller, sorted_labels
from structures._support.collector import no_collection
from structures.catalog.sequences.chain import Chain, ChainDecoder
from structures.errors import InvalidOutput

_LINE_WIDTH = 100


class Tagging(Task):
    """Labels every token, scoring each token's features and each pair of neighbouring labels.

    `X[i]` is a matrix of tokens by features, dense or sparse, or a list of tokens. A token is a
    list of feature strings, a CRFsuite-style dict, or an object for the kernel. With `templates`
    it is instead a word, or a list of raw columns that starts with the word. `Y[i]` is a list of
    labels. The default loss counts wrong tokens.

    Args:
        bias: Whether each label has weights of its own, for anywhere, first and last.
        templates: "default", or strings such as "lower[-1]|x[0,1]", which may include "default".
        order: 2 also scores three labels in a row.
        constraints: "bio", "iob1" or "bioes" allows only that scheme's label sequences, in
            training and prediction. "auto" takes the scheme that the training labels follow.

    `weights_` has "token" (features by labels) and "transition" (label by next label), then
    "triple" if `order=2`, and "label", "start" and "end" if `bias`.

    One sentence's pins are a dict from position to a label or a set of labels, or a list with
    None for each free token.
    """

    _hamming = Hamming(0.5, 0.5)
    reads_on_threads = True

    def __init__(
        self,
        bias: bool = True,
        *,
        templates: str | Sequence[str] | None = None,
        order: int = 1,
        constraints: str | None = None,
    ) -> None:
        self.bias, self.templates = bias, templates
        self.order, self.constraints = order, constraints

    def score(self, Y: Sequence[Any], predicted: Sequence[Any]) -> float:
        """Span F1 by conlleval's rules if the labels mark spans, and otherwise token accuracy."""
        from maxmargin import metrics

        Y, predicted = [_listed(y) for y in Y], [_listed(y) for y in predicted]
        known = getattr(self, "classes_", None)
        if metrics.marks_spans(set(chain(*Y, *predicted) if known is None else known.tolist())):
            return metrics.span_scores(Y, predicted)["f1"]
        return metrics.token_accuracy(Y, predicted)

    def show(self, x: Any, y: Any) -> str:
        """The labels under their words, or alone if the words are not known."""
        labels, words = [str(label) for label in y], self._words(x)
        if words is None:
            return " ".join(labels)
        lines = ["", ""]
        for word, label in zip(words, labels, strict=True):
            width = max(len(word), len(label))
            if lines[-1] and len(lines[-1]) + width > _LINE_WIDTH:
                lines += ["", "", ""]
            lines[-2] += word.ljust(width + 1)
            lines[-1] += label.ljust(width + 1)
        return "\n".join(line.rstrip() for line in lines)

    def score_share(self, x: Any, y: Any, predicted: Any) -> tuple[float, float]:
        from maxmargin.metrics.spans import marks_spans, spans

        marked = marks_spans(self.classes_.tolist())
        size = len(spans(_listed(y))) + len(spans(predicted)) if marked else len(predicted)
        return self.score([y], [predicted]), size

    def fit_inputs(self, X: Sequence[Any], Y: Sequence[Any]) -> Inputs:
        if self.constraints not in (None, "auto", *_schemes.SCHEMES):
            raise ValueError(
                f'constraints must be None, "auto", "bio", "iob1" or "bioes", but is '
                f"{self.constraints!r}."
            )
        self.reader_, tokens = fit_tokens(X, self.templates)
        Y = _checked(Y, tokens.lengths)
        self.classes_ = sorted_labels(Y)
        self.scheme_ = self.constraints
        if self.constraints == "auto":
            size = len(self.classes_) + 1
            before, after = self._steps(self._settled(Y, tokens.lengths), tokens.lengths)
            steps = (before * size + after)[(before >= 0) & (after >= 0)]
            counts = np.bincount(steps, minlength=size * size).reshape(size, size)
            self.scheme_ = _schemes.followed_scheme(self.classes_.tolist(), counts)
        return self._over(tokens)

    def pooled(self, surveys: Sequence[Any]) -> Task:
        task = pooled_labeller(surveys)
        if len({each.scheme_ for each in surveys}) > 1:
            task.scheme_ = None
        return task

    def _settled(self, Y: Sequence[Any], lengths: np.ndarray) -> np.ndarray:
        """The label of each of the joined tokens, or -1 where several are possible."""
        whole = np.repeat([not isinstance(y, Partial) for y in Y], lengths)
        labels, first = np.full(len(whole), -1), starts(lengths)
        given = chain.from_iterable(y for y in Y if not isinstance(y, Partial))
        labels[whole] = label_ids(given, self.classes_)
        for i, y in enumerate(Y):
            if isinstance(y, Partial) and y.known is not None:
                with naming(i):
                    left = ~self._barred(y.known, lengths[i])
                labels[first[i] : first[i + 1]] = np.where(left.sum(1) == 1, left.argmax(1), -1)
        return labels

    def read_inputs(self, X: Sequence[Any], Y: Sequence[Any] | None = None) -> Inputs:
        if Y is not None:
            _checked(Y, sentence_lengths(X))
        return self._over(read_tokens(self.reader_, X))

    def _over(self, tokens: Tokens) -> Inputs:
        size, lengths, allowed = len(self.classes_), tokens.lengths, self._allowed()
        distinct, which = np.unique(lengths, return_inverse=True)
        decoders = [ChainDecoder(Chain(n, size, self.order, allowed=allowed)) for n in distinct]
        pairs, ends = lengths * size, np.minimum(lengths, 1)
        blocks = [
            tokens.block("token", size),
            Block("transition", size**2, 1, pairs, shape=(size, size)),
        ]
        if self.order == 2:
            blocks.append(Block("triple", size**3, 1, pairs + size**2, shape=(size, size, size)))
        if self.bias:
            blocks += [
                Block("label", size, lengths, shape=(size,)),
                Block("start", size, ends, shape=(size,)),
                Block("end", size, ends, pairs - ends * size, shape=(size,)),
            ]
        return Inputs(decoders, blocks, which)

    def _allowed(self) -> np.ndarray | None:
        if self.scheme_ is None:
            return None
        return _schemes.allowed_pairs(self.classes_.tolist(), self.scheme_)

    def _steps(self, labels: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of neighbours in joined sentences, with one more label for their borders."""
        path = np.insert(labels, np.unique(starts(lengths)), len(self.classes_))
        return path[:-1], path[1:]

    def to_structure_output(self, y: Any, decoder: Any) -> np.ndarray:
        labels = decoder.structure._labels(label_ids(y, self.classes_))
        if fault := decoder.structure.illegal_step(labels, self.classes_):
            raise InvalidOutput(fault)
        return labels

    def from_structure_output(self, output: Any, decoder: Any) -> list[Any]:
        return self.classes_[output].tolist()

    def nearest_output(self, y: Any, decoder: Any) -> np.ndarray:
        """Changes the fewest labels, and then prefers to change only their prefixes."""
        labels = label_ids(y, self.classes_)
        scores = _schemes.same_kind(self.classes_.tolist())[labels] / (len(labels) + 1)
        scores[np.arange(len(labels)), labels] += 1
        table = np.zeros(decoder.n_cells)
        table[: scores.size] = scores.ravel()
        return decoder.output(decoder.argmax(table))

    def all_gold_cells(self, Y: Sequence[Any], inputs: Inputs) -> Ragged | None:
        size, lengths = len(self.classes_), _lengths(inputs)
        try:
            labels = label_ids(chain.from_iterable(map(_listed, Y)), self.classes_)
        except ValueError:
            return None
        allowed = self._allowed()
        if allowed is not None and not allowed[self._steps(labels, lengths)].all():
            return None
        owner = np.repeat(np.arange(len(lengths)), lengths)
        position = np.arange(len(labels)) - starts(lengths)[owner]
        start = starts(sum(np.maximum(lengths - k, 0) for k in range(self.order + 1)))
        cells, at = np.empty(start[-1], np.int32), start[owner] + position
        cells[at] = position * size + labels
        n, run, first = lengths[owner], labels, lengths[owner] * size
        for k in range(1, self.order + 1):
            at, run, fits = at + n - k + 1, run * size + np.roll(labels, -k), position < n - k
            cells[at[fits]] = (first + run)[fits]
            first = first + size ** (k + 1)
        return Ragged(start, cells)

    def predictions_from_cells(
        self, X: Sequence[Any], inputs: Inputs, best: Ragged
    ) -> list[list[Any]]:
        size, lengths = len(self.classes_), _lengths(inputs)
        first = starts(lengths)
        labels = site_labels(best.start, best.flat, first, size)
        flat, bounds = self.classes_.astype(object)[labels].tolist(), first.tolist()
        with no_collection():
            return [flat[a:b] for a, b in pairwise(bounds)]

    def mark_partial(self, Y: Sequence[Any]) -> Sequence[Any]:
        return mark_open_lists(Y)

    def known_cells(self, known: Any, decoder: Any) -> Known:
        size = len(self.classes_)
        return Known(self.forbidden_cells(known, decoder), site=lambda cells: cells // size)

    def forbidden_cells(self, pins: Any, decoder: Any) -> np.ndarray:
        return np.flatnonzero(self._barred(pins, decoder.structure.n))

    def _barred(self, pins: Any, n: int) -> np.ndarray:
        if not isinstance(pins, Mapping):
            if not hasattr(pins, "__len__") or len(pins) != n:
                raise ValueError(
                    f"pins must be a dict from position to label, or a list of {n} labels with "
                    "None for each free token"
                )
            pins = dict(enumerate(pins))
        barred = np.zeros((n, len(self.classes_)), bool)
        for position, pin in pins.items():
            if not isinstance(position, int | np.integer) or not -n <= position < n:
                raise ValueError(f"the pin at {position!r} is not at a position from 0 to {n - 1}")
            if pin is not None:
                choices = pin if isinstance(pin, set | frozenset | list | tuple) else [pin]
                barred[position] = True
                barred[position, label_ids(choices, self.classes_)] = False
        return barred

    def block_feature_names(self, block: str) -> Sequence[str] | None:
        return self.reader_.feature_names if block == "token" else [block]

    def block_label_names(self, block: str) -> Sequence[str]:
        names = runs = [str(label) for label in self.classes_]
        for _ in range({"transition": 1, "triple": 2}.get(block, 0)):
            runs = [f"{run} > {name}" for run in runs for name in names]
        return runs

    def task_part_names(self, x: Any, decoder: Any) -> Sequence[str]:
        return decoder.structure.named_parts(self.block_label_names("token"))

    def input_text(self, x: Any) -> str | None:
        words = self._words(x)
        return None if words is None else " ".join(words)

    def _words(self, x: Any) -> list[str] | None:
        return self.reader_.words(x) if hasattr(self, "reader_") else None


def _lengths(inputs: Inputs) -> np.ndarray:
    return np.asarray(inputs.blocks[0].count)


def _listed(y: Any) -> Any:
    """One sentence's labels as Python values. A string has a label in each character."""
    if isinstance(y, str):
        return list(y)
    return y.tolist() if hasattr(y, "tolist") else y


def _checked(Y: Sequence[Any], lengths: np.ndarray) -> list[Any]:
    """Each sentence's labels, which must be as many as its tokens."""
    Y = [_listed(y) for y in Y]
    for i, (y, n) in enumerate(zip(Y, lengths.tolist(), strict=True)):
        if isinstance(y, Partial):
            continue
        if not isinstance(y, list | Sequence):
            raise ValueError(
                f"Y[{i}] is {y!r:.40}, but must be a list of shape ({n},): one label per token."
            )
        if len(y) != n:
            raise ValueError(
                f"Y[{i}] has {len(y)} labels, but X[{i}] has {n} tokens. Give one label per token."
            )
    return Y
