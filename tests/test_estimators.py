import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.base import clone, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.utils import estimator_checks

from astray import BernoulliMixture, HypergraphDetector, InputError, KMSTDetector, Routes
from tests.hypergraph import naive

MATRIX, ANOMALOUS = naive.drawn(300, 60, pi=0.05, ones=12, on=0.9, off=0.02)
X = MATRIX.toarray().astype(int)
NAMES = [f"r{column}" for column in range(60)]
DETECTORS = [HypergraphDetector(3, n_draws=500), KMSTDetector(0.08), KMSTDetector(0.08, method="knn")]
each_estimator = pytest.mark.parametrize("estimator", [BernoulliMixture(3), *DETECTORS], ids=repr)


@each_estimator
def test_conventions(estimator):
    estimator_checks.check_no_attributes_set_in_init("", estimator)
    estimator_checks.check_parameters_default_constructible("", estimator)
    estimator_checks.check_set_params("", estimator)
    for method in (estimator.predict, estimator.score_samples):
        with pytest.raises(NotFittedError):
            method(X)
    pipeline = make_pipeline(Binarizer(), clone(estimator))
    assert (pipeline.fit_predict(3.0 * X) == clone(estimator).fit(X).predict(X)).all()
    scores = pipeline.score_samples(X)
    assert np.median(scores[ANOMALOUS]) < np.quantile(scores[~ANOMALOUS], 0.02)
    with pytest.raises(InputError, match="expecting 60 features"):
        pipeline[-1].predict(X[:, :5])


@each_estimator
def test_every_container_gives_the_same_scores(estimator):
    expected = clone(estimator).fit(X).score_samples(X)
    stored_zeros = sp.csr_array(np.ones(X.shape))
    stored_zeros.data[:] = X.ravel()
    tables = [X.tolist(), X > 0, X.astype(np.float16), sp.coo_matrix(X), sp.csc_array(X), stored_zeros]
    for table in [*tables, pd.DataFrame(X), pd.DataFrame.sparse.from_spmatrix(sp.csr_matrix(X))]:
        assert (clone(estimator).fit(table).score_samples(table) == expected).all()
    assert stored_zeros.nnz == X.size


@each_estimator
def test_named_columns_match_by_name(estimator):
    frame, routes = pd.DataFrame(X, columns=NAMES), Routes.from_matrix(MATRIX, NAMES)
    fitted = clone(estimator).fit(frame)
    assert fitted.feature_names_in_.tolist() == NAMES
    expected = fitted.score_samples(frame)
    for table in (pl.DataFrame(X, NAMES, orient="row"), frame[NAMES[::-1]], routes):
        assert (clone(estimator).fit(table).score_samples(table) == expected).all()
    assert (fitted.score_samples(routes[:5]) == expected[:5]).all()
    assert fitted.score_samples(Routes.from_hops([range(30)]))[0] < expected.min()
    with pytest.raises(InputError, match="feature names"):
        fitted.predict(frame[NAMES[::-1]])
    with pytest.raises(InputError, match="without names"):
        clone(estimator).fit(X).predict(routes)


@each_estimator
@pytest.mark.parametrize("value", [2, -1, 0.5, np.nan, np.inf])
def test_other_values_are_refused_with_their_place(estimator, value):
    table = X.astype(float)
    table[7, 3] = value
    for bad, place in (
        (table, "3"),
        (sp.csc_array(table), "3"),
        (pd.DataFrame(table, columns=NAMES), "'r3'"),
    ):
        with pytest.raises(InputError, match=f"Row 7, column {place}: the value"):
            clone(estimator).fit(bad)


@each_estimator
@pytest.mark.parametrize(
    "table",
    [[], [1, 0], [[1], [1, 0]], [["a"]], None, "x.csv", pl.DataFrame({"a": [1, None]}), Routes.concat([])],
)
def test_what_is_no_table_is_refused(estimator, table):
    with pytest.raises(InputError):
        clone(estimator).fit(table)


@each_estimator
def test_every_parameter_is_checked(estimator):
    for name in estimator.get_params():
        for value in (-1, "some", float("nan")):
            with pytest.raises(InputError):
                clone(estimator).set_params(**{name: value}).fit(X)


@pytest.mark.parametrize("weights", [[1], np.zeros(300), -np.ones(300), np.full(300, np.nan), ["a"] * 300])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="sample_weight"):
        BernoulliMixture().fit(X, sample_weight=weights)


@pytest.mark.parametrize("detector", DETECTORS, ids=repr)
def test_detectors_find_the_anomalies(detector):
    fitted = clone(detector).fit(X)
    flagged = fitted.predict(X) == -1
    assert is_outlier_detector(fitted)
    assert flagged[ANOMALOUS].mean() > 0.85 and flagged.mean() <= 0.08
    np.testing.assert_allclose(fitted.decision_function(X), fitted.score_samples(X) - fitted.offset_)


def test_detector_attributes():
    detector = HypergraphDetector().fit(X)
    assert ((detector.eta_ > 0.5) == (detector.predict(X) == -1)).all()
    np.testing.assert_array_equal(detector.annotate(X), (detector.eta_, detector.gamma_))
    assert detector.pi_ == detector.history_[-1].pi == pytest.approx(ANOMALOUS.mean(), abs=0.01)
    assert detector.converged_ and detector.history_[-1].leave_one_out


def test_mixture_attributes_follow_the_columns_of_x():
    frame = pd.DataFrame(X, columns=NAMES)
    mixture = BernoulliMixture(3, max_iter=10, tol=0).fit(frame)
    assert mixture.n_iter_ == 10 and not mixture.converged_
    np.testing.assert_allclose(
        mixture.score_samples(frame), naive.log_density(X, mixture.weights_, mixture.means_)
    )
    assert (mixture.score_samples(frame, leave_one_out=True) < mixture.score_samples(frame)).all()
    assert (mixture.predict_proba(frame).argmax(axis=1) == mixture.predict(frame)).all()
    rows, components = mixture.sample(6000)
    np.testing.assert_allclose(rows[components == 1].mean(axis=0), mixture.means_[1], atol=0.05)


def test_grid_search_prefers_the_true_count():
    search = GridSearchCV(BernoulliMixture(), {"n_components": [1, 3]}, cv=3).fit(MATRIX)
    assert search.best_params_ == {"n_components": 3}
