"""The one-pass methods `degree` and `local`, which are sums over nodes and so split into shares."""

from typing import Any

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.data.adjacency import Adjacency
from astray.kernels import even_slices, in_threads, kernel, vector_kernel
from astray.spectral.laplacian import Laplacian
from astray.spectral.terms import edge_term, node_gap

# Edges are gathered into batches that stay in the first cache, where their terms are taken with SIMD.
_BATCH = 512
# Each edge is met at its later end, so threads take alternate stripes of rows, not halves.
_STRIPE = 1024


def shannon(shares: Array) -> float:
    """−Σ x ln x over the positive shares, in nats."""
    positive = np.maximum(shares, 1e-300)
    terms = np.log(positive)
    terms *= np.maximum(shares, 0, out=positive)
    return float(0.0 - terms.sum())


def degree_entropy(laplacian: Laplacian) -> float:
    """Shannon entropy of the degree shares, in nats: an upper bound of the von Neumann entropy."""
    return shannon(laplacian.diagonal * laplacian.scale)


def local_entropy(laplacian: Laplacian) -> float:
    """`degree_entropy`, less what each edge's own 2×2 block takes from it."""
    lanes = _lanes(laplacian)
    terms = in_threads(_sum_terms, lanes, len(lanes) - 1, laplacian.links.arrays, laplacian.diagonal)
    return max(degree_entropy(laplacian) - sum(terms) * laplacian.scale, 0.0)


def degree_shares(a: Laplacian, b: Laplacian) -> Floats:
    """Each node's share of the `degree` divergence of aligned Laplacians."""
    return node_gaps(a.diagonal, a.scale, b.diagonal, b.scale)


def local_shares(a: Laplacian, b: Laplacian) -> Floats:
    """Each node's share of the `local` divergence: its `degree` share, and half that of each of its edges."""
    lanes = _lanes(a if a.links.edges > b.links.edges else b)
    degrees = np.column_stack([a.diagonal, b.diagonal])
    arrays = a.links.arrays, b.links.arrays
    return sum(
        in_threads(_edge_shares, lanes, len(lanes) - 1, *arrays, degrees, a.scale, b.scale),
        degree_shares(a, b),
    )


def _lanes(laplacian: Laplacian) -> Ints:
    return np.arange(len(even_slices(laplacian.links.edges, 2)))


@vector_kernel
def _batch_sum(batch: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += edge_term(batch[0, k], batch[1, k], batch[2, k])
    return total


@kernel
def _sum_terms(lane: int, _: int, lanes: int, links: Adjacency, degrees: Floats) -> float:
    indptr, indices, weights = links
    batch = np.empty((3, _BATCH))
    total = 0.0
    count: Any = np.int64(0)
    for stripe in range(lane * _STRIPE, len(degrees), lanes * _STRIPE):
        for row in range(stripe, min(stripe + _STRIPE, len(degrees))):
            degree = degrees[row]
            for entry in range(indptr[row], indptr[row + 1]):
                column = indices[np.uint64(entry)]
                if column > row:
                    break
                slot = np.uint64(count)
                batch[0, slot], batch[1, slot] = degree, degrees[np.uint32(column)]
                batch[2, slot] = weights[np.uint64(entry)]
                count += 1
                if count == _BATCH:
                    total += _batch_sum(batch, count)
                    count = 0
    return total + _batch_sum(batch, count)


@kernel
def node_gaps(first: Floats, a: float, second: Floats, b: float) -> Floats:
    """`node_gap` of a·first and b·second, element by element."""
    gaps = np.empty(len(first))
    for node in range(len(gaps)):
        gaps[node] = node_gap(a * first[node], b * second[node])
    return gaps


@kernel
def _share_batch(
    ends: Array, batch: Floats, count: int, degrees: Floats, a: float, b: float, shares: Floats
) -> None:
    """Add half of each edge's divergence to its ends. `batch` comes with the two weights in rows 0 and 1."""
    kept = 0
    for k in range(count):
        i, j, slot = ends[0, k], ends[1, k], np.uint64(kept)
        x, y, x1, y1, x2, y2 = (
            batch[0, k],
            batch[1, k],
            degrees[i, 0],
            degrees[i, 1],
            degrees[j, 0],
            degrees[j, 1],
        )
        ends[0, slot], ends[1, slot], batch[0, slot], batch[1, slot] = i, j, a * x, b * y
        batch[2, slot], batch[3, slot], batch[4, slot], batch[5, slot] = a * x1, b * y1, a * x2, b * y2
        # The term is homogeneous, so an edge whose block is unchanged adds nothing, whatever the volumes.
        kept += (x != y) | (x1 != y1) | (x2 != y2)
    gaps = np.empty(_BATCH)
    for k in range(kept):
        x, y, x1, y1, x2, y2 = batch[0, k], batch[1, k], batch[2, k], batch[3, k], batch[4, k], batch[5, k]
        gap = edge_term(x1, x2, x) + edge_term(y1, y2, y) - edge_term(x1 + y1, x2 + y2, x + y)
        gaps[k] = max(gap / 4, 0.0)
    for k in range(kept):
        shares[ends[0, k]] += gaps[k]
        shares[ends[1, k]] += gaps[k]


@kernel
def _edge_shares(
    lane: int, _: int, lanes: int, first: Adjacency, second: Adjacency, degrees: Floats, a: float, b: float
) -> Floats:
    (starts_a, columns_a, weights_a), (starts_b, columns_b, weights_b) = first, second
    shares = np.zeros(len(degrees))
    ends, batch = np.empty((2, _BATCH), np.uint32), np.empty((6, _BATCH))
    count: Any = np.int64(0)  # A literal 0 would compile the callee twice.
    for stripe in range(lane * _STRIPE, len(degrees), lanes * _STRIPE):
        for row in range(stripe, min(stripe + _STRIPE, len(degrees))):
            p, q, stop_a, stop_b = starts_a[row], starts_b[row], starts_a[row + 1], starts_b[row + 1]
            while True:
                i = columns_a[np.uint64(p)] if p < stop_a else row
                j = columns_b[np.uint64(q)] if q < stop_b else row
                column, slot = min(i, j), np.uint64(count)
                if column >= row:
                    break
                ends[0, slot], ends[1, slot] = row, column
                batch[0, slot] = weights_a[np.uint64(p)] if i == column else 0.0
                batch[1, slot] = weights_b[np.uint64(q)] if j == column else 0.0
                p, q, count = p + (i == column), q + (j == column), count + 1
                if count == _BATCH:
                    _share_batch(ends, batch, count, degrees, a, b, shares)
                    count = 0
    _share_batch(ends, batch, count, degrees, a, b, shares)
    return shares
