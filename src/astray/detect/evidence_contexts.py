"""What each context has seen: a stream's routers, say, or the routers that follow a router."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Array, Floats, Ints, Keys
from astray.detect.evidence_blocks import episodes
from astray.kernels import in_threads, kernel, row_slices


@dataclass(frozen=True)
class Contexts:
    """A small hash table of items for each context, end to end.

    An item's sightings are its routes or, where it was brief, its episodes: a burst is one sighting.
    """

    starts: Ints
    items: Ints
    """-1 in an empty slot."""
    routes: Array
    episodes: Array
    """0 where the item was not brief."""
    sightings: Floats
    """The sum over each context's items."""
    singles: Floats
    """How many of each context's items have one sighting."""


@dataclass(frozen=True)
class Support:
    """For each entry, the sightings of its item in its context, all sightings there, and the singles."""

    seen: Array
    total: Array
    singles: Array


def tabulate(indptr: Ints, contexts: Ints, items: Ints, routes: Floats, blocks: Keys) -> Contexts:
    """What the contexts see. Each entry of a row shows one item to one context, or to none if that is -1."""
    size, kinds = (int(codes.max(initial=-1)) + 1 for codes in (contexts, items))
    bounds, shown, rows = _grouped(indptr, contexts, items, size)
    # Pages that are never written take no memory.
    slots = len(shown) + len(shown) // 3 + size
    table = Contexts(
        np.zeros(size + 1, np.int64),
        *(np.empty(slots, kind) for kind in (np.int32, np.float32, np.uint8)),
        np.zeros(size),
        np.zeros(size),
    )
    _fill(bounds, shown, rows, routes, blocks, kinds, *vars(table).values())
    used = slice(table.starts[-1])
    return Contexts(
        table.starts,
        table.items[used],
        table.routes[used],
        table.episodes[used],
        table.sightings,
        table.singles,
    )


def look_up(table: Contexts, indptr: Ints, contexts: Ints, items: Ints, *, fitted: bool) -> Support:
    """The support of each entry. If `fitted`, the sighting to which its row belongs is left out."""
    found = np.zeros((3, len(items)), np.float32)
    in_threads(
        _look_up, row_slices(indptr, 10), indptr, contexts, items, fitted, found, *vars(table).values()
    )
    return Support(*found)


@kernel
def _grouped(indptr: Ints, contexts: Ints, items: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    bounds = np.zeros(size + 2, np.int64)
    for context in contexts:
        if context >= 0:
            bounds[context + 2] += 1
    for context in range(size):
        bounds[context + 2] += bounds[context + 1]
    shown, rows = np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.int32)
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            if contexts[at] >= 0:
                place = bounds[contexts[at] + 1]
                shown[place], rows[place] = items[at], row
                bounds[contexts[at] + 1] += 1
    return bounds, shown, rows


@kernel
def _slot(items: Ints, start: int, stop: int, item: int) -> int:
    """The slot that holds the item, or the empty one where it would be."""
    slot = start + (((item * 0x9E3779B1) & 0xFFFFFFFF) * (stop - start) >> 32)
    while items[slot] >= 0 and items[slot] != item:
        slot = slot + 1 if slot + 1 < stop else start
    return slot


@kernel
def _fill(
    bounds: Ints,
    shown: Ints,
    rows: Ints,
    row_routes: Floats,
    row_blocks: Keys,
    kinds: int,
    starts: Ints,
    items: Ints,
    routes: Array,
    runs: Array,
    sightings: Floats,
    singles: Floats,
) -> None:
    sums, blocks, present = np.zeros(kinds, np.float64), np.zeros(kinds, np.uint64), np.empty(kinds, np.int32)
    for context in range(len(singles)):
        held, active = 0, np.uint64(0)
        for at in range(bounds[context], bounds[context + 1]):
            item = shown[at]
            if sums[item] == 0:
                present[held] = item
                held += 1
            sums[item] += row_routes[rows[at]]
            blocks[item] |= row_blocks[rows[at]]
            active |= row_blocks[rows[at]]
        start = starts[context]
        starts[context + 1] = stop = start + held + held // 3 + 1
        for slot in range(start, stop):
            items[slot], routes[slot], runs[slot] = -1, 0, 0
        for place in range(held):
            item = present[place]
            slot = _slot(items, start, stop, np.int64(item))
            items[slot], routes[slot] = item, sums[item]
            runs[slot] = episodes(blocks[item], active) if sums[item] > 1 else 0
            own = runs[slot] if runs[slot] else sums[item]
            sightings[context] += own
            singles[context] += min(own, 1.0) if own <= 1 else 0
            sums[item], blocks[item] = 0, 0


@kernel
def _look_up(
    first: int,
    last: int,
    indptr: Ints,
    contexts: Ints,
    asked: Ints,
    fitted: bool,
    found: Array,
    starts: Ints,
    items: Ints,
    routes: Array,
    runs: Array,
    sightings: Floats,
    singles: Floats,
) -> None:
    for row in range(first, last):
        at = indptr[row]
        while at < indptr[row + 1]:
            context, begin = contexts[at], at
            known = 0 <= context < len(singles)
            total, alone = (sightings[context], singles[context]) if known else (0.0, 0.0)
            while at < indptr[row + 1] and contexts[at] == context:
                if known and asked[at] >= 0:
                    slot = _slot(items, starts[context], starts[context + 1], np.int64(asked[at]))
                    seen = np.float64(runs[slot] if fitted and runs[slot] else routes[slot])
                    if fitted:
                        own = min(seen, 1.0)
                        seen, total = seen - own, total - own
                        alone -= own if seen == 0 else 0.0
                    found[0, at] = seen
                at += 1
            for entry in range(begin, at):
                found[1, entry], found[2, entry] = max(total, 0.0), max(alone, 0.0)
