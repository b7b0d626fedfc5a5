"""Hijacks, forged origins and leaks with known truth, planted in any BGP routes, real or simulated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import ip_network
from typing import TypeVar

import numpy as np
import polars as pl

from astray.data.routes import Routes
from astray.errors import InputError

Item = TypeVar("Item")

KINDS = ("subprefix", "exact", "forged", "leak")
_TRIES = 200
_MOST_LEAKED = 20
_SPREAD_SECONDS = 90
_Path = list[str]
_Offers = dict[tuple[str, str], _Path]
"""A path for each peer and prefix."""


@dataclass(frozen=True)
class Incident:
    """What was planted."""

    kind: str
    culprit: str
    prefixes: list[str]
    start: datetime
    peers: int
    """How many peers took the false route."""

    def is_told_by(self, culprits: Sequence[str], targets: Sequence[str] | None) -> bool:
        """Whether an event with these fields blames the culprit first, and names one of the prefixes."""
        return self.culprit in culprits[:1] and not set(self.prefixes).isdisjoint(targets or ())


def plant(
    routes: Routes, past: Routes, kinds: Sequence[str] = KINDS, random_state: int = 0
) -> tuple[Routes, list[Incident]]:
    """The routes in order of time with one incident for each of `kinds`, and the truth.

    Culprits and victims are origins of `past`, each as likely as any other. A false route reaches a peer by
    a way that `past` shows. The peer takes a more specific prefix always, and otherwise a path no longer than
    its own, or a leaked one if its own goes through the AS that was leaked to.
    """
    start, end = routes.frame.select(start=pl.min("time"), end=pl.max("time")).row(0)
    if start is None or not set(kinds) <= set(KINDS):
        raise InputError(
            f"Incidents are planted in routes with times, and are of these kinds: {', '.join(KINDS)}."
        )
    world = _World(past, np.random.default_rng(random_state))
    batches = [routes]
    incidents: list[Incident] = []
    for kind in kinds:
        culprit, offers = world.incident(kind, taken={incident.culprit for incident in incidents})
        time = start + timedelta(
            seconds=round(world.random.uniform(0.1, 0.9) * (end - start).total_seconds())
        )
        peers, prefixes = zip(*offers, strict=True)
        delays = np.sort(world.random.integers(_SPREAD_SECONDS, size=len(offers)))
        columns = {
            "time": [time + timedelta(seconds=delay) for delay in (delays - delays[0]).tolist()],
            "source": peers,
            "target": prefixes,
            "hops": [" ".join(path) for path in offers.values()],
            "family": [6 if ":" in prefix else 4 for prefix in prefixes],
        }
        batches.append(Routes.from_columns(columns, kind="announce", rib=False))
        incidents.append(Incident(kind, culprit, sorted(set(prefixes)), time, len(set(peers))))
    return Routes(Routes.concat(batches).frame.sort("time", maintain_order=True)), incidents


class _World:
    """The paths and prefixes that some routes show."""

    def __init__(self, past: Routes, random: np.random.Generator) -> None:
        self.random = random
        plain = past.frame.filter(pl.col("kind") == "announce", pl.col("hops").str.contains(r"^\d+( \d+)+$"))
        self.paths = plain.select("source", "hops").unique().sort("source", "hops")
        self.paths = self.paths.with_columns(path=pl.col("hops").str.split(" "))
        claims = (
            plain.select("target", origin=pl.col("hops").str.extract(r"(\d+)$"))
            .unique()
            .sort("origin", "target")
        )
        self.claimed = set(claims["target"])
        self.prefixes: dict[str, list[str]] = dict(claims.group_by("origin").agg("target").iter_rows())
        self.origins = sorted(self.prefixes)
        places = self.paths.with_row_index("row").select(
            "row", "path", place=pl.int_ranges(pl.col("path").list.len())
        )
        self.places = places.explode("path", "place").sort("path", "place", "row")

    def incident(self, kind: str, taken: set[str]) -> tuple[str, _Offers]:
        """A culprit, and the false routes that peers take from it."""
        for _ in range(_TRIES * bool(self.origins)):
            culprit, victim = self._any(self.origins), self._any(self.origins)
            if culprit != victim and culprit not in taken:
                offers = self._leak(culprit) if kind == "leak" else self._hijack(kind, culprit, victim)
                if offers := {key: path for key, path in offers.items() if len(set(path)) == len(path)}:
                    return culprit, offers
        raise InputError(
            f"These routes show too few ASes and paths to plant another incident of kind {kind}."
        )

    def _hijack(self, kind: str, culprit: str, victim: str) -> _Offers:
        prefix, ways = self._any(self.prefixes[victim]), self._ways(culprit)
        if kind == "subprefix":
            block = ip_network(prefix)
            # Longer prefixes than these are filtered by most networks.
            if block.prefixlen >= (24 if block.version == 4 else 48):
                return {}
            part = str(self._any(list(block.subnets())))
            return {} if part in self.claimed else {(peer, part): way for peer, way in ways.items()}
        usual, tail = self._ways(victim), [victim] * (kind == "forged")
        return {
            (peer, prefix): way + tail
            for peer, way in ways.items()
            if len(way + tail) <= len(usual.get(peer, ()))
        }

    def _leak(self, culprit: str) -> _Offers:
        upstreams = sorted({path[place - 1] for _, path, place in self._through(culprit) if place})
        if len(upstreams) < 2:
            return {}
        source, sink = self.random.permutation(upstreams)[:2].tolist()
        tails = [path[place:] for _, path, place in self._through(source)]
        ways, offers = self._ways(sink), {}
        for _ in range(self.random.integers(1, _MOST_LEAKED + 1)):
            tail = self._any(tails)
            prefix, usual = self._any(self.prefixes[tail[-1]]), self._ways(tail[-1])
            for peer, way in ways.items():
                path, own = [*way, culprit, *tail], usual.get(peer, [])
                if sink in own or len(path) <= len(own):
                    offers[peer, prefix] = path
        return offers

    def _ways(self, end: str) -> dict[str, _Path]:
        """Each peer's shortest way to an AS; failing that, to the nearest AS before it and on from there."""
        _, example, last = self._through(end, each_peer_once=True)[0]
        ways: dict[str, _Path] = {}
        for place in range(last, -1, -1):
            for peer, path, at in self._through(example[place], each_peer_once=True):
                ways.setdefault(peer, path[:at] + example[place : last + 1])
        return ways

    def _through(self, node: str, each_peer_once: bool = False) -> list[tuple[str, _Path, int]]:
        """The paths with an AS, each with its peer and the AS's place, those that reach it soonest first."""
        start, stop = (self.places["path"].search_sorted(node, side) for side in ("left", "right"))
        found = self.places[start:stop]
        rows = self.paths.select("source", "path")[found["row"]].with_columns(found["place"])
        return (rows.unique("source", keep="first", maintain_order=True) if each_peer_once else rows).rows()

    def _any(self, items: Sequence[Item]) -> Item:
        return items[int(self.random.integers(len(items)))]
