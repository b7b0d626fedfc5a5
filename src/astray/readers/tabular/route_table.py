"""Route tables: delimited text or Parquet with a `hops` column, as `convert` writes them or as people do."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from astray.data.cells import LINE, find_roles, plain_word
from astray.data.route_columns import SYNONYMS, RouteColumns
from astray.data.routes import DEFAULT_SOURCE, SCHEMA, Routes
from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.route_formats import BATCH
from astray.readers.tabular.layout import BLANKS, Layout, headed_layout
from astray.readers.tabular.table import (
    PARQUET,
    Table,
    hops_column,
    is_companion,
    is_parquet,
    is_prose,
    lines_of,
    parquet_file,
    time_column,
)

WRITTEN_BY_ASTRAY = {"astray": "routes 1"}
"""The metadata of a Parquet file whose values are canonical, and need no tidying."""
_HEADER_WORD = re.compile("hop|path|route|trace")
_SMALL_BATCH = BATCH // 10


def is_route_header(names: Sequence[str]) -> bool:
    """Whether one of these column names stands for the hops."""
    return "hops" in find_roles(names, SYNONYMS)


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the file is a table with a column of hops. Damaged Parquet is, so that reading says so."""
    if is_parquet(start):
        try:
            return hops_column(Table.of(item, is_route_header).layout) is not None
        except InputError:
            return True
    if not _HEADER_WORD.search(head.lower()) or is_companion(item):
        return False
    layout = headed_layout(lines_of(head, start), is_route_header)
    if not layout or not layout.header:
        return False
    roles = find_roles(layout.header, SYNONYMS)
    if layout.separator == BLANKS:  # Any sentence may hold the word; here it must end a row of known names.
        return roles["hops"] == layout.width - 1 and len(roles) >= layout.width - (layout.width > 2)
    if (hops := hops_column(layout)) is None:
        return False
    if plain_word(layout.header[hops]) == "hops" and (item.named or len(roles) > 1):
        return True
    return layout.regular >= 0.8 and not (layout.width == 1 and layout.titles) and not is_prose(layout.rows)


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The routes of these tables."""
    tables = [_with_columns(item, options) for item in inputs]
    clock = time_column(tables, options)
    yield from gathered(
        batch
        for table, columns in tables
        for batch in _batches(table, columns, RouteColumns(clock), options, ledger)
    )
    if clock.kind == "steps":
        ledger.note("times are plain numbers, read as seconds")


def gathered(batches: Iterator[Routes]) -> Iterator[Routes]:
    """The same routes, small batches joined."""
    held: list[Routes] = []
    count = 0
    for batch in batches:
        held.append(batch)
        count += len(batch)
        if count >= _SMALL_BATCH:
            yield Routes.concat(held)
            held, count = [], 0
    if count:
        yield Routes.concat(held)


def _with_columns(item: Input, options: ReadOptions) -> tuple[Table, dict[str, int]]:
    table = Table.of(item, is_route_header, len(options.columns))
    if options.columns:
        table = table.ending_in_hops(options.columns)
        columns = {
            role: place for role, place in table.given_columns(options.columns).items() if role in SYNONYMS
        }
    else:
        columns = _by_name(table.layout)
    if "hops" not in columns:
        from astray.readers.networks.edge_files import refuse_edge_lists

        refuse_edge_lists([item])
        raise InputError(f"{item.name} has no `hops` column. Name it in the header, or with --columns.")
    return table, columns


def _by_name(layout: Layout) -> dict[str, int]:
    columns = find_roles(layout.header or (), SYNONYMS)
    if (hops := hops_column(layout)) is None:
        return {}
    if _is_bgp(layout, hops) and "kind" not in columns:
        columns |= find_roles(layout.header or (), {"kind": "type elemtype"})
    return columns | {"hops": hops}


def _is_bgp(layout: Layout, hops: int) -> bool:
    return layout.header is not None and plain_word(layout.header[hops]) == "aspath"


def _batches(
    table: Table, columns: dict[str, int], tidier: RouteColumns, options: ReadOptions, ledger: Ledger
) -> Iterator[Routes]:
    table.describe(columns, ledger)
    canonical, source = _is_canonical(table), options.source or DEFAULT_SOURCE
    for frame in table.frames(columns, ledger):
        if "kind" not in frame and _is_bgp(table.layout, columns["hops"]):
            frame = frame.with_columns(kind=pl.lit("announce"))
        if not canonical:
            frame = tidier.tidy(frame, table.complain_to(ledger), table.row_namer(frame))
        if "source" in frame:
            frame = frame.with_columns(pl.col("source").fill_null(source))
        yield Routes.from_columns(frame.rename({LINE: "record"}), file=table.item.name, source=source)


def _is_canonical(table: Table) -> bool:
    if table.layout.separator != PARQUET:
        return False
    with parquet_file(table.item, Ledger()) as path:
        ours = WRITTEN_BY_ASTRAY.items() <= pl.read_parquet_metadata(path).items()
        return ours and all(SCHEMA.get(name) == dtype for name, dtype in pl.read_parquet_schema(path).items())
