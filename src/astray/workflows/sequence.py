"""The parts of a scan that must see the routes in order of time: events, and the series of graphs."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from astray.data.snapshot import Snapshot
from astray.detect.detector import detector
from astray.detect.event import Event
from astray.detect.route_graphs import RouteGraphs
from astray.workflows.scratch import Sorted, regroup

MARKS = pl.Schema({"_batch": pl.Int32(), "_row": pl.UInt32(), "event": pl.String()})


def route_events(
    flagged: Sequence[Sorted], detector_name: str, model: Any
) -> tuple[list[Event], pl.DataFrame]:
    """The events of the flagged routes, and the event of each route."""
    builder = detector(detector_name).Builder()
    events: list[Event] = []
    marks = [MARKS.to_frame()]
    for rows in regroup(flagged, "_hour"):
        rows = rows.sort("time", maintain_order=True)
        marks.append(rows.select("_batch", "_row", event=builder.feed(model, rows)).cast(MARKS))
    events += builder.advance(None)
    return [event for event in events if event.status == "closed"], pl.concat(marks)


def route_snapshots(links: Sequence[Sorted], window: timedelta) -> Iterator[Snapshot]:
    """The graph of the routes in force in each window, empty windows included."""
    graphs = RouteGraphs(window)
    due: datetime | None = None
    for frame in regroup(links, "window"):
        at = 0
        for count, start in frame["window"].rle().struct.unnest().iter_rows():
            if start is not None:
                while due is not None and due < start:
                    yield graphs.step(due, frame.clear())
                    due += window
                yield graphs.step(start, frame.slice(at, count))
                due = start + window
            at += count
