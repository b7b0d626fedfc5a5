"""Traceroute campaigns with known truth: load balancing, silent hops, times and round-trip times.

A route crosses its source's access network, the source's provider, one transit network and the target's
provider. Each network is a few hops, and each hop a few routers that share the load.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from astray.arrays import Ints
from astray.data.hops import SILENT
from astray.data.routes import TIME, Routes
from astray.simulate.anomalies import KINDS, Injected, inject

__all__ = ["KINDS", "Campaign", "Incident", "Injected", "demo_campaign", "inject"]

START = datetime(2024, 5, 1, tzinfo=UTC)
_ACCESS, _NETWORK = 2, 3
_HOPS = _ACCESS + 3 * _NETWORK + 1
# The share of the load that each router of a hop takes, for hops of one to three routers, accumulated.
_LOADS = np.array([[1, 1], [0.6, 1], [0.6, 0.95]])
_WIDEST = len(_LOADS)
_IPV4_ROUTERS = 1 << 16
_BATCH = 100_000


@dataclass(frozen=True)
class Campaign:
    """Every source traces every target once a round.

    >>> routes = Campaign(sources=2, targets=3, rounds=4).routes()
    >>> len(routes), routes.frame["time"].dt.hour().max()
    (24, 1)
    """

    sources: int = 12
    targets: int = 6
    rounds: int = 100
    networks: int = 24
    """Providers and transit networks, each of about six routers."""
    period: timedelta = timedelta(minutes=30)
    silent: float = 0.02
    """The chance that a hop does not answer. Some routers and some targets never do."""
    churn: float = 0.0
    """The chance that a hop is a router seen nowhere else, for no reason worth an alert."""
    random_state: int = 0

    def routes(self) -> Routes:
        """The whole campaign, in order of time."""
        return Routes.concat(self.batches())

    def batches(self) -> Iterator[Routes]:
        """The campaign in pieces of bounded size, in order of time."""
        random = np.random.default_rng(self.random_state)
        places = self.sources * _ACCESS + self.networks * _NETWORK + self.targets
        widths = random.choice(_WIDEST, places, p=[0.3, 0.4, 0.3])
        widths[: self.sources * _ACCESS] = widths[-self.targets :] = 0
        mute = random.random(places) < 0.03
        mute[-self.targets :] = np.arange(self.targets) % 5 == 4
        delays = random.gamma(2, 2.5, places)
        homes = random.integers(self.networks, size=self.sources + self.targets)
        names = _addresses(np.arange(places * _WIDEST), places * _WIDEST <= _IPV4_ROUTERS)
        streams = self.sources * self.targets
        for start in range(0, streams * self.rounds, _BATCH):
            rows = np.arange(start, min(start + _BATCH, streams * self.rounds))
            source, target = rows % self.sources, rows % streams // self.sources
            hops = self._places(source, target, homes)
            routers = hops * _WIDEST + (random.random(hops.shape)[..., None] > _LOADS[widths[hops]]).sum(
                axis=2
            )
            quiet = mute[hops] | (random.random(hops.shape) < self.silent)
            quiet[:, -1] = mute[hops[:, -1]]
            labels = names.gather(routers.ravel())
            new = np.flatnonzero((random.random(hops.shape) < self.churn) & (np.arange(_HOPS) < _HOPS - 1))
            labels.scatter(new, _addresses(len(names) + start * _HOPS + new, ipv4=False))
            labels.scatter(np.flatnonzero(quiet), SILENT)
            offsets = rows * (self.period / timedelta(seconds=1)) // streams
            address = names.gather(routers[:, -1])
            yield Routes.from_columns(
                {
                    "record": rows + 1,
                    "time": pl.Series(((START.timestamp() + offsets) * 1e6).astype(np.int64)).cast(TIME),
                    "source": pl.Series(1001 + source).cast(pl.String),
                    "target": address,
                    "hops": labels.reshape((-1, _HOPS)).arr.join(" "),
                    "address": address,
                    "rtt": (delays[hops].sum(axis=1) + random.exponential(1.5, len(rows))).round(3),
                    "reached": ~quiet[:, -1],
                },
                family=4 if len(names) <= _IPV4_ROUTERS else 6,
                protocol="icmp",
            )

    def _places(self, source: Ints, target: Ints, homes: Ints) -> Ints:
        """The hops of each route. The transit network depends on both providers, and is neither."""
        near, far = homes[source], homes[self.sources + target]
        far = np.where(far == near, (far + 1) % self.networks, far)
        transit = (near * 7 + far * 13 + 3) % max(3, self.networks // 4)
        for _ in range(2):
            transit = np.where((transit == near) | (transit == far), (transit + 1) % self.networks, transit)
        first = self.sources * _ACCESS
        return np.column_stack(
            [
                source[:, None] * _ACCESS + np.arange(_ACCESS),
                *(
                    first + network[:, None] * _NETWORK + np.arange(_NETWORK)
                    for network in (near, transit, far)
                ),
                first + self.networks * _NETWORK + target,
            ]
        )


@dataclass(frozen=True)
class Incident:
    """A planted incident: `detour` or `wrong ending`, from its first route to its last."""

    kind: str
    start: datetime
    end: datetime
    culprits: list[str]
    sources: list[str]
    target: str


def demo_campaign(random_state: int = 0) -> tuple[Routes, list[Incident]]:
    """Four days of twelve probes and six targets, with a detour and a wrong ending that last for hours.

    >>> [incident.kind for incident in demo_campaign()[1]]
    ['detour', 'wrong ending']
    """
    frame = Campaign(rounds=192, random_state=random_state).routes().frame
    targets = frame["target"].unique(maintain_order=True)
    probes = frame["source"].unique(maintain_order=True).to_list()
    hops = pl.col("hops").str.split(" ")
    detour, ending = (
        ["203.0.113.9", "203.0.113.41", "203.0.113.77"],
        ["192.0.2.65", "192.0.2.130", "192.0.2.201"],
    )
    plans = [
        ("detour", 33, 5, probes[:7], targets[1], detour, hops.list.slice(8), 85.0),
        ("wrong ending", 70, 3, probes[4:], targets[3], ending, hops.list.head(0), -12.0),
    ]
    incidents = []
    for kind, hour, hours, sources, target, culprits, rest, delay in plans:
        start = START + timedelta(hours=hour)
        during = pl.col("time").is_between(start, start + timedelta(hours=hours), "left")
        hit = during & pl.col("source").is_in(sources) & (pl.col("target") == target)
        changed = {
            "hops": pl.concat_list(hops.list.head(6), pl.lit(culprits), rest).list.join(" "),
            "rtt": (pl.col("rtt") + delay).clip(5),
            "reached": pl.lit(kind == "detour"),
        }
        frame = frame.with_columns(
            pl.when(hit).then(new).otherwise(name).alias(name) for name, new in changed.items()
        )
        times = frame.filter(hit)["time"]
        incidents.append(Incident(kind, times[0], times[-1], culprits, sources, target))
    return Routes.from_columns(frame), incidents


def _addresses(numbers: Ints, ipv4: bool) -> pl.Series:
    """Addresses set aside for benchmarks (198.18.0.0/16) or for documentation (2001:db8::/32)."""
    number = pl.lit(pl.Series(numbers))
    if ipv4:
        return pl.select(pl.format("198.18.{}.{}", number // 256, number % 256)).to_series()
    # Decimal digits are hexadecimal ones too, and with no group of 0 the spelling is canonical.
    groups = (number // 9999**power % 9999 + 1 for power in (2, 1, 0))
    return pl.select(pl.format("2001:db8::{}:{}:{}", *groups)).to_series()
