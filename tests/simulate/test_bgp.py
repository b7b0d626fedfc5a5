from ipaddress import ip_network
from itertools import pairwise

import polars as pl
import pytest

from astray import InputError
from astray.simulate.bgp import KINDS, Internet, plant

INTERNET = Internet.simulate(ases=80, peers=6)


def test_every_peer_reaches_every_prefix_without_a_valley():
    table = INTERNET.table().frame
    assert len(table) == 6 * sum(map(len, INTERNET.prefixes))
    for hops in table["hops"]:
        path = [int(hop) - 64512 for hop in hops.split()]
        uphill = [far in INTERNET.providers[near] for near, far in pairwise(path)]
        assert uphill == sorted(uphill, reverse=True)


def test_updates_follow_the_seed_and_the_order_of_time():
    one, same, other = (INTERNET.updates(random_state=seed).frame for seed in (0, 0, 1))
    assert one.equals(same)
    assert not one.equals(other)
    assert one["time"].is_sorted()
    assert set(one["kind"]) == {"announce", "withdraw"}


def test_each_incident_is_what_its_kind_says():
    table, updates = INTERNET.table(), INTERNET.updates()
    owners = {target: hops.split()[-1] for target, hops in table.frame.select("target", "hops").iter_rows()}
    routes, incidents = plant(updates, table)
    assert [incident.kind for incident in incidents] == list(KINDS)
    planted = routes.frame.join(updates.frame, on=["time", "source", "target", "hops"], how="anti")
    for incident in incidents:
        rows = planted.filter(
            pl.col("target").is_in(incident.prefixes), pl.col("hops").str.contains(incident.culprit)
        )
        assert (rows["source"].n_unique(), rows["time"].min()) == (incident.peers, incident.start)
        prefix, path = rows["target"][0], rows["hops"][0].split()
        if incident.kind == "subprefix":
            assert owners[str(ip_network(prefix).supernet())] != path[-1] == incident.culprit
        elif incident.kind == "exact":
            assert owners[prefix] != path[-1] == incident.culprit
        else:
            assert path[-1] == owners[prefix]
            assert incident.culprit in (path[-2:-1] if incident.kind == "forged" else path[1:-1])


def test_routes_with_no_room_for_an_incident_are_refused():
    with pytest.raises(InputError, match="too few ASes"):
        plant(INTERNET.updates(), INTERNET.table()[:1])
