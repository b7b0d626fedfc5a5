"""Candidate sets, one order after another: a frequent set (the base) and one commoner column.

The added column need not ever occur with the base, so the three routers of an exclusive-or are a candidate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.hypergraph.constellations.exact import log_chance
from astray.hypergraph.constellations.table import Table
from astray.kernels import in_threads, kernel, row_slices

LEAST_SUPPORT = 3
# The bounds on each order: steps of counting, places in routes that are held, and sets that are held.
MOST_STEPS, MOST_PLACES, MOST_SETS = 400_000_000, 20_000_000, 2_000_000
_BASE, _COLUMN, _SUPPORT, _PLACES, _STEPS, _ODD = range(6)


@dataclass(frozen=True, eq=False)
class Bases:
    """The sets of one order that are in at least `least` routes, each with its rarest column first."""

    columns: Ints
    supports: Floats
    least: float
    keys: Ints
    """Ascending: the place of the set without its last column, times the table's width, plus that column."""
    indptr: Ints
    places: Ints
    """For each route with the set, the entry of its last column. Commoner columns stand before it."""


class Lattice:
    """The bases found so far, from the empty set up."""

    def __init__(self, table: Table) -> None:
        self.table, self.width = table, table.matrix.shape[1]
        indptr, self.indices = table.matrix.indptr.astype(np.int32), table.matrix.indices.astype(np.int32)
        lengths = np.diff(indptr)
        # For each entry, where its row starts and what it weighs. The empty set stands past each row's end.
        self.starts, self.weights = np.repeat(indptr[:-1], lengths), np.repeat(table.counts, lengths)
        self.levels: list[Bases] = []
        self.found = np.zeros((self.width, 6))
        self.found[:, _COLUMN], self.found[:, _SUPPORT] = np.arange(self.width), table.supports
        self.found[:, _PLACES] = np.bincount(self.indices, minlength=self.width)
        self.found[:, _STEPS] = np.bincount(
            self.indices, np.arange(len(self.starts)) - self.starts, self.width
        )

    def grow(self, least: float, alpha: float) -> tuple[Ints, Floats, float]:
        """The next order's sets that may be significant, the support of each subset, and ln of the tests."""
        order, least = (
            len(self.levels) + 2,
            max(least, self.levels[-1].least if self.levels else LEAST_SUPPORT),
        )
        while True:
            bases = self._bases(least)
            tests = math.log(max(1, min(math.comb(self.width, order), len(bases.keys) * self.width)))
            if (found := self._extend(bases, math.log(alpha) - tests)) is not None:
                break
            least = math.ceil(1.5 * bases.least)
        self.levels.append(bases)
        self.found, odd = found, found[found[:, _ODD] > 0]
        columns = self._columns(odd)
        supports = self._subset_supports(columns, odd[:, _SUPPORT])
        known = ~np.isnan(supports).any(axis=1)
        return columns[known], supports[known], tests

    def _columns(self, found: Floats) -> Ints:
        base, last = found[:, _BASE].astype(np.int64), found[:, [_COLUMN]].astype(np.int64)
        return np.hstack([self.levels[-1].columns[base], last]) if self.levels else last

    def _bases(self, least: float) -> Bases:
        """The frequent sets among those last counted. `least` rises until they are within the bounds."""
        found = self.found[(self.found[:, _SUPPORT] >= least) & (self.found[:, _SUPPORT] < self.table.size)]
        falling = np.argsort(-found[:, _SUPPORT])
        over = found[falling, _STEPS].cumsum() > MOST_STEPS
        over |= found[falling, _PLACES].cumsum() > MOST_PLACES
        if over.any():
            return self._bases(found[falling[over.argmax()], _SUPPORT] + 1)
        keys = (found[:, _BASE] * self.width + found[:, _COLUMN]).astype(np.int64)
        found, keys = found[order := np.argsort(keys)], keys[order]
        indptr = np.append(0, found[:, _PLACES].cumsum()).astype(np.int64)
        if self.levels:
            places, parents = np.empty(indptr[-1], np.int32), self.levels[-1]
            routes = parents.indptr, parents.places, self.starts, self.indices
            _deliver(keys, self.width, *routes, indptr, places)
        else:
            entries = self.table.matrix.copy()
            entries.data = np.arange(len(self.indices), dtype=np.int32)
            places = entries.tocsc()[:, keys].data
        return Bases(self._columns(found), found[:, _SUPPORT].copy(), least, keys, indptr, places)

    def _extend(self, bases: Bases, level: float) -> Floats | None:
        """A row for each base and column that is frequent or odd, or None if there are too many."""
        table, last = self.table, np.ascontiguousarray(bases.columns[:, -1])
        routes = bases.indptr, bases.places, self.starts, self.indices, self.weights
        limits = float(bases.least), level, MOST_SETS
        slices = row_slices(bases.indptr, 10)
        parts = in_threads(_count, slices, last, bases.supports, *routes, table.supports, table.size, *limits)
        return np.concatenate(parts) if sum(map(len, parts)) < MOST_SETS else None

    def _subset_supports(self, columns: Ints, own: Floats) -> Floats:
        """The support of every subset of each set, or NaN where it is no base."""
        order = columns.shape[1]
        supports, places = np.full((len(columns), 1 << order), np.nan), {0: np.zeros(len(columns), np.int64)}
        supports[:, 0], supports[:, -1] = self.table.size, own
        for subset in range(1, (1 << order) - 1 if len(columns) else 0):
            bases, last = self.levels[subset.bit_count() - 1], subset.bit_length() - 1
            keys = places[subset ^ 1 << last] * self.width + columns[:, last]
            at = places[subset] = np.minimum(np.searchsorted(bases.keys, keys), len(bases.keys) - 1)
            supports[:, subset] = np.where(bases.keys[at] == keys, bases.supports[at], np.nan)
        return supports


@kernel
def _deliver(
    keys: Ints,
    width: int,
    parents: Ints,
    before: Ints,
    starts: Ints,
    indices: Ints,
    indptr: Ints,
    places: Ints,
) -> None:
    """The places of each new base, from those of its parent."""
    free, first = np.zeros(width, np.int64), 0
    while first < len(keys):
        parent, last = keys[first] // width, first
        while last < len(keys) and keys[last] // width == parent:
            free[keys[last] % width] = indptr[last] + 1
            last += 1
        for place in before[parents[parent] : parents[parent + 1]]:
            for entry in range(starts[place], place):
                if free[indices[entry]]:
                    places[free[indices[entry]] - 1] = entry
                    free[indices[entry]] += 1
        for base in range(first, last):
            free[keys[base] % width] = 0
        first = last


@kernel
def _count(
    start: int,
    stop: int,
    last: Ints,
    supports: Floats,
    indptr: Ints,
    places: Ints,
    starts: Ints,
    indices: Ints,
    weights: Floats,
    totals: Floats,
    size: float,
    least: float,
    level: float,
    most: int,
) -> Array:
    found, count = np.empty((most, 6)), 0
    sums, seen = np.zeros((len(totals), 3)), np.empty(len(totals), np.int32)
    for base in range(start, stop):
        support, common = supports[base], 0
        # These columns are so common that never to meet the base would be odd.
        while common < last[base] and support * totals[common] > -level * (size - support - totals[common]):
            seen[common] = common
            common += 1
        met = common
        for place in places[indptr[base] : indptr[base + 1]]:
            first, weight = starts[place], weights[place]
            for entry in range(first, place):
                column = np.uint64(indices[np.uint64(entry)])
                if sums[column, 0] == 0 and column >= common:
                    seen[met] = column
                    met += 1
                sums[column, 0] += weight
                sums[column, 1] += 1
                sums[column, 2] += entry - first
        for column in seen[:met]:
            both, expected = sums[column, 0], support * totals[column] / size
            spread = expected * (1 - support / size) * (1 - totals[column] / size)
            far = (both - expected) ** 2 > 4 * spread > 0 and (both >= LEAST_SUPPORT or both < expected)
            odd = far and log_chance(both, support, totals[column], size) <= level
            if (odd or both >= least) and count < most:
                row, count = found[count], count + 1
                row[_BASE], row[_COLUMN], row[_SUPPORT], row[_ODD] = base, column, both, odd
                row[_PLACES], row[_STEPS] = sums[column, 1], sums[column, 2]
            sums[column, 0] = sums[column, 1] = sums[column, 2] = 0
        if count == most:
            break
    return found[:count]
