"""The text that `bgpdump -m` and `bgpdump -M` print: one route a line, in fields parted by `|`."""

import re
from collections.abc import Callable, Iterator, Sequence

import polars as pl

from astray.data.addresses import canonical
from astray.data.cells import coded
from astray.data.prefixes import canonical_prefix
from astray.data.routes import Routes
from astray.readers.bgp.rows import LAST_SECOND, ROWS, SENT_MESSAGES, STATE_CHANGES, batches, parse_path
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

_LINE = re.compile(r"^\s*(?:BGP|TABLE_DUMP)\w*\|[\d./: ]+\|(?:[ABW]|STATE)\|", re.MULTILINE)
_WITHDRAWAL = re.compile(r"[^|]*\|[^|]*\|W\|[^|]*\|[^|]*\|([^|]*)(?:\|\d+)?")
_LINE_END = re.compile(r"(?:\|N?AG\|.*\||\|[IE]GP|\|INCOMPLETE|\|STATE(?:\|[^|]+){4})$")
_NEWLINE = b"\n"
_FIELDS = ["type", "when", "action", "peer", "peer_as", "prefix", "sixth", "seventh", "eighth"]
_LOG_LINE = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \[\w+\] "
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# Most prefixes match this, and so need no respelling.
_PLAIN_PREFIX = rf"(?-u)^{_OCTET}\.{_OCTET}\.(?:{_OCTET}\.0/24|0\.0/16)$"
_CAUSE = (
    pl.when(~pl.col("action").is_in(["A", "B", "W"]).fill_null(False))
    .then(pl.lit("this is not a line of bgpdump -m"))
    .when(pl.col("time").is_null())
    .then(pl.lit("the second field is not a time"))
    .when(pl.col("target").is_null())
    .then(pl.lit("the sixth field is not a prefix"))
    .when(pl.col("add_path") & pl.col("path_id").is_null())
    .then(pl.lit("the seventh field is not a path identifier"))
    .when(pl.col("hops").is_null())
    .then(pl.lit("the AS path is malformed or cut short"))
)


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether one of the first lines is a route or a change of state."""
    return any(_LINE.match(line) for line in head.split("\n", 20)[:20])


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The announcements, withdrawals and table entries of these files."""
    return batches(inputs, lambda item: _rows(item, ledger))


def _rows(item: Input, ledger: Ledger) -> Iterator[pl.DataFrame]:
    done = 0
    for block in item.blocks(ledger):
        whole, _, last = block.rpartition(b"\n")
        if _is_cut(last.decode().strip()):
            ledger.cut_short(item.name, f"line {done + block.count(_NEWLINE) + 1}", "the file is cut short")
            block = whole
        lines = pl.Series("line", [block]).cast(pl.String).str.split("\n").explode().to_frame()
        lines = lines.with_columns(record=pl.int_range(done + 1, done + 1 + pl.len()))
        done += len(lines) - 1
        rows = _parse(_route_fields(lines, ledger)).with_columns(cause=_CAUSE)
        for record, cause in rows.select("record", "cause").drop_nulls().iter_rows():
            ledger.bad(item.name, f"line {record}", cause)
        yield rows.filter(pl.col("cause").is_null()).select(ROWS.names())


def _is_cut(line: str) -> bool:
    """Whether a last line with no line end lacks something."""
    if withdrawal := _WITHDRAWAL.fullmatch(line):
        return canonical_prefix(withdrawal[1]) != withdrawal[1]
    return bool(line) and not _LINE_END.search(line)


def _route_fields(lines: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    lines = lines.with_columns(pl.col("line").str.strip_chars()).filter(pl.col("line") != "")
    fields = lines["line"].str.split_exact("|", len(_FIELDS) - 1).struct.rename_fields(_FIELDS)
    split = fields.struct.unnest().with_columns(lines["record"])
    others = {
        STATE_CHANGES: pl.col("action") == "STATE",
        SENT_MESSAGES: pl.col("type").str.contains("_LOCAL", literal=True),
        "lines of bgpdump's log": pl.col("type").str.contains(_LOG_LINE),
    }
    for what, condition in others.items():
        passed = split.select(condition.fill_null(False)).to_series()
        if passed.any():
            ledger.pass_over(what, int(passed.sum()))
            split = split.filter(~passed)
    return split


def _parse(fields: pl.DataFrame) -> pl.DataFrame:
    """The columns of `ROWS`, null where a field is not as it should be."""
    add_path, withdrawn = pl.col("type").str.ends_with("_AP"), pl.col("action") == "W"
    whole = pl.when(add_path).then("eighth").otherwise("seventh").is_not_null()
    path = pl.when(add_path).then("seventh").otherwise("sixth")
    rows = fields.with_columns(
        withdrawn=withdrawn,
        rib=pl.col("action") == "B",
        add_path=add_path,
        path_id=pl.when(add_path).then(pl.col("sixth").cast(pl.UInt32, strict=False)),
        path=pl.when(withdrawn).then(pl.lit("")).when(whole).then(path),
    )
    return rows.with_columns(
        time=_once_each(rows["when"], _times),
        source=_once_each(rows["peer"], lambda peers: _respell(peers, peers != "", canonical)),
        target=_once_each(rows["prefix"], _prefixes),
        hops=_once_each(rows["path"], _paths),
    )


def _once_each(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    codes, given = coded(values)
    return convert(given).gather(codes)


def _respell(texts: pl.Series, which: pl.Series, spell: Callable[[str], str | None]) -> pl.Series:
    rows = which.arg_true()
    return texts.scatter(rows, pl.Series([spell(text) for text in texts.gather(rows)], dtype=pl.String))


def _times(texts: pl.Series) -> pl.Series:
    seconds = texts.cast(pl.Float64, strict=False)
    epochs = (
        (seconds * 1e6).round().cast(pl.Int64, strict=False).set(~seconds.is_between(0, LAST_SECOND), None)
    )
    dates = texts.str.to_datetime("%m/%d/%y %H:%M:%S%.f", time_unit="us", strict=False)
    return epochs.fill_null(dates.cast(pl.Int64))


def _prefixes(texts: pl.Series) -> pl.Series:
    return _respell(texts, ~texts.str.contains(_PLAIN_PREFIX), canonical_prefix)


def _paths(texts: pl.Series) -> pl.Series:
    hop, row = pl.col("hop"), pl.col("row")
    hops = pl.DataFrame({"hop": texts.str.split(" ")}).with_row_index("row").explode("hop")
    collapsed = hops.filter(hop.ne_missing(hop.shift()) | row.ne_missing(row.shift()))
    joined = collapsed.group_by("row", maintain_order=True).agg(hop.str.join(" "))["hop"]
    plain = texts.str.contains(r"(?-u)^(?:[1-9]\d{0,8}(?: [1-9]\d{0,8})*)?$")
    return _respell(joined.zip_with(plain.fill_null(False), texts), ~plain, parse_path)
