"""What the BGP readers share: the spelling of AS paths, the time of a table dump, and batches."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from astray.data.hops import format_hop
from astray.data.routes import KIND, TIME, Routes
from astray.readers.input import Input
from astray.readers.route_formats import BATCH

AsPath = Sequence[int | Sequence[int]]

ROWS = pl.Schema(
    {
        "record": pl.Int64(),
        "time": pl.Int64(),  # Microseconds since 1970.
        "source": pl.String(),
        "target": pl.String(),
        "hops": pl.String(),
        "withdrawn": pl.Boolean(),
        "rib": pl.Boolean(),
        "path_id": pl.UInt32(),
    }
)
STATE_CHANGES = "BGP session state changes"
OTHER_MESSAGES = "BGP messages without routes"
SENT_MESSAGES = "BGP messages sent by the collector"
LAST_SECOND = 2**32 - 1
# A table dump is written without a pause as long as this, in microseconds.
_PAUSE = 60_000_000
_NUMBER = r"\d{1,10}(?:\.\d{1,5})?"
_HOP = re.compile(rf"[ ()]*+(?:({_NUMBER})(?![\d.])|[{{\[]([\d., ]*)[}}\]])[ ()]*+", re.ASCII)


def format_path(path: AsPath | None) -> str:
    """An AS path as a `hops` string: prepending collapsed, and the members of a set joined by `|`.

    >>> format_path([3356, 174, 174, (64501, 64500)])
    '3356 174 64500|64501'
    """
    hops = [""]
    for hop in path or ():
        text = str(hop) if isinstance(hop, int) else format_hop(map(str, hop)) if hop else hops[-1]
        if text != hops[-1]:
            hops.append(text)
    return " ".join(hops[1:])


def parse_path(text: str) -> str | None:
    """The `hops` string of an AS path as routers print it, or None if the text is no path.

    >>> parse_path("(65001) 3356 3356 1.10 {2,1}"), parse_path("3356 IGP")
    ('65001 3356 65546 1|2', None)
    """
    path: list[int | list[int]] = []
    at, text = 0, text.strip()
    try:
        while at < len(text):
            if not (hop := _HOP.match(text, at)):
                return None
            path.append(as_number(hop[1]) if hop[1] else [*map(as_number, hop[2].replace(",", " ").split())])
            at = hop.end()
    except ValueError:
        return None
    return format_path(path)


def as_number(text: str) -> int:
    """The AS number written plainly or in asdot notation. Raises ValueError for anything else."""
    high, dot, low = text.rpartition(".")
    number = (int(high) << 16 if dot else 0) + int(low)
    if not 0 <= number < 2**32 or (dot and int(low) >> 16):
        raise ValueError(f"{text} is not an AS number")
    return number


def batches(inputs: Sequence[Input], rows: Callable[[Input], Iterable[pl.DataFrame]]) -> Iterator[Routes]:
    """The routes of files, each given by `rows` as frames with the columns of `ROWS`."""
    held: list[Routes] = []
    count = 0
    for item in inputs:
        for frame in _at_dump_time(rows(item)):
            held.append(_routes(frame, item.name))
            count += len(frame)
            if count >= BATCH:
                yield Routes.concat(held)
                held, count = [], 0
    if count:
        yield Routes.concat(held)


def _routes(frame: pl.DataFrame, name: str) -> Routes:
    columns = frame.with_columns(
        pl.col("time").cast(TIME),
        kind=pl.when("withdrawn").then(pl.lit("withdraw", KIND)).otherwise(pl.lit("announce", KIND)),
        family=pl.when(pl.col("target").str.contains(":", literal=True)).then(6).otherwise(4),
    )
    return Routes.from_columns(columns, file=name)


def _at_dump_time(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The frames, with all the entries of a table dump dated as its first."""
    latest, dumped = None, None
    for frame in frames:
        if frame["rib"].any():
            time = pl.when("rib").then("time").forward_fill()
            opens = ((time - time.shift().fill_null(pl.lit(latest, pl.Int64))).abs() > _PAUSE).fill_null(True)
            start = (
                pl.when(opens & pl.col("rib")).then("time").forward_fill().fill_null(pl.lit(dumped, pl.Int64))
            )
            latest, dumped = frame.select(latest=time.last(), dumped=start.last()).row(0)
            frame = frame.with_columns(time=pl.when("rib").then(start).otherwise("time"))
        yield frame
