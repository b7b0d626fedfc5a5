"""Flagged routes that share a culprit and are close in time, gathered into events."""

import heapq
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from astray.detect.event import Event, event_id, iso
from astray.detect.route_incident import Incident

# An event closes after this many seconds without a route, or this many measurement periods if that is longer.
QUIET_SECONDS = 3600.0
QUIET_PERIODS = 3
# Past this many open events, the one that would expire first is closed.
MOST_OPEN = 10_000
# A route joins an event through its first few culprits, and an event answers to this many.
_LEADS, _MOST_LEADS = 3, 64
# Events without times expire after every time there can be, in the order of their last routes.
_NEVER = 1e15


@dataclass
class Builder:
    """The `EventBuilder` for traces and sets. A route that blames no router belongs to no event."""

    incidents: dict[str, Incident] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)
    """The open event that answers to each lead."""
    expiries: list[tuple[float, str]] = field(default_factory=list)
    """A heap with an entry for each open event, which may be earlier than its expiry."""
    queue: list[Event] = field(default_factory=list)
    untimed: int = 0

    def feed(self, model: Any, rows: pl.DataFrame) -> pl.Series:
        """Take flagged routes in order of time, and give the id of each one's event, or null."""
        return pl.Series("event", [self._take(row) for row in rows.iter_rows(named=True)], pl.String)

    def advance(self, now: datetime | None) -> list[Event]:
        """The openings and closings since the last call, in the order they happened. None closes all."""
        self._expire(now.timestamp() if now else float("inf"))
        events, self.queue = self.queue, []
        return events

    def _take(self, row: dict[str, Any]) -> str | None:
        if row["time"]:
            self._expire(row["time"].timestamp())
        if not row["culprits"]:
            return None
        leads = _leads(row)
        known = next((self.owners[lead] for lead in leads if lead in self.owners), None)
        incident = self.incidents[known] if known else self._open(row)
        incident.add(row)
        incident.expiry = max(incident.expiry, self._expiry(row))
        for lead in leads:
            if lead not in self.owners and len(incident.leads) < _MOST_LEADS:
                self.owners[lead] = incident.id
                incident.leads.append(lead)
        if not known:
            heapq.heappush(self.expiries, (incident.expiry, incident.id))
            self.queue.append(incident.event("open"))
        return incident.id

    def _open(self, row: dict[str, Any]) -> Incident:
        while len(self.incidents) >= MOST_OPEN:
            self._review_first()
        when = iso(row["time"]) or self.untimed
        name = event_id("route", when, row["source"], row["target"], row["hops"], row["culprits"][0])
        return self.incidents.setdefault(name, Incident(name, ordered=row["kind"] != "set"))

    def _expiry(self, row: dict[str, Any]) -> float:
        if row["time"]:
            return float(
                row["time"].timestamp() + max(QUIET_SECONDS, QUIET_PERIODS * (row.get("_period") or 0))
            )
        self.untimed += 1
        return _NEVER + self.untimed

    def _expire(self, now: float) -> None:
        while self.expiries and self.expiries[0][0] < now:
            self._review_first()

    def _review_first(self) -> None:
        """Close the event at the top of the heap, or put it back if a later route has prolonged it."""
        expiry, name = heapq.heappop(self.expiries)
        incident = self.incidents[name]
        if incident.expiry > expiry:
            heapq.heappush(self.expiries, (incident.expiry, name))
            return
        for lead in self.incidents.pop(name).leads:
            del self.owners[lead]
        self.queue.append(incident.event("closed"))


def _leads(row: dict[str, Any]) -> list[str]:
    """What a route must share with an event to join it. Routes cut short also share the target they lost."""
    leads = [f"router {router}" for router in row["culprits"][:_LEADS]]
    if row.get("unexpected") == [] and row["target"]:
        leads.append(f"target {row['target']}")
    return leads
