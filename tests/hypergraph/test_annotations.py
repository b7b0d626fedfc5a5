from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp

from astray.hypergraph.annotations import annotate
from astray.hypergraph.mixture import fit_mixture, score_rows
from astray.hypergraph.sampling import draw_product
from tests.hypergraph import naive


@pytest.mark.parametrize("anomaly", ["sparse", "uniform"])
def test_gamma_equals_the_sum_over_all_rows(anomaly):
    matrix, _ = naive.drawn(800, 10, 2, pi=0.2, ones=4, on=0.9)
    mixture, _ = fit_mixture(matrix, components=2, anomaly=anomaly)
    cube = np.array(list(product([0, 1], repeat=10)))
    f = np.exp(naive.log_density(cube, mixture.alpha, mixture.theta))
    mu = np.exp(naive.log_products(cube, np.full((1, 10), mixture.anomaly_rate)))[:, 0]
    below = f[None] <= f[:, None]
    exact = below @ (mixture.pi * mu) / (below @ (mixture.pi * mu + (1 - mixture.pi) * f))
    gamma = annotate(mixture).gamma(score_rows(mixture, sp.csr_array(cube)))
    np.testing.assert_allclose(gamma, exact, atol=0.02)


@pytest.mark.parametrize(("width", "off"), [(40, 0.05), (600, 0.005)])
def test_one_minus_gamma_is_the_realised_false_discovery_rate(width, off):
    matrix, anomalous = naive.drawn(8000, width, pi=0.15, ones=10, off=off)
    mixture, _ = fit_mixture(matrix, anomaly="sparse", leave_one_out_passes=8)
    gamma = annotate(mixture).gamma(score_rows(mixture, matrix, leave_out=1))
    for level in (0.05, 0.2, 0.5):
        assert 1 - anomalous[1 - gamma <= level].mean() == pytest.approx(level, abs=0.02 + level / 5)


def test_a_lone_glaring_row_is_not_lost_below_the_draws():
    matrix, _ = naive.drawn(50, 200, 1, on=0.99, off=0.001)
    matrix = sp.vstack([matrix, sp.csr_array(np.ones((1, 200)) * (np.arange(200) % 7 == 0))], format="csr")
    weights = np.append(np.full(50, 2000.0), 1)
    mixture, _ = fit_mixture(matrix, weights, anomaly="sparse", leave_one_out_passes=8)
    gamma = annotate(mixture, 500).gamma(score_rows(mixture, matrix, leave_out=1))
    assert gamma[-1] > 0.99 and gamma[:-1].max() < 0.5


def test_drawn_columns_are_independent_with_the_right_chances():
    theta = np.array([0.0, 0.01, 0.3, 0.5, 0.99])
    rows = draw_product(theta, 40_000, np.random.default_rng(0)).toarray()
    np.testing.assert_allclose(rows.mean(axis=0), theta, atol=0.01)
    np.testing.assert_allclose(np.cov(rows.T), np.diag(theta * (1 - theta)), atol=0.005)
