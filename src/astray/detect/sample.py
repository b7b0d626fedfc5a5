"""A bounded sample of the distinct paths, chosen by hash, so the same however the routes were batched.

A path among the smallest keys of all is among the smallest of any batch that holds it: its count is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Keys
from astray.data.frames import detached
from astray.data.keys import join_keys, label_keys
from astray.data.routes import Routes

LARGEST = 50_000
# A path is forgotten once its weighed count is below this.
FADED = 0.1
HAS_PATH = (pl.col("kind") != "withdraw") & (pl.col("hops") != "")


@dataclass(frozen=True)
class Sample:
    """`rows` has `key`, `source`, `hops`, `kind` and `count` (routes), in order of key."""

    rows: pl.DataFrame

    @property
    def routes(self) -> Routes:
        """A route for each row."""
        return Routes.from_columns(self.rows.select("source", "hops", "kind"))


def path_keys(batch: Routes) -> Keys:
    """The stable key of each route's source and hops."""
    first = batch.frame.select("source", "hops")[batch.paths.first_route]
    return join_keys(label_keys(first["source"]), label_keys(first["hops"]))[batch.paths.of_route]


def draw(batch: Routes, size: int = LARGEST) -> Sample:
    """The sample of a batch, less withdrawals and routes with no hops.

    >>> sorted(draw(Routes.from_hops([["a", "b"], ["a", "b"], ["c"], []])).rows["count"])
    [1.0, 2.0]
    """
    rows = batch.frame.select("source", "hops", "kind", key=path_keys(batch), count=1.0)
    return _smallest(rows.filter(HAS_PATH), size)


def merge(parts: Sequence[Sample], size: int = LARGEST) -> Sample:
    """The sample of all the batches."""
    return _smallest(pl.concat(part.rows for part in parts), size) if parts else draw(Routes.concat([]))


def forget(sample: Sample, keep: float) -> Sample:
    """The sample with its counts weighed by `keep`, less the paths that have faded."""
    return Sample(fade(sample.rows, keep))


def fade(rows: pl.DataFrame, keep: float) -> pl.DataFrame:
    """The rows with `count` weighed by `keep`, less those that have faded."""
    return rows.with_columns(pl.col("count") * keep).filter(pl.col("count") >= FADED)


def smallest(keys: Keys, size: int) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
    """The places of the `size` smallest keys, in order of key."""
    places = np.argpartition(keys, size)[:size] if len(keys) > size else np.arange(len(keys))
    return places[np.argsort(keys[places])]


def _smallest(rows: pl.DataFrame, size: int) -> Sample:
    rows = rows.group_by("key").agg(pl.first("source", "hops"), pl.min("kind"), pl.sum("count"))
    return Sample(detached(rows[smallest(rows["key"].to_numpy(), size)]))
