"""The output of `mtr`: a report, a copy of the screen, JSON or CSV; and WinMTR's table."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from astray.data.routes import Routes
from astray.readers.input import Input
from astray.readers.json_records import is_json, json_records, record_depth
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.traceroutes.dialects.line import facts
from astray.readers.traceroutes.dialects.mtr_report import mtr_host
from astray.readers.traceroutes.dialects.transcript import Draft, file_time, text_traces
from astray.readers.traceroutes.traces import HIGHEST_HOP, Trace, read_traces

_JSON = r'"report"\s*:\s*\{\s*"(?:mtr|hubs)"\s*:'
_CSV_ROW = re.compile(r'"?MTR\.[\w.+~-]+"?([,;\t])')
_CSV = re.compile(rf'\n{_CSV_ROW.pattern}"?\d')
_CSV_HEADER = re.compile(r'"?Mtr_Version"?([,;\t])')
_TABLE = re.compile(
    r"\n[^\S\n]*+(?:(?:HOST:\s\S+?|Host)\s*+Loss%|\d++\.\|--\s|\d++\.\s.*?\d%(?:\s++[\d.]++){4}|\|\s*+Host\s+-\s+%)"
)
_TIME, _TARGET, _NUMBER, _HOST = 1, 3, 4, 5


class _Hub(Struct):
    count: Annotated[int, Meta(ge=0, le=HIGHEST_HOP)]
    host: str
    best: float | None = field(default=None, name="Best")
    mean: float | None = field(default=None, name="Avg")


class _Ends(Struct):
    src: str | None = None
    dst: str | None = None


class _Report(Struct):
    mtr: _Ends = field(default_factory=_Ends)
    hubs: list[_Hub] = field(default_factory=list)


class _Run(Struct):
    report: _Report


_RUN = msgspec.json.Decoder(_Run, strict=False)


def recognises(start: bytes, head: str, item: Input) -> bool:
    """Whether the text is in one of mtr's forms."""
    return _is_json(head) or _is_csv(head) or _TABLE.search("\n" + head) is not None


def read(inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
    """A route for each run of mtr in these files."""
    return read_traces(_traces, inputs, options, ledger)


def _is_json(head: str) -> bool:
    return is_json(head) and re.search(_JSON, head) is not None


def _is_csv(head: str) -> bool:
    return _CSV.search("\n" + head) is not None


def _traces(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Trace]:
    head = item.head()
    if _is_json(head):
        return _json_traces(item, file_time(item, options), record_depth(head, _JSON), ledger)
    return _csv_traces(item, ledger) if _is_csv(head) else text_traces(item, options, ledger)


def _json_traces(item: Input, time: float | None, depth: int, ledger: Ledger) -> Iterator[Trace]:
    for number, run in json_records(item, ledger, _RUN.decode, depth):
        ends = run.report.mtr
        draft = Draft(number, dict(facts(source=ends.src, target=ends.dst)), columns=("Best",))
        for hub in run.report.hubs:
            draft.add(
                hub.count, mtr_host(hub.host), figures=(str(hub.mean if hub.best is None else hub.best),)
            )
        yield draft.trace(item.name, time)


def _csv_traces(item: Input, ledger: Ledger) -> Iterator[Trace]:
    draft: Draft | None = None
    run = ("", "")
    for at, columns, cells in _csv_rows(item, ledger):
        number = int(cells[_NUMBER])
        if draft is None or run != (cells[_TIME], cells[_TARGET]) or number < draft.number:
            if draft:
                yield draft.trace(item.name, float(run[0]))
            draft = Draft(at, dict(facts(target=cells[_TARGET])), columns=columns)
            run = cells[_TIME], cells[_TARGET]
        draft.add(number, mtr_host(cells[_HOST]), figures=cells)
    if draft:
        yield draft.trace(item.name, float(run[0]))


def _csv_rows(item: Input, ledger: Ledger) -> Iterator[tuple[int, tuple[str, ...], tuple[str, ...]]]:
    """The line, the column names and the cells of each sound row. Old versions print no header."""
    columns: tuple[str, ...] = ()
    lines = (line for block in item.blocks(ledger) for line in block.decode().removesuffix("\n").split("\n"))
    for at, text in enumerate(lines, 1):
        if found := _CSV_HEADER.match(text):
            columns = _cells(text, found[1])
        elif found := _CSV_ROW.match(text):
            cells = _cells(text, found[1])
            if len(cells) >= max(len(columns) - 1, _HOST + 2) and _is_sound(cells):
                yield at, columns, cells
            else:
                ledger.bad(
                    item.name, f"line {at}", "the row lacks a time, a hop number or some of its columns"
                )
        elif text.strip(",;\t "):
            ledger.pass_over("lines that are not mtr's")


def _cells(text: str, separator: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in next(csv.reader([text[:10_000]], delimiter=separator)))


def _is_sound(cells: Sequence[str]) -> bool:
    numbers = re.fullmatch(r"[0-9]{1,11} ([0-9]{1,3})", f"{cells[_TIME]} {cells[_NUMBER]}")
    return numbers is not None and int(numbers[1]) <= HIGHEST_HOP
