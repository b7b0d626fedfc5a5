"""The number of components and the prior's strength, chosen by the likelihood of held-out rows.

Leave-one-out scores would be cheaper, but they favour too many components: the other rows of a small
component joined it because of the row that is left out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from astray.arrays import Floats
from astray.hypergraph.em import converge, refine, start
from astray.hypergraph.model import Mixture
from astray.hypergraph.rows import Rows
from astray.hypergraph.seeding import Seeds, priority_sample

# The count is chosen on at most this many distinct rows, with short fits.
MOST_ROWS = 20_000
ITERATIONS = 20
TOLERANCE = 3e-3
# Of the folds, only as many are used as it takes to hold out this many rows.
FOLDS = 5
HELD_OUT = 1000
# A larger count must gain this many standard errors. The search ends when PATIENCE counts in a row do not.
ERRORS = 2.0
PATIENCE = 3
# The strength moves by factors of 2 within these bounds.
STRENGTHS = (1 / 4, 1024.0)
TUNING_ROWS = 2000


@dataclass(frozen=True, eq=False)
class _Fold:
    rows: Rows
    weights: Floats
    seeds: Seeds
    held_rows: Rows
    held_weights: Floats

    def fit(self, blank: Mixture, components: int, passes: int) -> Mixture:
        mixture, _ = converge(
            start(blank, self.seeds, components), self.rows, self.weights, ITERATIONS, TOLERANCE
        )
        return refine(mixture, self.rows, self.weights, passes, TOLERANCE)[0]

    def scores(self, mixture: Mixture, strength: float) -> Floats:
        return replace(mixture, strength=strength).scores(self.held_rows).log_total


def choose(
    blank: Mixture, rows: Rows, weights: Floats, most: int, passes: int, tune: bool, rng: np.random.Generator
) -> Mixture:
    """A short fit with the number of components past which nothing clear is gained."""
    chosen, _ = priority_sample(weights, MOST_ROWS, rng)
    folds = _folds(rows.take(chosen), weights[chosen], most, rng)
    if not folds:
        return start(blank, Seeds(rows, weights, 1, rng), 1)
    held_weights = np.concatenate([fold.held_weights for fold in folds])
    best, best_scores, failures, strength = blank, None, 0, blank.strength
    for components in ladder(most):
        fits = [fold.fit(blank, components, passes) for fold in folds]
        scores = _held_out_scores(folds, fits)
        if tune:
            strength = _climb(scores, held_weights, strength)
        if best_scores is None or _clear_gain(scores(strength) - best_scores, held_weights):
            best, best_scores, failures = replace(fits[0], strength=strength), scores(strength), 0
        elif (failures := failures + 1) == PATIENCE:
            break
    return best


def tuned(mixture: Mixture, rows: Rows, weights: Floats, rng: np.random.Generator) -> Mixture:
    """The mixture with the strength under which its own rows, each left out, are likeliest."""
    chosen, weights = priority_sample(weights, TUNING_ROWS, rng)
    rows = rows.take(chosen)
    scores = cache(lambda strength: replace(mixture, strength=strength).scores(rows, 1).log_total)
    return replace(mixture, strength=_climb(scores, weights, mixture.strength))


def ladder(most: int) -> list[int]:
    """The counts that are tried.

    >>> ladder(30)
    [1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 30]
    """
    counts = {5, *(base << power for base in (1, 3) for power in range(int(most).bit_length()))}
    return [*sorted(count for count in counts if count < most), most]


def _folds(rows: Rows, weights: Floats, most: int, rng: np.random.Generator) -> list[_Fold]:
    """The copies of a row are dealt to the folds one by one, as if they had never been collapsed."""
    copies = np.ceil(np.minimum(weights, 1e15)).astype(np.int64)
    dealt = rng.multinomial(copies, np.full(FOLDS, 1 / FOLDS)).T
    folds: list[_Fold] = []
    for held in dealt:
        inside, outside = np.flatnonzero(held < copies), np.flatnonzero(held)
        if len(inside) and len(outside) and sum(fold.held_weights.sum() for fold in folds) < HELD_OUT:
            own, own_weights = rows.take(inside), (weights * (1 - held / copies))[inside]
            seeds = Seeds(own, own_weights, most, rng)
            folds.append(
                _Fold(own, own_weights, seeds, rows.take(outside), (weights * held / copies)[outside])
            )
    return folds


def _held_out_scores(folds: list[_Fold], fits: list[Mixture]) -> Callable[[float], Floats]:
    """ln g of all the held-out rows, as a function of the strength."""
    pairs = list(zip(folds, fits, strict=True))
    return cache(lambda strength: np.concatenate([fold.scores(fit, strength) for fold, fit in pairs]))


def _climb(scores: Callable[[float], Floats], weights: Floats, strength: float) -> float:
    """The nearest strength at which the mean score stops rising."""
    for factor in (2.0, 0.5):
        while STRENGTHS[0] <= strength * factor <= STRENGTHS[1]:
            if np.average(scores(strength * factor) - scores(strength), weights=weights) < TOLERANCE:
                break
            strength *= factor
    return strength


def _clear_gain(gains: Floats, weights: Floats) -> bool:
    mean = np.average(gains, weights=weights)
    error = math.sqrt(np.average((gains - mean) ** 2, weights=weights) / weights.sum())
    return bool(mean > ERRORS * error + TOLERANCE)
