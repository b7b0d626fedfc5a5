"""The BGP detector: origins that are improbable for their addresses, forged links and leaks."""

import numpy as np
import polars as pl

from astray.arrays import Array, Ints, Mask
from astray.data.prefixes import Prefixes
from astray.data.routes import Routes
from astray.detect.bgp.batch import Announcements
from astray.detect.bgp.counts import Counts, count, forget, merge
from astray.detect.bgp.events import OPENS_AT, Builder
from astray.detect.bgp.model import Model, fit
from astray.detect.bgp.origins import origin_evidence
from astray.detect.bgp.paths import path_evidence

__all__ = ["Builder", "Counts", "Model", "count", "explain", "fit", "forget", "merge", "score"]


def score(model: Model, batch: Routes, *, fitted: bool) -> pl.DataFrame:
    """The `score` of each announcement, in factors of ten, and ten to minus that as its `q_value`.

    With `fitted`, a route is judged by what was seen before the first route like it.
    """
    seen = Announcements.of(batch)
    scores = np.full(len(batch), np.nan)
    scores[seen.rows] = np.maximum(
        origin_evidence(model, seen, fitted=fitted)[0], path_evidence(model, seen, fitted=fitted).evidence
    )
    frame = pl.Series("score", scores, nan_to_null=True).to_frame()
    return frame.with_columns(q_value=(pl.col("score") * -np.log(10)).exp())


def explain(model: Model, batch: Routes, *, fitted: bool) -> pl.DataFrame:
    """For each route the `reason` (`origin`, `link` or `leak`), the ASes behind it, and the usual owner."""
    seen = Announcements.of(batch)
    paths = seen.paths
    against_origin, contradicted = origin_evidence(model, seen, fitted=fitted)
    link = path_evidence(model, seen, fitted=fitted)
    # A hijack's path is often odd too, but it is the origin that an operator must hear of.
    by_origin = (against_origin > 0) & (against_origin >= np.minimum(link.evidence, OPENS_AT))
    by_path = ~by_origin & (link.evidence > 0)
    owned = np.where(by_origin, contradicted, -1)
    owned[by_path] = _owners(model, seen, by_path, link.since[by_path])
    near, origins = paths.before[link.far], paths.origins[seen.path]
    facts = pl.DataFrame(
        {
            "reason": pl.Series(["origin", "leak", "link"]).gather(
                _places(np.select([by_origin, by_path & link.leak, by_path], [0, 1, 2], -1))
            ),
            "_origin": paths.label(origins),
            "_culprit": paths.label(np.where(by_path, near, origins)),
            "_from": paths.label(np.where(by_path, link.far, origins)),
            "_to": paths.label(np.where(by_path & link.leak, paths.before[near], origins)),
        }
    )
    usual = model.holdings.table.select(pl.all().gather(_places(owned)))
    facts = facts.hstack(usual.rename({"prefix": "_cover", "origin": "_owner", "path": "usual"}))
    rows = np.full(len(batch), -1)
    rows[seen.rows] = np.arange(len(seen.rows))
    return _reasons(facts.select(pl.all().gather(_places(rows))), batch, model)


def _owners(model: Model, seen: Announcements, rows: Mask, before: Ints) -> Ints:
    """The earliest claim to the longest cover of each route's prefix, or -1."""
    claims, claim = np.unique(seen.claim[rows], return_inverse=True)
    prefixes = Prefixes.parse(seen.claim_prefixes.gather(claims))[claim]
    pairs, holders, is_owner = model.holdings.holders(prefixes, before)
    owned, first = np.unique(pairs[is_owner], return_index=True)
    owners = np.full(len(before), -1)
    owners[owned] = holders[is_owner][first]
    return owners


def _reasons(facts: pl.DataFrame, batch: Routes, model: Model) -> pl.DataFrame:
    reason, nobody = pl.col("reason"), pl.lit([], pl.List(pl.String))
    culprit = pl.when(reason.is_not_null()).then(pl.concat_list("_culprit")).otherwise(nobody)
    is_ipv6 = batch.frame["target"].str.contains(":", literal=True)
    return facts.with_columns(
        culprits=pl.when(reason == "leak").then(pl.concat_list("_culprit", "_to")).otherwise(culprit),
        unexpected=culprit,
        missing=pl.when(reason == "origin").then(pl.concat_list("_owner")).otherwise(nobody),
        _peers=pl.when(is_ipv6).then(model.peers.get(6, 1)).otherwise(model.peers.get(4, 1)),
    )


def _places(places: Array) -> pl.Series:
    """Places to gather from, with null for -1."""
    return pl.Series(places).cast(pl.UInt32, strict=False)
