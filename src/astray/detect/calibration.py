"""From scores to p-values."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats


@dataclass(frozen=True)
class Calibration:
    scores: Floats
    start: float
    scale: float

    def p_values(self, scores: Floats, *, fitted: bool) -> Floats:
        ranks = (len(self.scores) - np.searchsorted(self.scores, scores) + 1) / (len(self.scores) + 1)
        return np.where(
            scores > self.start, np.minimum(ranks, 0.1 * np.exp((self.start - scores) / self.scale)), ranks
        )


def calibrate(scores: Floats, weights: Floats) -> Calibration:
    low, high = np.quantile(scores, [0.9, 0.95]) if len(scores) else (0, 0)
    return Calibration(np.sort(scores), float(low), float(max(2, (high - low) / np.log(2))))
