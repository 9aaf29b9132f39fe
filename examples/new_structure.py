"""A new structure from its inequalities: a rota in which nobody works two days running."""

import cvxpy as cp
import numpy as np

from maxmargin import StructuredSVM
from structures import Polytope


def rota(x):  # x[day, person] describes giving that day to that person
    z = cp.Variable(x.shape[:2])
    return Polytope.from_cvxpy(z, {"staffed": cp.sum(z, axis=1) == 1, "rest": z[1:] + z[:-1] <= 1})


# Past rotas, made by a planner whose preferences we want to learn. Weeks differ in size.
rng = np.random.default_rng(0)
preferences = np.array([2.0, -1.0, 0.5, 0.0])
X = [rng.normal(size=(rng.integers(5, 8), rng.integers(3, 5), 4)) for _ in range(150)]
noisy = [x @ preferences + 0.3 * rng.normal(size=x.shape[:2]) for x in X]
Y = [rota(x).decode(rota(x).argmax(scores)) for x, scores in zip(X, noisy, strict=True)]

model = StructuredSVM(rota, C=0.1).fit(X[:100], Y[:100])
print(f"The optimum lies between {model.dual_:.3f} and {model.primal_:.3f}.")
print("Learnt preferences:", (2 * model.coef_ / model.coef_[0]).round(2), "True:", preferences)

predicted = model.predict(X[100:])
right = np.concatenate([(p * y).sum(axis=1) for p, y in zip(predicted, Y[100:], strict=True)])
print(f"On new weeks, {right.mean():.0%} of days go to the planner's choice.")
print("The first of them, as days by people:", predicted[0], sep="\n")
