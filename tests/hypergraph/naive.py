"""Slow, obvious versions of the mixture and the graphs, on dense rows; and rows drawn from the model."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import logsumexp


def drawn(rows=300, width=40, components=3, pi=0.0, ones=8, on=0.7, off=0.05, seed=0):
    """Sparse rows from the model with a sparse μ, and which of them are anomalous."""
    rng = np.random.default_rng(seed)
    theta = np.full((components, width), off)
    for own in theta:
        own[rng.choice(width, ones, replace=False)] = on
    anomalous = rng.random(rows) < pi
    chances = np.where(anomalous[:, None], theta.mean(), theta[rng.integers(components, size=rows)])
    return sp.csr_array(rng.random((rows, width)) < chances), anomalous


def log_products(X, theta):
    return X @ np.log(theta).T + (1 - X) @ np.log1p(-theta).T


def log_density(X, alpha, theta):
    return logsumexp(log_products(X, theta) + np.log(alpha), axis=1)


def em_step(X, weights, alpha, theta, pi, rate, ones, zeros):
    """The next α, θ and π under a Beta prior of so many ones and zeros, and the objective before the step."""
    joint = log_products(X, theta) + np.log(alpha * (1 - pi))
    odd = (
        log_products(X, np.full((1, X.shape[1]), rate)) + np.log(pi) if pi else np.full((len(X), 1), -np.inf)
    )
    total = logsumexp(np.hstack([joint, odd]), axis=1, keepdims=True)
    shares = np.exp(joint - total) * weights[:, None]
    objective = weights @ total[:, 0] + (ones * np.log(theta) + zeros * np.log1p(-theta)).sum()
    sizes = shares.sum(axis=0)
    theta = (shares.T @ X + ones) / (sizes + ones + zeros)[:, None]
    pi = weights @ np.exp(odd - total)[:, 0] / weights.sum()
    return sizes / sizes.sum(), theta, pi, objective / weights.sum()


def left_out(X, shares, row, gone, ones, zeros):
    """α and θ counted afresh, with that much less of one row."""
    shares = shares.copy()
    shares[row] *= 1 - gone
    sizes = shares.sum(axis=0) + 1e-300
    return sizes / sizes.sum(), (shares.T @ X + ones) / (sizes + ones + zeros)[:, None]


def distances(X, power):
    return (X[:, None] != X[None]).sum(axis=2) ** (power / 2)


def knn_length(X, k, power):
    return np.sort(distances(X, power), axis=1)[:, 1 : k + 1].sum()


def tree_length(X, power):
    """SciPy takes a length of 0 for no edge, so every edge is made 1 longer."""
    return minimum_spanning_tree(distances(X, power) + 1).sum() - (len(X) - 1)
