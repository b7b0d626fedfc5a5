"""Exact tests on the 2 × ... × 2 table of a set of routers. A cell's number has a bit for each router."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import combinations

import numpy as np

from astray.arrays import Floats
from astray.kernels import kernel


@kernel
def log_chance(both: float, first: float, second: float, size: float) -> float:
    """ln of the hypergeometric chance that subsets of `first` and `second` among `size` share `both`."""
    ways = math.lgamma(first + 1) + math.lgamma(size - first + 1) - math.lgamma(size + 1)
    ways += math.lgamma(second + 1) + math.lgamma(size - second + 1)
    cells = math.lgamma(both + 1) + math.lgamma(first - both + 1) + math.lgamma(second - both + 1)
    return ways - cells - math.lgamma(size - first - second + both + 1)


@kernel
def _fisher(boths: Floats, firsts: Floats, seconds: Floats, sizes: Floats, log_p: Floats) -> None:
    for test in range(len(log_p)):
        both, first, second, size = boths[test], firsts[test], seconds[test], sizes[test]
        if both * size < first * second:  # The complement of one subset makes the lower tail the upper.
            both, second = first - both, size - second
        log_p[test], tail, term = log_chance(both, first, second, size), 1.0, 1.0
        while term > 1e-15 * tail:
            term *= (first - both) * (second - both) / (both + 1) / (size - first - second + both + 1)
            tail, both = tail + term, both + 1
        log_p[test] = min(0.0, log_p[test] + math.log(2 * tail))


def fisher(both: Floats, first: Floats, second: Floats, size: Floats | float) -> Floats:
    """ln p of Fisher's exact test, from the sizes of two subsets and their overlap. The tail is doubled.

    >>> four = np.array([4.0])
    >>> (70 * np.exp(fisher(four, four, four, 8))).round(6).tolist()  # The lady tasting tea: 2 in 70.
    [2.0]
    """
    boths, firsts, seconds, sizes = np.array(np.broadcast_arrays(both, first, second, size), np.float64)
    log_p = np.empty(len(boths))
    _fisher(boths, firsts, seconds, sizes, log_p)
    return log_p


def cells_of(supports: Floats) -> Floats:
    """The tables, from the support of every subset: Möbius inversion.

    >>> cells_of(np.array([[10.0, 4, 3, 1]])).tolist()
    [[4.0, 3.0, 2.0, 1.0]]
    """
    cells = supports.copy()
    for bit in range(supports.shape[1].bit_length() - 1):
        halves = cells.reshape(len(cells), supports.shape[1] >> bit + 1, 2, 1 << bit)
        halves[:, :, 0] -= halves[:, :, 1]
    return cells


def split_test(supports: Floats) -> Floats:
    """ln p against the set's falling into two independent parts: the largest over all ways to split it."""
    whole = supports.shape[1] - 1
    return reduce(np.maximum, (fisher(*supports[:, [whole, a, b, 0]].T) for a, b in _splits(whole)))


def link_test(supports: Floats) -> Floats:
    """ln p against one member's being the only link between two parts, as in a chain or a star."""
    whole, tests = supports.shape[1] - 1, []
    for link in (1 << bit for bit in range(whole.bit_length())):
        for a, b in _splits(whole ^ link):
            subsets = np.array([a | b, a, b, 0])
            present = supports[:, subsets | link]
            either = np.minimum(fisher(*present.T), fisher(*(supports[:, subsets] - present).T))
            tests.append(either + math.log(2))
    return reduce(np.maximum, tests)


def _splits(whole: int) -> Iterator[tuple[int, int]]:
    return ((a, b) for a, b in combinations(range(1, whole), 2) if a ^ b == whole and not a & b)
