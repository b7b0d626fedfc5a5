"""What is usual for each link and node, and how far one step goes beyond it.

Weights are compared as levels, log2(1 + weight/unit), so that a plain link is 1 and floods do not swamp all
else. A link *departs* by how much further its level now is from its usual level, in squares: a steady link
that goes, or a new one that comes, counts 1; a link that flaps, or returns to what it was, counts nothing.
It *bounces* by how much of the last step's departure it takes back.
"""

from dataclasses import dataclass, field

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.detect.key_table import KeyTable
from astray.detect.topology.steps import AFTER, BEFORE, Difference

MEMORY = 48
"""The number of steps over which a link's usual level and a node's usual churn are averaged."""
VOLUME_MEMORY = 2048
"""The same for a node's usual volume, which must outlast a long flood."""
FORGOTTEN = 4 * MEMORY
DEPARTURE, BOUNCE = "departure", "bounce"


def levels(weights: Array, unit: float) -> Floats:
    """Weights on a logarithmic scale on which 0 stays 0 and `unit` is 1.

    >>> levels(np.array([0, 5, 15, -5]), 5).tolist()
    [0.0, 1.0, 2.0, -1.0]
    """
    return np.asarray(np.copysign(np.log2(1 + np.abs(weights) / unit), weights))


def extent(weights: Floats, unit: float) -> float:
    """How far links moved, from their weights before and after: one for each plain link that came or went."""
    before, after = levels(weights, unit)
    return float(np.square(after - before).sum())


@dataclass(frozen=True, eq=False)
class Moves:
    """How much each changed link of a step departs and bounces, and its weight two snapshots ago."""

    departure: Floats
    bounce: Floats
    earlier: Floats
    total: float
    """How far the links moved in all, returns included."""


@dataclass(eq=False)
class LinkHistory:
    """The usual level of the links that changed lately. Any other link has long been as it is."""

    table: KeyTable = field(
        default_factory=lambda: KeyTable.of(usual="f4", changed="i4", earlier="f8", departure="f4")
    )

    def observe(self, difference: Difference, step: int, unit: float, support: Floats) -> Moves:
        """Judge and remember a step's links. A link without support takes its new level as usual."""
        table = self.table
        if table.crowded:
            table.keep(step - table["changed"] < FORGOTTEN)
        rows = table.rows(difference.links)
        before, after = levels(difference.weights, unit)
        changed, earlier = table["changed"][rows], table["earlier"][rows]
        faded = np.where(changed > 0, (1 - 1 / MEMORY) ** (step - changed), 0)
        usual = np.where(support == 0, after, before + faded * (table["usual"][rows] - before))
        departure = support * np.maximum((after - usual) ** 2 - (before - usual) ** 2, 0)
        origin = levels(earlier, unit)
        undone = np.clip((before - origin) ** 2 - (after - origin) ** 2, 0, table["departure"][rows])
        table["usual"][rows], table["changed"][rows] = usual, step
        table["earlier"][rows], table["departure"][rows] = difference.weights[BEFORE], departure
        return Moves(
            departure,
            np.where((changed == step - 1) & (support > 0), undone, 0),
            earlier,
            float(support @ (after - before) ** 2),
        )


@dataclass(eq=False)
class NodeHistory:
    """Each node's mean departure and bounce while it had links, and its mean level of volume.

    A node is visited only when one of its links changes, and then catches up on the steps in between.
    """

    table: KeyTable = field(
        default_factory=lambda: KeyTable.of(
            seen="i4", present="i4", known="i4", departure="f4", bounce="f4", volume="f4"
        )
    )

    def visit(self, difference: Difference, step: int, unit: float) -> Ints:
        """The rows of a step's nodes, brought up to the step before."""
        table = self.table
        if table.crowded:
            idle = step - table["seen"]
            faded = table["volume"] * _kept(table["known"], idle, VOLUME_MEMORY)
            table.keep((idle < FORGOTTEN) | ((faded > 0.1) & (idle < VOLUME_MEMORY)))
        rows = table.rows(difference.nodes)
        seen, degrees = table["seen"][rows], difference.degrees[BEFORE]
        idle = step - seen - 1
        present, quiet = table["present"][rows], np.where(degrees > 0, idle, 0)
        kept = _kept(present, quiet, MEMORY)
        table[DEPARTURE][rows] *= kept
        table[BOUNCE][rows] *= kept
        table["present"][rows] = np.minimum(present + quiet, MEMORY)
        # The snapshot that the series starts from is one more sight of the volume.
        self._add_volume(rows, levels(degrees, unit), idle + (seen == 0))
        table["seen"][rows] = step
        return rows

    def expected(self, rows: Ints, name: str, priors: Floats) -> Floats:
        """Each node's expected amount: its own mean, drawn towards its prior while it has shown little."""
        present = self.table["present"][rows]
        return np.asarray(
            (present * self.table[name][rows] + np.maximum(priors, 1)) / (present + np.maximum(1 / priors, 1))
        )

    def learn(self, rows: Ints, name: str, amounts: Floats, expected: Floats) -> None:
        """Add this step's amounts to the means, outliers cut down unless they are a node's first."""
        present, means = self.table["present"][rows], self.table[name][rows]
        amounts = np.where(present > 0, tamed(amounts, expected), amounts)
        self.table[name][rows] = means + (amounts - means) / (present + 1)

    def leave(self, rows: Ints, difference: Difference, unit: float, volumes: bool) -> None:
        """End the step for these nodes. Their `volumes` are kept only if they may be needed."""
        self.table["present"][rows] += 1
        if volumes:
            self._add_volume(rows, levels(difference.degrees[AFTER], unit), np.ones(len(rows), np.int32))
        else:
            self.table["volume"][rows] = 0

    def _add_volume(self, rows: Ints, level: Floats, steps: Ints) -> None:
        known = self.table["known"][rows]
        self.table["volume"][rows] = level + _kept(known, steps, VOLUME_MEMORY) * (
            self.table["volume"][rows] - level
        )
        self.table["known"][rows] = np.minimum(known + steps, VOLUME_MEMORY)


def tamed(amounts: Array | float, expected: Array | float) -> Floats:
    """Amounts as they enter a mean. Outliers are cut down: one does little, and a run of them is learned."""
    return np.asarray(np.minimum(amounts, np.maximum(3 * expected + 3, amounts / 4)))


def _kept(count: Ints, more: Ints, memory: int) -> Floats:
    """The weight left to a mean of `count` values after `more`, if it is exponential from `memory` on."""
    plain = np.clip(memory - count, 0, more)
    return np.asarray(count / np.maximum(count + plain, 1) * (1 - 1 / memory) ** (more - plain))
