"""Exact Hamming distances among sparse rows, one row against all at a time, through an inverted index."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints
from astray.hypergraph.rows import Rows
from astray.kernels import even_slices, in_threads, kernel

_FAR = 2**30
# The rows' lengths; then the rows that hold each column, in CSR form, with none for a never-seen column.
Index = tuple[Ints, Ints, Ints]


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Distinct rows with their numbers of copies. An edge's length is its Euclidean length to `power`."""

    rows: Rows
    copies: Ints
    power: float
    index: Index

    @classmethod
    def of(cls, rows: Rows, copies: Ints, power: float) -> Neighbours:
        """The rows, indexed."""
        columns = rows.matrix(np.bool_).tocsc()
        indptr = np.append(columns.indptr, columns.indptr[-1]).astype(np.int64)
        return cls(
            rows, copies, power, (rows.lengths.astype(np.int32), indptr, columns.indices.astype(np.int32))
        )

    def length(self, hamming: Ints) -> Floats:
        """The lengths of edges between rows that differ in so many columns."""
        return np.asarray(hamming ** (self.power / 2))

    def nearest(self, queries: Rows, count: int) -> tuple[Ints, Ints]:
        """The Hamming distances to each query's `count` nearest copies, ascending, and its nearest row."""
        found, closest = np.full((len(queries), count), _FAR, np.int32), np.zeros(len(queries), np.int64)
        bounds = even_slices(len(queries), len(self.rows))
        in_threads(_nearest, bounds, queries.indptr, queries.indices, self.index, self.copies, found, closest)
        return found, closest

    def savings(self, queries: Rows, reach: Ints) -> Floats:
        """For each query, the length saved if each copy swaps an edge of its `reach` for a shorter one."""
        saved = np.zeros(len(queries))
        lengths = self.length(np.arange(reach.max() + 1))
        rest = self.index, self.copies, np.ascontiguousarray(reach), lengths, saved
        in_threads(
            _savings, even_slices(len(queries), len(self.rows)), queries.indptr, queries.indices, *rest
        )
        return saved

    def spanning_tree(self, root: int) -> tuple[Ints, Ints]:
        """Each row's parent in a minimum spanning tree (Prim), and its Hamming distance to that parent."""
        return _prim(self.rows.indptr, self.rows.indices, self.index, root)


@kernel
def _distances(indptr: Ints, indices: Ints, row: int, index: Index, out: Ints) -> None:
    lengths, starts, holders = index
    own = indptr[row + 1] - indptr[row]
    for other in range(len(lengths)):
        out[other] = lengths[other] + own
    for entry in range(indptr[row], indptr[row + 1]):
        for place in range(starts[indices[entry]], starts[indices[entry] + 1]):
            out[np.uint64(holders[np.uint64(place)])] -= 2


@kernel
def _nearest(
    start: int, stop: int, indptr: Ints, indices: Ints, index: Index, copies: Ints, found: Ints, closest: Ints
) -> None:
    distances = np.empty(len(copies), np.int32)
    for row in range(start, stop):
        _distances(indptr, indices, row, index, distances)
        best, worst = found[row], _FAR
        for other in range(len(copies)):
            distance = distances[other]
            if distance >= worst:
                continue
            if distance < best[0]:
                closest[row] = other
            for _ in range(min(copies[other], len(best))):
                place = len(best) - 1
                if distance < best[place]:
                    while place > 0 and best[place - 1] > distance:
                        best[place] = best[place - 1]
                        place -= 1
                    best[place] = distance
            worst = best[-1]


@kernel
def _savings(
    start: int,
    stop: int,
    indptr: Ints,
    indices: Ints,
    index: Index,
    copies: Ints,
    reach: Ints,
    lengths: Floats,
    saved: Floats,
) -> None:
    distances = np.empty(len(copies), np.int32)
    for row in range(start, stop):
        _distances(indptr, indices, row, index, distances)
        for other in range(len(copies)):
            if distances[other] < reach[other]:
                saved[row] += copies[other] * (lengths[reach[other]] - lengths[distances[other]])


@kernel
def _prim(indptr: Ints, indices: Ints, index: Index, root: int) -> tuple[Ints, Ints]:
    size = len(indptr) - 1
    parents, edges = np.full(size, root, np.int32), np.full(size, 0, np.int32)
    # A row in the tree has the gap −1: no distance is less, and as an unsigned number it is the largest.
    gaps, distances = np.full(size, _FAR, np.int32), np.empty(size, np.int32)
    row = root
    for _ in range(size - 1):
        gaps[row] = -1
        _distances(indptr, indices, row, index, distances)
        least = np.uint32(_FAR)
        for other in range(size):
            closer = distances[other] < gaps[other]
            parents[other] = row if closer else parents[other]
            gaps[other] = distances[other] if closer else gaps[other]
            least = min(least, np.uint32(gaps[other]))
        row = 0
        while gaps[row] != least:
            row += 1
        edges[row] = least
    return parents, edges
