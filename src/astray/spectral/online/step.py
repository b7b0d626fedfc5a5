"""The last update of a tracker, and the divergence that it made."""

from dataclasses import dataclass, field
from math import atanh, log, log1p

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.spectral.local import node_gaps
from astray.spectral.online.rows import VISIT

_NO_VISITS, _NO_GAPS = np.zeros(0, VISIT), np.zeros(0)
_ROUNDING = 1e-15


@dataclass
class Step:
    """The touched nodes' keys, their degrees before and after, and 1/vol before and after."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    before: Floats = field(default_factory=lambda: np.zeros(0))
    after: Floats = field(default_factory=lambda: np.zeros(0))
    scales: tuple[float, float] = (0.0, 0.0)
    visits: Array = field(default_factory=lambda: _NO_VISITS)
    gaps: Floats = field(default_factory=lambda: _NO_GAPS)
    """Each visited edge's part of the divergence."""

    @property
    def background(self) -> float:
        """The share of a node that is not touched, for each unit of its degree."""
        a, b = self.scales
        if not (a and b):
            return 0.0
        change = (b - a) / (a + b)
        if abs(change) > 0.5:
            return (a * log(2 * a / (a + b)) + b * log(2 * b / (a + b))) / 2
        # In this form nothing cancels when the volume barely moves.
        return (a + b) / 4 * (2 * change * atanh(change) + log1p(-change * change))

    def divergence(self) -> float:
        """The `degree` divergence, and with visits the `local` one."""
        a, b = self.scales
        scale, degrees = (a, self.before) if a > b else (b, self.after)
        if not scale:
            return 0.0
        # Taken on the side of the smaller volume, where the subtraction loses least.
        moved = float(degrees.sum()) * scale
        total = self.background * max(1 - moved, 0.0) / scale
        total += float(node_gaps(self.before, a, self.after, b).sum() + self.gaps.sum())
        return total if total > _ROUNDING * moved else 0.0

    def shares(self, nodes: Array) -> tuple[Ints, Floats, Floats, Floats]:
        """The touched nodes' keys and then their neighbours', with each one's share and two degrees."""
        outer = self.visits["other"] < 0
        slots, codes = np.unique(self.visits["slot"][outer], return_inverse=True)
        degrees, others = nodes["high"][slots], self.visits["other"].copy()
        others[outer] = len(self.keys) + codes
        own = node_gaps(self.before, self.scales[0], self.after, self.scales[1])
        shares = np.concatenate([own, self.background * degrees])
        for ends in (self.visits["place"], others):
            shares += np.bincount(ends, self.gaps / 2, len(shares))
        keys = np.concatenate([self.keys, nodes["key"][slots]])
        return keys, shares, np.concatenate([self.before, degrees]), np.concatenate([self.after, degrees])


def finger_online(volume: float, squares: float, top: float) -> float:
    """H̃ = −Q ln(2 d_max/vol), from the volume, the squared Frobenius norm of L and the largest degree."""
    return max(1 - squares / volume**2, 0.0) * max(0.0, log(volume / (2 * top))) if volume and top else 0.0
