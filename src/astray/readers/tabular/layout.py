"""How a table is laid out in text: its separator, its header, and what stands above its first row."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from astray.data.cells import plain_word

BLANKS = " "
"""As a separator: any run of spaces and tabs."""
WHOLE_LINE = "\x1f"
"""The separator of a table with one column."""
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", BLANKS: "spaces"}
COMMENT = r"^\s*(?:#|%(?:[^2]|2[^0Aa5]|$)|//\s|```)"
# Between blanks, a cell is quoted text, networkx's attributes, a date with its clock time, or a word.
SPACED_CELL = (
    r'"[^"]*"|\{[^{}]*\}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4} \d\d?:\d\d\S*(?: (?:[AP]M|UTC|[+-]\d{4})\b)?|\S+'
)
TRAILING_COMMENT = r"\s#(?:\s.*)?$"
SAMPLE_ROWS = 60
LONGEST_TITLE = 30

NUMBER = re.compile(r"[+-]?(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?")
DATE = re.compile(
    r"(?i)(?:[a-z]{3,9},? )?(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}"
    r"|\d{8}T\d{4,6}|\d\d?[ /-][a-z]{3,9}[ /-]\d{2,4}"
    r"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])$|[a-z]{3,9} +\d\d?,? (?:\d{4}|\d\d:\d\d))(?:[-tz_ :,].*)?"
)
_ADDRESS = re.compile(r"(?i)[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}|as\d+")
_SPACED_CELL, _TRAILING_COMMENT = re.compile(SPACED_CELL), re.compile(TRAILING_COMMENT)
_SPACED_COMMENT = COMMENT.replace("#", r"#(?:\s|$)")
_HASHTAGS = re.compile(r'"?#?\w+"?[,;\t ]"?#[^\W\d]\w*"?(?:[,;\t ]|$)')
_STARTS_AS_ROW = re.compile(r"\s*[0-9.]+[,;\t ]+[0-9.]+(?:[,;\t ]|$)")
_NUMBERED = re.compile(r"([A-Za-z_-]+)[0-9]+|([A-Za-z]+[_-]|[a-z]+)[A-Z]|[A-Za-z]")
_UNIT = re.compile(r"(?i)[-:=]*|\(.*\)|\[[^\]\s,]*\]|ms|sec|seconds|utc|bytes|%")
_GAPS = ("", "na", "n/a", "nan", "null", "none", "inf", "-", "#n/a", "#div/0!", "#value!")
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
    comment: str = COMMENT

    @property
    def filled_width(self) -> int:
        """The width less the empty columns that separators at the end of each row make."""
        filled = (place + 1 for place in reversed(range(self.width)) if any(row[place] for row in self.rows))
        return next(filled, self.width)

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
    if '"' in line:
        with suppress(csv.Error):  # A cell is too long.
            return [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
    return [cell.strip() for cell in line.split(separator)]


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
    return bool(re.match(COMMENT, line))


def comment_pattern(lines: Sequence[Line]) -> str:
    """What a comment starts with. Where hashtags are labels, that takes a space after the `#`."""
    return _SPACED_COMMENT if any(_HASHTAGS.match(line) for _, line in lines[:SAMPLE_ROWS]) else COMMENT


def find_layout(lines: Sequence[Line], is_header: IsHeader, width: int = 0) -> Layout:
    """The layout of a file with these first lines. `width` is the number of columns, where it is known.

    >>> layout = find_layout(list(enumerate(["Links", "From;To", "a;b"], 1)), lambda names: "To" in names)
    >>> layout.separator, layout.header, layout.skip
    (';', ('From', 'To'), 2)
    """
    separators, comment = list(SEPARATORS), comment_pattern(lines)
    if lines and (stated := _EXCEL_SEPARATOR.fullmatch(lines[0][1])) and stated[1] in SEPARATORS:
        separators, lines = [stated[1]], lines[1:]
    if not (data := _data(lines)):
        return Layout(BLANKS, 0, None, lines[-1][0] if lines else 0, ())
    layout = headed_layout(lines, is_header, separators)
    layout = layout or _bare_layout(data, [WHOLE_LINE] if width == 1 else separators)
    above = [line for number, line in lines if number < data[0][0]]
    for separator in [layout.separator, *separators] if above and not layout.header else []:
        names = split_line(above[-1].lstrip("#%/ \t"), separator)
        if len(names) == layout.width and is_header(names):
            return replace(layout, header=tuple(names), comment=comment)
    return replace(layout, comment=comment)


def headed_layout(
    lines: Sequence[Line], is_header: IsHeader, separators: Sequence[str] = tuple(SEPARATORS)
) -> Layout | None:
    """The layout of a table whose header `is_header` knows, or None."""
    data, found = _data(lines), []
    for titles, (_, line) in enumerate(data[:LONGEST_TITLE]):
        for separator in [each for each in separators if each in line.strip()] or [WHOLE_LINE]:
            names = split_line(line, separator)
            if is_header(names) and not any(map(NUMBER.fullmatch, names[:2])):
                layout = _below_header(data, titles, separator, names)
                found += [] if _is_one_of_the_rows(names, data, separator) else [layout]
        # A title may hold the very words of a header, but rows of its width do not follow it.
        if any(layout.regular >= 0.5 for layout in found) or _STARTS_AS_ROW.match(line):
            break
    return max(found, key=lambda layout: (layout.regular, -layout.titles), default=None)


def _data(lines: Sequence[Line]) -> list[Line]:
    comment = re.compile(comment_pattern(lines))
    return list(islice((line for line in lines if not comment.match(line[1])), SAMPLE_ROWS))


def _is_one_of_the_rows(names: Sequence[str], data: Sequence[Line], separator: str) -> bool:
    """`node1 node2` heads a table of numbers, but is a row among `node2 node7`; so is `u v` among `a b`."""
    rows = (split_line(line, separator) for _, line in data)
    shapes = {_shape(cell) for row in rows if row != names for cell in row} - {None}
    return len(names) > 1 and all(_shape(name) in shapes for name in names[:2])


def _shape(cell: str) -> str | None:
    found = _NUMBERED.fullmatch(cell)
    return found[1] or found[2] or "" if found else None


def _below_header(data: Sequence[Line], titles: int, separator: str, names: Sequence[str]) -> Layout:
    below = data[titles + 1 :]
    units = bool(below) and all(map(_UNIT.fullmatch, split_line(below[0][1], separator)))
    skip = data[titles + units][0]
    return _layout(below[units:], separator, len(names), tuple(names), skip, titles + units)


def _layout(
    data: Sequence[Line], separator: str, width: int, header: tuple[str, ...] | None, skip: int, titles: int
) -> Layout:
    split = (split_line(line, separator) for _, line in data)
    rows = tuple(tuple(cells[:width]) for cells in split if len(cells) >= width and not any(cells[width:]))
    return Layout(separator, width, header, skip, rows, len(rows) / len(data) if data else 1.0, titles)


def _bare_layout(data: Sequence[Line], separators: Sequence[str]) -> Layout:
    """The layout of a table with no header, or with one of names that we do not know."""
    separator, width = _separator([line for _, line in data], separators)
    rows = [split_line(line, separator) for _, line in data]
    titles = 0
    while titles < min(LONGEST_TITLE, len(rows) // 2) and _is_title(rows[titles], width, rows[-1]):
        titles += 1
    below = [row for row in rows[titles + 1 :] if len(row) == width and not all(map(_UNIT.fullmatch, row))]
    if len(rows[titles]) == width and _is_unknown_header(rows[titles], below):
        return _below_header(data, titles, separator, rows[titles])
    return _layout(data[titles:], separator, width, None, data[titles][0] - 1, titles)


def _separator(lines: Sequence[str], separators: Sequence[str]) -> tuple[str, int]:
    """The separator that gives the most lines one width, and that width."""
    if BLANKS in separators and all(line.endswith("}") and " {" in line for line in lines):
        separators = [BLANKS]  # As networkx writes edges, with commas among their attributes.
    fits = {separator: _fit(lines, separator) for separator in separators}
    best = max(fits, key=lambda separator: (fits[separator][0] > 0, separator != BLANKS, fits[separator][0]))
    if best != BLANKS and BLANKS in fits and _blanks_win(lines, best, fits[BLANKS][0] - fits[best][0]):
        best = BLANKS
    return (best, fits[best][1]) if fits[best][0] else (WHOLE_LINE, 1)


def _fit(lines: Sequence[str], separator: str) -> tuple[int, int]:
    widths = Counter(len(split_line(line, separator)) for line in lines)
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))


def _blanks_win(lines: Sequence[str], separator: str, lead: int) -> bool:
    """They do for `1 2<TAB>3`, `1<TAB><TAB>2` and `a b 0,5`; not for `Site 1,Site 2` or for a title."""
    last = lines[len(lines) // 2 :]
    if lead < 0 or not all(separator in line for line in last):
        return lead > 0
    rows = [split_line(line, BLANKS) for line in last]
    if separator == ",":
        return all(len(row) > 2 and "," not in row[0] + row[1] and is_value(row[2]) for row in rows)
    numbers = all(is_value(cell) for row in rows for cell in row) and all(len(row) > 1 for row in rows)
    padded = any("\t\t" in line for line in last) and len({len(row) for row in rows}) == 1
    return separator == "\t" and (
        numbers or padded or (lead > 0 and all(" " not in line for line in lines[:1]))
    )


def _is_title(cells: Sequence[str], width: int, row: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    if any(map(is_value, filled[:1])):
        return False
    if any(map(is_value, row)):
        return len(cells) != width or len(filled) == 1 < width
    return len(filled) == 1 < width and " " in filled[0]


def _is_unknown_header(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    recurs = any(cell in names[:2] for row in rows for cell in row if cell)
    if not rows or recurs or any(map(is_value, names)):
        return False
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        if name.lower() not in _GAPS and 4 * sum(map(is_value, column)) > 3 * len(column):
            return True
    # `gene_a, gene_b` heads a table of genes, where `r1, r2` is a row among `r3, r4`.
    first, second = map(plain_word, [*names, ""][:2])
    paired = len(first) > 3 and first[:-1] == second[:-1] and first[-1] + second[-1:] in ("12", "ab", "01")
    return paired and not any(plain_word(cell).startswith(first[:-1]) for row in rows for cell in row)
