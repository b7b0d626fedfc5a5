"""A block of delimited text to columns of strings, each row with its true line number."""

import csv
import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

import numpy as np
import polars as pl

from astray.data.cells import LINE, Complain, shown, without_faults
from astray.readers.tabular.layout import BLANKS, SPACED_CELL, TRAILING_COMMENT, Layout

_EMPTY = r'^[\s,;|"]*$'
_IN_CACHE = 1 << 18


def count_byte(block: bytes, character: str) -> int:
    """How often an ASCII character occurs; several times faster than `bytes.count`."""
    codes, wanted = np.frombuffer(block, np.uint8), ord(character)
    return sum(
        int(np.count_nonzero(codes[at : at + _IN_CACHE] == wanted)) for at in range(0, len(codes), _IN_CACHE)
    )


def numbered_lines(block: bytes, first: int) -> pl.DataFrame:
    """The `text` and the number of each line."""
    lines = pl.read_lines(block, name="text")
    return lines.with_columns(pl.int_range(first, first + lines.height).alias(LINE))


def filled_lines(block: bytes, first: int, comment: str) -> tuple[pl.DataFrame, int]:
    """The numbered lines that are neither empty nor comments, and the number of comments."""
    lines = numbered_lines(block, first)
    comments = lines["text"].str.contains(comment)
    return lines.filter(~comments & ~lines["text"].str.contains(_EMPTY)), int(comments.sum())


def split_block(
    block: bytes, first: int, layout: Layout, places: Sequence[int], complain: Complain, *, rest: bool = False
) -> tuple[pl.DataFrame, int]:
    """The cells at `places` (named by their number; null if empty) and `LINE`; and the number of comments.

    `block` ends with a line break. With `rest`, the last column of a spaced table takes the rest of the line.
    """
    if not block.isascii():  # One spelling for accents and for spaces, however they were typed.
        block = normalize("NFC", block.decode()).replace("\xa0", " ").replace("\ufeff", "").encode()
    frame, comments = _regular(block, first, layout), 0
    if frame is None:
        if b'"' in block and layout.separator != BLANKS:
            frame, comments = _quoted(block, first, layout, complain)
        else:
            lines, comments = filled_lines(block, first, layout.comment)
            frame = _irregular(lines, layout, complain, rest)
    cells = pl.col([str(place) for place in places])
    frame = frame.select(cells, LINE)
    if any(blank in block for blank in {b" ", b"\t", b'"'} - {layout.separator.encode()}):
        frame = frame.with_columns(cells.str.strip_chars())
    if any((column == "").any() for column in frame.drop(LINE)):
        frame = frame.with_columns(pl.when(cells != "").then(cells).name.keep())
    return frame, comments


def _regular(block: bytes, first: int, layout: Layout) -> pl.DataFrame | None:
    """The rows, if every line is one, with just the right number of cells. That is the common case."""
    separator, quoted, height = layout.separator, b'"' in block, count_byte(block, "\n")
    if separator == BLANKS:
        separator = "\t" if b"\t" in block else " "
        if quoted or b"{" in block or b"#" in block or (separator == "\t" and b" " in block):
            return None
    spare = count_byte(block, separator) - (layout.width - 1) * height
    if spare < 0 or (spare and not quoted) or (quoted and f'{separator} "'.encode() in block):
        return None
    schema = {str(place): pl.String for place in range(layout.width)}
    try:
        frame = pl.read_csv(
            block, has_header=False, schema=schema, separator=separator, truncate_ragged_lines=False
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != height or not _all_rows(frame, block, layout):
        return None
    if quoted and frame[:, -1].has_nulls():  # Polars fills a short row with nulls.
        inside = frame.select(pl.sum_horizontal(pl.all().str.count_matches(separator, literal=True).sum()))
        if inside.item() != spare:
            return None
    return frame.with_columns(pl.int_range(first, first + height).alias(LINE))


def _all_rows(frame: pl.DataFrame, block: bytes, layout: Layout) -> bool:
    """Whether no row is a comment, or empty, or has cells that a doubled blank shifted."""
    lead = frame[:, 0]
    if layout.separator == BLANKS and any(column.has_nulls() for column in frame):
        return False
    # Blanks and the marks of comments all sort before the digits, but for the code fence.
    if not lead.has_nulls() and str(lead.min()) >= "0" and b"`" not in block:
        return True
    blank = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    empty = frame.filter(lead.fill_null("") < "!").select(blank.any()).item()
    return not (empty or lead.str.contains(layout.comment).any())


def _irregular(lines: pl.DataFrame, layout: Layout, complain: Complain, rest: bool) -> pl.DataFrame:
    text, width = lines["text"], layout.width
    if layout.separator != BLANKS:
        cells = text.str.split(layout.separator)
    else:
        cells = text.str.replace(TRAILING_COMMENT, "").str.extract_all(SPACED_CELL)
        cells = cells.list.eval(pl.element().str.strip_chars('"'))
    columns = {str(place): cells.list.get(place, null_on_oob=True) for place in range(width)}
    sizes, beyond = cells.list.len(), cells.list.slice(width).list.join("").str.strip_chars()
    wrong = (sizes < width) | (beyond != "")
    if rest and layout.separator == BLANKS:
        columns[str(width - 1)], wrong = cells.list.slice(width - 1).list.join(" "), sizes < width - 1
    frame = pl.DataFrame(columns).with_columns(lines[LINE])
    return without_faults(frame, [(wrong, text, _wrong_width(width))], complain)


def _wrong_width(width: int) -> str:
    return f'the row "{{}}" does not have the table\'s {width} column{"s" * (width != 1)}'


def _quoted(block: bytes, first: int, layout: Layout, complain: Complain) -> tuple[pl.DataFrame, int]:
    lines = block.decode().split("\n")[:-1]
    comments, width, rows = 0, layout.width, []
    for start, cells, fault in _records(lines, layout):
        if cells is None and not fault:
            comments += 1
        elif cells is None:
            complain(first + start, fault, 1)
        elif len(cells) >= width and not "".join(cells[width:]).strip():
            rows.append([*cells[:width], first + start])
        else:
            complain(first + start, _wrong_width(width).format(shown(lines[start])), 1)
    schema = {str(place): pl.String() for place in range(width)} | {LINE: pl.Int64()}
    return pl.DataFrame(rows, schema=schema, orient="row"), comments


def _records(lines: list[str], layout: Layout) -> Iterator[tuple[int, list[str] | None, str]]:
    """Each record's first line and cells; no cells for a comment, nor for a fault, which is named."""
    at, comment = 0, re.compile(layout.comment)
    while at < len(lines):
        start, at = at, at + 1
        if comment.match(lines[start]):
            yield start, None, ""
            continue
        # Strict parsing tells a cell that spans lines from a quote that was never closed.
        spans = lines[start].count('"') % 2 == 1
        following = (lines[place] + "\n" for place in range(start, min(start + 100, len(lines))))
        reader = csv.reader(following, delimiter=layout.separator, skipinitialspace=True, strict=spans)
        try:
            cells = next(reader)
        except csv.Error:
            yield start, None, "a quote is never closed, or a cell is too long"
            continue
        at = start + reader.line_num
        if "".join(cells).strip():
            yield start, cells, ""
