"""What the default detector remembers: each distinct path of each stream, how often it was seen, and when.

All other evidence is a sum over these rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Array, Ints, Keys
from astray.data.keys import intern
from astray.data.routes import Routes
from astray.detect.evidence.blocks import BY_RECORD, Span, moved, placed
from astray.detect.evidence.tokens import ROUTER, lists, tokenise
from astray.detect.sample import fade

# Round-trip times add up as whole steps of their logarithm, so that the order of adding does not matter.
RTT_STEPS = 1000
# Forgetting keeps this many blocks of time apart, so that blocks do not widen for ever.
KEPT_BLOCKS = 48
_CLOCKS = {"time": pl.col("time").dt.epoch("s"), "record": pl.when(pl.col("kind") != "set").then("record")}
_SUMS = ("count", "rtt_sum", "rtt_count")


@dataclass(frozen=True)
class Counts:
    """The history. `paths` has a row for each distinct path of a stream; `routers` is as in `Tokens`.

    The columns of `paths`: the keys `key`, `source` and `target`; `ordered`, `aimed` and `tokens`; the sums
    `count`, `rtt_sum` and `rtt_count`; and `time` and `record`, the bits of the blocks in which it was seen.
    """

    paths: pl.DataFrame
    routers: pl.DataFrame
    spans: dict[str, Span | None]
    """What the blocks of `time` and of `record` cover."""

    @property
    def blocks(self) -> Keys:
        """When each path was seen: by time, or by record where there are no times at all."""
        if self.spans["time"]:
            return self.paths["time"].to_numpy(writable=True)
        return np.asarray(self.paths["record"].to_numpy() | BY_RECORD)


def count(batch: Routes) -> Counts:
    """The history of one batch."""
    found = tokenise(batch)
    seen = found.of_route >= 0
    of_route, size = found.of_route[seen], len(found.keys)
    routes = batch.frame.select("rtt", **_CLOCKS).filter(seen)
    clocks = {name: placed(routes[name]) for name in _CLOCKS}
    rtt = routes["rtt"].to_numpy().astype(np.float64)
    timed = np.isfinite(rtt) & (rtt > 0)
    weights = (np.ones(len(rtt)), np.rint(RTT_STEPS * np.log(np.where(timed, rtt, 1))), timed)
    paths = pl.DataFrame(
        {
            "key": found.keys,
            "source": found.sources,
            "target": found.targets,
            "ordered": found.ordered,
            "aimed": found.aimed,
            "tokens": lists(found.indptr, pl.Series(found.tokens)),
            **{name: _sums(of_route, values, size) for name, values in zip(_SUMS, weights, strict=True)},
            **{name: _unions(of_route, bits, size) for name, (_, bits) in clocks.items()},
        }
    )
    return Counts(_combined(paths), found.routers, {name: span for name, (span, _) in clocks.items()})


def merge(parts: Sequence[Counts]) -> Counts:
    """The history of all the batches."""
    if not parts:
        return count(Routes.concat([]))
    spans = {name: Span.covering(part.spans[name] for part in parts) for name in _CLOCKS}
    paths = pl.concat([_in_spans(part.paths, part.spans, spans) for part in parts], rechunk=False)
    return Counts(_combined(paths), _named(pl.concat(part.routers for part in parts)), spans)


def forget(counts: Counts, keep: float) -> Counts:
    """The history weighed by `keep`, less the paths that have faded and the routers that only they held."""
    spans = {name: span and span.recent(KEPT_BLOCKS) for name, span in counts.spans.items()}
    paths = fade(counts.paths, keep).with_columns(pl.col("rtt_sum", "rtt_count") * keep)
    held = pl.Series(flat(paths["tokens"]) & ROUTER)
    routers = counts.routers.filter(pl.col("key").is_in(held.implode()))
    return Counts(_in_spans(paths, counts.spans, spans), routers, spans)


def flat(tokens: pl.Series) -> Keys:
    """The lists of a column, end to end."""
    return tokens.explode(empty_as_null=False).to_numpy()


def _sums(codes: Ints, values: Array, size: int) -> Array:
    return np.bincount(codes, values, size).astype(np.float64)


def _named(routers: pl.DataFrame) -> pl.DataFrame:
    return routers[intern(routers["key"].to_numpy(writable=True))[1]]


def _unions(codes: Ints, bits: Keys, size: int) -> Keys:
    unions = np.zeros(size, np.uint64)
    np.bitwise_or.at(unions, codes, bits)
    return unions


def _in_spans(paths: pl.DataFrame, old: dict[str, Span | None], new: dict[str, Span | None]) -> pl.DataFrame:
    return paths.with_columns(
        **{name: moved(paths[name].to_numpy(), old[name], new[name]) for name in _CLOCKS}
    )


def _combined(paths: pl.DataFrame) -> pl.DataFrame:
    """A row for each key. Filtering, unlike gathering, leaves the tokens of wholly new batches uncopied."""
    codes, first = intern(paths["key"].to_numpy(writable=True))
    if len(first) == len(paths):
        return paths
    is_first = np.zeros(len(paths), np.bool_)
    is_first[first] = True
    sums = {name: _sums(codes, paths[name].to_numpy(), len(first)) for name in _SUMS}
    blocks = {name: _unions(codes, paths[name].to_numpy(), len(first)) for name in _CLOCKS}
    return paths.filter(is_first).with_columns(**sums, **blocks)
