"""Random signs that follow labels, and the rule for when enough of them have been drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, sqrt
from typing import Any

import numpy as np

from astray.arrays import Floats, Keys
from astray.data.keys import join_keys
from astray.errors import InputError

MOST_PROBES = 4096
# Sampling stops well inside the tolerance, which the result so misses far less than one time in twenty.
_MARGIN = 0.6
# The values of a small graph's probes are skewed, and a few of them understate their spread.
_SAFE_PROBES, _NEGLIGIBLE_WORK = 32, 2e7


def generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"The seed is a whole number from 0 up, not {random_state!r}.") from None


class Signs:
    """Random rows of a Hadamard matrix, with a column for each key and each column's sign at random.

    Any two columns are uncorrelated, which is all that Hutchinson's estimator needs. Rows are drawn
    without replacement, so after all `order` of them the estimate is exact.
    """

    def __init__(self, keys: list[Keys], random: np.random.Generator) -> None:
        """Each list of keys has columns of its own."""
        salt = random.integers(2**64, dtype=np.uint64)
        hashes = [join_keys(part, np.full(len(part), salt)) for part in keys]
        self._flips = [(part & np.uint64(1)).astype(np.uint8) for part in hashes]
        self.order = 1 << max(max(map(len, keys)) - 1, 0).bit_length()
        if self.order <= MOST_PROBES:
            self._columns = [part.argsort().argsort().astype(np.uint64) for part in hashes]
            self._rows = random.permutation(self.order).astype(np.uint64)
        else:
            self.order, self._columns = 2**63, hashes
            self._rows = random.integers(self.order, size=MOST_PROBES, dtype=np.uint64)

    def row(self, number: int, part: int = 0) -> Any:
        """The ±1 of each key in one probe, as 8-bit integers."""
        bits = np.bitwise_count(self._columns[part] & self._rows[number % len(self._rows)])
        return 1 - 2 * ((bits ^ self._flips[part]) & 1).view(np.int8)


@dataclass(frozen=True)
class Draw:
    """What a run of Lanczos gave: one unbiased value for each probe."""

    values: Floats
    error: float
    """That of the quadrature, in their mean."""
    work: float
    """Matrix entries visited."""


def sampled_mean(
    draw: Callable[[int], Draw], order: int, fewest: int, allowed: Callable[[float], float], budget: float
) -> tuple[float, float] | None:
    """The mean of as many probes as bring its 95% error within `allowed(mean)`, and that error.

    `draw` takes the number of the next probe. None means that the work would pass `budget`.
    """
    from scipy.special import stdtrit

    values, errors, work = np.empty(0), [], 0.0
    while True:
        drawn = draw(len(values))
        values, work = np.append(values, drawn.values)[:order], work + drawn.work
        errors.append(drawn.error)
        count, mean, quadrature = len(values), float(values.mean()), sum(errors) / len(errors)
        if count == order:
            return mean, quadrature
        needed: float = fewest
        if count >= fewest and (count >= _SAFE_PROBES or work > _NEGLIGIBLE_WORK):
            spread = float(values.std(ddof=1)) * sqrt(1 / count - 1 / order)
            sampling = float(stdtrit(count - 1, 0.975)) * spread
            room = _MARGIN * max(allowed(mean) - quadrature, quadrature / 2)
            if sampling <= room or count >= MOST_PROBES:
                return mean, quadrature + sampling
            needed = count * (2 * spread / room) ** 2 if room else inf
        if work * (min(needed, order) / count - 1) > budget:
            return None
