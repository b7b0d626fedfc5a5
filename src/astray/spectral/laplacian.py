"""The Laplacian of an undirected, signed or directed graph, in one form that every method reads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from astray.arrays import Floats, Ints
from astray.data.adjacency import of_matrix
from astray.data.align import spread, unite
from astray.data.graph import Graph
from astray.errors import LimitError

TELEPORT = 0.05
"""The chance that the walk on a directed graph jumps to any node, as in networkx."""
ROUNDING = 1e-13

# A series of graphs asks for each one's Laplacian three times, and a directed one takes a PageRank.
_DIRECTED: WeakKeyDictionary[Graph, Laplacian] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Laplacian:
    """A positive semidefinite matrix with this diagonal, and −W − Σ (u vᵀ + v uᵀ)/2 off the diagonal.

    W is the adjacency matrix of `links`. The pairs (u, v) are the teleports of directed graphs.
    """

    links: Graph
    diagonal: Floats
    jumps: tuple[tuple[Floats, Floats], ...] = ()

    @cached_property
    def volume(self) -> float:
        """The trace."""
        with np.errstate(over="ignore"):
            return float(self.diagonal.sum())

    @property
    def scale(self) -> float:
        """The factor that gives the density matrix. That of a graph with no edges is the zero matrix."""
        return 1 / self.volume if self.volume else 0.0

    @cached_property
    def sparse_diagonal(self) -> Floats:
        """The diagonal of the sparse part S, where the whole is S − Σ (u vᵀ + v uᵀ)/2."""
        return sum((u * v for u, v in self.jumps), self.diagonal)

    def density(self) -> Floats:
        """The density matrix, dense."""
        matrix = self.links.to_scipy().toarray()
        for u, v in self.jumps:
            for row, (left, right) in enumerate(zip(u / 2, v / 2, strict=True)):
                matrix[row] += left * v + right * u
        matrix *= -self.scale
        np.fill_diagonal(matrix, self.diagonal * self.scale)
        return matrix


def laplacian_of(graph: Graph) -> Laplacian:
    """D − W, with absolute weights in D. For a directed graph, Chung's combinatorial Laplacian."""
    plain = Laplacian(graph, graph.degrees)
    if graph.edges and not 1e-300 < plain.volume < 1e300:
        raise LimitError(f"The weights add up to {plain.volume:g}. Scale them to between 1e-300 and 1e300.")
    if not graph.directed or not graph.edges:
        return plain
    if graph not in _DIRECTED:
        _DIRECTED[graph] = _chung(graph)
    return _DIRECTED[graph]


def aligned(a: Laplacian, b: Laplacian) -> tuple[Laplacian, Laplacian]:
    """Both on the union of their nodes, padded with zeros."""
    labels, (first, second) = unite([a.links, b.links])
    return _padded(a, first, labels), _padded(b, second, labels)


def combined(a: Laplacian, first: float, b: Laplacian, second: float) -> Laplacian:
    """first·a + second·b, for aligned Laplacians."""
    weights = a.links.to_scipy() * first + b.links.to_scipy() * second
    jumps = tuple((u * factor, v) for part, factor in ((a, first), (b, second)) for u, v in part.jumps)
    links = Graph(*of_matrix(weights), a.links.labels, signed=True)
    return Laplacian(links, first * a.diagonal + second * b.diagonal, jumps)


def mean_density(a: Laplacian, b: Laplacian) -> Laplacian:
    """The mean of the density matrices of aligned Laplacians."""
    return combined(a, a.scale / 2, b, b.scale / 2)


def same_density(a: Laplacian, b: Laplacian) -> bool:
    """Whether aligned Laplacians are multiples of each other, rounding aside."""
    x, y = a.links, b.links
    if len(x.indices) != len(y.indices) or not np.array_equal(x.indptr, y.indptr):
        return False
    return np.array_equal(x.indices, y.indices) and all(
        np.allclose(first * a.scale, second * b.scale, rtol=ROUNDING, atol=0)
        for first, second in ((a.diagonal, b.diagonal), (x.weights, y.weights))
    )


def _padded(laplacian: Laplacian, places: Ints, labels: pl.Series) -> Laplacian:
    links = spread(laplacian.links, places, labels)
    if links is laplacian.links:
        return laplacian

    def pad(values: Floats) -> Floats:
        padded = np.zeros(len(labels))
        padded[places] = values
        return padded

    return Laplacian(links, pad(laplacian.diagonal), tuple((pad(u), pad(v)) for u, v in laplacian.jumps))


def _chung(graph: Graph) -> Laplacian:
    """Φ − (ΦP + PᵀΦ)/2. The walk P follows absolute weights, and each link keeps its sign."""
    walk, rows = graph.to_scipy(), graph.rows()
    walk.data = (1 - TELEPORT) * (graph.weights / graph.degrees[rows])
    jump = np.where(graph.degrees > 0, TELEPORT, 1.0) / graph.nodes
    arrivals = abs(walk).T.tocsr()
    visits = np.full(graph.nodes, 1 / graph.nodes)
    # Each step shrinks the error by the factor 1 − TELEPORT at least.
    for _ in range(int(np.log(1e-16) / np.log1p(-TELEPORT))):
        before, visits = visits, arrivals @ visits + (visits * jump).sum()
        if np.abs(visits - before).sum() < 1e-15:
            break
    walk.data *= visits[rows] / 2
    links = Graph(*of_matrix(walk + walk.T), graph.labels, signed=graph.signed)
    return Laplacian(links, visits * (1 - jump), ((visits * jump, np.ones(graph.nodes)),))
