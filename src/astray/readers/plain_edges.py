"""The commonest edge list, two whole numbers a line, read in one compiled pass."""

import re

import numpy as np

from astray.arrays import Array, Ints
from astray.kernels import kernel

_START = re.compile(rb"(?:#[^\n]*\n)*+(?=(?:[0-9]+[ \t,][0-9]+\r?\n){3})")
# Comments that name the columns in another order, or as routes, need the general reader.
_ODD_COMMENT = re.compile(rb"(?im)^#\W*(?:target|to|dst|dest|tonodeid|time|hops)\b[^\n]*\n\Z")
_MOST_DIGITS = 9
_ZERO, _SPACE, _TAB, _COMMA, _RETURN, _NEWLINE = b"0 \t,\r\n"


def first_row(start: bytes) -> int | None:
    """Where the rows begin, if a file starts as a plain edge list does."""
    found = _START.match(start)
    return found.end() if found and not _ODD_COMMENT.search(found[0]) else None


@kernel
def _parse(text: Array, sources: Ints, targets: Ints) -> int:
    """The number of rows, or -1 at anything but plain pairs. `text` ends with a line break."""
    one = np.uint64(1)
    at, rows = np.uint64(0), 0
    while at < np.uint64(len(text)):
        for side in range(2):
            start, value = at, 0
            while np.uint64(text[at] - _ZERO) < np.uint64(10):
                value = 10 * value + (text[at] - _ZERO)
                at += one
            digits, after = np.int64(at - start), text[at]
            if digits == 0 or digits > _MOST_DIGITS or (digits > 1 and text[start] == _ZERO):
                return -1
            if side == 0:
                sources[rows] = value
                if after != _TAB and after != _SPACE and after != _COMMA:
                    return -1
            else:
                targets[rows] = value
                if after == _RETURN:
                    at += one
                if text[at] != _NEWLINE:
                    return -1
            at += one
        rows += 1
    return rows


def plain_pairs(content: bytes) -> tuple[Ints, Ints] | None:
    """The two columns, or None if the file holds anything else, such as the label 007.

    >>> [side.tolist() for side in plain_pairs(b"# links\\n1 2\\n2 30\\n0 1\\n4 1")]
    [[1, 2, 0, 4], [2, 30, 1, 1]]
    """
    if (start := first_row(content)) is None:
        return None
    text = np.frombuffer(content if content.endswith(b"\n") else content + b"\n", np.uint8)[start:]
    # A row takes four bytes or more; memory that is never written costs nothing.
    sources, targets = np.empty((2, len(text) // 4 + 1), np.int32)
    rows = _parse(text, sources, targets)
    return None if rows < 0 else (sources[:rows], targets[:rows])
