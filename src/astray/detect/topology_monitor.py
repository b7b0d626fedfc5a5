"""Topology events, one snapshot at a time."""

from dataclasses import dataclass, field, replace
from math import inf, log

import numpy as np

from astray.data.snapshot import Snapshot
from astray.detect.event import Event
from astray.detect.graph_steps import AFTER, BEFORE, Difference, GraphSeries, Size, Step
from astray.detect.topology_findings import Finding, findings
from astray.detect.topology_incidents import Incident, Moment, Rhythm
from astray.detect.topology_scores import Evidence, Scorer

FALSE_EVENTS = 0.05
"""A finding is an event if the series so far would hold fewer than this many as strong by chance."""
SHORTEST_SERIES = 10
PATIENCE = 30
"""An event that is not undone within this many snapshots is a shift."""
MOST_OPEN = 64
SHOWN_CULPRITS = 5


@dataclass(frozen=True)
class Reading:
    """What the monitor made of the latest snapshot."""

    moment: Moment
    entropy: float
    distance: float | None
    score: float
    culprits: list[str]
    routine: list[str]
    """The ids of earlier events that have now proved to be a part of the daily or weekly rhythm."""


@dataclass(eq=False)
class TopologyMonitor:
    """Finds spikes and shifts in a series of graphs. Its state is bounded, and `store.codec` can save it.

    `method`, `tolerance` and `random_state` are those of `distance`. They decide the entropy and distance of
    each `reading`, and have no part in the events.
    """

    method: str = "local"
    tolerance: float | None = None
    random_state: int = 0
    series: GraphSeries = field(default_factory=GraphSeries)
    scorer: Scorer = field(default_factory=Scorer)
    rhythm: Rhythm = field(default_factory=Rhythm)
    incidents: list[Incident] = field(default_factory=list)
    reading: Reading | None = None
    started: bool = False
    """Whether a full snapshot with links has been seen, to compare the next with."""
    earlier: Size = field(default_factory=Size)
    """The size of the snapshot before the latest."""

    def __post_init__(self) -> None:
        if self.reading is None:
            self.series = GraphSeries(self.method, self.tolerance, self.random_state)

    def feed(self, snapshot: Snapshot) -> list[Event]:
        """The events that this snapshot opens, as `change`, and those that it closes, as `spike` or `shift`."""
        step, previous = self.series.advance(snapshot), self.reading
        moment = Moment.of(previous.moment.number + 1 if previous else 0, snapshot, step.size)
        self.reading = Reading(moment, step.entropy, step.distance, 0.0, [], [])
        if not self.scorer.unit and step.size.edges:
            self.scorer.unit = float(np.median(np.abs(step.difference.weights[AFTER])))
        events = []
        if previous and self.started and not snapshot.partial:
            events = self._judge(snapshot, step, previous.moment, self.reading)
        self.started = not snapshot.partial and (self.started or step.size.edges > 0)
        self.earlier = previous.moment.size if previous else Size()
        return events

    def finish(self) -> list[Event]:
        """Close what is open at the end of the input: a `shift`, or a `change` if no snapshot has followed it."""
        incidents, self.incidents = self.incidents, []
        return [
            incident.event("shift" if incident.moments[-1].number > incident.alarmed else "change", "closed")
            for incident in incidents
            if not incident.routine
        ]

    def _judge(self, snapshot: Snapshot, step: Step, previous: Moment, reading: Reading) -> list[Event]:
        difference = step.difference
        excused = np.zeros(len(difference.links), np.bool_)
        if snapshot.excused is not None and len(snapshot.excused):
            excused = np.isin(difference.links, snapshot.excused)
        evidence = self.scorer.score(difference, excused, previous.size, step.size, not snapshot.change)
        for incident in self.incidents:
            incident.follow(difference, reading.moment)
        undone = [incident for incident in self.incidents if incident.is_undone(self.scorer.unit)]
        events = []
        if evidence:
            self.reading = replace(reading, score=evidence.score, culprits=_culprits(difference, evidence))
            events += self._bounces(difference, evidence, undone, previous, reading)
            events += self._alarms(difference, evidence, undone, previous, reading)
        return events + self._close(undone, reading.moment)

    @property
    def _threshold(self) -> float:
        return log(max(self.scorer.steps, SHORTEST_SERIES) / FALSE_EVENTS)

    def _score(self, finding: Finding) -> float:
        return (finding.surprise - self._threshold - log(FALSE_EVENTS)) / log(10)

    def _alarms(
        self,
        difference: Difference,
        evidence: Evidence,
        undone: list[Incident],
        previous: Moment,
        reading: Reading,
    ) -> list[Event]:
        """Open or extend incidents with what this step holds. One that goes on is taken out of `undone`."""
        departure, flood, threshold = evidence.departure, evidence.flood, self._threshold
        if max(departure.top, flood.top) < threshold:
            return []
        high = difference.names(flood.leaders[flood.surprises >= threshold])
        undone[:] = [
            incident for incident in undone if incident.finding.whole or incident.culprits[0] not in high
        ]
        verdicts = [departure, replace(flood, surprises=np.where(evidence.rising, flood.surprises, -inf))]
        if any(incident.finding.whole for incident in undone):
            # A recovery also brings all that changed in the meantime.
            verdicts = [replace(verdict, whole=-inf) for verdict in verdicts]
        events = []
        for finding in findings(difference, verdicts, threshold):
            ongoing = (incident for incident in self.incidents if incident.alarmed >= previous.number)
            incident = next((incident for incident in ongoing if incident.concerns(finding)), None)
            if incident:
                incident.extend(finding, self._score(finding))
                undone[:] = [other for other in undone if other is not incident]
            else:
                incident = Incident.of(finding, self._score(finding), previous.size, reading.moment)
                incident.by_volume = finding.whole and flood.whole >= threshold
                events += self._open(incident, reading)
            incident.is_undone(self.scorer.unit)
        return events

    def _bounces(
        self,
        difference: Difference,
        evidence: Evidence,
        undone: list[Incident],
        previous: Moment,
        reading: Reading,
    ) -> list[Event]:
        """Spikes of the last snapshot that only their undoing gives away. Known ones gain in score."""
        if evidence.bounce.top < self._threshold:
            return []
        then = replace(difference, weights=np.stack([evidence.moves.earlier, difference.weights[BEFORE]]))
        events = []
        for finding in findings(then, [evidence.bounce], self._threshold):
            recent = [incident for incident in self.incidents if incident.alarmed == previous.number]
            known = [one for one in recent if one.concerns(finding) or (one.finding.whole and one in undone)]
            if known and known[0] in undone:
                known[0].score = max(known[0].score, self._score(finding))
            elif not known:
                incident = Incident.of(finding, self._score(finding), self.earlier, previous)
                events += self._open(incident, reading)
                incident.moments.append(reading.moment)
                undone.append(incident)
        return events

    def _open(self, incident: Incident, reading: Reading) -> list[Event]:
        repeated = self.rhythm.repeated(incident)
        reading.routine.extend(repeated)
        incident.routine = bool(repeated)
        self.incidents.append(incident)
        return [] if repeated else [incident.event("change", "open")]

    def _close(self, undone: list[Incident], moment: Moment) -> list[Event]:
        events, kept = [], []
        for place, incident in enumerate(self.incidents, -len(self.incidents)):
            lasting = moment.number - incident.alarmed >= PATIENCE or len(incident.moments) > 10 * PATIENCE
            if incident not in undone and not lasting and place >= -MOST_OPEN:
                kept.append(incident)
            elif not incident.routine:
                events.append(incident.event("spike" if incident in undone else "shift", "closed"))
        self.incidents = kept
        return events


def _culprits(difference: Difference, evidence: Evidence) -> list[str]:
    """The nodes that stand out most in a step, however little."""
    verdict = max(evidence.departure, evidence.flood, key=lambda verdict: verdict.surprises.max(initial=-inf))
    leaders = verdict.leaders[verdict.beyond[verdict.leaders] > 0]
    return difference.names(leaders[:SHOWN_CULPRITS])
