"""A small synthetic Internet, as a route collector hears it: a table dump, then updates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from heapq import heappop, heappush

import numpy as np
import polars as pl

from astray.data.routes import SCHEMA, Routes
from astray.errors import InputError
from astray.simulate.hijacks import KINDS, Incident, plant

__all__ = ["KINDS", "Incident", "Internet", "plant"]

START = datetime(2024, 5, 1, tzinfo=UTC)
MOST_ASES = 20_000
_CORE = 4
_FIRST_AS = 64512
_Link = tuple[int, int]
_Row = tuple[datetime, str, str, str, str, int, bool]
_COLUMNS = pl.Schema(
    {name: SCHEMA[name] for name in ("time", "source", "target", "hops", "kind", "family", "rib")}
)


@dataclass(frozen=True, eq=False)
class Internet:
    """A core of four ASes, regional carriers and stubs, which prefer customers' routes and then short ones.

    >>> internet = Internet.simulate(ases=30, peers=3)
    >>> internet.table().frame["source"].n_unique()
    3
    """

    providers: list[list[int]]
    """The providers of each AS. Those of the core have none, and peer with each other."""
    prefixes: list[list[str]]
    peers: list[int]
    """The ASes that feed the collector."""

    @classmethod
    def simulate(cls, ases: int = 300, peers: int = 12, random_state: int = 0) -> Internet:
        """One in eight ASes is a carrier. Some stubs use a part of their provider's addresses."""
        if not 20 <= ases <= MOST_ASES or not 1 <= peers <= ases:
            raise InputError(
                f"A simulated Internet has 20 to {MOST_ASES:,} ASes, and from 1 to as many peers."
            )
        random, carriers = np.random.default_rng(random_state), _CORE + ases // 8
        providers: list[list[int]] = [[] for _ in range(_CORE)]
        for node in range(_CORE, ases):
            choices = np.arange(_CORE) if node < carriers else np.arange(_CORE, carriers)
            providers.append(sorted(random.choice(choices, random.integers(1, 3), replace=False).tolist()))
        blocks = [
            f"{1 + block // 256}.{block % 256}" for block in random.permutation(100 * 256)[:ases].tolist()
        ]
        prefixes = [[f"{block}.0.0/{16 if node < carriers else 20}"] for node, block in enumerate(blocks)]
        for node in range(ases):
            if node % 4 == 0:
                prefixes[node].append(f"2001:{0x1000 + node:x}::/32")
            if carriers <= node < carriers + 256 and node % 5 == 0:
                prefixes[node].append(f"{blocks[providers[node][0]]}.{node - carriers}.0/24")
        return cls(providers, prefixes, random.permutation(max(carriers, peers))[:peers].tolist())

    def table(self, time: datetime = START) -> Routes:
        """Every peer's route to every prefix."""
        customers, origins = self._customers(), range(len(self.providers))
        tables = (self._rows(time, origin, self._paths(origin, customers), rib=True) for origin in origins)
        return _routes([row for rows in tables for row in rows])

    def updates(
        self, hours: float = 6, failures: int = 100, start: datetime = START, random_state: int = 0
    ) -> Routes:
        """What the peers send as an AS loses a provider for some minutes, again and again."""
        random, customers = np.random.default_rng(random_state), self._customers()
        rows: list[_Row] = []
        for second in np.sort(random.uniform(1, hours * 3600, failures)).tolist():
            origin = int(random.integers(_CORE, len(self.providers)))
            usual = self._paths(origin, customers)
            around = self._paths(origin, customers, (origin, int(random.choice(self.providers[origin]))))
            moved = [peer for peer in self.peers if usual[peer] != around[peer]]
            for delay, paths in (0, around), (random.uniform(60, 600), usual):
                time = start + timedelta(seconds=round(second + delay))
                rows += self._rows(time, origin, {peer: paths[peer] for peer in moved})
        return _routes(sorted(rows, key=lambda row: row[0]))

    def _customers(self) -> list[list[int]]:
        customers: list[list[int]] = [[] for _ in self.providers]
        for node, providers in enumerate(self.providers):
            for provider in providers:
                customers[provider].append(node)
        return customers

    def _paths(
        self, origin: int, customers: list[list[int]], down: _Link | None = None
    ) -> dict[int, list[int]]:
        """Each peer's path: up through providers, across the core at most once, and down. Empty if none."""
        best: dict[int, list[int]] = {}
        offers = [(0, 1, [origin])]
        while offers:
            leg, length, path = heappop(offers)
            if (node := path[0]) in best:
                continue
            best[node] = path
            up = [(0, other) for other in self.providers[node] if leg == 0 and (node, other) != down]
            across = [(1, other) for other in range(_CORE) if leg == 0 and node < _CORE]
            below = [(2, other) for other in customers[node] if customers[other] or other in self.peers]
            for next_leg, other in up + across + below:
                heappush(offers, (next_leg, length + 1, [other, *path]))
        return {peer: best.get(peer, []) for peer in self.peers}

    def _rows(
        self, time: datetime, origin: int, paths: dict[int, list[int]], rib: bool = False
    ) -> Iterator[_Row]:
        for peer, path in paths.items():
            hops, kind = " ".join(str(_FIRST_AS + node) for node in path), "announce" if path else "withdraw"
            for prefix in self.prefixes[origin]:
                yield (
                    time,
                    f"10.0.{peer // 250}.{1 + peer % 250}",
                    prefix,
                    hops,
                    kind,
                    6 if ":" in prefix else 4,
                    rib,
                )


def _routes(rows: list[_Row]) -> Routes:
    return Routes.from_columns(pl.DataFrame(rows, _COLUMNS, orient="row"))
