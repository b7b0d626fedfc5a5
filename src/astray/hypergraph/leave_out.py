"""The exact density of a row under a component from whose counts that row has been taken.

Taking weight r from a component changes ln(1 − θ) in every column. To avoid visiting them all, the light
columns, where θ stays small, are summed by the series Σ_j ln(1 − u_j/t) = −Σ_m (Σ_j u_j^m)/(m t^m).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Ints
from astray.kernels import kernel

LIGHT = 0.1
TERMS = 12  # The series' error is under LIGHT^TERMS of its sum.
# No component's weight is quite 0, so that every row has a finite density.
SMALLEST_SIZE = 1e-300
# What is left of a component under this share of its size is rounding.
ROUNDING = 1e-9
_UNDERFLOW = 1e-200


@dataclass(frozen=True, eq=False)
class Series:
    """For each component: the count up to which a column is light, its series, and its heavy columns."""

    limits: Floats
    coefficients: Floats
    indptr: Ints
    heavy: Ints

    @classmethod
    def of(cls, counts: Floats, least_totals: Floats, prior: float) -> Series:
        """The series for θ = (count + prior)/total, valid for each total down to the least."""
        limits = LIGHT * least_totals - prior
        coefficients = np.zeros((len(counts), TERMS))
        heavy = []
        for own, limit, terms in zip(counts, limits, coefficients, strict=True):
            heavy.append(np.flatnonzero(own > limit))
            light = own[(own > 0) & (own <= limit)] + prior
            empty = len(own) - len(light) - len(heavy[-1])
            powers = np.ones(len(light))
            for order in range(1, TERMS + 1):
                powers *= light
                terms[order - 1] = (powers.sum() + empty * prior**order) / order
        return cls(limits, coefficients, np.cumsum([0, *map(len, heavy)]), np.concatenate(heavy))


def remainders(sizes: Floats, removed: Floats) -> Floats:
    """The components' weights without each row."""
    left = sizes - removed
    return np.where(left > ROUNDING * sizes, left, 0.0) + SMALLEST_SIZE


@kernel
def leave_out(
    start: int,
    stop: int,
    indptr: Ints,
    indices: Ints,
    removed: Floats,
    counts: Floats,
    sizes: Floats,
    prior: float,
    strength: float,
    series: tuple[Floats, Floats, Ints, Ints],
    joint: Floats,
) -> None:
    """Overwrite ln size_k f_k(x) wherever `removed` takes some of the row's weight from component k."""
    limits, coefficients, heavy_indptr, heavy = series
    for row in range(start, stop):
        for k in range(len(sizes)):
            gone = removed[row, k]
            if gone == 0:
                continue
            size = sizes[k] - gone if sizes[k] - gone > ROUNDING * sizes[k] else 0.0
            scale = 1 / (size + strength)
            total = 0.0
            for order in range(TERMS):
                total = (total - coefficients[k, TERMS - 1 - order]) * scale
            total, product = total + math.log(size + SMALLEST_SIZE), 1.0
            entry, end = indptr[row], indptr[row + 1]
            for place in range(heavy_indptr[k], heavy_indptr[k + 1]):
                while entry < end and indices[entry] < heavy[place]:
                    entry += 1
                if entry == end or indices[entry] != heavy[place]:
                    product *= (max(size - counts[k, heavy[place]], 0.0) + strength - prior) * scale
                    if product < _UNDERFLOW:
                        total, product = total + math.log(product), 1.0
            for entry in range(indptr[row], end):
                count = counts[k, indices[entry]]
                product *= (max(count - gone, 0.0) + prior) * scale
                if count <= limits[k]:
                    product /= 1 - (count + prior) * scale
                if product < _UNDERFLOW:
                    total, product = total + math.log(product), 1.0
            joint[row, k] = total + math.log(product)
