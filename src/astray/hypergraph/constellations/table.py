"""Routes as distinct sets of routers with their counts, and always-together routers as one column."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from astray.arrays import Floats, Ints, Mask
from astray.data.paths import Paths
from astray.hypergraph.rows import Rows

MOST_ENTRIES = 8_000_000
HELD_OUT = 0.25


@dataclass(frozen=True, eq=False)
class Tally:
    """Distinct sets in order of key, over routers in order of key."""

    rows: Rows
    counts: Ints
    routers: pl.DataFrame
    """The `key`, `label` and `name` of each column."""
    rate: float = 1.0
    """The chance with which each route was taken."""

    @classmethod
    def of(cls, paths: Paths, counts: Ints) -> Tally:
        """The sets of these paths, each taken so many times."""
        routers = pl.DataFrame({"key": paths.keys, "label": paths.labels, "name": paths.names}).sort("key")
        return cls._distinct(Rows.of(paths.incidence, paths.keys), counts, routers)

    @classmethod
    def merged(cls, parts: list[Tally]) -> Tally:
        """The sum of several."""
        routers = pl.concat(part.routers for part in parts).unique("key").sort("key")
        known = routers["key"].to_numpy()
        places = [np.searchsorted(known, part.routers["key"].to_numpy()).astype(np.int32) for part in parts]
        rows = Rows(
            np.cumsum(np.concatenate([[0], *(part.rows.lengths for part in parts)])),
            np.concatenate([moved[part.rows.indices] for part, moved in zip(parts, places, strict=True)]),
            np.concatenate([part.rows.keys for part in parts]),
            len(known),
        )
        return cls._distinct(rows, np.concatenate([part.counts for part in parts]), routers)

    def halved(self, rng: np.random.Generator) -> Tally:
        """Each route kept with chance 1/2."""
        return self._distinct(self.rows, rng.binomial(self.counts, 0.5), self.routers)

    @property
    def entries(self) -> int:
        """A measure of the memory held."""
        return len(self.rows.indices) + len(self.rows)

    @classmethod
    def _distinct(cls, rows: Rows, counts: Ints, routers: pl.DataFrame) -> Tally:
        taken = np.flatnonzero(counts)
        rows, totals, _ = rows.take(taken).collapsed(counts[taken].astype(np.float64))
        used = np.bincount(rows.indices, minlength=rows.width) > 0
        places = np.cumsum(used, dtype=np.int32) - 1
        rows = Rows(rows.indptr, places[rows.indices], rows.keys, int(used.sum()))
        return cls(rows, totals.astype(np.int64), routers.filter(used))


def tally(batches: Iterable[Paths], rng: np.random.Generator, most: int = MOST_ENTRIES) -> Tally:
    """All the routes or, where their distinct sets have over `most` entries, a uniform sample of them."""
    parts: list[Tally] = []
    rate = 1.0

    def settle() -> Tally:
        nonlocal rate
        whole = Tally.merged(parts) if len(parts) > 1 else parts[0]
        while whole.entries > most and len(whole.rows) > 1:
            whole, rate = whole.halved(rng), rate / 2
        return whole

    for paths in batches:
        counts = np.bincount(paths.of_route, minlength=len(paths))
        parts.append(Tally.of(paths, counts if rate == 1 else rng.binomial(counts, rate)))
        if sum(part.entries for part in parts) > 1.5 * most:
            parts = [settle()]
    return replace(settle(), rate=rate)


@dataclass(frozen=True, eq=False)
class Table:
    """Distinct sets by groups of routers that always occur together, the commonest group first."""

    matrix: sp.csr_array[Any]
    counts: Floats
    """The routes with each set."""
    held: Floats
    """How many of those are held out."""
    group_of: Ints
    """The column of each router of the tally."""
    supports: Floats
    """The routes through each column."""

    @classmethod
    def of(cls, sets: Tally, rng: np.random.Generator) -> Table:
        """The table, with a quarter of the routes held out at random."""
        by_router = sets.rows.matrix(np.int8).tocsc()
        supports = np.bincount(sets.rows.indices, np.repeat(sets.counts, sets.rows.lengths), sets.rows.width)
        _, first, group_of = np.unique(Rows.of(by_router.T).keys, return_index=True, return_inverse=True)
        order = np.lexsort((first, -supports[first]))
        matrix = sp.csr_array(by_router[:, first[order]])
        held = rng.binomial(sets.counts, HELD_OUT).astype(np.float64)
        counts = sets.counts.astype(np.float64)
        return cls(
            matrix, counts, held, np.argsort(order)[group_of], supports[first[order]].astype(np.float64)
        )

    @cached_property
    def size(self) -> float:
        """The number of routes."""
        return float(self.counts.sum())

    @cached_property
    def members(self) -> Ints:
        """The number of routers in each column."""
        return np.bincount(self.group_of)

    @cached_property
    def by_column(self) -> sp.csc_array[Any]:
        """The matrix as CSC."""
        return self.matrix.tocsc()

    def rows_with(self, column: int) -> Ints:
        """The sets that hold this column."""
        return self.by_column.indices[self.by_column.indptr[column] : self.by_column.indptr[column + 1]]

    def has(self, column: int) -> Mask:
        """Whether each set holds this column."""
        mask = np.zeros(len(self.counts), np.bool_)
        mask[self.rows_with(column)] = True
        return mask

    def balanced(self, count: int) -> Ints:
        """The columns that are nearest to being in half of the routes."""
        return np.argsort(np.abs(self.supports - self.size / 2), kind="stable")[:count]
