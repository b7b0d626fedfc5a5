"""A sparse Walsh series: its value at any row, and its marginals."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints
from astray.hypergraph.walsh.bits import sign, signs, transform, transform_steps
from astray.kernels import even_slices, in_threads, kernel

_WIDEST_TABLE = 25


@dataclass(frozen=True, eq=False)
class Series:
    """f(x) = 2⁻ᵖ Σ_s a_s (−1)^(s·x), for packed `sets` s with `amplitudes` a."""

    sets: Ints
    amplitudes: Floats
    width: int

    def at(self, rows: Ints) -> Floats:
        """f at each packed row.

        >>> Series(np.array([0, 1]), np.array([1, 0.5]), 1).at(np.array([0, 1])).tolist()
        [0.75, 0.25]
        """
        if self.width <= _WIDEST_TABLE and transform_steps(self.width) < len(rows) * len(self.sets):
            table = np.zeros(1 << self.width)
            table[self.sets] = self.amplitudes
            transform(table)
            sums = table[rows]
        else:
            sums = np.empty(len(rows))
            in_threads(
                _evaluate, even_slices(len(rows), len(self.sets)), rows, self.sets, self.amplitudes, sums
            )
        return sums / 2.0**self.width

    def marginal(self, columns: int, ones: int) -> float:
        """The sum of f over the rows that have exactly `ones` among the bits of `columns`."""
        inside = self.sets & ~columns == 0
        return float(self.amplitudes[inside] @ signs(self.sets[inside] & ones) / 2.0 ** columns.bit_count())


@kernel
def _evaluate(start: int, stop: int, rows: Ints, sets: Ints, amplitudes: Floats, sums: Floats) -> None:
    for row in range(start, stop):
        total = 0.0
        for term in range(len(sets)):
            total += amplitudes[term] * sign(sets[term] & rows[row])
        sums[row] = total
