"""The score of a step and of its nodes against the history of the series.

Each test gives a surprise, minus the log of the chance of so large a value. It is the smaller of two: what
counting noise allows, and what the statistic's own past allows. The first guards quiet series and short ones;
the second guards real ones, whose tails are heavy.
"""

from dataclasses import dataclass, field, replace
from math import exp, expm1, inf, log, log1p

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.detect.graph_steps import AFTER, BEFORE, Difference, Size
from astray.detect.topology_history import (
    BOUNCE,
    DEPARTURE,
    MEMORY,
    LinkHistory,
    Moves,
    NodeHistory,
    levels,
    tamed,
)
from astray.detect.topology_odds import Yardstick, count_surprise, poisson_surprise

LEADERS = 16
"""The number of nodes of a step that are tested one by one."""
OUTLIERS = 3
"""So many nodes may be anomalous at once without changing what is expected of the others."""
LEAST_MEAN = 0.002


@dataclass(frozen=True, eq=False)
class Verdict:
    """One kind of evidence about a step. Surprises are in nats, and allow for the number of nodes."""

    amounts: Floats
    """What each changed link contributes."""
    leaders: Ints
    """The most surprising nodes, in order."""
    surprises: Floats
    whole: float
    """The surprise of the graph as a whole."""
    usual: float
    """The usual sum of `amounts`."""
    beyond: Floats
    """For each node, how much more it did than usual."""

    @classmethod
    def of_nothing(cls, amounts: Floats) -> "Verdict":
        """The verdict where there is nothing to test."""
        return cls(amounts, np.zeros(0, np.int64), np.zeros(0), -inf, 0.0, np.zeros(0))

    @property
    def top(self) -> float:
        """The largest surprise."""
        return max(self.whole, float(self.surprises.max(initial=-inf)))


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

    @property
    def score(self) -> float:
        """Minus log10 of the chance that an ordinary step holds something this strong."""
        surprise = max(self.departure.top, self.flood.top, -6.0)
        return (surprise if surprise > 30 else -log(-expm1(-exp(-surprise)))) / log(10)


@dataclass(eq=False)
class Churn:
    """The tests of departure or of bounce: of each node, and of the whole graph."""

    name: str
    mean: float = 0.0
    steps: int = 0
    of_nodes: Yardstick = field(default_factory=lambda: Yardstick(0.2, 0.1))
    of_whole: Yardstick = field(default_factory=lambda: Yardstick(0.2, 0.06))

    def judge(
        self,
        amounts: Floats,
        difference: Difference,
        nodes: NodeHistory,
        rows: Ints,
        scale: "Scale",
        least: float,
    ) -> Verdict:
        """Test a step's amounts, and learn from them. The whole graph is expected to show `least` or more."""
        by_node, total = difference.by_node(amounts), float(amounts.sum())
        rest = max(total - float(np.sort(by_node)[-OUTLIERS:].sum()), 0.0)
        mean = max(self.mean, least) if self.steps else max(rest, least)
        usual = nodes.expected(rows, self.name, scale.priors(difference, mean, self.name == DEPARTURE))
        expected = usual * max(1.0, (rest + 1) / (mean + 1))
        nodes.learn(rows, self.name, by_node, np.where(nodes.table["present"][rows], expected, inf))
        if not total:
            self.rest()
            return Verdict.of_nothing(amounts)
        raw = count_surprise(by_node, expected)
        leaders = leading(raw, difference)
        statistics = np.log1p(raw[leaders])
        # Until there is a history, the step's own runners-up show how high an ordinary leader comes.
        guess = float(statistics[OUTLIERS]) + 0.3 if len(leaders) > OUTLIERS else 0.0
        surprises = self.of_nodes.surprises(statistics, guess)
        surprises = np.minimum(surprises, raw[leaders] - log(scale.nodes))
        self.of_nodes.add(float(statistics[0]))
        whole = -inf
        if self.steps or least:
            ratio = log((total + 1) / (mean + 1))
            whole = min(
                self.of_whole.surprise(ratio, 0.0), poisson_surprise(total, mean + 1 / (self.steps + 1))
            )
            self.of_whole.add(ratio)
        self._learn(float(tamed(total, mean)) if self.steps else total)
        return Verdict(amounts, leaders, surprises, whole, mean, by_node - usual)

    def rest(self) -> None:
        """Learn from a step with nothing to test."""
        self._learn(0.0)

    def _learn(self, total: float) -> None:
        self.steps += 1
        # The total follows growth, and so has a shorter memory than a node.
        self.mean += (total - self.mean) / min(self.steps, MEMORY // 4)


@dataclass(frozen=True)
class Scale:
    """The graph before a step, with weight counted in usual links."""

    nodes: int
    links: float
    unit: float

    def priors(self, difference: Difference, total: float, newcomers: bool) -> Floats:
        """Each node's share of a total by its degree. A node that joins brings the mean degree."""
        degrees = difference.degrees[BEFORE] / self.unit
        shares = np.maximum((degrees + 1) * (2 * total + 1) / (2 * self.links + self.nodes), LEAST_MEAN)
        return np.where(degrees > 0, shares, 1 + 2 * self.links / self.nodes) if newcomers else shares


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
    floods: Yardstick = field(default_factory=lambda: Yardstick(1.0, 0.25))
    jumps: Yardstick = field(default_factory=lambda: Yardstick(0.25, 0.02))
    usual_volume: float = 0.0
    turnover: float = 0.0
    """The mean share of links whose weight changes in a step: near 0 for topology, near 1 for traffic."""
    departed: float = 0.0

    def score(
        self, difference: Difference, excused: Mask, before: Size, after: Size, whole: bool
    ) -> Evidence | None:
        """The evidence in a step, or None if no link changed. `whole` is false for a stream of changes."""
        self.steps += 1
        if not len(difference.links):
            if after.edges:
                self.departure.rest()
                self.bounce.rest()
                self._follow_volume(after, 0.0)
            self.departed = 0.0
            return None
        moves = self.links.observe(difference, self.steps, self.unit, excused)
        rows = self.nodes.visit(difference, self.steps, self.unit)
        scale = Scale(max(before.nodes, after.nodes), max(before.weight / self.unit, 1), self.unit)
        departure = self.departure.judge(moves.departure, difference, self.nodes, rows, scale, 0.0)
        bounce = self._bounce(moves, difference, rows, scale)
        share = min(1.0, len(difference.links) / max(before.edges, after.edges, 1))
        flood, rising = self._flood(difference, rows, before, after, excused, whole)
        self._follow_volume(after, share)
        self.nodes.leave(rows, difference, self.unit, whole and self.turnover > 0.1)
        # The tests share the error rate: traffic is judged mostly by its volume, and topology by its links.
        traffic = min(0.98, self.turnover**2) if whole else 0.0
        return Evidence(
            moves, _weighed(departure, 1 - traffic, 1 - traffic), _weighed(bounce, 1 - traffic, 1 - traffic),
            _weighed(flood, traffic, 1 - traffic), rising,
        )  # fmt: skip

    def _bounce(self, moves: Moves, difference: Difference, rows: Ints, scale: Scale) -> Verdict:
        """Links that flicker bounce about as much as the last two steps departed for good."""
        departed, self.departed = self.departed, float(moves.departure.sum())
        if self.steps == 1:
            return Verdict.of_nothing(moves.bounce)
        lasting = departed - float(moves.bounce.sum()) + self.departed
        return self.bounce.judge(
            moves.bounce,
            difference,
            self.nodes,
            rows,
            scale,
            0 if self.bounce.steps > 3 else lasting / 2 + 0.5,
        )

    def _flood(
        self, difference: Difference, rows: Ints, before: Size, after: Size, excused: Mask, whole: bool
    ) -> tuple[Verdict, Mask]:
        changes = np.where(excused, 0, np.abs(difference.weights[AFTER]) - np.abs(difference.weights[BEFORE]))
        jump = self._jump(before, float(changes.sum()))
        leaders, surprises, rising = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.bool_)
        if whole and self.turnover > 0.1:
            previous, level = levels(difference.degrees, self.unit)
            usual = self.nodes.table["volume"][rows]
            leaders = leading(level - usual, difference)
            excess = (level - usual)[leaders]
            guess = float(excess[min(OUTLIERS, len(excess) - 1)]) + 1
            chance = count_surprise(2 ** level[leaders], 2.0 ** usual[leaders])
            surprises = np.minimum(self.floods.surprises(excess, guess), chance - log(after.nodes + 1))
            rising = (level - previous)[leaders] > excess / 3
            self.floods.add(float(excess[0]))
        beyond = np.abs(difference.degrees[AFTER] - difference.degrees[BEFORE])
        amounts = np.abs(changes)
        return Verdict(amounts, leaders, surprises, jump, amounts.sum() - abs(changes.sum()), beyond), rising

    def _jump(self, before: Size, change: float) -> float:
        """The surprise of a change in total weight, unless it leads back to the usual."""
        old = before.weight / self.unit + 1
        new = max(old + change / self.unit, 1)
        size = abs(log(new / old))
        if self.steps > 1:
            size = min(size, abs(log(new) - self.usual_volume))
        surprise = min(self.jumps.surprise(size, 0.1), (new - old) ** 2 / (2 * (new + old)))
        self.jumps.add(size)
        return surprise

    def _follow_volume(self, size: Size, share: float) -> None:
        rate = 1 / min(self.steps, MEMORY)
        self.turnover += rate * (share - self.turnover)
        self.usual_volume += rate * (log1p(size.weight / self.unit) - self.usual_volume)


def leading(values: Floats, difference: Difference) -> Ints:
    """The nodes with the largest values, in order. Ties follow the labels' keys."""
    some = (
        np.flatnonzero(values >= np.partition(values, -LEADERS)[-LEADERS])
        if len(values) > LEADERS
        else np.arange(len(values))
    )
    return some[np.lexsort((difference.nodes[some], -values[some].astype(np.float32)))[:LEADERS]]


def _weighed(verdict: Verdict, of_nodes: float, of_whole: float) -> Verdict:
    surprises = verdict.surprises + log(max(of_nodes, 1e-9))
    return replace(verdict, surprises=surprises, whole=verdict.whole + log(of_whole))
