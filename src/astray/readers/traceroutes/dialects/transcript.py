"""The traces in a text, of any tools, with prompts, dates and other lines between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from astray.data.hops import SILENT
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.traceroutes.dialects.line import (
    END,
    HEADER,
    HOP,
    MORE,
    NOISE,
    OTHER,
    PREFACE,
    Line,
    is_address,
)
from astray.readers.traceroutes.dialects.lines import LONGEST_LINE, parse_lines
from astray.readers.traceroutes.dialects.mtr_report import MTR, USUAL_COLUMNS, best_time
from astray.readers.traceroutes.dialects.stamps import iso_time, stamp_time
from astray.readers.traceroutes.dialects.unix import TRACEPATH
from astray.readers.traceroutes.dialects.windows import TRACERT, UNIT, is_message, tracert_target
from astray.readers.traceroutes.traces import HIGHEST_HOP, Trace, arrives, in_order, merged

_BLOCK = 1 << 20
_TIME = re.compile(rf"[\s<](\d+(?:[.,]\d+)?)\s*{UNIT}(?:ec)?(?![\w.-])")


@dataclass(slots=True)
class Draft:
    """A trace whose hops are still coming."""

    record: int
    facts: dict[str, str]
    dialect: str = ""
    columns: tuple[str, ...] = USUAL_COLUMNS
    hops: dict[int, str] = field(default_factory=dict)
    number: int = -1
    """The latest hop."""
    farthest: int = -1
    """The last hop that answered, whose times are in `replies` or `figures`."""
    replies: str = ""
    figures: tuple[str, ...] = ()
    damaged: bool = False

    def add(self, number: int, hop: str, text: str = "", figures: tuple[str, ...] = ()) -> None:
        """Take in responders at a hop, which may have some already."""
        self.hops[number] = merged(self.hops[number], hop) if number in self.hops else hop
        self.number = number
        if number == self.farthest and len(self.replies) < LONGEST_LINE:
            self.replies += " " + text
        elif number > self.farthest and hop != SILENT:
            self.farthest, self.replies, self.figures = number, text, figures

    def trace(self, name: str, time: float | None) -> Trace:
        """The finished row."""
        hops, fact = in_order(self.hops), self.facts.get
        target = fact("target")
        address = fact("address") or (target if target and is_address(target) else None)
        reached = True if fact("reached") else self._arrives(hops, address or target)
        if self.figures:
            rtt = best_time(self.columns, self.figures)
        else:
            rtt = min([float(ms.replace(",", ".")) for ms in _TIME.findall(self.replies)], default=None)
        return (
            name,
            self.record,
            time,
            fact("source"),
            target,
            address,
            fact("protocol"),
            " ".join(hops),
            rtt,
            reached,
        )

    def _arrives(self, hops: list[str], target: str | None) -> bool | None:
        if not target or arrives(hops, target):
            return True if target else None
        # A host has many names, so only addresses can show that it was missed.
        last = self.hops.get(self.farthest, SILENT).partition("|")[0]
        return False if last == SILENT or (is_address(last) and is_address(target)) else None


def text_traces(item: Input, options: ReadOptions, ledger: Ledger) -> Iterator[Trace]:
    """The traces of one file. The record of each is its first line."""
    transcript = _Transcript(item, options, ledger)
    for block in item.blocks(ledger, _BLOCK):
        transcript.read(block)
        yield from transcript.done
        transcript.done.clear()
    transcript.close()
    yield from transcript.done


def file_time(item: Input, options: ReadOptions) -> float | None:
    """The time in a file's name. Those of its folders do not count: they depend on where it is read from."""
    return iso_time(item.name.replace("\\", "/").rpartition("/")[2], options.timezone)


class _Transcript:
    def __init__(self, item: Input, options: ReadOptions, ledger: Ledger) -> None:
        self.name, self.zone, self.ledger = item.name, options.timezone, ledger
        self.time = file_time(item, options)
        self.done: list[Trace] = []
        self.draft: Draft | None = None
        self.lines = 0
        self.preface: dict[str, str] = {}
        self.strays: list[str] = []
        """The latest lines not understood since the last that was."""
        self.stray_at = 0
        self.unfinished = 0
        """The number of a last line that has no line end."""

    def read(self, block: bytes) -> None:
        texts = block.decode().removesuffix("\n").split("\n")
        first, self.lines = self.lines + 1, self.lines + len(texts)
        self.unfinished = 0 if block.endswith(b"\n") else self.lines
        for at, text, line in zip(range(first, self.lines + 1), texts, parse_lines(block), strict=True):
            draft = self.draft
            kind, number, hop, dialect, _, _ = line
            # Nearly every line is the next hop of a plain traceroute.
            if kind is HOP and draft and number == draft.number + 1 and not (dialect or self.strays):
                draft.hops[number], draft.number = hop, number
                if hop != SILENT:
                    draft.farthest, draft.replies = number, text
            else:
                self._take(at, text, line)

    def close(self) -> None:
        draft, self.draft = self.draft, None
        if draft and not draft.damaged:
            stamp = draft.facts.get("time")
            if stamp and (time := stamp_time(stamp, self.zone)) is not None:
                self.time = time
            self.done.append(draft.trace(self.name, self.time))

    def _take(self, at: int, text: str, line: Line) -> None:
        draft = self.draft
        if line.kind is HOP and (line.number or 0) <= HIGHEST_HOP:
            self._take_hop(at, text, line)
        elif line.kind is HEADER:
            self._open(at, line)
        elif line.kind is MORE and draft and draft.hops and self._goes_on(draft, line):
            draft.add(draft.number, line.hop, text)
        elif line.kind is PREFACE:
            self._take_preface(dict(line.facts))
        elif line.kind is END:
            self.close()
        elif line.kind is not NOISE:
            self._take_other(at, text, line)

    def _take_preface(self, facts: dict[str, str]) -> None:
        if not facts.keys() & {"time", "source"}:  # A command. The one before it may have failed.
            self.close()
            self.preface.pop("target", None)
            self.preface.pop("protocol", None)
        self.preface.update(facts)

    def _goes_on(self, draft: Draft, line: Line) -> bool:
        return not self.strays and (line.dialect == MTR) == (draft.dialect == MTR)

    def _open(self, at: int, line: Line) -> Draft:
        if self.draft and not self.draft.hops and line.dialect == self.draft.dialect == TRACEPATH:
            return self.draft  # It prints its first line again for each smaller MTU.
        self.close()
        self.preface.update(tracert_target(self.strays) if line.dialect == TRACERT else ())
        self.draft = Draft(at, self.preface | dict(line.facts), line.dialect)
        if line.kind is HEADER and line.figures:
            self.draft.columns = line.figures
        self.preface, self.strays = {}, []
        return self.draft

    def _take_hop(self, at: int, text: str, line: Line) -> None:
        draft = self.draft
        if draft is None or _starts_afresh(draft, line):
            draft = self._open(at, line)
        elif self.strays and (line.number or 0) > max(draft.number, 0) + 1:
            self._reject(draft, self.stray_at, self.strays[-1])
        elif self.strays:
            self.ledger.pass_over("interruptions between the hops of a trace")
        draft.facts.update(line.facts)
        draft.add(
            max(draft.number, 0) + 1 if line.number is None else line.number, line.hop, text, line.figures
        )
        self.strays = []

    def _take_other(self, at: int, text: str, line: Line) -> None:
        draft = self.draft
        if draft and not self.strays and _is_next(draft, text, line):
            if (
                text.strip().isdigit() and at != self.unfinished
            ):  # Its responders follow on lines of their own.
                draft.add(line.number or 0, SILENT)
            elif draft.dialect == TRACERT and is_message(text) and at != self.unfinished:
                draft.add(line.number or 0, SILENT)  # "General failure.", in any language.
            else:
                self._reject(draft, at, text)
        else:
            self.strays, self.stray_at = [*self.strays[-1:], text[:LONGEST_LINE]], at

    def _reject(self, draft: Draft, at: int, text: str) -> None:
        if not draft.damaged and at == self.unfinished:
            self.ledger.cut_short(self.name, f"line {at}", "the file is cut short inside a hop")
        elif not draft.damaged:
            self.ledger.bad(self.name, f"line {at}", f"the hop {text.strip()[:60]!r} is not understood")
        draft.damaged = True


def _starts_afresh(draft: Draft, line: Line) -> bool:
    """Whether a hop with no header above it belongs to a new trace."""
    if not draft.hops or line.number is None:
        return False
    if line.dialect == draft.dialect == TRACEPATH:
        return line.number == 1 and draft.number > 1 and line.hop != draft.hops.get(1)
    return line.number < draft.number or line.number == draft.number == min(draft.hops)


def _is_next(draft: Draft, text: str, line: Line) -> bool:
    """Whether a line that is not understood stands where the trace's next hop would."""
    if line.number is None:
        return line.kind is OTHER and draft.dialect == MTR and text.lstrip().startswith("|")
    if line.kind is HOP or not draft.hops:
        return True
    return line.number == draft.number + 1 and not arrives(
        [draft.hops[draft.number]], draft.facts.get("address")
    )
