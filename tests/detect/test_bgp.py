from datetime import UTC, datetime, timedelta
from ipaddress import ip_network

import numpy as np
import polars as pl
import pytest

import astray
from astray.data.routes import SCHEMA, Routes
from astray.detect import bgp
from astray.detect.bgp import events as bgp_events
from astray.simulate.bgp import KINDS, Internet, plant
from astray.store import codec
from tests.detect import bgp_naive

START = datetime(2024, 5, 1, tzinfo=UTC)
# Two peers in AS1 and AS2; the carriers 10, 20 and 30; AS300 is a customer of both 10 and 30.
WAYS = {"a": {10: "1 10", 20: "1 2 20", 30: "1 30"}, "b": {10: "2 1 10", 20: "2 20", 30: "2 30"}}
STUBS = [
    (10, 100, "11.0.0.0/20"),
    (10, 101, "2001:db8::/32"),
    (10, 102, "12.0.0.0/16"),
    (20, 200, "21.0.0.0/20"),
]
STUBS += [
    (20, 201, "22.0.0.0/20"),
    (30, 301, "32.0.0.0/20"),
    (30, 300, "31.0.0.0/20"),
    (10, 300, "31.0.0.0/20"),
]


def announced(rows):
    times, sources, targets, hops = zip(*rows, strict=True)
    times = [None if time is None else START + timedelta(seconds=time) for time in times]
    return Routes.from_columns(
        {"time": times, "source": sources, "target": targets, "hops": hops}, kind="announce"
    )


def heard(time, prefix, carrier, tail, peers="ab"):
    return [(time, peer, prefix, f"{WAYS[peer][carrier]} {tail}") for peer in peers]


TABLE = [row for carrier, stub, prefix in STUBS for row in heard(0, prefix, carrier, stub)]


def flagged(model, routes, fitted=False):
    rows = routes.frame.hstack(bgp.score(model, routes, fitted=fitted)).filter(pl.col("q_value") <= 0.05)
    return rows.hstack(bgp.explain(model, Routes(rows[SCHEMA.names()]), fitted=fitted))


def events(routes, past=None):
    model, builder = bgp.fit(bgp.count(routes if past is None else past)), bgp.Builder()
    builder.feed(model, flagged(model, routes, fitted=past is None))
    return sorted((e for e in builder.advance(None) if e.status == "closed"), key=lambda event: -event.score)


@pytest.fixture(params=["baseline", "order of time"])
def after_table(request):
    if request.param == "baseline":
        return lambda rows, table=TABLE: events(announced(rows), announced(table))
    return lambda rows, table=TABLE: events(announced(table + rows))


@pytest.fixture(scope="module")
def world():
    internet = Internet.simulate(ases=200, peers=10)
    table = internet.table()
    return table, *plant(internet.updates(failures=40), table, KINDS * 4)


def test_a_hijack_reads_as_an_operator_would_say_it(after_table):
    [event] = after_table(heard(60, "11.0.1.0/24", 20, 200) + heard(900, "11.0.1.0/24", 20, 200, "a"))
    assert event.summary == "AS200 announced 11.0.1.0/24, inside AS100's 11.0.0.0/20; seen by 2 of 2 peers."
    assert (event.kind, event.start, event.end) == ("origin", "2024-05-01T00:01:00Z", "2024-05-01T00:15:00Z")
    assert (event.culprits, event.routes, event.sources) == (["200"], 3, ["a", "b"])
    assert (event.origins, event.owners) == ([("11.0.1.0/24", "200")], [("11.0.0.0/20", "100")])
    assert event.usual_paths[0].endswith("10 100")
    assert event.observed_paths == ["1 2 20 200"]


@pytest.mark.parametrize(
    ("prefix", "carrier", "tail", "kind", "culprit"),
    [
        ("11.0.0.0/20", 20, "200", "origin", "200"),
        ("11.0.0.0/20", 20, "666", "origin", "666"),
        ("2001:db8:1::/48", 20, "200", "origin", "200"),
        ("11.0.1.0/24", 20, "200 7|8", "origin", "200"),
        ("11.0.0.0/20", 20, "200 100", "path", "200"),
        ("11.0.1.0/24", 20, "200 200 100", "path", "200"),
        ("11.0.0.0/20", 30, "300 10 100", "path", "300"),
    ],
    ids=["exact", "unseen origin", "IPv6", "AS_SET", "forged", "forged part", "leak"],
)
def test_each_attack_gives_one_event(after_table, prefix, carrier, tail, kind, culprit):
    [event] = after_table(heard(60, prefix, carrier, tail))
    assert (event.kind, event.culprits[0], event.targets) == (kind, culprit, [prefix])


@pytest.mark.parametrize(
    ("prefix", "carrier", "tail"),
    [
        ("11.0.1.0/24", 10, "100"),
        ("11.0.1.0/24", 10, "100 999"),
        ("11.0.0.0/20", 10, ""),
        ("11.0.0.0/20", 20, "200 100|7"),
        ("11.0.0.0/8", 20, "200"),
        ("99.0.0.0/24", 20, "999"),
        ("not a prefix", 20, "200"),
    ],
    ids=["own part", "customer", "provider", "aggregate", "wider", "unheld space", "no prefix"],
)
def test_ordinary_changes_give_none(after_table, prefix, carrier, tail):
    assert not after_table(heard(60, prefix, carrier, tail), TABLE + heard(0, "0.0.0.0/0", 30, 301))


def test_a_table_sent_again_gives_none(after_table):
    assert not after_table([(500 + place, *row[1:]) for place, row in enumerate(TABLE)])


def test_links_weigh_less_while_a_small_graph_is_still_being_learnt():
    rows = [(n, "a", "11.0.0.0/20", f"1 {n + 2} 50 100") for n in range(12)]
    rows += [(20 + n, "a", "11.0.0.0/20", f"1 {n + 2} 100") for n in range(12)]
    routes = announced(rows)
    assert flagged(bgp.fit(bgp.count(routes)), routes, fitted=True).is_empty()


def test_two_records_from_one_peer_are_enough(after_table):
    [event] = after_table([(1, "a", "11.0.1.0/24", "1 666")], [(0, "a", "11.0.0.0/20", "1 2 100")])
    assert event.summary.endswith("seen by 1 of 1 peer.")


def test_routes_without_times_are_judged_by_a_baseline():
    [event] = events(
        announced(heard(None, "11.0.1.0/24", 20, 200)), announced([(None, *r[1:]) for r in TABLE])
    )
    assert (event.culprits, event.start) == (["200"], None)


def test_more_peers_and_fewer_ties_score_higher(after_table):
    def score(*route):
        return after_table(heard(60, "11.0.1.0/24", *route))[0].score

    assert score(20, 200) > score(20, 200, "a")
    assert score(20, 200) > score(10, 102)


def test_the_prefixes_of_one_culprit_form_one_event_until_it_falls_quiet():
    rows = heard(60, "11.0.1.0/24", 20, 200) + heard(99, "12.0.0.0/16", 20, 200)
    first, second = events(announced(rows + heard(86_400, "11.0.1.0/24", 20, 200)), announced(TABLE))
    assert (sorted(first.targets), sorted(first.missing)) == (["11.0.1.0/24", "12.0.0.0/16"], ["100", "102"])
    assert second.start == "2024-05-02T00:00:00Z"


def test_a_table_that_is_still_being_learnt_weighs_less():
    def score(others):
        rows = [(0, "a", f"{20 + n}.0.0.0/8", f"1 {100 + n}") for n in range(200)]
        rows += [(7200 if n < others else 1, "a", f"{20 + n}.1.0.0/16", f"1 {500 + n}") for n in range(200)]
        routes = announced(rows)
        return bgp.score(bgp.fit(bgp.count(routes)), routes, fitted=True)["score"][200]

    assert score(1) - score(200) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("fitted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_scores_agree_with_the_naive_version(seed, fitted):
    random = np.random.default_rng(seed)
    prefixes = [f"{a}.{b}.0.0/{length}" for a in (10, 11) for b in (0, 128) for length in (9, 16, 20)]
    prefixes += ["10.0.0.0/8", "0.0.0.0/0", "2001:db8::/32", "2001:db8:1::/48"]
    rows = [
        (
            int(time),
            str(random.integers(3)),
            str(random.choice(prefixes)),
            random.permutation(30)[:size].tolist(),
        )
        for time, size in zip(
            np.sort(random.integers(20, size=70)) * 1800, random.integers(1, 5, 70), strict=True
        )
    ]
    routes = announced([(*row[:3], " ".join(map(str, row[3]))) for row in rows])
    rows = [(time, peer, ip_network(prefix), path) for time, peer, prefix, path in rows]
    known = 70 if fitted else 35
    expected = [bgp_naive.score(rows[:known], row, fitted) for row in rows]
    assert sum(score > 0 for score in expected) > 10
    assert bgp.score(bgp.fit(bgp.count(routes[:known])), routes, fitted=fitted)[
        "score"
    ].to_list() == pytest.approx(expected)


def test_planted_incidents_are_found(world):
    table, routes, incidents = world
    found = events(routes, table)
    told = [any(i.is_told_by(e.culprits, e.targets) for e in found) for i in incidents if i.peers >= 5]
    assert len(told) >= 8
    assert sum(told) >= len(told) - 1
    assert len(found) <= len(incidents) + 2


@pytest.mark.parametrize("fitted", [False, True])
def test_how_routes_are_cut_and_saved_changes_no_row(world, fitted):
    table, routes, _ = world
    past = Routes.concat([table, routes]) if fitted else table
    parts = [bgp.count(past[start::3]) for start in (2, 0, 1)]
    merged = bgp.merge([parts[0], bgp.merge([]), bgp.merge(parts[1:])])
    model = bgp.fit(codec.decode(codec.encode(merged), bgp.Counts))
    cut = [flagged(model, routes[start : start + 150], fitted) for start in range(0, len(routes) + 150, 150)]
    assert pl.concat(cut).equals(flagged(bgp.fit(bgp.count(past)), routes, fitted))


def test_events_do_not_depend_on_calls_or_restarts(world, monkeypatch):
    monkeypatch.setattr(bgp_events, "QUIET", 3600 * 10**6)
    model = bgp.fit(bgp.count(world[0]))
    rows, whole, builder, news = flagged(model, world[1]), bgp.Builder(), bgp.Builder(), []
    ids = whole.feed(model, rows)
    for part in rows.iter_slices(17):
        builder.feed(model, part)
        news += builder.advance(part["time"].max())
        builder = codec.decode(codec.encode(builder), bgp.Builder)
    assert {event.status for event in news} == {"open", "closed"}
    assert news + builder.advance(None) == whole.advance(None)
    assert {event.id for event in news} <= set(ids)


def test_an_event_opens_with_the_peer_that_makes_it_enough():
    peers = [f"peer{n}" for n in range(100)]
    model = bgp.fit(bgp.count(announced([(0, peer, "11.0.0.0/20", "1 100") for peer in peers])))
    rows = flagged(model, announced([(n, peer, "11.0.0.0/20", "1 666") for n, peer in enumerate(peers)]))
    builder = bgp.Builder()
    builder.feed(model, rows[:1])
    assert not builder.advance(START)
    builder.feed(model, rows[1:])
    [opened] = builder.advance(START)
    assert (opened.status, 1 < opened.routes < 10) == ("open", True)


def test_withdrawals_and_empty_paths_are_unscored():
    routes = Routes.from_columns({"hops": ["", "", "* *", "1 2"], "kind": ["withdraw"] + ["announce"] * 3})
    for past in routes, routes[:0]:
        model = bgp.fit(bgp.count(past))
        assert bgp.score(model, routes, fitted=False)["score"].to_list() == [None, None, None, 0]
        assert bgp.explain(model, routes, fitted=False)["reason"].null_count() == 4


def test_what_has_faded_is_forgotten():
    counts = bgp.count(announced(TABLE + heard(0, "11.0.0.0/20", 10, 100) * 50))
    assert bgp.forget(counts, 0.001).claims["prefix"].to_list() == ["11.0.0.0/20"]


def test_the_rate_of_a_scan_sets_the_bar(world):
    table, routes, _ = world
    loose, strict = (astray.scan(routes, table, fdr).routes["flagged"].sum() for fdr in (0.05, 0.005))
    assert loose > strict > 0
