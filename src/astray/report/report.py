"""`report.html`, and what a notebook shows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
from markupsafe import Markup

from astray import __version__
from astray.data.windows import format_duration
from astray.detect.event import TOPOLOGY_KINDS, Event
from astray.report import diagrams, figures, words
from astray.report.findings import Findings
from astray.report.page import Figure, macros, render

MOST_EVENTS = 1000
MOST_DETAILED = 250
MOST_IN_NOTEBOOK = 50
# In bytes. With Plotly's 4.7 MB and the rest of the page, these stay under 10 MB.
ROOM_FOR_HEADS, ROOM_FOR_ROUTES = 700_000, 200_000
ROOM_FOR_DRAWINGS = 3_200_000
"""The figures, which take 2.7 MB at worst, and then the details of events."""

KINDS = {
    "route": "Routes that left their usual path",
    "origin": "A prefix announced by an AS that does not usually hold it",
    "path": "An AS path with a new link or a leak",
    "spike": "A change of topology that came and went",
    "shift": "A change of topology that stayed",
    "change": "A change of topology too recent to tell whether it stays",
}


def report_html(findings: Findings) -> str:
    """The report as one self-contained page, of bounded size."""
    context = _context(findings)
    parts, routes = macros("parts.html", **context), findings.route_findings
    heads = _within(ROOM_FOR_HEADS, map(parts.head, findings.events[:MOST_EVENTS]))
    events = findings.events[: len(heads)]
    top = routes.top.iter_rows(named=True) if routes else ()

    drawn, rows = {}, figures.timeline_rows(findings.timeline, events)
    if len(rows):
        drawn["timeline"] = figures.timeline_figure(rows, events)
    if routes.scored if routes else len(rows):
        drawn["scores"] = _score_figure(findings)
    shown, room = {event.id: event for event in events}, ROOM_FOR_DRAWINGS - len(msgspec.json.encode(drawn))
    details = _within(room, (parts.detail(event, shown) for event in events[:MOST_DETAILED]))
    return render(
        "report.html",
        **context,
        events=events,
        heads=heads,
        details=details,
        by_time={id: place for place, id in enumerate(_in_order_of_time(events, rows))},
        kinds=Counter(event.kind for event in events),
        top=_within(ROOM_FOR_ROUTES, (parts.top_route(route, not rank) for rank, route in enumerate(top))),
        rows=rows,
        figures=drawn,
    )


def notebook_html(findings: Findings) -> str:
    """The verdict, what was not read, and the first events as a table. It holds no script."""
    return render("events.html", **_context(findings), events=findings.events[:MOST_IN_NOTEBOOK])


def timeline_figure(findings: Findings) -> Figure:
    """The timeline with its events or, for routes without times, the distribution of their scores."""
    if findings.timeline.is_empty():
        return _score_figure(findings)
    events = findings.events[:MOST_EVENTS]
    return figures.timeline_figure(figures.timeline_rows(findings.timeline, events), events)


def _score_figure(findings: Findings) -> Figure:
    if findings.route_findings:
        return figures.score_figure(findings.route_findings.scores, "routes")
    scores = figures.snapshot_scores(findings.timeline)
    return figures.score_figure(scores, "snapshots", ("others", "opened an event"))


def _context(findings: Findings) -> dict[str, Any]:
    routes, settings = findings.route_findings, findings.settings
    of_ases = settings.get("detector") == "bgp" or settings.get("by") == "as"

    def node(label: str) -> str:
        return words.clipped(f"AS{label}" if of_ases and label.isdigit() else label)

    return {
        "findings": findings,
        "node": node,
        "bgp": settings.get("detector") == "bgp",
        "ordered": not (routes and "kind" in routes.top and (routes.top["kind"] == "set").any()),
        "window": findings.window and format_duration(findings.window),
        "version": __version__,
        "words": words,
        "diagrams": diagrams,
        "KINDS": KINDS,
        "TOPOLOGY_KINDS": TOPOLOGY_KINDS,
    }


def _in_order_of_time(events: list[Event], rows: pl.DataFrame) -> list[str]:
    """The events' ids. Names of snapshots do not sort, so those go by their place on the timeline."""
    undated = rows["snapshot"] if rows["start"].has_nulls() else ()
    places = {name: place for place, name in enumerate(undated)}
    return [e.id for e in sorted(events, key=lambda e: (places.get(e.snapshot, 0), e.start or ""))]


def _within(room: int, pieces: Iterable[Markup]) -> list[Markup]:
    """The first pieces, as many as fit in `room` bytes."""
    kept = []
    for piece in pieces:
        room -= len(piece.encode())
        if room < 0:
            break
        kept.append(piece)
    return kept
