"""The account of a reading: what was read and how, and what was not. Nothing is dropped in silence."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from astray.errors import InputError

MOST_EXAMPLES = 20
MOST_NAMES = 3


@dataclass
class Ledger:
    """Readers write here as they go; the summary and the report show it. Ledgers of parts add up."""

    skip_bad: bool = False
    names: list[str] = field(default_factory=list)
    """The first few files that were read."""
    paths: list[str] = field(default_factory=list, repr=False)
    """Where all the files lie, so that no output takes their place."""
    formats: dict[str, int] = field(default_factory=dict)
    """The number of files read in each format."""
    records: int = 0
    """Routes or edges read."""
    start: datetime | None = None
    end: datetime | None = None
    notes: list[str] = field(default_factory=list)
    """How the input was understood: `columns: time, source, target, hops`."""
    passed_over: dict[str, int] = field(default_factory=dict)
    """Sound records of other kinds, by a plural phrase: `ping results`."""
    skipped: int = 0
    """Damaged records left out under `skip_bad`."""
    skipped_examples: list[str] = field(default_factory=list)
    cut: int = 0
    """How many of those are files that end too early."""
    left_out: int = 0
    """Files of a folder or an archive that were not read."""
    left_out_examples: list[str] = field(default_factory=list)

    def bad(self, name: str, place: str | None, cause: str, count: int = 1) -> None:
        """Stop at a damaged record or, under `skip_bad`, count it and `count - 1` more like it.

        >>> Ledger().bad("edges.csv", "line 4", 'the weight "n/a" is not a number')  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        astray.errors.InputError: edges.csv, line 4: the weight "n/a" is not a number. Fix it, or pass ...
        """
        message = f"{name}, {place}: {cause}." if place else f"{name}: {cause}."
        if not self.skip_bad:
            raise InputError(f"{message} Fix it, or pass --skip-bad to leave out what is damaged.")
        self.skipped += count
        self.skipped_examples = [*self.skipped_examples, message][:MOST_EXAMPLES]

    def cut_short(self, name: str, place: str | None, cause: str) -> None:
        """As `bad`, for a file that ends inside a record. It may still be being written."""
        self.bad(name, place, cause)
        self.cut += 1

    def pass_over(self, what: str, count: int = 1) -> None:
        """Count sound records of a kind that is not analysed."""
        if count:
            self.passed_over[what] = self.passed_over.get(what, 0) + count

    def leave_out(self, name: str) -> None:
        """Count a file that is not read."""
        self.left_out += 1
        if len(self.left_out_examples) < MOST_EXAMPLES:
            self.left_out_examples.append(name)

    def note(self, text: str) -> None:
        """Say, once, how the input was understood."""
        if text not in self.notes and len(self.notes) < MOST_EXAMPLES:
            self.notes.append(text)

    def read_files(self, input_format: str, count: int = 1) -> None:
        """Count files read in a format."""
        self.formats[input_format] = self.formats.get(input_format, 0) + count

    def span(self, *times: datetime | None) -> None:
        """Widen the span of time to hold these."""
        known = [time for time in (self.start, self.end, *times) if time is not None]
        self.start, self.end = min(known, default=None), max(known, default=None)

    def add(self, other: Ledger) -> None:
        """Take in the account of a later part."""
        for name, count in other.formats.items():
            self.read_files(name, count)
        for what, count in other.passed_over.items():
            self.pass_over(what, count)
        for text in other.notes:
            self.note(text)
        self.names = (self.names + other.names)[:MOST_NAMES]
        self.paths += other.paths
        self.span(other.start, other.end)
        self.records += other.records
        self.skipped += other.skipped
        self.cut += other.cut
        self.left_out += other.left_out
        self.skipped_examples = (self.skipped_examples + other.skipped_examples)[:MOST_EXAMPLES]
        self.left_out_examples = (self.left_out_examples + other.left_out_examples)[:MOST_EXAMPLES]

    def describe(self, unit: str) -> list[str]:
        """The account in a few lines for a person, with records called `unit`.

        >>> Ledger(formats={"atlas": 2}, records=1500, passed_over={"ping results": 3}).describe("routes")
        ['1,500 routes from 2 files (atlas)', 'passed over: 3 ping results']
        """
        files = sum(self.formats.values())
        origin = f" from {files:,} file{'s' * (files != 1)} ({', '.join(self.formats)})" if files else ""
        named = ": " + ", ".join(self.names) + ", ..." * (files > len(self.names)) if self.names else ""
        lines = [f"{self.records:,} {unit}{origin}{named}", *self.notes]
        if self.start and self.end:
            lines.append(f"{self.start:%Y-%m-%d %H:%M:%S} to {self.end:%Y-%m-%d %H:%M:%S} UTC")
        return lines + self.losses()

    def losses(self) -> list[str]:
        """A line for each sort of thing that was not read."""
        lines = []
        if self.passed_over:
            lines.append("passed over: " + ", ".join(f"{n:,} {what}" for what, n in self.passed_over.items()))
        if self.skipped:
            lines.append(f"skipped as damaged: {self.skipped:,}; the first: {self.skipped_examples[0]}")
        if self.left_out:
            shown = ", ".join(self.left_out_examples[:3]) + ", ..." * (self.left_out > 3)
            lines.append(f"files left out: {self.left_out:,} ({shown})")
        return lines
