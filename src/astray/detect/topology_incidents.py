"""Findings over time: an incident opens as a change, and ends as a spike if it is undone, else as a shift."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from math import log

import numpy as np

from astray.data.snapshot import Snapshot
from astray.detect.event import Event, event_id, iso
from astray.detect.graph_steps import AFTER, BEFORE, Difference, Size
from astray.detect.topology_findings import CULPRITS, WATCHED, Finding
from astray.detect.topology_history import levels
from astray.detect.topology_words import sentence

UNDONE = 0.35
"""An incident is over once no more than this share of it is left."""


@dataclass(frozen=True)
class Moment:
    """A snapshot without its graph."""

    number: int
    name: str
    start: datetime | None
    end: datetime | None
    size: Size

    @classmethod
    def of(cls, number: int, snapshot: Snapshot, size: Size) -> Moment:
        """The moment of the series' `number`th snapshot, from 0."""
        return cls(number, snapshot.name, snapshot.start, snapshot.end, size)


@dataclass(eq=False)
class Incident:
    """An event while it is open."""

    id: str
    finding: Finding
    """The largest of its findings."""
    culprits: list[str]
    score: float
    before: Size
    moments: list[Moment]
    """The snapshots since it opened."""
    alarmed: int
    """The number of the last snapshot that added to it."""
    links: np.ndarray
    weights: np.ndarray
    """The weights of the watched `links` before it opened, and now."""
    peak: float = 0.0
    by_volume: bool = False
    """True where the total weight, and not the links, tells whether it is over."""
    routine: bool = False
    """True for a part of the daily or weekly rhythm, which is followed but never told."""

    @classmethod
    def of(cls, finding: Finding, score: float, before: Size, moment: Moment) -> Incident:
        """The incident that a finding opens."""
        subject = "" if finding.whole else finding.culprits[0]
        name = event_id("topology", iso(moment.start) or moment.name, subject)
        weights = finding.weights.copy()
        return cls(
            name, finding, finding.culprits, score, before, [moment], moment.number, finding.links, weights
        )

    def concerns(self, finding: Finding) -> bool:
        """Whether the finding is about the same nodes."""
        if finding.whole or self.finding.whole:
            return finding.whole == self.finding.whole
        return finding.culprits[0] in self.culprits

    def follow(self, difference: Difference, moment: Moment) -> None:
        """Take in the next snapshot."""
        self.moments.append(moment)
        places = np.searchsorted(self.links, difference.links).clip(max=len(self.links) - 1)
        watched = self.links[places] == difference.links
        self.weights[AFTER, places[watched]] = difference.weights[AFTER, watched]

    def extend(self, finding: Finding, score: float) -> None:
        """Add a finding of the latest snapshot."""
        self.alarmed, self.score = self.moments[-1].number, max(self.score, score)
        if finding.amount > self.finding.amount:
            self.finding, self.culprits = finding, finding.culprits + self.culprits
        self.culprits = list(dict.fromkeys(self.culprits + finding.culprits))[:CULPRITS]
        if len(self.links) < 4 * WATCHED:
            self.links, first = np.unique(np.append(self.links, finding.links), return_index=True)
            self.weights = np.hstack([self.weights, finding.weights])[:, first]

    def is_undone(self, unit: float) -> bool:
        """Whether little is left of the furthest that it went."""
        if self.by_volume:
            left = abs(log((self.moments[-1].size.weight + unit) / (self.before.weight + unit)))
        else:
            now = levels(self.weights, unit)
            left = float(((now[AFTER] - now[BEFORE]) ** 2).sum())
        self.peak = max(self.peak, left)
        return left <= UNDONE * self.peak

    def event(self, kind: str, status: str) -> Event:
        """The event as it stands. A spike spans all but the snapshot that ended it; the others, their alarms."""
        last = self.moments[-1].number - 1 if kind == "spike" else self.alarmed
        span = [moment for moment in self.moments if moment.number <= last]
        found = self.finding
        return Event(
            id=self.id,
            kind=kind,
            start=iso(span[0].start) or span[0].name,
            end=iso(span[-1].end or span[-1].start) or span[-1].name,
            score=round(self.score, 3),
            culprits=self.culprits,
            summary=sentence(found, self.before, [moment.size for moment in span], kind),
            status=status,
            snapshot=span[0].name,
            snapshots=[moment.name for moment in span],
            gained=found.gained,
            lost=found.lost,
            links_gained=found.counts[0],
            links_lost=found.counts[1],
        )


@dataclass(frozen=True)
class Precedent:
    """An incident that a later one may repeat."""

    id: str
    moment: Moment
    subject: str
    amount: float


@dataclass(eq=False)
class Rhythm:
    """Recent incidents, to tell those that come at the same time of day or week."""

    recent: list[Precedent] = field(default_factory=list)

    def repeated(self, incident: Incident) -> list[str]:
        """The ids of the two or more earlier incidents that this new one repeats, or none."""
        found, moment = incident.finding, incident.moments[0]
        subject = "" if found.whole else found.culprits[0]
        alike = [
            earlier.id
            for earlier in self.recent
            if earlier.subject == subject
            and found.amount / 3 < earlier.amount < 3 * found.amount
            and _in_phase(earlier.moment, moment)
        ]
        self.recent = [*self.recent[-255:], Precedent(incident.id, moment, subject, found.amount)]
        return alike if len(alike) >= 2 else []


def _in_phase(earlier: Moment, later: Moment) -> bool:
    """Whether they are whole days apart within a week, or whole weeks within four, and not simply close."""
    steps = later.number - earlier.number
    if earlier.start is None or later.start is None:
        return steps in (7, 14, 21) or (steps % 24 == 0 and 0 < steps <= 7 * 24)
    hours = (later.start - earlier.start).total_seconds() / 3600
    if steps < 4:
        return False
    return (hours % 168 == 0 and hours <= 4 * 168) or (
        hours % 24 == 0 and hours <= 168 and hours <= 6 * steps
    )
