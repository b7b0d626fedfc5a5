"""Sparse 0/1 rows in a canonical form, so that nothing computed from them depends on their order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from astray.arrays import Floats, Ints, Keys
from astray.data.keys import mix
from astray.errors import InputError
from astray.kernels import in_threads, kernel, row_slices

_SALT = np.uint64(0x2545F4914F6CDD1D)
_MIN_HASH_BITS = np.uint64(12)


@dataclass(frozen=True, eq=False)
class Rows:
    """The places of the ones in CSR form, ascending in each row, and a key that is equal for equal rows."""

    indptr: Ints
    indices: Ints
    keys: Keys
    width: int

    @classmethod
    def of(cls, matrix: Any, columns: Keys | None = None, known: Keys | None = None) -> Rows:
        """The rows of a CSR matrix without repeated entries or stored zeros. Its values are not read.

        `columns` has a distinct key for each column, by default its number. Each column is moved to its
        key's place in the ascending keys `known`, by default its own, or past their end if it is not there.
        """
        columns = column_keys(matrix, columns)
        known = np.sort(columns) if known is None else known
        indptr, indices = (
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices, np.int32, ["C", "W"]),
        )
        keys = np.empty(matrix.shape[0], np.uint64)
        in_threads(_row_keys, row_slices(indptr), indptr, indices, columns, keys)
        if not (np.array_equal(columns, known) and matrix.has_sorted_indices):
            places = find(known, columns).astype(np.int32)
            moved = cls(indptr, places[indices], keys, len(known) + 1).matrix(np.bool_)
            moved.sort_indices()
            indices = moved.indices.astype(np.int32, copy=False)
        return cls(indptr, indices, keys, len(known))

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def lengths(self) -> Ints:
        """The number of ones in each row."""
        return np.diff(self.indptr)

    def matrix(self, dtype: Any = np.float64) -> scipy.sparse.csr_array[Any]:
        """The rows as a SciPy matrix."""
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        ones = np.ones(len(self.indices), dtype)
        return scipy.sparse.csr_array((ones, self.indices, indptr), shape=(len(self), self.width))

    def take(self, chosen: Ints) -> Rows:
        """The rows at these places."""
        chosen = chosen.astype(np.int64, copy=False)
        indptr = np.zeros(len(chosen) + 1, np.int64)
        np.cumsum(self.lengths[chosen], out=indptr[1:])
        indices = np.empty(indptr[-1], np.int32)
        in_threads(_gather, row_slices(indptr), self.indptr[chosen], self.indices, indptr, indices)
        return Rows(indptr, indices, self.keys[chosen], self.width)

    def collapsed(self, weights: Floats | None = None) -> tuple[Rows, Floats, Ints]:
        """Each distinct row once, in order of key; the sum of its weights; and the place of each old row."""
        order = np.argsort(self.keys)
        keys = self.keys[order]
        opens = np.ones(len(keys), np.bool_)
        opens[1:] = keys[1:] != keys[:-1]
        places = np.empty(len(keys), np.int64)
        places[order] = np.cumsum(opens) - 1
        if weights is None:
            totals = np.bincount(places)
        else:
            rising = np.argsort(weights)  # Fractions must be added in one order, however the rows came.
            totals = np.bincount(places[rising], weights[rising])
        return self.take(order[opens]), totals.astype(np.float64), places


def binary_matrix(table: Any, names: Any = None) -> scipy.sparse.csr_array[Any]:
    """The table as CSR without repeated entries or stored zeros. A value other than 0 and 1 is refused."""
    if not scipy.sparse.issparse(table) and table.dtype == np.float16:
        table = table.astype(np.float32)
    matrix: scipy.sparse.csr_array[Any] = (
        table if isinstance(table, scipy.sparse.csr_array) else scipy.sparse.csr_array(table)
    )
    if matrix.has_canonical_format and (matrix.data == 1).all():
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    for entry in np.flatnonzero(matrix.data != 1)[:1]:
        row, column = np.searchsorted(matrix.indptr, entry, side="right") - 1, matrix.indices[entry]
        raise InputError(
            f"Row {row}, column {column if names is None else repr(names[column])}: the value "
            f"{matrix.data[entry]} is not 0 or 1. Pass X > 0 for counts, and fill or drop missing values."
        )
    return matrix


def column_keys(matrix: Any, columns: Keys | None) -> Keys:
    """The given keys of the matrix's columns, or else their numbers."""
    return np.require(np.arange(matrix.shape[1]) if columns is None else columns, np.uint64, ["C", "W"])


def find(known: Keys, keys: Keys) -> Ints:
    """The place of each key among the ascending keys `known`, or their number where it is absent.

    >>> find(np.array([3, 5], np.uint64), np.array([5, 4], np.uint64)).tolist()
    [1, 2]
    """
    places = np.searchsorted(known, keys)
    places[np.append(known, np.uint64(0))[places] != keys] = len(known)
    return places


@kernel
def _row_keys(start: int, stop: int, indptr: Ints, indices: Ints, columns: Keys, keys: Keys) -> None:
    for row in range(start, stop):
        key, least = np.uint64(0), ~np.uint64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            hashed = mix(columns[np.uint64(indices[np.uint64(entry)])] + _SALT)
            key, least = key + hashed, min(least, hashed)
        # With a min-hash in the top bits, rows in order of key share columns, which so stay in the cache.
        keys[row] = key >> _MIN_HASH_BITS | least << (np.uint64(64) - _MIN_HASH_BITS)


@kernel
def _gather(start: int, stop: int, sources: Ints, old: Ints, indptr: Ints, indices: Ints) -> None:
    for row in range(start, stop):
        shift = sources[row] - indptr[row]
        for entry in range(indptr[row], indptr[row + 1]):
            indices[np.uint64(entry)] = old[np.uint64(entry + shift)]
