"""The questions that are asked of each hop. Each pairs a context with an item that it may have seen.

A question is a name, then `indptr`, contexts and items as `tabulate` takes them. They are made one at a time,
those with the largest tables last, to save memory.
"""

from collections.abc import Iterator

import numpy as np

from astray.arrays import Ints, Mask
from astray.detect.evidence.contexts import UNASKED
from astray.detect.evidence.walks import Walks

Question = tuple[str, Ints, Ints, Ints]


def about_routers(walks: Walks) -> Iterator[Question]:
    """What a route does at this router; what it follows; where routes end; and who has seen it."""
    yield "act", walks.indptr, _unless(walks.each(~walks.ordered), walks.nodes.copy()), _acts(walks)
    yield "link", walks.indptr, _before(walks, walks.nodes), walks.nodes
    for name, owners in (("stream end", walks.streams), ("target end", walks.targets)):
        yield name, np.arange(len(walks) + 1), _unless(~walks.ordered, owners.copy()), walks.nodes[walks.last]
    yield from _presence(walks, walks.nodes, walks.again)


def about_networks(walks: Walks) -> Iterator[Question]:
    """Who has seen this network, and what it follows. A run of hops in one network is asked about once."""
    networks, stays = walks.networks, walks.stays
    yield from _presence(walks, networks, stays)
    yield "link", walks.indptr, _unless(stays, _before(walks, networks)), networks


def _acts(walks: Walks) -> Ints:
    """At a router, a route goes on (0), stops (1) or has come back (2)."""
    acts = walks.again * np.int32(2)
    acts[walks.last] = np.maximum(acts[walks.last], 1)
    return acts


def _presence(walks: Walks, nodes: Ints, skipped: Mask) -> Iterator[Question]:
    for name, owners in (("stream", walks.streams), ("target", walks.targets), ("source", walks.sources)):
        yield name, walks.indptr, _unless(skipped, walks.each(owners)), nodes


def _unless(skipped: Mask, contexts: Ints) -> Ints:
    np.putmask(contexts, skipped, UNASKED)
    return contexts


def _before(walks: Walks, nodes: Ints) -> Ints:
    """For each entry, the node at the hop before it, if just one router answered there."""
    steps = walks.steps
    found = _unless((steps != 1) | (np.roll(steps, 1) == 0), np.roll(nodes, 1))
    found[walks.indptr[:-1]] = UNASKED
    # The further responders of a hop follow the same router as its first.
    further = np.flatnonzero((steps == 0) & walks.each(walks.ordered))
    found[further] = found[np.maximum.accumulate(np.where(np.diff(further, prepend=-2) > 1, further - 1, 0))]
    return found
