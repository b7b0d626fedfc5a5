import json
from datetime import timedelta

import numpy as np
import polars as pl
import psutil
import pytest
from polars.testing import assert_frame_equal

import astray
from astray.detect.in_force import cadence
from astray.readers import routes as route_source
from astray.simulate.campaigns import Campaign
from astray.workflows import scoring, scratch
from tests.workflows.campaign import DETOUR, HALF, atlas_lines, campaign, detours, halves, table_lines, write

CONTRACT = ["file", "record", "time", "source", "target", "hops", "score", "q_value", "flagged", "event"]


@pytest.fixture(scope="module")
def result():
    return astray.scan(campaign())


def assert_same(one, other):
    assert one.events == other.events
    assert_frame_equal(one.timeline, other.timeline)
    assert_frame_equal(one.routes.drop("file", "record"), other.routes.drop("file", "record"))


def test_the_planted_detour_is_the_first_route_event(result):
    event = next(event for event in result.events if event.kind == "route")
    assert set(event.culprits[:3]) == set(DETOUR)
    assert event.sources == ["1001", "1002", "1003"]
    marked = result.routes.filter(pl.col("event") == event.id)
    assert len(marked) == event.routes
    assert marked["flagged"].all()
    assert marked["hops"].str.contains(DETOUR[0]).all()


def test_routes_keep_their_order_and_the_columns_of_the_contract(result):
    assert result.routes.columns[: len(CONTRACT)] == CONTRACT
    assert result.routes["hops"].equals(campaign().frame["hops"])
    assert result.routes["culprits"].is_not_null().equals(result.routes["flagged"])


def test_batches_and_spilling_to_disk_change_nothing(result, monkeypatch):
    monkeypatch.setattr(scratch, "IN_MEMORY", 0)
    monkeypatch.setattr(scratch, "ROWS_AT_ONCE", 700)
    assert_same(astray.scan(campaign()[at : at + 450] for at in range(0, len(campaign()), 450)), result)


@pytest.mark.parametrize("detector", ["evidence", "em"])
def test_what_a_scan_keeps_of_a_batch_does_not_keep_its_text_alive(monkeypatch, detector):
    monkeypatch.setattr(scratch, "IN_MEMORY", 1 << 20)
    padded = campaign()[:2000].frame.with_columns(address=pl.col("address") + " " * 2000)
    taken = []

    def judge(*arguments, step=scoring.judge):
        taken.append(psutil.Process().memory_info().rss)
        return step(*arguments)

    monkeypatch.setattr(scoring, "judge", judge)
    astray.scan((astray.Routes(padded) for _ in range(60)), detector=detector)
    assert taken[-1] - taken[10] < 25 * padded.estimated_size()


def test_the_timeline_of_very_many_pairs_follows_a_stated_share_of_them(monkeypatch):
    routes = Campaign(sources=40, targets=40, rounds=4, networks=400).routes()
    whole = astray.scan(routes)
    monkeypatch.setattr(cadence, "MOST_FOLLOWED", 300)
    thinned = astray.scan(routes)
    assert whole.ledger.notes == []
    assert thinned.ledger.notes == ["the timeline follows 1 in 8 of the traced pairs"]
    assert 0 < thinned.timeline["edges"].max() < whole.timeline["edges"].max() / 2
    assert thinned.routes["score"].equals(whole.routes["score"])
    assert_same(astray.scan(routes[at : at + 900] for at in range(0, len(routes), 900)), thinned)


def test_the_order_of_the_input_does_not_change_the_events(result):
    by_source = campaign().frame.sort("source", maintain_order=True).partition_by("source")
    other = astray.scan([astray.Routes(frame) for frame in by_source])
    assert other.events == result.events


def test_reading_in_processes_changes_nothing(tmp_path, monkeypatch):
    lines = atlas_lines(campaign())
    for number in range(3):
        write(tmp_path / f"{number}.json", lines[number * 1600 : (number + 1) * 1600])
    alone = astray.scan(tmp_path)
    monkeypatch.setattr(route_source.RouteSource, "worth_processes", True)
    shared = astray.scan(tmp_path)
    assert_same(shared, alone)
    assert shared.ledger == alone.ledger


@pytest.mark.parametrize("name", ["routes.csv", "routes.parquet"])
def test_a_converted_table_gives_the_same_events(tmp_path, name):
    original = write(tmp_path / "atlas.json", atlas_lines(campaign()))
    assert astray.convert(original, tmp_path / name).records == len(campaign())
    assert_same(astray.scan(tmp_path / name), astray.scan(original))


def test_every_way_to_give_a_baseline_scores_alike(tmp_path):
    past, present = halves()
    given = astray.scan(present, baseline=past)
    astray.learn([past[:1000], astray.learn(past[1000:])], tmp_path / "model")
    assert detours(given.events)
    assert_same(astray.scan(campaign(), baseline_until=HALF.isoformat()), given)
    assert_same(astray.scan(present, baseline=tmp_path / "model"), given)
    assert_same(astray.scan(present, baseline=astray.load_baseline(tmp_path / "model")), given)
    assert (given.ledger.records, given.baseline_ledger.records) == (len(present), len(past))


def test_with_a_baseline_a_score_does_not_depend_on_the_batch():
    past, present = halves()
    model = astray.learn(past)
    scores = astray.scan(present, model).routes["score"]
    assert astray.scan(present[950:1000], model).routes["score"].equals(scores[950:1000])


def test_routes_without_times_get_no_timeline(tmp_path):
    result = astray.scan(astray.Routes.from_frame(campaign().frame.select("source", "target", "hops")))
    assert detours(result.events)
    assert result.timeline.is_empty()
    assert not (result.write(tmp_path) / "timeline.csv").exists()


@pytest.mark.parametrize("hops", [["a b"], ["", ""], ["*", "* *"], ["a b", "", "a c"]])
@pytest.mark.parametrize("detector", ["evidence", "em"])
def test_next_to_no_routes_keep_their_rows(tmp_path, hops, detector):
    frame = pl.DataFrame({"hops": hops, "time": ["2024-05-01"] * len(hops)})
    result = astray.scan(frame, detector=detector)
    assert result.routes["hops"].to_list() == hops
    assert result.routes.filter(pl.col("hops") == "")["score"].is_null().all()
    assert (result.write(tmp_path) / "report.html").exists()


def test_a_matrix_is_scanned_as_sets():
    rows = np.random.default_rng(0).random((400, 30)) < np.repeat([0.9, 0.01], 15)
    rows[17] = ~rows[17]
    assert astray.scan(rows).routes["score"].arg_max() == 17


def test_the_published_detector_adds_eta_and_gamma():
    routes = astray.scan(campaign(), detector="em").routes
    assert routes["flagged"].equals(routes["eta"] > 0.5)
    assert routes["gamma"].is_between(0, 1).all()


def test_filters_hide_events_and_leave_the_scores(result):
    hidden = astray.scan(campaign(), ignore="203.0.113.0/24")
    assert not detours(hidden.events)
    assert hidden.hidden == len(result.events) - len(hidden.events) > 0
    assert hidden.routes["q_value"].equals(result.routes["q_value"])
    assert set(hidden.routes["event"].drop_nulls()) <= {event.id for event in hidden.events}


def test_only_monitored_routers_are_kept(tmp_path):
    (tmp_path / "routers.txt").write_text("# ours\nb\n192.0.2.0/24\n")
    routes = astray.Routes.from_hops([["a", "b", None, ("192.0.2.1", "c")], ["a", None, "c"]])
    assert astray.scan(routes, routers=tmp_path / "routers.txt").routes["hops"].to_list() == [
        "b * 192.0.2.1",
        "",
    ]


def test_culprits_get_their_as_and_traces_can_be_read_by_as(tmp_path):
    table = write(
        tmp_path / "ip2as.dat", [b"203.0.113.0/24\t64511\n198.18.0.0/25\t64500\n198.18.0.0/16\t64501\n"]
    )
    assert detours(astray.scan(campaign(), ip2as=table).events)[0].culprit_as[DETOUR[0]] == "64511"
    by_as = astray.scan(campaign(), ip2as=table, by="as")
    assert next(event for event in by_as.events if event.kind == "route").culprits[0] == "64511"
    with pytest.raises(astray.InputError, match="--by router, not as"):
        astray.scan(campaign(), astray.learn(campaign()), ip2as=table, by="as")


def test_a_route_event_and_a_topology_event_point_to_each_other():
    routes = campaign(70, 40)
    events = {event.id: event for event in astray.scan(routes, baseline_until=HALF).events}
    route = detours(events.values())[0]
    assert route.related
    assert all(route.id in events[other].related and events[other].snapshot for other in route.related)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fdr": 5}, "between 0 and 1"),
        ({"window": "soon"}, "not a duration"),
        ({"window": timedelta(microseconds=1)}, "past the limit"),
        ({"method": "magic"}, "magic"),
        ({"detector": "magic"}, "magic"),
        ({"detector": "bgp"}, "needs BGP"),
        ({"by": "as"}, "--ip2as"),
        ({"baseline_until": "1999-01-01"}, "no routes before"),
        ({"baseline_until": "2099-01-01"}, "no routes after"),
        ({"baseline": []}, "no routes"),
        ({"only": "missing.txt"}, "no such file"),
        ({"colums": "hops"}, "no option"),
    ],
)
def test_a_wrong_option_is_named(keywords, message):
    with pytest.raises(astray.AstrayError, match=message):
        astray.scan(campaign()[:200], **keywords)


def test_a_stray_date_does_not_swamp_the_timeline(result):
    stray = campaign()[:1].frame.with_columns(pl.col("time").dt.offset_by("-50y"))
    with_stray = astray.scan([astray.Routes(stray), campaign()])
    assert len(with_stray.routes) == len(campaign()) + 1
    assert with_stray.timeline["snapshot"].equals(result.timeline["snapshot"])
    assert any("stray" in line for line in with_stray.ledger.describe("routes"))


@pytest.mark.parametrize("covered", [slice(580, None), slice(-580)])
def test_a_window_of_sets_that_is_covered_in_part_is_not_flagged(covered):
    members = np.random.default_rng(0).integers(40, size=(12_000, 2))
    times = [HALF + timedelta(seconds=6 * n) for n in range(len(members))]
    sets = astray.Routes.from_hops(members.tolist(), time=times, kind=["set"] * len(times))
    assert not astray.scan(sets[covered], window="1h").timeline["flagged"].any()


def test_bgp_and_traces_do_not_mix():
    bgp = astray.Routes.from_columns({"hops": ["1 2"], "target": ["192.0.2.0/24"]}, kind="announce")
    with pytest.raises(astray.InputError, match="mixes BGP"):
        astray.scan([campaign()[:10], bgp])
    with pytest.raises(astray.InputError, match="cannot judge BGP"):
        astray.scan(bgp, baseline=campaign()[:10])


def test_the_files_are_those_of_the_contract(result, tmp_path):
    folder = result.write(tmp_path / "out")
    assert_frame_equal(pl.read_parquet(folder / "routes.parquet"), result.routes)
    wanted = {
        "snapshot",
        "nodes",
        "edges",
        "weight",
        "entropy",
        "distance",
        "tds",
        "score",
        "flagged",
        "culprits",
    }
    assert wanted <= set(pl.read_csv(folder / "timeline.csv").columns)
    events = json.loads((folder / "events.json").read_text())
    assert [event["id"] for event in events] == [event.id for event in result.events]
    assert [event["score"] for event in events] == sorted((event["score"] for event in events), reverse=True)


def test_the_output_is_not_read_back_from_inside_the_input(tmp_path):
    write(tmp_path / "routes.csv", table_lines(campaign()[:300]))
    for folder in (tmp_path / "out", tmp_path, tmp_path):
        result = astray.scan(tmp_path)
        assert (result.ledger.records, result.ledger.left_out) == (300, 0)
        result.write(folder)


def test_the_public_atlas_campaign(public_data):
    result = astray.scan(public_data / "routes/atlas/repeated-2023")
    assert len(result.routes) == 2169
    assert len(result.timeline) > 24
    assert result.routes["flagged"].mean() <= 0.01
