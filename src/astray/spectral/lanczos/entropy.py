"""The entropy as the mean of −zᵀ ρ ln(ρ) z over random signs z."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from astray.arrays import Floats
from astray.spectral.lanczos.controls import entropy_weights
from astray.spectral.lanczos.lanes import LANES, zero_block
from astray.spectral.lanczos.pencil import Pencil
from astray.spectral.lanczos.quadrature import entropy_bounds
from astray.spectral.lanczos.sampling import Draw, Signs, generator, sampled_mean
from astray.spectral.laplacian import Laplacian

# The quadrature's share of the tolerance. One block settles a large graph; where more are needed, the
# sampling is the dearer part and gets the room.
_FIRST_SHARE, _LATER_SHARE = 0.7, 0.15
_ROUNDING = 1e-9


def lanczos_entropy(
    laplacian: Laplacian, tolerance: float, random_state: Any, budget: float = inf
) -> tuple[float, float] | None:
    """The entropy and its 95% error in nats, or None if it would visit more entries than `budget`."""
    if not laplacian.volume:
        return 0.0, 0.0
    signs = Signs([laplacian.links.keys], generator(random_state))
    probes = _Probes(laplacian, signs, tolerance)
    found = sampled_mean(probes.draw, signs.order, LANES, lambda _: tolerance, budget)
    return found and (max(found[0], 0.0), found[1])


class _Probes:
    def __init__(self, laplacian: Laplacian, signs: Signs, tolerance: float) -> None:
        links, diagonal = laplacian.links, laplacian.diagonal * laplacian.scale
        slopes = entropy_weights(links, diagonal, laplacian.scale)
        control = Laplacian(replace(links, weights=slopes), np.zeros(links.nodes))
        self.pencil, self.control = Pencil(laplacian, laplacian), Pencil(control, control)
        self.blend = np.outer([laplacian.scale, 0.0], np.ones(LANES))
        self.signs, self.tolerance, self.nodes, self.top = signs, tolerance, links.nodes, 2 * diagonal.max()
        self.common: float | None = 0.0 if links.signed else None

    def draw(self, first: int) -> Draw:
        """The values of the next block of probes, each less its control."""
        block = zero_block(self.nodes)
        block[:] = np.array([self.signs.row(first + lane) for lane in range(LANES)]).T
        values, sums = self.control.forms(self.blend, block), np.einsum("ij->j", block)
        goal = max((_LATER_SHARE if first else _FIRST_SHARE) * self.tolerance, _ROUNDING)
        forms, error, steps = self._quadrature(block, goal)
        values -= self.nodes * forms
        values -= self._common_entry(values) * (sums**2 - self.nodes)
        return Draw(values, error + _ROUNDING, self.pencil.work(steps))

    def _quadrature(self, block: Floats, goal: float) -> tuple[Floats, float, int]:
        """Each lane's form, a sure bound of the error in nats, and the number of steps."""
        history = []
        for lower, upper in entropy_bounds(self.pencil.lanczos(self.blend, block), self.top):
            history.append(float(lower.mean()))
            gap = max(float(upper.mean()) - history[-1], 1e-300)
            # With hubs, Gauss's bound is far the closer: it has about as far to go as it lately went.
            share = min(0.5, (history[-1] - history[4 * (len(history) - 1) // 5]) / gap)
            error = self.nodes * gap * (1 - share)
            if error <= goal:
                break
        return lower + share * (upper - lower), error, len(history)

    def _common_entry(self, values: Floats) -> float:
        """The mean entry, off the diagonal, of the matrix that is probed. Its noise is the most skewed.

        The rows of ρ ln ρ add up to zero, so the entropy itself gives it.
        """
        if self.common is None:
            control = self.control.first.links.weights.sum() * self.blend[0, 0]
            self.common = -float(values.mean() + control) / (self.nodes * (self.nodes - 1))
        return self.common
