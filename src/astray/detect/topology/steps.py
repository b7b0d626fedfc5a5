"""From one snapshot to the next: the graph's size, entropy and distance, and the links that changed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints, Keys
from astray.data.adjacency import Adjacency
from astray.data.align import spread, unite
from astray.data.graph import Graph
from astray.data.keys import join_keys
from astray.data.snapshot import Snapshot, link_keys
from astray.errors import InputError
from astray.kernels import kernel
from astray.spectral.distance import Comparer
from astray.spectral.entropy import entropy
from astray.spectral.methods import COMPARISON_MEASURES, DISTANCE_METHODS, check_method
from astray.spectral.tracker import METHODS as TRACKED_METHODS
from astray.spectral.tracker import EntropyTracker, TrackerState

BEFORE, AFTER = 0, 1


@dataclass(frozen=True, eq=False)
class Difference:
    """The links whose weight changed in one step, and their nodes.

    In a weighted graph it also holds the nodes that kept their links, as a flood may hold steady.
    """

    labels: pl.Series
    places: Ints
    """The place in `labels` of each of these nodes."""
    nodes: Keys
    degrees: Floats
    """Each node's sum of absolute weights, incoming ones included: rows `BEFORE` and `AFTER`."""
    links: Keys
    ends: Ints
    """Two rows of places in `nodes`."""
    weights: Floats
    """Rows `BEFORE` and `AFTER`."""

    @classmethod
    def of(
        cls,
        labels: pl.Series,
        keys: Keys,
        degrees: Floats,
        ends: Ints,
        weights: Floats,
        directed: bool = False,
        every_node: bool = False,
    ) -> Difference:
        """From arrays over all of `labels`, of which the nodes at `ends` are kept, or `every_node`."""
        touched = degrees[AFTER] > (0 if every_node else np.inf)
        touched[ends] = True
        places = np.flatnonzero(touched)
        links = (join_keys if directed else link_keys)(keys[ends[0]], keys[ends[1]])
        renumbered = np.empty(len(keys), np.int64)
        renumbered[places] = np.arange(len(places))
        return cls(labels, places, keys[places], degrees[:, places], links, renumbered[ends], weights)

    def names(self, nodes: Ints) -> list[str]:
        """The labels of a few nodes."""
        return [self.labels[place] for place in self.places[nodes].tolist()]

    def by_node(self, amounts: Array) -> Floats:
        """The sum over each node's links."""
        first, second = (np.bincount(end, amounts, len(self.nodes)) for end in self.ends)
        return np.asarray(first + second, np.float64)


@kernel
def _changed(first: Adjacency, second: Adjacency, directed: bool) -> tuple[Floats, Ints, Floats, int]:
    (starts_a, columns_a, weights_a), (starts_b, columns_b, weights_b) = first, second
    nodes, count = len(starts_a) - 1, 0
    most = (len(columns_a) + len(columns_b)) // (1 if directed else 2)
    degrees, ends, weights = np.zeros((2, nodes)), np.empty((2, most), np.int32), np.empty((2, most))
    for row in range(nodes):
        p, q, last = starts_a[row], starts_b[row], nodes if directed else row
        while True:
            i = columns_a[p] if p < starts_a[row + 1] else last
            j = columns_b[q] if q < starts_b[row + 1] else last
            column = min(i, j)
            if column >= last:
                break
            before, after = weights_a[p] if i == column else 0.0, weights_b[q] if j == column else 0.0
            p, q = p + (i == column), q + (j == column)
            degrees[0, row] += abs(before)
            degrees[1, row] += abs(after)
            degrees[0, column] += abs(before)
            degrees[1, column] += abs(after)
            if before != after:
                ends[0, count], ends[1, count], weights[0, count], weights[1, count] = (
                    row,
                    column,
                    before,
                    after,
                )
                count += 1
    return degrees, ends, weights, count


NO_DIFFERENCE = Difference(
    pl.Series([], dtype=pl.String),
    np.zeros(0, np.int64),
    np.zeros(0, np.uint64),
    np.zeros((2, 0)),
    np.zeros(0, np.uint64),
    np.zeros((2, 0), np.int64),
    np.zeros((2, 0)),
)


@dataclass(frozen=True)
class Size:
    """How large a graph is. The weight is the sum of its edges' absolute weights."""

    nodes: int = 0
    edges: int = 0
    weight: float = 0.0


@dataclass(frozen=True)
class Moment:
    """A snapshot without its graph. `number` is its place in the series, from 0."""

    number: int
    name: str
    start: datetime | None
    end: datetime | None
    size: Size


@dataclass(frozen=True, eq=False)
class Step:
    """What one snapshot measures, and how it differs from the one before."""

    size: Size
    entropy: float
    distance: float | None
    difference: Difference


class _LiveTracker:
    """A field that holds a tracker, and reads and writes as its state, which is what can be saved."""

    def __get__(self, series: GraphSeries | None, owner: Any = None) -> TrackerState | None:
        return series.tracker.state() if series and series.tracker else None

    def __set__(self, series: GraphSeries, state: TrackerState | None) -> None:
        series.tracker = EntropyTracker.from_state(state) if state else None


@dataclass(eq=False)
class GraphSeries:
    """The latest graph of a series: whole, or in a tracker while the snapshots are changes."""

    method: str = "local"
    tolerance: float | None = None
    random_state: int = 0
    previous: Graph | None = None
    tracked: TrackerState | None = _LiveTracker()  # type: ignore[assignment]

    def __post_init__(self) -> None:
        check_method(self.method, DISTANCE_METHODS)
        self.tracker: EntropyTracker | None = getattr(self, "tracker", None)

    @cached_property
    def _compare(self) -> Comparer:
        return Comparer(self.method, self.tolerance, self.random_state)

    def advance(self, snapshot: Snapshot) -> Step:
        """Move on to this snapshot."""
        try:
            return self._apply(snapshot.graph) if snapshot.change else self._replace(snapshot.graph)
        except InputError as error:
            raise InputError(f"Snapshot {snapshot.name}: {error}") from None

    def _replace(self, graph: Graph) -> Step:
        if self.tracker and not self.previous:
            self.previous = self.tracker.to_graph()
        self.tracker = None
        return self._whole(graph)

    def _whole(self, graph: Graph) -> Step:
        first, self.previous = self.previous, graph
        method = "local" if self.method in COMPARISON_MEASURES else self.method
        value = entropy(graph, method, random_state=self.random_state).value
        size = Size(graph.nodes, graph.edges, float(graph.degrees.sum()) / (1 if graph.directed else 2))
        if first is None:
            return Step(size, value, None, _between(_without_edges(graph), graph, graph.keys))
        if first.directed != graph.directed:
            raise InputError("The series mixes directed and undirected graphs. Read them all the same way.")
        labels, places = unite([first, graph])
        aligned = spread(first, places[0], labels), spread(graph, places[1], labels)
        keys = np.empty(len(labels), np.uint64)
        keys[places[0]], keys[places[1]] = first.keys, graph.keys
        # The other methods depend on each graph's own nodes, or keep its entropy for the next step.
        shared = self.method in ("local", "degree") and not graph.directed
        distance = self._compare(*(aligned if shared else (first, graph))).value
        return Step(size, value, distance, _between(*aligned, keys))

    def _apply(self, change: Graph) -> Step:
        first = self.tracker is None and self.previous is None
        if self.tracker is None:
            self.tracker = EntropyTracker(
                self.previous, self.method if self.method in TRACKED_METHODS else "degree"
            )
        tracker = self.tracker
        if self.method not in TRACKED_METHODS:
            tracker.apply(change)
            return self._whole(tracker.to_graph())
        self.previous = None
        difference, moved = _applied(tracker, change) if change.edges else (NO_DIFFERENCE, 0.0)
        size = Size(tracker.nodes, tracker.edges, tracker.weight)
        return Step(size, tracker.entropy, None if first else moved, difference)


def _without_edges(graph: Graph) -> Graph:
    return replace(graph, indptr=0 * graph.indptr, indices=graph.indices[:0], weights=graph.weights[:0])


def _between(first: Graph, second: Graph, keys: Keys) -> Difference:
    weighted = bool((second.weights != 1).any())
    degrees, ends, weights, count = _changed(first.arrays, second.arrays, second.directed)
    return Difference.of(
        second.labels, keys, degrees, ends[:, :count], weights[:, :count], second.directed, weighted
    )


def _applied(tracker: EntropyTracker, change: Graph) -> tuple[Difference, float]:
    rows, columns, _ = change.edge_list()
    sources, targets = change.labels.gather(rows), change.labels.gather(columns)
    before = tracker.degrees(change.labels), tracker.weights(sources, targets)
    moved = tracker.apply(change)
    degrees = np.stack([before[0], tracker.degrees(change.labels)])
    weights = np.stack([before[1], tracker.weights(sources, targets)])
    return Difference.of(change.labels, change.keys, degrees, np.stack([rows, columns]), weights), moved
