"""The tests of one step against the history of the series: of churn and of volume, by node and as a whole.

Each gives a surprise, minus the log of the chance of so large a value. It is the smaller of two: what
counting noise allows, and what the statistic's own past allows. The first guards quiet series and short ones;
the second guards real ones, whose tails are heavy.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf, log, log1p, sqrt

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.detect.topology.history import (
    DEPARTURE,
    MEMORY,
    NodeHistory,
    levels,
    tamed,
)
from astray.detect.topology.odds import Yardstick, count_surprise, poisson_surprise
from astray.detect.topology.steps import AFTER, BEFORE, Difference, Size

LEADERS = 16
"""The number of nodes of a step that are tested one by one."""
OUTLIERS = 3
"""So many nodes may be anomalous at once without changing what is expected of the others."""
TESTS = 5
"""Counting noise gets this many tries at each step: two for the graph, and three for each node."""
MARGIN = 2.0
"""In nats, for a node's expected count being only an estimate."""
LEAST_MEAN = 0.002


@dataclass(frozen=True, eq=False)
class Verdict:
    """One kind of evidence about a step. Surprises are in nats, and allow for the number of nodes."""

    amounts: Floats
    """What each changed link contributes."""
    leaders: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The most surprising nodes, in order."""
    surprises: Floats = field(default_factory=lambda: np.zeros(0))
    whole: float = -inf
    """The surprise of the graph as a whole."""
    usual: float = 0.0
    """The usual sum of `amounts`."""
    beyond: Floats = field(default_factory=lambda: np.zeros(0))
    """For each node, how much more it did than usual."""

    @property
    def leader(self) -> float:
        """The largest surprise of a node."""
        return float(self.surprises.max()) if len(self.surprises) else -inf

    @property
    def top(self) -> float:
        """The largest surprise."""
        return max(self.whole, self.leader)


@dataclass(frozen=True, eq=False)
class Scene:
    """A step's changes, with what the tests need to know of its graph and nodes."""

    difference: Difference
    before: Size
    after: Size
    unit: float
    traffic: float
    history: NodeHistory
    rows: Ints
    """The nodes' rows in `history`."""

    @property
    def nodes(self) -> int:
        """The size of the larger graph."""
        return max(self.before.nodes, self.after.nodes)

    @property
    def bursty(self) -> bool:
        """Whether so many links change at each step that volume is worth a test, and bounces are not."""
        return self.traffic > 0.25

    def priors(self, name: str, total: float) -> Floats:
        """Each node's share of a total, by its degree at rest. A node that joins brings the mean degree."""
        degrees = self.difference.degrees[BEFORE if name == DEPARTURE else AFTER] / self.unit
        ends = 2 * self.before.weight / self.unit
        shares = np.maximum((degrees + 1) * ((2 * total + 1) / (ends + self.nodes)), LEAST_MEAN)
        return np.where(degrees > 0, shares, 1 + ends / self.nodes)


@dataclass(eq=False)
class Churn:
    """The tests of departure or of bounce: of each node, and of the whole graph."""

    name: str
    steps: int = 0
    mean: float = 0.0
    pace: float = 0.0
    """How far all links moved in the last step."""
    busy: float = 1.0
    """The share of steps with anything to test. The yardsticks know only of those."""
    clump: float = 0.0
    """How much one link usually adds, if above 1: weights change in larger steps than plain links do."""
    of_nodes: Yardstick = field(default_factory=lambda: Yardstick(0.2, 0.1))
    of_whole: Yardstick = field(default_factory=lambda: Yardstick(0.25, 0.06))

    def judge(self, amounts: Floats, moved: float, scene: Scene) -> Verdict:
        """Test a step's amounts, and learn from them and from how far its links `moved`."""
        by_node, total = scene.difference.by_node(amounts), float(amounts.sum())
        rest = max(total - float(np.sort(by_node)[-OUTLIERS:].sum()), 0.0)
        mean = self.mean if self.steps else rest
        usual = scene.history.expected(scene.rows, self.name, scene.priors(self.name, mean))
        # Where the whole graph is busier than usual, so may each node be.
        expected = usual * max(1.0, (rest + 1) / (mean + 1))
        scene.history.learn(scene.rows, self.name, by_node, expected)
        verdict = Verdict(amounts)
        if total:
            clump = max(1.0, float(amounts @ amounts) / total)
            # A first change on only a link or two must not be its own measure.
            self.clump = self.clump or min(clump, float(np.count_nonzero(amounts)))
            chance = count_surprise(by_node / self.clump, expected / self.clump)
            whole = self._whole(total, scene.bursty) if self.steps and self.name == DEPARTURE else -inf
            beyond = by_node - usual * (scene.difference.degrees[BEFORE] > 0)
            verdict = Verdict(amounts, *self._nodes(chance, scene), whole, mean, beyond)
            self.clump += (min(clump, 3 * self.clump) - self.clump) / min(self.steps + 1, MEMORY)
        self.learn(total, moved)
        return verdict

    def _nodes(self, chance: Floats, scene: Scene) -> tuple[Ints, Floats]:
        leaders = leading(chance, scene.difference)
        statistics = np.log1p(chance[leaders])
        # Until there is a history, the step's own runners-up show how high an ordinary leader comes.
        guess = float(statistics[OUTLIERS]) + 0.3 if len(leaders) > OUTLIERS else 0.0
        surprises = self.of_nodes.surprises(statistics, guess, scene.bursty) - log(self.busy)
        self.of_nodes.add(float(statistics[0]))
        return leaders, np.minimum(surprises, chance[leaders] - log(TESTS * scene.nodes) - MARGIN)

    def _whole(self, total: float, bursty: bool) -> float:
        # To go on at the last step's pace, as each morning, is no surprise.
        usual = max(self.mean, self.pace - 2 * sqrt(self.pace))
        surprise = self.surprise(total, usual, self.steps, bursty)
        self.of_whole.add(log((total + 1) / (usual + 1)))
        return surprise

    def surprise(self, total: float, usual: float, steps: int, bursty: bool) -> float:
        """The surprise of a total against the usual one, which is uncertain if it comes from few `steps`."""
        ratio = log((total + 1) / (usual + 1)) * (steps + 0.5) / (steps + 1.5)
        # A link that moves counts twice, as one lost and one gained.
        chance = poisson_surprise(total, usual + 1 / (steps + 1)) / max(self.clump, 2) - log(TESTS)
        return min(self.of_whole.surprise(ratio, 0.0, bursty) - log(self.busy), chance)

    def learn(self, total: float = 0.0, moved: float = 0.0) -> None:
        """Add a step's total to the mean, which must follow growth and so forgets sooner than a node's."""
        if self.steps == 1:
            self.mean = float(tamed(self.mean, total))
        self.pace = float(tamed(moved, max(self.mean, self.pace))) if self.steps else moved
        entry = float(tamed(total, self.mean)) if self.steps else total
        self.steps += 1
        self.busy = max(self.busy + ((total > 0) - self.busy) / min(self.steps + 1, MEMORY), 1 / MEMORY)
        self.mean += (entry - self.mean) / min(self.steps, MEMORY // 4)


@dataclass(eq=False)
class Volume:
    """The tests of each node's volume, and of the total weight."""

    of_nodes: Yardstick = field(default_factory=lambda: Yardstick(0.5, 0.25))
    of_whole: Yardstick = field(default_factory=lambda: Yardstick(0.25, 0.02))
    usual: float = 0.0
    """The mean logarithm of the total weight."""
    steps: int = 0

    def judge(self, scene: Scene, support: Floats) -> tuple[Verdict, Mask, float]:
        """The verdict, and the `rising` and `excess` of `Evidence`."""
        difference = scene.difference
        changes = np.minimum(support, 1) * (
            np.abs(difference.weights[AFTER]) - np.abs(difference.weights[BEFORE])
        )
        amounts, net = np.abs(changes), float(changes.sum())
        leaders, surprises, rising, excess = self._nodes(scene) if scene.bursty else _NO_FLOODS
        beyond = (difference.degrees[AFTER] - difference.degrees[BEFORE]) * np.sign(net)
        usual = float(amounts.sum()) - abs(net)
        return Verdict(amounts, leaders, surprises, self._whole(scene, net), usual, beyond), rising, excess

    def _nodes(self, scene: Scene) -> tuple[Ints, Floats, Mask, float]:
        usual = scene.history.table["volume"][scene.rows].astype(np.float64)
        previous, level = levels(scene.difference.degrees, scene.unit)
        leaders = leading(level - usual, scene.difference)
        previous, level, usual = previous[leaders], level[leaders], usual[leaders]
        # In a busy hour many nodes are above their mean. The last of the leaders stands for them.
        crowd = max(float(level[-1] - usual[-1]), 0.0) if len(leaders) == LEADERS else 0.0
        excess = level - usual - crowd / 2
        surprises = self.of_nodes.surprises(excess, float(excess[: OUTLIERS + 1][-1]) + 1, True)
        self.of_nodes.add(float(excess[0]))
        chance = count_surprise(2**level, 2**usual) - log(TESTS * scene.nodes)
        return (
            leaders,
            np.minimum(surprises, chance),
            level - previous > excess / 3,
            float(excess[0]) * log(2),
        )

    def _whole(self, scene: Scene, change: float) -> float:
        """The surprise of a change in total weight, unless it leads back to the usual."""
        old = scene.before.weight / scene.unit + 1
        new = max(old + change / scene.unit, 1)
        size = min(abs(log(new / old)), abs(log(new) - self.usual) if self.steps else inf)
        surprise = min(
            self.of_whole.surprise(size, 0.1, scene.bursty), (new - old) ** 2 / (2 * (new + old)) - log(TESTS)
        )
        self.of_whole.add(size)
        return surprise

    def learn(self, before: float, after: float) -> None:
        """Add a step's total weight, in units, to the usual."""
        self.usual, self.steps = self.usual if self.steps else log1p(before), self.steps + 1
        self.usual += (log1p(after) - self.usual) / min(self.steps + 1, MEMORY)


_NO_FLOODS = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.bool_), -inf


def leading(values: Floats, difference: Difference) -> Ints:
    """The `LEADERS` nodes with the largest values, in order. Ties follow the labels' keys."""
    rounded = values.astype(np.float32)
    some = np.flatnonzero(rounded >= np.sort(rounded)[-LEADERS:][0])
    return some[np.lexsort((difference.nodes[some], -rounded[some]))[:LEADERS]]
