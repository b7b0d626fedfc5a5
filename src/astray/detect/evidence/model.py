"""The default detector's model, and the scores that it gives."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Floats, Ints, Keys
from astray.data.routes import Routes
from astray.detect.evidence.calibration import Calibration, Variants, calibrate
from astray.detect.evidence.contexts import look_up
from astray.detect.evidence.counts import RTT_STEPS, Counts
from astray.detect.evidence.surprise import Evidence, learn, surprise
from astray.detect.evidence.tokens import bounds, tokenise
from astray.detect.evidence.walks import Numbering, Walks, number
from astray.detect.sample import smallest

CALIBRATION_PATHS = 30_000
# A variant has a router with at most RARE sightings, without which it would score over RISE times as much.
RARE, RISE = 8.0, 2.0


@dataclass(frozen=True)
class Ranking:
    """The history's paths by stream or by target (CSR), the commonest first."""

    indptr: Ints
    paths: Ints


@dataclass(frozen=True)
class Model:
    """The evidence, the calibration, and the history's paths, from which reasons are drawn."""

    numbering: Numbering
    names: pl.Series
    evidence: Evidence
    calibration: Calibration
    history: Walks
    rankings: dict[str, Ranking]
    rtt: pl.Series
    """The geometric mean for each path of the history, in milliseconds, or null."""
    period: float
    """The mean time between two routes of a stream, in seconds; 0 without times."""
    repeated: bool
    """Whether streams have two routes or more, on average."""


def fit(counts: Counts) -> Model:
    """The calibrated model of a history. Counts that the caller no longer holds are freed on the way."""
    numbering, history = number(counts)
    keys, routes = (counts.paths[name].to_numpy(writable=True) for name in ("key", "count"))
    rtt = (counts.paths["rtt_sum"] / counts.paths["rtt_count"] / RTT_STEPS).exp().cast(pl.Float32)
    seconds = span.last - span.first if (span := counts.spans["time"]) else 0
    names, blocks, total = counts.routers.sort("key")["name"], counts.blocks, float(routes.sum())
    del counts
    evidence = learn(history, keys, routes, blocks)
    chosen = smallest(keys, CALIBRATION_PATHS)
    sample, stands_for = history.take(chosen), max(1, len(keys) / CALIBRATION_PATHS)
    scores = totals(evidence, sample, fitted=True)
    variants = _variants(evidence, sample, scores, routes[chosen])
    return Model(
        numbering,
        names,
        evidence,
        calibrate(scores, routes[chosen], stands_for, total, evidence.calm[1], variants),
        history,
        _rankings(history, keys, routes),
        rtt.fill_nan(None),
        seconds * len(numbering.streams) / max(total, 1),
        total >= 2 * len(numbering.streams),
    )


def score(model: Model, batch: Routes, *, fitted: bool) -> pl.DataFrame:
    """`score`, in nats, and `p_value` for each route; null for one with no responder."""
    found = tokenise(batch)
    walks = model.numbering.walks(found)
    scores = totals(model.evidence, walks, fitted=fitted)
    # The history holds no like of a new source or target, nor of a new stream if its own were all repeated.
    unlike = (walks.sources < 0) | (walks.targets < 0) | ((walks.streams < 0) & model.repeated)
    p_values = model.calibration.p_values(scores, fitted=fitted)
    p_values[unlike] = np.maximum(p_values[unlike], model.calibration.lightest.chances(scores[unlike] / 2))
    frame = pl.DataFrame({"score": scores, "p_value": p_values})
    return by_route(frame, found.of_route)


def by_route(frame: pl.DataFrame, of_route: Ints) -> pl.DataFrame:
    """The row of each route's path, or nulls."""
    return frame.select(pl.all().gather(pl.Series(of_route).replace(-1, None)))


def totals(evidence: Evidence, walks: Walks, *, fitted: bool, rare: float = 1.0) -> Floats:
    """The score of each walk."""
    return np.concatenate(
        [piece.sums(surprise(evidence, piece, fitted=fitted, rare=rare).shares) for piece in walks.pieces()]
    )


def _variants(evidence: Evidence, walks: Walks, scores: Floats, routes: Floats) -> Variants:
    """The walks that are rare in their streams but recur, and what they would have scored if seen once."""
    table = evidence.routers["stream"]
    seen = 1 + look_up(table, walks.indptr, walks.each(walks.streams), walks.nodes, fitted=True).seen
    rarest = np.minimum.reduceat(seen, walks.indptr[:-1])
    rows = np.flatnonzero((rarest > 1) & (rarest <= RARE))
    as_new = totals(evidence, walks.take(rows), fitted=True, rare=RARE)
    risen = as_new > RISE * scores[rows]
    return Variants(as_new[risen], routes[rows[risen]], rarest[rows[risen]] <= 2)


def _rankings(history: Walks, keys: Keys, routes: Floats) -> dict[str, Ranking]:
    # One number orders by group, then by how common the path is, then by its key.
    rarity = np.clip(200 - 8 * np.log2(routes), 0, 255).astype(np.int64) << 24 | (keys >> 40).astype(np.int64)
    return {
        name: Ranking(
            bounds(np.bincount(groups)),
            np.argsort(groups.astype(np.int64) << 32 | rarity).astype(np.int32),
        )
        for name, groups in (("stream", history.streams), ("target", history.targets))
    }
