"""What the JSON formats of BGP share: updates, and their rows."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple

import msgspec
import polars as pl

from astray.data.addresses import canonical
from astray.data.prefixes import canonical_prefix
from astray.readers.bgp.rows import ROWS, format_path
from astray.readers.ledger import Ledger

_AsNumber = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
JsonPath = list[_AsNumber | list[_AsNumber]]
_ROWS_AT_ONCE = 50_000


class Update(NamedTuple):
    """What one peer said at one time, in microseconds."""

    record: int
    time: int
    peer: str
    withdrawn: list[str]
    announced: list[str]
    path: JsonPath | None
    rib: bool = False


def frames(updates: Iterable[Update], name: str, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """A row for each prefix of each update, withdrawals first."""
    rows: list[tuple[Any, ...]] = []
    for record, time, peer, withdrawn, announced, path, rib in updates:
        prefixes = [canonical_prefix(text) for text in withdrawn + announced]
        if None in prefixes:
            text = (withdrawn + announced)[prefixes.index(None)]
            ledger.bad(name, f"record {record}", f'"{text[:60]}" is not a prefix')
            continue
        peer, hops, gone = canonical(peer), format_path(path), len(withdrawn)
        rows += [(record, time, peer, prefix, "", True, False, None) for prefix in prefixes[:gone]]
        rows += [(record, time, peer, prefix, hops, False, rib, None) for prefix in prefixes[gone:]]
        if len(rows) >= _ROWS_AT_ONCE:
            yield pl.DataFrame(rows, ROWS, orient="row")
            rows = []
    yield pl.DataFrame(rows, ROWS, orient="row")
