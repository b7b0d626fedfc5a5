"""The false discovery rate of a stream: each route is judged among those that came just before it."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from astray.arrays import Floats, Ints
from astray.detect import fdr
from astray.kernels import kernel

TRAILING = 10_000


@dataclass
class Trailing:
    """The latest `TRAILING` p-values, as steps of the grid. Places not yet filled count as p = 1."""

    steps: Ints = field(default_factory=lambda: np.zeros(TRAILING, np.int64))

    def judge(self, scores: pl.DataFrame, level: float) -> pl.DataFrame:
        """The scores with `q_value` and `flagged`. How the stream is cut into calls changes nothing.

        >>> Trailing().judge(pl.DataFrame({"p_value": [1e-3, None, 1e-7]}), 0.05)["flagged"].to_list()
        [False, False, True]
        """
        if "p_value" not in scores:
            return fdr.judge(scores, fdr.merge([]), level)
        tested = scores["p_value"].is_not_null().arg_true()
        steps = np.concatenate([self.steps, fdr.grid_steps(scores).drop_nulls().to_numpy()])
        self.steps = steps[-TRAILING:].copy()
        q_value = pl.repeat(None, len(scores), dtype=pl.Float64, eager=True).alias("q_value")
        q_value.scatter(tested, _q_values(steps, fdr.GRID, level))
        return scores.with_columns(q_value, flagged=(q_value <= level).fill_null(False))


@kernel
def _q_values(steps: Ints, grid: Floats, level: float) -> Floats:
    """The q-value of each step after the first window, or 1 where p alone is over the level."""
    counts = np.zeros(len(grid), np.int64)
    q_values = np.ones(len(steps) - TRAILING)
    coarsest = 0
    while coarsest < len(grid) and grid[coarsest] > level:
        coarsest += 1
    small = 0
    for i in range(len(steps)):
        counts[steps[i]] += 1
        small += steps[i] >= coarsest
        if i >= TRAILING:
            counts[steps[i - TRAILING]] -= 1
            small -= steps[i - TRAILING] >= coarsest
            as_small = small
            for step in range(coarsest, steps[i] + 1):
                q_values[i - TRAILING] = min(q_values[i - TRAILING], grid[step] * TRAILING / as_small)
                as_small -= counts[step]
    return q_values
