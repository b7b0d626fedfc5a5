"""Wide 0/1 tables, as text or Parquet, and `.npz` matrices. Each row is a set of the columns that hold 1."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from astray.data.binary import binary_rows, member_names, set_strings
from astray.data.cells import LINE, Fault, find_roles, without_faults
from astray.data.hops import canonical_hops
from astray.data.route_columns import TIME_NAMES
from astray.data.routes import DEFAULT_SOURCE, Routes
from astray.data.times import TimeColumn
from astray.errors import InputError, LimitError
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.edge_columns import is_edge_header
from astray.readers.networks.matrix_files import npz_matrix
from astray.readers.options import ReadOptions
from astray.readers.route_formats import BATCH
from astray.readers.tabular.layout import NUMBER, Layout
from astray.readers.tabular.route_table import gathered
from astray.readers.tabular.table import PARQUET, Table, is_companion, is_parquet, time_column

_ONE, _ZERO = r"(?i)^(?:1(?:[.,]0*)?(?:e\+00)?|true)$", r"(?i)^(?:0(?:[.,]0*)?(?:e\+00)?|false)$"
_BIT = re.compile(r"(?i:[01](?:[.,]0*)?(?:e\+00)?|true|false)")
_TWO_BITS = re.compile(rf'(?m)(?:^|[\s,;|"]){_BIT.pattern}[ \t,;|"]+{_BIT.pattern}(?![\w.])')
_ARRAYS = (b"PK\x03\x04", b"\x93NUMPY")


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the file is an `.npz`, or a table of 0 and 1 but for a few columns of text."""
    if start.startswith(_ARRAYS):
        return b".npy" in start[:200] or b"NUMPY" in start[:6]
    if not (is_parquet(start) or _TWO_BITS.search(head) or head.count("\n") < 2):
        return False
    try:
        layout = _table(item).layout
    except InputError:
        return False
    if is_companion(item) or layout.regular < 0.8 or len(layout.rows) < 2:
        return False
    members = _members(layout)
    bits = sum(_bit_count(layout.column(place)) for place in members)
    ends = is_edge_header(layout.header or ()) and layout.width < 5
    return (
        len(members) >= max(2, layout.filled_width / 2 + 0.5)
        and not ends
        and (bits >= (0.7 if layout.header else 0.9) * len(members) * len(layout.rows))
    )


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The sets of these files."""
    readers = (
        (_of_npz if item.start(6).startswith(_ARRAYS) else _of_table)(item, options, ledger)
        for item in inputs
    )
    return gathered(batch for batches in readers for batch in batches)


def _table(item: Input) -> Table:
    """A header of numbers, or one over True and False, is told only by holding other things than 0 and 1."""
    table = Table.of(item, lambda names: False)
    layout = table.layout
    if layout.header or len(layout.rows) < 2:
        return table
    first, *rows = layout.rows
    if len(set(first)) == layout.width and _bit_count(first) < min(map(_bit_count, rows)):
        return Table(item, replace(layout, header=first, rows=tuple(rows), skip=layout.skip + 1))
    return table


def _bit_count(cells: Sequence[str]) -> int:
    return sum(cell in ("0", "1") or bool(_BIT.fullmatch(cell)) for cell in cells)


def _members(layout: Layout) -> list[int]:
    """The columns of members: all but text, empty ones, the time, and a first that numbers the rows."""
    timed = find_roles(layout.header or (), {"time": TIME_NAMES}).values()

    def is_member(place: int) -> bool:
        cells = layout.column(place)
        unnamed = layout.header is not None and not layout.header[place]
        if _bit_count(cells) == len(cells) or unnamed:
            return bool(cells) and not unnamed
        numbers = 2 * sum(bool(NUMBER.fullmatch(cell) or _BIT.fullmatch(cell)) for cell in cells) >= len(
            cells
        )
        return numbers and place not in timed and not (place == 0 and len(set(cells)) == len(cells))

    return list(filter(is_member, range(layout.width)))


def _of_table(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    table = _table(item)
    header, places = table.layout.header, _members(table.layout)
    names = _names(item, header and [header[place] for place in places], len(places))
    members = {f"#{place}": place for place in places}
    timed = find_roles(header or (), {"time": TIME_NAMES})
    timed = {role: place for role, place in timed.items() if place not in places}
    clock = time_column([(table, timed)], options)
    unused = table.layout.filled_width - len(members) - len(timed)
    ledger.note(
        f"0/1 columns: {len(names):,}" + ", and a time" * len(timed) + f"; not used: {unused}" * (unused > 0)
    )
    if table.layout.separator == PARQUET:
        for frame in table.frames(members | timed, ledger):
            yield as_sets(_rows(table, frame, names, clock, ledger), item, options)
        return
    for first, block in table.blocks(ledger):
        if (ones := _plain_ones(block, table.layout, len(names))) is not None:
            rows = set_strings(ones, names).to_frame("hops").with_row_index(LINE, first)
        else:
            rows = _rows(table, table.frame(block, first, members | timed, ledger), names, clock, ledger)
        yield as_sets(rows, item, options)


def _plain_ones(block: bytes, layout: Layout, members: int) -> sp.csr_array[Any] | None:
    """The matrix, if every line is just single digits 0 and 1 with one separator between them."""
    if members != layout.width or len(block) % (2 * members):
        return None
    cells = np.frombuffer(block, np.uint8).reshape(-1, members, 2)
    digits, between = cells[:, :, 0] - np.uint8(ord("0")), cells[:, :, 1]
    parted = (between[:, :-1] == ord(layout.separator)).all() and (between[:, -1] == ord("\n")).all()
    return sp.csr_array(digits) if parted and digits.max() <= 1 else None


def _rows(
    table: Table, frame: pl.DataFrame, names: pl.Series, clock: TimeColumn, ledger: Ledger
) -> pl.DataFrame:
    """The sound rows of a frame whose first columns are the members."""
    ones, fault = _ones(frame.get_columns()[: len(names)])
    rows, faults = frame.select(LINE, hops=set_strings(ones, names)), [fault]
    if "time" in frame:
        cells = frame["time"]
        rows = rows.with_columns(time=clock.read(cells, table.row_namer(frame)))
        faults.append((rows["time"].is_null() & cells.is_not_null(), cells, '"{}" is not a time'))
    return without_faults(rows, faults, table.complain_to(ledger))


def _ones(columns: Sequence[pl.Series]) -> tuple[sp.csr_array[Any], Fault]:
    """The matrix of the cells that hold 1, and the rows with a cell that is neither 0 nor 1."""
    shape = len(columns), len(columns[0])
    cells = pl.concat(
        [column if column.dtype == pl.String else column.cast(pl.String) for column in columns]
    ).fill_null("")
    ones, zeros = cells == "1", cells == "0"
    if not (ones | zeros).all():
        ones, zeros = cells.str.contains(_ONE), cells.str.contains(_ZERO)
    wrong = ~(ones | zeros).to_numpy().reshape(shape)
    culprits = cells.gather(wrong.argmax(axis=0) * shape[1] + np.arange(shape[1]))
    matrix = sp.csr_array(ones.to_numpy().reshape(shape).T)
    return matrix, (pl.Series(np.asarray(wrong.any(axis=0))), culprits, '"{}" is neither 0 nor 1')


def _names(item: Input, labels: Any, count: int) -> pl.Series:
    if count < 1:
        raise InputError(f"{item.name} has no column of 0 and 1.")
    try:
        return member_names(labels, count)
    except InputError as error:
        raise InputError(f"{item.name}: {error}") from error


def as_sets(rows: pl.DataFrame, item: Input, options: ReadOptions) -> Routes:
    """Routes of the kind `set`, from `hops`, `LINE` and perhaps `time`."""
    rows = rows.rename({LINE: "record"}).with_columns(hops=canonical_hops(rows["hops"]))
    return Routes.from_columns(rows, file=item.name, kind="set", source=options.source or DEFAULT_SOURCE)


def _of_npz(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    with item.plain(ledger) as path:
        try:
            rows = binary_rows(npz_matrix(path, item, ledger, ("X",)))
        except LimitError:
            raise
        except Exception as error:  # NumPy, SciPy, zipfile and zlib each have their own.
            raise InputError(f"{item.name} cannot be read as a 0/1 matrix: {error}") from error
    names = _names(item, None, rows.shape[1])
    ledger.note(f"0/1 columns: {len(names):,}")
    for first in range(0, rows.shape[0], BATCH):
        hops = set_strings(rows[first : first + BATCH], names)
        yield as_sets(pl.DataFrame({"hops": hops}).with_row_index(LINE, first + 1), item, options)
