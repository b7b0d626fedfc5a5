"""MRT files (RFC 6396 and 8050): the table dumps and updates of RouteViews, RIPE RIS and routing daemons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from struct import Struct

import numpy as np
import polars as pl

from astray.data.ragged import spread
from astray.data.routes import Routes
from astray.readers.bgp.rows import OTHER_MESSAGES, SENT_MESSAGES, STATE_CHANGES, batches
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

LONGEST_RECORD = 16 * 65535
"""Bytes. The limit is ftlbgp's."""
_BLOCK = 1 << 23
_HEADER = Struct(">IHHI")
_BGP, _TABLE, _TABLE_V2, _BGP4MP, _BGP4MP_ET = 5, 12, 13, 16, 17
_TYPES = {*range(14), _BGP4MP, _BGP4MP_ET, 32, 33, 48, 49}
_PEER_TABLE = (_TABLE_V2, 1)
_CLIPPED, _CLIPPED_KINDS = 8 + 4096, ((_BGP4MP, 1), (_BGP4MP, 4))
_OTHER_FAMILIES = "BGP records of other address families"
_WITH_ROUTES = {
    (_BGP, 1),
    *((_TABLE, subtype) for subtype in (1, 2)),
    *((_TABLE_V2, subtype) for subtype in (2, 4, 6, 8, 10, 12)),
    *((kind, subtype) for kind in (_BGP4MP, _BGP4MP_ET) for subtype in (1, 4, 8, 9)),
}
_PASSED_OVER = {
    (_BGP, 3): STATE_CHANGES,
    **{(_BGP, subtype): OTHER_MESSAGES for subtype in (5, 6, 7)},
    **{(_TABLE_V2, subtype): _OTHER_FAMILIES for subtype in (3, 5, 9, 11)},
    **{(kind, subtype): STATE_CHANGES for kind in (_BGP4MP, _BGP4MP_ET) for subtype in (0, 5)},
    **{(kind, subtype): SENT_MESSAGES for kind in (_BGP4MP, _BGP4MP_ET) for subtype in (6, 7, 10, 11)},
}


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the file opens with the header of a BGP record, or with as much of one as tells its type."""
    _, kind, subtype, length = _HEADER.unpack(start[: _HEADER.size].ljust(_HEADER.size, b"\0"))
    is_bgp = kind in (_BGP, _TABLE, _TABLE_V2, _BGP4MP, _BGP4MP_ET) and subtype <= 12
    return is_bgp and length <= LONGEST_RECORD and not start.startswith((b"\xfe\xff", b"\xff\xfe"))


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The announcements, withdrawals and table entries of these files."""
    return batches(inputs, lambda item: (_rows(block, item.name, ledger) for block in _blocks(item, ledger)))


@dataclass
class _Block:
    """Neighbouring records that may hold routes. A message that a peer repeats is kept, and decoded, once."""

    peer_table: bytes = b""
    bodies: dict[bytes, int] = field(default_factory=dict)
    """The code of each distinct record, less its time."""
    records: list[int] = field(default_factory=list)
    """The number, the time in microseconds and the code of each record, end to end."""


def _blocks(item: Input, ledger: Ledger) -> Iterator[_Block]:
    block, size = _Block(), 0
    for number, time, kind, body in _records(item, ledger):
        if size > _BLOCK or kind == _PEER_TABLE:
            yield block
            block, size = _Block(bytes(4) + body if kind == _PEER_TABLE else block.peer_table), 0
        if len(body) == _CLIPPED and kind in _CLIPPED_KINDS and (mended := _mended(body, kind[1] == 4)):
            ledger.pass_over("ends of messages that the collector clipped at 4,096 bytes")
            body = mended
        if kind in _WITH_ROUTES and len(body) > 8:
            block.records += number, time, block.bodies.setdefault(body, len(block.bodies))
            size += len(body)
        elif kind != _PEER_TABLE:
            ledger.pass_over(_PASSED_OVER.get(kind, "MRT records of other types"))
    yield block


def _records(item: Input, ledger: Ledger) -> Iterator[tuple[int, int, tuple[int, int], bytes]]:
    """Each record's number, time, type and subtype, and its bytes after the time."""
    number, rest, damaged = 0, b"", ledger.skipped
    for piece in item.pieces(ledger):
        data, at = rest + piece, 0
        while at + 12 <= len(data):
            seconds, kind, subtype, length = _HEADER.unpack_from(data, at)
            if (
                kind not in _TYPES
                or length > LONGEST_RECORD
                or (not length and kind > 4)
                or not kind | seconds
            ):
                cause = (
                    f"no MRT record is of type {kind} and {length:,} bytes long, so the rest is unreadable"
                )
                ledger.bad(item.name, f"record {number + 1}", cause)
                return
            if (end := at + 12 + length) > len(data):
                break
            number += 1
            fraction = int.from_bytes(data[at + 12 : at + 16]) if kind == _BGP4MP_ET else 0
            yield number, seconds * 1_000_000 + fraction, (kind, subtype), data[at + 4 : end]
            at = end
        rest, damaged = data[at:], ledger.skipped
    if rest and ledger.skipped == damaged:
        ledger.cut_short(item.name, f"record {number + 1}", "the file is cut short")


def _mended(body: bytes, long_numbers: bool) -> bytes | None:
    """An update less its last, broken prefix, if it was longer than the buffer of an old Zebra collector."""
    family_at = 8 + (10 if long_numbers else 6)
    marker_at = family_at + 2 + (32 if body[family_at + 1] == 2 else 8)
    if (
        marker_at + int.from_bytes(body[marker_at + 16 : marker_at + 18]) <= len(body)
        or body[marker_at + 18] != 2
    ):
        return None
    head, update = body[8 : marker_at + 19], body[marker_at + 19 :]
    attributes_at = 2 + int.from_bytes(update[:2])
    announced_at = attributes_at + 2 + int.from_bytes(update[attributes_at : attributes_at + 2])
    if announced_at <= len(update):
        update = update[:announced_at] + _whole_prefixes(update[announced_at:])
    else:
        withdrawn = _whole_prefixes(update[2:attributes_at])
        update = len(withdrawn).to_bytes(2) + withdrawn + bytes(2)
    return body[:4] + len(head + update).to_bytes(4) + head + update


def _whole_prefixes(data: bytes) -> bytes:
    at = 0
    while at < len(data) and (stop := at + 1 + (data[at] + 7 >> 3)) <= len(data):
        at = stop
    return data[:at]


def _rows(block: _Block, name: str, ledger: Ledger) -> pl.DataFrame:
    from astray.readers.bgp.mrt_decoder import OTHER_FAMILY, decode

    decoded = decode([b"\0\0\0\0" + body for body in block.bodies], block.peer_table)
    numbers, times, codes = np.array(block.records, np.int64).reshape(-1, 3).T
    bounds = np.searchsorted(decoded.records, np.arange(len(block.bodies) + 1))
    faulty = np.isin(codes, list(decoded.faults))
    for number, code in zip(numbers[faulty].tolist(), codes[faulty].tolist(), strict=True):
        if decoded.faults[code] == OTHER_FAMILY:
            ledger.pass_over(_OTHER_FAMILIES)
        else:
            ledger.bad(name, f"record {number}", decoded.faults[code])
    ledger.pass_over(OTHER_MESSAGES, int(np.sum((np.diff(bounds)[codes] == 0) & ~faulty)))
    ledger.pass_over("stray bytes after a list of prefixes", decoded.stray_bytes)
    rows, places = spread(bounds, codes)
    return decoded.routes[places].with_columns(record=pl.Series(numbers[rows]), time=pl.Series(times[rows]))
