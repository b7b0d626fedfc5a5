"""How often routes are measured, and the window that suits them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil, log, log2

import numpy as np
import polars as pl

from astray.arrays import Keys
from astray.data.keys import intern, join_keys, label_keys
from astray.data.routes import Routes
from astray.data.windows import MICROSECOND, ROUND_DURATIONS, round_up, stray_limits

SAMPLED_ROUTES = 64
SAMPLED_TIMES = 256
ENOUGH_ROUTES = 100
"""Without a period, the average window should hold this many routes."""
MOST_DEFAULT_WINDOWS = 10_000
SHORTEST_WINDOW = timedelta(seconds=1)
SHORTEST_BGP_WINDOW = timedelta(minutes=15)
"""Long enough for BGP to converge. Input too short for a few such windows gets shorter ones."""
FEW_WINDOWS = 8
QUANTILES = 200
MOST_FOLLOWED = 250_000
"""About the most traced routes that the topology follows. Each takes a kilobyte."""

_DAYS = pl.Schema(dict.fromkeys(["routes", "first", "last"], pl.Int64()))
_DAY = timedelta(days=1) // MICROSECOND
_SAMPLE = pl.Schema({"route": pl.UInt64(), "time": pl.Int64()})


@dataclass(frozen=True, eq=False)
class Cadence:
    """When the routes that have a time were taken. Times are microseconds since 1970."""

    routes: int = 0
    updates: int = 0
    """How many of them are BGP updates, which have no period."""
    traces: int = 0
    days: pl.DataFrame = field(default_factory=_DAYS.to_frame)
    """For each day with routes: their number, and the first and last time."""
    sample: pl.DataFrame = field(default_factory=_SAMPLE.to_frame)
    """The earliest times of the traced or dumped routes with the smallest keys."""

    @property
    def one_in(self) -> int:
        """The topology follows one in this many traced routes. The sampled keys tell how many there are."""
        keys = self.sample["route"].unique().to_numpy()
        if not self.traces or len(keys) < SAMPLED_ROUTES:
            return 1
        routes = (SAMPLED_ROUTES - 1) * 2.0**64 / float(keys.max())
        return 1 << max(0, ceil(log2(routes / MOST_FOLLOWED)))

    @property
    def span(self) -> timedelta:
        """The time from the first route to the last, stray dates apart."""
        counts = self.days["routes"].to_numpy()
        ranks = np.column_stack([np.cumsum(counts) - counts, np.cumsum(counts) - 1]).ravel()
        spaced = np.linspace(0, self.routes - 1, min(self.routes, QUANTILES)).round()
        quantiles = np.interp(spaced, ranks, self.days.select("first", "last").to_numpy().ravel())
        first, last = stray_limits(*np.unique(quantiles.astype(np.int64), return_counts=True))
        return (last - first) * MICROSECOND


def route_keys(frame: pl.DataFrame) -> tuple[Keys, Keys]:
    """The key of each row's source, and of its route: source, target, family, protocol and ADD-PATH id."""
    sources = label_keys(frame["source"])
    variant = frame.select(
        pl.col("path_id").fill_null(0).cast(pl.UInt64) * 256 + pl.col("family").fill_null(0).cast(pl.UInt8)
    )
    variants = variant.to_series().to_numpy()
    if frame["protocol"].null_count() < len(frame):
        variants = variants + np.where(frame["protocol"].is_null(), 0, label_keys(frame["protocol"]))
    return sources, join_keys(sources + variants, label_keys(frame["target"]))


def cadence(batch: Routes) -> Cadence:
    """The cadence of one batch."""
    frame = batch.frame.filter(pl.col("time").is_not_null())
    if frame.is_empty():
        return Cadence()
    times = frame["time"].to_physical()
    periodic = frame.filter((pl.col("kind") == "trace") | pl.col("rib"))
    sample = _SAMPLE.to_frame()
    if len(periodic):
        keys = route_keys(periodic)[1]
        largest = np.sort(keys[intern(keys)[1]])[:SAMPLED_ROUTES][-1]
        sample = _bounded(
            periodic.select(route=keys, time=pl.col("time").to_physical()).filter(keys <= largest)
        )
    updates = len(frame) - len(periodic) - int((frame["kind"] == "set").sum())
    days = _by_day(pl.DataFrame({"first": times, "last": times}), pl.len())
    return Cadence(len(frame), updates, int((frame["kind"] == "trace").sum()), days, sample)


def merge_cadences(parts: Sequence[Cadence]) -> Cadence:
    """The cadence of all the batches, however the routes were cut."""
    parts = [part for part in parts if part.routes]
    if not parts:
        return Cadence()
    return Cadence(
        sum(part.routes for part in parts),
        sum(part.updates for part in parts),
        sum(part.traces for part in parts),
        _by_day(pl.concat(part.days for part in parts), pl.sum("routes")),
        _bounded(pl.concat(part.sample for part in parts)),
    )


def _by_day(rows: pl.DataFrame, routes: pl.Expr) -> pl.DataFrame:
    days = rows.group_by(day=pl.col("first") // _DAY).agg(
        routes.alias("routes"), pl.min("first"), pl.max("last")
    )
    return days.sort("day").drop("day").cast(_DAYS)


def _bounded(sample: pl.DataFrame) -> pl.DataFrame:
    early = pl.int_range(pl.len()).over("route") < SAMPLED_TIMES
    return (
        sample.unique().sort("route", "time").filter(early, pl.col("route").rank("dense") <= SAMPLED_ROUTES)
    )


def default_window(found: Cadence) -> timedelta | None:
    """The measurement period, else the shortest round duration with enough routes. None without times."""
    if not found.routes:
        return None
    span = found.span
    if found.updates:
        least = min(SHORTEST_BGP_WINDOW, round_up(span / FEW_WINDOWS))
        window = max(least, _holding_enough(found, span))
    else:
        window = _period(found.sample) or _holding_enough(found, span)
    return max(window, SHORTEST_WINDOW, round_up(span / MOST_DEFAULT_WINDOWS))


def _holding_enough(found: Cadence, span: timedelta) -> timedelta:
    return round_up(span / max(found.routes / found.one_in / ENOUGH_ROUTES, min(FEW_WINDOWS, found.routes)))


def _period(sample: pl.DataFrame) -> timedelta | None:
    """The usual time between two measurements of a route, where routes are usually measured again."""
    gaps = sample.select(pl.col("time").diff().over("route")).to_series().drop_nulls().to_numpy()
    if 2 * len(gaps) < max(1, sample["route"].n_unique()):
        return None
    # Several traces in quick succession are one measurement, so the short gaps between them do not count.
    gaps = gaps[gaps >= np.quantile(gaps, 0.9, method="lower") / 100]
    period = float(np.median(gaps)) * MICROSECOND
    nearest = min(ROUND_DURATIONS, key=lambda length: abs(log(length / period)))
    if abs(log(nearest / period)) < 0.1:
        return nearest
    # A schedule such as every 20 minutes or every 4 hours is kept, to the largest unit that it fits.
    units = [timedelta(**{name: 1}) for name in ("days", "hours", "minutes", "seconds")]
    fitted = (unit * round(period / unit) for unit in units)
    return next((length for length in fitted if abs(length / period - 1) < 0.03), round_up(period))
