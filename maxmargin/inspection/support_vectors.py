"""The outputs, other than gold, whose alpha is positive."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from maxmargin.solution import Alphas
from structures.decoder import repeated


class SupportVector:
    """One rival output. `margin` is w . (features(gold) - features(rival))."""

    def __init__(self, task: Any, alphas: Alphas, k: int) -> None:
        self._task, self._alphas, self._k = task, alphas, k
        support = alphas.support
        self.example = int(support.example[k])
        self.alpha, self.loss = float(support.alpha[k]), float(support.loss[k])
        self.margin = float(support.margin[k])

    @cached_property
    def z(self) -> np.ndarray:
        return self._alphas.decoder(self.example).parts(*self._alphas.rival(self._k))

    @cached_property
    def output(self) -> Any:
        """The rival in the task's own terms, or None at a fractional vertex."""
        cells, amounts = self._alphas.rival(self._k)
        if (amounts % 1).any():
            return None
        decoder = self._alphas.decoder(self.example)
        return self._task._from_output(decoder.output(repeated((cells, amounts))), decoder)


class SupportVectors(Sequence[SupportVector]):
    def __init__(self, task: Any, alphas: Alphas, slack: np.ndarray) -> None:
        self._task, self._alphas, self._slack = task, alphas, slack

    def __len__(self) -> int:
        return len(self._alphas.support)

    def __getitem__(self, k: Any) -> Any:
        k = range(len(self))[k]
        if isinstance(k, range):
            return [self[j] for j in k]
        return SupportVector(self._task, self._alphas, k)
