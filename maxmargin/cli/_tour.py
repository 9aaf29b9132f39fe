"""A tour that needs no download: reading rows of handwritten digits that are all different."""

import time
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits

from maxmargin.learners.svm import SOLVERS, StructuredSVM
from maxmargin.tasks import Multiclass, Task
from structures import Polytope


def all_different(length: int, n_digits: int = 10) -> Polytope:
    """z[p, d] says that position p shows digit d."""
    return Polytope(
        A=np.kron(np.ones(length), np.eye(n_digits)),
        b=np.ones(n_digits),
        A_eq=np.kron(np.eye(length), np.ones(n_digits)),
        b_eq=np.ones(length),
        shape=(length, n_digits),
        row_names=[f"digit {d} at most once" for d in range(n_digits)],
        eq_names=[f"one digit at position {p}" for p in range(length)],
    )


def reading(length: int, n_digits: int = 10) -> Task:
    """Each digit has weights of its own for the pixels at the position."""
    eye = sparse.eye_array(n_digits)
    return Task(
        all_different(length, n_digits), lambda images: sparse.kron(images, eye, format="csr")
    )


def deal_rows(
    images: np.ndarray, digits: np.ndarray, n_rows: int, length: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of images whose digits are all different, and those digits."""
    random, choices = np.random.default_rng(seed), np.unique(digits)
    shown = np.array([random.permutation(choices)[:length] for _ in range(n_rows)])
    of_digit = [np.flatnonzero(digits == digit) for digit in choices]
    return images[[[random.choice(of_digit[d]) for d in row] for row in shown]], shown


def run(say: Callable[[str], None] = print) -> dict[str, object]:
    """Tells the story line by line, and returns its figures."""
    images, digits = load_digits(return_X_y=True)
    images, half = images / 16, len(digits) // 2
    train, test = (images[:half], digits[:half]), (images[half:], digits[half:])
    P = all_different(8)
    say("A row of 8 handwritten digits is known to have no digit twice. As a polytope:\n")
    say("    sum over d of z[p,d]  = 1    for each position p")
    say("    sum over p of z[p,d] <= 1    for each digit d,    and z >= 0\n")
    say(f"That is {len(P.b) + len(P.b_eq)} rows over {P.n_parts} parts, for 1,814,400 outputs.")
    say("")

    say("1. Five solvers, one optimum (4 rows of 3 digits from 0 to 3, few enough to list)\n")
    say(f"    {'solver':<14}{'dual':>11}{'primal':>11}{'gap':>10}")
    few = train[1] < 4
    X, Y = deal_rows(train[0][few], train[1][few], n_rows=4, length=3, seed=0)
    optima = {}
    for solver in SOLVERS:
        model = StructuredSVM(reading(3, 4), C=0.1, solver=solver, tol=1e-6).fit(X, np.eye(4)[Y])
        say(f"    {solver:<14}{model.dual_:>11.6f}{model.primal_:>11.6f}{model.gap_:>10.0e}")
        optima[solver] = model.primal_

    # Few enough that a first run compiles nothing.
    X, Y = deal_rows(*train, n_rows=20, length=8, seed=1)
    X_test, Y_test = deal_rows(*test, n_rows=100, length=8, seed=2)
    start = time.perf_counter()
    model = StructuredSVM(reading(8), C=0.1, tol=0.01).fit(X, np.eye(10)[Y])
    say(
        f"\n2. Trained on {len(X)} rows in {time.perf_counter() - start:.1f} s: the optimum is "
        f"proved to lie in [{model.dual_:.3f}, {model.primal_:.3f}]\n"
    )
    alone = StructuredSVM(Multiclass(bias=False), C=0.1, tol=0.01).fit(np.concatenate(X), Y.ravel())
    readings = {
        "digit by digit": np.reshape(alone.predict(np.concatenate(X_test)), Y_test.shape),
        "all different": np.argmax(model.predict(X_test), axis=2),
    }
    say(f"    {f'{len(X_test)} held-out rows':<20}{'digits right':>14}{'rows right':>12}")
    accuracy = {}
    for name, read in readings.items():
        right = read == Y_test
        say(f"    {name:<20}{right.mean():>14.1%}{right.all(axis=1).mean():>12.1%}")
        accuracy[name] = float(right.mean())

    vectors = model.support_vectors_
    say(f"\n3. The top support vectors, of {len(vectors)}: the misreadings that shape the model\n")
    say(f"    {'row':>4}  {'gold':<10}{'rival':<10}{'alpha':>7}{'loss':>6}{'margin':>8}")
    for v in sorted(vectors, key=lambda v: -v.alpha)[:5]:
        gold, rival = ("".join(map(str, row)) for row in (Y[v.example], v.output.argmax(axis=1)))
        say(f"    {v.example:>4}  {gold:<10}{rival:<10}{v.alpha:>7.4f}{v.loss:>6g}{v.margin:>8.3f}")
    return {"optima": optima, "accuracy": accuracy, "support_vectors": len(vectors)}
