"""The cells of a table as people fill them: names of columns, numbers, labels, and rows that are wrong."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from astray.arrays import Ints
from astray.data.keys import distinct

LINE = "line"
"""The column that numbers a frame's rows as its user would."""
Complain = Callable[[int, str, int], None]
"""Takes the number of the first wrong row, the cause, and how many rows are wrong so. It may raise."""
Fault = tuple[pl.Series, pl.Series, str]
"""A mask of wrong rows, their cells as given, and the cause, with `{}` for the cell."""

_SHOWN = 60
# A small table is read without starting Numba, which takes longer than the reading.
_WORTH_COMPILED = 60_000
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

    A column has one role, the first that names it.

    >>> find_roles(["Path", "date", "Time"], {"time": "time date", "hops": "hops path", "rtt": "rtt"})
    {'time': 2, 'hops': 0}
    """
    places = {plain_word(name): place for place, name in reversed(list(enumerate(names)))}
    found = {role: [places[w] for w in words.split() if w in places] for role, words in synonyms.items()}
    roles: dict[str, int] = {}
    for role, matches in found.items():
        if free := [place for place in matches if place not in roles.values()]:
            roles[role] = free[0]
    return roles


def coded(values: pl.Series) -> tuple[Ints, pl.Series]:
    """The distinct values in order of appearance, after the place of each value among them.

    >>> coded(pl.Series(["b", "a", "b"]))[0].tolist()
    [0, 1, 0]
    """
    if len(values) > _WORTH_COMPILED:
        codes, first = distinct(values)
        return codes, values.gather(first)
    first_rows = values.to_frame("value").with_row_index().select(pl.first("index").over("value"))
    first, codes = np.unique(first_rows.to_series().to_numpy(), return_inverse=True)
    return codes.astype(np.int32), values.gather(first)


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
            lead = int(commaed.sum()) - int(pointed.sum())
            self.decimal = "," if lead > 0 else "." if lead < 0 else None
        if self.decimal == ",":
            text = text.str.replace_many({".": "", ",": "."}).zip_with(commaed, text)
        elif self.decimal == ".":
            text = text.str.replace_all(",", "", literal=True).zip_with(pointed, text)
        return text.cast(pl.Float64, strict=False)

    @staticmethod
    def faults(name: str, cells: pl.Series, numbers: pl.Series) -> list[Fault]:
        """What is wrong where `read` gave no finite number."""
        if not (wrong := ~numbers.is_finite().fill_null(False)).any():
            return []
        doubtful = wrong & cells.cast(pl.String).str.contains(r"^[+-]?\d{1,3},\d{3}$")
        return [
            (cells.is_null(), cells, f"the {name} is missing"),
            (doubtful, cells, f'the comma in the {name} "{{}}" could mark decimals or thousands'),
            (wrong, cells, f'the {name} "{{}}" is not a number'),
        ]


def without_faults(frame: pl.DataFrame, faults: Sequence[Fault], complain: Complain) -> pl.DataFrame:
    """The frame less its wrong rows, each complained of once."""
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
