"""From a list of edges to sorted CSR rows, by two counting sorts."""

import numpy as np

from astray.arrays import Floats, Ints
from astray.kernels import kernel


@kernel
def _by_column(
    rows: Ints, columns: Ints, weights: Floats, directed: bool, ends: Ints, found: Ints, values: Floats
) -> None:
    """Gather each column's rows in `found`. `ends`, zero at first, is left with where each column stops."""
    for i in range(len(rows)):
        if rows[i] != columns[i]:
            ends[columns[i] + 1] += 1
            ends[rows[i] + 1] += not directed
    for node in range(1, len(ends)):
        ends[node] += ends[node - 1]
    for i in range(len(rows)):
        row, column = np.uint32(rows[i]), np.uint32(columns[i])
        if row != column:
            for _ in range(1 if directed else 2):
                at = np.uint64(ends[column])
                found[at] = row
                if len(weights):
                    values[at] = weights[i]
                ends[column] += 1
                row, column = column, row


@kernel
def _count_rows(ends: Ints, found: Ints, values: Floats, seen: Ints, indptr: Ints) -> None:
    """Merge the repeats within each column in place, and count what each row will hold."""
    start, kept = 0, 0
    for column in range(len(ends) - 1):
        first = kept
        for at in range(start, ends[column]):
            row = np.uint32(found[at])
            if seen[row] <= first:
                found[kept], seen[row] = row, kept + 1
                if len(values):
                    values[kept] = values[at]
                indptr[row + 1] += 1
                kept += 1
            elif len(values):
                values[seen[row] - 1] += values[at]
        start, ends[column] = ends[column], kept
    for node in range(1, len(indptr)):
        indptr[node] += indptr[node - 1]


@kernel
def _by_row(ends: Ints, found: Ints, values: Floats, places: Ints, indices: Ints, weights: Floats) -> None:
    start = 0
    for column in range(len(ends) - 1):
        for at in range(start, ends[column]):
            row = np.uint32(found[at])
            place = np.uint64(places[row])
            indices[place] = column
            weights[place] = values[at] if len(values) else 1.0
            places[row] += 1
        start = ends[column]


def csr_of_edges(
    rows: Ints, columns: Ints, weights: Floats | None, nodes: int, directed: bool
) -> tuple[Ints, Ints, Floats]:
    """`indptr`, `indices` and weights, with no self-loop and no zero. Repeats add up only if weighted.

    >>> [part.tolist() for part in csr_of_edges(np.array([1, 0, 2]), np.array([0, 1, 2]), None, 3, False)]
    [[0, 1, 2, 2], [1, 0], [1.0, 1.0]]
    """
    rows, columns = (np.require(side, np.int32, "CW") for side in (rows, columns))
    given = np.empty(0) if weights is None else np.require(weights, np.float64, "CW")
    if len(columns) != len(rows) or (weights is not None and len(given) != len(rows)):
        raise ValueError("The sources, targets and weights differ in length.")
    if any(side.view(np.uint32).max() >= nodes for side in (rows, columns) if len(side)):
        raise ValueError("An edge's end is not among the nodes.")
    ways = 1 if directed else 2
    ends, indptr, seen = np.zeros((3, nodes + 1), np.int64)
    found, values = np.empty(ways * len(rows), np.int32), np.empty(ways * len(given))
    _by_column(rows, columns, given, bool(directed), ends, found, values)
    _count_rows(ends, found, values, seen, indptr)
    indices, sums = np.empty(indptr[-1], np.int32), np.empty(indptr[-1])
    _by_row(ends, found, values, indptr.copy(), indices, sums)
    if weights is None or sums.all():
        return indptr.copy(), indices, sums
    kept = np.flatnonzero(sums)
    return np.searchsorted(kept, indptr), indices[kept], sums[kept]
