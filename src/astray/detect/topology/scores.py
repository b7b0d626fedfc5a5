"""The evidence in each step of a series, and its score."""

from dataclasses import dataclass, field
from math import exp, expm1, inf, log

from astray.arrays import Floats, Mask
from astray.detect.topology.history import BOUNCE, DEPARTURE, MEMORY, LinkHistory, Moves, NodeHistory
from astray.detect.topology.statistics import Churn, Scene, Verdict, Volume
from astray.detect.topology.steps import Difference, Size

STILL, TRAFFIC = 0.05, 0.4
"""The turnovers up to which a series is all topology, and from which it is all traffic."""
HINDSIGHT = 5
"""The first step has no past, so as a whole it is held against the steps that follow, up to this one."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """All the tests of one step."""

    moves: Moves
    departure: Verdict
    bounce: Verdict
    flood: Verdict
    """Nodes far above their usual volume; as a whole, a jump or fall of the total weight."""
    rising: Mask
    """Which of the flood's leaders got there in this step."""
    excess: float
    """The logarithm of how many times its usual volume the first of them has."""
    traffic: float
    """From 0, for a series whose links mostly stay as they are, to nearly 1 for one where few do."""

    @property
    def score(self) -> float:
        """Minus log10 of the chance that an ordinary step holds something this strong.

        The tests share that chance: traffic is judged mostly by its nodes' volume, and topology by its links.
        Volume is ranked here by Zipf's law, under which r times the usual has a chance of 1/r. Its own
        history decides the events, but would rank a flood lower for coming after many others.
        """
        links = max(self.departure.top, self.flood.whole) + log(1 - self.traffic)
        surprise = max(links, self.excess + log(max(self.traffic, 1e-9)), -6.0)
        return (surprise if surprise > 30 else -log(-expm1(-exp(-surprise)))) / log(10)


@dataclass(eq=False)
class Scorer:
    """The history of a series. `store.codec` can save it."""

    unit: float = 0.0
    """The median weight of the first links."""
    steps: int = 0
    links: LinkHistory = field(default_factory=LinkHistory)
    nodes: NodeHistory = field(default_factory=NodeHistory)
    departure: Churn = field(default_factory=lambda: Churn(DEPARTURE))
    bounce: Churn = field(default_factory=lambda: Churn(BOUNCE))
    volume: Volume = field(default_factory=Volume)
    turnover: float = 0.0
    """The mean share of links that a step replaces or gives another weight."""
    first_totals: list[float] = field(default_factory=list)

    def score(
        self, difference: Difference, support: Floats, before: Size, after: Size, whole: bool
    ) -> Evidence | None:
        """The evidence in a step, if there is any. `whole` is false for a stream of changes."""
        if not (before.edges or after.edges):
            return None
        self.steps += 1
        # Growth and collapse are no turnover.
        share = (len(difference.links) - abs(after.edges - before.edges)) / max(before.edges, after.edges)
        self.turnover += (min(share, 1.0) - self.turnover) / min(self.steps, MEMORY)
        evidence = None
        if len(difference.nodes):
            rows = self.nodes.visit(difference, self.steps, self.unit)
            traffic = min(0.98, (self.turnover / TRAFFIC) ** 2) if whole and self.turnover > STILL else 0.0
            evidence = self._test(
                Scene(difference, before, after, self.unit, traffic, self.nodes, rows), support
            )
        else:
            self.departure.learn()
            self.bounce.learn()
        self.volume.learn(before.weight / self.unit, after.weight / self.unit)
        if self.steps <= HINDSIGHT:
            # At first a link that flickers departs both as it comes and as it goes; later, only once.
            moves = evidence and evidence.moves
            self.first_totals.append(min(moves.total, 2 * float(moves.departure.sum())) if moves else 0.0)
        return evidence

    def _test(self, scene: Scene, support: Floats) -> Evidence:
        moves = self.links.observe(scene.difference, self.steps, self.unit, support)
        can_bounce = self.steps > 1 and not scene.bursty
        bounce = self.bounce.judge(moves.bounce, moves.total, scene) if can_bounce else Verdict(moves.bounce)
        departure = self.departure.judge(moves.departure, moves.total, scene)
        flood, rising, excess = self.volume.judge(scene, support)
        self.nodes.leave(scene.rows, scene.difference, self.unit, scene.traffic > 0)
        return Evidence(moves, departure, bounce, flood, rising, excess, scene.traffic)

    def hindsight(self) -> float:
        """The surprise of the first step as a whole, after those that have followed it."""
        first, *later = self.first_totals
        return self.departure.surprise(first, max(later), len(later), False) if later else -inf
