"""What BGP announcements have shown, and since when. Weights add, and first times take the least."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from astray.arrays import Array, Ints
from astray.data.frames import detached
from astray.data.keys import distinct, intern, label_keys
from astray.data.routes import Routes
from astray.detect.bgp.batch import Announcements

# Routes in force are not announced again, so what was seen once must outlast several half-lives.
FADED = 0.01


@dataclass(frozen=True, eq=False)
class Counts:
    """Each table has a row for each `key`, with its `weight` in routes and `first` time in microseconds."""

    claims: pl.DataFrame
    """A `prefix` and its `origin`, with the `path` of the first announcement and that path's key, `rank`."""
    links: pl.DataFrame
    """The keys of two ASes: `near` passed on a route of `far`."""
    transits: pl.DataFrame
    """Three ASes in a row."""
    peers: pl.DataFrame
    """A peer that sends routes of one `family`."""


def count(batch: Routes) -> Counts:
    """The claims, links, transits and peers of a batch."""
    seen = Announcements.of(batch)
    paths = seen.paths
    first, weight = _least(seen.path, seen.times, len(paths.hops)), np.bincount(seen.path).astype(float)
    far, near, onward = paths.steps()
    steps = pl.DataFrame({"first": first[paths.path[far]], "weight": weight[paths.path[far]]})
    links = steps.with_columns(key=paths.link_keys(near, far), near=paths.keys[near], far=paths.keys[far])
    transits = steps.with_columns(key=paths.transit_keys(onward, near, far)).filter(onward >= 0)
    return Counts(_claims(seen), _summed(links), _summed(transits), _peers(batch, seen))


def merge(parts: Sequence[Counts]) -> Counts:
    """The counts of all the parts."""
    parts = parts or [count(Routes.concat([]))]
    return Counts(
        *(_summed(pl.concat(getattr(part, table.name) for part in parts)) for table in fields(Counts))
    )


def forget(counts: Counts, keep: float) -> Counts:
    """The counts weighed by `keep`, less the rows that have faded."""
    tables = (getattr(counts, table.name).with_columns(pl.col("weight") * keep) for table in fields(Counts))
    return Counts(*(table.filter(pl.col("weight") >= FADED) for table in tables))


def _claims(seen: Announcements) -> pl.DataFrame:
    size = len(seen.claim_keys)
    ranks = label_keys(seen.paths.hops).view(np.int64)[seen.path]
    earliest = _earliest(seen.claim, seen.times, ranks, size)
    columns = {
        "first": seen.times[earliest],
        "weight": np.bincount(seen.claim).astype(float),
        "key": seen.claim_keys,
        "prefix": seen.claim_prefixes,
        "origin": seen.paths.label(seen.claim_origins),
        "path": seen.paths.hops.gather(seen.path[earliest]),
        "rank": ranks[earliest],
    }
    return pl.DataFrame(columns)


def _peers(batch: Routes, seen: Announcements) -> pl.DataFrame:
    family = pl.when(pl.col("target").str.contains(":", literal=True)).then(6).otherwise(4).cast(pl.Int8)
    feeds = batch.frame.select("source", family=family)[seen.rows]
    codes, rows = distinct(feeds)
    feeds = feeds[rows]
    columns = {
        "first": _least(codes, seen.times, len(rows)),
        "weight": np.bincount(codes).astype(float),
        "key": label_keys(feeds["family"].cast(pl.String) + feeds["source"].fill_null("")),
        "family": feeds["family"],
    }
    return _summed(pl.DataFrame(columns))


def _summed(table: pl.DataFrame) -> pl.DataFrame:
    """A row for each key: the earliest, with the weight of all."""
    codes, rows = intern(table["key"].to_numpy(writable=True))
    times = table["first"].to_numpy()
    if "rank" in table:
        rows = _earliest(codes, times, table["rank"].to_numpy(), len(rows))
    weight = np.bincount(codes, table["weight"].to_numpy()).astype(float)
    return detached(table[rows].with_columns(first=_least(codes, times, len(rows)), weight=weight))


def _least(codes: Ints, values: Array, size: int) -> Ints:
    least = np.full(size, np.iinfo(np.int64).max)
    np.minimum.at(least, codes, values)
    return least


def _earliest(codes: Ints, times: Ints, ranks: Ints, size: int) -> Ints:
    """The earliest row of each code, ties going to the least rank."""
    rows = np.flatnonzero(times == _least(codes, times, size)[codes])
    rows = rows[ranks[rows] == _least(codes[rows], ranks[rows], size)[codes[rows]]]
    return _least(codes[rows], rows, size)
