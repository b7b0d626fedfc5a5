"""An adjacency matrix as delimited text, with labels on both sides, on top only, or none."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import polars as pl
import scipy

from astray.data.cells import NumberColumn, shown
from astray.data.graph import Graph
from astray.errors import InputError
from astray.readers.input import HEAD, Input
from astray.readers.ledger import Ledger
from astray.readers.networks.edge_columns import is_edge_header
from astray.readers.networks.foreign import check_square, matrix_graph, read_as
from astray.readers.options import ReadOptions
from astray.readers.tabular.layout import BLANKS, NUMBER, is_comment, split_line

_SEPARATORS = ("\t", ";", ",", BLANKS)
_SAMPLE_ROWS = 12
# The start of a file that is searched for its first rows.
_LONGEST_START = 1 << 23
# No edge list has this many columns of numbers.
_WIDE = 9
_WORDS = {"": "0", "false": "0", "true": "1", "-": "0"}
_BLOCK = 1 << 22


@dataclass(frozen=True)
class _Shape:
    separator: str
    width: int
    """The number of nodes."""
    names: Sequence[str] | None
    labelled_rows: bool
    titles: int = 0
    """Lines above the header that are neither empty nor comments."""


def is_adjacency_table(item: Input, head: str) -> bool:
    """Whether the first rows are plainly those of a matrix, and not of an edge list."""
    return _shape(item, head, named=False) is not None


def read_adjacency_table(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """The graph of a matrix. Labelled rows may come in any order, and an empty cell is 0."""
    head = item.head()
    if not (shape := _shape(item, head, named=False) or _shape(item, head, named=True)):
        raise InputError(
            f"{item.name} is not an adjacency matrix: its rows and columns must name the same nodes."
        )
    places = {name: place for place, name in enumerate(shape.names or ())}
    numbers, order, parts = NumberColumn(), list[int](), []
    for rows in _rows(item, shape, ledger):
        for line, label, _ in rows:
            if shape.labelled_rows and label not in places:
                raise InputError(
                    f'{item.name}, line {line}: "{shown(label)}" has no column, or has two rows.'
                )
            order.append(places.pop(label) if shape.labelled_rows else len(order))
        parts.append(_weights(rows, order[-len(rows) :], shape, numbers, item, ledger))
    check_square((len(order), shape.width), item)
    with read_as("a matrix", item):
        return matrix_graph(
            scipy.sparse.vstack(parts, "csr")[np.argsort(order)], shape.names, options, ledger
        )


def _is_row(line: str) -> bool:
    return bool(line.strip(" \t,;")) and not is_comment(line)


def _shape(item: Input, head: str, *, named: bool) -> _Shape | None:
    """How the matrix is laid out. Where the format is `named`, it need not be told from an edge list."""
    whole = len(item.start()) < HEAD
    if not whole and head.count("\n") < 3 and max(map(head.count, _SEPARATORS)) > 100 and '":' not in head:
        start = item.start(_LONGEST_START)
        head, whole = start.decode("utf-8-sig", "replace").replace("\r", "\n"), len(start) < _LONGEST_START
    lines = list(filter(_is_row, head.split("\n")[: None if whole else -1]))
    for separator in _SEPARATORS if len(lines) > 1 else ():
        try:
            sample = [split_line(line, separator) for line in lines[:_SAMPLE_ROWS]]
        except csv.Error:
            continue
        titles = len(list(takewhile(lambda row: not any(row[1:]), sample[: min(3, len(sample) - 2)])))
        first, *rows = sample[titles:]
        if not first[-1] and not any(row[-1] for row in rows):  # Every line ends with the separator.
            first, *rows = (row[:-1] for row in sample[titles:])
        width, height = len(rows[0]), len(lines) - titles if whole else None
        if width < 2 or len(first) not in (width, width - 1) or not all(rows) or not _mostly_numbers(rows):
            continue
        if shape := _labelled(separator, first, rows, height, named):
            return replace(shape, titles=titles)
        if (
            len(first) == width
            and not titles
            and (shape := _unlabelled(separator, first, rows, height, named))
        ):
            return shape
    return None


def _labelled(
    separator: str, first: list[str], rows: list[list[str]], height: int | None, named: bool
) -> _Shape | None:
    """The shape of a matrix with a label before each row. `height` counts the lines, where that is known."""
    width, labels = len(rows[0]) - 1, {row[0] for row in rows}
    corner, names = first[:-width], first[-width:]
    if width < 2 or (corner and NUMBER.fullmatch(corner[0]) and not named):
        return None
    if not labels & set(names):  # R puts an X before a column's name that starts with a digit.
        names = [re.sub(r"^X(?=\d)", "", name) for name in names]
    matching = len(labels) == len(rows) and labels <= set(names)
    # This is no edge list either, so it is better refused as a matrix whose labels do not match.
    square = corner == [""] and (width >= _WIDE or height == width + 1) and not is_edge_header(names)
    return _Shape(separator, width, names, True) if matching or square else None


def _mostly_numbers(rows: Sequence[Sequence[str]]) -> bool:
    cells = [cell for row in rows for cell in row[1:50]]
    return 4 * sum(bool(NUMBER.fullmatch(cell)) or cell.lower() in _WORDS for cell in cells) >= 3 * len(cells)


def _unlabelled(
    separator: str, first: list[str], rows: list[list[str]], height: int | None, named: bool
) -> _Shape | None:
    """The shape of a matrix whose rows have no labels. `height` counts the lines, where that is known."""
    width = len(first)
    if not all(NUMBER.fullmatch(row[0]) for row in rows):
        return None
    worded = not all(map(NUMBER.fullmatch, first))
    counts = first in ([str(n + start) for n in range(width)] for start in (0, 1))
    headed = worded or (counts if height is None else height == width + 1 and (counts or named))
    rows = rows if headed else [first, *rows]
    if height is None:
        plain = width >= 50
    elif plain := height - headed == width and all(len(row) == width for row in rows):
        plain = width >= _WIDE or (width > 2 and _is_simple(rows))
    return _Shape(separator, width, first if headed else None, False) if plain or named else None


def _is_simple(rows: list[list[str]]) -> bool:
    """Whether a small square is symmetric, with a diagonal of zeros."""
    mirrored = rows == [list(column) for column in zip(*rows, strict=True)]
    return mirrored and not any(row[i].lower().partition("e")[0].strip("0.,") for i, row in enumerate(rows))


def _rows(item: Input, shape: _Shape, ledger: Ledger) -> Iterator[list[tuple[int, str, str]]]:
    """Blocks of rows, each with its line, its label, and its other cells on a line each."""
    done, above, separator = 0, shape.titles + (shape.names is not None), shape.separator
    ledger.pass_over("lines above the table", shape.titles)
    for block in item.blocks(ledger, _BLOCK):
        lines, rows = block.decode().removesuffix("\n").split("\n"), []
        for number, line in enumerate(lines, done + 1):
            if not _is_row(line):
                continue
            if above:
                above -= 1
                continue
            if separator == BLANKS or '"' in line:
                with read_as("a matrix", item):
                    text = "\n".join(split_line(line, separator))
            else:
                text = line.replace(separator, "\n")
            label, _, cells = text.partition("\n") if shape.labelled_rows else ("", "", text)
            count = cells.count("\n") + 1
            if count == shape.width + 1 and cells.rstrip(" ").endswith("\n"):
                cells = cells.rstrip(" ")[:-1]
            elif count != shape.width:
                raise InputError(
                    f"{item.name}, line {number}: the row has {count:,} cells, not {shape.width:,}."
                )
            rows.append((number, label.strip(), cells))
        done += len(lines)
        if rows:
            yield rows


def _weights(
    rows: list[tuple[int, str, str]],
    own: list[int],
    shape: _Shape,
    numbers: NumberColumn,
    item: Input,
    ledger: Ledger,
) -> scipy.sparse.csr_array[np.float64]:
    cells = pl.read_lines("".join(f"{text}\n" for *_, text in rows).encode()).to_series()
    places = (cells != "0").arg_true()
    cells = cells.gather(places).str.strip_chars()
    row, column = np.divmod(places.to_numpy(), shape.width)
    weights = cells.cast(pl.Float64, strict=False)
    if weights.has_nulls() or numbers.decimal or not weights.is_finite().all():
        weights = numbers.read(cells.str.to_lowercase().replace(_WORDS))
        # The diagonal does not count, and is often marked NA.
        unread = ~weights.is_finite().fill_null(False).to_numpy()
        weights = weights.scatter(np.flatnonzero(unread & (column == np.array(own)[row])), 0.0)
    if len(wrong := (~weights.is_finite().fill_null(False)).arg_true()):
        place = f"line {rows[row[wrong[0]]][0]}, column {column[wrong[0]] + 1 + shape.labelled_rows}"
        ledger.bad(item.name, place, f'the weight "{shown(cells[wrong[0]])}" is not a number', len(wrong))
        weights = weights.scatter(wrong, 0.0)
    matrix = scipy.sparse.csr_array((weights.to_numpy(), (row, column)), shape=(len(rows), shape.width))
    matrix.eliminate_zeros()
    return matrix
