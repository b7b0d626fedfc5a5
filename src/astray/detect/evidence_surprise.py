"""How surprising each hop is, in nats: the answers to the questions, weighed and added."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Array, Floats, Keys, Mask
from astray.detect.evidence_company import Company, learn_company, strange_company
from astray.detect.evidence_contexts import Contexts, Support, look_up, tabulate
from astray.detect.evidence_questions import about_networks, about_routers
from astray.detect.evidence_walks import Walks

# The weight of each kind of evidence. Several questions see one and the same departure, so most are below 1.
ROUTER, NETWORK, BACKING, PAIR = 0.5, 0.7, 0.5, 0.75
ROUTER_LINK, NETWORK_LINK = 0.75, 0.75
ENDING, ACT = 0.5, 1.5
# With this many hops of history, a stream relies half as much on its target's and source's as with none.
ENOUGH_HOPS = 200
# With this many, a source or a target is half known.
KNOWN_HOPS = 20
# A route that is this many hops short of its stream's mean is cut short, not just silent at the end.
CUT_SHORT = 4
# So many strange hops count in full.
FULL_HOPS = 2
# Routers come and go for good reasons. So one never-seen router between usual ones counts this much, as do
# the links of a source or target with no history,
LONE = 0.4
# and a burst says less the more networks have had one: half as much at this many, and at least so much.
RESTLESS, LEAST_BURST = 250, 0.4


@dataclass(frozen=True)
class Evidence:
    """A table for each question, about routers and about networks; and what each stream is like."""

    routers: dict[str, Contexts]
    networks: dict[str, Contexts]
    depths: Array
    """The mean number of hops to each stream's last responder, then 0 for an unknown stream."""
    arrivals: Array
    """The share of each stream's routes that end at the destination, then 0."""
    burst: float
    """The weight of a long burst through another network. One through other routers has half of it."""
    company: Company | None


@dataclass(frozen=True)
class Surprise:
    """For each entry, the nats due to its router being there, to the link into it, and to ending there."""

    routers: Array
    links: Array
    endings: Array
    company: Array
    """For a set, or a route with no target: the nats due to the other routers that it is with."""

    @property
    def shares(self) -> Floats:
        """Each entry's share of its walk's score."""
        return np.asarray(self.routers + self.links + self.endings + self.company, np.float64)


def learn(walks: Walks, keys: Keys, routes: Floats, blocks: Keys) -> Evidence:
    """The evidence in a history's paths, which have these keys, numbers of routes and blocks of time."""
    routers, networks = (
        {name: tabulate(*asked, routes, blocks) for name, *asked in questions(walks)}
        for questions in (about_routers, about_networks)
    )
    depths, arrivals = (
        np.append(np.bincount(walks.streams, values * routes) / np.bincount(walks.streams, routes), 0)
        for values in (walks.depths, walks.arrived)
    )
    links = networks["link"]
    restless = np.count_nonzero(np.bincount(links.items[links.episodes > 0]))
    burst = max(LEAST_BURST, 1 / (1 + int(restless) / RESTLESS))
    return Evidence(routers, networks, depths, arrivals, burst, learn_company(walks, keys, routes, blocks))


def surprise(evidence: Evidence, walks: Walks, *, fitted: bool) -> Surprise:
    """The surprise at each entry. If `fitted`, each walk's own sighting is left out of the evidence."""
    routers, networks = (
        {name: look_up(tables[name], *asked, fitted=fitted, burst=burst) for name, *asked in questions(walks)}
        for questions, tables, burst in (
            (about_routers, evidence.routers, evidence.burst / 2),
            (about_networks, evidence.networks, evidence.burst),
        )
    )
    acts, again = ACT * routers["act"].for_context, walks.again
    endings = np.zeros(len(acts), np.float32)
    endings[walks.last] = _ending(evidence, walks, routers, (acts * ~again)[walks.last])
    lone = _lone(walks, routers)
    unknown = np.minimum(routers["source"].sightings, routers["target"].sightings) == 0
    presence = (ROUTER * _presence(routers) + NETWORK * _presence(networks)) * np.where(lone, LONE, 1)
    links = ROUTER_LINK * _link(routers["link"]) + NETWORK_LINK * _link(networks["link"])
    return Surprise(
        _as_one_departure(walks, presence) + acts * again,
        links * np.where(lone | np.roll(lone, 1) | unknown, LONE, 1),
        endings,
        strange_company(evidence.company, walks, fitted=fitted),
    )


def _presence(found: dict[str, Support]) -> Array:
    """Is the router (or network) strange to this stream? To its target and source? Or they to it?"""
    stream, target, source = found["stream"], found["target"], found["source"]
    reliance = (stream.seen < 1) / (1 + stream.sightings / ENOUGH_HOPS)
    backing = reliance * np.minimum(target.for_context, source.for_context)
    # A router is not surprised by a target or a source of which nothing is known.
    pair = np.maximum(
        *(end.for_item * end.sightings / (end.sightings + KNOWN_HOPS) for end in (target, source))
    )
    return np.asarray(stream.for_context + BACKING * backing + PAIR * pair)


def _as_one_departure(walks: Walks, nats: Array) -> Array:
    """The hops of a departure are not independent evidence: past a few, their sum grows as a square root."""
    hops = walks.sums(nats) ** 2 / np.maximum(walks.sums(nats**2), 1e-9)
    return np.asarray(nats * walks.each(np.sqrt(FULL_HOPS / np.maximum(hops, FULL_HOPS))))


def _lone(walks: Walks, found: dict[str, Support]) -> Mask:
    """Whether each entry is a router with no past, on a route, after and before routers of its stream."""
    new = (found["stream"].seen == 0) & ~walks.again
    before, after = np.roll(new, 1), np.roll(new, -1)
    before[walks.indptr[:-1]], after[walks.last] = False, True
    return np.asarray(
        new
        & ~before
        & ~after
        & (found["source"].for_item + found["target"].for_item == 0)
        & walks.each(walks.ordered)
    )


def _link(link: Support) -> Array:
    """A link is judged from both of its ends."""
    return np.asarray((link.for_context + link.for_item) / 2)


def _ending(evidence: Evidence, walks: Walks, found: dict[str, Support], stop: Array) -> Array:
    """Is this a strange place to end? It counts less where the last few hops may only have been silent."""
    stream, target = found["stream end"], found["target end"]
    nats = stop + ENDING * (stream.for_context + (stream.seen < 1) * target.for_context / 2)
    short = np.clip((evidence.depths[walks.streams] - walks.depths - 1) / (CUT_SHORT - 1), 0, 1)
    failed = evidence.arrivals[walks.streams] * ~walks.arrived
    return np.asarray(nats * np.maximum(np.maximum(short, failed), 1 / (1 + stream.sightings)))
