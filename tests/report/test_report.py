import html
import re
import subprocess
import sys

import polars as pl
import pytest

import astray
from astray.readers.ledger import Ledger
from astray.report import figures
from astray.report.report import MOST_EVENTS, MOST_IN_NOTEBOOK, report_html, timeline_figure
from astray.report.words import clipped, lasting
from tests.report import made


def text_of(page):
    """What a reader without scripts sees."""
    body = page[page.index("<main>") : page.index("</main>")]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_the_page_tells_the_findings_in_order_without_scripts():
    event = made.route_event(1, "r9", rtt_before=20.0, rtt_during=95.5, culprit_as={"r9": "64500"})
    found = made.findings(
        [event, made.topology_event(2, "hub", "2024-05-01T20:00:00Z")],
        ledger=Ledger(records=1000, skipped=2, skipped_examples=["a.json, line 4: cut.", "b.json: empty."]),
        baseline_ledger=Ledger(records=5000, passed_over={"ping results": 3}),
        route_findings=made.routes(),
    )
    text = text_of(report_html(found))
    expected = [found.verdict, "skipped as damaged: 2", "b.json: empty.", "5,000 routes", "3 ping results"]
    expected += [
        event.summary,
        "r9 AS64500",
        "10:00–12:00 UTC (2 h)",
        "95.5 ms, usually 20.0 ms",
        "paris oslo",
    ]
    expected += ["a r9 b c", "old-1 hub new-1 new-2", "--fdr 0.05", f"astray {astray.__version__}"]
    assert re.search(".*".join(map(re.escape, expected)), text), text


def test_too_few_data_give_the_caution_and_the_top_routes():
    found = made.findings([], made.timeline(0), route_findings=made.routes(flagged=0, too_few=True))
    text = text_of(report_html(found))
    assert text.index(found.caution) < text.index("From r9 to r9, through r9")
    assert "no timeline" in text
    assert found.caution in html.unescape(found._repr_html_())


@pytest.mark.parametrize("letter", ["'", "<", "\x00", "\U0001f600", "%"])
def test_the_page_is_under_10_mb_whatever_the_findings(letter):
    """Each letter grows in one of the page's encodings."""
    labels = [f"{letter * 700}{number}" for number in range(300)]
    path = " ".join("|".join(labels[at : at + 4]) for at in range(0, 300, 4))
    names = pl.select(pl.lit(letter * 40) + pl.int_range(30_000).cast(pl.String)).to_series()
    wide = {"sources": labels, "targets": labels, "missing": labels, "summary": " ".join([letter * 39] * 5)}
    events = [made.route_event(0, "r", observed_paths=[path] * 9, **wide | {"summary": letter * 10**6})]
    events += [made.topology_event(n, "r", names[n * 5], **wide) for n in range(1, 3001)]
    ledger = Ledger(notes=labels[:20], skipped=9, skipped_examples=labels[:20])
    found = made.findings(
        events,
        made.timeline(30_000, names),
        ledger=ledger,
        baseline_ledger=ledger,
        route_findings=made.routes(labels[0], hops=path),
    )
    page = report_html(found)
    assert len(page.encode()) < 10_000_000
    assert "most severe of 3,001 events" in page
    assert "of 30,000 snapshots are drawn" in page


def test_many_small_events_are_cut_at_the_least_severe():
    events = [made.route_event(number, f"r{number}x", score=9 - number / 1000) for number in range(3000)]
    page = report_html(made.findings(events))
    assert f"r{MOST_EVENTS - 1}x" in page
    assert f"r{MOST_EVENTS}x" not in page


@pytest.mark.parametrize("column", ["score", "entropy", "distance", "tds", "nodes", "edges", "weight"])
def test_a_thinned_timeline_keeps_peaks_and_events(column):
    rows, place = made.timeline(50_000), pl.int_range(pl.len())
    rows = rows.with_columns(
        pl.when(place == 31_337).then(10_000).when(place == 777).then(-5).otherwise(column).alias(column)
    )
    event = made.topology_event(1, "hub", rows["snapshot"][12_345])
    kept = figures.timeline_rows(rows, [event])
    assert len(kept) <= figures.MOST_POINTS + 3
    assert (kept[column].min(), kept[column].max()) == (-5, 10_000)
    assert {event.snapshot, rows["snapshot"][0], rows["snapshot"][-1]} <= set(kept["snapshot"])


def test_the_most_pronounced_turning_points_are_marked():
    tds = [1.0, 1.0, 1.1, 1.0] * 30
    tds[50], tds[81] = 9.0, 0.1
    kinds = ["maximum" if value > 1 else "minimum" if value < 1 else None for value in tds]
    rows = made.timeline(120).with_columns(tds=pl.Series(tds), turning_point=pl.Series(kinds))
    marked = figures.timeline_rows(rows, [])["candidate"]
    assert (marked[50], marked[81], marked.count()) == ("maximum", "minimum", figures.MOST_CANDIDATES + 1)


@pytest.mark.parametrize(
    "scores",
    [[0.0], [0.0, 0.003, 0.011], [-4200.0, -3.5, 18.0], [0.5, 9.9, 10.0, 990.0], [1.0, float("inf")]],
)
def test_the_histogram_counts_each_route_near_its_score(scores):
    frame = pl.DataFrame({"score": scores, "routes": [10**n for n in range(len(scores))]})
    frame = frame.with_columns(flagged=pl.col("score") >= 10)
    figure = figures.score_figure(frame, "routes")
    finite = frame.filter(pl.col("score").is_finite())
    width = figure["data"][0]["width"] / 0.9
    for score, count, flagged in finite.rows():
        bars = figure["data"][flagged]
        assert any(
            abs(x - score) <= width / 2 and y >= count for x, y in zip(bars["x"], bars["y"], strict=True)
        )
    assert sum(sum(bars["y"]) for bars in figure["data"]) == finite["routes"].sum()
    cuts = [shape["x0"] for shape in figure["layout"].get("shapes", [])]
    assert cuts == finite.filter("flagged")["score"].to_list()[:1]


def test_an_event_is_marked_at_its_own_snapshot_where_names_repeat():
    event = made.topology_event(1, "hub", "graph")
    rows = made.timeline(4, ["graph"] * 4).with_columns(event=pl.Series([None, event.id, event.id, None]))
    (mark,) = (
        trace for trace in timeline_figure(made.findings([event], rows))["data"] if "customdata" in trace
    )
    assert (mark["x"], mark["meta"]["ends"]) == ([1], [2])


def test_an_event_with_a_stray_date_does_not_stretch_the_timeline():
    events = [made.route_event(n, "r", hour=hour) for n, hour in enumerate([-400_000, 47, 400_000])]
    marks = [
        trace["customdata"] for trace in timeline_figure(made.findings(events))["data"] if "meta" in trace
    ]
    assert marks == [[events[1].id]]


def test_a_name_that_is_not_unicode_or_turns_the_text_around_is_spelt_out():
    name = "caf\udce9\u202e.json"
    event = made.route_event(1, "r", summary=name)
    found = made.findings([event], ledger=Ledger(left_out=1, left_out_examples=[name]))
    assert report_html(found).encode().count(rb"caf\udce9\u202e.json") >= 2


def test_a_notebook_gets_a_bounded_table_and_plotly_figures():
    events = [made.route_event(number, made.HOSTILE) for number in range(60)]
    found = made.findings(events, route_findings=made.routes())
    table = found._repr_html_()
    assert table.count("<tr>") == MOST_IN_NOTEBOOK + 1
    assert "10 more" in table
    assert "<img" not in table
    assert made.HOSTILE in html.unescape(table)
    assert {"score", "entropy", "distance", "TDS", "links", "route event"} <= {
        t.name for t in found.plot().data
    }
    assert made.findings([], made.timeline(2, ["a", "b"])).plot().layout.xaxis.labelalias == {
        "0": "a",
        "1": "b",
    }
    found.timeline = made.timeline(0)
    assert [sum(bars.y) for bars in found.plot().data] == [988, 12]


def test_nothing_scored_still_gives_a_page_and_a_plot():
    routes = made.routes()
    nothing = type(routes)(3, 0, 0, routes.scores.clear(), routes.top.clear())
    found = made.findings([], made.timeline(0), route_findings=nothing)
    assert found.verdict in text_of(report_html(found))
    assert not any(bars.y for bars in found.plot().data)


def test_writing_a_page_does_not_import_plotly(request):
    code = (
        "import sys; from tests.report import made; from astray.report.report import report_html;"
        "assert 'plotly.js' in report_html(made.findings([])) and 'plotly' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=request.config.rootpath)


@pytest.mark.parametrize("most", [3, 8, 9, 120])
def test_clipped_text_keeps_its_ends(most):
    short = clipped("a" + "\n" * 5000 + "z", most)
    assert (len(short), short[0], short[-1]) == (most, "a", "z")


def test_only_times_have_a_length():
    assert lasting("2024-05-01T00:00:00Z", "2024-05-03T00:05:00Z") == "2 d"
    assert [lasting(*ends) for ends in (("day1", "day2"), (None, None), ("20240101", "20240105"))] == [""] * 3
