"""Windows `tracert`, in any language: only the layout is relied on, never the words."""

import re
from collections.abc import Sequence

from astray.data.hops import SILENT
from astray.readers.traceroutes.dialects.line import ADDRESS, HOP, Line, facts
from astray.readers.traceroutes.traces import HOP_OF

TRACERT = "tracert"
# The unit is "ms", or a word of another script, which a wrong code page may have garbled.
UNIT = r"(?:ms|[^\s\d*.,:\[]?[^\x00-\x29\x2b-\x3e\x40-\x7f\s][^\s\d]{0,5})"
_HOP = re.compile(rf"\s*([0-9]{{1,3}})((?:\s+(?:\*|<?\d+\s*{UNIT})(?!\S)){{0,3}}+)\s+(\S.*)")
_HOST = re.compile(rf"(?:\S+\s+\[({ADDRESS})\]|({ADDRESS}))(?:\s+(\S.*))?\s*")
_NAMED_TARGET = re.compile(rf"(?<![\w.-])([\w.-]+)\s+\[({ADDRESS})\]", re.ASCII)
_BARE_TARGET = re.compile(rf"(?<![\w.:]){ADDRESS}", re.ASCII)


def tracert_line(text: str) -> Line | None:
    """A hop: three probes, then the responder or a message. A router that reports an error has fewer.

    >>> tracert_line("  3    <1 мс     *        2 ms  gw.example [192.0.2.1]")[:3]
    ('hop', 3, '192.0.2.1')
    """
    found = _HOP.match(text)
    if not found:
        return None
    number, probes, rest = found.groups()
    stars, timed = probes.count("*"), bool(probes.strip("* \t"))
    host = _HOST.fullmatch(rest)
    if host and (re.search("[:：]", host[3]) if host[3] else timed):
        hop = HOP_OF[host[1] or host[2]]
    elif stars and not timed and is_message(rest):
        hop = SILENT
    else:
        return None
    return Line(HOP, int(number), hop, TRACERT)


def is_message(text: str) -> bool:
    """Whether these are words, such as "Request timed out.", and no part of a responder."""
    return re.search(r"\d[.:]\w|[(\[]|\d\s?ms", text) is None and re.search(r"[^\s\d*]", text) is not None


def tracert_target(lines: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The target in the heading, which is the last one or two of the lines above the first hop.

    >>> tracert_target(["Routenverfolgung zu example.org [192.0.2.7]", "über maximal 30 Hops:"])
    (('target', 'example.org'), ('address', '192.0.2.7'))
    """
    for text in (" ".join(line.split()) for line in reversed(lines[-2:])):
        if named := _NAMED_TARGET.search(text):
            return facts(target=named[1], address=named[2])
        if bare := _BARE_TARGET.search(text):
            return facts(target=bare[0], address=bare[0])
    return ()
