"""The online tracker: no drift, and a cost that follows the change."""

import tarfile
import time
from math import log

import numpy as np

from astray import EntropyTracker, Graph, entropy
from astray.spectral.tracker import METHODS
from benchmarks.harness import DATA, figure, seconds, speedup


class DictionaryTracker:
    """FINGER's online mode as published, in plain Python. It never lowers d_max, which spares it work."""

    def __init__(self):
        self.weights, self.degrees = {}, {}
        self.volume = self.squares = self.top = 0.0

    def update(self, sources, targets, changes):
        weights, degrees, volume, squares, top = (
            self.weights,
            self.degrees,
            self.volume,
            self.squares,
            self.top,
        )
        for u, v, change in zip(sources.tolist(), targets.tolist(), changes.tolist(), strict=True):
            if u == v:
                continue
            edge = (u, v) if u < v else (v, u)
            weight, first, second = weights.get(edge, 0.0), degrees.get(u, 0.0), degrees.get(v, 0.0)
            squares += 2 * change * (first + second + 2 * weight + 2 * change)
            volume += 2 * change
            if weight + change:
                weights[edge] = weight + change
            else:
                del weights[edge]
            degrees[u], degrees[v] = first + change, second + change
            top = max(top, first + change, second + change)
        self.volume, self.squares, self.top = volume, squares, top

    @property
    def entropy(self):
        return -(1 - self.squares / self.volume**2) * log(2 * self.top / self.volume)


def stream(nodes, updates, removed, random, weigh=np.ones):
    """Random additions, of which a share is removed at a random later time; and the graph that is left."""
    additions = round(updates / (1 + removed))
    sources, targets = random.integers(nodes, size=(2, additions))
    weights, times = weigh(additions), random.random(additions)
    gone = np.arange(updates - additions)
    order = np.argsort(np.concatenate([times, random.uniform(times[gone], 1)]), kind="stable")
    columns = [
        np.concatenate([part, sign * part[gone]])[order]
        for part, sign in ((sources, 1), (targets, 1), (weights, -1))
    ]
    return columns, [part[len(gone) :] for part in (sources, targets, weights)]


def feed(tracker, columns, size):
    for start in range(0, len(columns[0]), size):
        tracker.update(*(column[start : start + size] for column in columns))
    return tracker


def drift(random):
    for name, weigh in [("unit", np.ones), ("heavy-tailed", lambda count: 1 + random.pareto(0.5, count))]:
        columns, left = stream(20_000, 1_000_000, 0.98, random, weigh)
        graph = Graph.from_edges(*left)
        error = max(
            abs(feed(EntropyTracker(method=method), columns, 1000).entropy - entropy(graph, method).value)
            for method in METHODS
        )
        figure(
            f"Tracker's error after a million updates, {name} weights", f"{error:.1e}", "1e-9", "worst method"
        )


def replay():
    trackers, before, error = (
        [EntropyTracker(method=method) for method in METHODS],
        np.zeros(0, np.int64),
        0.0,
    )
    with tarfile.open(DATA / "graphs" / "as-733.tar.xz") as archive:
        days = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    for _, text in sorted(days.items()):
        ends = np.loadtxt(text.splitlines(), np.int64)
        links, graph = np.unique(ends.min(axis=1) << 32 | ends.max(axis=1)), Graph.from_edges(*ends.T)
        changed = np.setxor1d(before, links, assume_unique=True)
        for tracker in trackers:
            tracker.update(changed >> 32, changed & 0xFFFFFFFF, np.where(np.isin(changed, links), 1.0, -1.0))
            error = max(error, abs(tracker.entropy - entropy(graph, tracker.method).value))
        before = links
    figure("Tracker's error replaying as-733", f"{error:.1e}", "1e-9", f"worst method and day of {len(days)}")


def throughput(random, nodes, updates):
    columns, _ = stream(nodes, updates, 0.25, random)
    peer = seconds(lambda: feed(DictionaryTracker(), columns, 100_000), repeats=1, warm=False)
    for size in (1000, 100_000, updates):
        ours = seconds(lambda size=size: feed(EntropyTracker(method="finger-online"), columns, size))
        speedup(
            f"finger-online, {updates:,} updates in batches of {size:,}, against dictionaries", ours, peer, 25
        )


def median_batch(tracker, nodes, size, random):
    times = []
    for _ in range(200):
        sources, targets = random.integers(nodes, size=(2, size))
        for change in (1.0, -1.0):
            start = time.perf_counter()
            tracker.update(sources, targets, change)
            times.append(time.perf_counter() - start)
    return np.median(times[::2])


def batch_cost(random, nodes):
    small, large = (Graph.from_edges(*random.integers(n, size=(2, 5 * n))) for n in (nodes // 10, nodes))
    few = median_batch(EntropyTracker(small, "finger-online"), nodes // 10, 1000, random)
    many = median_batch(EntropyTracker(large, "finger-online"), nodes, 1000, random)
    detail = f"{many * 1e6:.0f} µs against {few * 1e6:.0f} µs"
    figure(
        "finger-online, a batch of 1,000 at ten times the nodes", f"{many / few:.1f}x", "at most 3x", detail
    )

    tracker = EntropyTracker(large, "local")
    ours = median_batch(tracker, nodes, nodes // 2000, random)
    afresh = seconds(lambda: entropy(Graph(*large.arrays, large.labels), "local"))
    speedup("local, a batch on 0.1% of the nodes, against recomputing the entropy alone", ours, afresh, 20)


def main(nodes=1_000_000):
    random = np.random.default_rng(0)
    drift(random)
    if DATA.is_dir():
        replay()
    throughput(random, nodes, 10 * nodes)
    batch_cost(random, nodes)


if __name__ == "__main__":
    main()
