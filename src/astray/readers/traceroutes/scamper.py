"""scamper's JSON: `trace` records, and the load-balanced graphs of `tracelb`."""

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
    in_order,
    merged,
    read_traces,
)

_MARKER = r'"type"\s*:\s*"(?:trace|tracelb|cycle-start)"'
_Ttl = Annotated[int, Meta(ge=0, le=HIGHEST_HOP)]
_Answer = tuple[int, str, float | None]
"""A hop's number, one responder there, and a round-trip time."""


class _Start(Struct, gc=False):
    sec: Annotated[int, Meta(ge=0, lt=LATEST_TIME)]
    usec: Annotated[int, Meta(ge=0, lt=1_000_000)] = 0


class _Hop(Struct, gc=False):
    probe_ttl: _Ttl
    addr: str | None = None
    rtt: float | None = None


class _Reply(Struct, gc=False):
    rtt: float | None = None


class _Probe(Struct, gc=False):
    ttl: _Ttl
    replies: list[_Reply] = field(default_factory=list)


class _Link(Struct, gc=False):
    addr: str | None = None
    probes: list[_Probe] = field(default_factory=list)


class _Node(Struct, gc=False):
    addr: str | None = None
    links: list[list[_Link]] = field(default_factory=list)


class _Record(Struct, gc=False):
    type: str | None = None
    method: str | None = None
    src: str | None = None
    dst: str | None = None
    start: _Start | None = None
    firsthop: _Ttl = 1
    hop_count: _Ttl = 0
    hops: list[_Hop] | None = None
    nodes: list[_Node] | None = None


class _Kind(Struct, gc=False):
    type: str | None = None


_RECORD = msgspec.json.Decoder(_Record)
_KIND = msgspec.json.Decoder(_Kind)
_TRACES = ("trace", "tracelb")
_BOOKKEEPING = (None, "cycle-start", "cycle-stop", "cycle-def", "list")


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether this is JSON with scamper's types of record."""
    return is_json(head) and re.search(_MARKER, head) is not None


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The traces of these files. Other measurements are counted and passed over."""
    return read_traces(_traces, inputs, options, ledger)


def _traces(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Trace]:
    return scamper_traces(item, options, ledger, record_depth(item.head(), _MARKER))


def scamper_traces(item: Input, options: ReadOptions, ledger: Ledger, depth: int = 0) -> Iterator[Trace]:
    """The traces in one file of JSON. Their source is `--source`, else the address they were sent from."""
    for number, record in json_records(item, ledger, _decode, depth):
        if record.type not in _TRACES:
            ledger.pass_over(f"{record.type!s:.20} results", record.type not in _BOOKKEEPING)
            continue
        answers = [(hop.probe_ttl, HOP_OF[hop.addr], hop.rtt) for hop in record.hops or ()]
        hops, rtt = _path([*answers, *_balanced(record.nodes or [], record.firsthop)], record.hop_count)
        time = record.start.sec + record.start.usec / 1e6 if record.start else None
        source, reached = options.source or record.src, arrives(hops, record.dst)
        yield (
            item.name,
            number,
            time,
            source,
            record.dst,
            record.dst,
            record.method,
            " ".join(hops),
            rtt,
            reached,
        )


def _decode(text: Any) -> _Record:
    try:
        return _RECORD.decode(text)
    except msgspec.ValidationError:
        kind = _KIND.decode(text).type
        if kind in _TRACES:
            raise
        return _Record(kind)


def _balanced(nodes: list[_Node], first: int) -> Iterator[_Answer]:
    """Each responder of a `tracelb` graph, at the TTL of the probes that it answered."""
    linked = {link.addr for node in nodes for step in node.links for link in step}
    for place, node in enumerate(nodes):
        # A node that no link leads to has no probes of its own: it stands just before those it sends on.
        ttls = [
            probe.ttl - i for i, step in enumerate(node.links, 1) for link in step for probe in link.probes
        ]
        if place == 0 or (ttls and node.addr not in linked):
            yield max(1, min(ttls, default=first)), HOP_OF[node.addr], None
        for link in (link for step in node.links for link in step):
            for probe in link.probes:
                times = [reply.rtt for reply in probe.replies if reply.rtt is not None]
                yield probe.ttl, HOP_OF[link.addr], min(times, default=None)


def _path(answers: list[_Answer], probed: int) -> tuple[list[str], float | None]:
    hops = {probed: SILENT} if probed else {}
    for number, hop, _ in answers:
        known = hops.get(number, hop)
        hops[number] = hop if known == hop else merged(known, hop)
    last = max((number for number, hop in hops.items() if hop != SILENT), default=None)
    times = [rtt for number, _, rtt in answers if number == last and rtt is not None]
    return in_order(hops), min(times, default=None)
