"""Wide 0/1 tables, as text or Parquet, and `.npz` matrices. Each row is a set of the columns that hold 1."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from astray.data.binary import binary_rows, member_names, set_strings
from astray.data.cells import LINE, find_roles, without_faults
from astray.data.hops import canonical_hops
from astray.data.labels import as_labels
from astray.data.route_columns import TIME_NAMES
from astray.data.routes import DEFAULT_SOURCE, Routes
from astray.errors import InputError, LimitError
from astray.readers.input import Input
from astray.readers.layout import Layout
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.route_formats import BATCH
from astray.readers.route_table import gathered
from astray.readers.tables import PARQUET, Table, is_companion, parquet_file, time_column

LARGEST_NPZ = 8 << 30
"""The most bytes that an `.npz` file may unpack to."""
_ONES, _ZEROS = (
    ["1", "1.0", "true", "1.000000000000000000e+00"],
    ["0", "0.0", "false", "0.000000000000000000e+00"],
)
_BITS = frozenset(_ONES + _ZEROS)
_ZIP = b"PK\x03\x04"


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the file is an `.npz`, or a table of 0 and 1 but for a name or a time in front."""
    if start.startswith(_ZIP):
        return b".npy" in start[:200]
    try:
        layout = _table(item).layout
    except InputError:
        return False
    width = layout.width - _leading(layout)
    return (
        not is_companion(item)
        and layout.regular >= 0.8
        and width >= max(2, 3 * _leading(layout))
        and (len(layout.rows) >= 2 and _share_of_bits(layout, range(_leading(layout), layout.width)) >= 0.95)
    )


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The sets of these files."""
    readers = ((_of_npz if item.start(4) == _ZIP else _of_table)(item, options, ledger) for item in inputs)
    return gathered(batch for batches in readers for batch in batches)


def _table(item: Input) -> Table:
    table = Table.of(item, lambda names: False)
    layout = table.layout
    if layout.separator == PARQUET:
        with parquet_file(item, Ledger()) as path:
            sample = pl.read_parquet(path, n_rows=60, glob=False).rows()
        return Table(item, replace(layout, rows=tuple(tuple(map(str, row)) for row in sample)))
    # A header of numbers, or one over True and False, is told only by holding other things than 0 and 1.
    if (
        not layout.header
        and layout.rows
        and sum(cell.lower() not in _BITS for cell in layout.rows[0])
        > (_leading(replace(layout, rows=layout.rows[1:])))
        and len(set(layout.rows[0])) == layout.width
    ):
        return Table(item, replace(layout, header=layout.rows[0], rows=layout.rows[1:], skip=layout.skip + 1))
    return table


def _share_of_bits(layout: Layout, places: Sequence[int]) -> float:
    cells = [row[place].lower() for row in layout.rows for place in places]
    return sum(cell in _BITS for cell in cells) / max(1, len(cells))


def _leading(layout: Layout) -> int:
    """The number of columns in front, at most two, that name or date the rows."""
    unnamed = bool(layout.header) and layout.header[0] == ""  # type: ignore[index]
    odd = [_share_of_bits(layout, [place]) < 0.7 for place in range(min(2, layout.width))]
    return 2 if odd == [True, True] else int(unnamed or odd[:1] == [True])


def _of_table(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    table = _table(item)
    layout, lead = table.layout, _leading(table.layout)
    # An empty last column is only a separator at the end of each row.
    width = layout.width - (bool(layout.rows) and not layout.column(layout.width - 1))
    names = _names(item, layout.header and layout.header[lead:width], width - lead)
    timed = find_roles((layout.header or ())[:lead], {"time": TIME_NAMES})
    members = {f"#{place}": place for place in range(lead, width)}
    clock = time_column([(table, timed)], options)
    ledger.note(
        f"0/1 columns: {len(names):,}"
        + ", after the time" * len(timed)
        + ", after row names" * (lead > len(timed))
    )
    for frame in table.frames(members | timed, ledger):
        cells = pl.concat([as_labels(frame[name]) for name in members])
        ones, wrong = _bits(cells, frame.height)
        culprits = cells.gather(wrong.argmax(axis=0) * frame.height + np.arange(frame.height))
        faults = [(pl.Series(wrong.any(axis=0)), culprits, '"{}" is neither 0 nor 1')]
        rows = frame.select(LINE, hops=set_strings(sp.csr_array(ones.T), names))
        if timed:
            rows = rows.with_columns(time=clock.read(frame["time"], table.row_namer(frame)))
            faults.append(
                (rows["time"].is_null() & frame["time"].is_not_null(), frame["time"], '"{}" is not a time')
            )
        yield as_sets(without_faults(rows, faults, table.complain_to(ledger)), item, options)


def _bits(cells: pl.Series, height: int) -> tuple[Any, Any]:
    """For each column and row, whether the cell is 1, and whether it is neither 0 nor 1."""
    ones, zeros = cells == "1", cells == "0"
    if not (ones | zeros).all():
        words = cells.str.to_lowercase().str.replace(r"^([01])[.,]0*(?:e\+00)?$", "$1")
        ones, zeros = words.is_in(_ONES), words.is_in(_ZEROS)
    one, zero = (
        bits.fill_null(False).to_numpy().reshape(len(cells) // max(1, height) or 1, height)
        for bits in (ones, zeros)
    )
    return one, ~(one | zero)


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
            rows = binary_rows(_npz_matrix(path, item, ledger))
        except LimitError:
            raise
        except Exception as error:  # NumPy, SciPy, zipfile and zlib each have their own.
            raise InputError(f"{item.name} cannot be read as a 0/1 matrix: {error}") from error
    names = _names(item, None, rows.shape[1])
    ledger.note(f"0/1 columns: {len(names):,}")
    for first in range(0, rows.shape[0], BATCH):
        hops = set_strings(rows[first : first + BATCH], names)
        yield as_sets(pl.DataFrame({"hops": hops}).with_row_index(LINE, first + 1), item, options)


def _npz_matrix(path: Any, item: Input, ledger: Ledger) -> Any:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_NPZ:
            raise LimitError(
                f"{item.name} unpacks to more than {LARGEST_NPZ >> 30} GiB. Save it as a sparse matrix."
            )
    with np.load(path, allow_pickle=False) as arrays:
        if "format" in arrays and "shape" in arrays:
            matrix = sp.load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)
            return matrix
        names = ["X"] if "X" in arrays else [name for name in arrays if arrays[name].ndim == 2]
        if len(names) != 1:
            raise InputError(f"it has {len(names)} arrays of two dimensions. Save just one, or name it X.")
        if others := [name for name in arrays if name != names[0]]:
            ledger.note(f"array {names[0]}; not used: {', '.join(others)}")
        return arrays[names[0]]
