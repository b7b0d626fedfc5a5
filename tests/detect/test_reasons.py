import numpy as np
import pytest

from astray.data.routes import Routes
from astray.detect import evidence
from astray.simulate.campaigns import Campaign, inject

USUAL = ["a b c d e f", "a b k d e f"] * 100 + ["a * c|k d e f"] * 20


def routes(hops, **constants):
    return Routes.from_columns({"hops": hops}, **{"target": "f", "rtt": 20.0} | constants)


def explained(hops, usual=USUAL):
    model = evidence.fit(evidence.count(routes(usual)))
    return evidence.explain(model, routes([hops]), fitted=False).row(0, named=True)


@pytest.mark.parametrize(
    ("hops", "culprits", "unexpected", "missing"),
    [
        ("a b k x y e f", {"x", "y"}, ["x", "y"], ["d"]),
        ("a * k x y e f", {"x", "y"}, ["x", "y"], ["d"]),
        ("a b k * * *", {"k"}, [], ["d", "e", "f"]),
        ("a b k d k d k", {"k", "d"}, ["k", "d"], ["e", "f"]),
        ("a b k e f", set(), [], ["d"]),
        ("a b k d e f", set(), [], []),
    ],
)
def test_what_is_blamed_and_what_is_missing(hops, culprits, unexpected, missing):
    row = explained(hops)
    assert (set(row["culprits"]), row["unexpected"], row["missing"]) == (culprits, unexpected, missing)
    assert "k" in row["usual"]
    assert row["rtt_before"] == pytest.approx(20, rel=1e-3)


@pytest.mark.parametrize("usual", ["* a * * b|c f", "a%20b %7C %2A f"])
def test_the_usual_path_is_spelt_as_it_was_read(usual):
    assert explained("x y f", [usual] * 50)["usual"] == usual


def test_shares_are_by_hop_and_add_up_to_the_score_and_the_planted_hop_leads():
    planted = inject(Campaign(sources=5, targets=4, rounds=60, silent=0.1).routes(), "stranger", 25)
    model, odd = evidence.fit(evidence.count(planted.routes)), planted.routes.filter(planted.labels)
    reasons = evidence.explain(model, odd, fitted=True)
    np.testing.assert_allclose(reasons["shares"].list.sum(), evidence.score(model, odd, fitted=True)["score"])
    for row, hops, truth in zip(
        reasons.rows(named=True), odd.frame["hops"], planted.truth["culprits"], strict=True
    ):
        assert all(share == 0 for hop, share in zip(hops.split(), row["shares"], strict=True) if hop == "*")
        assert row["culprits"][0] in truth
        assert not set(truth) & set(row["usual"].split())


def test_a_set_blames_the_member_that_does_not_belong():
    sets = routes(["a b c d"] * 100 + ["w x y z"] * 100 + ["a b c z"], kind="set", target=None)
    row = evidence.explain(evidence.fit(evidence.count(sets)), sets[200:], fitted=True).row(0, named=True)
    assert (row["culprits"][0], row["missing"], row["usual"]) == ("z", ["d"], "a b c d")
