"""Where to cut timestamped edges into snapshots when the user names no window."""

from datetime import timedelta

import numpy as np

from astray.arrays import Ints
from astray.data.windows import MICROSECOND, MOST_WINDOWS, ROUND_DURATIONS, window_starts

FEW_TIMES = 400
"""Up to this many distinct times may each be a snapshot."""
ENOUGH_EDGES = 50
"""What the median window should hold, in a stream that can afford it."""
FEWEST_WINDOWS, MOST_DEFAULT_WINDOWS = 12, 2_000
_FULL_GRID = 0.9
_ROUND_STEPS = [timedelta(seconds=lead * 10**power) for power in range(-3, 9) for lead in (1, 2, 5)]


def is_series(times: Ints, counts: Ints, *, steps: bool) -> bool:
    """Whether each distinct time is a snapshot: they are few, or nearly each holds a graph's worth of edges.

    >>> is_series(np.array([1990, 1995, 2005]), np.array([4, 4, 5]), steps=True)
    True
    """
    if len(times) <= FEW_TIMES:
        return len(times) <= FEWEST_WINDOWS or bool(np.median(counts) >= 3)
    # A busy log has edges in every second, which makes that the tick of its clock, not a period.
    ticking = not steps and np.median(np.diff(times)) <= 10**6
    return len(times) <= MOST_WINDOWS and not ticking and bool(np.quantile(counts, 0.1) >= 10)


def period_of(times: Ints) -> timedelta | None:
    """The step of the grid that these distinct times nearly fill, if there is one."""
    if len(times) < 2:
        return None
    step = int(np.gcd.reduce(np.diff(times)))
    ticks = (times[-1] - times[0]) // step + 1
    return step * MICROSECOND if len(times) >= _FULL_GRID * ticks and ticks <= MOST_WINDOWS else None


def default_window(times: Ints, counts: Ints, *, steps: bool) -> timedelta:
    """The shortest round duration whose median window holds enough edges, in few enough windows."""
    span, finest = int(times[-1] - times[0]) * MICROSECOND, int(np.diff(times).min()) * MICROSECOND
    enough = min(ENOUGH_EDGES, counts.sum() / (2 * FEWEST_WINDOWS))
    durations = _ROUND_STEPS if steps else ROUND_DURATIONS
    for window in durations:
        if window >= finest and span / window <= MOST_DEFAULT_WINDOWS:
            firsts = np.flatnonzero(np.diff(window_starts(times, window), prepend=times[0] - 2**62))
            if np.median(np.add.reduceat(counts, firsts)) >= enough or span / window <= FEWEST_WINDOWS:
                return window
    return durations[-1]
