import pickle
from contextlib import suppress
from ipaddress import ip_address, ip_network

import numpy as np
import polars as pl
import pytest
from hypothesis import given

from astray.data.routes import Routes
from astray.errors import AstrayError, InputError
from astray.readers.input import Input
from astray.readers.ip2as import read_ip2as
from tests.readers.tracing import mangled

PYASN = """; IP-ASN32-DAT file
0.0.0.0/0\t9
1.0.0.0/8\t1
1.2.0.0/16\t{2,7}
3.0.0.0/8\t1.10
10.0.0.0/8\t8
2001:db8::/32\t6
"""
CAIDA = "1.0.0.0\t8\t1\n1.2.0.0\t16\t2_7,8\n3.0.0.0\t8\t65546\n2001:DB8::\t32\t6\n"
SHEET = 'prefix,asn\r\n"1.0.0.0/8",AS1\r\n1.2.0.0/16,2\r\n1.2.0.0/16,7\r\n3.0.0.0/8,65546\r\n2001:db8::/32,6'


def table(text, **options):
    return read_ip2as(Input.of_bytes(text.encode() if isinstance(text, str) else text), **options)


@pytest.mark.parametrize("text", [PYASN, CAIDA, SHEET])
def test_lookup(text):
    expected = {"1.1.1.1": "1", "1.2.3.4": "2", "1.2.3.4@x": "2", "3.0.0.0": "65546", "2001:db8::1": "6"}
    expected |= dict.fromkeys(["10.0.0.1", "10.0.0.1@x", "4.4.4.4", "1.2.3.4.example", "1", "", None])
    loaded = pickle.loads(pickle.dumps(table(text)))
    assert loaded.lookup(pl.Series(list(expected))).to_list() == list(expected.values())
    assert loaded.lookup(pl.Series([], dtype=pl.String)).to_list() == []


def test_longest_prefix_equals_a_search_of_all():
    random = np.random.default_rng(0)
    addresses = [ip_address(int(number)) for number in (20 << 24) + random.integers(1 << 14, size=300)]
    networks = list({ip_network((a, int(random.integers(19, 33))), strict=False): 0 for a in addresses[:60]})
    found = table("".join(f"{network} {i}\n" for i, network in enumerate(networks)))
    covers = ([(n.prefixlen, str(i)) for i, n in enumerate(networks) if a in n] for a in addresses)
    expected = [max(cover, default=(0, None))[1] for cover in covers]
    assert found.lookup(pl.Series(map(str, addresses))).to_list() == expected


def test_several_files_make_one_table(tmp_path):
    (tmp_path / "v4").write_text("1.0.0.0 8 1\n")
    (tmp_path / "v6").write_text("2001:db8:: 32 6\n")
    assert read_ip2as(tmp_path).lookup(pl.Series(["1.0.0.1", "2001:db8::"])).to_list() == ["1", "6"]


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("1 1 2 2 3", "1 2 3"),
        ("10 * 1 2 * 9", "1 2"),
        ("1 * 10 1 2", "1 2"),
        ("1 * 2 10 3", "1 * 2 * 3"),
        ("1 1|2 1 2 3", "1 2 3"),
        ("1 2|3 2|3|9", "1 2|3"),
        ("1 2 3 1", "1 2 3 1"),
        ("10 *", ""),
        ("", ""),
    ],
)
def test_as_paths(trace, expected):
    hops = [None if hop == "*" else [f"{first}.0.0.1" for first in hop.split("|")] for hop in trace.split()]
    routes = table("1.0.0.0/8 1\n2.0.0.0/8 2\n3.0.0.0/8 3\n").as_paths(Routes.from_hops([hops]))
    assert routes.frame.select("hops", "kind").rows() == [(expected, "trace")]


def test_bgp_paths_are_left_alone():
    routes = Routes.from_columns({"hops": ["64500 64501"]}, kind="announce")
    assert table(PYASN).as_paths(routes).frame.equals(routes.frame)


@pytest.mark.parametrize("line", ["1.0.0.0/33 1", "1.0.0/8 1", "1.0.0.0/8", "1.0.0.0/8 9999999999", "words"])
def test_a_bad_line_is_named(line):
    with pytest.raises(InputError, match="input, line 5: "):
        table(CAIDA + line)
    assert len(table(CAIDA + line, skip_bad=True)) == 4


@pytest.mark.parametrize("text", ["", "; nothing\n", "a b\nb c\n"])
def test_another_file_is_refused(text):
    with pytest.raises(InputError, match="not a prefix-to-AS table"):
        table(text)


@given(mangled([PYASN, CAIDA, SHEET]))
def test_mangled_tables_give_a_table_or_our_error(data):
    with suppress(AstrayError):
        assert len(table(data, skip_bad=True).lookup(pl.Series(["1.2.3.4"]))) == 1


def test_the_public_table(public_data):
    found = read_ip2as(public_data / "routes/ip2as-2015.dat.gz")
    assert len(found) == 606_138 + 27_693
    assert found.lookup(pl.Series(["8.8.8.8", "2001:4860:4860::8888"])).to_list() == ["15169"] * 2
