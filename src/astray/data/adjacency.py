"""Edges to sorted CSR arrays. No kernel is used, so that reading a small graph does not start Numba."""

from typing import Any

import numpy as np
import scipy

from astray.arrays import Floats, Ints
from astray.errors import InputError

Adjacency = tuple[Ints, Ints, Floats]
# A sum this small against its terms, such as 0.3 − 0.1 − 0.2, is a rounding error.
_REMAINDER = 1e-14


def checked_weights(weights: Any, *, signed: bool) -> Floats:
    """The weights as finite floats, none negative unless `signed`."""
    try:
        if np.iscomplexobj(weights):
            raise TypeError("it is complex")
        values = np.asarray(weights, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"An edge's weight is not a real number: {error}.") from None
    lowest, highest = values.min(initial=0), values.max(initial=0)
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError("An edge's weight is NaN or infinite. Leave such edges out, or give them a weight.")
    if lowest < 0 and not signed:
        raise InputError("An edge's weight is negative. Pass --signed (signed=True) for a signed graph.")
    return values


def unweighted(rows: Ints, columns: Ints, nodes: int, *, directed: bool) -> Adjacency:
    """Each distinct link once, with weight 1."""
    # Both ends in one 64-bit number, as NumPy sorts those with SIMD.
    ends = np.empty((1 if directed else 2, len(rows), 2), "<i4")
    ends[0, :, 1], ends[0, :, 0] = rows, columns
    if not directed:
        ends[1, :, 1], ends[1, :, 0] = columns, rows
    pairs = ends.reshape(-1, 2)
    links = pairs.view("<i8")[:, 0]
    links.sort()
    keep = pairs[:, 0] != pairs[:, 1]
    keep[1:] &= links[1:] != links[:-1]
    indices = pairs[:, 0][keep]
    indptr = np.searchsorted(links, np.arange(nodes + 1, dtype=np.int64) << 32)
    del ends, pairs, links
    indptr -= np.searchsorted(np.flatnonzero(~keep), indptr)
    return indptr, indices, np.ones(len(indices))


def weighted(rows: Ints, columns: Ints, weights: Floats, nodes: int, *, directed: bool) -> Adjacency:
    """Each distinct link once, with the sum of its weights."""
    rows, columns = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    if not directed:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    weights = np.where(rows == columns, 0.0, weights)
    matrix = scipy.sparse.csr_array((weights, (rows, columns)), shape=(nodes, nodes))
    if not np.isfinite(matrix.data).all():
        raise InputError("The weights of a repeated edge add up to infinity. Scale the weights down.")
    if matrix.nnz < len(weights) and weights.min() < 0:
        sizes = scipy.sparse.csr_array((np.abs(weights) * _REMAINDER, (rows, columns)), shape=matrix.shape)
        matrix.data[np.abs(matrix.data) <= sizes.data] = 0
    del rows, columns, weights
    matrix.eliminate_zeros()
    return of_matrix(matrix if directed else matrix + matrix.T)


def of_matrix(matrix: Any) -> Adjacency:
    """The arrays of a SciPy CSR matrix with sorted rows, in the types that kernels are compiled for."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data


def square_matrix(matrix: Any, *, signed: bool) -> Any:
    """A checked CSR copy of a SciPy or NumPy adjacency matrix, without its diagonal and its zeros."""
    if not scipy.sparse.issparse(matrix):
        matrix = checked_weights(matrix, signed=True)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix is square, and this one has the shape {matrix.shape}. "
            "For a list of edges, use Graph.from_edges."
        )
    copy = scipy.sparse.csr_array(matrix, copy=True)
    copy.data = checked_weights(copy.data, signed=signed)
    copy.sum_duplicates()
    if copy.diagonal().any():
        copy.data[copy.indices == np.repeat(np.arange(copy.shape[0]), np.diff(copy.indptr))] = 0
    copy.eliminate_zeros()
    return copy


def without_direction(matrix: Any) -> Any:
    """A symmetric CSR matrix as it is. Else the two directions add up, or if all weights are 1, unite."""
    mirror = matrix.T.tocsr()
    if all(map(np.array_equal, of_matrix(matrix), of_matrix(mirror))):
        return matrix
    return matrix.maximum(mirror) if (matrix.data == 1).all() else matrix + mirror
