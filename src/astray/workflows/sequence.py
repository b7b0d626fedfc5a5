"""The parts of a scan that must see the routes in order of time: events, and the series of graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from astray.data.snapshot import Snapshot
from astray.data.windows import check_count, moment, partial_ends, stray_limits
from astray.detect.detector import detector
from astray.detect.event import Event
from astray.detect.in_force.graphs import RouteGraphs
from astray.readers.ledger import Ledger
from astray.workflows.scratch import Sorted, regroup

MARKS = pl.Schema({"_batch": pl.Int32(), "_row": pl.UInt32(), "event": pl.String()})


def route_events(
    flagged: Sequence[Sorted], detector_name: str, model: Any
) -> tuple[list[Event], pl.DataFrame]:
    """The events of the flagged routes, and the event of each route."""
    builder = detector(detector_name).Builder()
    marks = [MARKS.to_frame()]
    for rows in regroup(flagged, "_hour"):
        rows = rows.sort("time", maintain_order=True)
        marks.append(rows.select("_batch", "_row", event=builder.feed(model, rows)).cast(MARKS))
    return [event for event in builder.advance(None) if event.status == "closed"], pl.concat(marks)


def route_snapshots(links: Sequence[Sorted], window: timedelta, ledger: Ledger) -> Iterator[Snapshot]:
    """The graph of the routes in force in each window, empty windows included and stray dates left off."""
    sizes = pl.concat(table.sizes for table in links).group_by("value").sum().sort("value")
    if sizes.is_empty():
        return
    first, last = map(moment, stray_limits(sizes["value"].to_physical().to_numpy(), sizes["len"].to_numpy()))
    check_count((last - first) // window + 1, window)
    if strays := int((~sizes["value"].is_between(first, last)).sum()):
        ledger.note(f"windows with stray dates, scored but left off the timeline: {strays:,}")
    graphs, due = RouteGraphs(window), first
    for frame in regroup(links, "window"):
        at = 0
        for count, start in frame["window"].rle().struct.unnest().iter_rows():
            while due <= start <= last:
                snapshot = graphs.step(due, frame.slice(at, count if due == start else 0))
                # Routes stay in force through a window that is covered in part. Sets do not.
                if due in (first, last) and not snapshot.change:
                    times = frame.filter(pl.col("window").is_between(first, last))["time"].sort()
                    ends = partial_ends(times.to_physical().to_numpy(), window)
                    snapshot = replace(snapshot, partial=ends[due == last])
                yield snapshot
                due += window
            at += count
