"""Where EM starts: greedy k-means++ by Jaccard distance, on a weighted sample of the distinct rows."""

import numpy as np

from astray.arrays import Floats, Ints
from astray.hypergraph.rows import Rows
from astray.kernels import kernel

# Each seed is the best of this many draws. A single draw would favour outliers.
TRIALS = 6
ROWS_PER_SEED = 32
SAMPLE_ROWS = (1024, 8192)


def priority_sample(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The ascending places of at most `size` rows, and weights that make their sums unbiased.

    >>> priority_sample(np.array([1.0, 1e9, 1.0]), 1, np.random.default_rng(0))[0].tolist()
    [1]
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priorities = weights / (1 - rng.random(len(weights)))
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    chosen = np.flatnonzero(priorities > threshold)
    return chosen, np.maximum(weights[chosen], threshold)


class Seeds:
    """Seeds are chosen one at a time, so the first K of them serve for K components."""

    def __init__(self, rows: Rows, weights: Floats, most: int, rng: np.random.Generator) -> None:
        size = int(np.clip(ROWS_PER_SEED * most, *SAMPLE_ROWS))
        chosen, self.weights = priority_sample(weights, size, rng)
        self.rows = rows.take(chosen)
        self._rng = rng
        self._nearest = np.zeros(len(chosen), np.int64)
        self._distances = np.full(len(chosen), 2.0)
        self._marks = np.zeros(rows.width, np.int8)
        self._count = 0

    def assignment(self, components: int) -> Ints:
        """The nearest of that many seeds to each sampled row. Ask in rising order."""
        for seed in range(self._count, components):
            mass = np.cumsum(self.weights * self._distances)
            if mass[-1] == 0:
                break
            trials = np.searchsorted(mass, self._rng.random(TRIALS) * mass[-1])
            distances = _squared_jaccard(self.rows.indptr, self.rows.indices, trials, self._marks)
            best = distances[(np.minimum(distances, self._distances) * self.weights).sum(axis=1).argmin()]
            self._nearest[best < self._distances] = seed
            np.minimum(self._distances, best, out=self._distances)
        self._count = components
        return self._nearest


@kernel
def _squared_jaccard(indptr: Ints, indices: Ints, seeds: Ints, marks: Ints) -> Floats:
    """The squared distance from each seed to each row. `marks` is zero before and after."""
    distances = np.empty((len(seeds), len(indptr) - 1))
    for place in range(len(seeds)):
        low, high = indptr[seeds[place]], indptr[seeds[place] + 1]
        for entry in range(low, high):
            marks[indices[entry]] = 1
        for row in range(len(indptr) - 1):
            shared = 0
            for entry in range(indptr[row], indptr[row + 1]):
                shared += marks[np.uint64(indices[np.uint64(entry)])]
            either = high - low + indptr[row + 1] - indptr[row] - shared
            distance = (either - shared) / max(either, 1)
            distances[place, row] = distance * distance
        for entry in range(low, high):
            marks[indices[entry]] = 0
    return distances
