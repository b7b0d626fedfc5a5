"""One set a line, with any usual separator between members; or `members<TAB>time[<TAB>label]`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from astray.data.cells import LINE, find_roles, without_faults
from astray.data.route_columns import SYNONYMS, escaped
from astray.data.routes import Routes
from astray.data.times import TimeColumn
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.edge_columns import is_edge_header
from astray.readers.options import ReadOptions
from astray.readers.tabular.binary_table import as_sets
from astray.readers.tabular.delimited import count_byte, filled_lines
from astray.readers.tabular.layout import BLANKS, DATE, NUMBER, comment_pattern, split_line
from astray.readers.tabular.route_table import gathered
from astray.readers.tabular.table import is_companion, is_prose, lines_of

_SAMPLE = 1000
_NOT_A_MEMBER = re.compile(r"[\x00-\x08\ufffd{}=<>\[\]]|\d\d:\d\d:\d\d\b(?!:)|:$|^.{100}")


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the lines are lists of labels that recur, and not prose, a log or a table of other things."""
    lines = _sample(start, head)
    if len(lines) < (2 if item.named else 5):
        return False
    if timed := _is_timed(lines):
        lines = [line.partition("\t")[0] for line in lines]
    separator = _separator(lines)
    rows = [split_line(line, separator) for line in lines]
    if (not timed and _is_table(rows)) or is_companion(item):
        return False
    members = [member for row in rows for member in row if member]
    if len(set(members)) > (0.95 if item.named else 0.7) * len(members) or len(members) < 1.2 * len(rows):
        return False
    odd = sum(bool(_NOT_A_MEMBER.search(member) or DATE.fullmatch(member)) for member in members)
    headed = len(find_roles(rows[0], SYNONYMS)) > 1 or is_edge_header(rows[0])
    return not (50 * odd > len(members) or headed or is_prose(rows))


def _is_table(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows of one width are edges or measurements: in a table, a value keeps to its column."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if count < 0.9 * len(rows) - (len(rows) > 5):
        return False
    if width <= 2 or (width <= 4 and any(NUMBER.fullmatch(cell) for cell in rows[-1])):
        return True
    columns = Counter(cell for column in zip(*rows, strict=False) for cell in set(column))
    if sum(count > 1 for count in columns.values()) < 0.1 * len(columns):
        return True
    filled = [[cell for cell in row if cell and cell != "*"] for row in rows]
    return 2 * sum(len(set(row)) < len(row) for row in filled) > len(rows)


def _sample(start: bytes, head: str) -> list[str]:
    lines = lines_of(head, start)[:_SAMPLE]
    comment = re.compile(comment_pattern(lines))
    return [line for _, line in lines if not comment.match(line)]


def _is_timed(lines: Sequence[str]) -> bool:
    if not any("\t" in line for line in lines):
        return False
    rows = [line.rstrip().split("\t") for line in lines]
    timed = sum(
        len(row) in (2, 3) and bool(NUMBER.fullmatch(row[1]) or DATE.fullmatch(row[1])) for row in rows
    )
    return timed >= 0.7 * len(rows) and 2 * sum("," in row[0] for row in rows) >= len(rows) > 0


def _separator(lines: Sequence[str]) -> str:
    counts = {separator: sum(separator in line.strip() for line in lines) for separator in "\t;,|"}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > sum(" " in line.strip() for line in lines) else BLANKS


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """The sets of these files, members sorted and each once."""
    return gathered(batch for item in inputs for batch in _batches(item, options, ledger))


def _batches(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    sample = _sample(item.start(), item.head())
    timed = _is_timed(sample)
    separator = "," if timed else _separator(sample)
    clock = TimeColumn(options.timezone, options.date_order, lambda: _all_times(item))
    ledger.note("one set a line" + ", then its time; further columns are not used" * timed)
    for lines in _lines(item, ledger):
        text = _field(lines, 0) if timed else lines["text"]
        rows = lines.select(LINE, hops=_hops(text, separator))
        if timed:
            cells = _field(lines, 1)
            times = clock.read(cells, lambda row, at=lines[LINE]: f"{item.name}, line {at[row]}")  # type: ignore[misc]
            rows = without_faults(
                rows.with_columns(time=times),
                [(times.is_null(), cells, '"{}" is not a time')],
                lambda line, cause, count: ledger.bad(item.name, f"line {line}", cause, count),
            )
        yield as_sets(rows, item, options)
    if clock.kind == "steps":
        ledger.note("times are plain numbers, read as seconds")


def _lines(item: Input, ledger: Ledger) -> Iterator[pl.DataFrame]:
    first, comment = 1, comment_pattern(lines_of(item.head(), item.start()))
    for block in item.blocks(ledger):
        lines, comments = filled_lines(block, first, comment)
        ledger.pass_over("comment lines", comments)
        first += count_byte(block, "\n")
        yield lines


def _all_times(item: Input) -> Iterator[pl.Series]:
    return (_field(lines, 1) for lines in _lines(item, Ledger(skip_bad=True)))


def _field(lines: pl.DataFrame, place: int) -> pl.Series:
    return lines["text"].str.split("\t").list.get(place, null_on_oob=True)


def _hops(text: pl.Series, separator: str) -> pl.Series:
    between = r"\s" if separator == BLANKS else f"\\x{ord(separator):02x}"
    if separator == BLANKS or text.str.contains('"', literal=True).any():
        members = text.str.extract_all(rf' *"[^"]*"|[^{between}]+')
    else:
        members = text.str.split(separator)
    label = escaped(pl.element().str.strip_chars(' \t\xa0"'))
    members = members.list.eval(label).list.eval(pl.element().filter(pl.element() != ""))
    return members.list.unique().list.sort().list.join(" ")
