"""Each alpha lies between 0 and C, as in the binary SVM."""

import cvxpy as cp


def solve(d, loss, C):
    alpha = cp.Variable(loss.shape, nonneg=True)
    w = sum(alpha[i] @ d[i] for i in range(len(d)))
    objective = cp.sum(cp.multiply(alpha, loss)) - cp.sum_squares(w) / 2
    cp.Problem(cp.Maximize(objective), [alpha <= C]).solve(cp.CLARABEL)
    return alpha.value
