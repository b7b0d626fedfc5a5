"""Gauss quadrature of ln x and x ln x from Lanczos' coefficients, updated step by step.

Both functions are integrals of the resolvent g(s) = e₁ᵀ(T + s)⁻¹e₁ over s > 0, and each step adds one
positive term to g. So no eigenvalues are needed, and a step costs the same however many came before.
"""

from collections.abc import Iterator

import numpy as np

from astray.arrays import Floats

MOST_STEPS = 20_000
# The trapezoid rule in ln s converges like exp(−2π²/spacing).
_SPACING = 0.75
_GRID = np.exp(np.arange(-31, 22, _SPACING))[:, None]
Steps = Iterator[tuple[Floats, Floats]]


def logarithms(steps: Steps, top: float) -> Iterator[tuple[Floats, Floats]]:
    """Ever better values of vᵀ ln(X) v for each lane's unit vector. X's eigenvalues are at most `top`.

    With each comes the most of v's squared length that may lie unseen near 0 (Christoffel's function).
    """
    shifts = top * _GRID
    widths = _SPACING * shifts[:, 0]
    reciprocal = np.ones(1)
    for first, gained, residuals, _ in _resolvents(steps, shifts):
        reciprocal = reciprocal + 1 / np.maximum(residuals[0], 1e-200)
        yield np.log(first + shifts[0]) - widths @ gained, 1 / reciprocal


def entropy_bounds(steps: Steps, top: float) -> Iterator[tuple[Floats, Floats]]:
    """Ever closer bounds of vᵀ X ln(X) v: Gauss's rule below it, and Radau's with a node at 0 above."""
    shifts = top * _GRID
    widths = _SPACING * shifts[:, 0] ** 2
    for first, gained, residuals, carried in _resolvents(steps, shifts):
        lower = first * np.log(first + shifts[0]) + widths @ gained
        yield lower, lower + widths @ (residuals / (shifts + np.maximum(carried[0] - carried, 0)))


def _resolvents(steps: Steps, shifts: Floats) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """α₁, g − 1/(α₁ + s), the squared residual and β²/pivot, from the LDLᵀ factors of T + s."""
    first, squares = next(steps)
    first = np.maximum(first, 0)
    pivots = first + shifts
    gained, residuals = np.zeros_like(pivots), np.ones_like(pivots)
    for _ in range(MOST_STEPS):
        carried = squares / pivots
        residuals = residuals * carried / pivots
        residuals[residuals < 1e-200] = 0  # Subnormal numbers are slow.
        yield first, gained, residuals, carried
        alpha, squares = next(steps)
        pivots = np.maximum(alpha + shifts - carried, shifts)
        gained = gained + residuals / pivots
