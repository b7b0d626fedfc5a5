"""Sparse independent routers, with a few planted interactions."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def independent_routers(routes: int, frequencies: Any, random_state: Any = 0) -> sp.csr_array[Any]:
    """A 0/1 matrix whose columns are independent, each with its own chance of a one."""
    rng = np.random.default_rng(random_state)
    columns = [rng.choice(routes, count, replace=False) for count in rng.binomial(routes, frequencies)]
    indptr = np.cumsum([0, *map(len, columns)])
    ones = np.ones(indptr[-1], np.int8)
    return sp.csc_array((ones, np.concatenate(columns), indptr), shape=(routes, len(columns))).tocsr()


def planted_interactions(
    routes: int = 20_000,
    routers: int = 1000,
    frequency: float = 0.01,
    share: float = 0.01,
    random_state: Any = 0,
) -> tuple[sp.csr_array[Any], list[set[int]]]:
    """A 0/1 matrix, and the sets of columns that interact.

    Sets of two, three and four routers are each added whole to a `share` of the routes. The last set is an
    exclusive-or: three routers of frequency 1/2, any two of them independent.

    >>> [len(columns) for columns in planted_interactions(100, 20)[1]]
    [2, 3, 4, 3]
    """
    rng = np.random.default_rng(random_state)
    *sets, parity = np.split(rng.choice(routers, 12, replace=False), [2, 5, 9])
    frequencies = np.full(routers, frequency)
    frequencies[parity] = 0
    first, second = rng.random((2, routes)) < 0.5
    crossing = dict(zip(parity, (first, second, first ^ second), strict=True))
    for columns in sets:
        crossing |= dict.fromkeys(columns, rng.random(routes) < share)
    which, rows = np.nonzero(list(crossing.values()))
    added = sp.csr_array(
        (np.ones(len(rows), np.int8), (rows, np.array([*crossing])[which])), (routes, routers)
    )
    matrix = (independent_routers(routes, frequencies, rng) + added > 0).astype(np.int8)
    return matrix, [set(columns.tolist()) for columns in (*sets, parity)]
