"""A weighted graph with labelled nodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import polars as pl
import scipy

from astray.arrays import Floats, Ints, Keys
from astray.data import adjacency
from astray.data.keys import label_keys
from astray.data.labels import as_labels, code_ends
from astray.errors import InputError
from astray.kernels import in_threads, row_slices

__all__ = ["Graph", "as_graph", "as_labels"]


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An adjacency matrix in CSR form, and a distinct string label for each node.

    Rows are sorted, and hold no self-loop and no zero. An undirected graph stores each edge both ways.
    """

    indptr: Ints
    indices: Ints
    weights: Floats
    labels: pl.Series
    directed: bool = False
    signed: bool = False
    """Whether weights may be negative."""

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, weights: Any = None, *, directed: bool = False, signed: bool = False
    ) -> Graph:
        """The graph of these edges. Without weights a repeated link is one edge; with them, repeats add up.

        >>> Graph.from_edges([0, 1, 1], [1, 0, 2])
        Graph(3 nodes, 2 edges)
        """
        rows, columns, labels = code_ends(sources, targets)
        return cls.from_codes(rows, columns, weights, labels, directed=directed, signed=signed)

    @classmethod
    def from_codes(
        cls,
        rows: Ints,
        columns: Ints,
        weights: Any,
        labels: pl.Series,
        *,
        directed: bool = False,
        signed: bool = False,
    ) -> Graph:
        """As `from_edges`, for ends given as places in `labels`. Every label becomes a node."""
        rows, columns = np.asarray(rows), np.asarray(columns)
        if any(len(ends) and not 0 <= ends.min() <= ends.max() < len(labels) for ends in (rows, columns)):
            raise InputError(f"An edge names a node outside the {len(labels):,} that the graph has.")
        if weights is None:
            arrays = adjacency.unweighted(rows, columns, len(labels), directed=directed)
        else:
            values = adjacency.checked_weights(weights, signed=signed)
            if values.shape != rows.shape:
                raise InputError(f"There are {len(rows):,} edges but {values.size:,} weights. Give one each.")
            arrays = adjacency.weighted(rows, columns, values, len(labels), directed=directed)
        return cls(*arrays, labels, directed, signed)

    @classmethod
    def from_scipy(
        cls, matrix: Any, labels: Any = None, *, directed: bool = False, signed: bool = False
    ) -> Graph:
        """The graph of a square SciPy or NumPy adjacency matrix. Nodes are "0", "1", ... unless labelled.

        Unless `directed`, an asymmetric matrix is read as a list of edges: the two directions add up,
        or are one edge if every entry is 0 or 1.

        >>> Graph.from_scipy([[0, 1, 1], [1, 0, 0], [0, 0, 0]]).degrees.tolist()
        [2.0, 1.0, 1.0]
        """
        square = adjacency.square_matrix(matrix, signed=signed)
        nodes = square.shape[0]
        names = as_labels(range(nodes)) if labels is None else _distinct_labels(labels)
        if len(names) != nodes:
            raise InputError(f"The matrix has {nodes:,} rows but {len(names):,} labels. Give one each.")
        if not directed:
            square = adjacency.without_direction(square)
        return cls(*adjacency.of_matrix(square), names, directed, signed)

    from_numpy = from_scipy

    @classmethod
    def from_networkx(
        cls, graph: Any, weight: str | None = "weight", *, directed: bool = False, signed: bool = False
    ) -> Graph:
        """A networkx graph of any class, by the rules of `from_edges`. An edge without a weight has 1."""
        places = {node: place for place, node in enumerate(graph)}
        edges = list(graph.edges(data=True))
        rows, columns = (np.array([places[edge[end]] for edge in edges], np.int32) for end in (0, 1))
        weights = None
        if any(weight in data for *_, data in edges):
            weights = [data.get(weight, 1) for *_, data in edges]
        keep = directed and graph.is_directed()
        made = cls.from_codes(rows, columns, weights, _distinct_labels(places), directed=keep, signed=signed)
        return replace(made, directed=directed)

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.indptr) - 1

    @property
    def edges(self) -> int:
        """The number of edges, an undirected one counted once."""
        return len(self.indices) if self.directed else len(self.indices) // 2

    @property
    def arrays(self) -> adjacency.Adjacency:
        """`indptr`, `indices` and `weights`, as kernels take them."""
        return self.indptr, self.indices, self.weights

    @cached_property
    def degrees(self) -> Floats:
        """Each node's sum of absolute weights (outgoing, if directed)."""
        sums = np.zeros(self.nodes)
        sizes = np.abs(self.weights) if self.signed else self.weights
        in_threads(_sum_rows, row_slices(self.indptr, 0.2), self.indptr, sizes, sums)
        return sums

    @cached_property
    def keys(self) -> Keys:
        """The stable hash of each label."""
        return label_keys(self.labels)

    def knowing(self, **known: Floats | Keys) -> Graph:
        """The graph itself, given its `degrees` or `keys` by a maker that has them at hand."""
        vars(self).update(known)
        return self

    def rows(self) -> Ints:
        """The node that each entry of `indices` leaves from."""
        return np.repeat(np.arange(self.nodes, dtype=np.int32), np.diff(self.indptr))

    def edge_list(self) -> tuple[Ints, Ints, Floats]:
        """Each edge once: its ends as places in `labels`, and its weight."""
        rows = self.rows()
        once = slice(None) if self.directed else rows < self.indices
        return rows[once], self.indices[once], self.weights[once]

    def undirected(self) -> Graph:
        """The graph with direction ignored, as `from_scipy` would."""
        return Graph.from_scipy(self.to_scipy(), self.labels, signed=self.signed) if self.directed else self

    def to_scipy(self) -> scipy.sparse.csr_array[np.float64]:
        """The adjacency matrix, in the order of `labels`. It shares the graph's arrays."""
        # With a 64-bit index pointer, SciPy would copy the indices to 64 bits too.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return scipy.sparse.csr_array((self.weights, self.indices, indptr), shape=(self.nodes, self.nodes))

    def __repr__(self) -> str:
        kinds = ", directed" * self.directed + ", signed" * self.signed
        return f"Graph({self.nodes:,} nodes, {self.edges:,} edges{kinds})"


def as_graph(graph: Any, *, directed: bool = False, signed: bool = False) -> Graph:
    """A `Graph`, a SciPy or NumPy adjacency matrix or a networkx graph, as a `Graph`.

    A `Graph` that is directed or signed stays so.
    """
    if isinstance(graph, Graph):
        return replace(graph, directed=True) if directed and not graph.directed else graph
    if hasattr(graph, "is_multigraph"):
        return Graph.from_networkx(graph, directed=directed, signed=signed)
    if scipy.sparse.issparse(graph) or hasattr(graph, "__array__") or isinstance(graph, list | tuple):
        return Graph.from_scipy(graph, directed=directed, signed=signed)
    way_out = " Read a file with astray.read_graph." if isinstance(graph, str | PathLike) else ""
    raise InputError(
        f"A graph is a Graph, an adjacency matrix or a networkx graph, not {type(graph).__name__}.{way_out}"
    )


def _distinct_labels(values: Any) -> pl.Series:
    labels = as_labels(values)
    if labels.has_nulls():
        raise InputError("A node's label is missing (None or NaN). Give every node a label.")
    if labels.n_unique() < len(labels):
        twice = labels.filter(labels.is_duplicated())[0]
        raise InputError(f'Two nodes have the label "{twice}". Labels are compared as text: rename one.')
    return labels


def _sum_rows(start: int, stop: int, indptr: Ints, values: Floats, sums: Floats) -> None:
    filled = start + np.flatnonzero(indptr[start:stop] < indptr[start + 1 : stop + 1])
    with np.errstate(over="ignore"):
        sums[filled] = np.add.reduceat(values[: indptr[stop]], indptr[filled])
