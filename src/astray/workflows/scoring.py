"""The steps of a scan after the model is fitted. Each takes one batch, wherever it runs."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from astray.data.frames import detached
from astray.data.routes import SCHEMA, Routes
from astray.detect import fdr
from astray.detect.detector import detector
from astray.detect.in_force.graphs import reduce_routes
from astray.workflows.scratch import Kept, Scratch, Sorted

TOP = 10
SAME_ROUTE = ["source", "target", "hops"]
_LEADING = ["file", "record", "time", "source", "target", "hops", "score", "q_value", "flagged", "event"]
_DESCRIBING = ["kind", "rtt", "reached"]


@dataclass(frozen=True)
class Job:
    """What every step needs, besides the model."""

    detector: str
    fitted: bool
    fdr: float
    window: timedelta | None
    one_in: int
    scratch: Scratch
    parquet: bool


@dataclass(frozen=True)
class Scored:
    routes: Kept
    scores: Kept


@dataclass(frozen=True)
class Judged:
    routes: Kept
    verdicts: Kept
    flagged: Sorted
    """The flagged routes with their reasons, by `_hour`. `_batch` and `_row` say where each came from."""


def score(routes: Kept, job: Job, model: Any) -> tuple[Scored, fdr.Tally, Sorted | None]:
    """The batch's scores, their tally, and what it adds to the topology."""
    batch = routes.routes()
    scores = detector(job.detector).score(model, batch, fitted=job.fitted)
    links = None
    if job.window:
        links = Sorted.keep(reduce_routes(batch, job.window, job.one_in), "window", job.scratch)
    return Scored(routes, job.scratch.keep(scores)), fdr.tally(scores), links


def judge(
    numbered: tuple[int, Scored], job: Job, model: Any, everything: fdr.Tally
) -> tuple[Judged, pl.DataFrame, pl.DataFrame]:
    """The batch's verdicts among all the routes, its top routes and the distribution of its scores."""
    number, scored = numbered
    verdicts = fdr.judge(scored.scores.frame(), everything, job.fdr)
    rows = scored.routes.frame().hstack(verdicts).with_row_index("_row")
    flagged = with_reasons(rows.filter("flagged"), job.detector, model, fitted=job.fitted)
    flagged = flagged.with_columns(_batch=pl.lit(number), _hour=pl.col("time").dt.truncate("1h"))
    judged = Judged(scored.routes, job.scratch.keep(verdicts), Sorted.keep(flagged, "_hour", job.scratch))
    distribution = verdicts.group_by(pl.col("score").round_sig_figs(2), "flagged").agg(routes=pl.len())
    return judged, detached(top_routes(rows.drop("_row"))), distribution


def finish(marked: tuple[Judged, pl.DataFrame], job: Job) -> Kept:
    """The batch's rows of `routes.parquet`, given the `event` of each `_row` that has one."""
    judged, marks = marked
    rows = judged.routes.lazy().select(*_LEADING[:6], *_DESCRIBING).collect().hstack(judged.verdicts.frame())
    reasons = judged.flagged.kept.frame().drop(*SCHEMA, *rows.columns, strict=False)
    reasons = reasons.join(marks, on="_row", how="left")
    places = pl.repeat(None, len(rows), dtype=pl.UInt32, eager=True).scatter(
        reasons["_row"], range(len(reasons))
    )
    rows = rows.hstack(reasons.select(pl.exclude("^_.*$").gather(places)))
    return job.scratch.keep(rows.select(*_LEADING, pl.exclude(*_LEADING, "^_.*$")), parquet=job.parquet)


def with_reasons(rows: pl.DataFrame, detector_name: str, model: Any, *, fitted: bool) -> pl.DataFrame:
    """Scored routes with the detector's reasons beside them."""
    reasons = detector(detector_name).explain(model, Routes(rows.select(SCHEMA.names())), fitted=fitted)
    return rows.with_columns(reasons.get_columns())


def top_routes(rows: pl.DataFrame) -> pl.DataFrame:
    """The highest-scoring distinct routes."""
    high = rows["score"].drop_nulls().unique().top_k(TOP).min()
    rows = rows.clear() if high is None else rows.filter(pl.col("score") >= high)
    ranked = rows.sort("score", descending=True, maintain_order=True)
    return ranked.unique(SAME_ROUTE, keep="first", maintain_order=True).head(TOP)
