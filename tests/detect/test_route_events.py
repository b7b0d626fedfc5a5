from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from astray.data.routes import Routes
from astray.detect import evidence, fdr, route_events
from astray.detect.event import iso
from astray.detect.route_events import Builder
from astray.simulate.campaigns import demo_campaign
from astray.store import codec

START = datetime(2024, 5, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def demo():
    routes, incidents = demo_campaign()
    model = evidence.fit(evidence.count(routes))
    scores = evidence.score(model, routes, fitted=True)
    scores = fdr.judge(scores, fdr.tally(scores), 0.05)
    flagged = routes.filter(scores["flagged"])
    reasons = evidence.explain(model, flagged, fitted=True)
    return flagged.frame.hstack(scores.filter("flagged")).hstack(reasons), incidents


def rows(culprits, minutes=None, hops="a x b", **reasons):
    times = minutes and [START + timedelta(minutes=minute) for minute in minutes]
    columns = {"hops": [hops] * len(culprits), "time": times or [None] * len(culprits)}
    listed = {name: pl.lit(value, pl.List(pl.String)) for name, value in reasons.items()}
    frame = Routes.from_columns(columns, target="b").frame
    return frame.with_columns(q_value=0.01, culprits=pl.Series(culprits, dtype=pl.List(pl.String)), **listed)


def closed(frame):
    builder = Builder()
    ids = builder.feed(None, frame)
    return ids.to_list(), [event for event in builder.advance(None) if event.status == "closed"]


def test_the_demo_gives_its_two_incidents_and_nothing_else(demo):
    frame, incidents = demo
    events = closed(frame)[1]
    assert [(e.start, e.end, sorted(e.culprits), e.sources, e.targets) for e in events] == [
        (iso(i.start), iso(i.end), sorted(i.culprits), i.sources, [i.target]) for i in incidents
    ]
    detour, ending = events
    assert (detour.reached, ending.reached) == (True, False)
    assert detour.rtt_during > detour.rtt_before + 60
    assert detour.summary.startswith(
        f"70 routes from 7 sources to {detour.targets[0]} took a detour through 203.0.113.9"
    )
    assert "ended in the wrong place" in ending.summary
    assert len(detour.usual_paths) == len(detour.observed_paths) == 3


def test_cutting_the_rows_and_saving_the_state_change_nothing(demo):
    frame = demo[0]
    whole, pieced, events = Builder(), Builder(), []
    whole.feed(None, frame)
    for piece in frame.iter_slices(7):
        pieced.feed(None, piece)
        events += pieced.advance(piece["time"][-1])
        pieced = codec.decode(codec.encode(pieced), Builder)
    assert events + pieced.advance(None) == whole.advance(None)
    assert (events[0].status, events[0].routes) == ("open", 1)


def test_routes_join_by_culprit_until_it_has_been_quiet():
    ids, events = closed(rows([["x"], ["z"], ["y", "x"], ["y"], [], ["x"]], [0, 1, 50, 100, 101, 200]))
    assert ids[0] == ids[2] == ids[3]
    assert ids[4] is None
    assert [(event.id, event.routes) for event in events] == [(ids[1], 1), (ids[0], 3), (ids[5], 1)]


def test_a_daily_campaign_waits_for_days():
    assert len(closed(rows([["x"]] * 3, [0, 1440, 2880]).with_columns(_period=86400.0))[1]) == 1


def test_without_times_the_open_events_are_bounded(monkeypatch):
    monkeypatch.setattr(route_events, "MOST_OPEN", 2)
    ids, events = closed(rows([["x"], ["y"], ["x"], ["z"], ["x"], ["y"]]))
    assert ids[0] == ids[2] == ids[4]
    assert len({event.id for event in events}) == len(events) == 4
    assert events[0].start is None


@pytest.mark.parametrize(
    ("hops", "reasons", "words"),
    [
        ("a x b", {}, "took an unusual path through x; the target was still reached."),
        ("a x *", {"unexpected": [], "missing": ["b"]}, "stopped at x, short of b."),
        ("x a x", {"unexpected": ["x"]}, "looped through x."),
        (
            "a x",
            {"unexpected": ["x"], "missing": ["b"]},
            "ended in the wrong place, through x, in place of b.",
        ),
    ],
)
def test_sentences(hops, reasons, words):
    assert closed(rows([["x"]], hops=hops, **reasons))[1][0].summary == f"1 route from local to b {words}"
