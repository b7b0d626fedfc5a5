"""DeltaCon's node affinities S = (I + ε²D − εA)⁻¹, and the root distance between those of two graphs."""

from math import sqrt
from typing import Any

import numpy as np

from astray.arrays import Floats, Ints
from astray.data.adjacency import Adjacency
from astray.data.align import align
from astray.data.graph import Graph
from astray.data.keys import join_keys
from astray.kernels import even_slices, in_threads, vector_kernel
from astray.spectral.lanczos.sampling import generator

EVERY_NODE = 2000
"""Up to this many nodes, each is a group of its own and the distance is exact."""
GROUPS = 32
# Groups that are solved side by side.
_LANES = 16
_MOST_STEPS = 10_000
# The root magnifies the error of a small affinity, so the residual must fall far.
_SQUARED_RESIDUAL = 1e-24


def root_distance(a: Graph, b: Graph, random_state: Any = 0) -> float:
    """‖√S − √S′‖ on the union of the nodes. Direction and signs are ignored.

    On a large graph the columns of S are summed within random groups of nodes, which gives a lower bound.
    """
    x, y = align(a.undirected(), b.undirected())
    if all(map(np.array_equal, x.arrays, y.arrays)):
        return 0.0
    count, groups = x.nodes, np.arange(x.nodes)
    if x.nodes > EVERY_NODE:
        seed = generator(random_state).integers(1 << 63, dtype=np.uint64)
        count, groups = (
            GROUPS,
            (join_keys(x.keys, np.full(x.nodes, seed)) % np.uint64(GROUPS)).astype(np.int64),
        )
    blocks = even_slices(-(-count // _LANES), 20.0 * (x.edges + x.nodes))
    return sqrt(sum(in_threads(_squared_distance, blocks, _system(x), _system(y), groups)))


def _system(graph: Graph) -> tuple[Adjacency, Floats]:
    """εA and the diagonal of I + ε²D."""
    step = 1 / (1 + graph.degrees.max())
    return (graph.indptr, graph.indices, step * np.abs(graph.weights)), 1 + step * (step * graph.degrees)


def _squared_distance(start: int, stop: int, first: Any, second: Any, groups: Ints) -> float:
    total = 0.0
    for block in range(start, stop):
        members = groups[:, None] == np.arange(block * _LANES, (block + 1) * _LANES)
        x, y = (_solve(links, diagonal, members.astype(np.float64)) for links, diagonal in (first, second))
        for affinities in (x, y):
            np.sqrt(np.maximum(affinities, 0, out=affinities), out=affinities)
        total += float(np.square(np.subtract(x, y, out=x), out=x).sum())
    return total


@vector_kernel
def _solve(links: Adjacency, diagonal: Floats, residual: Floats) -> Floats:
    """Conjugate gradients on each column, of which `residual` starts as the right-hand side."""
    indptr, indices, weights = links
    nodes, lanes = residual.shape
    solution, direction, image = np.zeros((nodes, lanes)), np.zeros((nodes, lanes)), np.empty((nodes, lanes))
    norms, lengths, turns = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes)
    for row in range(nodes):
        for k in range(lanes):
            norms[k] += residual[row, k]
    for _ in range(_MOST_STEPS):
        for row in range(nodes):
            for k in range(lanes):
                direction[row, k] = residual[row, k] + turns[k] * direction[row, k]
        curves, new_norms, done = np.zeros(lanes), np.zeros(lanes), True
        for row in range(nodes):
            for k in range(lanes):
                image[row, k] = diagonal[row] * direction[row, k]
            for entry in range(indptr[row], indptr[row + 1]):
                weight, column = weights[entry], np.uint64(indices[entry])
                for k in range(lanes):
                    image[row, k] -= weight * direction[column, k]
            for k in range(lanes):
                curves[k] += image[row, k] * direction[row, k]
        for k in range(lanes):
            lengths[k] = norms[k] / curves[k] if curves[k] > 0 and norms[k] > _SQUARED_RESIDUAL else 0.0
        for row in range(nodes):
            for k in range(lanes):
                solution[row, k] += lengths[k] * direction[row, k]
                residual[row, k] -= lengths[k] * image[row, k]
                new_norms[k] += residual[row, k] ** 2
        for k in range(lanes):
            turns[k], norms[k] = new_norms[k] / norms[k] if lengths[k] else 0.0, new_norms[k]
            done &= norms[k] <= _SQUARED_RESIDUAL or not lengths[k]
        if done:
            break
    return solution
