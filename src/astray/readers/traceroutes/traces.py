"""What the readers of traceroutes share: the row that a trace becomes, and batches of such rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

import polars as pl

from astray.data.addresses import canonical
from astray.data.hops import SILENT, format_hop
from astray.data.routes import DEFAULT_SOURCE, SCHEMA, Routes
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.route_formats import BATCH

HIGHEST_HOP = 255
LATEST_TIME = 253_402_300_799
"""The last second of the year 9999."""

Text = str | None
Trace = tuple[str, int, float | None, Text, Text, Text, Text, str, float | None, bool | None]
"""The fields of `_COLUMNS`. `time` is in seconds since 1970. A plain tuple is the quickest to make."""
_COLUMNS = pl.Schema(
    {
        name: pl.Float64() if name == "time" else SCHEMA[name]
        for name in (
            "file",
            "record",
            "time",
            "source",
            "target",
            "address",
            "protocol",
            "hops",
            "rtt",
            "reached",
        )
    }
)
_ROWS_AT_ONCE = 20_000
_ROWS_IN_BATCH = BATCH // 5  # A trace is several times as long as an AS path.
_PLAIN_IPV4 = re.compile(r"(?:(?:0|[1-9][0-9]*+)(?:\.|\Z)){4}").fullmatch
_IPV4 = r"(?:^|[ |])\d+\.\d+\.\d+\.\d+(?:$|[ |])"


class _Spellings(dict[Text, str]):
    def __missing__(self, label: Text) -> str:
        if len(self) > 1 << 18:
            self.clear()
        if not label or label == SILENT:
            text = SILENT
        else:
            text = label if _PLAIN_IPV4(label) else format_hop([label])
        self[label] = text
        return text


HOP_OF = _Spellings()
"""The text of a hop with this one responder, or with none."""


def merged(*hops: str) -> str:
    """One hop with the responders of all these.

    >>> merged("b|c", "*", "a", "b")
    'a|b|c'
    """
    return "|".join(sorted(set("|".join(hops).split("|")) - {SILENT})) or SILENT


def in_order(hops: Mapping[int, str]) -> list[str]:
    """Hops by their numbers. A number that is missing is a silent hop, so no link is drawn across it.

    >>> in_order({4: "b", 2: "a"})
    ['*', 'a', '*', 'b']
    """
    return [hops.get(number, SILENT) for number in range(0 if 0 in hops else 1, max(hops, default=0) + 1)]


def arrives(hops: Sequence[str], address: Text) -> bool | None:
    """Whether the address is among the responders; None if there is no address to look for."""
    if not address:
        return None
    label = HOP_OF[address]
    return label in hops[-1:] or label in "|".join(hops).split("|")


def read_traces(
    traces_of: Callable[[Input, ReadOptions, Ledger], Iterable[Trace]],
    inputs: Sequence[Input],
    options: ReadOptions,
    ledger: Ledger,
) -> Iterator[Routes]:
    """The traces of these files as batches of routes. Small files share a batch."""
    traces = (trace for item in inputs for trace in traces_of(item, options, ledger))
    held: list[Routes] = []
    while rows := list(islice(traces, _ROWS_AT_ONCE)):
        held.append(_routes(rows, options.source or DEFAULT_SOURCE))
        if len(held) * _ROWS_AT_ONCE >= _ROWS_IN_BATCH:
            yield Routes.concat(held)
            held = []
    if held:
        yield Routes.concat(held)


def _routes(rows: list[Trace], source: str) -> Routes:
    columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True))
    for name in ("target", "address"):
        spelling = {label: canonical(label) if label else None for label in set(columns[name])}
        columns[name] = tuple(map(spelling.__getitem__, columns[name]))
    frame = pl.DataFrame(columns, schema=_COLUMNS)
    addresses = pl.coalesce("address", "hops")
    last_responder = (
        pl.col("hops").str.strip_chars_end(" *").str.split(" ").list.last().str.split("|").list.first()
    )
    frame = frame.with_columns(
        time=(pl.col("time") * 1e6).round().cast(pl.Int64),
        rtt=pl.when(pl.col("rtt").is_finite() & (pl.col("rtt") >= 0)).then("rtt"),
        source=pl.col("source").fill_null(source),
        target=pl.coalesce("target", "address"),
        protocol=pl.col("protocol").str.normalize("NFKC").str.to_lowercase().str.extract("(icmp|udp|tcp)"),
        family=pl.when(addresses.str.contains(_IPV4)).then(4).when(addresses.str.contains(":")).then(6),
    )
    if frame["target"].has_nulls():
        frame = frame.with_columns(pl.col("target").fill_null(last_responder.replace("", None)))
    return Routes.from_columns(frame)
