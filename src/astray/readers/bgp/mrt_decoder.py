"""MRT records to routes, through ftlbgp.

ftlbgp decodes peers and attributes. Lists of prefixes are taken from it undecoded, for two reasons. Its own
reading refuses sound lists (bits set past a prefix's length; a default route under ADD-PATH) and takes some
for ADD-PATH that are not. And it then yields once for a message, not once for each prefix.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, wraps
from io import BytesIO
from socket import AF_INET
from threading import Lock
from typing import Any

import numpy as np
import polars as pl
from ftlbgp.data.mrt.bgp import attr, msg
from ftlbgp.data.mrt.entry import tdv2
from ftlbgp.data.mrt.unpack import unpack_mrt_data
from ftlbgp.parser import FtlParser

from astray.arrays import Ints
from astray.data.addresses import canonical
from astray.data.prefixes import canonical_prefix, format_prefix
from astray.data.ragged import spread
from astray.readers.bgp.rows import format_path

OTHER_FAMILY = "other family"
_TABLE_ENTRY, _WITHDRAWAL = 0, 2
_NO_PATH_ID = -1
_ONE_AT_A_TIME = Lock()
_prefix = lru_cache(maxsize=1 << 16)(format_prefix)


@dataclass
class Decoded:
    """The routes of some records, in their order."""

    routes: pl.DataFrame
    """`source`, `target`, `hops`, `withdrawn`, `rib` and `path_id`."""
    records: Ints
    """The record that holds each route."""
    faults: dict[int, str]
    """For a record that was not read in full: the cause, or `OTHER_FAMILY`."""
    stray_bytes: int
    """How many lists of prefixes end in a length with no prefix after it."""


def decode(records: Sequence[bytes], peer_table: bytes) -> Decoded:
    """The routes of whole records, headers included. Table entries name their peers by `peer_table`."""
    stream = BytesIO(b"".join([peer_table, *records]))
    peers, paths, lists = _Codes(), _Codes(), _Codes()
    flat: list[int] = []
    errors: list[tuple[int, str]] = []
    with _parser() as parse:
        for found in parse(stream):
            if len(found) == 2:
                errors.append((stream.tell(), _cause(*found)))
                continue
            action, peer, prefixes, path_id, path = found
            path_id = _NO_PATH_ID if path_id is None else path_id
            flat += stream.tell(), action, peers[peer], lists[prefixes], path_id, paths[path]
    ends = len(peer_table) + np.cumsum([len(record) for record in records])
    faults = {int(np.searchsorted(ends, end)): cause for end, cause in reversed(errors)}
    messages = np.array(flat, np.int64).reshape(-1, 6)
    messages[:, 0] = np.searchsorted(ends, messages[:, 0])
    return _by_prefix(messages, [*peers], [*lists], [*paths], faults)


class _Codes(dict[Hashable, int]):
    def __missing__(self, key: Hashable) -> int:
        self[key] = code = len(self)
        return code


def _by_prefix(
    messages: Ints, peers: list[Any], lists: list[Any], paths: list[Any], faults: dict[int, str]
) -> Decoded:
    prefixes = _PrefixLists(lists)
    for code, cause in prefixes.faults.items():
        faults |= dict.fromkeys(messages[messages[:, 3] == code, 0].tolist(), cause)
    rows, places = spread(np.array(prefixes.bounds), messages[:, 3])
    records, actions, peer_codes, _, entry_ids, path_codes = messages[rows].T
    path_ids = pl.Series(np.maximum(entry_ids, np.array(prefixes.path_ids, np.int64)[places]))
    routes = {
        "source": pl.Series([canonical(peer) for peer in peers], dtype=pl.String).gather(peer_codes),
        "target": pl.Series(prefixes.texts, dtype=pl.String).gather(places),
        "hops": pl.Series([format_path(path) for path in paths], dtype=pl.String).gather(path_codes),
        "withdrawn": actions == _WITHDRAWAL,
        "rib": actions == _TABLE_ENTRY,
        "path_id": path_ids.cast(pl.UInt32, strict=False),
    }
    return Decoded(pl.DataFrame(routes), records, faults, prefixes.stray_bytes)


class _PrefixLists:
    """Lists of prefixes, decoded end to end."""

    def __init__(self, lists: list[tuple[int, bool, bytes] | str]) -> None:
        self.texts: list[str | None] = []
        self.path_ids: list[int] = []
        self.bounds, self.stray_bytes = [0], 0
        self.faults: dict[int, str] = {}
        for code, encoded in enumerate(lists):
            try:
                if isinstance(encoded, str):  # The first format of table dumps has no lists.
                    self.texts.append(canonical_prefix(encoded))
                    self.path_ids.append(_NO_PATH_ID)
                    if self.texts[-1] is None:
                        raise ValueError(f"{encoded} is not a prefix")
                else:
                    self._read(*encoded)
            except ValueError as error:
                self.faults[code] = str(error)
                del self.texts[self.bounds[-1] :], self.path_ids[self.bounds[-1] :]
            self.bounds.append(len(self.texts))

    def _read(self, socket_family: int, add_path: bool, data: bytes) -> None:
        family, at, size, path_id = 4 if socket_family == AF_INET else 6, 0, len(data), _NO_PATH_ID
        # BIRD has written path ids without saying so. Read plainly, they are the default route twice over.
        add_path = add_path or (size > 4 and data[0] == data[1] == 0)
        while at < size:
            if add_path:
                path_id, at = int.from_bytes(data[at : at + 4]), at + 4
            if at >= size or (stop := at + 1 + (data[at] + 7 >> 3)) > size:
                if add_path or not 0 < at == size - 1:
                    raise ValueError("a list of prefixes ends inside a prefix")
                self.stray_bytes += 1
                return
            self.texts.append(_prefix(family, data[at + 1 : stop], data[at]))
            self.path_ids.append(path_id)
            at = stop


def _cause(reason: str, message: str) -> str:
    if reason == "invalid_protocol" and not message.startswith("Unknown AFI"):
        return OTHER_FAMILY
    return "its fields do not fit its length" if reason == "runtime" else f"it is malformed ({message})"


def _undecoded(_: Any, __: Any, data: memoryview, family: int, addpath: bool = False, **___: Any) -> Any:
    return ((family, None, (family, addpath, bytes(data)), None, None, None),)


@wraps(unpack_mrt_data)
def _unpack_stream(*arguments: Any) -> Any:
    return unpack_mrt_data(*arguments)


# Given a name, ftlbgp would hide errors of decompression, and the place of the record that it is reading.
_unpack_stream.ftl_parser_open_file = nullcontext  # type: ignore[attr-defined]


@FtlParser(_unpack_stream)  # type: ignore[untyped-decorator]
def _stream_parser() -> None:
    """Parses an open stream of MRT records."""


@contextmanager
def _parser() -> Iterator[Callable[[BytesIO], Iterator[Any]]]:
    kinds, route, error = _stream_parser.bgp.records, _stream_parser.bgp.route, _stream_parser.bgp.error
    parser = {
        "named_records": False,
        "bgp_records": kinds.route | kinds.error,
        "bgp_route": route.source | route.human.peer_ip | route.human.prefix | route.path_id | route.aspath,
        "bgp_error": error.human.reason | error.message,
    }
    # ftlbgp keeps its settings in its modules' globals, and refuses other users while a parser is open.
    with _ONE_AT_A_TIME, _stream_parser(**parser) as parse:
        original = msg.unpack_mrt_bgp_nlri
        msg.unpack_mrt_bgp_nlri = attr.unpack_mrt_bgp_nlri = tdv2.unpack_mrt_bgp_nlri = _undecoded
        try:
            yield parse
        finally:
            msg.unpack_mrt_bgp_nlri = attr.unpack_mrt_bgp_nlri = tdv2.unpack_mrt_bgp_nlri = original
