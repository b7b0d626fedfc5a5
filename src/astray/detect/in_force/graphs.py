"""From routes to a series of graphs that follows the routes in force.

`reduce_routes` shrinks batches in any order, wherever they are read. `RouteGraphs` then takes their rows one
window at a time.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from astray.data.graph import Graph
from astray.data.keys import intern, join_keys, label_keys
from astray.data.paths import Paths
from astray.data.routes import KIND, TIME, Routes
from astray.data.snapshot import Snapshot
from astray.data.windows import window_name, window_starts
from astray.detect.in_force.cadence import Cadence, cadence, default_window, merge_cadences, route_keys
from astray.detect.in_force.links import LinksInForce, PathLinks
from astray.detect.in_force.tables import TablesInForce
from astray.detect.in_force.traces import TracesInForce

__all__ = [
    "REDUCED",
    "Cadence",
    "RouteGraphs",
    "cadence",
    "default_window",
    "merge_cadences",
    "reduce_routes",
]

REDUCED = pl.Schema(
    {
        "window": TIME,
        "time": TIME,
        "kind": KIND,
        "route": pl.UInt64(),  # Source, target, family, protocol and ADD-PATH id together.
        "witness": pl.UInt64(),  # The source alone.
        "scope": pl.String(),  # The source of a trace, within which its local addresses hold.
        "hops": pl.String(),
        "count": pl.Int32(),
        "rib": pl.Boolean(),
    }
)
STALE_WINDOWS = 64
STALE_TIME = timedelta(hours=25)
"""A route that is not measured for this long, and for `STALE_WINDOWS`, is no longer in force."""

_BGP = pl.col("kind").is_in(["announce", "withdraw"])


def reduce_routes(batch: Routes, window: timedelta, one_in: int = 1) -> pl.DataFrame:
    """What the topology needs of a batch, with the columns of `REDUCED`. Routes without a time are left out.

    Equal traces of a window become one row with a count; of a BGP route's updates only the last is kept.
    Of the traced routes `one_in` so many are kept, the same ones in every batch.
    """
    frame = batch.frame.select(
        "time", "source", "target", "hops", "kind", "family", "protocol", "rib", "path_id"
    )
    frame = frame.filter(pl.col("time").is_not_null() & ((pl.col("hops") != "") | _BGP))
    if one_in > 1:
        frame = frame.filter((frame["kind"] != "trace").to_numpy() | (route_keys(frame)[1] < 2**64 // one_in))
    if frame.is_empty():
        return REDUCED.to_frame()
    if not frame["time"].is_sorted():
        frame = frame.sort("time", maintain_order=True)
    starts = window_starts(frame["time"].to_physical().to_numpy(), window)
    witness, route = route_keys(frame)
    keys = join_keys(route, starts.view(np.uint64))
    bgp = frame.select(_BGP).to_series().to_numpy()
    if not bgp.all():
        keys = np.where(bgp, keys, join_keys(keys, label_keys(frame["hops"])))
    codes, from_end = intern(keys[::-1].copy())
    last = len(keys) - 1 - from_end[::-1]
    dumped = np.bincount(codes, frame["rib"].fill_null(False).to_numpy()[::-1])[::-1] > 0
    return frame.select("time", "source", "hops", "kind")[last].select(
        window=pl.Series(starts[last]).cast(TIME),
        time="time",
        kind="kind",
        route=route[last],
        witness=witness[last],
        scope=pl.when(pl.col("kind") == "trace").then("source"),
        hops=pl.when(pl.col("kind") == "withdraw").then(pl.lit("")).otherwise("hops"),
        count=np.bincount(codes)[::-1].astype(np.int32),
        rib=dumped,
    )


@dataclass(eq=False)
class RouteGraphs:
    """The topology of each window in turn. `store.codec` can save it.

    Traces and BGP routes give the change in the links in force, each of weight 1. Sets have no route to stay
    in force, so each window is its own graph, a link's weight being the number of sets that hold both ends.
    """

    window: timedelta
    steps: int = 0
    of_sets: bool | None = None
    """Settled by the first rows. Sets among routes, and routes among sets, stay out of the topology."""
    links: LinksInForce = field(default_factory=LinksInForce)
    traces: TracesInForce = field(default_factory=TracesInForce)
    tables: TablesInForce = field(default_factory=TablesInForce)

    def step(self, start: datetime, rows: pl.DataFrame) -> Snapshot:
        """The snapshot of the next window, from all its rows of `reduce_routes`, which may be none."""
        self.steps += 1
        name, end = window_name(start), start + self.window
        kinds = set(rows["kind"].unique()) if len(rows) else set()
        if kinds and self.of_sets is None:
            self.of_sets = kinds == {"set"}
        if self.of_sets:
            return Snapshot(name, _co_occurrences(_only(rows, kinds, {"set"})), start, end)
        if len(traces := _only(rows, kinds, {"trace"})):
            self.traces.measure(traces, self.steps, self.links)
        if len(updates := _only(rows, kinds, {"announce", "withdraw"})):
            self.tables.update(updates, self.steps, self.links)
        horizon = max(STALE_WINDOWS, STALE_TIME // self.window)
        if self.steps % (horizon // 4) == 0:
            self.traces.expire(self.steps, horizon, self.links)
            self.tables.expire(self.steps, horizon, self.links)
        graph, support = self.links.change()
        return Snapshot(name, graph, start, end, change=True, support=support)


def _only(rows: pl.DataFrame, kinds: set[str], wanted: set[str]) -> pl.DataFrame:
    if not kinds & wanted:
        return _NO_ROWS
    return rows if kinds <= wanted else rows.filter(pl.col("kind").is_in(wanted))


def _co_occurrences(rows: pl.DataFrame) -> Graph:
    paths = Paths.of(rows["hops"], rows["scope"])
    links = PathLinks.of(paths, ordered=False)
    counts = np.bincount(paths.of_route, rows["count"].to_numpy(), len(paths))
    return Graph.from_codes(links.first, links.second, counts[links.path], paths.labels)


_NO_ROWS = REDUCED.to_frame()
