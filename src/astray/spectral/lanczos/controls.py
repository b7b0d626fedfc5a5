"""First-order approximations of functions of a matrix, whose known means cancel most of a probe's noise."""

from math import sqrt

import numpy as np

from astray.arrays import Floats
from astray.data.adjacency import Adjacency
from astray.data.graph import Graph
from astray.kernels import in_threads, kernel, row_slices
from astray.spectral.terms import log_ratio

_BATCH = 1024


def logarithm_weights(links: Graph, weights: Floats, diagonal: Floats) -> Floats:
    """Each weight times the slope of ln x between the diagonal entries of its two ends."""
    return _sloped((links.indptr, links.indices, weights), diagonal, 0.0)


def entropy_weights(links: Graph, diagonal: Floats, scale: float) -> Floats:
    """Each weight times the slope of x ln x between the eigenvalues of its block of the density matrix."""
    return _sloped(links.arrays, diagonal, scale)


def _sloped(links: Adjacency, diagonal: Floats, scale: float) -> Floats:
    sloped = np.empty_like(links[2])
    in_threads(_slopes, row_slices(links[0], 2), links, np.maximum(diagonal, 1e-290), scale, sloped)
    return sloped


@kernel
def _slopes(start: int, stop: int, links: Adjacency, diagonal: Floats, scale: float, sloped: Floats) -> None:
    """For x ln x, or with a `scale` of 0 for ln x."""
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
            high, low, weight = max(own[k], other[k]), min(own[k], other[k]), scale * given[k]
            shift = sqrt((high - low) ** 2 / 4 + weight * weight) - (high - low) / 2 if scale else 0.0
            x, y = high + shift, max(low - shift, 1e-290)
            slope = log_ratio(x, y) / (x - y) if x != y else 1 / x
            out[k] = given[k] * (log_ratio(x, 1.0) + y * slope if scale else slope)
