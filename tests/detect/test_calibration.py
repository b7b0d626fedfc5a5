import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from astray.detect import fdr
from astray.detect.evidence.calibration import SMOOTHING, Variants, calibrate


def ones(scores):
    return calibrate(scores, np.ones(len(scores)))


@given(st.lists(st.tuples(st.floats(0, 80), st.floats(0.1, 500)), max_size=120), st.booleans())
def test_p_values_are_chances_that_fall_as_scores_rise(paths, fitted):
    scores, routes = np.array(paths).reshape(-1, 2).T
    variants = Variants(2 * scores[::2], routes[::2], np.arange(len(scores[::2])) % 2 == 0)
    p_values = calibrate(scores, routes, variants=variants).p_values(np.linspace(0, 200, 500), fitted=fitted)
    assert p_values[0] == 1
    assert (np.diff(p_values) <= 0).all()
    assert p_values[-1] > 0


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("scale", [0.5, 2, 4])
def test_an_exponential_tail_gives_honest_p_values(fitted, scale):
    random = np.random.default_rng(0)
    known, new = ones(random.exponential(scale, 20_000)), random.exponential(scale, 200_000)
    for level in (1e-3, 1e-2, 0.1):
        assert (known.p_values(new, fitted=fitted) <= level).mean() <= 1.4 * level


def test_a_baseline_with_a_tail_of_any_shape_is_honest_within_the_stated_factor():
    scores = np.concatenate([np.zeros(5000), np.linspace(0, 3, 100), np.full(6, 60.0)])
    assert ones(scores).p_values(np.array([60.0]), fitted=False)[0] >= 6 / 5107 / SMOOTHING * 0.999


def test_anomalies_far_from_the_bulk_do_not_thicken_its_tail():
    normal = np.random.default_rng(0).exponential(1, 5000)
    clean, spoilt = (
        ones(scores).p_values(np.array([25.0]), fitted=True)
        for scores in (normal, np.append(normal, [25] * 400))
    )
    assert spoilt[0] < 10 * clean[0] < 1e-5


@pytest.mark.parametrize(
    ("as_new", "twice", "hidden"),
    [(25, [True, False], True), (25, [True], False), (25, [False], False), (60, [True, False], False)],
)
def test_high_scores_are_normal_only_where_paths_seen_twice_and_more_often_foretell_them(
    as_new, twice, hidden
):
    scores = np.append(np.zeros(5000), np.full(20, 25.0))
    variants = Variants(np.full(60, float(as_new)), np.ones(60), np.resize(twice, 60))
    known = calibrate(scores, np.ones(len(scores)), variants=variants)
    middling, glaring = known.p_values(np.array([25.0, 80.0]), fitted=True) * len(scores)
    assert middling > 10 if hidden else middling < 0.05
    assert glaring < 0.05


@given(st.lists(st.floats(1e-30, 1), min_size=1, max_size=60), st.integers(0, 60))
def test_q_values_are_those_of_benjamini_and_hochberg_to_within_the_grid(p_values, cut):
    scores = pl.DataFrame({"p_value": [*p_values, None]})
    everything = fdr.merge([fdr.tally(scores[:cut]), fdr.tally(scores[cut:])])
    ratios = fdr.judge(scores, everything, 0.05)["q_value"][:-1].to_numpy() / false_discovery_control(
        p_values
    )
    assert ((ratios > 0.999999) & (ratios < 1.012)).all()
