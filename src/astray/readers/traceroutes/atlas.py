"""RIPE Atlas results: an array, JSON lines, stream messages, a single result, or these in a wrapper."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from astray.data.hops import SILENT
from astray.data.routes import Routes
from astray.readers.input import Input
from astray.readers.json_records import is_json, json_records, record_depth
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.traceroutes.traces import (
    HIGHEST_HOP,
    HOP_OF,
    LATEST_TIME,
    Trace,
    arrives,
    merged,
    read_traces,
)

# Fields that a result has and a wrapper has not, the surest first.
_MARKERS = (r'"result"\s*:\s*\[\s*\{\s*"hop"\s*:', r'"fw"\s*:\s*"?\d', r'"prb_id"\s*:')
_MARKED = re.compile("|".join(_MARKERS))


class _Reply(Struct, gc=False):
    address: str | None = field(default=None, name="from")
    rtt: float | None = None
    late: int | None = None


class _Hop(Struct, gc=False):
    hop: Annotated[int, Meta(ge=0, le=HIGHEST_HOP)] | None = None
    result: list[_Reply] | None = None


class _Result(Struct, gc=False):
    type: str | None = None
    prb_id: int | str | None = None
    timestamp: Annotated[float, Meta(ge=0, le=LATEST_TIME)] | None = None
    dst_name: str | None = None
    dst_addr: str | None = None
    proto: str | None = None
    result: list[_Hop] | None = None


class _Kind(Struct, gc=False):
    type: str | None = None


_RESULT = msgspec.json.Decoder(_Result, strict=False)
_KIND = msgspec.json.Decoder(_Kind)


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether this is JSON with the fields of an Atlas result."""
    return is_json(head) and _MARKED.search(head) is not None


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The traceroutes of these files. Results of other measurements are counted and passed over."""
    return read_traces(_traces, inputs, options, ledger)


def _traces(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Trace]:
    depth = record_depth(item.head(), *_MARKERS)
    for number, result in json_records(item, ledger, _decode, depth):
        if not _is_traceroute(result):
            ledger.pass_over(f"{result.type[:20]} results" if result.type else "records that are not results")
            continue
        hops, rtt = _path(result.result or [], ledger)
        yield (
            item.name,
            number,
            result.timestamp,
            None if result.prb_id is None else str(result.prb_id),
            result.dst_name,
            result.dst_addr,
            result.proto,
            " ".join(hops),
            rtt,
            bool(arrives(hops, result.dst_addr)),
        )


def _decode(text: Any) -> _Result:
    try:
        return _RESULT.decode(text)
    except msgspec.ValidationError:
        kind = _KIND.decode(text).type
        if kind is None or _names_traceroute(kind):
            raise
        return _Result(kind)  # Other measurements give the same fields other shapes.


def _is_traceroute(result: _Result) -> bool:
    if result.type is None:
        return any(hop.hop is not None for hop in result.result or ())
    return _names_traceroute(result.type) and (result.result is not None or result.prb_id is not None)


def _names_traceroute(kind: str) -> bool:
    return kind.strip().lower() == "traceroute"


def _path(entries: list[_Hop], ledger: Ledger) -> tuple[list[str], float | None]:
    """The hops, and the least round-trip time at the last that answered."""
    path: list[str] = []
    last: list[_Reply] = []
    for entry in entries:
        number, replies = entry.hop, entry.result
        if number is None or not replies:  # A probe that could not be sent is not a hop.
            continue
        address = replies[0].address
        for reply in replies:
            if reply.address != address or reply.late is not None:
                hop = _mixed_hop(replies, ledger)
                break
        else:
            hop = HOP_OF[address]
        if number == len(path) + 1:
            path.append(hop)
        else:
            _place(path, number, hop)
        if hop != SILENT:
            last = replies
    return path, min([reply.rtt for reply in last if reply.rtt is not None], default=None)


def _place(path: list[str], number: int, hop: str) -> None:
    """Put in a hop whose number repeats one, or skips some."""
    if number < HIGHEST_HOP:
        place = max(number - 1, 0)
        path += [SILENT] * (place + 1 - len(path))
        path[place] = merged(path[place], hop)
    # After a run of silent hops a probe tries once more with the highest TTL, at an unknown distance.
    elif hop != SILENT and path[-2:] != [SILENT, hop]:
        path += [hop] if path[-1:] == [SILENT] else [SILENT, hop]


def _mixed_hop(replies: list[_Reply], ledger: Ledger) -> str:
    hop = SILENT
    for reply in replies:
        if reply.late is not None:  # It answers an earlier probe, so its sender may be at any earlier hop.
            ledger.pass_over("late replies")
        elif reply.address and (found := HOP_OF[reply.address]) != hop:
            hop = found if hop == SILENT else merged(hop, found)
    return hop
