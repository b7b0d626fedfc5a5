import gzip
import json
import re
import shutil
import struct
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given

from astray.errors import AstrayError, InputError, MissingExtraError
from astray.readers.routes import read_routes
from tests.readers.tracing import hops, mangled, rows, source

needs_scamper = pytest.mark.skipif(not shutil.which("sc_warts2json"), reason="scamper is not installed")


def link(address, ttl):
    return {"addr": address, "probes": [{"ttl": ttl, "replies": [{"rtt": ttl + 0.5}]}]}


ENDS = {"src": "10.0.0.2", "dst": "192.0.2.9", "start": {"sec": 86400, "usec": 250_000}}
ANSWERS = [(1, "10.0.0.1"), (2, "192.0.2.2"), (2, "192.0.2.1"), (4, "192.0.2.9")]
TRACE = {
    "type": "trace",
    "method": "icmp-echo-paris",
    **ENDS,
    "hop_count": 4,
    "hops": [{"addr": address, "probe_ttl": ttl, "rtt": ttl + 0.5} for ttl, address in ANSWERS],
}
TRACELB = {
    "type": "tracelb",
    "method": "icmp-echo",
    **ENDS,
    "nodes": [
        {"addr": "10.0.0.1", "links": [[link("192.0.2.2", 2), link("192.0.2.1", 2)]]},
        {"addr": "192.0.2.1", "links": [[{"addr": "*"}], [link("192.0.2.9", 4)]]},
        {"addr": "192.0.2.2", "linkc": 0},
    ],
}
RECORDS = [{"UUID": "x"}, {"type": "cycle-start"}, TRACE, {"type": "ping", "start": 3}, TRACELB]
TEXT = "".join(json.dumps(record) + "\n" for record in RECORDS)


def warts_object(kind, body):
    return struct.pack(">HHI", 0x1205, kind, len(body)) + body


def warts_trace():
    """A trace to 192.0.2.9 with one hop. Flag bytes carry seven flags each; addresses are embedded."""
    addresses = b"\4\1" + bytes([10, 0, 0, 2]) + b"\4\1" + bytes([192, 0, 2, 9])
    trace = struct.pack(">II", 86400, 0) + b"\2" + struct.pack(">H", 1) + addresses
    hop = b"\1" + struct.pack(">I", 1500) + bytes([11, 0]) + b"\4\1" + bytes([10, 0, 0, 1])
    body = b"\x90\x88\x90\x30" + struct.pack(">H", len(trace)) + trace
    body += struct.pack(">H", 1) + b"\xe2\x80\x08" + struct.pack(">H", len(hop)) + hop + b"\0\0"
    return warts_object(6, body)


def test_trace_and_tracelb_give_the_same_route():
    routes = source(TEXT)
    names = ("hops", "source", "target", "protocol", "time", "rtt", "reached")
    when = datetime(1970, 1, 2, microsecond=250_000, tzinfo=UTC)
    expected = ("10.0.0.1 192.0.2.1|192.0.2.2 * 192.0.2.9", "10.0.0.2", "192.0.2.9", "icmp", when, 4.5, True)
    assert routes.load().frame.select(names).rows() == [expected] * 2
    assert routes.ledger.passed_over == {"ping results": 1}
    assert rows(TEXT, source="ams")[0]["source"] == "ams"


def test_silence_at_either_end():
    silent_start = TRACELB | {"nodes": [{"addr": "*", "links": [[link("192.0.2.1", 2)]]}]}
    late_start = TRACELB | {"nodes": [{"addr": "192.0.2.1", "links": [[link("192.0.2.2", 3)]]}]}
    records = [TRACE | {"hop_count": 2, "hops": None}, silent_start, late_start, TRACELB | {"nodes": None}]
    assert hops(json.dumps(records)) == ["* *", "* 192.0.2.1", "* 192.0.2.1 192.0.2.2", ""]


@given(mangled([TEXT]))
def test_mangled_json_gives_routes_or_our_error(data):
    with suppress(AstrayError):
        assert None not in hops(data, input_format="scamper", skip_bad=True)


def test_warts_without_scamper_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingExtraError, match=r"sc_warts2json.*apt install scamper"):
        rows(warts_trace())


@needs_scamper
def test_warts_plain_and_compressed():
    for data in (warts_trace() * 2, gzip.compress(warts_trace() * 2)):
        assert [(row["target"], row["hops"]) for row in rows(data)] == [("192.0.2.9", "10.0.0.1")] * 2


@needs_scamper
def test_warts_cut_inside_any_object_is_refused():
    whole = warts_trace()
    for size in range(1, len(whole)):
        with pytest.raises(InputError, match="record 2: the file is cut short"):
            rows(whole + whole[:size])
    routes = source(whole + whole[:-3], skip_bad=True)
    assert (len(routes.load()), routes.ledger.skipped) == (1, 1)


@needs_scamper
@pytest.mark.parametrize("damage", [b"not an object", warts_object(6, b"\xff" * 9)])
def test_damaged_warts_is_refused(damage):
    with pytest.raises(InputError):
        rows(warts_trace() + damage + warts_trace())


def test_public_json_shows_every_responder(public_data):
    paths = sorted((public_data / "routes/formats/scamper-json").rglob("*.jsonl"))
    assert len(paths) == 10
    for path in paths:
        labels = re.split("[ |]", read_routes(path).load().frame["hops"].item())
        assert set(labels) - {"*"} == set(re.findall(r'"addr":"([^"*]+)"', path.read_text())), path.name


@needs_scamper
def test_public_warts_agree_with_their_dumps(public_data):
    paths = sorted((public_data / "routes/formats/warts").glob("trace*.warts"))
    assert len(paths) == 4
    for path in paths:
        dump = path.with_suffix(".txt").read_text()
        expected = re.findall(r"^hop +(\d+) +(\S+)", dump, re.M)
        expected += re.findall(r"probe flowid: \d+, ttl: (\d+),.*\n +reply from: (\S+),", dump)
        expected += [("1", first) for first in re.findall(r"^node 0 ([^\s,]+)", dump, re.M)]
        path_hops = read_routes(path).load().frame["hops"].item().split()
        found = {
            (str(n), label) for n, hop in enumerate(path_hops, 1) for label in hop.split("|") if hop != "*"
        }
        assert found == set(expected), path.name
