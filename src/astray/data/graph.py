"""A weighted graph with labelled nodes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from astray.arrays import Floats, Ints
from astray.errors import InputError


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

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, weights: Any = None, *, directed: bool = False, signed: bool = False
    ) -> Graph:
        """The graph of these edges. Without weights a repeated link is one edge; with them, repeats add up.

        >>> Graph.from_edges([0, 1, 1], [1, 0, 2])
        Graph(3 nodes, 2 edges)
        """
        ends = pl.concat([as_labels(sources), as_labels(targets)])
        labels = ends.unique(maintain_order=True)
        codes = ends.cast(pl.Enum(labels)).to_physical().to_numpy()
        rows, columns = np.split(codes, 2)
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
        values = np.ones(len(rows)) if weights is None else np.asarray(weights, np.float64)
        if not np.isfinite(values).all():
            raise InputError("An edge's weight is NaN or infinite.")
        if not signed and (values < 0).any():
            raise InputError("An edge's weight is negative. Pass --signed (signed=True) for a signed graph.")
        link = rows != columns
        matrix = sp.csr_array((values[link], (rows[link], columns[link])), shape=(len(labels),) * 2)
        if not directed:
            matrix = matrix + matrix.T
        matrix.eliminate_zeros()
        matrix.sort_indices()
        data = np.ones(matrix.nnz) if weights is None else matrix.data
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), data, labels, directed)

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.labels)

    @property
    def edges(self) -> int:
        """The number of edges, an undirected one counted once."""
        return len(self.indices) if self.directed else len(self.indices) // 2

    @cached_property
    def degrees(self) -> Floats:
        """Each node's sum of absolute weights (outgoing, if directed)."""
        return np.asarray(abs(self.to_scipy()).sum(axis=1), np.float64)

    def to_scipy(self) -> sp.csr_array[np.float64]:
        """The adjacency matrix, in the order of `labels`."""
        return sp.csr_array((self.weights, self.indices, self.indptr), shape=(self.nodes, self.nodes))

    def __repr__(self) -> str:
        return f"Graph({self.nodes:,} nodes, {self.edges:,} edges{', directed' if self.directed else ''})"


def as_labels(values: Any) -> pl.Series:
    """Labels of any type as strings: node 1 is "1"."""
    series = values if isinstance(values, pl.Series) else pl.Series(values, strict=False)
    return series.cast(pl.String).alias("label")
