"""One set a line, with any usual separator between members; or `members<TAB>time[<TAB>label]`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from astray.data.cells import LINE, find_roles, without_faults
from astray.data.route_columns import SYNONYMS, escaped
from astray.data.routes import Routes
from astray.data.times import TimeColumn
from astray.readers.binary_table import as_sets
from astray.readers.delimited import count_byte, filled_lines
from astray.readers.edge_columns import is_edge_header
from astray.readers.input import Input
from astray.readers.layout import BLANKS, DATE, NUMBER, is_comment, split_line
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.route_table import gathered
from astray.readers.tables import is_companion, is_prose, lines_of

_SAMPLE = 1000
_NOT_A_MEMBER = re.compile(r"[\x00-\x08\ufffd{}=<>\[\]]|\d\d:\d\d:\d\d\b(?!:)|:$|^.{100}")


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the lines are lists of labels that recur, and not prose, a log or a table of other things."""
    lines = _sample(start, head)
    if len(lines) < (2 if item.named else 5) or is_companion(item):
        return False
    timed = _is_timed(lines)
    lines = [line.partition("\t")[0] for line in lines] if timed else lines
    separator = _separator(lines)
    sets = [[cell for cell in split_line(line, separator) if cell] for line in lines]
    members = [member for each in sets for member in each]
    odd = sum(bool(_NOT_A_MEMBER.search(member) or DATE.fullmatch(member)) for member in members)
    if (
        50 * odd > len(members)
        or is_prose(sets)
        or len(find_roles(sets[0], SYNONYMS)) > 1
        or is_edge_header(sets[0])
    ):
        return False
    if len(set(members)) > (0.95 if item.named else 0.7) * len(members) or len(members) < 1.2 * len(sets):
        return False
    return timed or not _is_table(sets)


def _is_table(sets: Sequence[Sequence[str]]) -> bool:
    """Rows of one small width are edges, unless they are three or four words that may stand anywhere."""
    width, count = Counter(map(len, sets)).most_common(1)[0]
    if count < 0.9 * len(sets) - (len(sets) > 5) or width > 4:
        return False
    return width <= 2 or any(NUMBER.fullmatch(cell) for cell in sets[-1])


def _sample(start: bytes, head: str) -> list[str]:
    return [line for _, line in lines_of(head, start)[:_SAMPLE] if not is_comment(line)]


def _is_timed(lines: Sequence[str]) -> bool:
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
    first = 1
    for block in item.blocks(ledger):
        lines, comments = filled_lines(block, first)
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
