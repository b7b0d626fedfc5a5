import gzip
import json
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address

import pytest
from hypothesis import given

from astray.errors import AstrayError, InputError
from astray.readers.routes import read_routes
from astray.readers.traceroutes import traces
from tests.readers.tracing import hops, mangled, rows, source

STAR = {"x": "*"}


def reply(address, rtt=1.0, **more):
    return {"from": address, "rtt": rtt, "size": 28, "ttl": 60, **more}


def result(*entries, **fields):
    return {
        "fw": 5080,
        "dst_name": "example.org",
        "dst_addr": "192.0.2.9",
        "proto": "UDP",
        "result": [{"hop": number, "result": list(replies)} for number, *replies in entries],
        "prb_id": 7,
        "timestamp": 1_700_000_000,
        "type": "traceroute",
    } | fields


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


PLAIN = result((1, reply("10.0.0.1")), (2, STAR, STAR), (3, reply("192.0.2.9", 7.5), reply("192.0.2.9", 6.5)))
PING = {"fw": 5080, "prb_id": 7, "type": "ping", "result": [{"rtt": 3.0}, STAR]}
DNS = {"fw": 5080, "prb_id": 7, "type": "dns", "result": {"rt": 3.0}}
LAYOUTS = [
    lines(PLAIN, PLAIN),
    json.dumps([PLAIN, PLAIN]),
    json.dumps([PLAIN, PLAIN], indent=4, sort_keys=True),
    json.dumps({"msm_id": 1, "meta": {"page": 1}, "results": [PLAIN, PLAIN]}),
    json.dumps({"result": {"1": [PLAIN], "2": [PLAIN]}}),
    lines(["atlas_subscribed", {"msm": 1}], ["atlas_result", PLAIN], ["atlas_result", PLAIN]),
    lines(*[{"type": "atlas_result", "payload": PLAIN}] * 2),
]


def test_a_single_result_fills_every_column():
    (row,) = rows(json.dumps(PLAIN, indent=2), "one.json")
    assert {name: value for name, value in row.items() if value is not None} == {
        "file": "one.json",
        "record": 1,
        "time": datetime.fromtimestamp(1_700_000_000, UTC),
        "source": "7",
        "target": "example.org",
        "hops": "10.0.0.1 * 192.0.2.9",
        "kind": "trace",
        "family": 4,
        "protocol": "udp",
        "address": "192.0.2.9",
        "rtt": 6.5,
        "reached": True,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
def test_layouts_and_encodings(text, encoding):
    assert hops(text.replace("\n", "\r\n").encode(encoding)) == ["10.0.0.1 * 192.0.2.9"] * 2


A, B, C = (reply(f"192.0.2.{host}") for host in (1, 2, 3))


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([(1, B, STAR, A)], "1|2"),
        ([(1, A), (2, STAR), (255, B)], "1 * 2"),
        ([(1, A), (255, B), (255, B)], "1 * 2"),
        ([(1, A), (2, STAR), (255, STAR)], "1 *"),
        ([(1, B), (1, A), (2, C), (2, STAR)], "1|2 3"),
        ([(2, A), (4, B), (3, C)], "* 1 3 2"),
        (
            [(1, STAR), (2, {"from": "192.0.2.1", "late": 1}, B), (3, {"from": "192.0.2.1", "late": 4})],
            "* 2 *",
        ),
        ([(1, A, A | {"dup": True}, B | {"dup": True})], "1|2"),
        ([(1, A | {"err": "H"}), (2, {"error": "sendto failed"})], "1 *"),
    ],
)
def test_odd_hops(entries, expected):
    assert hops(lines(result(*entries)))[0].replace("192.0.2.", "") == expected


def test_addresses_have_one_spelling():
    spelt = result(
        (1, reply("2001:DB8:0:0:0:0:0:1")), dst_name="2001:db8:0:0:0:0:0:1", dst_addr="2001:db8::01"
    )
    (row,) = rows(lines(spelt))
    assert [row[name] for name in ("hops", "target", "address")] == ["2001:db8::1"] * 3
    assert (row["family"], row["reached"]) == (6, True)


def test_a_failed_result_keeps_its_row():
    failed = result(result=[{"error": "name resolution failed"}])
    del failed["dst_addr"]
    unsent = result(result=[{"hop": 1, "error": "connect failed"}])
    found = [(row["target"], row["hops"], row["reached"]) for row in rows(lines(failed, unsent))]
    assert found == [("example.org", "", False)] * 2


@pytest.mark.parametrize("rtt", [-1, 1e300, "nan"])
def test_an_impossible_time_is_unknown(rtt):
    assert rows(lines(result((1, reply("192.0.2.1", rtt)))))[0]["rtt"] is None


def test_other_measurements_are_counted():
    routes = source(lines(PING, DNS, PLAIN, PING))
    assert routes.load().frame["record"].to_list() == [3]
    assert routes.ledger.passed_over == {"ping results": 2, "dns results": 1}


@pytest.mark.parametrize("fields", [{"timestamp": 1e30}, {"result": "none"}, {"result": [{"hop": 10**9}]}])
def test_a_wrong_field_names_its_record(fields):
    text = json.dumps([PLAIN, PLAIN | fields, PLAIN])
    with pytest.raises(InputError, match="input, record 2: a field"):
        rows(text)
    assert [row["record"] for row in rows(text, skip_bad=True)] == [1, 3]


def test_a_long_file_comes_in_batches(monkeypatch):
    monkeypatch.setattr(traces, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(traces, "_ROWS_IN_BATCH", 4)
    assert [len(batch) for batch in source(lines(*[PLAIN] * 9))] == [4, 4, 1]


@given(mangled([*LAYOUTS, lines(PING, PLAIN, DNS)]))
def test_mangled_files_give_routes_or_our_error(data):
    for skip_bad in (False, True):
        with suppress(AstrayError):
            assert None not in hops(data, input_format="atlas", skip_bad=skip_bad)


def naive_responders(record):
    found = defaultdict(set)
    for hop in record["result"]:
        for answer in hop.get("result", []):
            if "from" in answer and "late" not in answer:
                found[hop["hop"]].add(str(ip_address(answer["from"])))
    return found


@pytest.mark.parametrize(
    "name",
    [
        "formats/atlas/atlas.jsonl",
        "formats/atlas/sagan-firmware-samples.jsonl",
        "atlas/one-shot-2022/results.jsonl.gz",
    ],
)
def test_public_results_agree_with_a_naive_reading(public_data, name):
    path = public_data / "routes" / name
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    found = read_routes(path).load().frame.to_dicts()
    for row, record in list(zip(found, map(json.loads, data.splitlines()), strict=True))[:1000]:
        expected = naive_responders(record)
        ours = {
            number: set(hop.split("|")) for number, hop in enumerate(row["hops"].split(), 1) if hop != "*"
        }
        if 255 in expected:
            ours[255] = ours.pop(max(ours))
        assert ours == expected
        assert (row["source"], row["time"].timestamp()) == (str(record["prb_id"]), record["timestamp"])


def test_the_public_campaign(public_data):
    frame = read_routes(public_data / "routes/atlas/repeated-2023").load().frame
    assert (frame.height, (frame["family"] == 6).sum(), frame["source"].n_unique()) == (2169, 717, 14)


@pytest.mark.parametrize("kind", ["Traceroute", "TRACEROUTE", " traceroute "])
def test_the_type_may_be_in_any_letter_case(kind):
    assert hops(lines(PLAIN | {"type": kind}, PING)) == hops(lines(PLAIN)) == ["10.0.0.1 * 192.0.2.9"]
