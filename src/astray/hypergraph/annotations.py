"""The annotation γ(x) = π U(A)/((1 − π) F(A) + π U(A)) of the set A = {y : f(y) ≤ f(x)}, by Monte Carlo.

As many rows are drawn from f as from μ. Each draw, from either, adds f/(f + μ) to F and μ/(f + μ) to U.
Unlike plain counts, this resolves a mass F far below one draw, which is where the anomalies are.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from astray.arrays import Floats
from astray.hypergraph.model import Mixture, Scores
from astray.hypergraph.rows import Rows
from astray.hypergraph.sampling import draw_anomalous, draw_normal

DRAWS = 20_000
# Long rows, as a uniform μ gives, get fewer draws: about this many ones, but at least FEWEST_DRAWS rows.
MOST_ONES = 4_000_000
FEWEST_DRAWS = 100


@dataclass(frozen=True, eq=False)
class Annotations:
    """The draws' ln f, ascending, and the masses F and U, in draws, of the first 0, 1, 2, ... of them."""

    levels: Floats
    normal: Floats
    anomalous: Floats
    pi: float

    def gamma(self, scores: Scores) -> Floats:
        """γ of each scored row. The row counts as one more draw, so below all the others γ is its η."""
        return 1 - self.false_share(scores)

    def false_share(self, scores: Scores) -> Floats:
        """1 − γ, the positive false discovery rate, which keeps its digits where γ rounds to 1."""
        below = np.searchsorted(self.levels, scores.log_density, side="right")
        normal, anomalous = _split(scores.log_odds, self.pi)
        normal = (1 - self.pi) * (self.normal[below] + normal)
        anomalous = self.pi * (self.anomalous[below] + anomalous)
        return np.asarray(normal / (normal + anomalous))


def annotate(mixture: Mixture, draws: int = DRAWS, random_state: Any = 0) -> Annotations:
    """The annotations of a mixture that has an anomaly component."""
    assert mixture.anomaly_rate is not None
    ones = len(mixture.columns) * max(mixture.anomaly_rate, mixture.density)
    draws = min(draws, max(FEWEST_DRAWS, int(MOST_ONES / ones)))
    rng = np.random.default_rng(random_state)
    drawn = draw_normal(mixture, draws, rng)[0], draw_anomalous(mixture, draws, rng)
    scores = [mixture.scores(Rows.of(rows)) for rows in drawn]
    levels = np.concatenate([part.log_density for part in scores])
    order = np.argsort(levels, kind="stable")
    normal, anomalous = _split(np.concatenate([part.log_odds for part in scores])[order], mixture.pi)
    return Annotations(
        levels[order], np.append(0, normal.cumsum()), np.append(0, anomalous.cumsum()), mixture.pi
    )


def _split(log_odds: Floats, pi: float) -> tuple[Floats, Floats]:
    """f/(f + μ) and μ/(f + μ)."""
    ratio = log_odds - math.log(pi / (1 - pi))
    return np.exp(-np.logaddexp(0, ratio)), np.exp(-np.logaddexp(0, -ratio))
