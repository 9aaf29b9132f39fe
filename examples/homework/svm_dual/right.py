"""The alphas of each example share C, because its outputs share one slack."""

import cvxpy as cp


def solve(d, loss, C):
    alpha = cp.Variable(loss.shape, nonneg=True)
    w = sum(alpha[i] @ d[i] for i in range(len(d)))
    objective = cp.sum(cp.multiply(alpha, loss)) - cp.sum_squares(w) / 2
    cp.Problem(cp.Maximize(objective), [cp.sum(alpha, axis=1) == C]).solve(cp.CLARABEL)
    return alpha.value
