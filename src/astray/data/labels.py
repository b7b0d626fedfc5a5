"""Node labels of any type as strings, and dense codes for them."""

from typing import Any

import numpy as np
import polars as pl

from astray.arrays import Array, Ints
from astray.errors import InputError


def as_labels(values: Any) -> pl.Series:
    """Labels of any type as strings: node 1 is "1", and so is 1.0. A missing one is null.

    >>> as_labels([1, 1.0, "007", (0, 1)]).to_list()
    ['1', '1', '007', '(0, 1)']
    """
    return _strings(_column(values))


def code_ends(sources: Any, targets: Any) -> tuple[Ints, Ints, pl.Series]:
    """The two ends of each edge as places in a table of distinct labels, and that table.

    Small whole numbers come in numerical order, so that graphs on the same nodes get the same table.
    """
    first, second = _column(sources), _column(targets)
    if len(first) != len(second):
        raise InputError(f"There are {len(first):,} sources but {len(second):,} targets. Give one of each.")
    if first.has_nulls() or second.has_nulls():
        raise InputError("An edge's source or target is missing (None or NaN). Leave such edges out.")
    if first.dtype.is_integer() and second.dtype.is_integer() and len(first):
        rows, columns = first.to_numpy(), second.to_numpy()
        highest = int(max(rows.max(), columns.max()))
        if min(rows.min(), columns.min()) >= 0 and highest < 8 * len(rows) + 100_000:
            return _code_small_numbers(rows, columns, highest)
    if first.dtype != second.dtype or not first.dtype.is_integer():
        first, second = _strings(first), _strings(second)
    ends = pl.concat([first, second])
    table = ends.unique(maintain_order=True)
    codes = ends.replace_strict(
        table, np.arange(len(table), dtype=np.int32), return_dtype=pl.Int32
    ).to_numpy()
    return codes[: len(first)], codes[len(first) :], _strings(table)


def _code_small_numbers(rows: Array, columns: Array, highest: int) -> tuple[Ints, Ints, pl.Series]:
    used = np.zeros(highest + 1, np.bool_)
    used[rows] = used[columns] = True
    labels = as_labels(np.flatnonzero(used))
    if len(labels) == len(used):
        return rows, columns, labels
    places = np.cumsum(used, dtype=np.int32) - 1
    return places[rows], places[columns], labels


def _column(values: Any) -> pl.Series:
    """The values as a series of whole numbers or, failing that, of anything that casts to strings."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__") or getattr(values, "ndim", 1) < 1:
        raise InputError(f"Labels come as a list or an array, not as one {type(values).__name__}.")
    if not isinstance(values, pl.Series):
        values = _series(values)
    if values.dtype.is_float():
        numbers = values.to_numpy()
        if (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all():
            return pl.Series(numbers.astype(np.int64))
        return pl.Series([_text(number) for number in numbers.tolist()], dtype=pl.String)
    return pl.Series(values)


def _series(values: Any) -> pl.Series:
    if isinstance(values, range):
        return pl.Series(np.arange(values.start, values.stop, values.step))
    if hasattr(values, "isna") and np.asarray(values.isna()).any():  # pandas has missing values of its own.
        values = values.to_numpy(object, na_value=None)
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim != 1:
            raise InputError(f"Labels come as a flat list or array, not with the shape {array.shape}.")
        if array.dtype.kind in "iuf":
            return pl.Series(array)
        values = array.tolist()
    items = list(values)
    kinds = set(map(type, items))
    if kinds == {int} and min(items) >= -(2**63) and max(items) < 2**63:
        return pl.Series(items, dtype=pl.Int64)
    return pl.Series(items if kinds == {str} else [_text(item) for item in items], dtype=pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)


def _strings(series: pl.Series) -> pl.Series:
    return series.cast(pl.String).alias("label")
