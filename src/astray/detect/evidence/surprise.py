"""How surprising each hop is, in nats: the answers to the questions, weighed and added."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from astray.arrays import Array, Floats, Keys, Mask
from astray.detect.evidence.company import Company, learn_company, strange_company
from astray.detect.evidence.contexts import UNASKED, Contexts, Support, look_up, tabulate
from astray.detect.evidence.questions import Question, about_networks, about_routers
from astray.detect.evidence.walks import Walks
from astray.workers import on_threads

# The weight of each kind of evidence. Several questions see one and the same departure, so most are below 1.
ROUTER, NETWORK, BACKING, PAIR = 0.5, 0.7, 0.5, 0.75
ROUTER_LINK, NETWORK_LINK = 1.0, 0.75
ENDING, ACT = 0.5, 1.5
# With this many hops of history, a stream relies half as much on its target's and source's as with none.
ENOUGH_HOPS = 200
# With this many, a source or a target is half known.
KNOWN_HOPS = 20
# A route that is this many hops short of its stream's mean is cut short, not just silent at the end.
CUT_SHORT = 4
# One that lacks still more hops counts up to this many times as much.
FAR_SHORT = 1.5
# For a stream with no history, the target's endings count this much more, as they stand in for its own.
FIRST_ENDING = 2.0
# So many strange hops count in full.
FULL_HOPS = 2
# Routers come and go for good reasons. So one never-seen router between usual ones counts this much,
LONE = 0.4
# and a long burst counts less the more routers (or networks) have had one: half at this many, down to this.
RESTLESS, LEAST_CALM = 40, 0.25
# A burst is long from this many routes an episode.
LONG_BURST = 5
# A history with more hops than this is tabulated one table at a time, to save memory.
MOST_SIDE_BY_SIDE = 40_000_000


@dataclass(frozen=True)
class Evidence:
    """A table for each question, about routers and about networks; and what each stream is like."""

    routers: dict[str, Contexts]
    networks: dict[str, Contexts]
    depths: Array
    """The mean number of hops to each stream's last responder, then 0 for an unknown stream."""
    arrivals: Array
    """The share of each stream's routes that end at the destination, then 0."""
    calm: tuple[float, float]
    """The weight of a long burst through other routers, and through other networks."""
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
    # One route says nothing of how steady its stream is, and such streams can be most of a large history.
    sizes = np.bincount(walks.streams, routes)
    known = replace(walks, streams=np.where(sizes[walks.streams] > 1, walks.streams, UNASKED))
    each: Callable[..., Iterator[dict[str, Contexts]]] = (
        on_threads if len(walks.nodes) < MOST_SIDE_BY_SIDE else map
    )
    networks, routers = each(lambda ask: _tables(ask(known), routes, blocks), (about_networks, about_routers))
    depths, arrivals = (
        np.append(np.bincount(walks.streams, values * routes) / sizes, 0).astype(np.float32)
        for values in (walks.depths, walks.arrived)
    )
    calm = _calm(routers["link"]), _calm(networks["link"])
    return Evidence(routers, networks, depths, arrivals, calm, learn_company(walks, keys, routes, blocks))


def surprise(evidence: Evidence, walks: Walks, *, fitted: bool, rare: float = 1.0) -> Surprise:
    """The surprise at each entry. If `fitted`, each walk's own sighting is left out of the evidence.

    So are all the sightings of an item that has at most `rare` of them in its context.
    """
    routers, networks = (
        {
            name: look_up(tables[name], *asked, fitted=fitted, burst=burst, rare=rare)
            for name, *asked in questions(walks)
        }
        for questions, tables, burst in (
            (about_routers, evidence.routers, evidence.calm[0]),
            (about_networks, evidence.networks, evidence.calm[1]),
        )
    )
    acts, again = ACT * routers["act"].for_context, walks.again
    endings = np.zeros(len(acts), np.float32)
    endings[walks.last] = _ending(evidence, walks, routers, (acts * ~again)[walks.last])
    lone = _lone(walks, routers)
    presence = (ROUTER * _presence(routers) + NETWORK * _presence(networks)) * np.where(lone, LONE, 1)
    links = ROUTER_LINK * _link(routers["link"]) + NETWORK_LINK * _link(networks["link"])
    return Surprise(
        _as_one_departure(walks, presence) + acts * again,
        links * np.where(lone | np.roll(lone, 1), LONE, 1),
        endings,
        strange_company(evidence.company, walks, fitted=fitted, rare=rare),
    )


def _tables(questions: Iterator[Question], routes: Floats, blocks: Keys) -> dict[str, Contexts]:
    tables = {}
    for name, indptr, contexts, items in questions:
        tables[name] = tabulate(indptr, contexts, items, routes, blocks)
        del contexts, items  # Or two questions would be in memory at once.
    return tables


def _calm(links: Contexts) -> float:
    brief = np.flatnonzero(links.episodes)
    bursts = brief[links.routes[brief] / links.episodes[brief] >= LONG_BURST]
    return max(LEAST_CALM, 1 / (1 + len(np.unique(links.items[bursts])) / RESTLESS))


def _presence(found: dict[str, Support]) -> Array:
    """Is the router (or network) strange to this stream? To its target and source? Or they to it?"""
    stream, target, source = found["stream"], found["target"], found["source"]
    reliance = (stream.seen < 1) / (1 + stream.sightings / ENOUGH_HOPS)
    backing = reliance * np.minimum(target.for_context, source.for_context)
    # A source or target with little history needs routers that the other has never had.
    known = np.minimum(target.sightings, source.sightings)
    pair = np.maximum(target.for_item, source.for_item) * known / (known + KNOWN_HOPS)
    return np.asarray(stream.for_context + BACKING * backing + PAIR * pair)


def _as_one_departure(walks: Walks, nats: Array) -> Array:
    """The hops of a departure are not independent evidence: past a few, their sum grows as a square root."""
    hops = walks.sums(nats) ** 2 / np.maximum(walks.sums(nats**2), 1e-9)
    return np.asarray(nats * walks.each(np.sqrt(FULL_HOPS / np.maximum(hops, FULL_HOPS))))


def _lone(walks: Walks, found: dict[str, Support]) -> Mask:
    """Whether each entry is a router with no past and no long burst, between routers of its stream."""
    new = (found["stream"].seen == 0) & ~walks.again
    before, after = np.roll(new, 1), np.roll(new, -1)
    before[walks.indptr[:-1]], after[walks.last] = False, True
    return np.asarray(
        new
        & (found["stream"].burst < LONG_BURST)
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
    unknown = 1 / (1 + stream.sightings)
    backing = (stream.seen < 1) * target.for_context * (BACKING + FIRST_ENDING * unknown)
    nats = stop + ENDING * (stream.for_context + backing)
    short = np.clip((evidence.depths[walks.streams] - walks.depths - 1) / (CUT_SHORT - 1), 0, FAR_SHORT)
    failed = evidence.arrivals[walks.streams] * ~walks.arrived
    return np.asarray(nats * np.maximum(np.maximum(short, failed), unknown))
