"""An event: the unit that an operator reads, of routes or of topology."""

from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec

from astray.data.windows import window_name

ROUTE_KINDS = ("route", "origin", "path")
TOPOLOGY_KINDS = ("spike", "shift", "change")


class Event(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One entry of `events.json`, where a field that does not apply is left out. Also `event["kind"]`."""

    id: str
    kind: str
    start: str | None
    """ISO 8601 UTC; a snapshot's name where the input has no times; else None."""
    end: str | None
    score: float
    """Minus log10 of how many events this strong the input would hold by chance. One scale for all kinds."""
    culprits: list[str]
    """Routers, ASes or nodes, the most responsible first."""
    summary: str
    status: str | None = None
    """`open` or `closed`, while events are being built or watched."""
    related: list[str] | None = None
    """The ids of events of the other sort with the same culprit at the same time."""
    culprit_as: dict[str, str] | None = None

    routes: int | None = None
    sources: list[str] | None = None
    """The witnesses."""
    targets: list[str] | None = None
    usual_paths: list[str] | None = None
    """Examples as `hops` strings, each the counterpart of the observed path in the same place, or empty."""
    observed_paths: list[str] | None = None
    unexpected: list[str] | None = None
    missing: list[str] | None = None
    rtt_before: float | None = None
    rtt_during: float | None = None
    reached: bool | None = None
    origins: list[tuple[str, str]] | None = None
    """BGP: each prefix with the origin that announced it."""
    owners: list[tuple[str, str]] | None = None
    """BGP: each usual covering prefix with its usual origin."""

    snapshot: str | None = None
    snapshots: list[str] | None = None
    gained: list[tuple[str, str]] | None = None
    """Examples of links, the culprit first."""
    lost: list[tuple[str, str]] | None = None
    links_gained: int | None = None
    links_lost: int | None = None

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def to_dict(self) -> dict[str, Any]:
        """The event as it stands in `events.json`."""
        return dict(msgspec.to_builtins(self))


def event_id(*opening: object) -> str:
    """An id from facts known when the event opens (never file names or row numbers), so stable between runs.

    >>> len(event_id("route", "2024-05-01T10:00:00Z", "192.0.2.1"))
    12
    """
    return blake2b("\0".join(map(str, opening)).encode(), digest_size=6).hexdigest()


def iso(time: datetime | None) -> str | None:
    """A time as events and snapshots spell it.

    >>> iso(datetime.fromisoformat("2008-02-24 19:47:57.5+01:00"))
    '2008-02-24T18:47:57Z'
    """
    return window_name(time.replace(microsecond=0)) if time else None


def by_severity(events: list[Event]) -> list[Event]:
    """The most severe first; ties follow time and id."""
    return sorted(events, key=lambda event: (-event.score, event.start or "", event.id))
