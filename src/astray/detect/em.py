"""`--detector em`: Silva and Willett's detector. It takes a route as a set, and flags η > 1/2."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from astray.arrays import Ints
from astray.data.paths import Paths
from astray.data.routes import Routes
from astray.detect import route_events, sample
from astray.detect.evidence.tokens import lists
from astray.hypergraph.annotations import Annotations, annotate
from astray.hypergraph.mixture import LEAVE_ONE_OUT_PASSES, entry_shares, fit_mixture, score_rows
from astray.hypergraph.model import Mixture, Scores
from astray.hypergraph.rows import find

Counts = sample.Sample
Builder = route_events.Builder
count, merge, forget = sample.draw, sample.merge, sample.forget

_SCORES = pl.Schema({name: pl.Float64() for name in ("score", "eta", "gamma", "q_value")})
_LABELS = pl.List(pl.String)
_REASONS = pl.Schema(
    {
        "culprits": _LABELS,
        "unexpected": _LABELS,
        "missing": _LABELS,
        "shares": pl.List(pl.Float64),
        "usual": pl.String(),
    }
)


@dataclass(frozen=True)
class Model:
    """Every field is None if there was no route to learn from."""

    mixture: Mixture | None = None
    annotations: Annotations | None = None
    usual: pl.DataFrame | None = None
    """For each component that has a normal path: `component`, and the `hops` of its commonest."""
    typical: pl.DataFrame | None = None
    """The routers of those paths that most of the component has: `component`, `key`, `name`."""


def fit(counts: sample.Sample) -> Model:
    """The mixture of the sampled paths, each weighed by its number of routes."""
    counts = sample.Sample(counts.rows.filter(_scored(counts.routes)))
    routes, weights = counts.routes, counts.rows["count"].to_numpy()
    if not len(routes):
        return Model()
    matrix, keys = routes.matrix, routes.paths.keys
    mixture, _ = fit_mixture(
        matrix, weights, keys, anomaly="sparse", leave_one_out_passes=LEAVE_ONE_OUT_PASSES
    )
    # A clean baseline of n routes shows only that π is not much over 1/n.
    mixture = replace(mixture, pi=max(mixture.pi, 1 / (float(weights.sum()) + 2)))
    scores = score_rows(mixture, matrix, keys, leave_out=1)
    normal = counts.rows.with_columns(component=scores.component).filter(scores.log_odds <= 0)
    usual = normal.sort("count", "key", descending=True).unique("component", keep="first").sort("component")
    return Model(mixture, annotate(mixture), usual.select("component", "hops"), _typical(mixture, usual))


def too_few(model: Model, tests: int, fdr: float) -> bool:
    """Whether there was nothing to learn from. The rule η > 1/2 does not depend on the rate."""
    return model.mixture is None


def score(model: Model, batch: Routes, *, fitted: bool) -> pl.DataFrame:
    """`score`, which is ln(η/(1 − η)); `eta`; `gamma`; `q_value`, which is 1 − γ; and `flagged`."""
    frame = _SCORES.to_frame()
    if model.mixture is not None and model.annotations is not None:
        scores = _scores(model.mixture, batch.paths, fitted)
        q_value = model.annotations.false_share(scores)
        frame = pl.DataFrame([scores.log_odds, scores.eta, 1 - q_value, q_value], _SCORES, orient="col")
    return _by_route(frame, batch).with_columns(flagged=(pl.col("eta") > 0.5).fill_null(False))


def explain(model: Model, batch: Routes, *, fitted: bool) -> pl.DataFrame:
    """The reasons for each route, against the component with which it has most in common.

    `culprits` are the routers likelier under μ than there, the strangest first, and `unexpected` the same in
    order of hop. `usual` is the component's commonest path, and `missing` its typical routers that the route
    lacks. `shares` has a number for each hop, and they add up to the score.
    """
    mixture, paths = model.mixture, batch.paths
    if mixture is None or model.usual is None or model.typical is None or not len(paths.nodes):
        return _by_route(_REASONS.to_frame(), batch)
    scores = _scores(mixture, paths, fitted)
    component = _nearest(model.typical, paths, scores.component)
    entries = _entries(mixture, paths, component, fitted)
    strange = entries.filter(pl.col("blame") > 0)
    frame = pl.DataFrame({"path": np.arange(len(paths)), "component": component})
    typical = frame.join(model.typical, on="component", maintain_order="left_right")
    missing = typical.join(entries, on=["path", "key"], how="anti", maintain_order="left")
    reasons = frame.join(model.usual, on="component", how="left", maintain_order="left").select(
        culprits=_names(strange.sort("path", -pl.col("blame").round(9), maintain_order=True), len(paths)),
        unexpected=_names(strange, len(paths)),
        missing=_names(missing, len(paths)),
        shares=_shares(entries, paths, scores),
        usual="hops",
    )
    return _by_route(reasons, batch)


def _scored(batch: Routes) -> pl.Series:
    """Whether each row is a route on which some router answered."""
    answered = np.diff(batch.paths.indptr)[batch.paths.of_route] > 0
    return batch.frame.select(sample.HAS_PATH & pl.Series(answered)).to_series()


def _by_route(frame: pl.DataFrame, batch: Routes) -> pl.DataFrame:
    """The row of each route's path, or nulls for a route that is not scored."""
    if frame.is_empty():
        return frame.clear(len(batch))
    places = pl.select(pl.when(_scored(batch)).then(pl.Series(batch.paths.of_route))).to_series()
    return frame.select(pl.all().gather(places))


def _scores(mixture: Mixture, paths: Paths, fitted: bool) -> Scores:
    return score_rows(mixture, paths.incidence, paths.keys, leave_out=float(fitted))


def _responders(paths: Paths) -> pl.DataFrame:
    """Each path's routers at their first hops: `path`, `hop`, `node`, `key` and `name`."""
    path = np.repeat(np.arange(len(paths)), np.diff(paths.indptr))
    frame = pl.DataFrame({"path": path, "hop": paths.positions, "node": paths.nodes.astype(np.int64)})
    named = frame.with_columns(key=paths.keys[paths.nodes], name=paths.names.gather(paths.nodes))
    return named.unique(["path", "node"], keep="first", maintain_order=True)


def _typical(mixture: Mixture, usual: pl.DataFrame) -> pl.DataFrame:
    paths = sample.Sample(usual).routes.paths
    owners = pl.DataFrame({"path": paths.of_route.astype(np.int64), "component": usual["component"]})
    routers = owners.join(_responders(paths), on="path", maintain_order="left_right")
    component, column = routers["component"].to_numpy(), find(mixture.columns, routers["key"].to_numpy())
    common = 2 * mixture.counts[component, column] > mixture.sizes[component]
    return routers.filter(common).select("component", "key", "name")


def _nearest(typical: pl.DataFrame, paths: Paths, likeliest: Ints) -> Ints:
    """The component with the most typical routers on each path, or the likeliest if none has any.

    The likeliest is a poor guide to an odd path: it is a small one, to which strangers are least surprising.
    """
    shared = _responders(paths).join(typical, on="key").group_by("path", "component").len()
    best = shared.sort("len", "component").unique("path", keep="last")
    nearest = likeliest.copy()
    nearest[best["path"].to_numpy()] = best["component"].to_numpy()
    return nearest


def _entries(mixture: Mixture, paths: Paths, component: Ints, fitted: bool) -> pl.DataFrame:
    """The responders with their `blame`: ln of how much likelier each is under μ."""
    matrix = paths.incidence
    shares = entry_shares(mixture, matrix, component, paths.keys, leave_out=float(fitted))
    path = np.repeat(np.arange(len(paths)), np.diff(matrix.indptr))
    blames = {
        "path": path,
        "node": matrix.indices.astype(np.int64),
        "blame": shares + math.log(mixture.density),
    }
    return _responders(paths).join(pl.DataFrame(blames), on=["path", "node"], maintain_order="left")


def _names(entries: pl.DataFrame, size: int) -> pl.Series:
    return lists(np.searchsorted(entries["path"].to_numpy(), np.arange(size + 1)), entries["name"])


def _shares(entries: pl.DataFrame, paths: Paths, scores: Scores) -> pl.Series:
    """Each hop's blame. The rest of the score, due to absent routers and π, is spread over the routers."""
    path, blame = entries["path"].to_numpy(), entries["blame"].to_numpy()
    rest = (scores.log_odds - np.bincount(path, blame, len(paths)))[path] / np.bincount(path)[path]
    hops = np.append(0, np.cumsum(paths.lengths))
    return lists(hops, pl.Series(np.bincount(hops[path] + entries["hop"].to_numpy(), blame + rest, hops[-1])))
