"""The default detector's model, and the scores that it gives."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Floats, Ints, Keys
from astray.data.routes import Routes
from astray.detect.calibration import Calibration, calibrate
from astray.detect.evidence_counts import RTT_STEPS, Counts
from astray.detect.evidence_surprise import Evidence, learn, surprise
from astray.detect.evidence_tokens import bounds, tokenise
from astray.detect.evidence_walks import Numbering, Walks, number
from astray.detect.sample import smallest

CALIBRATION_PATHS = 30_000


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
    """The calibrated model of a history."""
    numbering, history = number(counts)
    keys, routes = (counts.paths[name].to_numpy(writable=True) for name in ("key", "count"))
    rtt = counts.paths.select((pl.col("rtt_sum") / pl.col("rtt_count") / RTT_STEPS).exp().cast(pl.Float32))
    seconds = span.last - span.first if (span := counts.spans["time"]) else 0
    evidence, total = learn(history, keys, routes, counts.blocks), float(routes.sum())
    chosen = smallest(keys, CALIBRATION_PATHS)
    scores = totals(evidence, history.take(chosen), fitted=True)
    return Model(
        numbering,
        counts.routers.sort("key")["name"],
        evidence,
        calibrate(scores, routes[chosen], max(1, len(keys) / CALIBRATION_PATHS), total, evidence.calm[1]),
        history,
        _rankings(history, keys, routes),
        rtt.to_series().fill_nan(None),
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


def totals(evidence: Evidence, walks: Walks, *, fitted: bool) -> Floats:
    """The score of each walk."""
    return np.concatenate(
        [piece.sums(surprise(evidence, piece, fitted=fitted).shares) for piece in walks.pieces()]
    )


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
