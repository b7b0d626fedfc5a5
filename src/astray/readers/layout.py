"""How a table is laid out in text: its separator, its header, and what stands above its first row."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from astray.data.cells import plain_word

BLANKS = " "
"""As a separator: any run of spaces and tabs."""
WHOLE_LINE = "\x1f"
"""The separator of a table with one column."""
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", BLANKS: "spaces"}
COMMENT = r"^\s*(?:#|%(?:[^2]|2[^0Aa5]|$)|//\s|```)"
# Between blanks, a cell is quoted text, networkx's attributes, a date with its clock time, or a word.
SPACED_CELL = r'"[^"]*"|\{.*\}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4} \d\d?:\d\d\S*(?: (?:[AP]M|UTC|[+-]\d{4})\b)?|\S+'
TRAILING_COMMENT = r"\s#(?:\s.*)?$"
SAMPLE_ROWS = 60
LONGEST_TITLE = 30

NUMBER = re.compile(r"[+-]?(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?")
DATE = re.compile(
    r"(?i)(?:[a-z]{3,9},? )?(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}"
    r"|\d{8}T\d{4,6}|\d\d?[ /-][a-z]{3,9}[ /-]\d{2,4}"
    r"|[a-z]{3,9} +\d\d?,? (?:\d{4}|\d\d:\d\d))(?:[-tz_ :,].*)?"
)
_ADDRESS = re.compile(r"(?i)[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}|as\d+")
_COMMENT, _SPACED_CELL, _TRAILING_COMMENT = map(re.compile, (COMMENT, SPACED_CELL, TRAILING_COMMENT))
_FILLED = re.compile(r'[^\s,;|"]')
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*')

IsHeader = Callable[[Sequence[str]], bool]
Line = tuple[int, str]


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: tuple[str, ...] | None
    skip: int
    """The number of lines above the first row."""
    rows: tuple[tuple[str, ...], ...]
    """Those of the first rows that have the right width."""
    regular: float = 1.0
    """Their share of the first rows."""
    titles: int = 0
    """The lines passed over that are neither comments nor the header."""

    def column(self, place: int) -> list[str]:
        """The first cells of a column, less the empty ones."""
        return [row[place] for row in self.rows if row[place]]


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells.

    >>> split_line('a, "b,c" ', ","), split_line(' a \\t"b c" # note', BLANKS)
    (['a', 'b,c'], ['a', 'b c'])
    """
    if separator == BLANKS:
        return [cell.strip('"') for cell in _SPACED_CELL.findall(_TRAILING_COMMENT.sub("", line))]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or an address, which no column is named."""
    return any(pattern.fullmatch(cell) for pattern in (NUMBER, DATE, _ADDRESS))


def first_lines(head: str, whole: bool) -> list[Line]:
    """The numbered lines of a file's start that hold anything. Unless `whole`, its last line is cut."""
    lines = head.split("\n")
    lines = lines if whole or len(lines) == 1 else lines[:-1]
    return [(number, line) for number, line in enumerate(lines, 1) if _FILLED.search(line)]


def is_comment(line: str) -> bool:
    """Whether a line is a comment."""
    return bool(_COMMENT.match(line))


def find_layout(lines: Sequence[Line], is_header: IsHeader, width: int = 0) -> Layout:
    """The layout of a file with these first lines. `width` is the number of columns, where it is known.

    >>> layout = find_layout(list(enumerate(["Links", "From;To", "a;b"], 1)), lambda names: "To" in names)
    >>> layout.separator, layout.header, layout.skip
    (';', ('From', 'To'), 2)
    """
    separators = list(SEPARATORS)
    if lines and (stated := _EXCEL_SEPARATOR.fullmatch(lines[0][1])) and stated[1] in SEPARATORS:
        separators, lines = [stated[1]], lines[1:]
    data = list(islice((line for line in lines if not is_comment(line[1])), SAMPLE_ROWS))
    if not data:
        return Layout(BLANKS, 0, None, lines[-1][0] if lines else 0, ())
    if layout := headed_layout(lines, is_header, separators):
        return layout
    layout = _bare_layout(data, [WHOLE_LINE] if width == 1 else separators)
    above = [line for number, line in lines if number < data[0][0]]
    for separator in [layout.separator, *separators] if above and not layout.header else []:
        names = split_line(above[-1].lstrip("#%/ \t"), separator)
        if len(names) == layout.width and is_header(names):
            return _layout(data, layout.separator, layout.width, names, layout.skip)
    return layout


def headed_layout(
    lines: Sequence[Line], is_header: IsHeader, separators: Sequence[str] = tuple(SEPARATORS)
) -> Layout | None:
    """The layout of a table whose header `is_header` knows, or None."""
    data = list(islice((line for line in lines if not is_comment(line[1])), SAMPLE_ROWS))
    for titles, (number, line) in enumerate(data[:LONGEST_TITLE]):
        found = []
        for separator in [each for each in separators if each in line.strip()] or [WHOLE_LINE]:
            names = split_line(line, separator)
            if is_header(names) and not any(map(NUMBER.fullmatch, names[:2])):
                found.append(_layout(data[titles + 1 :], separator, len(names), names, number, titles))
        best = max(found, key=lambda layout: layout.regular, default=None)
        # A title may hold the very words of a header, but rows of its width do not follow it.
        if best and (best.regular >= 0.5 or not headed_layout(data[titles + 1 :], is_header, separators)):
            return best
        if not best and all(map(is_value, line.split()[:2])) and len(line.split()) > 1:
            break
    return None


def _layout(
    data: Sequence[Line], separator: str, width: int, names: Sequence[str] | None, skip: int, titles: int = 0
) -> Layout:
    split = (split_line(line, separator) for _, line in data)
    rows = tuple(tuple(cells[:width]) for cells in split if len(cells) >= width and not any(cells[width:]))
    header = None if names is None else tuple(names)
    return Layout(separator, width, header, skip, rows, len(rows) / len(data) if data else 1.0, titles)


def _bare_layout(data: Sequence[Line], separators: Sequence[str]) -> Layout:
    """The layout of a table with no header, or with one of names that we do not know."""
    separator, width = _separator([line for _, line in data], separators)
    rows = [split_line(line, separator) for _, line in data]
    titles = 0
    while titles < min(LONGEST_TITLE, len(rows) // 2) and _is_title(rows[titles], width, rows[-1]):
        titles += 1
    if len(rows[titles]) == width and _is_unknown_header(rows[titles], rows[titles + 1 :]):
        return _layout(data[titles + 1 :], separator, width, rows[titles], data[titles][0], titles)
    return _layout(data[titles:], separator, width, None, data[titles][0] - 1, titles)


def _separator(lines: Sequence[str], separators: Sequence[str]) -> tuple[str, int]:
    shapes = {}
    for separator in separators:
        if separator == BLANKS or any(separator in line.strip() for line in lines):
            widths = Counter(len(split_line(line, separator)) for line in lines if separator in line.strip())
            widths = (
                Counter(len(split_line(line, BLANKS)) for line in lines) if separator == BLANKS else widths
            )
            width = max(widths, key=lambda width: (width > 1, widths[width]))
            shapes[separator] = (widths[width] * (width > 1), width)
    best = max(shapes, key=lambda separator: shapes[separator][0], default=WHOLE_LINE)
    if best != BLANKS and shapes.get(BLANKS, (-1, 0))[0] >= shapes.get(best, (0, 1))[0]:
        # Both fit: blanks win for `1 2<TAB>3`, `1<TAB><TAB>2` and `a b 0,5`, not for `Site 1,Site 2`.
        rows = [split_line(line, BLANKS) for line in lines[-10:]]
        cells = [cell for row in rows for cell in (row if best == "\t" else row[:2])]
        decimals = best == "," and all(len(row) > 2 and "," not in row[0] + row[1] for row in rows)
        if (decimals and all(is_value(row[2]) for row in rows)) or (
            best == "\t" and all(map(is_value, cells))
        ):
            best = BLANKS
    return best, shapes.get(best, (0, 1))[1]


def _is_title(cells: Sequence[str], width: int, row: Sequence[str]) -> bool:
    filled = sum(map(bool, cells))
    odd = len(cells) != width or filled == 1 < width
    return odd and not any(map(is_value, cells[:1])) and any(map(is_value, row))


def _is_unknown_header(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    rows = [row for row in rows if len(row) == len(names)]
    if (
        not rows
        or any(map(is_value, names))
        or any(cell in names[:2] for row in rows for cell in row if cell)
    ):
        return False
    if any(all(is_value(cell) for cell in column) for column in zip(*rows, strict=True)):
        return True
    # `gene_a, gene_b` heads a table of genes, where `r1, r2` is a row among `r3, r4`.
    first, second = map(plain_word, [*names, ""][:2])
    paired = len(first) > 3 and first[:-1] == second[:-1] and first[-1] + second[-1:] in ("12", "ab", "01")
    return paired and not any(plain_word(cell).startswith(first[:-1]) for row in rows for cell in row)
