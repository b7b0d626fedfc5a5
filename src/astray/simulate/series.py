"""Hourly series of graphs with only background churn, and changes to plant in them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from astray.arrays import Floats, Ints
from astray.data.align import align
from astray.data.graph import Graph
from astray.data.snapshot import Snapshot
from astray.data.windows import window_name
from astray.simulate.graphs import dos_attack

START = datetime(2024, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)


def steady_series(
    steps: int,
    *,
    nodes: int = 500,
    edges: int = 1500,
    churn: float = 0.01,
    growth: float = 0.0,
    rhythm: float = 0.0,
    random_state: Any = 0,
) -> list[Snapshot]:
    """A graph with hubs, in which each link is replaced by a random one with chance `churn` at each step.

    Nodes and links multiply by 1 + `growth` a step. With `rhythm`, the number of links in use swings over the
    day by up to that share of its mean.

    >>> [snapshot.name for snapshot in steady_series(2)]
    ['2024-01-01T00:00:00Z', '2024-01-01T01:00:00Z']
    """
    random = np.random.default_rng(random_state)
    ends, needs = _random_links(nodes, edges, random), random.random(edges)
    snapshots = []
    for step in range(steps):
        used = needs < _daily(step, rhythm) / (1 + rhythm)
        snapshots.append(hourly(step, Graph.from_edges(*ends[:, used])))
        kept = random.random(len(needs)) >= churn
        size = (1 + growth) ** (step + 1)
        new = random.poisson(edges * (size - (1 - churn) * size / (1 + growth)))
        ends = np.hstack([ends[:, kept], _random_links(round(nodes * size), new, random)])
        needs = np.append(needs[kept], random.random(new))
    return snapshots


def traffic_series(
    steps: int,
    *,
    nodes: int = 200,
    messages: float = 1000,
    growth: float = 0.0,
    rhythm: float = 0.0,
    office_hours: bool = False,
    random_state: Any = 0,
) -> list[Snapshot]:
    """Poisson counts of messages between fixed pairs, about `messages` an hour, as weights.

    `growth` and `rhythm` scale the rate as in `steady_series`. With `office_hours` it is ten times lower
    outside 09:00-17:00 on weekdays.
    """
    random = np.random.default_rng(random_state)
    ends = _random_links(nodes, 5 * nodes, random)
    rates = random.exponential(messages / ends.shape[1], ends.shape[1])
    snapshots = []
    for step in range(steps):
        closed = office_hours and not (9 <= step % 24 < 17 and step // 24 % 7 < 5)
        counts = random.poisson(rates * (1 + growth) ** step * _daily(step, rhythm) * (0.1 if closed else 1))
        used = counts > 0
        snapshots.append(hourly(step, Graph.from_edges(ends[0, used], ends[1, used], counts[used])))
    return snapshots


def hourly(step: int, graph: Graph) -> Snapshot:
    """The graph as the snapshot of that hour from `START`."""
    start = START + step * HOUR
    return Snapshot(window_name(start), graph, start, start + HOUR)


def attacked(
    snapshots: Sequence[Snapshot], at: int, percent: float, *, random_state: Any = 0
) -> tuple[list[Snapshot], str]:
    """The series with `percent` of the nodes of one snapshot linked to a random one, and that victim."""
    graph, victim = dos_attack(snapshots[at].graph, percent, random_state=random_state)
    return [*snapshots[:at], replace(snapshots[at], graph=graph), *snapshots[at + 1 :]], victim


def collapsed(
    snapshots: Sequence[Snapshot], at: int, share: float, length: int = 1, *, random_state: Any = 0
) -> list[Snapshot]:
    """The series with a random `share` of the nodes missing from `length` snapshots."""
    labels = snapshots[at].graph.labels.sort()
    gone = labels.filter(np.random.default_rng(random_state).random(len(labels)) < share)
    series = list(snapshots)
    for step in range(at, min(at + length, len(series))):
        graph = series[step].graph
        rows, columns, weights = graph.edge_list()
        up = ~graph.labels.is_in(gone.implode()).to_numpy()
        kept = up[rows] & up[columns]
        sources, targets = graph.labels.gather(rows[kept]), graph.labels.gather(columns[kept])
        series[step] = replace(series[step], graph=Graph.from_edges(sources, targets, weights[kept]))
    return series


def rewired(snapshots: Sequence[Snapshot], at: int, links: int, *, random_state: Any = 0) -> list[Snapshot]:
    """The unweighted series with the ends of `links` links swapped in pairs, which keeps every degree.

    Each new link lasts as long as the one that it replaced would have.
    """
    pairs = sorted(_pairs(snapshots[at].graph))
    taken, order = set(pairs), np.random.default_rng(random_state).permutation(len(pairs)).tolist()
    swaps: dict[tuple[str, str], tuple[str, str]] = {}
    for i, j in zip(order[::2], order[1::2], strict=False):
        (a, b), (c, d) = pairs[i], pairs[j]
        first, second = (min(a, d), max(a, d)), (min(b, c), max(b, c))
        if len(swaps) < links and len({a, b, c, d}) == 4 and not {first, second} & taken:
            swaps |= {pairs[i]: first, pairs[j]: second}
            taken |= {first, second}
    series = list(snapshots[:at])
    for snapshot in snapshots[at:]:
        ends = zip(*(swaps.get(pair, pair) for pair in _pairs(snapshot.graph)), strict=True)
        series.append(replace(snapshot, graph=Graph.from_edges(*ends)))
    return series


def as_changes(snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """The same series as a stream of signed changes of weight."""
    previous = None
    for snapshot in snapshots:
        change = snapshot.graph
        if previous is not None:
            before, after = align(previous, change)
            change = Graph.from_scipy(after.to_scipy() - before.to_scipy(), after.labels, signed=True)
        yield replace(snapshot, graph=change, change=True)
        previous = snapshot.graph


def _pairs(graph: Graph) -> list[tuple[str, str]]:
    ends = (graph.labels.gather(end) for end in graph.edge_list()[:2])
    return [(min(a, b), max(a, b)) for a, b in zip(*ends, strict=True)]


def _daily(step: int, rhythm: float) -> float:
    return float(1 - rhythm * np.cos(2 * np.pi * step / 24))


def _random_links(nodes: int, count: int, random: np.random.Generator) -> Ints:
    """Links whose ends fall on the node of rank r with a chance that goes as 1/√r."""
    draws: Floats = random.random((2, count))
    return (nodes * draws**2).astype(np.int64)
