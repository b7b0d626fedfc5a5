"""Paths in the model's own numbering, and the contexts in which each of their hops is judged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from astray.arrays import Array, Ints, Keys, Mask
from astray.data.keys import intern, join_keys
from astray.detect.evidence_counts import STEP_BITS, Counts, Tokens, flat, spread

_CHUNK = 1 << 22


@dataclass(frozen=True)
class Walks:
    """Paths in CSR form. A router, stream, source or target that the model does not know is -1."""

    indptr: Ints
    nodes: Ints
    steps: Array
    """The hops since the responder before: 0 at the same hop and in a set, over 1 after silent hops."""
    streams: Ints
    sources: Ints
    targets: Ints
    ordered: Mask

    def __len__(self) -> int:
        return len(self.ordered)

    def take(self, rows: Ints) -> Walks:
        """The walks at these places."""
        indptr, entries = spread(self.indptr, rows)
        columns = (self.streams, self.sources, self.targets, self.ordered)
        return Walks(indptr, self.nodes[entries], self.steps[entries], *(column[rows] for column in columns))

    def each(self, values: Array) -> Array:
        """A value of each walk, repeated for its entries."""
        return np.repeat(values, np.diff(self.indptr))

    def sums(self, values: Array) -> Array:
        """The sum of each walk's entries. No walk is empty."""
        return np.add.reduceat(values, self.indptr[:-1], dtype=np.float64)


@dataclass(frozen=True)
class Numbering:
    """The sorted keys of all that the model knows. A key's place is its number."""

    routers: Keys
    streams: Keys
    sources: Keys
    targets: Keys

    def walks(self, found: Tokens) -> Walks:
        """The paths of a batch."""
        return Walks(
            found.indptr,
            places(self.routers, found.tokens & ~STEP_BITS),
            (found.tokens & STEP_BITS).astype(np.uint8),
            places(self.streams, join_keys(found.sources, found.targets)),
            places(self.sources, found.sources),
            places(self.targets, found.targets),
            found.ordered,
        )


def number(counts: Counts) -> tuple[Numbering, Walks]:
    """The numbering of a history, and its paths."""
    sources, targets = (counts.paths[name].to_numpy(writable=True) for name in ("source", "target"))
    keys, codes = zip(*map(_ranked, (join_keys(sources, targets), sources, targets)), strict=True)
    routers = np.sort(counts.routers["key"].to_numpy())
    indptr = np.concatenate([[0], np.cumsum(counts.paths["tokens"].list.len().to_numpy(), dtype=np.int64)])
    nodes, steps = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.uint8)
    for start in range(0, len(sources), _CHUNK // 16):
        tokens = flat(counts.paths["tokens"].slice(start, _CHUNK // 16))[1]
        piece = slice(indptr[start], indptr[start] + len(tokens))
        nodes[piece], steps[piece] = places(routers, tokens & ~STEP_BITS), tokens & STEP_BITS
    ordered = counts.paths["ordered"].to_numpy(writable=True)
    return Numbering(routers, *keys), Walks(indptr, nodes, steps, codes[0], codes[1], codes[2], ordered)


def places(known: Keys, keys: Keys) -> Ints:
    """The place of each key among the sorted `known`, or -1.

    >>> places(np.array([3, 8], np.uint64), np.array([8, 9, 3], np.uint64)).tolist()
    [1, -1, 0]
    """
    if not len(known):
        return np.full(len(keys), -1, np.int32)
    codes, first = intern(keys)
    found = np.minimum(np.searchsorted(known, keys[first]), len(known) - 1)
    return np.where(known[found] == keys[first], found, -1).astype(np.int32)[codes]


def questions(walks: Walks) -> Iterator[tuple[str, Ints, Ints, Ints]]:
    """Each kind of context: its name, then `indptr`, contexts and items. Made one at a time, to save memory."""
    for name, contexts in (("stream", walks.streams), ("target", walks.targets), ("source", walks.sources)):
        yield name, walks.indptr, walks.each(contexts), walks.nodes
    yield "successor", walks.indptr, _neighbours(walks, forwards=True), walks.nodes
    yield "predecessor", walks.indptr, _neighbours(walks, forwards=False), walks.nodes
    rows, last = np.arange(len(walks) + 1), walks.indptr[1:] - 1
    for name, contexts in (("stream end", walks.streams), ("target end", walks.targets)):
        yield name, rows, np.where(walks.ordered, contexts, -1), walks.nodes[last]
    ends = np.zeros(len(walks.nodes), np.int32)
    ends[last] = 1
    yield "stop", walks.indptr, np.where(walks.each(walks.ordered), walks.nodes, -1), ends


def _ranked(keys: Keys) -> tuple[Keys, Ints]:
    codes, first = intern(keys)
    order = np.argsort(keys[first])
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return keys[first][order], ranks[codes]


def _neighbours(walks: Walks, *, forwards: bool) -> Ints:
    """For each entry, the router at the hop before it (or after it), if just one answered there, else -1."""
    # steps[i] joins entries i - 1 and i. The start of a walk counts as a gap.
    steps = np.append(walks.steps, np.uint8(2))
    steps[walks.indptr] = 2
    alone = np.where((steps[:-1] > 0) & (steps[1:] > 0), walks.nodes, -1)
    if not forwards:
        steps, alone = steps[::-1], alone[::-1]
    found = np.full(len(alone), -1, np.int32)
    np.copyto(found[1:], alone[:-1], where=steps[1:-1] == 1)
    further = np.flatnonzero((steps[:-1] == 0) & walks.each(walks.ordered)[:: 1 if forwards else -1])
    firsts = np.maximum.accumulate(np.where(np.diff(further, prepend=-2) > 1, further - 1, 0))
    found[further] = found[firsts]
    return found if forwards else found[::-1].copy()
