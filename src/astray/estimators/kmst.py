"""Hero's detectors."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from astray.arrays import Floats, Ints
from astray.estimators.base import BinaryEstimator, number, whole
from astray.hypergraph.kmst import fit_graph


class KMSTDetector(OutlierMixin, BinaryEstimator):  # type: ignore[misc]
    """Hero's K-point minimum spanning tree (`method="mst"`), or its leave-one-out kNN graph ("knn").

    At most the share `contamination` of the fitted rows is called anomalous, so K is at least the rest. An
    edge weighs its Euclidean length to `power`. Fitted: `offset_`, and `support_`, which marks the K rows.

    >>> X = [[1, 1, 0, 0, 0]] * 10 + [[1, 1, 1, 0, 0]] * 10 + [[0, 0, 0, 1, 1]]
    >>> KMSTDetector().fit_predict(X)[-3:].tolist()
    [1, 1, -1]
    """

    def __init__(
        self, contamination: float = 0.05, *, method: str = "mst", n_neighbors: int = 5, power: float = 1.0
    ) -> None:
        self.contamination = contamination
        self.method = method
        self.n_neighbors = n_neighbors
        self.power = power

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph, in time quadratic in the number of distinct rows."""
        share = number("contamination", self.contamination, 0, 0.5)
        k, power = whole("n_neighbors", self.n_neighbors), number("power", self.power, 0.01, 16)
        matrix, columns = self._read(X, fitting=True)
        self.graph_ = fit_graph(matrix, columns, method=self.method, k=k, power=power)
        scores = -self.graph_.score(matrix, columns)
        self.offset_ = float(np.sort(scores)[int(share * len(scores) + 1e-9)])
        self.support_ = scores >= self.offset_
        return self

    def score_samples(self, X: Any) -> Floats:
        """Minus the length that each row adds to the graph: higher for normal rows."""
        matrix, columns = self._read(X)
        return -self.graph_.score(matrix, columns)

    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`: negative for anomalies."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """−1 for an anomaly, and 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)
