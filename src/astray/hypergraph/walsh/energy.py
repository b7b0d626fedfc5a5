"""The energy W_u under a prefix u, for all the prefixes some levels below a node at once.

With S_z = Σ (−1)^(u·x) over the rows whose other columns are z, the power of u is T_u = Σ_z S_z², and
W_u = 2⁻ᵏ T_u/n². A power is a whole number, and the mean of its two children's.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from astray.arrays import Floats, Ints
from astray.hypergraph.walsh.bits import sign, transform, transform_steps
from astray.kernels import even_slices, in_threads, kernel, vector_kernel


@dataclass(frozen=True, eq=False)
class Sample:
    """The distinct packed rows in ascending order, so that those with one suffix are neighbours."""

    rows: Ints
    counts: Floats
    width: int
    size: float

    @classmethod
    def of(cls, rows: Ints, width: int, weights: Floats | None = None) -> Sample:
        """The sample of these packed rows."""
        if weights is None:
            rows, copies = np.unique(rows, return_counts=True)
            counts = copies.astype(np.float64)
        else:
            rows, places = np.unique(rows, return_inverse=True)
            counts = np.bincount(places, weights).astype(np.float64)
        return cls(rows, counts, width, float(counts.sum()))

    @cached_property
    def collisions(self) -> tuple[Floats, Floats]:
        """For each level, the pairs of rows that share a suffix, and the pairs of distinct rows that do."""
        pairs = np.zeros((2, self.width + 1))
        _collide(self.rows, np.append(0, np.cumsum(self.counts)), pairs)
        return np.maximum(pairs[0] - self.size, 0) / 2, (pairs[1] - len(self.rows)) / 2

    def energy(self, node: int, level: int, *, debias: bool) -> float:
        """W_u for the prefix of `level` bits. Debiased, it leaves out each row's pair with itself.

        >>> Sample.of(np.array([0, 3]), 2).energy(1, 1, debias=False)  # θ is 0 for 10, and 1/2 for 11.
        0.25
        """
        power, n = float(self.below(np.array([node]), level, 0)[0, 0]), self.size
        power = power**2 if level == self.width else power
        return ((power - n) / (n * (n - 1)) if debias and n > 1 else power / n**2) / 2.0**level

    def below(self, nodes: Ints, level: int, depth: int, steps: float = 1.0) -> Floats:
        """A row for each node, with the power of every prefix `depth` levels down; for whole sets, S itself.

        The place in the row is the prefix's further bits. `steps` is about what one node costs.
        """
        if level + depth == self.width:
            tables = np.zeros((len(nodes), 1 << depth))
            arguments = nodes, self.rows, self.counts, self._groups(level), level, tables
            in_threads(_leaves, even_slices(len(nodes), steps), *arguments)
            return tables
        shares = 1 if len(nodes) > 1 else len(even_slices(1, steps)) - 1
        tables = np.zeros((len(nodes) * shares, 1 << depth))
        places = (self.rows >> level & (1 << depth) - 1).astype(np.uint32)
        sample = self.rows, self.counts, places, self._groups(level + depth)
        slices = even_slices(len(tables), steps / shares)
        in_threads(_inner, slices, nodes, shares, *sample, float(transform_steps(depth)), tables)
        return tables if shares == 1 else tables.sum(axis=0, keepdims=True)

    def _groups(self, level: int) -> Ints:
        """The bounds of the runs of rows that share a suffix."""
        suffixes = self.rows >> level
        return np.flatnonzero(np.concatenate([[True], suffixes[1:] != suffixes[:-1], [True]]))


@kernel
def _collide(rows: Ints, before: Floats, squares: Floats) -> None:
    opened = np.zeros(squares.shape[1], np.int64)
    for row in range(1, len(rows) + 1):
        differing = rows[row] ^ rows[row - 1] if row < len(rows) else -1
        for level in range(len(opened)):
            if not differing >> level:
                break
            squares[0, level] += (before[row] - before[opened[level]]) ** 2
            squares[1, level] += (row - opened[level]) ** 2
            opened[level] = row


@vector_kernel
def _leaves(
    start: int, stop: int, nodes: Ints, rows: Ints, counts: Floats, bounds: Ints, level: int, tables: Floats
) -> None:
    for item in range(start, stop):
        node = nodes[item]
        for group in range(len(bounds) - 1):
            total = 0.0
            for row in range(np.uint64(bounds[group]), np.uint64(bounds[group + 1])):
                total += counts[row] * sign(rows[row] & node)
            tables[item, rows[bounds[group]] >> level] = total
        transform(tables[item])


@kernel
def _inner(
    start: int,
    stop: int,
    nodes: Ints,
    shares: int,
    rows: Ints,
    counts: Floats,
    places: Ints,
    bounds: Ints,
    steps: float,
    tables: Floats,
) -> None:
    """A large group is transformed and squared. The small ones share one transform of their pairs."""
    signed = np.empty(len(rows))
    for item in range(start, stop):
        node, table, pairs, alone = nodes[item // shares], tables[item], np.zeros(tables.shape[1]), 0.0
        for row in range(len(rows)):
            signed[row] = counts[row] * sign(rows[row] & node)
        for group in range(item % shares, len(bounds) - 1, shares):
            first, last = bounds[group], bounds[group + 1]
            if (last - first) * (last - first - 1) > 2 * steps:
                _add_squares(places[first:last], signed[first:last], table)
            else:
                alone += _add_pairs(places[first:last], signed[first:last], pairs)
        transform(pairs)
        for place in range(len(table)):
            table[place] += alone + 2 * pairs[place]


@kernel
def _add_squares(places: Ints, signed: Floats, table: Floats) -> None:
    sums = np.zeros(len(table))
    for row in range(len(places)):
        sums[places[row]] += signed[row]
    transform(sums)
    for place in range(len(table)):
        table[place] += sums[place] * sums[place]


@kernel
def _add_pairs(places: Ints, signed: Floats, pairs: Floats) -> float:
    """Add each pair's product where the two rows differ, and give the sum of the rows' own squares."""
    alone = 0.0
    for i in range(len(places)):
        place, value = places[i], signed[i]
        alone += value * value
        for j in range(i):
            pairs[np.uint64(place ^ places[j])] += value * signed[j]
    return alone
