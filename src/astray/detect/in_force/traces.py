"""The links in force on each traced route, through load balancing and uneven measurement."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from astray.arrays import Array, Floats, Ints, Mask
from astray.data.keys import intern, join_keys
from astray.data.paths import Paths
from astray.detect.in_force.links import EXCUSED, LinksInForce, PathLinks
from astray.detect.key_table import KeyTable
from astray.kernels import kernel

CHANCE = 0.001
"""A link leaves a route once a run of traces without it is less likely than this."""
MEMORY = 256
"""The number of traces of a route after which an absent link is forgotten."""
RECENT = 64
"""The number of its windows over which it is counted how often a route moves."""


def _routes() -> KeyTable:
    return KeyTable.of(windows="f4", moves="f4", seen="i8", gap="i8", latest="i4")


def _uses() -> KeyTable:
    """`found` counts the traces with the link in the window under way."""
    return KeyTable.of(
        route="i4", link="u8", found="f4", hits="f4", misses="f4", run="f4", held="?", before="i4"
    )


@kernel
def _chain(route: Ints, before: Ints, latest: Ints, start: int) -> None:
    """Put the uses from `start` on at the head of their routes' chains, which count from 1 and end in 0."""
    for use in range(start, len(route)):
        before[use], latest[route[use]] = latest[route[use]], use + 1


@kernel
def _observe(
    heads: Ints, tried: Array, before: Ints, found: Array, hits: Array, misses: Array, run: Array, held: Mask
) -> Ints:
    """Count the traces with and without each link on these chains. Gives the uses that joined or left."""
    moved, count = np.empty(len(before), np.int64), 0
    for chain in range(len(heads)):
        use = heads[chain] - 1
        while use >= 0:
            with_it, found[use] = min(found[use], tried[chain]), 0
            run[use] += tried[chain] - with_it
            if with_it:
                hits[use], misses[use], run[use] = hits[use] + with_it, misses[use] + run[use], 0
            in_force = with_it > 0 or (misses[use] / (hits[use] + misses[use])) ** run[use] > CHANCE
            if in_force != held[use]:
                held[use], moved[count], count = in_force, use, count + 1
            use = before[use] - 1
    return moved[:count].copy()


@dataclass(eq=False)
class TracesInForce:
    """For each route and each link it has used: how often the link was on it, and for how long it was not.

    A link that was always there leaves at its first absence. One that comes and goes, as a branch of a load
    balancer or a link of a hop that is often silent does, stays through the absences that are usual for it.
    The uses of a route form a chain, so that a window costs no more than the routes in it.
    """

    routes: KeyTable = field(default_factory=_routes)
    uses: KeyTable = field(default_factory=_uses)

    def measure(self, rows: pl.DataFrame, step: int, links: LinksInForce) -> None:
        """Take in a window's traces. Routes that it does not hold stay as they were."""
        found = PathLinks.of(Paths.of(rows["hops"], rows["scope"]))
        links.register(found)
        route_keys, counts = rows["route"].to_numpy(writable=True), rows["count"].to_numpy()
        route = self.routes.rows(route_keys)
        row, link = found.of_routes()
        known = self.uses.size
        use = self.uses.rows(join_keys(route_keys[row], found.keys[link]))
        self.uses["route"][use], self.uses["link"][use] = route[row], found.keys[link]
        _chain(self.uses["route"], self.uses["before"], self.routes["latest"], known)

        of_row, first = intern(route_keys)
        np.add.at(self.uses["found"], use, counts[row].astype(np.float32))
        columns = (self.uses[name] for name in ("before", "found", "hits", "misses", "run", "held"))
        moved = _observe(self.routes["latest"][route[first]], np.bincount(of_row, counts), *columns)
        self._settle(moved, route[first], step, links)

    def _settle(self, moved: Ints, measured: Ints, step: int, links: LinksInForce) -> None:
        """Pass on the links that joined or left a route, each as surprising as a move of that route is."""
        uses, routes = self.uses, self.routes
        route = uses["route"][moved]
        links.hold(uses["link"][moved], np.where(uses["held"][moved], 1, -1), self._surprises(moved))
        known = routes["windows"][measured] > 0
        routes["moves"][route[routes["windows"][route] > 0]] += 1
        routes["windows"][measured] += 1
        for name in "moves", "windows":
            routes[name][measured] *= 1 - 1 / RECENT
        gaps = np.where(known, step - routes["seen"][measured], 0)
        routes["gap"][measured], routes["seen"][measured] = np.maximum(gaps, routes["gap"][measured]), step

    def _surprises(self, moved: Ints) -> Floats:
        """How rare a move of each link's route is; rarer where several routes find the same new link."""
        uses, routes = self.uses, self.routes
        route, new = uses["route"][moved], uses["held"][moved] & (uses["misses"][moved] == 0)
        link = intern(uses["link"][moved])[0]
        finders = np.where(new, np.bincount(link, new)[link], 1)
        return np.asarray(np.log1p(routes["windows"][route]) - np.log1p(routes["moves"][route]) / finders)

    def expire(self, step: int, horizon: int, links: LinksInForce) -> None:
        """Drop the routes not traced for `horizon` windows more than is usual for them."""
        routes, uses = self.routes, self.uses
        fresh = step - routes["seen"] <= horizon + 3 * routes["gap"]
        stale = ~fresh[uses["route"]]
        gone = uses["link"][stale & uses["held"]]
        links.hold(gone, np.full(len(gone), -1), np.full(len(gone), EXCUSED))
        uses.keep(~stale & (uses["held"] | (uses["run"] < MEMORY)))
        uses["route"][:] = (np.cumsum(fresh) - 1)[uses["route"]]
        routes.keep(fresh)
        routes["latest"].fill(0)
        _chain(uses["route"], uses["before"], routes["latest"], 0)
