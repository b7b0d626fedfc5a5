from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from astray import EntropyTracker, Graph, InputError, LimitError, distance, entropy
from astray.spectral.tracker import METHODS, TrackerState
from astray.store import codec

each_method = pytest.mark.parametrize("method", METHODS)


class Naive:
    """The weights as exact fractions."""

    def __init__(self):
        self.weights = Counter()

    def update(self, sources, targets, changes):
        for source, target, change in zip(sources, targets, changes, strict=True):
            if source != target:
                self.weights[tuple(sorted((str(source), str(target))))] += Fraction(change)
        self.weights = +self.weights

    def graph(self):
        sources, targets = ([edge[end] for edge in self.weights] for end in (0, 1))
        return Graph.from_edges(sources, targets, [float(weight) for weight in self.weights.values()])


def batches(seed, steps, nodes=30, label=int):
    """Additions of heavy-tailed weights, and removals of earlier additions."""
    random, added = np.random.default_rng(seed), []
    for _ in range(steps):
        batch = []
        for _ in range(random.choice([1, 3, 40])):
            if added and random.random() < 0.48:
                source, target, weight = added.pop(random.integers(len(added)))
                batch.append((target, source, -weight))
            else:
                added.append((*map(label, random.integers(nodes, size=2)), 1 + random.pareto(0.7)))
                batch.append(added[-1])
        yield [list(column) for column in zip(*batch, strict=True)]


def edges_of(graph):
    ends = zip(graph.labels.gather(graph.rows()), graph.labels.gather(graph.indices), strict=True)
    return dict(zip(ends, graph.weights.tolist(), strict=True))


@each_method
@pytest.mark.parametrize(("nodes", "label"), [(4, int), (30, "r{}".format), (300, lambda n: int(n) << 40)])
def test_every_step_equals_the_batch_values(method, nodes, label):
    tracker, naive = EntropyTracker(method=method), Naive()
    before = naive.graph()
    for batch in batches(1, 50, nodes, label):
        moved = tracker.update(*batch)
        naive.update(*batch)
        after = naive.graph()
        expected = distance(before, after, method)
        assert tracker.entropy == pytest.approx(entropy(after, method).value, abs=1e-12)
        assert moved**2 == pytest.approx(expected.value**2, abs=1e-12)
        assert (tracker.nodes, tracker.edges) == (after.nodes, after.edges)
        assert tracker.weight == pytest.approx(after.weights.sum() / 2)
        if expected.by_node:
            shares = dict(tracker.shares().select("label", "share").iter_rows())
            rest = tracker.background * tracker.degrees(list(expected.by_node))
            found = {
                name: shares.get(name, share) for name, share in zip(expected.by_node, rest, strict=True)
            }
            assert found == pytest.approx(expected.by_node, abs=1e-13)
        before = after
    assert edges_of(tracker.to_graph()) == pytest.approx(edges_of(before))


@each_method
@pytest.mark.parametrize("giant", [1e3, 1e7, 1e13, 1e40, 1e90])
def test_giant_weights_leave_no_trace(method, giant):
    random = np.random.default_rng(2)
    base = Graph.from_edges(np.arange(100), np.arange(1, 101), random.random(100))
    tracker = EntropyTracker(base, method)
    sources, targets = random.integers(50, size=(2, 500)) * 2
    weights = giant * random.random(500)
    tracker.update(sources, targets, weights)
    for part in np.array_split(random.permutation(500), 50):
        before = tracker.to_graph()
        moved = tracker.update(sources[part], targets[part], -weights[part])
    assert moved == pytest.approx(distance(before, base, method).value, abs=1e-7)
    assert tracker.entropy == pytest.approx(entropy(base, method).value, abs=1e-12)
    assert (tracker.nodes, tracker.edges) == (101, 100)


def test_the_largest_degree_falls_with_the_hub():
    ring = Graph.from_edges(np.arange(500), (np.arange(500) + 1) % 500)
    tracker = EntropyTracker(ring, "finger-online")
    tracker.update(np.full(400, 450), np.arange(400))
    for leaf in range(400):
        tracker.update(leaf, 450, -1)
    assert tracker.entropy == pytest.approx(entropy(ring, "finger-online").value, abs=1e-12)


@pytest.mark.parametrize(
    "changes", [(0.3, -0.1, -0.2), (0.1, 0.2, -0.3), (1e6 + 0.1, -1e6, -0.1), [0.1] * 100 + [-10]]
)
def test_a_remainder_of_rounding_is_no_edge(changes):
    tracker = EntropyTracker()
    for change in changes:
        tracker.update("a", "b", change)
    assert (tracker.nodes, tracker.edges, tracker.entropy, tracker.weight) == (0, 0, 0, 0)


def test_a_small_weight_outlives_a_large_one():
    tracker = EntropyTracker()
    for change in (0.123, 1e13, -1e13):
        tracker.update(1, 2, change)
    assert tracker.weights(2, 1).tolist() == [0.123]


@each_method
@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        ((["a", "x", "b"], ["b", "y", "c"], [-1, 1, -2]), InputError, '"b" to "c" would fall to -1'),
        (("new", "né", -1), InputError, '"new" to "né"'),
        ((["a", "x"], ["b", "y"], [1, np.nan]), InputError, "nan"),
        (("a", "b", 1e200), LimitError, "Scale"),
        (("a", "b", "heavy"), InputError, "real number"),
        ((["a", None], ["b", "c"]), InputError, "missing"),
        ((pl.Series([1, None]), [2, 3]), InputError, "missing"),
        ((["a", "b"], ["c"]), InputError, "2 sources"),
        ((["a"], ["c"], [1, 2]), InputError, "2 changes"),
    ],
)
def test_a_refused_update_changes_nothing(method, batch, error, message):
    tracker, twin = EntropyTracker(method=method), EntropyTracker(method=method)
    for each in (tracker, twin):
        each.update(["a", "b", "c"], ["b", "c", "d"])
    with pytest.raises(error, match=message):
        tracker.update(*batch)
    assert tracker.shares().equals(twin.shares())
    assert edges_of(tracker.to_graph()) == edges_of(twin.to_graph())
    assert (tracker.update("a", "x"), tracker.entropy, tracker.nodes) == (
        twin.update("a", "x"),
        twin.entropy,
        5,
    )


def test_labels_are_compared_as_text():
    labels = [
        "7",
        "007",
        "-7",
        "-0",
        "0",
        "",
        "-",
        "+7",
        "7.5",
        "é",
        str(2**63 - 1),
        str(2**63),
        str(-(2**63)),
    ]
    tracker = EntropyTracker()
    tracker.update(labels, ["hub"] * len(labels))
    assert sorted(tracker.to_graph().labels) == sorted([*labels, "hub"])
    for same in (7, 7.0, np.int8(7), np.array([7], np.uint64), pl.Series([7]), np.array(7), 2**63, -(2**63)):
        assert tracker.degrees(same).tolist() == [1]


@each_method
def test_questions_about_the_graph(method):
    tracker = EntropyTracker(Graph.from_edges(["a", "a", "b"], ["b", "c", "c"], [1, 2, 4]), method)
    assert tracker.neighbours(["c", "absent"]).rows() == [("c", "a", 2), ("c", "b", 4)]
    assert tracker.weights(["c", "a", "a"], ["a", "a", "absent"]).tolist() == [2, 0, 0]
    assert (
        tracker.update([], [])
        == tracker.update("a", "a")
        == tracker.update(["x", "y"], ["y", "x"], [-1, 1])
        == 0
    )
    tracker.apply(Graph.from_edges(["a", "a"], ["b", "c"], [-1, -2], signed=True))
    assert tracker.shares().filter(label="a").select("before", "after").rows() == [(3, 0)]
    assert EntropyTracker(method=method).neighbours("a").is_empty()


@each_method
def test_a_restored_tracker_goes_on_bit_for_bit(method):
    tracker, restored = EntropyTracker(method=method), EntropyTracker(method=method)
    for batch in batches(3, 40, label="r{}".format):
        restored = EntropyTracker.from_state(codec.decode(codec.encode(restored.state()), TrackerState))
        assert (restored.update(*batch), restored.entropy) == (tracker.update(*batch), tracker.entropy)
        assert restored.shares().equals(tracker.shares())


def test_memory_stays_flat_while_nodes_come_and_go():
    tracker, sizes = EntropyTracker(), []
    for step in range(200):
        tracker.update([f"{step:03}-{i}" for i in range(20)], ["hub"] * 20)
        if step >= 3:
            tracker.update([f"{step - 3:03}-{i}" for i in range(20)], ["hub"] * 20, -1)
        sizes.append((len(tracker._nodes[0]), len(tracker._edges[0]), len(tracker._names._texts)))
    assert sizes[-1] == sizes[10]
    assert len(tracker._rows.pool) < 1000


def test_what_a_tracker_cannot_follow_is_refused():
    with pytest.raises(InputError, match="local, degree, finger-online"):
        EntropyTracker(method="exact")
    with pytest.raises(InputError, match="undirected"):
        EntropyTracker(Graph.from_edges([0], [1], directed=True))
