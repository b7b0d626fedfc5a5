"""Why a route scored as it did: its share by hop, its culprits, and the usual path that it is nearest to."""

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints, Mask
from astray.data.hops import SILENT, escape_all
from astray.data.routes import Routes
from astray.detect.evidence.calibration import SLIGHT
from astray.detect.evidence.contexts import look_up
from astray.detect.evidence.model import Model, by_route, totals
from astray.detect.evidence.surprise import Surprise, surprise
from astray.detect.evidence.tokens import bounds, lists, spread, tokenise
from astray.detect.evidence.walks import Walks
from astray.kernels import kernel

# The nearest usual path is sought among this many of the stream's commonest paths, or else the target's.
CANDIDATES = 512
# A router is a culprit, or unexpected, from this share of the most responsible router's blame.
BLAMED = 0.2


def explain(model: Model, batch: Routes, *, fitted: bool) -> pl.DataFrame:
    """The reasons for each route.

    `shares` has a number for each hop, and they add up to the score. `culprits` are the routers most to
    blame, `unexpected` those of them that are strange here, in order of hop, and `missing` the routers that
    most of the stream's routes have and this one lacks. `usual` is the nearest usual path, and `rtt_before`
    its round-trip time.
    """
    found, paths = tokenise(batch), batch.paths
    walks = model.numbering.walks(found)
    parts = surprise(model.evidence, walks, fitted=fitted)
    shares = parts.shares
    path, positions = walks.each(np.arange(len(walks))), paths.positions[found.entries]
    hops = bounds(paths.lengths[paths.of_route[found.first_route]])
    blame, strange = _blame(walks, parts)
    names = paths.names.gather(paths.nodes[found.entries])
    entries = pl.DataFrame({"path": path, "name": names, "blame": blame, "strange": strange})
    blamed = entries.filter(pl.col("blame") > BLAMED * pl.col("blame").max().over("path"))
    nearest = _nearest_usual(model, walks, walks.sums(shares))
    reasons = pl.DataFrame(
        {
            "culprits": _by_path(blamed.sort("blame", descending=True, maintain_order=True), len(walks)),
            "unexpected": _by_path(blamed.filter("strange"), len(walks)),
            "missing": _by_path(_missing(model, walks, nearest, entries, positions), len(walks)),
            "shares": lists(
                hops, pl.Series(np.bincount(hops[path] + positions, shares, hops[-1]), dtype=pl.Float64)
            ),
            "usual": _hops(model, nearest),
            "rtt_before": model.rtt.gather(pl.Series(nearest).replace(-1, None)),
            "_period": np.full(len(walks), model.period),
        }
    )
    return by_route(reasons, found.of_route)


def _blame(walks: Walks, parts: Surprise) -> tuple[Array, Mask]:
    """Each entry's blame, and whether its router is strange.

    Strange routers bear the blame where there are any, and else the router at which the route ends. New links
    among usual routers are load balancing or hidden hops, and blame no one.
    """
    presence, least = parts.routers + parts.company, np.maximum(BLAMED * walks.sums(parts.shares) / 2, SLIGHT)
    strange = walks.each(walks.sums(presence) > least) & (presence > 0)
    ended = walks.each((walks.sums(strange) == 0) & (walks.sums(parts.endings) > least))
    # The link back from a detour is no fault of the router at which it rejoins.
    return strange * (presence + np.minimum(presence, parts.links)) + ended * parts.endings, strange


def _by_path(entries: pl.DataFrame, size: int) -> pl.Series:
    ordered = entries.unique(["path", "name"], keep="first", maintain_order=True).sort(
        "path", maintain_order=True
    )
    return lists(np.searchsorted(ordered["path"].to_numpy(), np.arange(size + 1)), ordered["name"])


def _nearest_usual(model: Model, walks: Walks, scores: Floats) -> Ints:
    """The place in the history of the path most like each walk, of those ordinary or far less odd; or -1."""
    nearest = np.full(len(walks), -1, np.int64)
    for name, groups in (("stream", walks.streams), ("target", walks.targets)):
        rows, ranking = np.flatnonzero((nearest < 0) & (groups >= 0)), model.rankings[name]
        wanted, group_of_row = np.unique(groups[rows], return_inverse=True)
        indptr, ranked = spread(ranking.indptr, wanted, CANDIDATES)
        places = ranking.paths[ranked]
        usual, asked = model.history.take(places), walks.take(rows)
        best = _most_alike(
            (asked.indptr, asked.nodes, np.maximum(scores[rows] / 3, model.calibration.lightest.start)),
            (usual.indptr, usual.nodes, totals(model.evidence, usual, fitted=True)),
            indptr[group_of_row],
            indptr[group_of_row + 1],
            np.zeros(len(walks.network_of), np.int32),
        )
        nearest[rows] = np.append(places, -1)[best]
    return nearest


@kernel
def _most_alike(
    asked: tuple[Ints, Ints, Floats], usual: tuple[Ints, Ints, Floats], starts: Ints, stops: Ints, marks: Ints
) -> Ints:
    """For each asked row, the first usual row in its range with the most routers in common, for its length.

    Rows are CSR with a score; a usual row may not score more than the asked one allows.
    """
    (indptr, nodes, allowed), (usual_indptr, usual_nodes, scores) = asked, usual
    best = np.empty(len(starts), np.int64)
    for row in range(len(best)):
        for at in range(indptr[row], indptr[row + 1]):
            marks[nodes[at]] = row + 1
        best[row], most = -1, -1
        for other in range(starts[row], stops[row]):
            shared = 0
            for at in range(usual_indptr[other], usual_indptr[other + 1]):
                shared += marks[usual_nodes[at]] == row + 1
            if shared > most and scores[other] <= allowed[row]:
                best[row], most = other, shared
    return best


def _missing(
    model: Model, walks: Walks, nearest: Ints, entries: pl.DataFrame, positions: Ints
) -> pl.DataFrame:
    """The routers of each usual path that are in most routes of its stream, and not in the walk.

    One that stands where the walk has a silent hop, with answers after it, may well be there.
    """
    rows = np.flatnonzero(nearest >= 0)
    usual = model.history.take(nearest[rows])
    seen = look_up(
        model.evidence.routers["stream"], usual.indptr, usual.each(usual.streams), usual.nodes, fitted=False
    ).seen
    most = usual.each(np.maximum.reduceat(seen, usual.indptr[:-1]))
    steps = np.cumsum(usual.steps, dtype=np.int64)
    hop = steps - usual.each(steps[usual.indptr[:-1]] - usual.steps[usual.indptr[:-1]]) - 1
    path = usual.each(rows)
    own = entries["path"].to_numpy() << 32
    present = np.isin(path << 32 | usual.nodes, own | walks.nodes.view(np.uint32))
    hidden = (hop < positions[walks.indptr[1:] - 1][path]) & ~np.isin(path << 32 | hop, own | positions)
    lacking = (2 * seen >= most) & ~present & ~(hidden & walks.ordered[path])
    return pl.DataFrame({"path": path[lacking], "name": model.names.gather(usual.nodes[lacking])})


def _hops(model: Model, places: Ints) -> pl.Series:
    """The `hops` string of each path of the history, or null for -1."""
    rows = np.flatnonzero(places >= 0)
    indptr, entries = spread(model.history.indptr, places[rows])
    steps = np.maximum(
        model.history.steps[entries], ~np.repeat(model.history.ordered[places[rows]], np.diff(indptr))
    )
    joints = pl.Series(["|", *(f" {SILENT}" * silent + " " for silent in range(7))]).gather(steps)
    pieces = lists(indptr, joints + escape_all(model.names.gather(model.history.nodes[entries])))
    blank = pl.repeat(None, len(places), dtype=pl.String, eager=True)
    return blank.scatter(rows, pieces.list.join("").str.strip_chars_start(" "))
