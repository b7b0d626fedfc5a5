"""The evidence, in factors of ten, that an AS on a path has forged a link or leaked a route."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints, Keys, Mask
from astray.data.keys import intern, join_keys
from astray.data.prefixes import Prefixes
from astray.data.ragged import spread
from astray.detect.bgp.batch import NEVER, Announcements, AsPaths
from astray.detect.bgp.history import novelty, turmoil
from astray.detect.bgp.model import Model
from astray.detect.bgp.ties import common_neighbour, common_registry, crowd

NEW_LINK = 2.3
"""For a new link from an AS that has carried no routes, to a known AS with no tie to it."""
PER_CUSTOMER = 0.5
NOT_TO_ORIGIN = 0.4
AT_PEER = 0.5
NEW_PART = 0.7
VALLEY = 1.6
TURNED = 0.9
DEEPEST = 1.5
CALM_PER_AS = 0.02
CALM = 100
"""At most so many links may be new in an hour before it shows that the graph is still being learnt."""


@dataclass(frozen=True, eq=False)
class Suspicions:
    """For each announcement, the most suspect link of its path."""

    evidence: Floats
    far: Ints
    """The entry at the link's far end, or -1. The culprit is the one before it."""
    leak: Mask
    since: Ints
    """When the link, or for a leak the transit, was first seen."""


def path_evidence(model: Model, seen: Announcements, *, fitted: bool) -> Suspicions:
    """The most suspect link of each announcement."""
    paths = seen.paths
    far, evidence, leak, since = _suspect_links(model, paths, fitted=fitted)
    rows, links = spread(np.searchsorted(paths.path[far], np.arange(len(paths.hops) + 1)), seen.path)
    new = novelty(since[links], seen.times[rows], fitted=fitted)
    rows, links = rows[new], links[new]
    weight = evidence[links]
    forged = np.flatnonzero(~leak[links] & (far[links] == paths.origins[seen.path[rows]]))
    weight[forged] += NEW_PART * _is_new_part(model, seen, rows[forged], since[links[forged]])

    order = np.lexsort((-weight, rows))
    best = order[np.diff(rows[order], prepend=-1) > 0]
    size, rows, links = len(seen.rows), rows[best], links[best]
    found = Suspicions(np.zeros(size), np.full(size, -1), np.zeros(size, bool), np.full(size, NEVER))
    found.evidence[rows], found.far[rows] = weight[best], far[links]
    found.leak[rows], found.since[rows] = leak[links], since[links]
    return found


def _suspect_links(model: Model, paths: AsPaths, *, fitted: bool) -> tuple[Ints, Floats, Mask, Ints]:
    """The far entries with any evidence, in order; the evidence; whether of a leak; and since when."""
    steps = paths.steps()
    far, near, onward = (entries[~paths.in_set[steps[0]]] for entries in steps)
    at_peer = onward < 0
    step, first = intern(np.where(at_peer, paths.link_keys(near, far), paths.transit_keys(onward, near, far)))
    ends = paths.keys[near[first]], paths.keys[far[first]]
    forging, linked = _forging(model, *ends, fitted=fitted)
    leaking, passed = _leaking(model, paths.keys[onward[first]], *ends, fitted=fitted)
    forged = forging[step] - AT_PEER * at_peer - NOT_TO_ORIGIN * (far != paths.origins[paths.path[far]])
    leaked = leaking[step] * ~at_peer
    kept = np.flatnonzero(np.maximum(forged, leaked) > 0)
    leak, step = leaked[kept] > forged[kept], step[kept]
    return far[kept], np.maximum(forged, leaked)[kept], leak, np.where(leak, passed[step], linked[step])


def _forging(model: Model, near: Keys, far: Keys, *, fitted: bool) -> tuple[Floats, Ints]:
    since = model.neighbours.pairs.since(join_keys(near, far))
    new = np.flatnonzero(model.neighbours.sets.since(far) < since if fitted else since == NEVER)
    near, far, before = near[new], far[new], since[new]
    customers, far_links = model.carried.sizes(near, before), model.neighbours.sizes(far, before)
    evidence = np.zeros(len(since))
    evidence[new] = (far_links > 0) * (
        NEW_LINK
        - PER_CUSTOMER * np.log10((1 + customers) * np.maximum(far_links, 1))
        - common_neighbour(model, near, far, before)
        - common_registry(model, near, far, before)
        - _turmoil(model, before) * fitted
    )
    return evidence, since


def _leaking(model: Model, onward: Keys, near: Keys, far: Keys, *, fitted: bool) -> tuple[Floats, Ints]:
    """The evidence of a valley: a route that goes from a larger AS through a smaller to a larger."""
    since = model.transits.since(join_keys(onward, join_keys(near, far)))
    new = np.flatnonzero(fitted | (since == NEVER))
    onward, near, far, before = onward[new], near[new], far[new], since[new]
    sizes = [1 + model.carried.sizes(ases, before) for ases in (onward, near, far)]
    depth = np.log10(np.minimum(sizes[0], sizes[2]) / sizes[1])
    turned = model.carried.holds(far, near, before) & ~model.carried.holds(near, far, before)
    evidence = np.zeros(len(since))
    evidence[new] = ((depth > 0) | turned) * (
        VALLEY
        + np.minimum(depth, DEEPEST)
        + TURNED * turned
        - crowd(model, before)
        - _turmoil(model, before) * fitted
    )
    return evidence, since


def _turmoil(model: Model, times: Ints) -> Floats:
    calm = np.minimum(CALM, 1 + CALM_PER_AS * model.neighbours.set_count(times))
    return turmoil(model.new_links, times, calm)


def _is_new_part(model: Model, seen: Announcements, rows: Ints, linked: Ints) -> Mask:
    """Whether each announces, no sooner than its link was seen, a new part of its own origin's addresses."""
    codes, first = intern(join_keys(seen.claim_keys[seen.claim[rows]], linked.astype(np.uint64)))
    claims, before = seen.claim[rows[first]], linked[first]
    prefixes = Prefixes.parse(seen.claim_prefixes.gather(claims))
    pairs, holders, _ = model.holdings.holders(prefixes, before)
    own = model.holdings.origins[holders] == seen.paths.keys[seen.claim_origins[claims[pairs]]]
    is_new = model.claims.since(seen.claim_keys[claims]) >= before
    return (is_new & (np.bincount(pairs, own, len(claims)) > 0))[codes]
