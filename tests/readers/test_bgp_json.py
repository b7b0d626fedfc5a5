import json
from datetime import UTC, datetime

import pytest
from hypothesis import given

from astray import InputError
from tests.readers.bgp_reading import EDITS, read, read_mangled, routes

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
UPDATE = {
    "timestamp": NOON.timestamp(),
    "peer": "2001:DB8::1",
    "peer_asn": "1",
    "host": "rrc00",
    "type": "UPDATE",
    "path": [1, 1, 2, [4, 3]],
    "announcements": [{"next_hop": "::1", "prefixes": ["10.0.0.0/8", "2001:0db8::/32"]}],
    "withdrawals": ["10.1.0.0/16"],
}
ROUTE = {"source_id": "00-192.0.2.1", "target_prefix": "10.0.0.0/8", "path": [1, 2, 2]}
CHANGES = [
    {"type": "A", "timestamp": "2024-05-01T12:00:00", "attrs": ROUTE},
    {
        "type": "W",
        "timestamp": NOON.timestamp(),
        "attrs": {"source_id": "21-2001:db8::1", "target_prefix": "::/0"},
    },
]


def live(*messages):
    return "".join(json.dumps({"type": "ris_message", "data": message}) + "\n" for message in messages)


def stat(**data):
    return json.dumps({"messages": [], "status": "ok", "data": data}, indent=2)


@pytest.mark.parametrize("text", [live(UPDATE), json.dumps(UPDATE), json.dumps([UPDATE], indent=1)])
def test_ris_live_updates_are_read_in_any_layout(text):
    assert routes(text, "time", "source", "target", "hops", "kind") == [
        (NOON, "2001:db8::1", "10.1.0.0/16", "", "withdraw"),
        (NOON, "2001:db8::1", "10.0.0.0/8", "1 2 3|4", "announce"),
        (NOON, "2001:db8::1", "2001:db8::/32", "1 2 3|4", "announce"),
    ]


def test_other_ris_live_messages_are_counted():
    others = [{"peer": "::1", "type": kind} for kind in ("KEEPALIVE", "RIS_PEER_STATE")]
    frame, ledger = read('{"type": "ris_rrc_list", "data": ["rrc00"]}\n' + live(*others, UPDATE))
    assert (len(frame), list(ledger.passed_over.values())) == (3, [1, 1, 1])


@pytest.mark.parametrize(
    "change", [{"withdrawals": ["x"]}, {"path": [-1]}, {"timestamp": 1e30}, {"peer": None}]
)
def test_a_damaged_ris_live_message_is_named_or_skipped(change):
    text = live(UPDATE, UPDATE | change, UPDATE)
    with pytest.raises(InputError, match=r"input, \w+ 2: "):
        read(text)
    assert len(read(text, skip_bad=True)[0]) == 6


def test_each_ripestat_call_is_read():
    entry = (NOON, "192.0.2.1", "10.0.0.0/8", "1 2", "announce", True)
    changes = [(*entry[:-1], False), (NOON, "2001:db8::1", "::/0", "", "withdraw", False)]
    columns, time = ("time", "source", "target", "hops", "kind", "rib"), "2024-05-01T12:00:00"
    assert routes(stat(updates=CHANGES), *columns) == changes
    assert routes(stat(bgp_state=[ROUTE], timestamp=time), *columns) == [entry]
    assert routes(stat(initial_state=[ROUTE], events=CHANGES, query_starttime=time), *columns) == [
        entry,
        *changes,
    ]


def test_a_damaged_ripestat_update_is_named_or_skipped():
    text = stat(updates=[CHANGES[0], CHANGES[0] | {"timestamp": "soon"}, CHANGES[1]])
    with pytest.raises(InputError, match="record 2: "):
        read(text)
    assert len(read(text, skip_bad=True)[0]) == 2


@given(EDITS)
def test_mangled_json_gives_routes_or_our_error(edits):
    read_mangled(live(UPDATE, UPDATE).encode(), edits, "ris-live")
    read_mangled(json.dumps({"data": {"updates": CHANGES}}).encode(), edits, "ripestat")


def test_the_samples_are_read(public_data):
    folder = public_data / "routes/formats"
    answer = (folder / "ripestat/bgp-updates.json").read_bytes()
    assert len(read(answer)[0]) == len(json.loads(answer)["data"]["updates"])
    # The sample's last line lacks a brace.
    frame, ledger = read((folder / "ris-live/ris-live-stream.json").read_bytes(), skip_bad=True)
    assert (len(frame), ledger.skipped, sum(ledger.passed_over.values())) == (1, 1, 5)
