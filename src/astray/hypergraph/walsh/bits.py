"""Rows packed in integers, column j in bit j, and the Walsh-Hadamard transform."""

from typing import Any

import numpy as np

from astray.arrays import Array, Floats, Ints, Mask
from astray.errors import LimitError
from astray.kernels import kernel

MOST_COLUMNS = 62


def check_width(width: int) -> None:
    """Refuse more columns than an integer holds."""
    if width > MOST_COLUMNS:
        raise LimitError(
            f"A Walsh density takes at most {MOST_COLUMNS} columns, and cannot prune among {width:,}. "
            "Choose some of them, or use astray.constellations, which takes any number."
        )


@kernel
def _pack(ones: Mask, rows: Ints) -> None:
    for row in range(len(rows)):
        bits = np.int64(0)
        for column in range(ones.shape[1]):
            bits |= np.int64(ones[row, column]) << column
        rows[row] = bits


def pack(ones: Mask) -> Ints:
    """Each row of a dense mask as an integer.

    >>> pack(np.array([[True, False, True]])).tolist()
    [5]
    """
    rows = np.empty(len(ones), np.int64)
    _pack(np.ascontiguousarray(ones), rows)
    return rows


@kernel
def sign(bits: int) -> float:
    """−1 to the number of ones. LLVM turns these lines into one popcount instruction."""
    word = np.uint64(bits)
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return float(1 - 2 * np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56) & np.uint64(1)))


@kernel
def transform(table: Array) -> None:
    """Replace t[s] by Σ_x t[x] (−1)^(s·x), two bits a pass. The length is a power of two."""
    size, step = np.uint64(len(table)), np.uint64(1)
    while step * np.uint64(4) <= size:
        for block in range(np.uint64(0), size, step * np.uint64(4)):
            for i in range(np.uint64(block), np.uint64(block) + step):
                j, k, m = i + step, i + step + step, i + step + step + step
                a, b, c, d = (
                    table[i] + table[j],
                    table[i] - table[j],
                    table[k] + table[m],
                    table[k] - table[m],
                )
                table[i], table[j], table[k], table[m] = a + c, b + d, a - c, b - d
        step *= np.uint64(4)
    if step < size:
        for i in range(step):
            table[i], table[i + step] = table[i] + table[i + step], table[i] - table[i + step]


def transform_steps(bits: Any) -> Any:
    """What a transform costs, where a step is one addition at a scattered place."""
    return 2.0**bits * (1 + bits / 3)


def signs(bits: Ints) -> Floats:
    """`sign` of each."""
    return 1.0 - 2.0 * (np.bitwise_count(bits) & 1)
