import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given

from astray.errors import AstrayError, InputError
from astray.readers.routes import read_routes
from tests.readers.tracing import hops, mangled, rows

REPORT = """Start: 2024-03-05T14:00:00+0100
HOST: box                         Loss%   Snt   Last   Avg  Best  Wrst StDev
  1.|-- _gateway (10.0.0.1)        0.0%    10    0.5   0.6   0.4   0.9   0.1
  2.|-- ???                       100.0    10    0.0   0.0   0.0   0.0   0.0
  3.|-- 192.0.2.2                 10.0%    10    4.1   4.2   4.0   4.5   0.1
    |  |+-- [MPLS: Lbl 16 Exp 0 S 1 TTL 1]
    |  `|-- a.example (192.0.2.1)
  4.|-- 192.0.2.9                  0.0%    10    9.9   9.8   9.5  10.5   0.2
"""
WITH_AS = """Start: Tue Mar  5 13:00:00 2024
HOST: box                    Loss%   Snt   Best   Avg
  1. AS???    10.0.0.1        0.0%    10    0.4   0.6
  2. AS???    ???            100.0    10    0.0   0.0
  3. AS64500  192.0.2.2       0.0%    10    4.0   4.2
     AS64501  192.0.2.1
       [MPLS: Lbl 16 TC 0 S 1 TTL 1]
  4. AS64502  192.0.2.9       0.0%    10    9.5   9.8
"""
SCREEN = """                   My traceroute  [v0.95]
box (10.0.0.2) -> 192.0.2.9 (192.0.2.9)        2024-03-05T13:00:00+0000
Keys:  Help   Display mode   Restart statistics   Order of fields   quit
                       Packets               Pings
 Host                Loss%   Snt   Last   Avg  Best  Wrst StDev
 1. 10.0.0.1          0.0%    10    0.5   0.6   0.4   0.9   0.1
 2. (waiting for reply)
 3. 192.0.2.2         0.0%    10    4.1   4.2   4.0   4.5   0.1
    192.0.2.1
 4. 192.0.2.9         0.0%    10    9.9   9.8   9.5  10.5   0.2
"""
CSV = """Mtr_Version,Start_Time,Status,Host,Hop,Ip,Loss%,Snt, ,Last,Avg,Best,Wrst,StDev,
MTR.0.95,1709643600,OK,192.0.2.9,1,10.0.0.1,0.00,10,0,0.50,0.60,0.40,0.90,0.10
MTR.0.95,1709643600,OK,192.0.2.9,2,???,100.00,10,10,0.00,0.00,0.00,0.00,0.00
MTR.0.95,1709643600,OK,192.0.2.9,3,192.0.2.2,0.00,10,0,4.10,4.20,4.00,4.50,0.10
MTR.0.95,1709643600,OK,192.0.2.9,3,192.0.2.1,0.00,10,0,4.10,4.20,4.00,4.50,0.10
MTR.0.95,1709643600,OK,192.0.2.9,4,x.example (192.0.2.9),0.00,10,0,9.90,9.80,9.50,10.50,0.20
"""
HOSTS = ["10.0.0.1", "???", "b.example (192.0.2.2)", "192.0.2.9"]
HUBS = [{"count": number, "host": host, "Best": 9.5} for number, host in enumerate(HOSTS, 1)]
JSON = json.dumps({"report": {"mtr": {"src": "box", "dst": "192.0.2.9"}, "hubs": HUBS}}, indent=4) + "\n"
WINMTR = """|------------------------------------------------------------------------------------------|
|                                      WinMTR statistics                                   |
|                       Host              -   %  | Sent | Recv | Best | Avrg | Wrst | Last |
|------------------------------------------------|------|------|------|------|------|------|
|                                10.0.0.1 -    0 |   10 |   10 |    0 |    0 |    3 |    1 |
|                   No response from host -  100 |    2 |    0 |    0 |    0 |    0 |    0 |
|                            ae-1.example -   10 |   10 |    9 |    7 |    9 |   20 |    9 |
|________________________________________________|______|______|______|______|______|______|
   WinMTR v0.92 GPL V2
"""


@pytest.mark.parametrize(
    ("text", "source"),
    [(REPORT, "box"), (WITH_AS, "box"), (SCREEN, "box"), (CSV, "local"), (CSV.replace(",", ";"), "local")],
    ids=["report", "as", "screen", "csv", "semicolons"],
)
def test_each_form_gives_the_same_route_twice_over(text, source):
    found = [[row[name] for name in ("hops", "source", "target", "time", "rtt")] for row in rows(text * 2)]
    when = datetime(2024, 3, 5, 13, tzinfo=UTC)
    assert found == [["10.0.0.1 * 192.0.2.1|192.0.2.2 192.0.2.9", source, "192.0.2.9", when, 9.5]] * 2


def test_json_takes_its_time_from_the_name():
    found = rows(JSON * 2, "2024-03-05.json", source="other")
    assert [(row["hops"], row["source"], row["time"].day, row["rtt"], row["reached"]) for row in found] == [
        ("10.0.0.1 * 192.0.2.2 192.0.2.9", "box", 5, 9.5, True)
    ] * 2


def test_a_silent_hop_on_an_old_screen():
    assert rows(SCREEN.replace("(waiting for reply)", "???")) == rows(SCREEN)


def test_winmtr():
    assert [(row["hops"], row["rtt"]) for row in rows(WINMTR * 2)] == [("10.0.0.1 * ae-1.example", 7)] * 2


def test_the_command_gives_the_target_and_protocol():
    (row,) = rows("$ mtr -r -i 0.5 -a 10.0.0.2 --tcp example.org\n" + REPORT)
    assert (row["target"], row["protocol"], row["reached"]) == ("example.org", "tcp", None)


def test_old_csv_has_no_header():
    assert hops("MTR.0.86;1;OK;x.example;1;10.0.0.1;512\nMTR.0.86;1;OK;x.example;2;???;0\n") == ["10.0.0.1 *"]


@pytest.mark.parametrize("text", [REPORT, SCREEN, CSV, JSON])
def test_a_cut_inside_the_last_address_is_refused(text):
    with pytest.raises(InputError, match=r"line \d+"):
        rows(text[: text.rindex("2.9")])


@given(mangled([REPORT, WITH_AS, SCREEN, CSV, JSON, WINMTR]))
def test_mangled_text_gives_routes_or_our_error(data):
    for options in ({}, {"input_format": "mtr", "skip_bad": True}):
        with suppress(AstrayError):
            assert None not in hops(data, **options)


def test_public_json_and_csv(public_data):
    formats = public_data / "routes/formats"
    paths = sorted(formats.glob("mtr-json/*/*.json"))
    expected = [
        " ".join(hub["host"] for hub in json.loads(path.read_text())["report"]["hubs"]) for path in paths
    ]
    assert read_routes(formats / "mtr-json").load().frame["hops"].to_list() == [
        e.replace("???", "*") for e in expected
    ]
    table = formats / "mtr-csv/mtr-0.94.csv"
    addresses = [line.split(",")[5] for line in table.read_text().splitlines()[1:]]
    assert read_routes(table).load().frame["hops"].item().split() == addresses
