from datetime import UTC, datetime, timedelta
from itertools import pairwise, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astray.data.routes import Routes
from astray.detect.in_force import links as route_links
from astray.detect.in_force.graphs import RouteGraphs, cadence, default_window, merge_cadences, reduce_routes
from astray.detect.in_force.traces import CHANCE
from astray.detect.topology import follow
from astray.errors import LimitError
from astray.store.codec import decode, encode

START, HOUR = datetime(2024, 5, 1, tzinfo=UTC), timedelta(hours=1)


def routes(rows, kind="trace", **constants):
    """Routes from (hour, source, target, hops). In BGP, no hops is a withdrawal."""
    frame = pl.DataFrame(list(rows), ["time", "source", "target", "hops"], orient="row")
    time = pl.lit(START) + pl.duration(microseconds=(pl.col("time") * 3.6e9).round().cast(pl.Int64))
    kinds = (
        pl.when((pl.col("hops") == "") & (kind == "announce"))
        .then(pl.lit("withdraw"))
        .otherwise(pl.lit(kind))
    )
    return Routes.from_columns(frame.with_columns(time=time, kind=kinds), **constants)


def snapshots(*batches, hours=None, save=False):
    rows, graphs = pl.concat(reduce_routes(batch, HOUR) for batch in batches), RouteGraphs(HOUR)
    windows = rows.partition_by("window", as_dict=True)
    for hour in range(hours or (rows["window"].max() - START) // HOUR + 1):
        graphs = decode(encode(graphs), RouteGraphs) if save else graphs
        yield graphs.step(START + hour * HOUR, windows.get((START + hour * HOUR,), rows.clear()))


def links_of(graph):
    rows, columns, weights = graph.edge_list()
    ends = zip(graph.labels.gather(rows), graph.labels.gather(columns), weights, strict=True)
    return {" ".join(sorted([a, b])): weight for a, b, weight in ends}


def in_force(series):
    links, history = set(), []
    for snapshot in series:
        links = links ^ set(links_of(snapshot.graph))
        history.append(links)
    return history


def naive_links(hops):
    pairs = (product(a.split("|"), b.split("|")) for a, b in pairwise(hops.split()))
    return {" ".join(sorted(pair)) for hop in pairs for pair in hop if "*" not in pair and pair[0] != pair[1]}


def campaign(hours=40, middle=lambda hour, source, target: "m", measured=lambda hour, source: True):
    for hour, source, target in product(range(hours), range(6), range(4)):
        if measured(hour, source):
            yield (
                hour,
                f"s{source}",
                f"t{target}",
                f"a{source} in {middle(hour, source, target)} out z{target}",
            )


def table(hour, peers=range(8), origins=range(30), path="{peer} 1 {origin}"):
    for peer, origin in product(peers, origins):
        yield hour, f"p{peer}", f"10.{origin}.0.0/16", path.format(peer=100 + peer, origin=200 + origin)


PATHS = st.lists(st.sampled_from(["1", "2", "3", "4", "*", "5|6"]), max_size=4).map(" ".join)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0, 3.9), st.sampled_from("pq"), st.sampled_from("xyz"), PATHS), min_size=1),
    st.integers(1, 9),
)
def test_bgp_links_are_those_of_the_last_word_on_each_route(rows, size):
    rows = [(round(hour, 1), *rest) for hour, *rest in rows]
    batches = [routes(rows[at : at + size], "announce") for at in range(0, len(rows), size)]
    for hour, found in enumerate(in_force(snapshots(*batches, hours=4))):
        last = {row[1:3]: row[3] for row in sorted(rows, key=lambda row: row[0]) if row[0] < hour + 1}
        assert found == set().union(*map(naive_links, last.values()))


def naive_traces(rows, hours):
    """The links in force after each hour, from each route's record of each link: hits, misses and run."""
    records = {}
    for hour in range(hours):
        for route in {(source, target) for at, source, target, _ in rows if at == hour}:
            traces = [naive_links(hops) for at, *ends, hops in rows if at == hour and tuple(ends) == route]
            record = records.setdefault(route, {})
            for link in set(record).union(*traces):
                hits, misses, run = record.get(link, (0, 0, 0))
                found = sum(link in trace for trace in traces)
                run += len(traces) - found
                record[link] = (hits + found, misses + run, 0) if found else (hits, misses, run)
        yield {
            link
            for record in records.values()
            for link, (hits, misses, run) in record.items()
            if (misses / (hits + misses)) ** run > CHANCE
        }


@pytest.mark.parametrize("seed", range(5))
def test_traced_links_are_those_of_a_naive_record_of_each_route(seed):
    rng = np.random.default_rng(seed)
    paths = ["a b c", "a x c", "a b|x c", "a * c", f"a y{seed} z c"]
    rows = [
        (hour, f"s{rng.integers(3)}", f"t{rng.integers(3)}", rng.choice(paths, p=[0.7, 0.1, 0.05, 0.1, 0.05]))
        for hour in range(50)
        for _ in range(rng.integers(6))
    ]
    rows = [(hour, source, target, f"{source} {hops} {target}") for hour, source, target, hops in rows]
    assert in_force(snapshots(routes(rows), hours=50)) == list(naive_traces(rows, 50))


def test_a_trace_links_all_responders_but_not_across_silence():
    found = in_force(snapshots(routes([(0, "s", "t", "a b|c d * e e f%20g")])))
    assert found == [{"a b", "a c", "b d", "c d", "e f g"}]


def test_a_local_address_is_another_router_for_each_source():
    found = in_force(snapshots(routes((0, source, "t", "10.0.0.1 x") for source in "pq")))
    assert found == [{"10.0.0.1@p x", "10.0.0.1@q x"}]


def test_families_are_routes_of_their_own():
    four, six = routes([(0, "s", "t", "a b")], family=4), routes([(1, "s", "t", "c d")], family=6)
    assert in_force(snapshots(four, six))[-1] == {"a b", "c d"}


@pytest.mark.parametrize(("until", "kind"), [(40, "shift"), (33, "spike")])
def test_a_reroute_is_an_event_with_its_routers(until, kind):
    rows = campaign(
        middle=lambda hour, source, target: "x y w" if 30 <= hour < until and target == 0 else "m"
    )
    (event,) = follow(snapshots(routes(rows)))[1]
    assert (event.kind, event.snapshot, event.links_gained) == (kind, "2024-05-02T06:00:00Z", 4)
    assert set(event.culprits[:3]) == {"x", "y", "w"}


def test_fewer_measurements_and_first_sightings_are_no_event():
    def measured(hour, source):
        return hour not in (20, 21) and (source == 0 or (hour >= 12 and hour != 25))

    timeline, events = follow(snapshots(routes(campaign(measured=measured))))
    assert events == []
    assert timeline["edges"].to_list() == [7] * 12 + [12] * 28


def test_load_balancing_and_silent_hops_are_no_event():
    random = np.random.default_rng(0)

    def middle(hour, source, target):
        return "*" if random.random() < 0.05 else f"m{source}{target}{random.integers(3)}"

    timeline, events = follow(snapshots(routes(campaign(70, middle))))
    assert events == []
    assert timeline["edges"][50:].min() >= 0.95 * (10 + 24 * 3 * 2)


def test_an_outage_that_all_peers_see_is_an_event():
    rows = [*table(0), *table(6, origins=range(12), path=""), *table(8, origins=range(12))]
    timeline, (event,) = follow(snapshots(routes(rows, "announce"), hours=10))
    assert timeline["edges"].to_list() == [38] * 6 + [26] * 2 + [38] * 2
    assert (event.kind, event.culprits[0], event.links_lost) == ("spike", "1", 12)


@pytest.mark.parametrize("lost", [30, 12])
def test_a_session_reset_is_no_event(lost):
    own = {"peers": [9], "path": "{peer} {origin}"}
    rows = [*table(0), *table(0, **own), *table(6.9, [9], range(lost), ""), *table(7.1, **own)]
    timeline, events = follow(snapshots(routes(rows, "announce"), hours=10))
    assert (timeline["edges"][5:8].to_list(), events) == ([68, 68 - lost, 68], [])


def test_a_rib_replaces_its_peers_tables():
    dumps = routes([*table(0, [0, 1], [0, 1]), *table(1, [0], [2])], "announce", rib=True)
    assert in_force(snapshots(dumps))[1] == {"1 100", "1 101", "1 200", "1 201", "1 202"}
    dumps = routes([*table(0, [0], [0, 1]), *table(1, [0], [2])], "announce", rib=True)
    assert in_force(snapshots(dumps))[1] == {"1 100", "1 202"}


@pytest.mark.parametrize("kind", ["trace", "announce"])
def test_stale_routes_expire_without_an_event(kind):
    rows = [(hour, f"s{hour}", "t", f"a{hour} b{hour}") for hour in range(0, 240, 4)]
    timeline, events = follow(snapshots(routes(rows, kind)))
    assert (timeline["edges"].max(), events) == (20, [])
    assert in_force(snapshots(routes(rows, kind)))[-1] >= {f"a{hour} b{hour}" for hour in range(176, 240, 4)}


def test_saving_and_batching_change_nothing():
    traces = routes(campaign(10, lambda hour, source, target: f"m{(hour + source) // 3}"))
    updates = routes([*table(0), *table(4, origins=range(5), path="{peer} 2 {origin}")], "announce")
    plain = snapshots(Routes.concat([traces, updates]))
    for one, other in zip(plain, snapshots(updates, traces[100:], traces[:100], save=True), strict=True):
        assert links_of(one.graph) == links_of(other.graph)
        np.testing.assert_array_equal(one.support, other.support)


def test_each_window_of_sets_is_its_own_graph(monkeypatch):
    sets = routes(
        [(0, "s", None, "a b c"), (0, "s", None, "a b"), (0, "s", None, "a b"), (2, "s", None, "c d")], "set"
    )
    assert [links_of(s.graph) for s in snapshots(sets)] == [{"a b": 3, "a c": 1, "b c": 1}, {}, {"c d": 1}]
    monkeypatch.setattr(route_links, "MOST_PAIRS", 2)
    with pytest.raises(LimitError, match="shorter --window"):
        list(snapshots(sets))


@pytest.mark.parametrize("minutes", [1, 15, 20, 240, 1440])
def test_the_default_window_is_the_period_however_the_routes_are_cut(minutes):
    random = np.random.default_rng(0)
    rows = [((hour + random.normal(0, 0.02)) * minutes / 60, *rest) for hour, *rest in campaign(12)]
    batch = routes(rows)
    whole, merged = cadence(batch), merge_cadences([cadence(batch[at : at + 24]) for at in range(0, 288, 24)])
    assert whole.sample.equals(merged.sample)
    assert whole.days.equals(merged.days)
    assert default_window(merged) == timedelta(minutes=minutes)


@pytest.mark.parametrize("stray", [-470_000, 400_000])
@pytest.mark.parametrize("kind", ["trace", "announce"])
def test_a_stray_date_does_not_widen_the_window(stray, kind):
    rows = list(campaign(12))
    windows = {
        default_window(cadence(routes(some, kind))) for some in (rows, [*rows, (stray, "s0", "t0", "a")])
    }
    assert len(windows) == 1


@pytest.mark.parametrize(
    ("kind", "rib"), [("trace", None), ("announce", True), ("announce", False), ("set", None)]
)
def test_only_thinned_traces_widen_the_default_window(monkeypatch, kind, rib):
    found = cadence(routes([(n / 100, "s", f"t{n}", "a b") for n in range(4000)], kind, rib=rib))
    window = default_window(found)
    monkeypatch.setattr("astray.detect.in_force.cadence.MOST_FOLLOWED", 100)
    assert (merge_cadences([found]).one_in > 1) == (default_window(found) > window) == (kind == "trace")


def test_the_default_window_without_a_period():
    assert default_window(cadence(Routes.from_hops([["a", "b"]]))) is None
    assert default_window(merge_cadences([])) is None
    assert default_window(cadence(routes([(0, "s", "t", "a b")]))) == timedelta(seconds=1)
    once = [(at / 500, f"s{at}", "t", "a b") for at in range(5000)]
    assert default_window(cadence(routes(once))) == timedelta(minutes=15)
    busy = [(at / 2000, "p", "x", "1 2") for at in range(8000)]
    assert default_window(cadence(routes(busy, "announce"))) == timedelta(minutes=15)
