"""The rows of a 0/1 matrix as sets of labels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
import scipy

from astray.data.hops import escape_all
from astray.data.labels import as_labels
from astray.errors import InputError


def binary_rows(matrix: Any) -> scipy.sparse.csr_array[Any]:
    """A SciPy or NumPy matrix or a data frame as sorted CSR. Values other than 0 and 1 are refused."""
    try:
        given: Any = matrix if scipy.sparse.issparse(matrix) else np.asarray(matrix)
        given = given if given.dtype.kind in "biu" or given.dtype == np.float32 else given.astype(np.float64)
        rows = scipy.sparse.csr_array(given, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"The matrix must be a table of the numbers 0 and 1 ({error}).") from error
    if rows.ndim != 2:
        raise InputError("The matrix must have two dimensions: a row for each set, a column for each member.")
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if len(wrong := np.flatnonzero(rows.data != 1)):
        row = np.searchsorted(rows.indptr, wrong[0], "right")
        raise InputError(
            f"Row {row}, column {rows.indices[wrong[0]] + 1} of the matrix holds {rows.data[wrong[0]]:g}, "
            "and only 0 and 1 are allowed. For counts, give `matrix > 0`."
        )
    return rows


def member_names(labels: Iterable[Any] | None, columns: int) -> pl.Series:
    """A distinct name for each column: its label, or its number from 0."""
    names = as_labels(range(columns) if labels is None else labels)
    if len(names) != columns:
        raise InputError(f"The matrix has {columns:,} columns but {len(names):,} labels. Give one each.")
    if len(wrong := names.filter(names.is_duplicated() | (names.fill_null("") == ""))):
        raise InputError(f'The columns need distinct names, and "{wrong[0] or ""}" is empty or repeats.')
    return names


def set_strings(rows: scipy.sparse.csr_array[Any], names: pl.Series) -> pl.Series:
    """The `hops` string of each row.

    >>> set_strings(binary_rows([[1, 1], [0, 0]]), pl.Series(["a", "b c"])).to_list()
    ['a b%20c', '']
    """
    tokens = escape_all(names.str.replace_all(r"\s", " "))
    row = pl.Series(np.repeat(np.arange(rows.shape[0], dtype=np.uint32), np.diff(rows.indptr))).set_sorted()
    members = pl.DataFrame({"row": row, "hops": tokens.gather(rows.indices)})
    sets = members.group_by("row").agg("hops").with_columns(pl.col("hops").list.join(" "))
    return pl.repeat("", rows.shape[0], dtype=pl.String, eager=True).scatter(sets["row"], sets["hops"])
