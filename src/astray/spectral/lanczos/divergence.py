"""The Jensen-Shannon divergence, from probes that start at the edges that changed.

With M = (ρ + σ)/2 and N = (σ − ρ)/2,  JS = ½ ∫₀¹ tr N [ln(M + tN) − ln(M − tN)] dt.

N is a sum of squares, so the trace is the mean of quadratic forms in random sums of their vectors. The
noise and the rounding then scale with the change, and not with the graph as they would in a difference
of entropies. A change of low rank is summed exactly.
"""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from astray.arrays import Floats
from astray.spectral.lanczos.change import squares_of
from astray.spectral.lanczos.controls import logarithm_weights
from astray.spectral.lanczos.lanes import LANES, zero_block
from astray.spectral.lanczos.pencil import Pencil
from astray.spectral.lanczos.quadrature import logarithms
from astray.spectral.lanczos.sampling import Draw, Signs, generator, sampled_mean
from astray.spectral.laplacian import Laplacian

_FEWEST_STEPS = 6
_MOST_POINTS = 32
_MANY_NODES = 30
# A block holds two points of the integral, each at +t and −t, for the gains and then for the losses.
_SIDES = np.repeat([1.0, -1.0], LANES // 2)


def lanczos_divergence(
    a: Laplacian, b: Laplacian, tolerance: float, random_state: Any, budget: float = inf
) -> tuple[float, float] | None:
    """The divergence of aligned Laplacians and its 95% error, which aims at `tolerance` times the value.

    None means that it would visit more entries than `budget`.
    """
    points, weights, rule_error = path_rule(tolerance / 4)
    drift = _drift(a, b, tolerance / 12)
    path = _Path(a, b, points, weights, drift, tolerance / 3)
    signs = Signs(path.keys, generator(random_state))
    fewest = 3 if path.spread > _MANY_NODES else 6
    bias = rule_error + abs(drift)

    def draw(number: int) -> Draw:
        return path.probe(*(columns @ signs.row(number, side) for side, columns in enumerate(path.columns)))

    found = sampled_mean(draw, signs.order, fewest, lambda mean: (tolerance - bias) * abs(mean), budget)
    return found and (found[0], found[1] + bias * abs(found[0]))


def path_rule(tolerance: float) -> tuple[Floats, Floats, float]:
    """Points ±t and their weights for the integral, and its largest relative error for commuting matrices.

    The integrand is t times a function of t², with a logarithm's pole at 1. So the rule is Gauss and
    Legendre's in √(1 − t²).
    """
    x = 1 - np.linspace(0, 0.99, 200)[:, None] ** 2
    true = ((1 + x) * np.log1p(x) + (1 - x) * np.log(np.maximum(1 - x, 1e-300)))[:, 0] / 2
    for size in range(2, _MOST_POINTS + 1, 2):
        nodes, widths = np.polynomial.legendre.leggauss(size)
        points = np.sqrt(1 - ((1 + nodes) / 2) ** 2)
        weights = widths * (1 + nodes) / (8 * points)
        ratios = 2 * x * np.arctanh(x * points) @ weights / true
        error = float(np.ptp(ratios)) / 2
        if error <= tolerance:
            break
    return (
        np.outer(points, [1, -1]).ravel(),
        np.outer(weights / (ratios.min() + error), [1, -1]).ravel(),
        error,
    )


def _drift(a: Laplacian, b: Laplacian, most: float) -> float:
    """The κ that leaves the fewest edges in N − κM, or 0 if that is above `most`.

    A change of volume rescales every edge. That part, κM, adds under κ times the divergence.
    """
    first, second = a.diagonal * a.scale, b.diagonal * b.scale
    used = first + second > 0
    drift = float(np.median((second - first)[used] / (second + first)[used]))
    return drift if abs(drift) <= most else 0.0


class _Path:
    """The matrices M + tN at the points of the rule, and what probing them needs."""

    def __init__(
        self, a: Laplacian, b: Laplacian, points: Floats, weights: Floats, drift: float, tolerance: float
    ) -> None:
        self.pencil, self.weights = Pencil.of(a, b), weights
        self.blends = np.array([(1 - points) * a.scale / 2, (1 + points) * b.scale / 2])
        self.top = 2 * max(a.diagonal.max() * a.scale, b.diagonal.max() * b.scale)
        self.centred = bool(a.jumps) and not (a.links.signed or b.links.signed)
        x, y = (1 + drift) * a.scale / 2, (1 - drift) * b.scale / 2
        squares = squares_of(self.pencil, x, y, a.links.keys)
        self.columns, self.keys = map(list, zip(squares.side(1), squares.side(-1), strict=True))
        self.control = self._control()
        self.expected = _inner(self.pencil, -x, y, self.control)
        self.goal = tolerance * abs(self.expected) + 1e-14 * float(np.abs(squares.factors).sum())
        touched = squares.columns.power(2) @ np.abs(squares.factors)
        self.strength = min(1.0, float((touched / np.maximum(x * a.diagonal + y * b.diagonal, 1e-300)).max()))
        self.groups = 2 * len(points) // LANES
        self.spread = self._spread(x, y)
        self.tails: dict[int, tuple[int, float, float]] = {}

    def probe(self, gains: Floats, losses: Floats) -> Draw:
        """One unbiased value, from a random sum of the vectors with c > 0 and one of those with c < 0."""
        if self.centred:  # The constant vector is in every null space, where the logarithm is infinite.
            gains, losses = gains - gains.mean(), losses - losses.mean()
        starts = np.repeat(np.column_stack([gains, losses]), LANES // 2, axis=1)
        forms = Pencil(self.control, self.control).forms(np.outer([1.0, 0.0], np.ones(LANES)), starts)
        value, error, work = self.expected - forms[0] + forms[-1], 0.0, 0.0
        for group in range(self.groups):
            part, part_error, steps = self._quadrature(starts, group)
            value, error, work = value + part, error + part_error, work + self.pencil.work(steps)
        return Draw(np.array([value]), error, work)

    def _quadrature(self, starts: Floats, group: int) -> tuple[float, float, int]:
        """One block's part of a probe's value, its error, and the number of steps."""
        points = np.tile(np.arange(LANES // 2), 2) + group * LANES // 2
        factors = _SIDES * np.einsum("ij,ij->j", starts, starts) * self.weights[points]
        block, history = zero_block(len(starts)), []
        block[:] = starts
        cut, tail, tail_error = self.tails.get(group, (0, 0.0, 0.0))
        for logs, unseen in logarithms(self.pencil.lanczos(self.blends[:, points], block), self.top):
            history.append(float(factors @ logs))
            if len(history) == cut:
                return history[-1] + tail, tail_error, cut
            # Where convergence is slowest, as 1/steps², the last third moves more than all that follow.
            recent = history[2 * len(history) // 3 - 1 :]
            # A hub's eigenvalue can hold the estimate still while small ones are yet to be found.
            error = max(recent) - min(recent) + self.strength**0.5 * float(np.abs(factors) @ unseen)
            if len(history) >= _FEWEST_STEPS and error <= self.goal / self.groups:
                break
        self._keep_tail(group, np.array(history), error)
        return history[-1], error, len(history)

    def _keep_tail(self, group: int, history: Floats, error: float) -> None:
        """Let later probes stop early, and borrow what this one's remaining steps added.

        A sum over many nodes varies between probes by about √(2/nodes) of itself at most.
        """
        tails = history[-1] - history
        noise = 2 * np.sqrt(2 / max(self.spread, 1)) * np.maximum.accumulate(np.abs(tails)[::-1])[::-1]
        cut = max(int(np.argmax(noise <= self.goal / self.groups / 4)) + 1, _FEWEST_STEPS)
        if self.spread > _MANY_NODES and 2 * cut < len(history):
            self.tails[group] = cut, float(tails[cut - 1]), error + float(noise[cut - 1])

    def _control(self) -> Laplacian:
        """The rule's sum of logarithms, each to first order around its diagonal."""
        a, b = self.pencil.first, self.pencil.second
        diagonal, weights = np.zeros(a.links.nodes), np.zeros(len(a.links.weights))
        for (x, y), weight in zip(self.blends.T, self.weights, strict=True):
            degrees = x * a.diagonal + y * b.diagonal
            diagonal += weight * np.log(np.maximum(degrees, 1e-290))
            blended = (weight * x) * a.links.weights + (weight * y) * b.links.weights
            weights += logarithm_weights(a.links, blended, degrees)
        return Laplacian(replace(a.links, weights=weights), diagonal)

    def _spread(self, x: float, y: float) -> float:
        """About how many nodes carry the divergence. Over many, a probe's value is close to Gaussian."""
        shares = np.abs(
            self.control.diagonal * (y * self.pencil.second.diagonal - x * self.pencil.first.diagonal)
        )
        return float(1 / np.square(shares / shares.sum()).sum()) if shares.any() else 0.0


def _inner(pencil: Pencil, x: float, y: float, sparse: Laplacian) -> float:
    """tr (xA + yB)S, for a matrix S without teleports that has the pencil's links."""
    a, b = pencil.first, pencil.second
    off: Any = sparse.links.to_scipy()
    total = (x * a.diagonal + y * b.diagonal) @ sparse.diagonal
    total += (x * a.links.weights + y * b.links.weights) @ off.data
    for part, factor in ((a, x), (b, y)):
        for u, v in part.jumps:
            total += factor * u @ (off @ v)
    return float(total)
