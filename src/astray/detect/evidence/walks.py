"""Paths in the model's own numbering."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from astray.arrays import Array, Ints, Keys, Mask
from astray.data.keys import intern, join_keys
from astray.detect.evidence.counts import Counts, flat
from astray.detect.evidence.tokens import AGAIN, ARRIVED, ROUTER, STEP, Tokens, bounds, spread

# Paths are scored about this many entries at a time, which bounds the memory of temporary arrays.
PIECE = 1 << 18
STAYS = np.uint8(32)


@dataclass(frozen=True)
class Walks:
    """Paths in CSR form, none empty. A stream, source or target that is unknown is -1."""

    indptr: Ints
    nodes: Ints
    """The routers. An unknown one is a number past them all that stands for its network, or else -1."""
    network_of: Ints
    marks: Array
    """The low bits of each token, and `STAYS`."""
    streams: Ints
    sources: Ints
    targets: Ints
    ordered: Mask
    aimed: Mask

    def __len__(self) -> int:
        return len(self.ordered)

    @property
    def networks(self) -> Ints:
        """The network of each entry, or -1."""
        return self.network_of[self.nodes]

    @property
    def steps(self) -> Array:
        """The hops since the responder before: 0 at the same hop and in a set, over 1 after silent hops."""
        return self.marks & np.uint8(STEP)

    @property
    def again(self) -> Mask:
        """Whether each entry is a return to a router."""
        return self.marks & np.uint8(AGAIN) > 0

    @property
    def stays(self) -> Mask:
        """Whether each entry is in the same network as the one before, known to the model or not."""
        return self.marks >= STAYS

    @property
    def last(self) -> Ints:
        """The last entry of each walk."""
        return self.indptr[1:] - 1

    @property
    def depths(self) -> Array:
        """The hops to each walk's last responder."""
        return np.concatenate([piece.sums(piece.steps) for piece in self.pieces()])

    @property
    def arrived(self) -> Mask:
        """Whether each walk ends at its destination."""
        return self.marks[self.last] & np.uint8(ARRIVED) > 0

    def take(self, rows: Ints) -> Walks:
        """The walks at these places."""
        return self._part(*spread(self.indptr, rows), rows)

    def pieces(self) -> Iterator[Walks]:
        """The walks in pieces of bounded size; at least one."""
        cuts = np.unique(np.searchsorted(self.indptr, np.arange(PIECE, len(self.nodes), PIECE)))
        for start, stop in pairwise([0, *cuts[cuts < len(self)], len(self)]):
            entries = slice(self.indptr[start], self.indptr[stop])
            yield self._part(self.indptr[start : stop + 1] - entries.start, entries, slice(start, stop))

    def each(self, values: Array) -> Array:
        """A value of each walk, repeated for its entries."""
        return np.repeat(values, np.diff(self.indptr))

    def sums(self, values: Array) -> Array:
        """The sum of each walk's entries."""
        return np.add.reduceat(values, self.indptr[:-1], dtype=np.float64)

    def _part(self, indptr: Ints, entries: Ints | slice, rows: Ints | slice) -> Walks:
        by_entry = self.nodes[entries], self.network_of, self.marks[entries]
        by_walk: tuple[Array, ...] = (self.streams, self.sources, self.targets, self.ordered, self.aimed)
        return Walks(indptr, *by_entry, *(column[rows] for column in by_walk))


@dataclass(frozen=True)
class Numbering:
    """The sorted keys of all that the model knows. A key's place is its number."""

    routers: Keys
    networks: Keys
    streams: Keys
    sources: Keys
    targets: Keys
    network_of: Ints
    """The network of each router; then each network, for its unknown routers; then -1."""

    def walks(self, found: Tokens) -> Walks:
        """The paths of a batch."""
        routers, networks = (found.routers[name].to_numpy(writable=True) for name in ("key", "network"))
        router, network = places(self.routers, routers), places(self.networks, networks)
        return Walks(
            found.indptr,
            np.where((router < 0) & (network >= 0), len(self.routers) + network, router)[found.nodes],
            self.network_of,
            _marks(found.tokens, networks[found.nodes], found.indptr[:-1]),
            places(self.streams, join_keys(found.sources, found.targets)),
            places(self.sources, found.sources),
            places(self.targets, found.targets),
            found.ordered,
            found.aimed,
        )


def number(counts: Counts) -> tuple[Numbering, Walks]:
    """The numbering of a history, and its paths."""
    paths, known = counts.paths, counts.routers.select("key", "network").sort("key")
    sources, targets, ordered, aimed = (
        paths[name].to_numpy(writable=True) for name in ("source", "target", "ordered", "aimed")
    )
    keys, codes = zip(*map(_ranked, (join_keys(sources, targets), sources, targets)), strict=True)
    routers, (network_keys, network_of) = (
        known["key"].to_numpy(),
        _ranked(known["network"].to_numpy(writable=True)),
    )
    indptr = bounds(paths["tokens"].list.len().to_numpy())
    network_of = np.concatenate([network_of, np.arange(len(network_keys)), [-1]], dtype=np.int32)
    nodes, marks = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.uint8)
    for start in range(0, len(paths), PIECE):
        tokens = flat(paths["tokens"].slice(start, PIECE))
        piece = slice(indptr[start], indptr[start] + len(tokens))
        nodes[piece] = places(routers, tokens & ROUTER)
        marks[piece] = _marks(
            tokens, network_of[nodes[piece]], indptr[:-1][start : start + PIECE] - indptr[start]
        )
    walks = Walks(indptr, nodes, network_of, marks, codes[0], codes[1], codes[2], ordered, aimed)
    return Numbering(routers, network_keys, keys[0], keys[1], keys[2], network_of), walks


def places(known: Keys, keys: Keys) -> Ints:
    """The place of each key among the sorted `known`, or -1.

    >>> places(np.array([3, 8], np.uint64), np.array([8, 9, 3], np.uint64)).tolist()
    [1, -1, 0]
    """
    if not len(known):
        return np.full(len(keys), -1, np.int32)
    wanted, codes = _ranked(keys)
    found = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[found] == wanted, found, -1).astype(np.int32)[codes]


def _ranked(keys: Keys) -> tuple[Keys, Ints]:
    """As `np.unique` with its inverse, but sorting only the distinct keys."""
    codes, first = intern(keys)
    order = np.argsort(keys[first])
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return keys[first][order], ranks[codes]


def _marks(tokens: Keys, networks: Array, starts: Ints) -> Array:
    stays = networks == np.roll(networks, 1)
    stays[starts] = False
    return np.asarray((tokens & ~ROUTER).astype(np.uint8) | stays * STAYS)
