"""Topology events, one snapshot at a time."""

from dataclasses import dataclass, field, replace

import numpy as np

from astray.data.snapshot import Snapshot
from astray.detect.event import Event
from astray.detect.topology.casebook import Casebook, Turn
from astray.detect.topology.scores import Evidence, Scorer
from astray.detect.topology.steps import AFTER, Difference, GraphSeries, Moment, Size

SHOWN_CULPRITS = 5


@dataclass(frozen=True)
class Reading:
    """What the monitor made of the latest snapshot."""

    moment: Moment
    entropy: float
    distance: float | None
    score: float = 0.0
    culprits: list[str] = field(default_factory=list)
    """The nodes that stand out most, however little."""
    routine: list[str | None] = field(default_factory=list)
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
    casebook: Casebook = field(default_factory=Casebook)
    reading: Reading | None = None
    started: bool = False
    """Whether a full snapshot with links has been seen, to compare the next with."""
    earlier: Size = field(default_factory=Size)
    """The size of the snapshot before the latest."""

    def __post_init__(self) -> None:
        if self.reading is None:
            self.series = GraphSeries(self.method, self.tolerance, self.random_state)

    def feed(self, snapshot: Snapshot) -> list[Event]:
        """The events that this snapshot opens, as `change`, and that it closes, as `spike` or `shift`."""
        step, previous = self.series.advance(snapshot), self.reading and self.reading.moment
        number = previous.number + 1 if previous else 0
        moment = Moment(number, snapshot.name, snapshot.start, snapshot.end, step.size)
        self.reading, events = Reading(moment, step.entropy, step.distance), []
        if step.size.edges and not self.scorer.steps and not self.started:
            weights = np.abs(step.difference.weights[AFTER])
            self.scorer.unit = float(np.median(weights[weights > 0])) if weights.any() else self.scorer.unit
        if previous and self.started and not snapshot.partial:
            turn = Turn(step.difference, self.scorer, self.earlier, previous, moment)
            self.reading, events = self._judge(turn, snapshot, self.reading), turn.events
        self.started = not snapshot.partial and (self.started or step.size.edges > 0)
        self.earlier = previous.size if previous else Size()
        return events

    def finish(self) -> list[Event]:
        """Close what is still open: as a `shift`, or as a `change` if no snapshot has followed it."""
        return self.casebook.finish()

    def _judge(self, turn: Turn, snapshot: Snapshot, reading: Reading) -> Reading:
        difference = turn.difference
        support = np.ones(len(difference.links))
        if snapshot.support is not None:
            keys, amounts = snapshot.support
            support = amounts[np.searchsorted(keys, difference.links)]
        evidence = self.scorer.score(
            difference, support, turn.previous.size, turn.moment.size, not snapshot.change
        )
        self.casebook.take(turn, evidence)
        if evidence is None:
            return reading
        return replace(
            reading, score=evidence.score, culprits=_leaders(difference, evidence), routine=turn.routine
        )


def _leaders(difference: Difference, evidence: Evidence) -> list[str]:
    if len(evidence.flood.leaders) and evidence.flood.leader > evidence.departure.leader:
        return difference.names(evidence.flood.leaders[:SHOWN_CULPRITS])
    leaders = evidence.departure.leaders
    return difference.names(leaders[evidence.departure.beyond[leaders] > 0][:SHOWN_CULPRITS])
