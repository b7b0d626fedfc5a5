"""How surprising a count is by chance alone, and how surprising a statistic is after its own history."""

from dataclasses import dataclass, field
from math import log

import numpy as np

from astray.arrays import Array, Floats

KEPT = 1024
"""The number of past values that a statistic is held against."""
PRIOR_WEIGHT = 8
"""The assumed spread counts for this many past values."""
GUESS_WEIGHT = 3
"""And the guessed median for this many."""
NEAR = 0.7
SHAPE = 4.0
"""Of the negative binomial: a busy node's count varies by about 1/√SHAPE of its mean, however large."""


def poisson_surprise(count: float, mean: float) -> float:
    """Minus the log of Chernoff's bound on a Poisson count at least this large, in nats.

    >>> round(poisson_surprise(20, 2), 1), poisson_surprise(1, 2)
    (28.1, 0.0)
    """
    return count * log(count / mean) - count + mean if count > mean else 0.0


def count_surprise(counts: Array, means: Array) -> Floats:
    """The same for negative binomial counts, which lets busy nodes vary in proportion."""
    counts = np.maximum(counts, means)
    spread = (counts + SHAPE) * np.log((counts + SHAPE) / (means + SHAPE))
    return np.asarray(np.maximum(counts * np.log(counts / means) - spread, 0.0))


@dataclass(eq=False)
class Yardstick:
    """The recent values of one statistic, with an exponential tail fitted to their upper half."""

    assumed_spread: float
    least_spread: float
    values: list[float] = field(default_factory=list)
    unfitted: int = 0
    median: float = 0.0
    spread: float = 0.0

    def add(self, value: float) -> None:
        """Remember a value. The fit is renewed each time the history has changed by a sixteenth."""
        self.values.append(value)
        self.unfitted += 1
        if 16 * self.unfitted >= len(self.values):
            del self.values[:-KEPT]
            ordered = np.sort(self.values)
            middle = (len(ordered) - 1) // 2
            # The top tenth is capped, so that anomalies do not widen the tail.
            cap = ordered[max(middle, len(ordered) - 2 - len(ordered) // 10)]
            upper = np.minimum(ordered[middle + 1 :], cap) - ordered[middle]
            self.median, self.spread = float(ordered[middle]), float(upper.sum() / max(len(upper), 1))
            self.unfitted = 0

    def surprises(self, values: Floats, guess: float, bursty: bool) -> Floats:
        """Minus the log of the chance of each value or a larger one; below the median it goes on falling.

        While the history is short, `guess` stands for the median, and a `bursty` series is assumed to spread
        twice as far. As the spread is estimated, the tail is Lomax's, which is heavier the fewer the values.
        """
        known = len(self.values)
        median = (known * self.median + GUESS_WEIGHT * guess) / (known + GUESS_WEIGHT)
        evidence = max(known - 2, 0)
        assumed = self.assumed_spread * (2 if bursty else 1)
        spread = (evidence * self.spread + PRIOR_WEIGHT * assumed) / (evidence + PRIOR_WEIGHT)
        excess = (values - median) / max(spread, self.least_spread)
        freedom = 16 + min(known, 200) / 2
        return np.asarray(log(2) + np.minimum(excess, freedom * np.log1p(np.maximum(excess, 0) / freedom)))

    def surprise(self, value: float, guess: float, bursty: bool) -> float:
        """`surprises` for one value. In a `bursty` series it is no rarer than those that came near it."""
        surprise = float(self.surprises(np.array(value), guess, bursty))
        if bursty and surprise > 3 and (alike := sum(past > NEAR * value for past in self.values)) > 1:
            return min(surprise, log(len(self.values) / alike))
        return surprise
