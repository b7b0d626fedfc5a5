"""What the default detector remembers: each distinct path of each stream, how often it was seen, and when.

A stream is a source, a target, an address family and a protocol. All other evidence is a sum over these rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Array, Ints, Keys, Mask
from astray.data.keys import distinct, intern, join, join_keys, label_keys, mix
from astray.data.routes import Routes
from astray.detect.evidence_blocks import Span, moved, time_bits
from astray.detect.sample import HAS_PATH, fade
from astray.kernels import kernel

# A token is a router's key, with the hops since the responder before it (0 at the same hop) in the low bits.
STEP_BITS = np.uint64(7)
# Round-trip times add up as whole steps of their logarithm, so that the order of adding does not matter.
RTT_STEPS = 1000
# Forgetting keeps this many blocks of time apart, so that blocks do not widen for ever.
KEPT_BLOCKS = 48
# A return to a router is looked for among this many hops before it.
LONGEST_LOOP = 64
_AGAIN = np.uint64(1)
_SUMS = ("count", "rtt_sum", "rtt_count")


@dataclass(frozen=True)
class Counts:
    """The history. `paths` has a row for each distinct path of a stream; `routers` has `key` and `name`.

    The columns of `paths`: the keys `key`, `source` and `target`; `ordered`; `tokens`; the sums `count`,
    `rtt_sum` and `rtt_count`; and `blocks`, the bits of the blocks of `span` in which the path was seen.
    """

    paths: pl.DataFrame
    routers: pl.DataFrame
    span: Span | None


@dataclass(frozen=True)
class Tokens:
    """The paths of a batch as the detector sees them, each once, in CSR form."""

    of_route: Ints
    """-1 for a route that has no responder or is a withdrawal."""
    first_route: Ints
    indptr: Ints
    tokens: Keys
    entries: Ints
    """The place of each token in the arrays of the batch's `paths`."""
    destination: Mask
    """Whether each token is the destination, which is one router whatever its address."""
    sources: Keys
    targets: Keys
    ordered: Mask
    keys: Keys


def tokenise(batch: Routes) -> Tokens:
    """The distinct paths of each stream in a batch."""
    paths, frame = batch.paths, batch.frame
    facts = frame.select("target", "address", "family", "protocol", "kind", path=paths.of_route)
    facts = facts.with_columns(frame["reached"].fill_null(False), source=frame["source"])
    kept = np.flatnonzero(
        frame.select(HAS_PATH).to_series().to_numpy() & (np.diff(paths.indptr) > 0)[paths.of_route]
    )
    codes, first = distinct(facts if len(kept) == len(facts) else facts[kept])
    of_route = np.full(len(frame), -1, np.int32)
    of_route[kept] = codes
    rows = facts[kept[first]]
    plane = _keys(
        rows.select(pl.concat_str("family", "protocol", separator="/", ignore_nulls=True)).to_series()
    )
    sources, targets = (join_keys(plane, _keys(rows[name])) for name in ("source", "target"))
    ordered = (rows["kind"] != "set").to_numpy(writable=True)
    indptr, entries = spread(paths.indptr, rows["path"].to_numpy())
    nodes = paths.nodes[entries]
    destination = _destinations(rows, indptr, label_keys(paths.names)[nodes])
    tokens = paths.keys[nodes]
    keys = _encode(indptr, tokens, paths.positions[entries], destination, plane, sources, targets, ordered)
    return Tokens(
        of_route, kept[first], indptr, tokens, entries, destination, sources, targets, ordered, keys
    )


def spread(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The `indptr` of some rows of a CSR structure, and the places of their entries.

    >>> [part.tolist() for part in spread(np.array([0, 2, 3]), np.array([1, 0]))]
    [[0, 1, 3], [2, 0, 1]]
    """
    lengths = indptr[rows + 1] - indptr[rows]
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    return bounds, np.arange(bounds[-1]) + np.repeat(indptr[rows] - bounds[:-1], lengths)


def count(batch: Routes) -> Counts:
    """The history of one batch."""
    found = tokenise(batch)
    seen = found.of_route >= 0
    of_route, routes = found.of_route[seen], batch.frame.select("time", "rtt").filter(seen)
    span, bits = time_bits(routes["time"])
    blocks = np.zeros(len(found.keys), np.uint64)
    np.bitwise_or.at(blocks, of_route, bits)
    rtt = routes["rtt"].to_numpy().astype(np.float64)
    timed = np.isfinite(rtt) & (rtt > 0)
    weights = (np.ones(len(rtt)), np.rint(RTT_STEPS * np.log(np.where(timed, rtt, 1))), timed)
    paths = pl.DataFrame(
        {
            "key": found.keys,
            "source": found.sources,
            "target": found.targets,
            "ordered": found.ordered,
            "tokens": lists(found.indptr, pl.Series(found.tokens)),
            **{
                name: _sums(of_route, values, len(blocks))
                for name, values in zip(_SUMS, weights, strict=True)
            },
            "blocks": blocks,
        }
    )
    return Counts(_combined(paths), _routers(batch, found), span)


def merge(parts: Sequence[Counts]) -> Counts:
    """The history of all the batches."""
    if not parts:
        return count(Routes.concat([]))
    span = Span.covering(part.span for part in parts)
    paths = pl.concat([_in_span(part.paths, part.span, span) for part in parts], rechunk=False)
    return Counts(_combined(paths), _named(pl.concat(part.routers for part in parts)), span)


def forget(counts: Counts, keep: float) -> Counts:
    """The history weighed by `keep`, less the paths that have faded and the routers that only they held."""
    span = counts.span and counts.span.recent(KEPT_BLOCKS)
    paths = fade(counts.paths, keep).with_columns(pl.col("rtt_sum", "rtt_count") * keep)
    held = pl.Series(flat(paths["tokens"])[1] & ~STEP_BITS)
    routers = counts.routers.filter(pl.col("key").is_in(held.implode()))
    return Counts(_in_span(paths, counts.span, span), routers, span)


def lists(indptr: Ints, values: pl.Series) -> pl.Series:
    """A column with a list of values for each row of a CSR structure."""
    bounds = pl.DataFrame({"start": indptr[:-1], "length": np.diff(indptr)})
    if bounds.is_empty():
        return pl.Series(dtype=pl.List(values.dtype))
    return bounds.select(pl.lit(values.implode()).list.slice("start", "length")).to_series()


def flat(column: pl.Series) -> tuple[Ints, Array]:
    """The `indptr` and the values of a column of lists."""
    indptr = np.concatenate([[0], np.cumsum(column.list.len().to_numpy(), dtype=np.int64)])
    return indptr, column.explode(empty_as_null=False).to_numpy()


def _keys(labels: pl.Series) -> Keys:
    codes, first = distinct(labels)
    return label_keys(labels.gather(first))[codes]


def _sums(codes: Ints, values: Array, size: int) -> Array:
    return np.bincount(codes, values, size).astype(np.float64)


def _destinations(rows: pl.DataFrame, indptr: Ints, names: Keys) -> Mask:
    aimed = rows.select((pl.col("kind") == "trace") & pl.col("target").is_not_null()).to_series().to_numpy()
    addresses = _keys(rows["address"].fill_null(rows["target"]))
    found: Mask = names == np.repeat(addresses * aimed, np.diff(indptr))
    found[indptr[1:] - 1] |= aimed & (rows["reached"] & rows["address"].is_null()).to_numpy()
    return found


@kernel
def _encode(
    indptr: Ints,
    tokens: Keys,
    positions: Ints,
    destination: Mask,
    planes: Keys,
    sources: Keys,
    targets: Keys,
    ordered: Mask,
) -> Keys:
    """Turn router keys into tokens, in place, and give the key of each path.

    A router that a path comes back to is another router the second time, so that a loop is never usual just
    because its routers are.
    """
    keys = np.empty(len(planes), np.uint64)
    for row in range(len(keys)):
        start, key = indptr[row], join(sources[row], targets[row])
        position = -1
        for at in range(start, indptr[row + 1]):
            router = (targets[row] if destination[at] else join(planes[row], tokens[at])) & ~STEP_BITS
            if not ordered[row]:
                tokens[at] = router
                key += mix(router)
                continue
            left = False
            for earlier in range(at - 1, max(start, at - LONGEST_LOOP) - 1, -1):
                if tokens[earlier] & ~STEP_BITS != router:
                    left |= positions[earlier] < positions[at]
                elif left and positions[earlier] + 1 < positions[at]:
                    router = join(router, _AGAIN) & ~STEP_BITS
                    break
            tokens[at] = router | min(np.uint64(positions[at] - position), STEP_BITS)
            position = positions[at]
            key = join(key, tokens[at])
        keys[row] = key
    return keys


def _routers(batch: Routes, found: Tokens) -> pl.DataFrame:
    keys = found.tokens & ~STEP_BITS
    first = intern(keys)[1]
    names = batch.paths.names.gather(batch.paths.nodes[found.entries[first]])
    routes = found.first_route[np.searchsorted(found.indptr, first, "right") - 1]
    names = batch.frame["target"].gather(routes).zip_with(pl.Series(found.destination[first]), names)
    return pl.DataFrame({"key": keys[first], "name": names})


def _named(routers: pl.DataFrame) -> pl.DataFrame:
    return routers[intern(routers["key"].to_numpy(writable=True))[1]]


def _in_span(paths: pl.DataFrame, old: Span | None, new: Span | None) -> pl.DataFrame:
    return paths.with_columns(blocks=moved(paths["blocks"].to_numpy(), old, new))


def _combined(paths: pl.DataFrame) -> pl.DataFrame:
    """A row for each key. Filtering, unlike gathering, leaves the tokens of wholly new batches uncopied."""
    codes, first = intern(paths["key"].to_numpy(writable=True))
    if len(first) == len(paths):
        return paths
    blocks, is_first = np.zeros(len(first), np.uint64), np.zeros(len(paths), np.bool_)
    np.bitwise_or.at(blocks, codes, paths["blocks"].to_numpy())
    is_first[first] = True
    sums = {name: _sums(codes, paths[name].to_numpy(), len(first)) for name in _SUMS}
    return paths.filter(is_first).with_columns(**sums, blocks=blocks)
