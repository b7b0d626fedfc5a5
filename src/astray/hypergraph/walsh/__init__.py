"""The recursive Walsh estimator: descend the tree of prefixes, and prune where little energy lies below.

The search jumps several levels at a time. The levels between follow by sums, so the result is that of
descending one level at a time, wherever it stops.
"""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.errors import LimitError
from astray.hypergraph.walsh.energy import Sample
from astray.hypergraph.walsh.plan import DEEPEST_JUMP, Thresholds, next_stop
from astray.hypergraph.walsh.series import Series

BUDGET = 4e9
MOST_KEPT = 1 << 24
_WAY_OUT = (
    "Raise min_amplitude or threshold, or take fewer columns. For sparse rows, use astray.constellations."
)


@dataclass(frozen=True)
class Search:
    series: Series
    nodes: int
    """The prefixes whose energy a descent by single levels computes."""
    work: int
    """The steps that this one took."""


def search(sample: Sample, thresholds: Thresholds, budget: float = BUDGET) -> Search:
    """The coefficients that pass, the largest first. The empty set is always kept, so that f sums to 1.

    >>> twins = Sample.of(np.array([0b00, 0b11] * 50), 2)
    >>> search(twins, Thresholds.of(twins)).series.sets.tolist()
    [0, 3]
    """
    nodes, values, level, judged, work = np.zeros(1, np.int64), np.ones(1), 0, 0, 0.0
    while level < sample.width:
        stop, steps, ahead = next_stop(sample, thresholds, level, len(nodes))
        if (needed := work + ahead) > budget:
            raise LimitError(
                f"The search cannot prune enough with {sample.width} columns and {sample.size:,.0f} rows: at "
                f"level {level} it needs about {needed:.1e} steps, and max_work is {budget:.1e}. {_WAY_OUT}"
            )
        work += len(nodes) * steps
        nodes, values, visited = _jump(sample, thresholds, nodes, level, stop, steps)
        level, judged = stop, judged + visited
    order = np.lexsort((nodes, -np.abs(values)))
    return Search(Series(nodes[order], values[order] / sample.size, sample.width), judged, int(work))


def _jump(
    sample: Sample, thresholds: Thresholds, nodes: Ints, level: int, stop: int, steps: float
) -> tuple[Ints, Floats, int]:
    """The nodes that survive at `stop`, their values from `Sample.below`, and the number judged."""
    depth, leaves = stop - level, stop == sample.width
    kept, values, judged = [], [], 0
    at_once = 1 << (DEEPEST_JUMP - depth)
    for parents in np.split(nodes, range(at_once, len(nodes), at_once)):
        tables = sample.below(parents, level, depth, steps)
        alive, visited = _prune(
            tables**2 if leaves else tables, thresholds.powers[level + 1 : stop + 1], parents
        )
        if leaves:
            alive &= (tables / sample.size) ** 2 >= thresholds.keep
            alive[parents == 0, 0] = True
        parent, bits = np.nonzero(alive)
        kept.append(parents[parent] | bits << level)
        values.append(tables[parent, bits])
        judged += visited
        if sum(map(len, kept)) > MOST_KEPT:
            raise LimitError(
                f"The search cannot prune enough: over {MOST_KEPT:,} prefixes pass level {stop}. {_WAY_OUT}"
            )
    return np.concatenate(kept), np.concatenate(values), judged


def _prune(powers: Floats, limits: Floats, parents: Ints) -> tuple[Mask, int]:
    """Which of the deepest prefixes pass with all their ancestors, and the number judged on the way."""
    if not len(limits):
        return np.ones(powers.shape, np.bool_), 0
    half = powers.shape[1] // 2
    above, judged = _prune((powers[:, :half] + powers[:, half:]) / 2, limits[:-1], parents)
    alive = np.tile(above, 2) & (powers >= limits[-1])
    alive[parents == 0, 0] = True
    return alive, judged + 2 * int(np.count_nonzero(above))
