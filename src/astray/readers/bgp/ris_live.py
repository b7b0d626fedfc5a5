"""Messages of RIPE RIS Live, as its stream and its WebSocket give them, with or without their envelope."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec

from astray.data.routes import Routes
from astray.readers.bgp.json_fields import JsonPath, Update, frames
from astray.readers.bgp.rows import LAST_SECOND, OTHER_MESSAGES, STATE_CHANGES, batches
from astray.readers.input import Input
from astray.readers.json_records import is_json, json_records
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

_MARKER = re.compile(
    r'"type"\s*:\s*"(?:ris_\w+|RIS_PEER_STATE)"|"peer_asn"\s*:[^{}]*"host"|"host"\s*:[^{}]*"peer_asn"'
)
_STATES = ("RIS_PEER_STATE", "STATE")


class _Announcement(msgspec.Struct, gc=False):
    prefixes: list[str]


class _Message(msgspec.Struct, gc=False):
    type: str | None = None
    timestamp: Annotated[float, msgspec.Meta(ge=0, le=LAST_SECOND)] | None = None
    peer: str | None = None
    path: JsonPath | None = None
    announcements: list[_Announcement] | None = None
    withdrawals: list[str] | None = None


class _Envelope(_Message, gc=False):
    data: _Message | list[msgspec.Raw] | None = None


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the text is JSON with the types or the fields of RIS Live."""
    return is_json(head) and _MARKER.search(head) is not None


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The announcements and withdrawals of these files."""
    return batches(inputs, lambda item: frames(_updates(item, ledger), item.name, ledger))


def _updates(item: Input, ledger: Ledger) -> Iterator[Update]:
    for number, envelope in json_records(item, ledger, msgspec.json.Decoder(_Envelope, strict=False).decode):
        message = envelope.data if isinstance(envelope.data, _Message) else envelope
        announced = [prefix for group in message.announcements or () for prefix in group.prefixes]
        if message.type in _STATES:
            ledger.pass_over(STATE_CHANGES)
        elif not announced and not message.withdrawals:
            ledger.pass_over(OTHER_MESSAGES if message.peer else "notices of the RIS Live service")
        elif message.peer is None or message.timestamp is None:
            ledger.bad(item.name, f"record {number}", "the update names no peer or no time")
        else:
            time = round(message.timestamp * 1e6)
            yield Update(number, time, message.peer, message.withdrawals or [], announced, message.path)
