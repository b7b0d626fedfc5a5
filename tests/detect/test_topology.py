from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import astray
from astray.data.graph import Graph
from astray.data.snapshot import Snapshot
from astray.detect.topology import TIMELINE, TopologyMonitor, follow
from astray.detect.topology.casebook import PATIENCE
from astray.simulate.series import (
    as_changes,
    attacked,
    collapsed,
    hourly,
    rewired,
    steady_series,
    traffic_series,
)
from astray.store.codec import decode, encode

NOTHING = Graph.from_edges([], [])


@cache
def quiet(steps=12):
    return steady_series(steps)


@cache
def eventful():
    series, _ = attacked(steady_series(30, growth=0.01), 4, 10)
    return collapsed(rewired(series, 12, 100), 20, 0.3, 3)


def told(snapshots):
    """Each event's kind, and the numbers of its snapshots."""
    snapshots = list(snapshots)
    names = [snapshot.name for snapshot in snapshots]
    return sorted((e.kind, [names.index(name) for name in e.snapshots]) for e in follow(snapshots)[1])


def remade(snapshots, change):
    """The series with each edge list passed through `change(sources, targets, weights)`."""
    for snapshot in snapshots:
        rows, columns, weights = snapshot.graph.edge_list()
        labels = snapshot.graph.labels
        yield replace(snapshot, graph=change(labels.gather(rows), labels.gather(columns), weights))


@pytest.mark.parametrize(
    ("steps", "at", "kind"), [(3, 1, "spike"), (3, 2, "change"), (2, 1, "change"), (12, 6, "spike")]
)
def test_an_attack_names_its_victim_and_links(steps, at, kind):
    series, victim = attacked(quiet()[:steps], at, 8)
    timeline, (event,) = follow(series)
    assert (event.kind, event.snapshot, event.culprits, event.status) == (
        kind,
        series[at].name,
        [victim],
        None,
    )
    assert event.links_gained >= series[at].graph.edges - quiet()[at].graph.edges
    assert {first for first, _ in event.gained} == {victim}
    assert event.summary.startswith(f"{victim} gained {event.links_gained} links")
    assert timeline["event"].to_list() == [event.id if step == at else None for step in range(steps)]
    assert timeline["score"].arg_max() == at


def test_the_links_of_an_event_are_those_that_came_and_went():
    before, after = (
        {
            frozenset(pair)
            for pair in zip(*(s.graph.labels.gather(end) for end in s.graph.edge_list()[:2]), strict=True)
        }
        for s in eventful()[11:13]
    )
    event = next(event for event in follow(eventful())[1] if event.kind == "shift")
    assert {frozenset(pair) for pair in event.gained} <= after - before
    assert {frozenset(pair) for pair in event.lost} <= before - after
    assert 100 <= event.links_gained <= len(after - before)


def test_two_victims_at_once_are_two_events():
    series, first = attacked(quiet(), 6, 8, random_state=1)
    series, second = attacked(series, 6, 16, random_state=2)
    assert [event.culprits for event in follow(series)[1]] == [[second], [first]]


def test_an_anomaly_does_not_hide_its_repeat():
    series, _ = attacked(attacked(quiet(20), 8, 10)[0], 13, 10)
    assert told(series) == [("spike", [8]), ("spike", [13])]


@pytest.mark.parametrize(
    ("steps", "at", "share", "length"), [(3, 1, 0.3, 1), (8, 1, 0.3, 3), (20, 5, 0.1, 12), (12, 5, 1, 2)]
)
def test_a_collapse_and_its_recovery_are_one_event(steps, at, share, length):
    assert told(collapsed(quiet(20)[:steps], at, share, length)) == [("spike", list(range(at, at + length)))]


@pytest.mark.parametrize("at", [1, 4, 10])
def test_rewiring_that_keeps_every_degree_is_a_shift(at):
    assert told(rewired(quiet(), at, 75)) == [("shift", [at])]


def test_a_hub_that_always_churns_is_learned():
    series = list(quiet(20))
    for step, snapshot in enumerate(series):
        rows, columns, _ = snapshot.graph.edge_list()
        leaves = np.random.default_rng(step).choice(snapshot.graph.labels, 40).tolist()
        sources, targets = (snapshot.graph.labels.gather(end).to_list() for end in (rows, columns))
        series[step] = replace(snapshot, graph=Graph.from_edges(sources + ["hub"] * 40, targets + leaves))
    assert not follow(series)[0]["flagged"][4:].any()


def test_volume_counts_where_no_link_comes_or_goes():
    series = traffic_series(20, messages=50_000)
    flood = remade(
        series[15:17], lambda s, t, w: Graph.from_edges(s, t, np.where((s == "77") | (t == "77"), 200 * w, w))
    )
    series[15:17] = flood
    assert told(series) == [("spike", [15, 16])]
    assert follow(series)[1][0].culprits[0] == "77"


def test_the_first_change_of_a_still_series_may_be_one_flooded_link():
    series = [
        hourly(step, Graph.from_edges(range(30), range(1, 31), [1] * 29 + [2000 if step == 7 else 1]))
        for step in range(10)
    ]
    (event,) = follow(series)[1]
    assert (event.kind, sorted(event.culprits)) == ("spike", ["29", "30"])
    assert event.summary.startswith(
        f"{event.culprits[0]} saw the weight on its changed links go from 1 to 2,000"
    )


def test_a_flood_that_holds_steady_keeps_a_high_score():
    series = traffic_series(30)
    series[20:26] = remade(series[20:26], lambda s, t, w: Graph.from_edges([*s, "a"], [*t, "b"], [*w, 5000]))
    scores = follow(series)[0]["score"]
    assert scores[20:26].min() > scores[:20].max()


@pytest.mark.parametrize(
    "series",
    [
        partial(steady_series, 30),
        partial(steady_series, 30, growth=0.03),
        partial(steady_series, 40, rhythm=0.6),
        partial(traffic_series, 30, growth=0.03),
        partial(traffic_series, 40, rhythm=0.8),
        partial(traffic_series, 90, office_hours=True),
    ],
)
def test_no_change_gives_no_event(series):
    assert [told(series(random_state=seed)) for seed in range(2)] == [[], []]


@pytest.mark.parametrize("hour", [6, 10, 17, 21])
def test_a_daily_rhythm_may_start_at_any_hour(hour):
    assert told(steady_series(hour + 16, rhythm=0.6)[hour:]) == []


@pytest.mark.parametrize("seen", [0.97, 0.5])
def test_links_that_flicker_are_no_event(seen):
    for random in map(np.random.default_rng, range(6)):

        def sampled(sources, targets, _, random=random):
            kept = random.random(len(sources)) < seen
            return Graph.from_edges(sources.filter(kept), targets.filter(kept))

        assert told(remade(steady_series(6, churn=0), sampled)) == []


def test_a_nightly_job_is_rhythm_from_its_third_night():
    series = list(steady_series(64, nodes=100, edges=200, churn=0))
    for at in 10, 34:
        series, _ = attacked(series, at, 40)
    assert len(told(series)) == 2
    assert told(attacked(series, 58, 40)[0]) == []
    assert len(told(attacked(series, 57, 40)[0])) == 3


def test_partial_windows_are_never_flagged():
    series = collapsed(collapsed(quiet(), 0, 0.6), 11, 0.6)
    assert told(series) != []
    assert told(replace(s, partial=at in (0, 11)) for at, s in enumerate(series)) == []


def test_empty_snapshots_before_the_first_links_are_no_event():
    assert told([hourly(-2, NOTHING), hourly(-1, NOTHING), *quiet()]) == []


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_series_without_links_has_a_timeline(count):
    timeline, events = follow(hourly(step, NOTHING) for step in range(count))
    assert (timeline.schema, len(timeline), events) == (TIMELINE, count, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda s, t, w: Graph.from_edges(t.reverse(), s.reverse()),
        lambda s, t, w: Graph.from_edges(s, t, w * 2.0**-20),
        lambda s, t, w: Graph.from_edges(s, t, -w, signed=True),
    ],
    ids=["order", "unit", "sign"],
)
def test_events_do_not_depend_on(change):
    expected, found = (follow(series)[1] for series in (eventful(), remade(eventful(), change)))
    assert len(expected) == 3
    assert [(e.id, e.kind, e.score, e.culprits, e.gained) for e in found] == [
        (e.id, e.kind, e.score, e.culprits, e.gained) for e in expected
    ]


def test_a_directed_victim_is_found_by_its_incoming_links():
    series = [hourly(step, Graph.from_edges(range(99), range(1, 100), directed=True)) for step in range(5)]
    series[3] = hourly(
        3, Graph.from_edges([*range(99), *range(40)], [*range(1, 100), *[70] * 40], directed=True)
    )
    (event,) = follow(series)[1]
    assert (event.kind, event.culprits, event.links_gained) == ("spike", ["70"], 40)


@pytest.mark.parametrize("method", ["local", "degree", "quadratic"])
def test_a_stream_of_changes_equals_its_graphs(method):
    (whole, expected), (stream, found) = follow(eventful(), method), follow(as_changes(eventful()), method)
    assert found == expected
    assert_frame_equal(stream, whole, rel_tol=1e-6)


@pytest.mark.parametrize(("method", "of_entropy"), [("local",) * 2, ("finger",) * 2, ("veo", "local")])
def test_the_timeline_holds_the_methods_own_values(method, of_entropy):
    timeline, _ = follow(quiet()[:4], method)
    graphs = [snapshot.graph for snapshot in quiet()[:4]]
    a, b, c = (astray.distance(*graphs[at : at + 2], method).value for at in range(3))
    assert timeline["entropy"].to_list() == pytest.approx(
        [astray.entropy(g, of_entropy).value for g in graphs]
    )
    assert timeline["distance"].to_list() == pytest.approx([None, a, b, c])
    assert timeline["tds"].to_list() == pytest.approx([a, (a + b) / 2, (b + c) / 2, c])
    assert timeline.select("nodes", "edges", "weight").rows() == [(g.nodes, g.edges, g.edges) for g in graphs]


def test_turning_points_of_tds_of_both_kinds():
    shifts = np.cumsum([0, 1, 2, 9, 8, 3, 1, 1, 4, 6, 7])
    series = [
        Snapshot(str(at), Graph.from_edges(np.arange(99) + at, np.arange(1, 100) + at)) for at in shifts
    ]
    points = follow(series, "edit")[0].with_row_index().drop_nulls("turning_point")
    assert points.select("index", "turning_point").rows() == [(3, "maximum"), (6, "minimum")]


def test_an_event_opens_at_once_and_closes_under_the_same_id():
    monitor = TopologyMonitor()
    series = attacked(rewired(steady_series(8 + PATIENCE, nodes=200, edges=600), 6, 80), 3, 20)[0]
    news = [(step, event) for step, snapshot in enumerate(series) for event in monitor.feed(snapshot)]
    assert [(step, event.kind, event.status) for step, event in news] == [
        (3, "change", "open"),
        (4, "spike", "closed"),
        (6, "change", "open"),
        (6 + PATIENCE, "shift", "closed"),
    ]
    assert news[0][1].id == news[1][1].id != news[2][1].id == news[3][1].id
    assert monitor.finish() == []


@pytest.mark.parametrize("form", [list, as_changes])
def test_saving_after_every_snapshot_changes_nothing(form):
    unbroken, restored = TopologyMonitor(), TopologyMonitor()
    for snapshot in form(eventful()):
        restored = decode(encode(restored), TopologyMonitor)
        assert restored.feed(snapshot) == unbroken.feed(snapshot)
        assert restored.reading == unbroken.reading
    assert restored.finish() == unbroken.finish() != []


def test_nodes_long_gone_are_forgotten():
    monitor, sizes = TopologyMonitor(), []
    for step in range(500):
        nodes = np.arange(200) + 20 * step
        monitor.feed(hourly(step, Graph.from_edges(nodes[1:], nodes[:-1])))
        sizes.append(monitor.scorer.nodes.table.size + monitor.scorer.links.table.size)
    assert max(sizes[350:]) < 1.3 * max(sizes[:350])
    assert sizes[-1] < 0.75 * 2 * 20 * 500


def test_a_bad_step_is_named():
    with pytest.raises(astray.InputError, match="no method"):
        TopologyMonitor("magic")
    with pytest.raises(astray.InputError, match=r"Snapshot first: .* would fall"):
        follow([Snapshot("first", Graph.from_edges(["a"], ["b"], [-1], signed=True), change=True)])
    with pytest.raises(astray.InputError, match="mixes directed"):
        follow([quiet()[0], Snapshot("second", Graph.from_edges(["a"], ["b"], directed=True))])


def test_oregon_attacks_come_first(public_data):
    weeks = list(astray.read_snapshots(public_data / "graphs" / "oregon1"))
    timeline, events = follow(weeks)
    assert sum(event.kind == "spike" for event in events) <= 3
    assert timeline.select(pl.col("culprits").list.len().slice(1).min()).item() > 0
    for week in 1, 4, 7:
        series, victim = attacked(weeks, week, 1, random_state=week)
        first = next(event for event in follow(series)[1] if event.kind == "spike")
        assert (first.snapshot, first.culprits[0]) == (weeks[week].name, victim)
