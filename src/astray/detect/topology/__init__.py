"""The timeline and the events of a series of graphs."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl

from astray.data.routes import TIME
from astray.data.snapshot import Snapshot
from astray.detect.event import Event, by_severity
from astray.detect.topology.monitor import Reading, TopologyMonitor

__all__ = ["TIMELINE", "TopologyMonitor", "follow"]

TIMELINE = pl.Schema(
    {
        "snapshot": pl.String(),
        "nodes": pl.Int64(),
        "edges": pl.Int64(),
        "weight": pl.Float64(),
        "entropy": pl.Float64(),
        "distance": pl.Float64(),
        "tds": pl.Float64(),
        "score": pl.Float64(),
        "flagged": pl.Boolean(),
        "culprits": pl.List(pl.String()),
        "start": TIME,
        "event": pl.String(),
        "turning_point": pl.String(),
    }
)
TURNING_REACH = 2
"""A turning point of TDS is its extreme among this many snapshots on either side."""


def follow(
    snapshots: Iterable[Snapshot],
    method: str = "local",
    tolerance: float | None = None,
    random_state: int = 0,
) -> tuple[pl.DataFrame, list[Event]]:
    """The timeline, with the columns of `TIMELINE`, and the events, most severe first, in one pass.

    >>> from astray.simulate.series import attacked, steady_series
    >>> snapshots, victim = attacked(steady_series(6), at=3, percent=5)
    >>> [(event.kind, event.snapshot, event.culprits == [victim]) for event in follow(snapshots)[1]]
    [('spike', '2024-01-01T03:00:00Z', True)]
    """
    monitor = TopologyMonitor(method, tolerance, random_state)
    readings: list[Reading] = []
    opened: dict[str, int] = {}
    events: dict[str, Event] = {}
    for snapshot in snapshots:
        news = monitor.feed(snapshot)
        assert monitor.reading is not None
        readings.append(monitor.reading)
        for event in news:
            events[event.id] = event
            if event.status == "open":
                opened[event.id] = next(
                    r.moment.number for r in reversed(readings) if r.moment.name == event.snapshot
                )
    events |= {event.id: event for event in monitor.finish()}
    routine = {name for reading in readings for name in reading.routine}
    found = by_severity(
        [msgspec.structs.replace(e, status=None) for e in events.values() if e.id not in routine]
    )
    return _timeline(readings, found, opened), found


def _timeline(readings: list[Reading], events: list[Event], opened: dict[str, int]) -> pl.DataFrame:
    owners: dict[int, Event] = {}
    for event in reversed(events):
        first = opened[event.id]
        owners |= dict.fromkeys(range(first, first + len(event.snapshots or ())), event)
    rows = [_row(reading, owners.get(number)) for number, reading in enumerate(readings)]
    frame = pl.DataFrame(rows, TIMELINE, orient="row")
    frame = frame.with_columns(tds=pl.mean_horizontal("distance", pl.col("distance").shift(-1)))
    return frame.with_columns(turning_point=_turning_points(pl.col("tds")))


def _row(reading: Reading, event: Event | None) -> tuple[Any, ...]:
    moment, score, culprits = reading.moment, reading.score, reading.culprits
    if event:
        culprits = event.culprits
        score = max(score, event.score) if event.snapshot == moment.name else score
    measures = moment.size.nodes, moment.size.edges, moment.size.weight, reading.entropy, reading.distance
    return (
        moment.name,
        *measures,
        None,
        round(score, 6),
        bool(event),
        culprits,
        moment.start,
        event and event.id,
        None,
    )


def _turning_points(tds: pl.Expr) -> pl.Expr:
    """The strict extremes of their neighbourhoods, the two ends of the series apart."""
    near = [tds.shift(by) for by in range(-TURNING_REACH, TURNING_REACH + 1) if by]
    inside = tds.shift(1).is_not_null() & tds.shift(-1).is_not_null()
    highest, lowest = tds > pl.max_horizontal(near) * (1 + 1e-9), tds < pl.min_horizontal(near) * (1 - 1e-9)
    return pl.when(inside & highest).then(pl.lit("maximum")).when(inside & lowest).then(pl.lit("minimum"))
