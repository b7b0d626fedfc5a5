"""What the commands print. Users' text is never taken for markup or for terminal codes."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from astray import progress
from astray.readers.ledger import Ledger
from astray.report.words import CONTROL, printable


def say(text: object = "", style: str | None = None) -> None:
    """Print a line of the summary."""
    _console().print(printable(text), style=style, soft_wrap=True)


def facts(heading: str, lines: Iterable[str]) -> None:
    """Print a few lines beside a heading, such as how the input was read."""
    for line in lines:
        say(f"{heading:<10}{line}")
        heading = ""


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, numbers: Sequence[str] = ()) -> None:
    """Print a table. The columns in `numbers` are aligned to the right."""
    from rich.table import Table

    shown = Table(box=None, pad_edge=False)
    for name in columns:
        shown.add_column(printable(name), justify="right" if name in numbers else "left", overflow="fold")
    for row in rows:
        shown.add_row(*map(printable, row))
    _console().print(shown)


def json_lines(records: Iterable[Any]) -> None:
    """Print each record as a line of JSON, at once."""
    for record in records:
        line = msgspec.json.encode(record).decode()
        print(CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", line), flush=True)


def aside(message: str) -> None:
    """Print a notice on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def losses(*ledgers: Ledger | None) -> None:
    """Say on standard error what was not read, for when JSON takes the place of the summary."""
    for ledger in filter(None, ledgers):
        for line in ledger.losses():
            aside(line)


def written(ledger: Ledger, path: str, *, as_json: bool) -> None:
    """Say which routes went into a file."""
    if as_json:
        json_lines([{"output": printable(path), "routes": ledger.records, "skipped": ledger.skipped}])
        losses(ledger)
    else:
        facts("Input", ledger.describe("routes"))
        facts("Written", [path])


def fail(message: str) -> None:
    """Print an error as one line."""
    aside(f"astray: {message}")


@contextmanager
def listening() -> Iterator[None]:
    """Show the library's notices on standard error, and its progress if that is a terminal."""
    handler, level = _Notices(), progress.log.level
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO)
    token = progress.tracker.set(_bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.tracker.reset(token)
        progress.log.setLevel(level)
        progress.log.removeHandler(handler)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        aside(record.getMessage())


def _bar(items: Iterable[Any], description: str, total: int | None) -> Iterable[Any]:
    from rich.progress import track

    return track(items, description, total=total, console=_console(stderr=True), transient=True)


def _console(*, stderr: bool = False) -> Any:
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)
