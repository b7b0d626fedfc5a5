"""The AS path in force for each BGP peer and prefix."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from astray.arrays import Ints, Mask
from astray.data.keys import label_keys
from astray.data.paths import Paths
from astray.detect.in_force.links import EXCUSED, PLAIN, LinksInForce, PathLinks
from astray.detect.key_table import KeyTable

UNKNOWN, WITHDRAWN = 0, 1
"""The first two rows of `paths`, which have no links."""
LIFETIME = 30
"""A route that is neither repeated nor withdrawn stays in force for this many horizons."""


def _paths() -> KeyTable:
    table = KeyTable.of(routes="i8", shown="?", excused="?")
    table.rows(np.append(np.uint64(0), label_keys(pl.Series([""]))), lambda _: ["", ""])
    return table


@dataclass(eq=False)
class TablesInForce:
    """Each peer's table as far as it is known, and how many routes take each distinct path."""

    routes: KeyTable = field(default_factory=lambda: KeyTable.of(path="i4", peer="i4", seen="i4"))
    peers: KeyTable = field(default_factory=lambda: KeyTable.of(routes="i8", seen="i8"))
    paths: KeyTable = field(default_factory=_paths)

    def update(self, rows: pl.DataFrame, step: int, links: LinksInForce) -> None:
        """Take in a window's announcements and withdrawals. The last word on each route counts."""
        if not rows["time"].is_sorted():
            rows = rows.sort("time", maintain_order=True)
        hops = rows["hops"]
        path = self.paths.rows(label_keys(hops), lambda new: hops.gather(new).to_list())
        peer = self.peers.rows(rows["witness"].to_numpy())
        route = self.routes.rows(rows["route"].to_numpy())
        self.peers["seen"][peer] = step
        # Of repeated rows the last is written last, so it alone finds its own mark.
        marks = np.arange(len(route), dtype=np.int32)
        self.routes["seen"][route] = marks
        last = self.routes["seen"][route] == marks
        route, path = route[last], path[last]
        self.routes["seen"][route], self.routes["peer"][route] = step, peer[last]

        if rows["rib"].any():
            dumped = np.bincount(peer[rows["rib"].to_numpy()], minlength=self.peers.size) > 0
            absent = np.flatnonzero(dumped[self.routes["peer"]] & (self.routes["seen"] < step))
            route, path = np.append(route, absent), np.append(path, np.full(len(absent), WITHDRAWN))
        before = self.routes["path"][route]
        unseen = (before == UNKNOWN) | self._reset(route, (before > WITHDRAWN) & (path == WITHDRAWN))
        path[unseen & (path == WITHDRAWN)] = UNKNOWN
        self._move(route, path, unseen, links)

    def _reset(self, route: Ints, withdrawn: Mask) -> Mask:
        """The withdrawals of peers that lost a session: nearly all their table, or far more than others."""
        peer, held = self.routes["peer"][route], self.peers["routes"]
        if not withdrawn.any():
            return withdrawn
        share = np.bincount(peer[withdrawn], minlength=len(held)) / np.maximum(held, 1)
        down = share >= min(0.9, 0.1 + 2 * np.median(share[held > 0]))
        return np.asarray(withdrawn & down[peer])

    def _move(self, route: Ints, path: Ints, excused: Mask, links: LinksInForce) -> None:
        """Put routes on new paths, and pass on the links of paths that came into use or fell out of it."""
        paths, before = self.paths, self.routes["path"][route]
        self.routes["path"][route] = path
        np.add.at(
            self.peers["routes"], self.routes["peer"][route], (path > WITHDRAWN) * 1 - (before > WITHDRAWN)
        )
        np.add.at(paths["routes"], path, 1)
        np.add.at(paths["routes"], before, -1)
        paths["excused"][path[excused]] = paths["excused"][before[excused]] = True
        used = paths["routes"] > 0
        turned = np.flatnonzero(used != paths["shown"])
        if len(turned):
            hops = pl.Series([paths.texts[row] for row in turned.tolist()], dtype=pl.String)
            found = PathLinks.of(Paths.of(hops, hops.clear(len(hops))))
            row = turned[found.paths.first_route[found.path]]
            links.register(found)
            links.hold(
                found.keys, np.where(used[row], 1, -1), np.where(paths["excused"][row], EXCUSED, PLAIN)
            )
        paths["shown"][turned] = used[turned]
        paths["excused"].fill(False)

    def expire(self, step: int, horizon: int, links: LinksInForce) -> None:
        """Drop the tables of peers silent for `horizon` windows, old withdrawals and very old routes."""
        routes, paths = self.routes, self.paths
        heard = step - self.peers["seen"] <= horizon
        lifetime = np.where(routes["path"] > WITHDRAWN, LIFETIME * horizon, horizon)
        fresh = heard[routes["peer"]] & (step - routes["seen"] <= lifetime)
        stale = np.flatnonzero(~fresh)
        self._move(stale, np.full(len(stale), UNKNOWN), np.ones(len(stale), bool), links)
        routes.keep(fresh)
        used = (paths["routes"] > 0) | (np.arange(paths.size) <= WITHDRAWN)
        for name, table, wanted in ("path", paths, used), ("peer", self.peers, heard):
            if not wanted.all():
                routes[name][:] = (np.cumsum(wanted) - 1)[routes[name]]
                table.keep(wanted)
