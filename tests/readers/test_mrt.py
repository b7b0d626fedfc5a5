import bz2
import gzip
import shutil
import subprocess
from datetime import UTC, datetime
from itertools import accumulate

import polars as pl
import pytest
from hypothesis import given

from astray import InputError
from astray.readers.bgp import mrt
from tests.readers.bgp_reading import EDITS, ROUTE, read, read_mangled, routes
from tests.readers.mrt_writer import (
    PEER,
    TIME,
    as_path,
    attribute,
    message,
    nlri,
    peer_table,
    reach,
    record,
    rib,
    session,
    unreach,
    update,
)

PATH = as_path([1, 2])
RECORDS = [
    peer_table(PEER, "2001:db8::1"),
    rib("10.0.0.0/8", {0: [1, 2], 1: [3, 3, (5, 4)]}),
    rib("2001:db8::/32", {1: [3, 4]}, path_id=7),
    update(nlri("10.1.0.0/16", "10.2.3.0/24"), PATH, nlri("10.9.0.0/16"), time=TIME + 5),
    update(b"", PATH + reach(nlri("2001:db8:1::/48")), time=TIME + 6, microseconds=250),
]
DUMP = b"".join(RECORDS)
needs_bgpdump = pytest.mark.skipif(not shutil.which("bgpdump"), reason="bgpdump is not installed")


def printed(data):
    return subprocess.run(["bgpdump", "-m", "-"], input=data, capture_output=True, check=True).stdout


def test_a_dump_gives_a_row_for_each_route_with_its_record():
    assert routes(DUMP, "record", *ROUTE[1:]) == [
        (2, PEER, "10.0.0.0/8", "1 2", "announce", 4, True, None),
        (2, "2001:db8::1", "10.0.0.0/8", "3 4|5", "announce", 4, True, None),
        (3, "2001:db8::1", "2001:db8::/32", "3 4", "announce", 6, True, 7),
        (4, PEER, "10.9.0.0/16", "", "withdraw", 4, False, None),
        (4, PEER, "10.1.0.0/16", "1 2", "announce", 4, False, None),
        (4, PEER, "10.2.3.0/24", "1 2", "announce", 4, False, None),
        (5, PEER, "2001:db8:1::/48", "1 2", "announce", 6, False, None),
    ]
    assert routes(DUMP, "time")[-1] == (datetime.fromtimestamp(TIME + 6.00025, UTC),)


@pytest.mark.parametrize("block", [1, 1 << 23])
def test_entries_are_dated_when_their_dump_began_and_keep_its_peers(monkeypatch, block):
    monkeypatch.setattr(mrt, "_BLOCK", block)
    dumps = [
        peer_table(peer, time=start)
        + b"".join(rib(f"10.{n}.0.0/16", {0: [1]}, start + 40 * n) for n in range(3))
        for peer, start in ((PEER, TIME), ("192.0.2.2", TIME + 7200))
    ]
    found = [(source, time.timestamp()) for source, time in routes(b"".join(dumps), "source", "time")]
    assert found == [(PEER, TIME)] * 3 + [("192.0.2.2", TIME + 7200)] * 3


def test_a_repeated_message_keeps_its_own_time_and_record():
    data = b"".join(update(nlri(f"10.{n % 2}.0.0/16"), PATH, time=TIME + n) for n in range(4))
    found = [
        (number, time.timestamp(), target)
        for number, time, target in routes(data, "record", "time", "target")
    ]
    assert found == [(n + 1, TIME + n, f"10.{n % 2}.0.0/16") for n in range(4)]


def test_as4_path_restores_long_numbers():
    attributes = as_path([1, 23456, 23456], width=2) + as_path([65546, 4_200_000_000], code=17)
    assert routes(update(nlri("10.0.0.0/8"), attributes, subtype=1), "hops") == [("1 65546 4200000000",)]


@pytest.mark.parametrize("subtype", [9, 4], ids=["declared", "undeclared"])
def test_add_path_keeps_each_path_apart(subtype):
    announced = nlri("0.0.0.0/0", path_id=1) + nlri("10.0.0.0/8", path_id=2)
    data = update(announced, PATH + unreach(nlri("::/0", path_id=3)), subtype=subtype)
    assert routes(data, "target", "path_id") == [("::/0", 3), ("0.0.0.0/0", 1), ("10.0.0.0/8", 2)]


@pytest.mark.parametrize(
    ("prefixes", "expected"),
    [
        (["0.0.0.0/0", "10.1.0.0/16", "10.2.3.0/24"], ["0.0.0.0/0", "10.1.0.0/16", "10.2.3.0/24"]),
        ([bytes([13, 11, 13]), "240.0.0.0/4"], ["11.8.0.0/13", "240.0.0.0/4"]),
    ],
)
def test_sound_but_odd_lists_of_prefixes_are_not_taken_for_add_path(prefixes, expected):
    assert routes(update(nlri(*prefixes), PATH), "target", "path_id") == [
        (prefix, None) for prefix in expected
    ]


@pytest.mark.parametrize("field", ["announced", "withdrawn"])
@pytest.mark.parametrize("shift", range(4))
def test_a_message_clipped_by_the_collector_gives_its_whole_prefixes(field, shift):
    prefixes = ["11.0.0.0/16"] * shift + [f"10.{n // 256}.{n % 256}.0/24" for n in range(1020)]
    whole = update(attributes=PATH, subtype=1, **{field: nlri(*prefixes)})
    frame, ledger = read(record(16, 1, whole[12 : 12 + 4096]))
    assert len(frame) > 1000
    assert frame["target"].to_list() == prefixes[: len(frame)]
    assert list(ledger.passed_over.values()) == [1]


def test_records_of_other_kinds_are_counted():
    others = [
        session(bytes([0, 6, 0, 1]), subtype=5),
        message(4),
        update(b"", PATH + reach(bytes(12), safi=128)),
        update(nlri("10.0.0.0/8"), PATH, subtype=7),
        record(11, 0, bytes(8)),
    ]
    frame, ledger = read(DUMP + b"".join(others))
    assert len(frame) == 7
    assert list(ledger.passed_over.values()) == [1] * 5


@pytest.mark.parametrize(
    "damaged",
    [
        update(bytes([24, 10, 0]), PATH),
        update(bytes([33, 10, 0, 0, 0, 0]), PATH),
        update(nlri("10.0.0.0/8"), attribute(2, bytes([2, 9, 0]))),
        rib("10.0.0.0/8", {9: [1]}),
        record(16, 4, bytes(3)),
    ],
)
def test_a_damaged_record_is_named_or_skipped(damaged):
    data = DUMP + damaged + RECORDS[3]
    with pytest.raises(InputError, match="input, record 6: "):
        read(data)
    frame, ledger = read(data, skip_bad=True)
    assert (len(frame), ledger.skipped) == (10, 1)


def test_a_dump_cut_inside_any_record_is_refused():
    ends = set(accumulate(map(len, RECORDS)))
    for size in sorted(set(range(6, len(DUMP), 5)) - ends):
        with pytest.raises(InputError, match="cut short"):
            read(DUMP[:size])


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress])
def test_a_compressed_dump_cut_anywhere_is_refused(compress):
    packed = compress(DUMP)
    for size in [*range(12, len(packed), 7), len(packed) - 1]:
        with pytest.raises(InputError):
            read(packed[:size])


def test_skip_bad_keeps_what_precedes_a_cut_and_counts_it_once():
    long = DUMP + RECORDS[3] * 4000
    for data in long[:-3], gzip.compress(long, compresslevel=0)[:-11]:
        frame, ledger = read(data, skip_bad=True)
        assert 7 < len(frame) < 7 + 3 * 4000
        assert (ledger.skipped, ledger.cut) == (1, 1)


def test_no_type_or_subtype_escapes_as_another_error():
    others = [
        record(kind, subtype, bytes(range(40))) for kind in (5, 12, 13, 16, 17) for subtype in range(14)
    ]
    ledger = read(DUMP + b"".join(others), skip_bad=True)[1]
    assert ledger.skipped + sum(ledger.passed_over.values()) >= len(others) - 5


def test_a_tail_of_zeros_is_damage():
    with pytest.raises(InputError, match="record 6"):
        read(DUMP + bytes(48))


@given(EDITS)
def test_mangled_bytes_give_routes_or_our_error(edits):
    read_mangled(DUMP, edits, "mrt")


def test_samples_agree_with_the_output_of_bgpdump_beside_them(public_data):
    folder = public_data / "routes/formats/mrt/bgpdump"
    for sample in sorted((folder / "test_data").iterdir()):
        expected = (folder / "test_expect" / f"{sample.name}.bgp.gz").read_bytes()
        assert read(sample.read_bytes())[0][ROUTE].equals(read(expected)[0][ROUTE]), sample.name


@needs_bgpdump
def test_other_samples_agree_with_bgpdump(public_data):
    for sample in sorted((public_data / "routes/formats/mrt").glob("*/*")):
        if sample.is_dir():
            continue
        data = {".gz": gzip.decompress, ".bz2": bz2.decompress}.get(sample.suffix, bytes)(sample.read_bytes())
        if (
            sample.name == "openbgpd_rib_table-mp"
        ):  # A deprecated type, of which bgpdump prints nothing either.
            assert not printed(data)
            assert sum(read(data)[1].passed_over.values()) == 31
            continue
        ours, theirs = read(data)[0][ROUTE], read(printed(data))[0][ROUTE]
        if sample.name in ("bird_bgp", "bird6_bgp"):  # bgpdump takes undeclared path ids for prefixes.
            assert (len(ours), ours["path_id"].null_count()) == (14, 0)
            continue
        if sample.name.startswith("rrc00."):  # bgpdump prints the peer's address for a withdrawn one.
            ours, theirs = (
                frame.with_columns(pl.when(pl.col("kind") == "announce").then("target"))
                for frame in (ours, theirs)
            )
        assert ours.equals(theirs), sample.name


def test_the_cut_table_dump_is_refused(public_data):
    with pytest.raises(InputError, match="cut short"):
        read((public_data / "routes/bgp/rib.20140523.0600_firstMB.bz2").read_bytes())
