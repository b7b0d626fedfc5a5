"""Exact tests on the 2 × ... × 2 table of a set of routers. A cell's number has a bit for each router."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from astray.arrays import Floats
from astray.hypergraph.walsh_bits import signs
from astray.kernels import kernel


@kernel
def log_chance(both: float, first: float, second: float, size: float) -> float:
    """ln of the hypergeometric chance that subsets of `first` and `second` among `size` share `both`."""
    ways = math.lgamma(first + 1) + math.lgamma(size - first + 1) - math.lgamma(size + 1)
    ways += math.lgamma(second + 1) + math.lgamma(size - second + 1)
    cells = math.lgamma(both + 1) + math.lgamma(first - both + 1) + math.lgamma(second - both + 1)
    return ways - cells - math.lgamma(size - first - second + both + 1)


@kernel
def _walk(cells: Floats, moves: Floats) -> float:
    """The chance of all tables beyond this one along `moves`, over its own. It stops once it is huge."""
    total, term, step = 0.0, 1.0, 0
    while term > 1e-15 * total and total < 1e30:
        for cell in range(len(cells)):
            term *= 1 / (cells[cell] + step + 1) if moves[cell] > 0 else cells[cell] - step
        total, step = total + term, step + 1
    return total


@kernel
def _tails(tables: Floats, moves: Floats, back: Floats, tails: Floats) -> None:
    for row in range(len(tables)):
        cells = tables[row]
        up, down = _walk(cells, moves), _walk(cells, back)
        tails[0, row] = min(up, down)
        if len(cells) == 4:
            size = cells[0] + cells[1] + cells[2] + cells[3]
            tails[1, row] = log_chance(cells[3], cells[1] + cells[3], cells[2] + cells[3], size)
        else:
            tails[1, row] = -math.log(1 + up + down)


def top_order_test(tables: Floats) -> tuple[Floats, Floats]:
    """ln p of each table, given all its margins of lower order; and whether a more extreme table exists.

    Those margins leave one degree of freedom. This is Fisher's test for two routers and Bartlett's for more,
    with the smaller tail doubled.

    >>> np.exp(top_order_test(np.array([[4.0, 0, 0, 4]]))[0] + np.log(70)).round(6).tolist()  # 2 of 70
    [2.0]
    """
    moves, tails = signs(np.arange(tables.shape[1])), np.empty((2, len(tables)))
    _tails(np.ascontiguousarray(tables, np.float64), moves, -moves, tails)
    return np.minimum(0, tails[1] + np.log1p(tails[0]) + math.log(2)), tails[0] > 0


def fisher(both: Floats, first: Floats, second: Floats, size: Floats | float) -> Floats:
    """ln p of Fisher's two-sided test, from the sizes of two subsets and of their overlap."""
    cells = np.broadcast_arrays(size - first - second + both, first - both, second - both, both)
    return top_order_test(np.column_stack(cells))[0]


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
    return np.max([fisher(*supports[:, [whole, a, b, 0]].T) for a, b in _splits(whole)], axis=0)


def link_test(supports: Floats) -> Floats:
    """ln p against one member's being the only link between two parts, as in a chain or a star."""
    whole, tests = supports.shape[1] - 1, []
    for link in (1 << bit for bit in range(whole.bit_length())):
        for a, b in _splits(whole ^ link):
            subsets = np.array([a | b, a, b, 0])
            present = supports[:, subsets | link]
            either = np.minimum(fisher(*present.T), fisher(*(supports[:, subsets] - present).T))
            tests.append(either + math.log(2))
    return np.max(tests, axis=0)


def _splits(whole: int) -> Iterator[tuple[int, int]]:
    return ((a, b) for a, b in combinations(range(1, whole), 2) if a ^ b == whole and not a & b)
