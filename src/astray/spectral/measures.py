"""The measures that FINGER's slides compare with. Each is 0 for equal graphs, and never NaN."""

from collections.abc import Callable
from math import hypot, log, sqrt
from typing import Any

import numpy as np

from astray.arrays import Floats, Ints
from astray.data.adjacency import Adjacency
from astray.data.align import align, unite
from astray.data.graph import Graph
from astray.kernels import in_threads, kernel, row_slices
from astray.spectral.affinity import root_distance
from astray.spectral.leading import LEADING, leading_eigenvalues

Measure = Callable[[Graph, Graph, Any], float]


def edit_distance(a: Graph, b: Graph) -> float:
    """The number of nodes and edges added or removed. Weights do not count.

    >>> edit_distance(Graph.from_edges(["a"], ["b"]), Graph.from_edges(["a"], ["c"]))
    4.0
    """
    x, y = align(a, b)
    entries = sum(in_threads(_shared, row_slices(x.indptr), x.indptr, x.indices, y.indptr, y.indices))
    edges = a.edges + b.edges - (2 * entries if a.directed else entries)
    return float(2 * x.nodes - a.nodes - b.nodes + edges)


def veo(a: Graph, b: Graph) -> float:
    """1 less the vertex and edge overlap: the share of all nodes and edges that only one graph has."""
    return edit_distance(a, b) / max(a.nodes + b.nodes + a.edges + b.edges, 1)


def lambda_distance(a: Graph, b: Graph, *, laplacian: bool) -> float:
    """The Euclidean distance of the largest eigenvalues, both graphs taken on the union of their nodes."""
    nodes = len(unite([a, b])[0])
    first, second = (
        np.sort(np.append(leading_eigenvalues(graph, laplacian), np.zeros(min(nodes - graph.nodes, LEADING))))
        for graph in (a, b)
    )
    return hypot(*(first[-LEADING:] - second[-LEADING:]))


def deltacon(a: Graph, b: Graph, random_state: Any = 0) -> float:
    """1 less DeltaCon's similarity 1/(1 + d), where d is the root distance of the node affinities."""
    distance = root_distance(a, b, random_state)
    return distance / (1 + distance)


def normalised_entropy(graph: Graph) -> float:
    """1 − 1/n − n⁻² Σ w²/(d_u d_v) over ordered adjacent pairs; if directed, Ye, Wilson and Hancock's form.

    >>> round(normalised_entropy(Graph.from_edges([0, 1, 2], [1, 2, 0])), 4)
    0.5
    """
    if not graph.nodes:
        return 0.0
    if graph.directed:
        rows, sizes, walk = graph.rows(), np.abs(graph.weights), graph.to_scipy()
        arriving = np.bincount(graph.indices, sizes, graph.nodes)
        walk.data = sizes / graph.degrees[rows]
        total = (
            (walk.data**2 * (arriving[rows] / arriving[graph.indices])).sum() + walk.multiply(walk.T).sum()
        ) / 2
    else:
        total = sum(in_threads(_returns, row_slices(graph.indptr), graph.arrays, graph.degrees))
    return float(1 - 1 / graph.nodes - total / graph.nodes**2)


def cosine(a: Graph, b: Graph) -> float:
    """1 less the cosine of the degree distributions."""
    p, q = (shares / sqrt(shares @ shares) for shares in _distributions(a, b))
    return min(float(np.square(p - q).sum()) / 2, 1.0)


def hellinger(a: Graph, b: Graph) -> float:
    """√(1 − Σ √(p q)) between the degree distributions."""
    p, q = _distributions(a, b)
    return min(sqrt(np.square(np.sqrt(p) - np.sqrt(q)).sum() / 2), 1.0)


def bhattacharyya(a: Graph, b: Graph) -> float:
    """−ln Σ √(p q) between the degree distributions.

    To stay finite, distributions with no degree in common are given half the least possible overlap.
    """
    least = 0.5 / sqrt(max(a.nodes, 1) * max(b.nodes, 1))
    return abs(log(max(1 - hellinger(a, b) ** 2, least)))


def _distributions(a: Graph, b: Graph) -> list[Floats]:
    """The share of each graph's nodes with each number of neighbours. No nodes count as one with none."""
    degrees = [
        np.diff(graph.undirected().indptr) if graph.nodes else np.zeros(1, np.int64) for graph in (a, b)
    ]
    size = max(each.max() for each in degrees) + 1
    return [np.bincount(each, minlength=size) / len(each) for each in degrees]


@kernel
def _shared(start: int, stop: int, starts_a: Ints, columns_a: Ints, starts_b: Ints, columns_b: Ints) -> int:
    count = 0
    for row in range(start, stop):
        p, q = starts_a[row], starts_b[row]
        while p < starts_a[row + 1] and q < starts_b[row + 1]:
            i, j = columns_a[np.uint64(p)], columns_b[np.uint64(q)]
            count, p, q = count + (i == j), p + (i <= j), q + (j <= i)
    return count


@kernel
def _returns(start: int, stop: int, links: Adjacency, degrees: Floats) -> float:
    indptr, indices, weights = links
    total = 0.0
    for row in range(start, stop):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            weight, column = weights[entry], np.uint32(indices[entry])
            if column > row:
                break
            total += 2 * (weight / degrees[row]) * (weight / degrees[column])
    return total


def _exact_at_zero(compare: Measure) -> Measure:
    """Rounding depends on the order of the nodes, and must not part equal graphs."""

    def measure(a: Graph, b: Graph, random_state: Any = 0) -> float:
        value = compare(a, b, random_state)
        return 0.0 if value and _are_equal(a, b) else value

    return measure


def _are_equal(a: Graph, b: Graph) -> bool:
    if (a.nodes, a.edges) != (b.nodes, b.edges):
        return False
    x, y = align(a, b)
    return all(map(np.array_equal, x.arrays, y.arrays))


def _entropy_change(a: Graph, b: Graph) -> float:
    return abs(normalised_entropy(a) - normalised_entropy(b))


MEASURES: dict[str, Measure] = {
    "veo": lambda a, b, _: veo(a, b),
    "edit": lambda a, b, _: edit_distance(a, b),
    "lambda-adjacency": _exact_at_zero(lambda a, b, _: lambda_distance(a, b, laplacian=False)),
    "lambda-laplacian": _exact_at_zero(lambda a, b, _: lambda_distance(a, b, laplacian=True)),
    "rmd": root_distance,
    "deltacon": deltacon,
    "vnge-nl": _exact_at_zero(lambda a, b, _: _entropy_change(a.undirected(), b.undirected())),
    "vnge-gl": _exact_at_zero(lambda a, b, _: _entropy_change(a, b)),
    "cosine": lambda a, b, _: cosine(a, b),
    "bhattacharyya": lambda a, b, _: bhattacharyya(a, b),
    "hellinger": lambda a, b, _: hellinger(a, b),
}
"""By name, a function of two graphs and a `random_state`."""
