import json
import re
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given

from astray.data.addresses import canonical
from astray.errors import AstrayError, InputError
from astray.readers.input import Input
from astray.readers.routes import read_routes
from astray.readers.traceroutes import text as traceroute
from astray.readers.traceroutes.dialects import transcript
from astray.readers.traceroutes.dialects.lines import parse_line, parse_lines
from tests.readers.tracing import hops, mangled, rows, source

LINUX = """traceroute to example.org (192.0.2.9), 30 hops max, 60 byte packets
 1  _gateway (10.0.0.1)  0.512 ms  0.498 ms  0.471 ms
 2  * * *
 3  b.example (192.0.2.2)  4.100 ms a.example (192.0.2.1)  4.200 ms *
 4  example.org (192.0.2.9)  9.750 ms  9.250 ms  9.500 ms
"""
BSD = """traceroute: Warning: example.org has multiple addresses; using 192.0.2.9
traceroute to example.org (192.0.2.9), 64 hops max, 52 byte packets
 1  [AS0] 10.0.0.1 (10.0.0.1)  0.512 ms  0.498 ms  0.471 ms
 2  * * *
 3  [AS64500] 198.51.100.7.dsl.example (192.0.2.2)  4.100 ms
    [AS64501] 192.0.2.1 (192.0.2.1)  4.200 ms  4.300 ms
 4  [AS64502] example.org (192.0.2.9)  9.750 ms !Z  9.250 ms !Z *
"""
JUNOS = """me@edge> traceroute example.org source 10.0.0.2
traceroute to example.org (192.0.2.9) from 10.0.0.2, 30 hops max, 52 byte packets
 1  10.0.0.1 (10.0.0.1)  0.512 ms  0.498 ms  0.471 ms
     MPLS Label=299776 CoS=0 TTL=1 S=1
 2  * * *
 3  192.0.2.2 (192.0.2.2)  4.100 ms
     MPLS Label=16 CoS=0 TTL=1 S=1
 192.0.2.1 (192.0.2.1)  4.200 ms  4.300 ms
     MPLS Label=17 CoS=0 TTL=1 S=1
 4  192.0.2.9 (192.0.2.9)  9.250 ms

{master}
me@edge>
"""
CISCO = """R1#traceroute example.org
Type escape sequence to abort.
Tracing the route to example.org (192.0.2.9)
VRF info: (vrf in name/id, vrf out name/id)
  1 10.0.0.1 1 msec 0 msec 1 msec
  2  *  ?  *
  3
    b.example (192.0.2.2) [AS 64500] [MPLS: Labels 16/17 Exp 0] 4 msec
    192.0.2.1 !H  *
  4 example.org (192.0.2.9) 9.25 msec *  12 msec
R1#"""
GNU = """traceroute to example.org (192.0.2.9), 64 hops max
  1   10.0.0.1 (_gateway)  0,512ms  0,498ms
  2   *  *
  3   192.0.2.2 (b.example) <MPLS:L=16,E=0,S=1,T=1>  4,1ms !X 192.0.2.1 (a.example) [*]  4,2ms F=1400 '-3'
  4   192.0.2.9 (example.org)  9,750ms  9,250ms
"""
TRACEPATH = """$ tracepath -b example.org
 1?: [LOCALHOST]                      pmtu 1500
 1:  _gateway (10.0.0.1)                       0.512ms
 1:  _gateway (10.0.0.1)                       0.498ms
 2:  no reply
 3:  b.example (192.0.2.2)                     4.100ms asymm  4
 4:  example.org (192.0.2.9)                   9.250ms reached
 3:  a.example (192.0.2.1)                  3004.100ms
     Resume: pmtu 1500 hops 4 back 4
"""
UNIX = [LINUX, BSD, JUNOS, CISCO, GNU, TRACEPATH]
PATH = "10.0.0.1 * 192.0.2.1|192.0.2.2 192.0.2.9"
TRACERT = """
{heading}

  1    <1 {unit}    <1 {unit}     1 ms  10.0.0.1
  2     *        *        *     {silence}
  3     *        4 ms     *     198.51.100.7.dsl.example [192.0.2.2]
  4    12 ms     9 ms    10 ms  example.org [192.0.2.9]

{end}
"""
LANGUAGES = {
    "cp1252": (
        "Tracing route to {}\nover a maximum of 30 hops:",
        "ms",
        "Request timed out.",
        "Trace complete.",
    ),
    "cp850": ("Routenverfolgung zu {}\nüber maximal 30 Hops:", "ms", "Zeitüberschreitung.", "Beendet."),
    "utf-16": ("Détermination de l’itinéraire vers {}\navec 30 sauts :", "ms", "Délai dépassé.", "Terminé."),
    "cp866": ("Трассировка маршрута к {}\nс числом прыжков 30:", "мс", "Превышен интервал.", "Завершена."),
    "gb18030": ("通过最多 30 个跃点跟踪\n到 {} 的路由:", "毫秒", "请求超时。", "跟踪完成。"),
    "cp932": (
        "{} へのルートをトレースしています\n経由するホップ数は最大 30 です:",
        "ms",
        "タイムアウト。",
        "完了。",
    ),
}


def tracert(encoding="cp1252", target="example.org [192.0.2.9]"):
    heading, unit, silence, end = LANGUAGES[encoding]
    return TRACERT.format(heading=heading.format(target), unit=unit, silence=silence, end=end)


@pytest.mark.parametrize("text", UNIX, ids=["linux", "bsd", "junos", "cisco", "gnu", "tracepath"])
def test_each_tool_gives_the_same_route(text):
    (row,) = rows(text)
    found = [row[name] for name in ("hops", "source", "target", "family", "rtt", "reached", "time")]
    assert found == [PATH, "local", "example.org", 4, 9.25, True, None]


@pytest.mark.parametrize(
    "line",
    [
        " 1  192.0.2.1 (192.0.2.1) (AS 64500)  1.5 ms",
        " 1  192.0.2.1 (AS 64500)  1.5 ms",
        " 1 192.0.2.1[MPLS Label=16/17 Exp=0/0 S=0/1 TTL=1/1] 60 ms  50 ms",
        " 1  192.0.2.1 <gw.example>  1.5 ms !<10>",
        " 1  gw.example(192.0.2.1) [open]  1.5 ms (64)",
        "  1   192.000.002.001   0 msec    *",
        " 1  * * * 192.0.2.1  1.5 ms",
    ],
)
def test_other_vendors(line):
    assert hops(f" traceroute to  192.0.2.1(192.0.2.1), max hops: 30\n{line}\n") == ["192.0.2.1"]


@pytest.mark.parametrize("space", ["\xa0", "\t", "  "])
def test_pasted_spaces_change_nothing(space):
    for text in [*UNIX, tracert()]:
        assert rows(text.replace(" ", space).encode("utf-8-sig")) == rows(text)


@pytest.mark.parametrize("line", ["   done !", "  what ???", "  see *"])
def test_prose_under_a_hop_is_no_responder(line):
    assert hops(f"{LINUX}{line}\n") == [PATH]


@pytest.mark.parametrize("target", ["example.org [192.0.2.9]", "192.0.2.9"])
@pytest.mark.parametrize("encoding", LANGUAGES)
def test_tracert_in_any_language(encoding, target):
    (row,) = rows(tracert(encoding, target).replace("\n", "\r\n").encode(encoding))
    found = [row[name] for name in ("hops", "target", "address", "rtt")]
    assert found == ["10.0.0.1 * 192.0.2.2 192.0.2.9", target.split()[0], "192.0.2.9", 9]


@pytest.mark.parametrize(
    ("line", "hop"),
    [
        ("gw.example [192.0.2.3]  reports: Destination host unreachable.", "192.0.2.3"),
        ("   *     192.0.2.3  meldet: Zielhost nicht erreichbar.", "192.0.2.3"),
        ("   *        *     192.0.2.3  报告: 无法访问目标主机。", "192.0.2.3"),
        ("   3 ms     *     2001:db8::3  reports: Destination net unreachable.", "2001:db8::3"),
        ("  <1 ¬б    <1 ??     1 ms  fe80::1%12", "fe80::1"),
        ("General failure.", "*"),
        ("Transmit error: code 1231.", "*"),
    ],
)
def test_tracert_errors(line, hop):
    assert hops(f"  1     1 ms     1 ms     1 ms  10.0.0.1\n  2  {line}\n") == [f"10.0.0.1 {hop}"]


@pytest.mark.parametrize("block", [1, 1 << 20])
def test_a_session_of_many_tools(block, monkeypatch):
    monkeypatch.setattr(transcript, "_BLOCK", block)
    monkeypatch.setattr("astray.readers.input._PIECE", 64)
    between = (
        "\n\x1b[32mme@box\x1b[0m:~$ ping -c 5 x\n64 bytes from x: time=1.5 ms\n5 packets transmitted\n$ \n"
    )
    found = rows(between.join([*UNIX, tracert()]), source="box")
    assert [row["hops"] for row in found[:-1]] == [PATH] * len(UNIX)
    assert [(row["source"], row["target"]) for row in found] == [("box", "example.org")] * (len(UNIX) + 1)


def test_traces_without_headers_end_where_the_numbers_start_again():
    found = rows(LINUX.partition("\n")[2] * 2 + " 1  10.0.0.1  1 ms\n 2  * *^C\n")
    assert [(row["record"], row["target"], row["hops"]) for row in found] == [
        (1, "192.0.2.9", PATH),
        (5, "192.0.2.9", PATH),
        (9, "10.0.0.1", "10.0.0.1 *"),
    ]


def test_a_command_speaks_only_for_its_own_trace():
    text = "$ traceroute -T bad.example\nunknown host\n$ sudo traceroute -I example.org\n" + LINUX + LINUX
    assert [row["protocol"] for row in rows(text)] == ["icmp", None]


def test_a_header_alone_is_a_route_without_hops():
    assert hops(LINUX.partition("\n")[0] + "\nconnect: Network is unreachable\n" + LINUX) == ["", PATH]


def test_a_late_first_hop_keeps_its_place():
    assert hops("traceroute6 to x (2001:DB8::9) from ::1, 5 hops max\n 3  2001:0db8::9  1.5 ms\n") == [
        "* * 2001:db8::9"
    ]


@pytest.mark.parametrize(
    ("name", "zone", "expected"),
    [
        ("udp_2024-03-05T22:30:01.txt", "UTC", (2024, 3, 5, 22, 30, 1)),
        ("2024-03-05_22-30-01.log", "Europe/Rome", (2024, 3, 5, 21, 30, 1)),
        ("2024-03-05T22_30_01Z", "Europe/Rome", (2024, 3, 5, 22, 30, 1)),
        ("2024-03-05T22:30:01-05:00.txt", "UTC", (2024, 3, 6, 3, 30, 1)),
        ("t-20240305-2230.txt", "UTC", (2024, 3, 5, 22, 30)),
        ("2024-03-05_10.20.30.40.txt", "UTC", (2024, 3, 5)),
        ("2024-03-05_1.1.1.1.txt", "UTC", (2024, 3, 5)),
        ("2020-01-01/2024-03-05.txt", "UTC", (2024, 3, 5)),
        ("2024-02-30.txt", "UTC", None),
        ("05-03-2024.txt", "UTC", None),
    ],
)
def test_the_time_in_a_name(name, zone, expected):
    assert rows(LINUX, name, timezone=zone)[0]["time"] == (expected and datetime(*expected, tzinfo=UTC))


@pytest.mark.parametrize(
    "stamp",
    [
        "Tue Mar  5 14:00:00 CET 2024",
        "Tue 05 Mar 2024 01:00:00 PM UTC",
        "Tue, 05 Mar 2024 08:00:00 -0500",
        "=== 2024-03-05 14:00:00 ===",
        "Date: 2024-03-05T13:00:00Z",
    ],
)
def test_a_date_above_a_trace_beats_the_name(stamp):
    found = rows(f"{LINUX}{stamp}\n{LINUX}", "2024-01-01.txt", timezone="Europe/Rome")
    assert [row["time"] for row in found] == [
        datetime(2023, 12, 31, 23, tzinfo=UTC),
        datetime(2024, 3, 5, 13, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    "line", [" 2  192.0.", " 2  a.example (192.0.2.1", "#@! garbled", " 999  192.0.2.1  1 ms"]
)
def test_a_damaged_hop_is_named_and_costs_its_trace(line):
    text = LINUX.replace(" 2  * * *", line) + LINUX
    with pytest.raises(InputError, match="input, line 3: the hop"):
        rows(text)
    routes = source(text, skip_bad=True)
    assert (routes.load().frame["record"].to_list(), routes.ledger.skipped) == ([6], 1)


def test_a_cut_never_makes_up_a_router():
    for size in range(LINUX.index(" 2 "), len(LINUX), 2):
        with suppress(InputError):
            assert set(re.split("[ |]", hops(LINUX[:size])[0])) <= set(re.split("[ |]", PATH))
    with pytest.raises(InputError, match="line 5: the file is cut short"):
        rows(LINUX[: LINUX.rindex(".9)")])


@pytest.mark.parametrize(
    "text",
    [
        "1,10.0.0.1\n2,*\n",
        "1 2 3\n4 5 6\n",
        "1 * 3\n",
        "hops\n1 * * *\n",
        "traceroute to be done\n",
        "1 arms 2\n",
    ],
)
def test_other_text_is_not_taken_for_a_trace(text):
    assert not traceroute.recognises(text.encode(), text, Input.of_bytes(text.encode()))


@given(mangled([*UNIX, tracert(), tracert("cp866")]))
def test_mangled_text_gives_routes_or_our_error(data):
    for options in ({}, {"input_format": "traceroute", "skip_bad": True}):
        with suppress(AstrayError):
            assert None not in hops(data, **options)


@given(mangled(UNIX))
def test_masking_the_times_changes_no_line(data):
    text = data.decode(errors="ignore").removesuffix("\n")
    assert [line[:2] for line in parse_lines(f"{text}\n".encode())] == [
        parse_line(t)[:2] for t in text.split("\n")
    ]


@pytest.mark.parametrize("unit", [" ", "1", "a ", "[", "* ", "1 ms ", "(", ":", "$ ", "1.", "<", "|", "a."])
def test_no_line_takes_long(unit):
    start = time.process_time()
    for opening in ("", " 1  ", " 1. ", "$ mtr ", "| "):
        parse_line(opening + unit * (1900 // len(unit)) + "\x00")
    assert time.process_time() - start < 1


def numbered(row, first=1):
    return {
        number: set(hop.split("|")) for number, hop in enumerate(row["hops"].split(), first) if hop != "*"
    }


def grouped(pairs):
    found = defaultdict(set)
    for number, label in pairs:
        if label and label != "[LOCALHOST]":
            found[int(number)].add(canonical(label))
    return found


def sample(path):
    (row,) = read_routes(path).load().frame.to_dicts()
    return row


def test_public_samples_agree_with_jc(public_data):
    paths = sorted((public_data / "routes/formats").glob("trace*/jc/*.out"))
    assert len(paths) == 23
    for path in paths:
        row, expected = sample(path), json.loads(path.with_suffix(".json").read_text())
        if "tracepath" in path.name:
            pairs = [(hop["ttl"], hop["host"]) for hop in expected["hops"]]
        else:
            pairs = [(hop["hop"], p["ip"] or p["name"]) for hop in expected["hops"] for p in hop["probes"]]
            assert row["address"] == expected["destination_ip"], path.name
        assert numbered(row) == grouped(pairs), path.name


def test_public_samples_agree_with_ntc_templates(public_data):
    paths = sorted((public_data / "routes/formats/cisco").glob("*/*.raw"))
    assert len(paths) == 8
    for path in paths:
        expected = grouped(
            re.findall(r'hop_num: "(\d+)"\s+ip_address: "(.*)"', path.with_suffix(".yml").read_text())
        )
        assert numbered(sample(path), min(1, *expected)) == expected, path.name


def test_the_other_public_samples_show_every_address(public_data):
    paths = sorted((public_data / "routes/formats").glob("*/rich-traceroute/*.txt"))
    assert len(paths) == 17
    for path in paths:
        text = path.read_text()
        body = text[re.search(r"^ *1[ .:]|^\| \d", text, re.M).start() :]
        addresses = re.findall(r"(?<![\w.-])\d+(?:\.\d+){3}(?![\w.-])|\b[0-9a-f]{4}:[0-9a-f:]+", body)
        labels = set(re.split("[ |]", sample(path)["hops"]))
        assert set(map(canonical, addresses)) == {
            label for label in labels if re.fullmatch(r"[\d.]+|.*:.*", label)
        }


def test_the_starlink_archive_reads_as_it_is(public_data):
    routes = read_routes(public_data / "routes/starlink-traceroutes.tar.xz")
    frame = routes.load().frame
    assert (frame.height, routes.ledger.left_out, frame["time"].null_count()) == (13_695, 13_708, 0)
    assert (frame["source"].n_unique(), frame["target"].n_unique()) == (1, 9)
