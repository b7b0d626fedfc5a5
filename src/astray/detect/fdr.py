"""From p-values to q-values (Benjamini and Hochberg), through a small tally that merges across batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Floats

# p-values are rounded up to a grid with this many steps to each factor of ten, down to 10^-DECADES.
STEPS = 200
DECADES = 40
GRID = 10.0 ** (-np.arange(STEPS * DECADES + 1) / STEPS)


@dataclass(frozen=True)
class Tally:
    """How many tests fall at each step of the grid."""

    counts: Floats


def tally(scores: pl.DataFrame) -> Tally:
    """The tally of a batch's scores."""
    steps = grid_steps(scores).drop_nulls().to_numpy() if "p_value" in scores else np.zeros(0, np.int64)
    return Tally(np.bincount(steps, minlength=len(GRID)).astype(np.float64))


def merge(parts: Sequence[Tally]) -> Tally:
    """The tally of all the batches."""
    return Tally(sum((part.counts for part in parts), np.zeros(len(GRID))))


def judge(scores: pl.DataFrame, everything: Tally, fdr: float) -> pl.DataFrame:
    """The scores with `q_value` and `flagged`, among the tally's tests. What they have already stays.

    >>> scores = pl.DataFrame({"p_value": [0.001, 0.5, None]})
    >>> judge(scores, tally(scores), 0.05)["flagged"].to_list()
    [True, False, False]
    """
    if "p_value" not in scores:
        return scores if "flagged" in scores else _flag(scores, scores["q_value"], fdr)
    as_small = np.cumsum(everything.counts[::-1])[::-1]
    q_values = np.minimum.accumulate(np.minimum(1, GRID * max(as_small[0], 1) / np.maximum(as_small, 1)))
    q_value = pl.Series("q_value", q_values).gather(grid_steps(scores))
    return _flag(scores, q_value, fdr)


def _flag(scores: pl.DataFrame, q_value: pl.Series, fdr: float) -> pl.DataFrame:
    return scores.with_columns(q_value, flagged=(q_value <= fdr).fill_null(False))


def grid_steps(scores: pl.DataFrame) -> pl.Series:
    return (-scores["p_value"].log10() * STEPS).clip(0, STEPS * DECADES).floor().cast(pl.Int64)
