"""What each context has seen: a stream's routers, say, or the routers that follow a router."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from astray.arrays import Array, Floats, Ints, Keys
from astray.detect.evidence.blocks import episodes
from astray.kernels import in_threads, kernel, row_slices

# The context of an entry about which nothing is asked. That of an unknown context is -1.
UNASKED = -2
# The prior's weight, in sightings of something new.
PRIOR = 0.5
# One sighting of an item weighs this much against one of something new, plus the number of usual items.
FAMILIARITY = 10.0
# Surprise up to this many nats is no evidence.
ALLOWANCE = 1.5
# Contexts are tabulated in passes of about this many entries, to bound the memory for sorting them.
ENTRIES_AT_ONCE = 1 << 23


@dataclass(frozen=True)
class Contexts:
    """A small hash table of items for each context, end to end, and the margins of this sparse table.

    An item's sightings in a context are its routes or, where it was brief, its episodes: a burst is one.
    """

    starts: Ints
    items: Ints
    """-1 in an empty slot."""
    routes: Array
    episodes: Array
    """0 where the item was not brief."""
    by_context: Array
    """For each context: its sightings, how many of its items have just one, and how many have more."""
    by_item: Array
    """The same for each item, over its contexts."""


@dataclass(frozen=True)
class Support:
    """What a table says of each entry."""

    seen: Array
    """The sightings of its item in its context."""
    sightings: Array
    """All the sightings in its context."""
    for_context: Array
    """The surprise to the context of this item, in nats."""
    for_item: Array
    """The surprise to the item of this context."""
    burst: Array
    """The routes of the episode that was left out, or 0."""


def tabulate(indptr: Ints, contexts: Ints, items: Ints, routes: Floats, blocks: Keys) -> Contexts:
    """What the contexts see. Each entry of a row shows one item to one context, unless it is `UNASKED`.

    A row stands for so many `routes`, seen in these `blocks` of time. It counts once for a context and item.
    """
    size, kinds = (int(codes.max(initial=-1)) + 1 for codes in (contexts, items))
    # Room for the worst case. Pages that are never written take no memory.
    room = len(items) * 4 // 3 + size
    slots: tuple[Array, Array, Array] = (
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.empty(room, np.uint8),
    )
    starts, margins = np.zeros(size + 1, np.int64), [np.zeros((size, 3)), np.zeros((kinds, 3))]
    for low, high in pairwise(np.linspace(0, size, len(items) // ENTRIES_AT_ONCE + 2).astype(int).tolist()):
        part: tuple[Array, ...] = starts[low:], *slots, margins[0][low:high], margins[1]
        _fill(*_grouped(indptr, contexts, items, low, high - low), routes, blocks, *part)
    used = (column[: starts[-1]] for column in slots)
    return Contexts(starts, *used, *(margin.astype(np.float32) for margin in margins))


def look_up(
    table: Contexts,
    indptr: Ints,
    contexts: Ints,
    items: Ints,
    *,
    fitted: bool,
    burst: float = 0.5,
    rare: float = 1.0,
) -> Support:
    """The support of each entry. If `fitted`, the sighting to which its row belongs is left out.

    Where that is an episode, its surprise counts less the more routes it has, down to the weight `burst`.
    An item with at most `rare` sightings has them all left out.
    """
    found = np.zeros((5, len(items)), np.float32)
    asked = indptr, contexts, items, fitted, burst, rare
    in_threads(_look_up, row_slices(indptr, 10), *asked, found, *vars(table).values())
    return Support(*found)


@kernel
def _grouped(indptr: Ints, contexts: Ints, items: Ints, low: int, size: int) -> tuple[Ints, Ints, Ints]:
    """The items shown to `size` contexts from `low`, and their rows, in order of context: a counting sort."""
    bounds = np.zeros(size + 2, np.int64)
    for context in contexts:
        if 0 <= context - low < size:
            bounds[context - low + 2] += 1
    for context in range(size):
        bounds[context + 2] += bounds[context + 1]
    shown, rows = np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.int32)
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            if 0 <= contexts[at] - low < size:
                place = bounds[contexts[at] - low + 1]
                shown[place], rows[place] = items[at], row
                bounds[contexts[at] - low + 1] += 1
    return bounds, shown, rows


@kernel
def _slot(items: Ints, start: int, stop: int, item: np.int64) -> int:
    """The slot that holds the item, or the empty one where it would be."""
    slot: int = start + ((int(item) * 0x9E3779B1 & 0xFFFFFFFF) * (stop - start) >> 32)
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
    starts: Ints,
    items: Ints,
    routes: Array,
    runs: Array,
    by_context: Floats,
    by_item: Floats,
) -> None:
    sums, blocks = np.zeros(len(by_item), np.float64), np.zeros(len(by_item), np.uint64)
    present, latest = np.empty(len(by_item), np.int32), np.empty(len(by_item), np.int32)
    for context in range(len(by_context)):
        held, active = 0, np.uint64(0)
        for at in range(bounds[context], bounds[context + 1]):
            item, row = shown[at], rows[at]
            if sums[item] == 0:
                present[held] = item
                held += 1
            elif latest[item] == row:
                continue
            latest[item] = row
            sums[item] += row_routes[row]
            blocks[item] |= row_blocks[row]
            active |= row_blocks[row]
        start = starts[context]
        starts[context + 1] = stop = start + held + held // 3 + 1
        for slot in range(start, stop):
            items[slot], routes[slot], runs[slot] = -1, 0, 0
        for place in range(held):
            item = present[place]
            slot = _slot(items, start, stop, np.int64(item))
            items[slot], routes[slot] = item, sums[item]
            runs[slot] = episodes(blocks[item], active, sums[item]) if sums[item] > 1 else 0
            sightings = runs[slot] if runs[slot] else sums[item]
            by_context[context, 0] += sightings
            by_item[item, 0] += sightings
            by_context[context, 1 if sightings <= 1 else 2] += min(sightings, 1.0)
            by_item[item, 1 if sightings <= 1 else 2] += min(sightings, 1.0)
            sums[item], blocks[item] = 0, 0


@kernel
def _nats(seen: float, sightings: float, singles: float, usual: float) -> float:
    """Minus the logarithm of the chance of something this rare, past the allowance.

    For a new item that chance is Good and Turing's: the share of the sightings that were the only one.
    """
    odds = (sightings + PRIOR) / (seen * (FAMILIARITY + usual) + max(singles, 0.0) + PRIOR)
    return math.log(odds) - ALLOWANCE if odds > math.exp(ALLOWANCE) else 0.0


@kernel
def _less(sightings: float, own: float, asks: float, fitted: bool) -> float:
    """The sightings less a row's own. A new row loses as many, or would outscore its like in the history."""
    return max(sightings - own, 0.0) if fitted else max(sightings - asks, sightings / 2)


@kernel
def _look_up(
    first: int,
    last: int,
    indptr: Ints,
    contexts: Ints,
    asked: Ints,
    fitted: bool,
    burst: float,
    rare: float,
    found: Array,
    starts: Ints,
    items: Ints,
    routes: Array,
    runs: Array,
    by_context: Array,
    by_item: Array,
) -> None:
    """Neighbouring entries of a row that share a context are left out of its margin together."""
    for row in range(first, last):
        at = indptr[row]
        while at < indptr[row + 1]:
            context, begin, asks, all_own, all_single = contexts[at], at, 0.0, 0.0, 0.0
            known = 0 <= context < len(by_context)
            while at < indptr[row + 1] and (contexts[at] == context or contexts[at] == UNASKED):
                item, seen, own, single, weight = np.int64(asked[at]), 0.0, 0.0, 0.0, 1.0
                if known and contexts[at] == context and item >= 0:
                    slot = _slot(items, starts[context], starts[context + 1], item)
                    seen = np.float64(routes[slot])
                    if fitted and runs[slot] and runs[slot] < seen:
                        found[4, at] = seen / runs[slot]
                        seen, weight = np.float64(runs[slot]), burst + (1 - burst) / math.sqrt(seen)
                    if fitted:
                        own, single = seen if seen <= rare else 1.0, seen if seen <= 1 else 0.0
                found[0, at], found[2, at] = seen - own, weight
                if contexts[at] != UNASKED and 0 <= item < len(by_item):
                    sightings, singles = (
                        _less(np.float64(by_item[item, 0]), own, 1.0, fitted),
                        by_item[item, 1] - single,
                    )
                    found[3, at] = weight * _nats(
                        seen - own, sightings, singles, np.float64(by_item[item, 2])
                    )
                asks += contexts[at] == context
                all_own, all_single, at = all_own + own, all_single + single, at + 1
            sightings, singles, usual = 0.0, 0.0, 0.0
            if known:
                sightings, singles = (
                    _less(np.float64(by_context[context, 0]), all_own, asks, fitted),
                    by_context[context, 1] - all_single,
                )
                usual = np.float64(by_context[context, 2])
            for entry in range(begin, at):
                found[1, entry] = sightings if contexts[entry] == context else 0.0
                found[2, entry] *= _nats(
                    np.float64(found[0, entry]), np.float64(found[1, entry]), singles, usual
                )
