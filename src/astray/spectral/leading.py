"""The few largest eigenvalues of a graph's adjacency matrix or Laplacian."""

from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from astray.arrays import Floats
from astray.data.graph import Graph
from astray.data.keys import join_keys
from astray.kernels import in_threads, row_slices
from astray.spectral.finger import add_product

LEADING = 6
_DENSE = 300
# Of the residual. An eigenvalue's error is at most this, and about its square where the gaps are wide.
_TOLERANCE = 1e-6
_SEARCH_TOLERANCE = 1e-2
# In a series each graph is compared twice.
_KNOWN: WeakKeyDictionary[Graph, dict[bool, Floats]] = WeakKeyDictionary()


def leading_eigenvalues(graph: Graph, laplacian: bool) -> Floats:
    """The `LEADING` largest, repeats included, in rising order. Direction is ignored.

    >>> leading_eigenvalues(Graph.from_edges([0, 1, 2], [1, 2, 0]), False).round(6).tolist()
    [-1.0, -1.0, 2.0]
    """
    known = _KNOWN.setdefault(graph, {})
    if laplacian not in known:
        known[laplacian] = _leading(graph.undirected(), laplacian)
    return known[laplacian]


def _leading(graph: Graph, laplacian: bool) -> Floats:
    if not graph.edges:
        return np.zeros(min(graph.nodes, LEADING))
    top = graph.degrees.max()
    if graph.nodes <= _DENSE:
        weights = graph.to_scipy().toarray() / top
        matrix = np.diag(graph.degrees / top) - weights if laplacian else weights
        return np.asarray(top * np.linalg.eigvalsh(matrix)[-LEADING:])
    # ARPACK's tolerance is relative, so it never converges on 0: a shift moves the eigenvalues off that.
    shift = 0.01 * (top if laplacian else np.abs(graph.weights).max())
    diagonal = graph.degrees + shift if laplacian else np.full(graph.nodes, -shift)
    operator = _operator(graph, diagonal, (1 if laplacian else -1) / top)
    # Between calls, BLAS's threads would spin on the cores that the products need.
    with _libraries().limit(limits=1, user_api="blas"):
        return np.asarray(top * _with_repeats(operator, graph) - shift)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _operator(graph: Graph, diagonal: Floats, scale: float) -> Any:
    """scale·(diagonal − W), with threaded products."""
    from scipy.sparse.linalg import LinearOperator

    slices = row_slices(graph.indptr)

    def times(vector: Floats) -> Floats:
        product = np.zeros(graph.nodes)
        in_threads(add_product, slices, graph.arrays, diagonal, scale, vector.ravel(), product)
        return product

    return LinearOperator((graph.nodes, graph.nodes), times, dtype=np.float64)


def _with_repeats(matrix: Any, graph: Graph) -> Floats:
    """Lanczos' method sees a repeated eigenvalue once, so search again beside the vectors found."""
    from scipy.sparse.linalg import eigsh

    def largest(operator: Any, count: int, tolerance: float, draw: int) -> tuple[Floats, Floats]:
        start = join_keys(graph.keys, np.full(graph.nodes, draw, np.uint64)) / 2.0**64 - 0.5
        basis = 20 if tolerance == _TOLERANCE else 8
        return eigsh(operator, count, which="LA", v0=start, ncv=basis, tol=tolerance, rng=0)

    values, vectors = largest(matrix, LEADING, _TOLERANCE, 0)
    for draw in range(1, LEADING + 1):
        rest = _deflated(matrix, values, vectors)
        least = values.min() + _TOLERANCE * abs(values.min())
        if not _may_pass(largest(rest, 1, _SEARCH_TOLERANCE, draw)[0][0], least):
            break
        value, vector = largest(rest, 1, _TOLERANCE, draw)
        if value[0] <= least:
            break
        place = values.argmin()
        values[place], vectors[:, place] = value[0], vector[:, 0]
    return np.sort(values)


def _deflated(matrix: Any, values: Floats, vectors: Floats) -> Any:
    """The matrix with these eigenvalues moved well below the least of them."""
    from scipy.sparse.linalg import LinearOperator

    found, drops = np.ascontiguousarray(vectors.T), values - values.min() + abs(values.min()) / 2
    return LinearOperator(
        matrix.shape, lambda x: matrix @ x - (drops * (found @ x)) @ found, dtype=np.float64
    )


def _may_pass(rough: float, least: float) -> bool:
    return rough + 2 * _SEARCH_TOLERANCE * abs(rough) > least
