"""The threshold of each level of the prefix tree, and the cheapest levels to stop at on the way down."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats
from astray.errors import InputError
from astray.hypergraph.walsh.bits import transform_steps
from astray.hypergraph.walsh.energy import Sample

# The factor on the threshold, by the number of levels that are left.
SCHEDULES: dict[str, Callable[[Floats], Floats]] = {
    "constant": np.ones_like,
    "logarithmic": lambda left: 1 + np.log1p(left),
    "linear": lambda left: 1 + left,
    "exponential": lambda left: 2 ** (left / 2),
}
DEEPEST_JUMP = 22
# Up to here even a search that prunes nothing is quick, so it need not give up the weak coefficients.
_NARROW = 20
# An amplitude so many times the least that is kept stands clear of the noise in W_u at a useful depth.
_CLEAR = 2.25
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Thresholds:
    keep: float
    """The least squared amplitude of a kept coefficient."""
    amplitude: float
    """The least amplitude that pruning spares, under the constant schedule."""
    powers: Floats
    """For each level, the power under which a prefix is pruned."""

    @classmethod
    def of(
        cls,
        sample: Sample,
        *,
        keep: float | None = None,
        amplitude: float | None = None,
        schedule: str = "constant",
        debias: bool = True,
        delta: float = 0.05,
    ) -> Thresholds:
        """`keep` is by default Hoeffding's bound for 2^p amplitudes at confidence 1 − `delta`."""
        if schedule not in SCHEDULES:
            raise InputError(f"schedule is {schedule!r}, but must be one of: {', '.join(SCHEDULES)}.")
        n, width = sample.size, sample.width
        if keep is None:
            keep = 2 * ((width + 1) * math.log(2) - math.log(delta)) / n
        if amplitude is None:
            amplitude = math.sqrt(keep) * (_CLEAR if debias and width > _NARROW else 1)
        left = np.arange(width, -1.0, -1)
        energies = max(amplitude**2, keep) * SCHEDULES[schedule](left)
        powers = energies / 2**left * n**2 * (1 - _ROUNDING)
        if debias:
            # The variance of a U-statistic: that of the colliding pairs, and that of the signal. The signal
            # implies collisions of its own, so a level that has none is no evidence against it.
            spread = np.sqrt(4 * sample.collisions[0] + 2 * powers + 4 * powers * n / 2**left)
            powers = (
                n + powers * (n - 1) / n - math.sqrt(2 * (2 * math.log(width) - math.log(delta))) * spread
            )
        powers[width] = 0
        return cls(keep, max(amplitude, math.sqrt(keep)), powers)


def jump_steps(sample: Sample) -> Floats:
    """About what it costs to get from one node at level i all its descendants at level j, at [i, j]."""
    levels, rows = np.arange(sample.width + 1), len(sample.rows)
    depth = levels - levels[:, None]
    one, groups = transform_steps(depth), 2.0 ** levels[::-1]
    steps = 4 * rows + one + np.minimum(sample.collisions[1], groups * one)
    steps[:, -1] = rows + one[:, -1]
    return np.where((depth > 0) & (depth <= DEEPEST_JUMP), steps, np.inf)


def next_stop(sample: Sample, thresholds: Thresholds, level: int, nodes: int) -> tuple[int, float, float]:
    """The level to jump to from so many nodes, the cost for each, and the least that the search will cost."""
    steps, (noise, signal) = jump_steps(sample), _survivors(sample, thresholds)
    most = nodes * 2.0 ** (np.arange(sample.width + 1) - level)
    # The energy bounds the signal's survivors from above: it may steer the search, but not end it.
    stop = _cheapest(steps, level, np.minimum(most, nodes + noise + signal))[0]
    least = _cheapest(steps, level, np.minimum(most, nodes + noise))[1]
    return stop, steps[level, stop], max(least, nodes * steps[level, stop])


def _cheapest(steps: Floats, level: int, alive: Floats) -> tuple[int, float]:
    costs = np.zeros(len(steps))
    for start in range(len(steps) - 2, level - 1, -1):
        ways = alive[start] * steps[start] + costs
        costs[start] = ways.min()
    return int(ways.argmin()), costs[level]


def _survivors(sample: Sample, thresholds: Thresholds) -> tuple[Floats, Floats]:
    """For each level, about how many prefixes pass by noise, and at most how many by their true energy."""
    pairs, n = sample.collisions[0], sample.size
    prefixes = 2.0 ** np.arange(sample.width + 1)
    margins = np.maximum(thresholds.powers - n, _ROUNDING)
    tails = [math.erfc(z) / 2 for z in (thresholds.powers - n) / np.sqrt(8 * pairs + _ROUNDING)]
    uneven = max(0.0, 2 * pairs[0] - n**2 / prefixes[-1] - 6 * math.sqrt(pairs[0]))
    return prefixes * tails, prefixes * np.minimum(1, uneven / margins)
