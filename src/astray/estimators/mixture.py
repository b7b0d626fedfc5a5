"""The Bernoulli mixture, and the detector that is built on it."""

import math
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import DensityMixin, OutlierMixin
from sklearn.utils.validation import check_is_fitted

from astray.arrays import Floats, Ints, Keys
from astray.estimators.base import BinaryEstimator, generator, number, row_weights, whole
from astray.hypergraph.annotations import DRAWS, annotate
from astray.hypergraph.em import settled
from astray.hypergraph.mixture import LEAVE_ONE_OUT_PASSES, fit_mixture, score_rows
from astray.hypergraph.model import Scores
from astray.hypergraph.rows import Rows, find
from astray.hypergraph.sampling import draw_normal


class _MixtureEstimator(BinaryEstimator):
    """What the density and the detector share."""

    def _fit(self, X: Any, sample_weight: Any, **options: Any) -> tuple[sp.csr_array[Any], Keys]:
        chosen = self.n_components is None or self.n_components == "auto"
        matrix, columns = self._read(X, fitting=True)
        self.mixture_, self.history_ = fit_mixture(
            matrix,
            row_weights(sample_weight, matrix.shape[0]),
            columns,
            components=None if chosen else whole("n_components", self.n_components),
            max_components=whole("max_components", self.max_components),
            strength=None if self.strength is None else number("strength", self.strength, 1e-3, 1e9),
            max_iter=whole("max_iter", self.max_iter),
            tol=number("tol", self.tol, 0, math.inf),
            random_state=generator(self.random_state),
            **options,
        )
        plain = [step for step in self.history_ if not step.leave_one_out]
        self.n_iter_, self.converged_ = len(plain), settled(plain, self.tol) or settled(plain[:-1], self.tol)
        self.weights_, self.strength_ = self.mixture_.alpha, self.mixture_.strength
        self.n_components_ = len(self.weights_)
        return matrix, columns

    def _scores(self, X: Any, leave_out: float) -> Scores:
        matrix, columns = self._read(X)
        return score_rows(self.mixture_, matrix, columns, leave_out=leave_out)

    @property
    def means_(self) -> Floats:
        """θ: the chance of a one, by component and by column of `X`."""
        check_is_fitted(self)
        return self.mixture_.theta[:, find(self.mixture_.columns, self._columns)]

    def sample(self, n_samples: int = 1) -> tuple[sp.csr_array[np.float64], Ints]:
        """Sparse rows drawn from the normal components, and the component of each."""
        check_is_fitted(self)
        rng = generator(self.random_state)
        rows, components = draw_normal(self.mixture_, whole("n_samples", n_samples), rng)
        return rows[:, find(self.mixture_.columns, self._columns)], components


class BernoulliMixture(DensityMixin, _MixtureEstimator):  # type: ignore[misc]
    """A mixture of products of Bernoulli variables, fitted by EM on the ones alone.

    `n_components="auto"` chooses up to `max_components` by held-out likelihood. `strength` is the prior's
    weight in rows; None chooses it with the components, or is 1 when their number is given. EM stops when the
    objective per row moves by less than `tol`.

    Fitted: `weights_`, `means_`, `n_components_`, `strength_`, `history_`, `n_iter_`, `converged_`.

    >>> X = [[1, 1, 1, 0, 0, 0]] * 30 + [[0, 0, 0, 1, 1, 1]] * 10
    >>> BernoulliMixture().fit(X).n_components_
    2
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        max_components: int = 128,
        strength: float | None = None,
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.strength = strength
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the mixture. A weight counts as so many copies of its row."""
        self._fit(X, sample_weight)
        return self

    def score_samples(self, X: Any, *, leave_one_out: bool = False) -> Floats:
        """ln f of each row, in nats. `leave_one_out` takes a fitted row out of the counts that judge it."""
        return self._scores(X, float(leave_one_out)).log_density

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood, in nats."""
        return float(self.score_samples(X).mean())

    def predict(self, X: Any) -> Ints:
        """The likeliest component of each row."""
        return self._scores(X, 0).component

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Ints:
        """Fit, and give the likeliest component of each row."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each component, for each row."""
        matrix, columns = self._read(X)
        blocks = self.mixture_.expect(Rows.of(matrix, columns, self.mixture_.columns))
        return np.vstack([np.zeros((0, self.n_components_)), *(shares for _, _, shares in blocks)])


class HypergraphDetector(OutlierMixin, _MixtureEstimator):  # type: ignore[misc]
    """Silva and Willett's detector: a Bernoulli mixture f, and anomalies μ in an unknown share π.

    `anomaly` is "sparse" (as many ones as the data, anywhere) or "uniform". A row that was fitted is judged
    by the other rows' counts; `leave_one_out_passes=0` gives plain EM and plain scores. `n_draws` is the size
    of the Monte Carlo samples for γ. The other parameters are those of `BernoulliMixture`.

    Fitted, besides: `pi_`; for each row `eta_`, the chance that it is anomalous, and `gamma_`, one minus the
    false discovery rate of flagging all rows as unlikely as it; `offset_`.

    >>> X = [[1] * 5 + [0] * 25] * 50 + [[0] * 25 + [1] * 5]
    >>> HypergraphDetector().fit_predict(X)[-3:].tolist()
    [1, 1, -1]
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        anomaly: str = "sparse",
        max_components: int = 128,
        strength: float | None = None,
        max_iter: int = 100,
        tol: float = 1e-3,
        leave_one_out_passes: int = LEAVE_ONE_OUT_PASSES,
        n_draws: int = DRAWS,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.anomaly = anomaly
        self.max_components = max_components
        self.strength = strength
        self.max_iter = max_iter
        self.tol = tol
        self.leave_one_out_passes = leave_one_out_passes
        self.n_draws = n_draws
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the detector to rows that may hold anomalies. A weight counts as so many copies of its row."""
        passes, draws = (
            whole("leave_one_out_passes", self.leave_one_out_passes, 0),
            whole("n_draws", self.n_draws),
        )
        matrix, columns = self._fit(X, sample_weight, anomaly=str(self.anomaly), leave_one_out_passes=passes)
        self._leave_out = float(passes > 0)
        self.pi_ = self.mixture_.pi
        self.offset_ = math.log(self.pi_ / (1 - self.pi_))
        self.annotations_ = annotate(self.mixture_, draws, self.random_state)
        scores = score_rows(self.mixture_, matrix, columns, leave_out=self._leave_out)
        self.eta_, self.gamma_ = scores.eta, self.annotations_.gamma(scores)
        return self

    def annotate(self, X: Any) -> tuple[Floats, Floats]:
        """η and γ of each row."""
        check_is_fitted(self)
        scores = self._scores(X, self._leave_out)
        return scores.eta, self.annotations_.gamma(scores)

    def decision_function(self, X: Any) -> Floats:
        """ln((1 − η)/η): negative for anomalies."""
        check_is_fitted(self)
        return -self._scores(X, self._leave_out).log_odds

    def score_samples(self, X: Any) -> Floats:
        """ln(f/μ) of each row, in nats: higher for normal rows."""
        return self.decision_function(X) + self.offset_

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of ln((1 − π) f + π μ), in nats, for comparing settings on held-out rows."""
        return float(self._scores(X, 0).log_total.mean())

    def predict(self, X: Any) -> Ints:
        """−1 for an anomaly (η > 1/2), and 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)
