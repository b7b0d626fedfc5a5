"""Routes as the default detector sees them: the distinct paths of each stream, as rows of tokens.

A stream is a source, a target, an address family and a protocol. A token is the key of a router in that
family and protocol, with three facts in its low bits: the hops since the responder before it, whether the
path has been at this router before, and whether it is the destination.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Array, Ints, Keys, Mask
from astray.data.keys import distinct, intern, join, join_keys, label_keys, mix
from astray.data.paths import Paths
from astray.data.routes import DEFAULT_SOURCE, Routes
from astray.detect.sample import HAS_PATH
from astray.kernels import kernel

STEP, AGAIN, ARRIVED, ROUTER = np.uint64(7), np.uint64(8), np.uint64(16), ~np.uint64(31)
# A return to a router is looked for among this many responders before it.
LONGEST_LOOP = 64
# What follows the /24 of an IPv4 address, or the /32 of an IPv6 one.
_HOST_PARTS = r"^(\d+\.\d+\.\d+\.)\d+(@|$)", r"^([0-9a-f]+:[0-9a-f]*:)[0-9a-f:]*(@|$)"
_UNNAMED = (pl.col("source") == DEFAULT_SOURCE) & pl.col("address").is_null() & pl.col("reached").is_null()


@dataclass(frozen=True)
class Tokens:
    """The paths of a batch, each once, in CSR form, and their routers."""

    of_route: Ints
    """The path of each route; -1 for a withdrawal or a route with no responder."""
    first_route: Ints
    keys: Keys
    sources: Keys
    targets: Keys
    ordered: Mask
    aimed: Mask
    """Whether each path has a target that says what to expect of it. A set has none."""
    indptr: Ints
    tokens: Keys
    entries: Ints
    """The place of each token in the arrays of the batch's `paths`."""
    nodes: Ints
    """The place of each token in `routers`."""
    routers: pl.DataFrame
    """`key`, the key of its `network`, and `name`. A label that is no address is a network of its own."""


def tokenise(batch: Routes) -> Tokens:
    """The distinct paths of each stream in a batch. A destination is one router, whatever its address."""
    paths = batch.paths
    of_route, first, rows = _distinct_rows(batch)
    plane = pl.concat_str("family", "protocol", separator="/", ignore_nulls=True)
    planes = _keys(rows.select(plane).to_series())
    sources, targets = (join_keys(planes, _keys(rows[name])) for name in ("source", "target"))
    ordered = (rows["kind"] != "set").to_numpy(writable=True)
    indptr, entries = spread(paths.indptr, rows["path"].to_numpy())
    labels = paths.nodes[entries]
    arrived = _destinations(rows, indptr, label_keys(paths.names)[labels])
    tokens = paths.keys[labels]
    aimed = rows["target"].is_not_null().to_numpy() & ordered
    # In a table that names no source, routes may start anywhere, so the first responder stands in for it.
    unnamed = rows.select(_UNNAMED).to_series().fill_null(False).to_numpy() & aimed
    sources[unnamed] = join_keys(sources[unnamed], tokens[indptr[:-1][unnamed]])
    # Bare hops are read with their last hop as the target, which then says little of what to expect.
    aimed &= ~(unnamed & arrived[indptr[1:] - 1])
    keys = _encode(indptr, tokens, paths.positions[entries], arrived, planes, sources, targets, ordered)
    nodes, where = intern(tokens & ROUTER)
    routers = _routers(
        paths, rows, planes, np.searchsorted(indptr, where, "right") - 1, labels[where], arrived[where]
    )
    routers = routers.with_columns(key=tokens[where] & ROUTER)
    return Tokens(
        of_route, first, keys, sources, targets, ordered, aimed, indptr, tokens, entries, nodes, routers
    )


def spread(indptr: Ints, rows: Ints, most: int | None = None) -> tuple[Ints, Ints]:
    """The `indptr` of some rows of a CSR structure, and the places of their entries, at `most` so many each.

    >>> [part.tolist() for part in spread(np.array([0, 2, 3]), np.array([1, 0]))]
    [[0, 1, 3], [2, 0, 1]]
    """
    lengths = np.clip(indptr[rows + 1] - indptr[rows], None, most)
    starts = bounds(lengths)
    return starts, np.arange(starts[-1]) + np.repeat(indptr[rows] - starts[:-1], lengths)


def bounds(lengths: Array) -> Ints:
    """The `indptr` of rows with these lengths."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def lists(indptr: Ints, values: pl.Series) -> pl.Series:
    """A column with a list of values for each row of a CSR structure."""
    rows = pl.DataFrame({"start": indptr[:-1], "length": np.diff(indptr)})
    if rows.is_empty():
        return pl.Series(dtype=pl.List(values.dtype))
    return rows.select(pl.lit(values.implode()).list.slice("start", "length")).to_series()


def _distinct_rows(batch: Routes) -> tuple[Ints, Ints, pl.DataFrame]:
    paths, frame = batch.paths, batch.frame
    answered = (np.diff(paths.indptr) > 0)[paths.of_route]
    kept = np.flatnonzero(frame.select(HAS_PATH).to_series().to_numpy() & answered)
    facts = frame.select(
        "source", "target", "address", "family", "protocol", "kind", "reached", path=paths.of_route
    )
    telling = facts.select(
        column for column in facts if column.null_count() < max(len(facts), 1) or column.name == "path"
    )
    codes, first = distinct(telling if len(kept) == len(facts) else telling[kept])
    of_route = np.full(len(frame), -1, np.int32)
    of_route[kept] = codes
    return of_route, kept[first], facts[kept[first]]


def _keys(labels: pl.Series) -> Keys:
    codes, first = distinct(labels)
    return label_keys(labels.gather(first))[codes]


def _routers(
    paths: Paths, rows: pl.DataFrame, planes: Keys, row: Ints, label: Ints, arrived: Mask
) -> pl.DataFrame:
    """The network and name of routers, each given by a row that has it. A destination is its target."""
    names, networks = (
        rows["target"].gather(row).zip_with(pl.Series(arrived), column.gather(label))
        for column in (paths.names, paths.labels)
    )
    for host in _HOST_PARTS:
        networks = networks.str.replace(host, "${1}${2}")
    return pl.DataFrame({"network": join_keys(planes[row], label_keys(networks)), "name": names})


def _destinations(rows: pl.DataFrame, indptr: Ints, names: Keys) -> Mask:
    aimed = ((rows["kind"] == "trace") & rows["target"].is_not_null()).to_numpy()
    addresses = _keys(rows["address"].fill_null(rows["target"]))
    found: Mask = names == np.repeat(addresses * aimed, np.diff(indptr))
    found[indptr[1:] - 1] |= aimed & (rows["reached"].fill_null(False) & rows["address"].is_null()).to_numpy()
    return found


@kernel
def _encode(
    indptr: Ints,
    tokens: Keys,
    positions: Ints,
    arrived: Mask,
    planes: Keys,
    sources: Keys,
    targets: Keys,
    ordered: Mask,
) -> Keys:
    """Turn the keys of labels into tokens, in place, and give the key of each path."""
    keys = np.empty(len(planes), np.uint64)
    for row in range(len(keys)):
        key, position = join(sources[row], targets[row]), -1
        for at in range(indptr[row], indptr[row + 1]):
            tokens[at] = (targets[row] if arrived[at] else join(planes[row], tokens[at])) & ROUTER
            if ordered[row]:
                if _returns(tokens, positions, indptr[row], at):
                    tokens[at] |= AGAIN
                tokens[at] |= STEP if positions[at] - position > 7 else np.uint64(positions[at] - position)
                if arrived[at]:
                    tokens[at] |= ARRIVED
                key, position = join(key, tokens[at]), positions[at]
            else:
                key += mix(tokens[at])
        keys[row] = key
    return keys


@kernel
def _returns(tokens: Keys, positions: Ints, start: int, at: int) -> bool:
    """Whether the router answered before, with other hops between. To answer twice running is no loop."""
    for earlier in range(at - 1, max(start, at - LONGEST_LOOP) - 1, -1):
        if tokens[earlier] & ROUTER == tokens[at]:
            for between in range(earlier + 1, at):
                if positions[earlier] < positions[between] < positions[at]:
                    return True
            return False
    return False
