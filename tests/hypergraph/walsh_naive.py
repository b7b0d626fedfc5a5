"""The Walsh estimator as the slides state it."""

import numpy as np


def cube(width):
    return np.arange(1 << width)[:, None] >> np.arange(width) & 1


def amplitudes(table):
    """All 2^p means of (−1)^(s·x), by one 2 × 2 transform along each axis of the histogram."""
    width = table.shape[1]
    sums = np.bincount(table @ (1 << np.arange(width)), minlength=1 << width).reshape((2,) * width)
    for axis in range(width):
        sums = np.moveaxis(np.tensordot([[1, 1], [1, -1]], sums, (1, axis)), 0, axis)
    return sums.ravel() / len(table)


def pairwise_energy(table, prefix, debias=False):
    level, n = len(prefix), len(table)
    signs = (-1.0) ** (table[:, :level] @ np.array(prefix, int))
    pairs = np.outer(signs, signs) * (table[:, None, level:] == table[:, level:]).all(axis=2)
    return (pairs[~np.eye(n, dtype=bool)] if debias else pairs).mean() / 2**level


def descend(table, keep, limits):
    """The kept sets and the prefixes judged, one level at a time. `limits` are powers, by level."""
    squares, width = (amplitudes(table) * len(table)).round() ** 2, table.shape[1]
    alive, judged = [0], 0
    for level in range(1, width + 1):
        children = alive + [node | 1 << level - 1 for node in alive]
        judged += len(children)
        alive = [node for node in children if not node or squares[node :: 1 << level].mean() >= limits[level]]
    return {node for node in alive if not node or (squares[node] ** 0.5 / len(table)) ** 2 >= keep}, judged
