"""The tables of `mtr` (a report or a copy of the screen), of Junos's `traceroute monitor` and of WinMTR."""

import re
from collections.abc import Sequence

from astray.data.hops import SILENT
from astray.readers.traceroutes.dialects.line import (
    ADDRESS,
    HEADER,
    HOP,
    MORE,
    PREFACE,
    Line,
    facts,
    responder,
)
from astray.readers.traceroutes.dialects.stamps import STAMP

MTR = "mtr"
USUAL_COLUMNS = ("Loss%", "Snt", "Last", "Avg", "Best", "Wrst", "StDev")
_COLUMN = r"(?:Loss%|Drop|Rcv|Snt|Last|Best|Avg|Wrst|StDev|Gmean|Jttr|Javg|Jmax|Jint)"
_HEADER = re.compile(rf"\s*(?:HOST:\s+(\S+?)\s*|Host\s+)({_COLUMN}(?:\s+{_COLUMN})*)\s*")
_BANNER = re.compile(rf"\s*(\S+) \({ADDRESS}\)(?: -> (\S+)(?: \(({ADDRESS})\))?)?\s*({STAMP})?\s*")
_HOP = re.compile(r"\s*([0-9]{1,3})\.(\|--|\s)(.+)")
_FIGURE = re.compile(r"\d+(?:[.,]\d*)?%?")
_MORE = re.compile(r"\s+(?:\|\s+`?\|--\s+)?((?:AS\S+\s+)?[\w-]*[.:][\w.:%-]+(?: \(\S+)?)\s*")
_WINMTR_HEADER = re.compile(r"\s*\|\s*Host\s+-\s+%\s*\|\s*Sent\s*\|")
_WINMTR_HOP = re.compile(r"\s*\|([^|]*)-\s+\d+\s*\|((?:\s*\d+\s*\|){6})\s*")
_WINMTR_COLUMNS = ("Snt", "Rcv", "Best", "Avg", "Wrst", "Last")


def mtr_host(text: str) -> str:
    """The hop in a host cell: `name`, `name (address)`, either after an AS number, or a word of silence.

    >>> [mtr_host(cell) for cell in ("AS64500 gw (192.0.2.1)", "gw (192.0.", "AS??? ???", "(no route)")]
    ['192.0.2.1', 'gw', '*', '*']
    """
    before, _, inside = text.strip().partition("(")
    name = (before.split() or ["???"])[-1]
    if name.endswith("???") or " " in inside:
        return SILENT
    return responder(name, inside[:-1] if inside.endswith(")") else None)


def best_time(columns: Sequence[str], figures: Sequence[str]) -> float | None:
    """The least round-trip time in a row, or failing that the mean or the last."""
    cells = dict(zip(columns, figures, strict=False))
    cell = cells.get("Best") or cells.get("Avg") or cells.get("Last") or ""
    return float(cell.rstrip("%").replace(",", ".")) if _FIGURE.fullmatch(cell) else None


def mtr_line(text: str) -> Line | None:
    """A banner, a header, a hop or a further responder.

    >>> mtr_line("  2.|-- 192.0.2.1   0.0%   10   9.0   9.2   8.5   9.5   0.4")[:3]
    ('hop', 2, '192.0.2.1')
    """
    if found := _HOP.match(text):
        words = found[3].split()
        cut = len(words)
        while cut > 1 and _FIGURE.fullmatch(words[cut - 1]):
            cut -= 1
        hop, figures = mtr_host(" ".join(words[:cut])), tuple(words[cut:])
        is_row = len(figures) > 1 and (found[2] == "|--" or "%" in text or len(figures) > 3)
        return Line(HOP, int(found[1]), hop, MTR, (), figures) if is_row or hop == SILENT else None
    if found := _HEADER.fullmatch(text):
        return Line(HEADER, dialect=MTR, facts=facts(source=found[1]), figures=tuple(found[2].split()))
    if found := _BANNER.fullmatch(text):
        return Line(PREFACE, facts=facts(source=found[1], target=found[2], address=found[3], time=found[4]))
    if found := _MORE.fullmatch(text):
        return Line(MORE, hop=mtr_host(found[1]), dialect=MTR)
    return None


def winmtr_line(text: str) -> Line | None:
    """The header or a row of WinMTR's table. Rows have no numbers, and a message may stand for a host."""
    if found := _WINMTR_HOP.fullmatch(text):
        figures, host = tuple(found[2].replace("|", " ").split()), found[1].strip()
        is_message = figures[1] == "0" or (" " in host and "(" not in host)
        return Line(HOP, None, SILENT if is_message else mtr_host(host), MTR, (), figures)
    return Line(HEADER, dialect=MTR, figures=_WINMTR_COLUMNS) if _WINMTR_HEADER.match(text) else None
