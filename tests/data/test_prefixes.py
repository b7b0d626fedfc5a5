from ipaddress import IPv4Network, IPv6Network

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray.data.prefixes import Nesting, Prefixes, canonical_prefix


def networks(kind, bits):
    # Few leading bits and a few last ones, so that prefixes nest often and at both ends of an address.
    addresses = st.builds(lambda high, low: high << (bits - 4) | low, st.integers(0, 15), st.integers(0, 3))
    lengths = st.sampled_from([0, 1, 2, 3, 4, 8, bits - 2, bits - 1, bits])
    return st.builds(lambda address, length: kind((address, length), strict=False), addresses, lengths)


NETWORKS = st.lists(networks(IPv4Network, 32) | networks(IPv6Network, 128), max_size=30)


def parsed(blocks):
    return Prefixes.parse(pl.Series([str(block) for block in blocks], dtype=pl.String))


@given(NETWORKS, NETWORKS)
def test_covers_agree_with_ipaddress(held, asked):
    nesting, places = Nesting.of(parsed(held))
    at = dict(zip(places.tolist(), held, strict=True))
    rows, covers = nesting.covers(nesting.longest_cover(parsed(asked)))
    for row, block in enumerate(asked):
        expected = {other for other in held if other.version == block.version and block.subnet_of(other)}
        assert [at[place] for place in covers[rows == row]] == sorted(expected, key=lambda n: -n.prefixlen)


@pytest.mark.parametrize(
    "text", ["", "10.0.0.0", "10.0.0/8", "10.0.0.256/32", "::/129", "10.0.0.0/-1", "é\0/8"]
)
def test_what_is_no_prefix_has_no_spelling_and_no_family(text):
    assert canonical_prefix(text) is None
    assert Prefixes.parse(pl.Series([text])).families.tolist() == [0]
