"""The cells of a table as people fill them: names of columns, numbers, labels, and rows that are wrong."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

LINE = "line"
"""The column that numbers a frame's rows as its user would."""
Complain = Callable[[int, str, int], None]
"""Takes the number of the first wrong row, the cause, and how many rows are wrong so. It may raise."""

_SHOWN = 60
_POINT_STYLE = r"^[+-]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?$"
_COMMA_STYLE = r"^[+-]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][+-]?\d+)?$"


def plain_word(name: str) -> str:
    """A column's name without case, punctuation or unit.

    >>> plain_word(" Time_Stamp (UTC) ")
    'timestamp'
    """
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.casefold()[:200])


def find_roles(names: Iterable[str], synonyms: Mapping[str, str]) -> dict[str, int]:
    """The position of each role among these column names. Of a role's synonyms, the earliest wins.

    >>> find_roles(["Path", "date", "Time"], {"time": "time date", "hops": "hops path", "rtt": "rtt"})
    {'time': 2, 'hops': 0}
    """
    places = {plain_word(name): place for place, name in reversed(list(enumerate(names)))}
    found = {role: [places[w] for w in words.split() if w in places] for role, words in synonyms.items()}
    return {role: matches[0] for role, matches in found.items() if matches}


def as_text(values: pl.Series) -> pl.Series:
    """Labels of any type as strings. Whole floats lose their point, as a null makes floats of integers."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
        whole = values.cast(pl.Int64, strict=False)
        values = whole if whole.eq_missing(values).all() else values
    return values.cast(pl.String)


@dataclass
class NumberColumn:
    """Reads one column of numbers, a piece at a time, with a decimal point or comma as the column shows.

    >>> NumberColumn().read(pl.Series(["1.234,5", "2.000", "x"])).to_list()
    [1234.5, 2000.0, None]
    """

    decimal: str | None = None

    def read(self, values: pl.Series) -> pl.Series:
        """The numbers; null for other text, and for `1,234` while nothing shows what the comma means."""
        numbers = values.cast(pl.Float64, strict=False)
        if numbers.null_count() == values.null_count() and self.decimal != ",":
            return numbers
        text = values.cast(pl.String).str.normalize("NFKC").str.replace("−", "-", literal=True)
        text = text.str.replace_all(r"(\d)[ '’](\d{3})", "$1$2").str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
        pointed, commaed = text.str.contains(_POINT_STYLE), text.str.contains(_COMMA_STYLE)
        if self.decimal is None and text.str.contains(",", literal=True).any():
            lead = commaed.sum() - pointed.sum()
            self.decimal = "," if lead > 0 else "." if lead < 0 else None
        if self.decimal == ",":
            text = text.str.replace_many({".": "", ",": "."}).zip_with(commaed, text)
        elif self.decimal == ".":
            text = text.str.replace_all(",", "", literal=True).zip_with(pointed, text)
        return text.cast(pl.Float64, strict=False)


def without_faults(
    frame: pl.DataFrame, faults: Sequence[tuple[pl.Series, pl.Series, str]], complain: Complain
) -> pl.DataFrame:
    """The frame less its wrong rows, each complained of once.

    A fault is a mask of rows, their cells as given, and the cause, with `{}` for the cell.
    """
    wrong = pl.repeat(False, frame.height, eager=True)
    complaints = []
    for mask, cells, cause in faults:
        if mask.any() and len(rows := (mask & ~wrong).arg_true()):
            complaints.append((frame[LINE][rows[0]], cause.format(shown(cells[rows[0]])), len(rows)))
            wrong |= mask.fill_null(False)
    for complaint in sorted(complaints):
        complain(*complaint)
    return frame.filter(~wrong) if complaints else frame


def shown(cell: object) -> str:
    """A cell, short enough for a message."""
    text = " ".join(str("" if cell is None else cell).split())
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "..."
