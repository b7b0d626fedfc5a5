"""The announcements of a batch as arrays: their distinct paths, and their claims of an origin to a prefix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Ints, Keys, Mask
from astray.data.hops import split_hops, unescape_all
from astray.data.keys import distinct, intern, join_keys, label_keys
from astray.data.routes import Routes

ALWAYS = -(2**62)
"""The time of a route that has none: before all others."""
NEVER = 2**62


@dataclass(frozen=True, eq=False)
class AsPaths:
    """Distinct AS paths end to end. An entry is one AS of one path."""

    hops: pl.Series
    labels: pl.Series
    """The distinct ASes."""
    indptr: Ints
    nodes: Ints
    """Each entry's place in `labels`."""
    keys: Keys
    """The key of each entry's AS."""
    path: Ints
    before: Ints
    """The entry that passed this one's route on, towards the collector, or -1."""
    in_set: Mask
    origins: Ints
    """The entry of each path's origin. Where a path ends in an AS_SET, that is the AS that aggregated."""

    @classmethod
    def of(cls, hops: pl.Series) -> AsPaths:
        """The arrays of distinct `hops` strings, each with an AS."""
        indptr, nodes, positions, _, tokens = split_hops(hops)
        path = np.repeat(np.arange(len(hops)), np.diff(indptr))
        follows = np.diff(path, prepend=-1) == 0
        joins = follows & (np.diff(positions, prepend=-1) == 0)
        in_set = joins | np.roll(joins, -1)
        kept = in_set | ~follows | (nodes != np.roll(nodes, 1))
        nodes, path, in_set = nodes[kept], path[kept], in_set[kept]
        indptr = np.searchsorted(path, np.arange(len(hops) + 1))
        latest = np.maximum.accumulate(np.where(in_set, -1, np.arange(len(nodes))))
        before = np.concatenate([[-1], latest])[:-1]
        before[before < indptr[path]] = -1
        origins = np.maximum(latest[indptr[1:] - 1], indptr[:-1])
        labels = unescape_all(tokens)
        return cls(hops, labels, indptr, nodes, label_keys(labels)[nodes], path, before, in_set, origins)

    def steps(self) -> tuple[Ints, Ints, Ints]:
        """For each link: the entries that the route came from, went through, and went to next (or -1)."""
        far = np.flatnonzero(self.before >= 0)
        near = self.before[far]
        return far, near, self.before[near]

    def link_keys(self, near: Ints, far: Ints) -> Keys:
        """The keys of the links between these entries."""
        return join_keys(self.keys[near], self.keys[far])

    def transit_keys(self, onward: Ints, near: Ints, far: Ints) -> Keys:
        """The keys of these runs of three ASes."""
        return join_keys(self.keys[onward], self.link_keys(near, far))

    def label(self, entries: Ints) -> pl.Series:
        """The AS of each entry."""
        return self.labels.gather(self.nodes[entries])


@dataclass(frozen=True, eq=False)
class Announcements:
    """The routes of a batch that announce a prefix with a path."""

    rows: Ints
    """Their places in the batch."""
    times: Ints
    paths: AsPaths
    path: Ints
    """The path of each."""
    claim: Ints
    """The claim of each: a distinct pair of prefix and origin."""
    claim_keys: Keys
    claim_prefixes: pl.Series
    claim_origins: Ints
    """An entry of each claim's origin."""

    @classmethod
    def of(cls, batch: Routes) -> Announcements:
        """The announcements among these routes."""
        has_path = pl.col("hops").str.strip_chars_start("* |") != ""
        chosen = batch.frame.select((pl.col("kind") == "announce") & has_path).to_series().fill_null(False)
        rows = np.flatnonzero(chosen.to_numpy())
        frame = batch.frame.select("hops", pl.col("target").fill_null(""), "time").filter(chosen)
        path, first = distinct(frame["hops"])
        paths = AsPaths.of(frame["hops"].gather(first))
        prefix, first = distinct(frame["target"])
        prefixes, origins = frame["target"].gather(first), paths.origins[path]
        keys = join_keys(label_keys(prefixes)[prefix], paths.keys[origins])
        claim, first = intern(keys)
        times = frame["time"].to_physical().fill_null(ALWAYS).to_numpy()
        return cls(
            rows, times, paths, path, claim, keys[first], prefixes.gather(prefix[first]), origins[first]
        )
