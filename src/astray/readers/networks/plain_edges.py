"""The commonest edge list, two whole numbers a line, read in one compiled pass."""

import re

import numpy as np
import polars as pl

from astray.arrays import Array, Ints
from astray.data.graph import Graph
from astray.data.keys import number_keys
from astray.kernels import kernel

_HEADER = rb"(?i:(?:source[ \t,]target|from[ \t,]to|src[ \t,]dst)\r?\n)?"
_START = re.compile(rb"(?:#[^\n]*\n)*+" + _HEADER + rb"(?=(?:[0-9]+[ \t,][0-9]+\r?\n){3})")
# Comments that name the columns in another order, or as routes, need the general reader.
_ODD_COMMENT = re.compile(rb"(?im)^#\W*(?:target|to|dst|dest|tonodeid|time|hops)\b[^\n]*\n\Z")
_MOST_DIGITS = 9
# Past this many edges, counting sorts miss the cache, and lose to NumPy's sort.
_FITS_CACHE = 500_000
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

    >>> [side.tolist() for side in plain_pairs(b"# links\\nFrom To\\n1 2\\n2 30\\n0 1\\n4 1")]
    [[1, 2, 0, 4], [2, 30, 1, 1]]
    """
    if (start := first_row(content)) is None:
        return None
    text = np.frombuffer(content if content.endswith(b"\n") else content + b"\n", np.uint8)[start:]
    # A row takes four bytes or more; memory that is never written costs nothing.
    sources, targets = np.empty((2, len(text) // 4 + 1), np.int32)
    rows = _parse(text, sources, targets)
    return None if rows < 0 else (sources[:rows], targets[:rows])


@kernel
def _number_nodes(sources: Ints, targets: Ints, codes: Ints, numbers: Ints) -> int:
    """Replace each end by its rank among the node numbers, list those, and count them."""
    for i in range(len(sources)):
        codes[np.uint32(sources[i])] = codes[np.uint32(targets[i])] = 1
    nodes = 0
    for number in range(len(codes)):
        used = codes[number]
        codes[number], numbers[nodes] = nodes, number
        nodes += used
    for i in range(len(sources)):
        sources[i], targets[i] = codes[np.uint32(sources[i])], codes[np.uint32(targets[i])]
    return nodes


@kernel
def _sort_links(sources: Ints, targets: Ints, indptr: Ints, ends: Ints, found: Ints, indices: Ints) -> None:
    """Sorted CSR rows without repeats or loops, by two counting sorts. `indptr` starts as zeros."""
    for i in range(len(sources)):
        indptr[np.uint32(sources[i] + 1)] += 1
        indptr[np.uint32(targets[i] + 1)] += 1
    for node in range(len(ends)):
        ends[node] = indptr[node]
        indptr[node + 1] += indptr[node]
    for i in range(len(sources)):
        one, other = np.uint32(sources[i]), np.uint32(targets[i])
        found[np.uint64(ends[one])] = other
        ends[one] += 1
        found[np.uint64(ends[other])] = one
        ends[other] += 1
    for node in range(len(ends)):
        ends[node] = indptr[node]
    for node in range(len(ends)):
        for at in range(indptr[node], indptr[node + 1]):
            other = np.uint32(found[np.uint64(at)])
            indices[np.uint64(ends[other])] = node
            ends[other] += 1
    start, kept = 0, 0
    for node in range(len(ends)):
        previous = -1
        for at in range(start, ends[node]):
            neighbour = indices[np.uint64(at)]
            indices[np.uint64(kept)] = neighbour
            kept += (neighbour != previous) & (neighbour != node)
            previous = neighbour
        start, indptr[node + 1] = ends[node], kept


def plain_graph(sources: Ints, targets: Ints, *, directed: bool, signed: bool) -> Graph:
    """`Graph.from_edges` for `plain_pairs`, which it overwrites.

    A small graph is built without the interpreter lock, so that a series can be read beside its analysis.
    """
    highest = int(max(sources.max(), targets.max()))
    if directed or len(sources) > _FITS_CACHE or highest > 32 * len(sources) + 100_000:
        return Graph.from_edges(sources, targets, directed=directed, signed=signed)
    numbers, found, indices = np.empty((3, 2 * len(sources) + 1), np.int32)
    nodes = _number_nodes(sources, targets, np.zeros(highest + 1, np.int32), numbers)
    indptr = np.zeros(nodes + 1, np.int64)
    _sort_links(sources, targets, indptr, np.empty(nodes, np.int64), found, indices)
    labels = pl.Series("label", numbers[:nodes]).cast(pl.String)
    graph = Graph(indptr, indices[: indptr[-1]].copy(), np.ones(indptr[-1]), labels, signed=signed)
    return graph.knowing(keys=number_keys(numbers[:nodes]), degrees=np.diff(indptr).astype(np.float64))
