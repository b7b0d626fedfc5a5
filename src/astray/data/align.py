"""Graphs on one table of labels, so that a node has the same place in each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from astray.arrays import Floats, Ints
from astray.data.adjacency import Adjacency, of_matrix
from astray.data.graph import Graph
from astray.data.keys import intern
from astray.kernels import kernel


def align(*graphs: Graph) -> list[Graph]:
    """The graphs on the union of their nodes. Graphs whose labels are already equal come back as they are.

    >>> align(Graph.from_edges(["a"], ["b"]), Graph.from_edges(["c"], ["b"]))
    [Graph(3 nodes, 1 edges), Graph(3 nodes, 1 edges)]
    """
    labels, places = unite(graphs)
    return [spread(graph, own, labels) for graph, own in zip(graphs, places, strict=True)]


def unite(graphs: Sequence[Graph]) -> tuple[pl.Series, list[Ints]]:
    """The union of the graphs' labels, and for each graph the places of its nodes there."""
    labels = graphs[0].labels
    if all(graph.labels is labels or graph.labels.equals(labels) for graph in graphs[1:]):
        return labels, [np.arange(len(labels), dtype=np.int32)] * len(graphs)
    codes, first = intern(np.concatenate([graph.keys for graph in graphs]))
    if len(graphs) == 2 and (order := _interleaving(codes[len(labels) :], len(labels))) is not None:
        codes, first = np.argsort(order, kind="stable").astype(np.int32)[codes], first[order]
    union = pl.concat([graph.labels for graph in graphs]).rechunk()[first]
    return union, np.split(codes, np.cumsum([graph.nodes for graph in graphs[:-1]]))


def spread(graph: Graph, places: Ints, labels: pl.Series) -> Graph:
    """The graph on a table of labels that holds its own at `places`."""
    in_order = bool((places[1:] > places[:-1]).all())
    if in_order and len(labels) == graph.nodes:
        return graph
    indptr = np.zeros(len(labels) + 1, np.int64)
    indptr[1:][places] = np.diff(graph.indptr)
    np.cumsum(indptr, out=indptr)
    degrees = np.zeros(len(labels))
    degrees[places] = graph.degrees
    if in_order:
        unmoved = graph.nodes == 0 or places[-1] == graph.nodes - 1
        indices = graph.indices if unmoved else places.take(graph.indices)
        return replace(graph, indptr=indptr, indices=indices, labels=labels).knowing(degrees=degrees)
    incoming = of_matrix(graph.to_scipy().tocsc()) if graph.directed else graph.arrays
    owners = np.full(len(labels), -1, np.int32)
    owners[places] = np.arange(graph.nodes)
    indices, weights = np.empty_like(graph.indices), np.empty_like(graph.weights)
    _transpose(incoming, owners, indptr[places], indices, weights)
    return replace(graph, indptr=indptr, indices=indices, weights=weights, labels=labels).knowing(
        degrees=degrees
    )


def _interleaving(codes: Ints, known: int) -> Ints | None:
    """An order of the union that keeps the order of both tables, if any: it spares moving every edge.

    `codes` are the second table's nodes. Those below `known` are places in the first.
    """
    new = codes >= known
    shared = codes[~new]
    if (shared[1:] < shared[:-1]).any():
        return None
    before = np.minimum.accumulate(np.minimum(codes, known)[::-1])[::-1]
    return np.insert(np.arange(known), before[new], codes[new])


@kernel
def _transpose(incoming: Adjacency, owners: Ints, ends: Ints, indices: Ints, weights: Floats) -> None:
    """Deal the entries out to their rows column by column, which leaves every row sorted."""
    indptr, rows, values = incoming
    for column in range(len(owners)):
        owner = owners[column]
        if owner >= 0:
            for entry in range(indptr[owner], indptr[owner + 1]):
                place = ends[rows[entry]]
                indices[place], weights[place] = column, values[entry]
                ends[rows[entry]] = place + 1
