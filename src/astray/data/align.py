"""Graphs on one table of labels, so that a node has the same place in each."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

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
    if len(graphs) == 2:
        _interleave(codes, first, len(labels))
    if len(first) > len(labels):
        labels = pl.concat([graph.labels for graph in graphs]).rechunk()[pl.Series(first.astype(np.uint32))]
    bounds = pairwise(accumulate((graph.nodes for graph in graphs), initial=0))
    return labels, [codes[start:stop] for start, stop in bounds]


def spread(graph: Graph, places: Ints, labels: pl.Series) -> Graph:
    """The graph on a table of labels that holds its own at `places`."""
    if len(labels) == graph.nodes and (places[1:] > places[:-1]).all():
        return graph
    indptr, degrees = np.zeros(len(labels) + 1, np.int64), np.zeros(len(labels))
    in_order = _spread_rows(graph.indptr, graph.degrees, places, indptr, degrees)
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


@kernel
def _interleave(codes: Ints, first: Ints, known: int) -> None:
    """Renumber a union of two tables to keep the order of both, if any does: it spares moving every edge.

    `codes` and `first` are as `intern` gives them. The first table has `known` nodes.
    """
    latest = -1
    for at in range(known, len(codes)):
        if codes[at] < known:
            if codes[at] < latest:
                return
            latest = codes[at]
    place, unplaced = len(first), known
    for at in range(len(codes) - 1, known - 2, -1):
        shared = at < known or codes[at] < known
        while shared and unplaced > (codes[at] if at >= known else 0):
            place, unplaced = place - 1, unplaced - 1
            first[place], codes[unplaced] = unplaced, place
        if at >= known:
            if not shared:
                place -= 1
                first[place] = at
            codes[at] = place


@kernel
def _spread_rows(own: Ints, own_degrees: Floats, places: Ints, indptr: Ints, degrees: Floats) -> bool:
    """Fill in `indptr` and `degrees`, which start as zeros, and say whether the rows stay in order."""
    in_order = True
    for node in range(len(places)):
        indptr[places[node] + 1], degrees[places[node]] = own[node + 1] - own[node], own_degrees[node]
        in_order &= node == 0 or places[node] > places[node - 1]
    for node in range(len(degrees)):
        indptr[node + 1] += indptr[node]
    return in_order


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
