import numpy as np
import polars as pl
import pytest

from astray.data.hops import canonical_hops
from astray.errors import InputError
from astray.simulate.campaigns import KINDS, Campaign, demo_campaign, inject


@pytest.fixture(scope="module")
def routes():
    return Campaign(sources=4, targets=5, rounds=50).routes()


@pytest.mark.parametrize("settings", [{}, {"churn": 0.05}, {"networks": 20_000}])
def test_a_campaign_is_canonical_ordered_and_repeatable(settings):
    frame = Campaign(rounds=5, **settings).routes().frame
    assert canonical_hops(frame["hops"]).equals(frame["hops"])
    assert frame["time"].is_sorted()
    assert frame["hops"].str.ends_with(frame["address"]).equals(frame["reached"])
    assert frame.equals(Campaign(rounds=5, **settings).routes().frame)
    assert not frame.equals(Campaign(rounds=5, random_state=1, **settings).routes().frame)


def test_loads_are_balanced_hops_fall_silent_and_one_target_never_answers(routes):
    assert routes.frame.group_by("source", "target").agg(pl.n_unique("hops"))["hops"].min() > 5
    assert routes.frame["hops"].str.contains(" * ", literal=True).any()
    assert sorted(routes.frame.group_by("target").agg(pl.mean("reached"))["reached"]) == [0, 1, 1, 1, 1]


@pytest.mark.parametrize("kind", [*KINDS, "mixed"])
def test_injection_changes_just_the_rows_that_it_names(routes, kind):
    planted = inject(routes, kind, 20, after=0.5)
    assert np.array_equal(planted.routes.frame["hops"] != routes.frame["hops"], planted.labels)
    assert planted.labels[500:].sum() == planted.labels.sum() == 20
    for row, _, culprits in planted.truth.rows():
        assert set(culprits) <= set(planted.routes.frame["hops"][row].split()) - set(
            routes.frame["hops"][row].split()
        )


def test_an_unknown_kind_is_refused(routes):
    with pytest.raises(InputError, match="cut-short"):
        inject(routes, "wormhole", 1)


def test_the_demo_has_its_culprits_only_during_their_incidents():
    routes, incidents = demo_campaign()
    for incident in incidents:
        seen = routes.frame.filter(pl.col("hops").str.contains(incident.culprits[0], literal=True))
        assert (seen["time"].min(), seen["time"].max()) == (incident.start, incident.end)
        assert sorted(set(seen["source"])) == incident.sources
