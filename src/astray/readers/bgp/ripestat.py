"""Answers of RIPEstat's `bgp-updates`, `bgp-state` and `bgplay` calls."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from astray.data.routes import Routes
from astray.readers.bgp.json_fields import JsonPath, Update, frames
from astray.readers.bgp.rows import LAST_SECOND, batches
from astray.readers.input import Input
from astray.readers.json_records import is_json, json_records
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

_MARKER = re.compile(
    r'"(?:target_prefix|bgp_state|initial_state|nr_updates)"\s*:'
    r'|"data_call_name"\s*:\s*"(?:bgp-updates|bgp-state|bgplay)"'
)
_COLLECTOR = re.compile(r"^(?:rrc)?\d+-")
_Time = datetime | Annotated[float, msgspec.Meta(ge=0, le=LAST_SECOND)]


class _Route(msgspec.Struct, gc=False):
    source_id: str
    target_prefix: str
    path: JsonPath | None = None


class _Change(msgspec.Struct, gc=False):
    type: Literal["A", "W"]
    timestamp: _Time
    attrs: _Route


class _Data(msgspec.Struct):
    timestamp: _Time | None = None
    query_starttime: _Time | None = None
    bgp_state: list[msgspec.Raw] = []
    initial_state: list[msgspec.Raw] = []
    updates: list[msgspec.Raw] = []
    events: list[msgspec.Raw] = []


class _Answer(_Data):
    data: _Data | None = None


_ROUTE, _CHANGE = msgspec.json.Decoder(_Route, strict=False), msgspec.json.Decoder(_Change, strict=False)


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the text is JSON with the fields of one of these calls."""
    return is_json(head) and _MARKER.search(head) is not None


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The routes of these files. A state is a table dump."""
    return batches(inputs, lambda item: frames(_updates(item, ledger), item.name, ledger))


def _updates(item: Input, ledger: Ledger) -> Iterator[Update]:
    number = 0
    for _, answer in json_records(item, ledger, msgspec.json.Decoder(_Answer).decode):
        data = answer.data or answer
        state = data.bgp_state + data.initial_state
        texts = state + data.updates + data.events
        ledger.pass_over("RIPEstat answers without routes", not texts)
        for place, text in enumerate(texts):
            number += 1
            try:
                yield _entry(number, text, data) if place < len(state) else _change(number, text)
            except ValueError as error:
                ledger.bad(item.name, f"record {number}", f"a field is not as RIPEstat has it ({error})")


def _entry(number: int, text: msgspec.Raw, data: _Data) -> Update:
    route, time = _ROUTE.decode(text), data.timestamp or data.query_starttime
    if time is None:
        raise ValueError("the state has no time")
    return Update(number, _microseconds(time), _peer(route), [], [route.target_prefix], route.path, rib=True)


def _change(number: int, text: msgspec.Raw) -> Update:
    change = _CHANGE.decode(text)
    route, prefixes = change.attrs, [change.attrs.target_prefix]
    withdrawn, announced = (prefixes, []) if change.type == "W" else ([], prefixes)
    return Update(number, _microseconds(change.timestamp), _peer(route), withdrawn, announced, route.path)


def _peer(route: _Route) -> str:
    return _COLLECTOR.sub("", route.source_id)


def _microseconds(time: datetime | float) -> int:
    if isinstance(time, datetime):
        time = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return round(time * 1e6)
