"""Structures and tasks that users write without knowing our conventions."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from maxmargin import StructuredSVM, Task, load
from structures import Chain, Choice, DependencyTree, Segmentation


@pytest.mark.parametrize(
    ("base", "sizes"), [(Chain, (2, 2)), (Segmentation, (2, 2, 2)), (DependencyTree, (2,))]
)
def test_subclasses_of_one_size_are_not_taken_for_each_other(base, sizes):
    class Only(base):
        def __init__(self, z):
            super().__init__(*sizes)
            self.z = z

        def argmax(self, scores):
            return self.z

    plain = base(*sizes)
    outputs = list(plain.outputs())[:2]
    task = Task(lambda k: Only(outputs[k]), lambda k: np.eye(plain.n_parts))
    model = StructuredSVM(task).fit([0, 1], [plain.decode(z) for z in outputs])
    assert np.array_equal([plain.encode(y) for y in model.predict([0, 1])], outputs)


class Scaled(Task):
    def __init__(self, size, lambda_):
        self.n, self.lambda_ = size, lambda_

    def structure(self, x):
        return Choice(self.n)

    def features(self, x):
        return ({(x, k): self.lambda_} for k in range(self.n))


def test_a_task_may_name_its_arguments_freely(tmp_path):
    model = clone(StructuredSVM(Scaled(3, 2.0))).fit(["a", "b"], [2, 1])
    model.save(tmp_path / "model")
    assert load(tmp_path / "model", task=Scaled(3, 2.0)).predict(["b", "a"]) == [1, 2]


def test_sparse_rows_may_come_one_for_each_part():
    X, Y = np.random.default_rng(0).normal(size=(4, 3, 2)), [0, 2, 1, 0]
    dense = StructuredSVM(Choice(3)).fit(X, Y)
    task = Task(Choice(3), lambda x: [sparse.csr_matrix(row) for row in x])
    assert StructuredSVM(task).fit(X, Y).coef_ == pytest.approx(dense.coef_)
