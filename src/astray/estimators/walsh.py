"""The Walsh series estimate of a density."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
import scipy.sparse as sp
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from astray.arrays import Floats, Ints, Mask
from astray.data.routes import Routes
from astray.errors import InputError
from astray.estimators.base import BinaryEstimator, number, row_weights
from astray.hypergraph.rows import binary_matrix, find
from astray.hypergraph.walsh import BUDGET, search
from astray.hypergraph.walsh.bits import check_width, pack
from astray.hypergraph.walsh.energy import Sample
from astray.hypergraph.walsh.plan import Thresholds


class WalshDensity(DensityMixin, BinaryEstimator):  # type: ignore[misc]
    """A thresholded Walsh series, found by descending the tree of prefixes and pruning by their energy W_u.

    The amplitude of a set of columns s is the mean of (−1)^(s·x), which is 2^(p/2) θ_s. It is kept where its
    square reaches `threshold`: by default, the level that noise passes nowhere with chance 1 − `delta`.
    `schedule` (constant, logarithmic, linear or exponential) raises that level towards the root, which saves
    work and loses coefficients. `debias` takes the noise floor out of W_u, and then prunes where no amplitude
    of `min_amplitude` can lie; without it W_u is the slides' own. A search that would take more than
    `max_work` steps raises `LimitError`.

    Fitted, the largest first: `sets_`, a row of the mask for each kept s, with `amplitudes_` and
    `coefficients_` (θ). Also `threshold_`, `min_amplitude_`, `n_nodes_` (prefixes judged), `work_` (steps).

    >>> fitted = WalshDensity().fit([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]] * 50)
    >>> fitted.sets_.astype(int).tolist(), fitted.conditional({2: 1}, given={0: 1, 1: 0})
    ([[0, 0, 0], [1, 1, 1]], 1.0)
    """

    def __init__(
        self,
        threshold: float | None = None,
        *,
        schedule: str = "constant",
        debias: bool = True,
        min_amplitude: float | None = None,
        delta: float = 0.05,
        max_work: float = BUDGET,
    ) -> None:
        self.threshold = threshold
        self.schedule = schedule
        self.debias = debias
        self.min_amplitude = min_amplitude
        self.delta = delta
        self.max_work = max_work

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the coefficients. A weight counts as so many copies of its row."""
        if self.debias not in (True, False):
            raise InputError(f"debias is {self.debias!r}, but must be True or False.")
        rows = self._packed(X, fitting=True)
        sample = Sample.of(rows, self.n_features_in_, row_weights(sample_weight, len(rows)))
        thresholds = Thresholds.of(
            sample,
            keep=None if self.threshold is None else number("threshold", self.threshold, 0, math.inf),
            amplitude=None
            if self.min_amplitude is None
            else number("min_amplitude", self.min_amplitude, 0, 1),
            schedule=str(self.schedule),
            debias=bool(self.debias),
            delta=number("delta", self.delta, 1e-300, 1),
        )
        found = search(sample, thresholds, number("max_work", self.max_work, 1, math.inf))
        self._sample, self._series, self._debiased = sample, found.series, bool(self.debias)
        self.amplitudes_, self.n_nodes_, self.work_ = found.series.amplitudes, found.nodes, found.work
        self.threshold_, self.min_amplitude_ = thresholds.keep, thresholds.amplitude
        return self

    @property
    def sets_(self) -> Mask:
        """Which columns are in each kept set."""
        check_is_fitted(self)
        octets = self._series.sets.astype("<i8").view(np.uint8).reshape(-1, 8)
        return np.unpackbits(octets, axis=1, count=self.n_features_in_, bitorder="little").view(np.bool_)

    @property
    def coefficients_(self) -> Floats:
        """θ of each kept set, in the orthonormal basis."""
        check_is_fitted(self)
        return self.amplitudes_ / math.sqrt(2**self.n_features_in_)

    def energy(self, prefix: Sequence[int]) -> float:
        """W_u of the fitted rows: the sum of θ² over all sets whose first columns are as in `prefix`."""
        check_is_fitted(self)
        node = self._assignment(dict(enumerate(prefix)))[1]
        return self._sample.energy(node, len(prefix), debias=self._debiased)

    def density(self, X: Any) -> Floats:
        """The series at each row. Over all 2^p rows it sums to 1, but it can be negative at rare ones."""
        rows = self._packed(X)
        return self._series.at(rows)

    def score_samples(self, X: Any) -> Floats:
        """ln f of each row, in nats, where f is the series or 2^−p/(n + 1), whichever is larger.

        The floor is not renormalised, so where the series is negative these sum to more than 1.
        """
        density = self.density(X)
        return np.log(np.maximum(density, 2.0**-self.n_features_in_ / (self._sample.size + 1)))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`, in nats."""
        return float(self.score_samples(X).mean())

    def quadratic_score(self, X: Any, y: Any = None) -> float:
        """2 mean f(x) − Σ f², times 2^p: on held-out rows, a constant less the squared error.

        Unlike `score`, it gives nothing for going negative, so it is the one to choose settings by.
        """
        mean = self.density(X).mean()
        return float(2.0 ** (self.n_features_in_ + 1) * mean - self.amplitudes_ @ self.amplitudes_)

    def marginal(self, values: Mapping[Any, int]) -> float:
        """The chance that these columns, by name or number, have these values. It is held within 0 and 1."""
        check_is_fitted(self)
        return min(1.0, max(0.0, self._series.marginal(*self._assignment(values))))

    def conditional(self, values: Mapping[Any, int], given: Mapping[Any, int]) -> float:
        """The chance of `values` in rows that have `given`, or NaN where the series gives those no chance."""
        whole = self.marginal(given)
        (columns, ones), (known, known_ones) = self._assignment(values), self._assignment(given)
        agree = not (ones ^ known_ones) & columns & known
        both = self._series.marginal(columns | known, ones | known_ones) if agree else 0.0
        return min(1.0, max(0.0, both) / whole) if whole else math.nan

    def _assignment(self, values: Mapping[Any, int]) -> tuple[int, int]:
        """The bits of these columns, and of those among them that are 1."""
        if not isinstance(values, Mapping):
            raise InputError("Give the values as a dict from column to 0 or 1, such as {3: 1}.")
        names = {name: place for place, name in enumerate(getattr(self, "feature_names_in_", ()))}
        columns = ones = 0
        for column, value in values.items():
            place = int(column) if isinstance(column, Integral) else names.get(column, -1)
            if not 0 <= place < self.n_features_in_:
                raise InputError(f"There is no column {column!r} among the {self.n_features_in_} fitted.")
            if value not in (0, 1):
                raise InputError(f"Column {column!r}: the value {value!r} is not 0 or 1.")
            columns, ones = columns | 1 << place, ones | int(value) << place
        return columns, ones

    def _packed(self, X: Any, *, fitting: bool = False) -> Ints:
        """Each row as an integer. Routers that the fit did not have are passed over."""
        table, columns = self._read_table(X, fitting)
        check_width(self.n_features_in_)
        if not sp.issparse(table) and np.count_nonzero(table) == np.count_nonzero(ones := table == 1):
            return pack(ones)
        order = np.argsort(self._columns)
        bits = np.append(1 << order, 0)[find(self._columns[order], columns)]
        rows: Ints = binary_matrix(table, getattr(self, "feature_names_in_", None)).astype(np.int64) @ bits
        return rows

    def _read_routes(self, routes: Routes, fitting: bool) -> Any:
        read = super()._read_routes(routes, fitting)
        if fitting:  # Prefixes follow the order of the columns, which must not depend on that of the routes.
            order = pl.Series(routes.labels).arg_sort().to_numpy()
            self.feature_names_in_, self._columns = self.feature_names_in_[order], self._columns[order]
        return read
