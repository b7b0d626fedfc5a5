from datetime import UTC, datetime

import pytest
from hypothesis import given

from astray import InputError
from tests.readers.bgp_reading import EDITS, ROUTE, read, read_mangled, routes

TAIL = "IGP|192.0.2.1|0|0|1:2|NAG||"


def line(path="1 2", prefix="10.0.0.0/8", time="1700000000"):
    return f"BGP4MP|{time}|A|192.0.2.1|1|{prefix}|{path}|{TAIL}\n"


TEXT = (
    f"TABLE_DUMP2_AP|1700000000|B|2001:DB8:0::1|1|2001:0DB8::/32|7|1 2|{TAIL}\n"
    "BGP4MP|1700000001|STATE|192.0.2.1|1|6|1\n"
    "\n"
    "BGP4MP_ET|1700000002.000250|W|192.0.2.1|1|10.1.2.0/24\n"
    "BGP4MP_AP|1700000003|W|192.0.2.1|1|10.1.2.0/24|9\n"
) + line()


@pytest.mark.parametrize("saved", [TEXT, TEXT.rstrip(), TEXT.replace("\n", "\r\n").encode("utf-16")])
def test_each_kind_of_line_is_read(saved):
    frame, ledger = read(saved)
    assert frame.select("record", *ROUTE[1:]).rows() == [
        (1, "2001:db8::1", "2001:db8::/32", "1 2", "announce", 6, True, 7),
        (4, "192.0.2.1", "10.1.2.0/24", "", "withdraw", 4, False, None),
        (5, "192.0.2.1", "10.1.2.0/24", "", "withdraw", 4, False, 9),
        (6, "192.0.2.1", "10.0.0.0/8", "1 2", "announce", 4, False, None),
    ]
    assert frame["time"][1].microsecond == 250
    assert ledger.passed_over == {"BGP session state changes": 1}


def test_paths_have_one_spelling():
    spellings = {
        "1 1 1 2 2 1": "1 2 1",
        "1 {30,4}": "1 30|4",
        "1 2 {2}": "1 2",
        "1 1.10 65546 0.7": "1 65546 7",
        "(65001 65002) [65004,65003] 1": "65001 65002 65003|65004 1",
        "4200000000 4200000000": "4200000000",
        "": "",
    }
    assert routes("".join(map(line, spellings)), "hops") == [(hops,) for hops in spellings.values()]


def test_the_dates_of_the_short_form_are_read():
    short = "BGP4MP|02/24/08 18:47:57|A|192.0.2.1|1|10.0.0.0/8|1 2|IGP\n"
    assert routes(short, "time", "hops") == [(datetime(2008, 2, 24, 18, 47, 57, tzinfo=UTC), "1 2")]


@pytest.mark.parametrize(
    "damaged",
    [
        line("1 x"),
        line("4294967296"),
        line("1.65536"),
        line(prefix="10.0.0.0/33"),
        line(time="noon"),
        "hello\n",
    ],
)
def test_a_damaged_line_is_named_or_skipped(damaged):
    with pytest.raises(InputError, match="input, line 2: "):
        read(line() + damaged + line())
    frame, ledger = read(line() + damaged + line(), skip_bad=True)
    assert (frame["record"].to_list(), ledger.skipped) == ([1, 3], 1)


@pytest.mark.parametrize(
    "last", [line("1 234")[:-30], line()[:-5], "BGP4MP|1|W|192.0.2.1|1|10.1.2.0/2", "BGP4"]
)
def test_a_file_cut_inside_a_line_is_refused(last):
    with pytest.raises(InputError, match="line 2: the file is cut short"):
        read(line() + last)


@given(EDITS)
def test_mangled_text_gives_routes_or_our_error(edits):
    read_mangled(TEXT.encode(), edits, "bgpdump")
