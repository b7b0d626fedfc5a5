import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from astray.data.routes import Routes
from astray.detect import em
from astray.simulate.campaigns import Campaign
from astray.store import codec

CLEAN = Campaign(sources=5, targets=4, rounds=30).routes()
USUAL = CLEAN.frame["hops"][0].split()
STRANGERS = [f"x{number}" for number in range(16)]
ODD = Routes.from_hops([USUAL[:3] + STRANGERS, [], [None, None]])
ROUTES = Routes.concat([CLEAN, ODD])


@pytest.fixture(scope="module")
def model():
    return em.fit(em.count(ROUTES))


def test_flags_only_the_odd_route(model):
    scores = em.score(model, ROUTES, fitted=True)
    assert scores["flagged"].arg_true().to_list() == [len(CLEAN)]
    assert scores["score"].is_null().arg_true().to_list() == [len(CLEAN) + 1, len(CLEAN) + 2]
    scored = scores.drop_nulls()
    np.testing.assert_allclose(scored["eta"], 1 / (1 + np.exp(-scored["score"])))
    np.testing.assert_allclose(scored["q_value"], 1 - scored["gamma"], atol=1e-12)
    assert 0 < scored["q_value"][-1] < 0.05


def test_a_clean_baseline_still_flags():
    scores = em.score(em.fit(em.count(CLEAN)), ODD, fitted=False)
    assert scores["flagged"].to_list() == [True, False, False]


def test_batches_and_saving_change_nothing(model):
    counts = em.merge([em.count(ROUTES[400:]), em.count(ROUTES[:0]), em.count(ROUTES[:400])])
    other = em.fit(codec.decode(codec.encode(counts), em.Counts))
    other = codec.decode(codec.encode(other), em.Model)
    for step in (em.score, em.explain):
        parts = [
            step(other, part, fitted=True) for part in (ROUTES[:7], ROUTES[:0], ROUTES[7:-1], ROUTES[-1:])
        ]
        assert_frame_equal(pl.concat(parts), step(model, ROUTES, fitted=True), check_exact=True)


def test_reasons_make_an_event(model):
    rows = ODD.frame.hstack(em.score(model, ODD, fitted=True)).hstack(em.explain(model, ODD, fitted=True))
    row = rows.row(0, named=True)
    assert row["unexpected"] == row["culprits"] == STRANGERS
    assert sum(row["shares"]) == pytest.approx(row["score"])
    assert row["usual"].split()[0] == USUAL[0]
    assert row["missing"] and set(row["missing"]) <= set(row["usual"].split()[3:])
    builder = em.Builder()
    builder.feed(model, rows.filter("flagged"))
    assert builder.advance(None)[-1].culprits[0] == "x0"


@pytest.mark.parametrize("routes", [ODD[:0], ODD[1:], ODD, ODD[np.zeros(9, int)]])
def test_next_to_nothing_to_learn_from(routes):
    model = em.fit(em.count(routes))
    assert not em.score(model, routes, fitted=True)["flagged"].any()
    assert (
        len(em.explain(model, CLEAN, fitted=False)) == len(em.score(model, CLEAN, fitted=False)) == len(CLEAN)
    )
