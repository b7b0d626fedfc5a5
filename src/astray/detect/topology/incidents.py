"""Findings over time: an incident opens as a change, and ends as a spike if it is undone, else as a shift."""

from __future__ import annotations

from dataclasses import dataclass
from math import log

import numpy as np

from astray.detect.event import Event, event_id, iso
from astray.detect.topology.findings import CULPRITS, WATCHED, Finding
from astray.detect.topology.history import extent
from astray.detect.topology.rhythm import Precedent
from astray.detect.topology.steps import AFTER, Difference, Moment, Size
from astray.detect.topology.words import sentence

UNDONE = 0.35
"""An incident is over once no more than this share of it is left."""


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
        name = event_id("topology", iso(moment.start) or moment.name, finding.subject)
        weights = finding.weights.copy()
        return cls(
            name, finding, finding.culprits, score, before, [moment], moment.number, finding.links, weights
        )

    @property
    def precedent(self) -> Precedent:
        """What later incidents are compared with, to find a rhythm."""
        return Precedent(self.id, self.moments[0], self.finding.subject, self.finding.extent)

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
        if finding.extent > self.finding.extent:
            self.finding, self.culprits = finding, finding.culprits + self.culprits
        self.culprits = list(dict.fromkeys(self.culprits + finding.culprits))[:CULPRITS]
        if len(self.links) < 4 * WATCHED:
            self.links, first = np.unique(np.append(self.links, finding.links), return_index=True)
            self.weights = np.hstack([self.weights, finding.weights])[:, first]

    def is_undone(self, unit: float) -> bool:
        """Whether little is left of the furthest that it went."""
        if self.by_volume:
            first, last = (self.moments[at].size.weight for at in (0, -1))
            left = log((last + unit) / (self.before.weight + unit)) * (
                1 if first > self.before.weight else -1
            )
        else:
            left = extent(self.weights, unit)
        self.peak = max(self.peak, left)
        return left <= UNDONE * self.peak

    def event(self, kind: str, status: str) -> Event:
        """The event so far. A spike spans all but the snapshot that ended it; other kinds, their alarms."""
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
