"""A table in a file, delimited text or Parquet, read in pieces of bounded size."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from astray.data.cells import LINE, Complain, plain_word
from astray.data.route_columns import SYNONYMS
from astray.data.times import TimeColumn
from astray.errors import InputError
from astray.readers.input import HEAD, Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.tabular.delimited import count_byte, split_block
from astray.readers.tabular.layout import (
    BLANKS,
    SAMPLE_ROWS,
    SEPARATORS,
    IsHeader,
    Layout,
    Line,
    find_layout,
    first_lines,
)

PARQUET = "parquet"
"""Stands for the separator of a Parquet table."""
PARQUET_ROWS = 500_000
WIDE_HEAD = 1 << 22
"""The bytes in which the header and first rows of a very wide table must lie."""
_FEWEST_LINES = 8
# The apostrophe that keeps a spreadsheet from running a cell as a formula.
_DEFUSED = r"^'('*[=+\-@\t\r])"
_COMPANION = re.compile(
    r"(?i)^(?:readme|licen[sc]e|copying|changelog|notice|makefile|meta\.|ent\.|(?:md5|sha\d+)sums)"
    r"|\.(?:md|rst|log|labels?|py|sh|r|ya?ml|toml|ini|cfg|bib|tex|html?)$"
    r"|(?:^|[_.-])(?:nodes|layers|labels|notes|layout)\.\w+$"
)
_LITTLE_WORDS = frozenset(
    "the of and is are was this that these with for from not it in to on by has have you we our here".split()  # noqa: SIM905
)


def is_companion(item: Input) -> bool:
    """Whether a file found in a folder is, by its name, about the data beside it."""
    return not item.named and bool(_COMPANION.search(item.plain_name.name))


def is_prose(rows: Sequence[Sequence[str]]) -> bool:
    """Whether these cells are the words of sentences, or pieces of them."""
    words = [word for row in rows for cell in row for word in cell.split()]
    little = [word for word in words if word.islower() and word in _LITTLE_WORDS]
    return len(set(little)) > 1 and len(little) > 0.1 * len(words) and len(words) > 3 * len(rows)


def is_parquet(start: bytes) -> bool:
    """Whether a file starts as Parquet does."""
    return start.startswith(b"PAR1") and not start[4:8].isalnum()


def lines_of(head: str, start: bytes) -> list[Line]:
    """The first lines that hold anything, from `Input.head` and `Input.start`."""
    return first_lines(head, whole=len(start) < HEAD)


@dataclass(frozen=True)
class Table:
    """A file and its layout."""

    item: Input
    layout: Layout

    @classmethod
    def of(cls, item: Input, is_header: IsHeader, width: int = 0) -> Table:
        """The table in a file. `is_header` knows a row of column names."""
        if not is_parquet(start := item.start()):
            lines = lines_of(item.head(), start)
            if len(lines) < _FEWEST_LINES and len(start) == HEAD:
                start = item.start(WIDE_HEAD)
                text = start.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                lines = first_lines(text, whole=len(start) < WIDE_HEAD)[:_FEWEST_LINES]
            return cls(item, find_layout(lines, is_header, width))
        with parquet_file(item, Ledger()) as path:
            sample = _scan(path).head(SAMPLE_ROWS).collect()
        simple = sample.with_columns(pl.selectors.datetime().cast(pl.String))
        rows = tuple(tuple("" if cell is None else str(cell) for cell in row) for row in simple.iter_rows())
        return cls(item, Layout(PARQUET, sample.width, tuple(sample.columns), 0, rows))

    def place(self, line: int) -> str:
        """A row's number as messages give it."""
        return f"{'row' if self.layout.separator == PARQUET else 'line'} {line}"

    def complain_to(self, ledger: Ledger) -> Complain:
        """What to call for wrong rows."""
        return lambda line, cause, count: ledger.bad(self.item.name, self.place(line), cause, count)

    def row_namer(self, frame: pl.DataFrame) -> Callable[[int], str]:
        """What gives the file and the place of a row of one of `frames`."""
        return lambda row: f"{self.item.name}, {self.place(frame[LINE][row])}"

    def ending_in_hops(self, columns: Sequence[str]) -> Table:
        """The table with these columns, if blanks part them and the last, the hops, takes the rest."""
        if self.layout.separator != BLANKS or self.layout.header or columns[-1] != "hops":
            return self
        skip = 0 if self.layout.titles else self.layout.skip
        return Table(self.item, Layout(BLANKS, len(columns), None, skip, ()))

    def given_columns(self, columns: Sequence[str]) -> dict[str, int]:
        """The position of each role that `--columns` names."""
        roles = {role: place for place, role in enumerate(columns) if role != "_"}
        if max(roles.values(), default=0) >= self.layout.width > 0:
            raise InputError(
                f"--columns names {len(columns)} columns, and {self.item.name} has {self.layout.width}."
            )
        return roles

    def describe(self, columns: Mapping[str, int], ledger: Ledger) -> None:
        """Say in the ledger how the table is understood."""
        roles, layout = {place: role for role, place in columns.items()}, self.layout
        names = layout.header or [""] * layout.width
        used = [
            role if names[place].lower() in ("", role) else f"{role} ({names[place]})"
            for place, role in sorted(roles.items())
        ]
        unused = [name or f"column {place + 1}" for place, name in enumerate(names) if place not in roles]
        ledger.note(
            f"columns: {', '.join(used)}"
            + (f"; not used: {', '.join(unused[:6])}{', ...' * (len(unused) > 6)}" if unused else "")
            + (f"; separated by {SEPARATORS[layout.separator]}" if layout.separator in SEPARATORS else "")
        )
        ledger.pass_over("lines above the table", layout.titles)

    def frames(self, columns: Mapping[str, int], ledger: Ledger) -> Iterator[pl.DataFrame]:
        """The rows, with these columns under their roles, and `LINE`. Text gives strings, null if empty."""
        if self.layout.separator == PARQUET:
            yield from self._parquet_frames(columns, ledger)
            return
        for first, block in self.blocks(ledger):
            yield self.frame(block, first, columns, ledger)

    def frame(self, block: bytes, first: int, columns: Mapping[str, int], ledger: Ledger) -> pl.DataFrame:
        """The rows of one of `blocks`, as `frames` gives them."""
        complain, rest = self.complain_to(ledger), columns.get("hops") == self.layout.width - 1
        frame, comments = split_block(block, first, self.layout, [*columns.values()], complain, rest=rest)
        ledger.pass_over("comment lines among the rows", comments)
        if b"'" in block:
            frame = frame.with_columns(pl.col(pl.String).str.replace(_DEFUSED, "$1"))
        frame.columns = [*columns, LINE]
        return self._without_repeated_header(frame, columns)

    def _without_repeated_header(self, frame: pl.DataFrame, columns: Mapping[str, int]) -> pl.DataFrame:
        """Files joined by `cat` bring their headers along."""
        if not (names := self.layout.header):
            return frame
        same = [frame[role].eq_missing(names[place]) for role, place in islice(columns.items(), 4)]
        return frame.filter(~pl.all_horizontal(same)) if same[0].any() else frame

    def blocks(self, ledger: Ledger) -> Iterator[tuple[int, bytes]]:
        """Each block of rows with the number of its first line. A quoted cell stays in one block."""
        first, skip, held = self.layout.skip + 1, self.layout.skip, b""
        for block in self.item.blocks(ledger):
            if skip:
                *above, block = block.split(b"\n", skip)
                skip -= len(above)
            if skip or not block:
                continue
            if not held and b'"' in block and count_byte(block, '"') % 2:
                held = block
                continue
            rows, held = _ended(held + block), b""
            yield first, rows
            first += count_byte(rows, "\n")
        if held:
            yield first, _ended(held)

    def _parquet_frames(self, columns: Mapping[str, int], ledger: Ledger) -> Iterator[pl.DataFrame]:
        with parquet_file(self.item, ledger) as path:
            rows = _scan(path).select(**{role: pl.nth(place) for role, place in columns.items()})
            if durations := rows.select(pl.selectors.duration()).collect_schema().names():
                raise InputError(f"{self.item.name}: the {durations[0]} is a duration. Save it as a number.")
            rows = rows.with_columns(pl.selectors.by_dtype(pl.Binary, pl.Categorical).cast(pl.String))
            first = 1
            for frame in rows.collect_batches(chunk_size=PARQUET_ROWS):
                yield frame.with_columns(pl.int_range(first, first + frame.height).alias(LINE))
                first += frame.height


def hops_column(layout: Layout) -> int | None:
    """The column of paths: one named so, unless it holds their lengths, or names that are no lists."""
    places = {plain_word(name): place for place, name in enumerate(layout.header or ())}
    for word in (word for word in SYNONYMS["hops"].split() if word in places):
        if layout.separator == BLANKS and layout.regular < 0.5 and places[word] == layout.width - 1:
            return places[word]  # It takes the rest of each line.
        cells = layout.column(places[word])
        counts = len(cells) > 1 and all(re.fullmatch(r"[0-9]{1,2}", cell) for cell in cells)
        if any(re.search(r"[ ,;>]", cell) for cell in cells) or (word == "hops" and not counts):
            return places[word]
    return places.get("hops") if "kind" in places else None


def time_column(tables: Sequence[tuple[Table, Mapping[str, int]]], options: ReadOptions) -> TimeColumn:
    """A reader for the times of these tables, any of which may settle the order of day and month."""
    names = [table.layout.header[at["time"]] for table, at in tables if table.layout.header and "time" in at]
    dated = any("date" in name.lower() for name in names)
    return TimeColumn(options.timezone, options.date_order, partial(_all_times, tables), dated)


def _all_times(tables: Sequence[tuple[Table, Mapping[str, int]]]) -> Iterator[pl.Series]:
    for table, columns in tables:
        for role in {"time", "date"} & columns.keys():
            yield from (frame[role] for frame in table.frames({role: columns[role]}, Ledger(skip_bad=True)))


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _ended(block: bytes) -> bytes:
    return block if block.endswith(b"\n") else block + b"\n"


@contextmanager
def parquet_file(item: Input, ledger: Ledger) -> Iterator[Path]:
    """The path of a Parquet file. What Polars raises meanwhile becomes our own error."""
    with item.plain(ledger) as path:
        try:
            yield path
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{item.name}: the Parquet file is damaged or cut short ({cause}).") from error
