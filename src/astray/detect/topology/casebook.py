"""The open incidents of a series: what opens one, what adds to it, and what closes it."""

from dataclasses import dataclass, field, replace
from math import inf, log

import numpy as np

from astray.detect.event import Event
from astray.detect.topology.findings import Finding, findings
from astray.detect.topology.history import extent
from astray.detect.topology.incidents import Incident
from astray.detect.topology.rhythm import Precedent, Rhythm
from astray.detect.topology.scores import HINDSIGHT, Evidence, Scorer
from astray.detect.topology.steps import BEFORE, Difference, Moment, Size

FALSE_EVENTS = 0.1
"""A finding is an event if the series so far would hold fewer than this many as strong by chance."""
SHORTEST_SERIES = 10
NEAR_MISS = 2.5
"""A smaller surprise than an event's, in nats, that is enough to show a rhythm."""
PATIENCE = 30
"""An event that is not undone within this many snapshots is a shift."""
LONGEST = 300
MOST_OPEN = 64


@dataclass(eq=False)
class Turn:
    """One step on its way through the casebook, and what comes of it."""

    difference: Difference
    scorer: Scorer
    earlier: Size
    """The size of the snapshot before `previous`."""
    previous: Moment
    moment: Moment
    undone: list[Incident] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    routine: list[str | None] = field(default_factory=list)
    """The ids of earlier events that have now proved to be a part of the daily or weekly rhythm."""

    @property
    def threshold(self) -> float:
        """The least surprise of an event, in nats."""
        return log(max(self.scorer.steps, SHORTEST_SERIES) / FALSE_EVENTS)

    def score(self, surprise: float) -> float:
        """A surprise on the scale of `Event.score`."""
        return (surprise - self.threshold - log(FALSE_EVENTS)) / log(10)


@dataclass(eq=False)
class Casebook:
    """Turns the evidence of each step into events that open and close."""

    incidents: list[Incident] = field(default_factory=list)
    rhythm: Rhythm = field(default_factory=Rhythm)
    first: Incident | None = None
    """The first step as a whole, until hindsight shows whether it was an event."""

    def take(self, turn: Turn, evidence: Evidence | None) -> None:
        """Fill in the turn's events."""
        for incident in filter(None, [*self.incidents, self.first]):
            incident.follow(turn.difference, turn.moment)
        self._look_back(turn)
        turn.undone = [incident for incident in self.incidents if incident.is_undone(turn.scorer.unit)]
        if evidence:
            self._bounces(turn, evidence)
            self._alarms(turn, evidence)
            if turn.scorer.steps == 1 and evidence.departure.amounts.any():
                self._suspect(turn, evidence)
        self._close(turn)

    def finish(self) -> list[Event]:
        """Close all that is open."""
        incidents, self.incidents, self.first = self.incidents, [], None
        return [
            incident.event("shift" if incident.moments[-1].number > incident.alarmed else "change", "closed")
            for incident in incidents
            if not incident.routine
        ]

    def _suspect(self, turn: Turn, evidence: Evidence) -> None:
        finding = findings(
            turn.difference, [replace(evidence.departure, whole=inf)], turn.threshold, turn.scorer.unit
        )
        if finding and finding[0].whole and not any(incident.finding.whole for incident in self.incidents):
            self.first = Incident.of(replace(finding[0], surprise=0.0), 0.0, turn.previous.size, turn.moment)
            self.first.is_undone(turn.scorer.unit)

    def _look_back(self, turn: Turn) -> None:
        if (first := self.first) is None:
            return
        if (surprise := turn.scorer.hindsight()) >= turn.threshold:
            first.score, self.first = turn.score(surprise), None
            self._open(turn, first)
        elif len(first.moments) >= HINDSIGHT or first.is_undone(turn.scorer.unit):
            self.first = None

    def _alarms(self, turn: Turn, evidence: Evidence) -> None:
        """Open or extend incidents with what this step holds."""
        departure, flood = evidence.departure, evidence.flood
        if max(departure.top, flood.top) < turn.threshold:
            if max(departure.whole, flood.whole) > NEAR_MISS:
                size = extent(turn.difference.weights, turn.scorer.unit)
                turn.routine += self.rhythm.repeated(Precedent(None, turn.moment, "", size))
            return
        # A flood that holds opens nothing, but is not over just because it now comes over other links.
        flooded = turn.difference.names(flood.leaders[flood.surprises >= turn.threshold])
        turn.undone = [incident for incident in turn.undone if incident.finding.subject not in flooded]
        verdicts = [departure, replace(flood, surprises=np.where(evidence.rising, flood.surprises, -inf))]
        if any(incident.finding.whole for incident in turn.undone):
            # A recovery also brings all that changed in the meantime.
            verdicts = [replace(verdict, whole=-inf) for verdict in verdicts]
        for finding in findings(turn.difference, verdicts, turn.threshold, turn.scorer.unit):
            self._file(turn, finding, by_volume=finding.whole and flood.whole >= turn.threshold)

    def _file(self, turn: Turn, finding: Finding, by_volume: bool) -> None:
        ongoing = (incident for incident in self.incidents if incident.alarmed == turn.previous.number)
        incident = next((incident for incident in ongoing if incident.concerns(finding)), None)
        if incident:
            incident.extend(finding, turn.score(finding.surprise))
            turn.undone = [other for other in turn.undone if other is not incident]
        else:
            incident = Incident.of(finding, turn.score(finding.surprise), turn.previous.size, turn.moment)
            incident.by_volume = by_volume
            self._open(turn, incident)
        incident.is_undone(turn.scorer.unit)

    def _bounces(self, turn: Turn, evidence: Evidence) -> None:
        """Spikes of the last snapshot that only their undoing gives away. Known ones gain in score."""
        if evidence.bounce.top < turn.threshold:
            return
        weights = np.stack([evidence.moves.earlier, turn.difference.weights[BEFORE]])
        then = replace(turn.difference, weights=weights)
        recent = [incident for incident in self.incidents if incident.alarmed == turn.previous.number]
        for finding in findings(then, [evidence.bounce], turn.threshold, turn.scorer.unit):
            known = [
                one for one in recent if one.concerns(finding) or (one.finding.whole and one in turn.undone)
            ]
            if not known:
                incident = Incident.of(finding, turn.score(finding.surprise), turn.earlier, turn.previous)
                self._open(turn, incident)
                incident.moments.append(turn.moment)
                turn.undone.append(incident)
            elif known[0] in turn.undone:
                known[0].score = max(known[0].score, turn.score(finding.surprise))

    def _open(self, turn: Turn, incident: Incident) -> None:
        repeated = self.rhythm.repeated(incident.precedent)
        turn.routine += repeated
        incident.routine = bool(repeated)
        self.incidents.append(incident)
        if not repeated:
            turn.events.append(incident.event("change", "open"))

    def _close(self, turn: Turn) -> None:
        kept = []
        for place, incident in enumerate(self.incidents, -len(self.incidents)):
            lasting = turn.moment.number - incident.alarmed >= PATIENCE or len(incident.moments) > LONGEST
            if incident not in turn.undone and not lasting and place >= -MOST_OPEN:
                kept.append(incident)
            elif not incident.routine:
                turn.events.append(incident.event("spike" if incident in turn.undone else "shift", "closed"))
        self.incidents = kept
