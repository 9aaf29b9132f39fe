"""The averaged structured perceptron."""

from typing import Any

from maxmargin.learners.online import OnlineLearner


class Perceptron(OnlineLearner):
    """Collins's (2002) perceptron. For each example in turn, with z the best output under w:

        if z has a positive loss:    w += sample weight * (features(gold) - features(z))

    It needs only an argmax. Of outputs that tie, z is one with the largest loss, so gold must win
    outright. Examples are shuffled for each of at most `max_iter` passes, and training ends
    after a pass without mistakes, which comes if the data are separable.

    With `average`, `coef_` is the mean of w after every example. If training ends without
    mistakes, the mean runs on over the final w until it too separates the data.

    >>> from maxmargin.tasks import Multiclass
    >>> X, Y = [[1, 0], [0, 1], [1, 1]], ["a", "b", "c"]
    >>> Perceptron(Multiclass()).fit(X, Y).score(X, Y)
    1.0
    """

    def __init__(
        self,
        task: Any,
        *,
        max_iter: int = 100,
        average: bool = True,
        loss: Any = None,
        invalid_gold: str = "raise",
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: int = 0,
    ) -> None:
        self.task = task
        self.max_iter = max_iter
        self.average = average
        self.loss = loss
        self.invalid_gold = invalid_gold
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _step_rule(self) -> tuple[None, int]:
        return None, 1
