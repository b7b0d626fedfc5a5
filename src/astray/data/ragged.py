"""Rows of unequal length that lie end to end, as in a CSR matrix."""

import numpy as np

from astray.arrays import Ints


def spread(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """For each entry of these rows: which of `rows` it belongs to, and its place among all entries.

    >>> [part.tolist() for part in spread(np.array([0, 2, 2, 3]), np.array([2, 1, 0]))]
    [[0, 2, 2], [2, 0, 1]]
    """
    lengths = indptr[rows + 1] - indptr[rows]
    owners = np.repeat(np.arange(len(rows)), lengths)
    return owners, np.arange(len(owners)) + (indptr[rows] - np.cumsum(lengths) + lengths)[owners]
