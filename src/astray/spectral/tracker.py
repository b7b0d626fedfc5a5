"""The entropy of a graph that keeps changing, at a cost that follows the change and not the graph."""

from __future__ import annotations

from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints
from astray.data.graph import Graph, as_graph
from astray.errors import InputError, LimitError
from astray.spectral.methods import check_method
from astray.spectral.online import batch, slots
from astray.spectral.online.batch import SQUARES, TRACE, VOLUME
from astray.spectral.online.names import Names, keyed, plain
from astray.spectral.online.rows import ENTRY, Rows, edge_gaps, edge_terms
from astray.spectral.online.step import Step, finger_online

METHODS = ("local", "degree", "finger-online")
# The running sums hold about 30 digits, and squares use them up twice as fast as the volume does. They are
# counted afresh once the volume is this small against the largest weight or volume that they have held.
_COLLAPSE = 1e-7
# A workspace for this many changes is kept however small the batches become.
_KEPT = 100_000


@dataclass
class TrackerState:
    """All that a tracker needs to go on, bit for bit, as if it had never stopped."""

    method: str
    nodes: np.ndarray[Any, Any]
    edges: np.ndarray[Any, Any]
    spare: list[np.ndarray[Any, Any]]
    rows: np.ndarray[Any, Any]
    names: dict[int, str]
    sums: np.ndarray[Any, Any]
    peak: float


class EntropyTracker:
    """An undirected graph under additions, removals and changes of weight, with its entropy kept up to date.

    `finger-online` and `degree` take constant time for each changed edge; `local` also visits the other edges
    of the changed nodes. A node is there for as long as it has an edge.

    >>> tracker = EntropyTracker(method="degree")
    >>> _ = tracker.update(["a", "b"], ["b", "c"])
    >>> round(tracker.update("c", "a"), 4), round(tracker.entropy, 4)  # ln 3
    (0.1198, 1.0986)
    """

    def __init__(self, graph: Any = None, method: str = "local") -> None:
        if isinstance(graph, str) and graph in METHODS:
            graph, method = None, graph
        check_method(method, METHODS)
        self.method = method
        self.clamped = False
        """Whether the last divergence came out negative, as FINGER's can, and the distance was 0."""
        self._finger = method == "finger-online"
        self._nodes, self._edges = slots.new_table(), slots.new_table()
        self._bounds = batch.new_bounds(self._nodes)
        self._rows = Rows(np.zeros(0, np.int64), np.zeros(0, ENTRY)) if method == "local" else None
        self._names, self._step, self._workspace = Names({}), Step(), batch.Workspace(0)
        self._sums, self._peak, self._top = np.zeros((3, 2)), 0.0, 0.0
        if graph is not None:
            self.apply(as_graph(graph))
            self._step, self._workspace = Step(), batch.Workspace(0)

    @property
    def entropy(self) -> float:
        """The method's entropy of the graph as it is now, in nats."""
        volume = self._sums.item(VOLUME, 0)
        if self._finger:
            return finger_online(volume, self._sums.item(SQUARES, 0), self._top)
        return max(log(volume) - self._sums.item(TRACE, 0) / volume, 0.0) if volume else 0.0

    @property
    def nodes(self) -> int:
        """The number of nodes that have an edge."""
        return slots.live(self._nodes)

    @property
    def edges(self) -> int:
        """The number of edges."""
        return slots.live(self._edges)

    @property
    def weight(self) -> float:
        """The sum of the edges' weights."""
        return self._sums.item(VOLUME, 0) / 2

    def update(self, sources: Any, targets: Any, weight_changes: Any = 1.0) -> float:
        """Add these amounts to the weights of one edge or of many, and give the distance moved.

        What counts is each edge's net change. If that would make a weight negative, nothing is changed.
        """
        (first, first_text), (second, second_text) = keyed(sources), keyed(targets)
        _check_pairs(first, second)
        return self._update(first, second, weight_changes, (first, first_text), (second, second_text))

    def apply(self, changes: Graph) -> float:
        """`update` with a graph whose weights, negative or not, are the changes."""
        if changes.directed:
            raise InputError("A tracker follows an undirected graph. Use astray.distance for directed ones.")
        (keys, text), (sources, targets, weights) = keyed(changes.labels), changes.edge_list()
        return self._update(keys[sources], keys[targets], weights, (keys, text))

    def shares(self) -> pl.DataFrame:
        """The nodes of the last update: `label`, `share` of the divergence, and degree `before` and `after`.

        For `local` their neighbours follow. Any other node's share is `background` times its degree.
        `finger-online` does not split by node, and gives the shares of `degree`.
        """
        keys, shares, before, after = self._step.shares(self._nodes[0])
        return pl.DataFrame(
            {"label": self._names.of(keys), "share": shares, "before": before, "after": after}
        )

    @property
    def background(self) -> float:
        """For each unit of degree, the share of a node that is not among `shares()`."""
        return self._step.background

    def degrees(self, labels: Any) -> Floats:
        """Each of these nodes' sum of weights: 0 for one that is not there."""
        return np.asarray(self._nodes[0]["high"][self._slots(labels)])

    def weights(self, sources: Any, targets: Any) -> Floats:
        """The weight of each of these edges: 0 for one that is not there."""
        first, second = self._slots(sources).astype(np.int64), self._slots(targets).astype(np.int64)
        _check_pairs(first, second)
        keys = np.minimum(first, second) << 32 | np.maximum(first, second)
        return np.asarray(self._edges[0]["high"][slots.find(self._edges, keys)])

    def neighbours(self, labels: Any) -> pl.DataFrame:
        """The edges of these nodes, as `source`, `target` and `weight`. Only `local` has an index."""
        own = np.unique(self._slots(labels))
        own = own[own > 0]
        if self._rows:
            lengths, entries = self._rows.of(own)
            first, second, weights = np.repeat(own, lengths), entries["slot"], entries["weight"]
        else:
            ends, others, values = self._links()
            first, second = np.concatenate([ends, others]), np.concatenate([others, ends])
            kept = np.isin(first, own)
            first, second, weights = first[kept], second[kept], np.tile(values, 2)[kept]
        sources, targets = (self._names.of(self._nodes[0]["key"][ends]) for ends in (first, second))
        return pl.DataFrame({"source": sources, "target": targets, "weight": weights}).sort(
            "source", "target"
        )

    def to_graph(self) -> Graph:
        """The graph as it is now."""
        nodes, (first, second, weights) = slots.used(self._nodes), self._links()
        live = nodes["tally"] > 0
        places = np.cumsum(live) - 1
        return Graph.from_codes(places[first], places[second], weights, self._names.of(nodes["key"][live]))

    def state(self) -> TrackerState:
        """A copy of the state, which `from_state` takes. It does not hold the shares of the last update."""
        nodes, edges = slots.used(self._nodes).copy(), slots.used(self._edges).copy()
        rows = self._rows.of(np.flatnonzero(nodes["tally"]))[1] if self._rows else np.zeros(0, ENTRY)
        free = [slots.spare(table).copy() for table in (self._nodes, self._edges)]
        return TrackerState(
            self.method, nodes, edges, free, rows, self._names.kept(), self._sums.copy(), self._peak
        )

    @classmethod
    def from_state(cls, state: TrackerState) -> EntropyTracker:
        """The tracker that gave this state."""
        tracker = cls(method=state.method)
        tracker._nodes = slots.table_of(state.nodes, state.spare[0])
        tracker._edges = slots.table_of(state.edges, state.spare[1])
        if tracker._rows:
            tracker._rows = Rows(state.nodes["tally"].astype(np.int64), state.rows.copy())
        tracker._names, tracker._sums, tracker._peak = Names(dict(state.names)), state.sums.copy(), state.peak
        tracker._find_top()
        return tracker

    def __repr__(self) -> str:
        return f"EntropyTracker({self.method}, {self.nodes:,} nodes, {self.edges:,} edges)"

    def _update(self, first: Ints, second: Ints, amounts: Any, *labels: tuple[Ints, Any]) -> float:
        changes, largest = _checked(amounts, len(first))
        size = len(self._nodes[0])
        self._nodes = slots.with_room(self._nodes, 2 * len(changes))
        self._edges = slots.with_room(self._edges, len(changes))
        if len(self._nodes[0]) > size:
            self._bounds = batch.new_bounds(self._nodes)
        if not len(changes) <= self._workspace.size <= 4 * len(changes) + _KEPT:
            self._workspace = batch.Workspace(2 * len(changes))
        arguments = first, second, changes, self._workspace.arrays
        touched, changed, changes_log, negative = batch.stage(self._nodes, self._edges, *arguments)
        if negative >= 0:
            slots.release(self._edges, changed, False)
            slots.release(self._nodes, touched, False)
            keys = touched["key"][[changes_log[negative]["first"], changes_log[negative]["second"]]]
            source, target = self._names.with_those_of(labels, keys)
            raise InputError(
                f'The weight of the edge from "{source}" to "{target}" would fall to '
                f"{changed[negative]['high']:g}. A weight cannot be negative, so nothing was changed."
            )
        distance = self._commit(touched, changed, changes_log, largest)
        self._names.follow(labels, touched, self._step.before)
        return distance

    def _commit(self, touched: Array, changed: Array, changes_log: Array, largest: float) -> float:
        sums, entropy = self._sums, self.entropy
        volume, squares = sums.item(VOLUME, 0), sums.item(SQUARES, 0)
        before, after, moved = batch.enter(touched, changed, changes_log, sums, self._finger)
        halfway = 0.0
        if self._finger:
            halfway, self._top = batch.top_degrees(self._nodes, self._bounds, touched, before)
        slots.release(self._edges, changed, True)
        slots.release(self._nodes, touched, True)
        self._peak = max(self._peak, largest, volume)
        if collapsed := sums.item(VOLUME, 0) < _COLLAPSE * self._peak:
            self._recount()
            after = self._nodes[0]["high"][touched["place"]]
        new_volume = sums.item(VOLUME, 0)
        scales = 1 / volume if volume else 0.0, 1 / new_volume if new_volume else 0.0
        step = self._step = Step(touched["key"].copy(), before, after, scales)
        if self._rows:
            step.visits = self._rows.rewrite(self._nodes[0], touched, changed, changes_log)
            kept = sums.copy() if collapsed else sums
            step.gaps = edge_gaps(step.visits, self._nodes[0], before, after, *scales, kept)
        if not self._finger:
            return sqrt(step.divergence())
        # The parallelogram law gives the norm of the Laplacian halfway.
        middle = finger_online(
            (volume + new_volume) / 2, (squares + sums.item(SQUARES, 0)) / 2 - moved / 4, halfway
        )
        divergence, rounding = middle - (entropy + self.entropy) / 2, 1e-15 * max(middle, 1)
        self.clamped = divergence < -rounding
        return sqrt(divergence) if divergence > rounding else 0.0

    def _recount(self) -> None:
        self._sums[:], self._peak, self._top = 0.0, 0.0, 0.0
        if not self.edges:
            return
        nodes, (first, second, weights) = slots.used(self._nodes), self._links()
        batch.recount_degrees(nodes, slots.used(self._edges)[1:])
        degrees = nodes["high"].copy()
        self._sums[VOLUME] = batch.sum_of(2 * weights)
        if self._finger:
            self._sums[SQUARES] = batch.sum_of(np.concatenate([degrees * degrees, 2 * weights * weights]))
            self._find_top()
        else:
            terms = edge_terms(degrees[first], degrees[second], weights) if self._rows else weights[:0]
            self._sums[TRACE] = batch.sum_of(np.concatenate([batch.phis(degrees), terms]))

    def _find_top(self) -> None:
        self._bounds = batch.new_bounds(self._nodes)
        self._top = float(self._bounds[1])

    def _slots(self, labels: Any) -> Ints:
        return slots.find(self._nodes, keyed(labels)[0])

    def _links(self) -> tuple[Ints, Ints, Floats]:
        """The slots of each edge's two ends, and its weight."""
        edges = slots.used(self._edges)
        live = edges["tally"] > 0
        keys = edges["key"][live]
        return keys >> 32, keys & 0xFFFFFFFF, edges["high"][live]


def _check_pairs(first: Ints, second: Ints) -> None:
    if len(first) != len(second):
        raise InputError(f"There are {len(first):,} sources but {len(second):,} targets. Give one of each.")


def _checked(amounts: Any, edges: int) -> tuple[Floats, float]:
    """A change for each edge, and the size of the largest."""
    try:
        if np.iscomplexobj(amounts):
            raise TypeError("it is complex")
        changes = plain(np.asarray(amounts, np.float64))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"A change of weight is not a real number: {error}.") from None
    if changes.ndim == 0:
        changes = changes.repeat(edges)
    if changes.shape != (edges,):
        raise InputError(f"There are {edges:,} edges but {changes.size:,} changes of weight. Give one each.")
    largest, wrong = batch.largest_change(changes)
    if wrong >= 0 and not np.isfinite(changes[wrong]):
        raise InputError(f"A change of weight is {changes[wrong]}. Give finite numbers.")
    if wrong >= 0:
        raise LimitError(
            f"A change of weight is {changes[wrong]:g}. "
            f"Scale the changes to sizes between {batch.SMALLEST} and {batch.LARGEST}."
        )
    return changes, largest
