import math
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

from astray import kernels
from astray.errors import InputError, LimitError
from astray.hypergraph import model
from astray.hypergraph.mixture import MAX_CELLS, entry_shares, fit_mixture, score_rows
from astray.hypergraph.rows import Rows, find
from astray.store import codec
from tests.hypergraph import naive

DETECTOR = {"anomaly": "sparse", "leave_one_out_passes": 8}


@pytest.mark.parametrize("anomaly", [None, "sparse", "uniform"])
@pytest.mark.parametrize(("components", "width"), [(1, 12), (4, 12), (5, 1100)])
def test_equals_dense_em(anomaly, components, width):
    matrix, _ = naive.drawn(200, width, pi=0.1, ones=5, off=1 / width)
    X, weights = matrix.toarray().astype(float), np.random.default_rng(0).uniform(0.5, 3, 200)
    options = {"components": components, "anomaly": anomaly, "tol": 0, "strength": 2}
    first, _ = fit_mixture(matrix, weights, max_iter=1, **options)
    last, history = fit_mixture(matrix, weights, max_iter=6, **options)
    alpha, theta, pi = first.alpha, first.theta, first.pi
    for step in history[1:]:
        prior = first.prior, 2 - first.prior
        alpha, theta, pi, objective = naive.em_step(X, weights, alpha, theta, pi, first.anomaly_rate, *prior)
        pi = max(pi, 1e-6) if anomaly else 0
        assert (step.objective, step.pi) == pytest.approx((objective, pi), rel=1e-8)
    np.testing.assert_allclose(last.theta, theta, rtol=1e-6)
    np.testing.assert_allclose(score_rows(last, matrix).log_density, naive.log_density(X, alpha, theta), 1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_objective_never_falls(seed):
    matrix, _ = naive.drawn(150, 10 + 20 * seed, pi=0.1, seed=seed)
    anomaly, components = [None, "sparse", "uniform"][seed % 3], [None, 1, 4, 200][seed % 4]
    _, history = fit_mixture(matrix, components=components, anomaly=anomaly, max_iter=25, tol=0)
    assert len(history) == 25
    assert np.diff([step.objective for step in history]).min() > -1e-9


@pytest.mark.parametrize("copies", [1, math.inf])
@pytest.mark.parametrize(("width", "components"), [(8, 1), (8, 6), (300, 3), (300, 60)])
def test_leave_out_equals_counting_afresh(copies, width, components):
    matrix, _ = naive.drawn(120, width, pi=0.1, ones=4, on=0.95, off=1 / width)
    mixture, _ = fit_mixture(matrix, components=components, **DETECTOR)
    rows, weights, _ = Rows.of(matrix).collapsed()
    matrix, X, members = rows.matrix(), rows.matrix().toarray(), mixture.members
    shares = sp.csr_array((members.shares, members.components, members.indptr), (len(X), components))
    shares, prior = shares.toarray() * weights[:, None], (mixture.prior, mixture.strength - mixture.prior)
    scores = score_rows(mixture, matrix, leave_out=copies)
    parts = np.split(entry_shares(mixture, matrix, scores.component, leave_out=copies), matrix.indptr[1:-1])
    for row in range(len(X)):
        alpha, theta = naive.left_out(X, shares, row, min(1, copies / weights[row]), *prior)
        assert scores.log_density[row] == pytest.approx(
            naive.log_density(X[[row]], alpha, theta)[0], rel=1e-5
        )
        np.testing.assert_allclose(parts[row], -np.log(theta[scores.component[row], X[row] > 0]), 1e-6)


def test_a_new_row_loses_nothing_and_a_new_column_counts_as_empty():
    matrix, _ = naive.drawn()
    mixture, _ = fit_mixture(sp.hstack([matrix, sp.csr_array((300, 1))], format="csr"), components=3)
    row = sp.csr_array([[1, 1, 1]])
    empty, unseen = (
        score_rows(mixture, row, np.array([0, 5, last], np.uint64), leave_out=copies).log_density
        for last, copies in ((40, 0), (999, 1))
    )
    np.testing.assert_allclose(empty, unseen, 1e-12)


def test_order_of_rows_and_columns_and_threads_change_nothing(monkeypatch):
    matrix, _ = naive.drawn(1500, 1200, pi=0.05, off=0.002)
    rng = np.random.default_rng(0)
    keys, weights = rng.integers(2**63, size=1200).astype(np.uint64), rng.uniform(0.1, 2, 1500)
    monkeypatch.setattr(kernels, "THREADS", 1)
    one, _ = fit_mixture(matrix, weights, keys, **DETECTOR)
    expected = score_rows(one, matrix, keys, leave_out=1).log_odds
    monkeypatch.setattr(kernels, "THREADS", 3)
    monkeypatch.setattr(kernels, "SMALLEST_SLICE", 500)
    rows, columns = rng.permutation(1500), rng.permutation(1200)
    shuffled = matrix[rows][:, columns]
    other, _ = fit_mixture(shuffled, weights[rows], keys[columns], **DETECTOR)
    assert codec.encode(one) == codec.encode(other)
    assert (
        score_rows(other, shuffled[:70], keys[columns], leave_out=1).log_odds == expected[rows[:70]]
    ).all()


def test_blocks_of_rows_change_nothing(monkeypatch):
    matrix, _ = naive.drawn(pi=0.1)
    whole, _ = fit_mixture(matrix, components=4, **DETECTOR)
    monkeypatch.setattr(model, "BLOCK_CELLS", 100)
    np.testing.assert_allclose(fit_mixture(matrix, components=4, **DETECTOR)[0].theta, whole.theta, 1e-9)


def test_weights_are_copies():
    matrix, _ = naive.drawn(60)
    copies = np.arange(60) % 4
    weighed, repeated = (
        fit_mixture(matrix, copies * 1.0),
        fit_mixture(matrix[np.repeat(np.arange(60), copies)]),
    )
    assert codec.encode(weighed[0]) == codec.encode(repeated[0])


def test_saved_mixture_scores_alike():
    matrix, _ = naive.drawn(pi=0.1)
    mixture, _ = fit_mixture(matrix, **DETECTOR)
    expected = score_rows(mixture, matrix, leave_out=1).eta
    loaded = codec.decode(codec.encode(mixture), model.Mixture)
    assert (score_rows(loaded, matrix, leave_out=1).eta == expected).all()


@pytest.mark.parametrize("components", [1, 3, 5])
@pytest.mark.parametrize(("width", "off"), [(40, 0.05), (1500, 0.002)])
def test_component_count_and_pi_are_recovered(components, width, off):
    matrix, anomalous = naive.drawn(2000, width, components, pi=0.1, ones=12, off=off)
    mixture, _ = fit_mixture(matrix, **DETECTOR)
    assert components <= len(mixture.sizes) <= components + 1
    assert mixture.pi == pytest.approx(anomalous.mean(), abs=0.015)


def test_spare_components_do_not_hide_the_anomalies():
    matrix, anomalous = naive.drawn(2000, 200, 3, pi=0.1, ones=15, off=0.005)
    assert fit_mixture(matrix, components=8, **DETECTOR)[0].pi == pytest.approx(anomalous.mean(), abs=0.015)


@pytest.mark.parametrize("components", [None, 40])
def test_emptied_components_do_not_cap_the_scores(components):
    matrix, _ = naive.drawn(500, 400, pi=0.05, on=0.99, off=0.0001)
    mixture, _ = fit_mixture(matrix, components=components, **DETECTOR)
    ever_stranger = sp.csr_array(np.tri(4, 4).repeat(20, axis=1))
    scores = score_rows(mixture, ever_stranger, np.arange(1000, 1080, dtype=np.uint64))
    assert np.diff(scores.log_odds).min() > 5


def test_wide_rows_are_never_made_dense():
    rng, rows, width = np.random.default_rng(0), 800, 75_511
    indices = rng.integers(20, size=(rows, 12)) + 100 * (np.arange(rows) % 4)[:, None]
    indices[:8] = rng.integers(width, size=(8, 12))
    matrix = sp.csr_array((np.ones(indices.size), indices.ravel(), np.arange(rows + 1) * 12), (rows, width))
    matrix.sum_duplicates()
    fit_mixture(matrix[:9], **DETECTOR)  # The compiler's memory is not the mixture's.
    tracemalloc.start()
    mixture, _ = fit_mixture(matrix, components=4, **DETECTOR)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * width / 2
    assert np.flatnonzero(score_rows(mixture, matrix, leave_out=1).eta > 0.5).tolist() == list(range(8))


@pytest.mark.parametrize("table", [[[0]], [[1]], [[0, 0]] * 5, [[1, 1]] * 5, [[0, 1], [1, 0]], np.eye(9)])
@pytest.mark.parametrize("components", [None, 1, 7])
def test_degenerate_tables_get_finite_scores(table, components):
    matrix = sp.csr_array(table)
    mixture, _ = fit_mixture(matrix, components=components, **DETECTOR)
    others = sp.csr_array(np.tri(2, matrix.shape[1], -1))
    for rows in (matrix, others):
        scores = score_rows(mixture, rows, leave_out=math.inf)
        assert np.isfinite(scores.log_odds).all() and (scores.log_density < 1e-6).all()
    assert not len(score_rows(mixture, matrix[:0], leave_out=1).eta)
    assert find(mixture.columns, mixture.columns).tolist() == list(range(matrix.shape[1]))


def test_refusals():
    with pytest.raises(LimitError, match=f"{MAX_CELLS:,}"):
        fit_mixture(sp.csr_array((2, 10**6)), components=100)
    with pytest.raises(InputError, match="0 rows"):
        fit_mixture(sp.csr_array((0, 3)))
    with pytest.raises(InputError, match="sparse, uniform"):
        fit_mixture(sp.csr_array((2, 3)), anomaly="flat")


@pytest.mark.parametrize(("name", "least"), [("nltcs", -6.1), ("plants", -13.6)])
def test_public_likelihoods(public_data, name, least):
    train, test = (
        sp.csr_array(np.loadtxt(public_data / "sets" / f"{name}.{part}.data.xz", np.int8, delimiter=","))
        for part in ("train", "test")
    )
    assert score_rows(fit_mixture(train)[0], test).log_density.mean() >= least
