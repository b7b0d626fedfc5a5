import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.utils import estimator_checks

from astray import InputError, LimitError, Routes, WalshDensity
from astray.hypergraph import walsh
from astray.hypergraph.walsh.bits import pack
from astray.hypergraph.walsh.energy import Sample
from astray.hypergraph.walsh.plan import SCHEDULES, Thresholds
from tests.hypergraph import walsh_naive as naive

seeds = st.integers(0, 10**6)


def drawn(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    table = (rng.random((rows, width)) < rng.uniform(0.2, 0.8, width)).astype(int)
    table[:, -1] ^= table[:, : width // 2].sum(axis=1) % 2
    return table


def kept(fitted):
    return dict(zip(pack(fitted.sets_).tolist(), fitted.amplitudes_, strict=True))


X = drawn(2000, 6)


@given(st.integers(1, 16), st.integers(1, 3000), st.sampled_from([None, 0.001, 0.04, 0.25]), seeds)
def test_raw_mode_equals_the_thresholded_full_transform(width, rows, threshold, seed):
    table = drawn(rows, width, seed)
    fitted, full = WalshDensity(threshold, debias=False).fit(table), naive.amplitudes(table)
    assert kept(fitted) == {0: 1} | {
        s: full[s] for s in np.flatnonzero(full**2 >= fitted.threshold_).tolist()
    }
    np.testing.assert_allclose(fitted.coefficients_, fitted.amplitudes_ / 2 ** (width / 2))
    node = seed % (1 << width)
    for level in range(width + 1):
        below = full[node % (1 << level) :: 1 << level]
        assert fitted.energy([node >> bit & 1 for bit in range(level)]) == pytest.approx(
            below @ below / 2**width
        )


@given(st.integers(1, 7), st.integers(2, 80), st.booleans(), seeds)
def test_energy_equals_the_sum_over_pairs(width, rows, debias, seed):
    table, prefix = drawn(rows, width, seed), [seed >> bit & 1 for bit in range(seed % (width + 1))]
    energy = WalshDensity(debias=debias).fit(table).energy(prefix)
    assert energy == pytest.approx(naive.pairwise_energy(table, prefix, debias), abs=1e-12)


@pytest.mark.parametrize("jump", [1, 2, 5, 10])
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("debias", [False, True])
def test_any_jumps_give_the_descent_by_single_levels(monkeypatch, jump, schedule, debias):
    monkeypatch.setattr(walsh, "next_stop", lambda _, __, level, nodes: (min(10, level + jump), 1e6, 0))
    monkeypatch.setattr(walsh, "DEEPEST_JUMP", jump + 1)
    table = drawn(1500, 10, jump)
    sample = Sample.of(pack(table == 1), 10)
    thresholds = Thresholds.of(sample, amplitude=0.2 if debias else None, schedule=schedule, debias=debias)
    found = walsh.search(sample, thresholds, math.inf)
    assert (set(found.series.sets.tolist()), found.nodes) == naive.descend(
        table, thresholds.keep, thresholds.powers
    )
    assert found.nodes < 2046


@pytest.mark.parametrize(("width", "rows", "amplitude"), [(24, 100_000, 0.05), (32, 20_000, 0.3)])
def test_planted_parities_are_found_by_pruning(width, rows, amplitude):
    rng = np.random.default_rng(width)
    table = rng.integers(2, size=(rows, width))
    truth = {0}
    for last in range(width - 3, width):
        others = rng.choice(width - 3, 7, replace=False)
        table[:, last] = (table[:, others].sum(axis=1) + (rng.random(rows) > (1 + amplitude) / 2)) % 2
        truth.add(int((1 << others).sum() | 1 << last))
    fitted = WalshDensity(min_amplitude=amplitude).fit(table)
    large = {s for s, value in kept(fitted).items() if value > 0.7 * amplitude}
    assert large == truth and fitted.n_nodes_ < 2**width / 50


@pytest.mark.parametrize("width", range(22, 63, 5))
def test_a_level_without_collisions_prunes_nothing(width):
    sample = Sample.of(np.random.default_rng(0).integers(1 << width, size=2000), width)
    powers = Thresholds.of(sample, amplitude=0.5).powers
    assert (powers[sample.collisions[0] == 0] <= sample.size).all()


def test_the_estimate_beats_the_histogram():
    marginals, cube = np.linspace(0.2, 0.8, 15), naive.cube(15)
    table = np.random.default_rng(0).random((10_000, 15)) < marginals
    truth = np.where(cube, marginals, 1 - marginals).prod(axis=1)
    histogram = np.bincount(pack(table), minlength=len(cube)) / len(table)
    assert (
        np.square(WalshDensity().fit(table).density(cube) - truth).sum()
        < np.square(histogram - truth).sum() / 3
    )


def test_delta_bounds_the_chance_of_a_false_coefficient():
    tables = np.random.default_rng(0).integers(2, size=(60, 400, 8))
    false = [
        sum(len(WalshDensity(delta=d).fit(table).amplitudes_) > 1 for table in tables) for d in (0.05, 1)
    ]
    assert false[0] <= 3 and false[0] < false[1]


def test_densities_and_probabilities_follow_the_series():
    fitted, cube = WalshDensity().fit(X), naive.cube(6)
    series = (-1.0) ** (cube @ fitted.sets_.T) @ fitted.coefficients_ / 8
    np.testing.assert_allclose(fitted.density(cube), series)
    np.testing.assert_allclose(fitted.density(cube[5:6]), series[5:6])
    assert series.sum() == pytest.approx(1)
    assert fitted.marginal({1: 1, 4: 0}) == pytest.approx(series[(cube[:, 1] == 1) & (cube[:, 4] == 0)].sum())
    exact = WalshDensity(0, debias=False).fit(X)
    assert exact.conditional({5: 1}, {0: 0, 2: 1}) == pytest.approx(
        X[(X[:, 0] == 0) & (X[:, 2] == 1), 5].mean()
    )
    assert exact.conditional({0: 1}, {0: 0}) == 0 and exact.conditional({0: 1}, {0: 1}) == 1
    assert math.isnan(WalshDensity().fit([[0, 0], [0, 1]] * 50).conditional({1: 1}, {0: 1}))


def test_scores_have_a_floor_where_the_series_is_negative():
    fitted, cube = WalshDensity().fit(np.random.default_rng(0).random((300, 8)) < 0.15), naive.cube(8)
    density, scores = fitted.density(cube), fitted.score_samples(cube)
    assert density.min() < 0
    np.testing.assert_allclose(np.exp(scores), np.maximum(density, 1 / 256 / 301))
    assert fitted.score(cube) == pytest.approx(scores.mean())


def test_a_search_that_cannot_prune_says_so(monkeypatch):
    table = np.random.default_rng(0).integers(2, size=(500, 70))
    with pytest.raises(LimitError, match="at most 62 columns"):
        WalshDensity().fit(table)
    for estimator, width in (
        (WalshDensity(), 62),
        (WalshDensity(debias=False), 40),
        (WalshDensity(max_work=99), 8),
    ):
        with pytest.raises(LimitError, match=r"cannot prune.*max_work"):
            estimator.fit(table[:, :width])
    monkeypatch.setattr(walsh, "MOST_KEPT", 100)
    with pytest.raises(LimitError, match="over 100 prefixes"):
        WalshDensity().fit(np.zeros((500, 10)))


def test_containers_weights_and_names():
    names = list("abcdef")
    frame, routes, expected = (
        pd.DataFrame(X, columns=names),
        Routes.from_matrix(X, names),
        WalshDensity().fit(X),
    )
    for table in (X.tolist(), X > 0, np.asfortranarray(X, np.float32), sp.coo_matrix(X), frame, routes):
        fitted = WalshDensity().fit(table)
        assert kept(fitted) == kept(expected) and (fitted.density(table) == expected.density(X)).all()
    assert fitted.marginal({"b": 1}) == expected.marginal({1: 1})
    assert fitted.density(Routes.from_hops([["f", "stranger"]])) == expected.density([[0, 0, 0, 0, 0, 1]])
    rows, counts = np.unique(X, axis=0, return_counts=True)
    assert kept(WalshDensity().fit(rows, sample_weight=counts)) == kept(expected)


def test_conventions():
    estimator_checks.check_no_attributes_set_in_init("", WalshDensity())
    estimator_checks.check_set_params("", WalshDensity())
    for method in ("density", "score_samples", "marginal", "energy", "quadratic_score"):
        with pytest.raises(NotFittedError):
            getattr(WalshDensity(), method)(X)
    assert make_pipeline(Binarizer(), WalshDensity()).fit(3.0 * X).score(X) == WalshDensity().fit(X).score(X)
    search = GridSearchCV(WalshDensity(), {"threshold": [0.005, 0.9]}, scoring=WalshDensity.quadratic_score)
    assert search.fit(X).best_params_ == {"threshold": 0.005}


def test_bad_input_is_refused():
    for name in WalshDensity().get_params():
        for value in (-1, "some", float("nan")):
            with pytest.raises(InputError, match=name):
                WalshDensity(**{name: value}).fit(X)
    for value in (2, -1, 0.5, np.nan):
        with pytest.raises(InputError, match="Row 1, column 0"):
            WalshDensity().fit([[0, 1], [value, 1]])
    fitted = WalshDensity().fit(X)
    for values in ({6: 1}, {-1: 1}, {"a": 1}, {0: 2}, [0]):
        with pytest.raises(InputError):
            fitted.marginal(values)
    with pytest.raises(InputError):
        fitted.energy([0] * 7)
