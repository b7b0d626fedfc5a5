"""First-order approximations of functions of a matrix, whose known means cancel most of a probe's noise."""

import numpy as np

from astray.arrays import Floats
from astray.data.adjacency import Adjacency
from astray.data.graph import Graph
from astray.kernels import in_threads, kernel, row_slices
from astray.spectral.terms import log_ratio

_BATCH = 1024


def sloped_weights(links: Graph, weights: Floats, diagonal: Floats, *, times_x: bool) -> Floats:
    """Each weight times the slope of ln x, or of x ln x, between the diagonal entries of its two ends."""
    diagonal = np.maximum(diagonal, 1e-290)
    sloped = np.empty_like(weights)
    arrays = links.indptr, links.indices, weights
    in_threads(_slopes, row_slices(links.indptr, 2), arrays, diagonal, times_x, sloped)
    return sloped


@kernel
def _slopes(start: int, stop: int, links: Adjacency, diagonal: Floats, times_x: bool, sloped: Floats) -> None:
    indptr, indices, weights = links
    own, other = np.empty(_BATCH), np.empty(_BATCH)
    row = start
    for first in range(indptr[start], indptr[stop], _BATCH):
        count = min(_BATCH, indptr[stop] - first)
        for k in range(count):
            while indptr[row + 1] <= first + k:
                row += 1
            own[k], other[k] = diagonal[row], diagonal[indices[first + k]]
        given, out = weights[first:], sloped[first:]
        for k in range(count):
            x, y = own[k], other[k]
            slope = log_ratio(x, y) / (x - y) if x != y else 1 / x
            out[k] = given[k] * (log_ratio(x, 1.0) + y * slope if times_x else slope)
