"""The strongest significant sets of routers in the biased basis, Π (x_j − m_j)/√(m_j (1 − m_j))."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from astray.arrays import Floats, Ints
from astray.hypergraph.constellations.exact import cells_of, fisher, link_test, split_test
from astray.hypergraph.constellations.search import Lattice
from astray.hypergraph.constellations.table import Table

HIGHEST_ORDER = 4
# Of each order, so many of the strongest are tested and held, or ten for each that is asked for.
_POOL = 1000
_AT_ONCE = 2000
_LEAST_Z = 3


@dataclass(frozen=True)
class Interaction:
    columns: tuple[int, ...]
    """A single column stands for routers that always occur together."""
    cells: tuple[float, ...]
    """The routes with each pattern of the columns, which has a bit for each."""
    coefficient: float
    strength: float
    log_p: float
    """Adjusted for all the candidates."""


def strongest(
    table: Table, top: int, alpha: float, max_order: int
) -> tuple[list[Interaction], dict[int, int]]:
    """The strongest sets, `top` or more if there are; and for each order, the least support of a part."""
    pool, lattice, floors = max(_POOL, 10 * top), Lattice(table), {}
    found = _ranked(_twins(table, alpha, max_order))[:pool]
    for order in range(2, max_order + 1):
        bar = found[pool - 1].strength if len(found) >= pool else 0.0
        # A rare set's strength is about the root of its share of the routes.
        columns, supports, tests = lattice.grow(math.ceil(table.size * bar**2 / 2), alpha / max_order)
        found = _ranked(
            found + _significant(columns, supports, tests + math.log(max_order), alpha, pool, bar)
        )
        floors[order] = int(lattice.levels[-1].least)
    return _without_parts(found, alpha), floors


def coefficients(supports: Floats) -> tuple[Floats, Floats]:
    """Each set's coefficient, and its strength: |coefficient| over its root mean square, if that is above 1.

    >>> [part.tolist() for part in coefficients(np.array([[4.0, 2, 2, 1, 2, 1, 1, 0]]))]  # exclusive-or
    [[-1.0], [1.0]]
    """
    shares, basis = cells_of(supports) / supports[:, :1], np.ones((len(supports), 1))
    for bit in range(supports.shape[1].bit_length() - 1):
        odds = np.sqrt(supports[:, [1 << bit]] / (supports[:, :1] - supports[:, [1 << bit]]))
        basis = np.hstack([-odds * basis, basis / odds])
    means = (shares * basis).sum(axis=1)
    return means, np.abs(means) / np.sqrt(np.maximum(1, (shares * basis**2).sum(axis=1)))


def _ranked(found: list[Interaction]) -> list[Interaction]:
    return sorted(found, key=lambda one: (-round(one.strength, 12), one.columns))


def _twins(table: Table, alpha: float, orders: int) -> list[Interaction]:
    """Each group of routers that always occur together, judged as two of them would be."""
    columns = np.flatnonzero((table.members > 1) & (table.supports < table.size))
    supports, size = table.supports[columns], table.size
    tests = math.log(orders * max(1, math.comb(len(table.group_of), 2)))
    log_p = fisher(supports, supports, supports, size) + tests
    strengths = coefficients(np.column_stack([np.full(len(columns), size), supports, supports, supports]))[1]
    return [
        Interaction((int(columns[i]),), (size - supports[i], supports[i]), 1.0, strengths[i], log_p[i])
        for i in np.flatnonzero(log_p <= math.log(alpha))
    ]


def _significant(
    columns: Ints, supports: Floats, tests: float, alpha: float, pool: int, bar: float
) -> list[Interaction]:
    """The strongest of these candidates that pass every test."""
    pieces = np.split(supports, range(100_000, len(supports), 100_000))
    means, strengths = np.hstack([coefficients(piece) for piece in pieces])
    wanted = np.flatnonzero((strengths >= bar) & (np.abs(means) * np.sqrt(supports[:, 0]) > _LEAST_Z))
    wanted = wanted[np.lexsort((*columns[wanted].T, -strengths[wanted].round(12)))]
    found: list[Interaction] = []
    for start in range(0, min(len(wanted), 50 * pool), _AT_ONCE):
        chosen = wanted[start : start + _AT_ONCE]
        log_p = split_test(supports[chosen]) + tests
        chosen, log_p = chosen[passed := log_p <= math.log(alpha)], log_p[passed]
        if columns.shape[1] > 2:
            passed = link_test(supports[chosen]) <= math.log(alpha / len(wanted))
            chosen, log_p = chosen[passed], log_p[passed]
        found += [
            Interaction(tuple(columns[at].tolist()), tuple(cells), means[at], strengths[at], chance)
            for at, cells, chance in zip(chosen, cells_of(supports[chosen]).tolist(), log_p, strict=True)
        ]
        if len(found) >= pool:
            break
    return found[:pool]


def _without_parts(found: list[Interaction], alpha: float) -> list[Interaction]:
    """Leave out a set that shows only because a larger one does: it vanishes where the others are absent."""
    known, hidden = {one.columns for one in found}, set()
    for order in range(2, HIGHEST_ORDER):
        parts, tables = [], []
        for whole in (one for one in found if len(one.columns) > order):
            for bits in combinations(range(len(whole.columns)), order):
                if (part := tuple(whole.columns[bit] for bit in bits)) in known:
                    parts.append(part)
                    tables.append([whole.cells[cell] for cell in _cells_within(bits)])
        if parts:
            inside = np.arange(1 << order)
            supports = np.array(tables) @ (inside[:, None] & inside == inside)
            explained = split_test(supports) > math.log(alpha / len(parts))
            hidden |= {part for part, gone in zip(parts, explained, strict=True) if gone}
    return [one for one in found if one.columns not in hidden]


def _cells_within(bits: tuple[int, ...]) -> list[int]:
    cells = [0]
    for bit in bits:
        cells += [cell | 1 << bit for cell in cells]
    return cells
