"""The report in headless Chromium, opened from a file."""

import re
import shutil
from contextlib import contextmanager
from itertools import pairwise

import polars as pl
import pytest

import astray
from astray.readers.ledger import Ledger
from astray.report.report import report_html
from tests.report import made
from tests.report.made import HOSTILE

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 340, "height": 700}, "has_touch": True}
MARKS = "#timeline .subplot.xy .point"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Opens a page, and fails if it logs an error, shows a dialog or asks for anything but itself."""

    @contextmanager
    def open_page(text, device=LAPTOP, fragment=""):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_text(text, "utf-8")
        page, trouble = browser.new_page(offline=True, timezone_id="Asia/Tokyo", **device), []
        page.on("console", lambda line: line.type in ("error", "warning") and trouble.append(line.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri() + fragment)
        yield page
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= device["viewport"]["width"]
        page.close()
        assert trouble == []

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=15_000)
        yield open_page
        browser.close()


def point_at(page, selector):
    """Put the pointer on a part of a figure, which lies under Plotly's own layer for dragging."""
    part = page.locator(selector).last
    part.scroll_into_view_if_needed()
    box = part.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place)
    return place


def listed(page):
    return page.locator(".event:visible").evaluate_all("cards => cards.map(c => parseInt(c.id.slice(6), 16))")


@pytest.fixture(scope="module")
def busy():
    """40 route events, the later the less severe, and last a topology event related to the first."""
    events = [made.route_event(n, f"router-{n}x", hour=n + 5, score=9 - n / 10) for n in range(40)]
    events.append(made.topology_event(40, "hub", "2024-05-01T02:00:00Z", related=[events[0].id]))
    events[0].related, events[33].sources = [events[40].id], [f"probe-{n}" for n in range(50)]
    # As in real findings, the line of scores runs through the topology event's mark.
    score = pl.when(snapshot=events[40].snapshot).then(events[40].score).otherwise("score")
    rows = made.timeline(48).with_columns(score=score)
    return report_html(made.findings(events, rows, route_findings=made.routes()))


def test_events_open_and_are_searched_and_filtered(opened, busy):
    with opened(busy) as page:
        assert listed(page) == list(range(10))
        second = page.locator(".event").nth(1)
        expect(second.locator(".paths")).to_be_hidden()
        second.locator("summary").click()
        expect(second.locator(".paths li")).to_have_text(["a", "router-1x", "b", "c"])
        expect(second.locator(".paths .culprit")).to_have_text("router-1x")

        page.click("#more")
        assert listed(page) == list(range(41))
        for words, expected in (("ROUTER-27x", [27]), ("probe-49 detour", [33]), ("nowhere", [])):
            page.fill("#search", words)
            assert listed(page) == expected
        expect(page.locator("#matching")).to_contain_text("No event matches.")
        page.fill("#search", "")
        page.check("[value=spike]")
        assert listed(page) == [40]
        page.uncheck("[value=spike]")
        page.select_option("#order", "time")
        assert listed(page)[:3] == [40, 0, 1]
        page.fill("#least", "8.75")
        assert listed(page) == [0, 1, 2]

        page.locator(".event .related a:visible").click()
        expect(page.locator(".chosen .links li")).to_have_text(["old-1", "new-1", "new-2"])
        expect(page.locator(".chosen .links")).to_be_in_viewport()


def test_the_timeline_and_the_events_lead_to_each_other(opened, busy):
    with opened(busy, fragment=f"#event-{30:012x}") as page:
        expect(page.locator(".chosen .paths")).to_be_in_viewport()
        expect(page.locator(".chosen .what")).to_contain_text("router-30x")
        page.fill("#search", "nowhere")
        place = point_at(page, MARKS)
        expect(page.locator("#timeline .hovertext")).to_contain_text("hub gained 2 links")
        page.mouse.click(*place)
        expect(page.locator(".chosen .hub")).to_be_in_viewport()

        page.click(".chosen .locate")
        expect(page.locator("#timeline")).to_be_in_viewport()
        start, end = page.evaluate("document.getElementById('timeline').layout.xaxis.range")
        assert start[:13].replace("T", " ") < "2024-05-01 02" < end[:13].replace("T", " ") < "2024-05-01 12"
        page.wait_for_function("() => document.getElementById('timeline').layout.yaxis2.autorange === false")

        page.hover("#timeline")
        buttons = page.locator("#timeline .modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
        assert buttons and not re.search("cloud|share|studio", " ".join(buttons), re.IGNORECASE)
        page.click("#timeline [data-title='Reset axes']")
        page.wait_for_function("() => document.getElementById('timeline').layout.yaxis2.autorange === true")


def test_a_hostile_router_source_target_and_file_stay_text_through_a_scan(opened, tmp_path):
    usual = [[HOSTILE + "1", f"r{n % 3}", "far", "end"] for n in range(3000)]
    strays = [[HOSTILE + "1", "r0", HOSTILE, "x", "y", "end"]] * 5
    routes = astray.Routes.from_hops(usual + strays, source=HOSTILE, target=HOSTILE)
    past = astray.Routes.from_hops(usual, source=HOSTILE, target=HOSTILE)
    result = astray.scan(astray.Routes(routes.frame.with_columns(file=pl.lit(HOSTILE))), past)
    with opened((result.write(tmp_path) / "report.html").read_text("utf-8"), PHONE) as page:
        expect(page.locator(".event .paths .culprit").first).to_have_text(HOSTILE)
        expect(page.locator(".event .labels span").first).to_have_text(HOSTILE)
        expect(page.locator(".top-route .what").first).to_contain_text(f"From {HOSTILE} to {HOSTILE}")
        expect(page.locator(".top-route .key").first).to_contain_text(f"{HOSTILE}, record")
        page.fill("#search", HOSTILE)
        assert listed(page)


def test_hostile_nodes_and_snapshots_stay_text_in_the_figures(opened):
    name, other = HOSTILE, "<a href=x>%{y}</a>&lt;$x$"
    event = made.topology_event(1, name, name, summary=name, gained=[(name, other)])
    ledger = Ledger(notes=[name], left_out=1, left_out_examples=[name])
    with opened(report_html(made.findings([event], made.timeline(2, [other, name]), ledger=ledger))) as page:
        expect(page.locator(".reading")).to_contain_text(f"files left out: 1 ({name})")
        expect(page.locator(".hub, .gained li")).to_have_text([name, other])
        expect(page.locator("#timeline .xtick")).to_have_text([other, name])
        point_at(page, MARKS)
        expect(page.locator("#timeline .hovertext")).to_have_text(f"spike, score 3.0{name}{name}")
        point_at(page, "#timeline .subplot.xy2 .point:first-child")
        expect(page.locator("#timeline .hovertext")).to_contain_text(f"{other}entropy")
        point_at(page, "#timeline .subplot.xy2 .point")
        expect(page.locator("#timeline .hovertext")).to_contain_text(f"{name}entropy")


def test_long_ipv6_paths_are_legible_on_a_phone(opened):
    hops = [f"2001:db8:ffff:ffff:ffff:ffff:ffff:{number + 0x1000:x}" for number in range(40)]
    observed, name = hops[:12] + hops[30:35] + hops[17:30], "x" * 300
    events = [
        made.route_event(
            1, hops[30], usual_paths=[" ".join(hops[:30])], observed_paths=[" ".join(observed)], sources=hops
        ),
        made.topology_event(2, hops[0], name, gained=[(hops[0], name)], lost=[(hops[0], hops[1])]),
    ]
    found = made.findings(events, made.timeline(3, ["a", name, "b"]), route_findings=made.routes(name))
    with opened(report_html(found), PHONE) as page:
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        labels = page.locator(".event .paths li > span")
        expect(labels).to_have_text([*observed[:17], *hops[12:30]])
        boxes = labels.evaluate_all("all => all.map(label => label.getBoundingClientRect().toJSON())")
        assert all(box["right"] <= PHONE["viewport"]["width"] and box["height"] >= 13 for box in boxes)
        assert all(above["bottom"] <= below["top"] + 0.5 for above, below in pairwise(boxes))


def test_the_page_of_layers_draws_its_figures(opened, tmp_path):
    star, chain = astray.Graph.from_edges([0, 0, 0], [1, 2, 3]), astray.Graph.from_edges([0, 1, 2], [1, 2, 3])
    folder = astray.reduce_layers({HOSTILE: star, "b": star, "c": chain}, "exact").write(tmp_path)
    with opened((folder / "report.html").read_text("utf-8"), PHONE) as page:
        expect(page.locator(".js-plotly-plot")).to_have_count(2)
