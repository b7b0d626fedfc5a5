"""Lines that give each responder before its times: Linux, BSD, macOS, Junos and Cisco, and `tracepath`."""

import re

from astray.data.hops import SILENT
from astray.readers.traceroutes.dialects.line import ADDRESS, END, HEADER, HOP, MORE, Line, facts, responder
from astray.readers.traceroutes.traces import HOP_OF, merged

TRACEPATH = "tracepath"
TITLE = r"(?:(?:tcp)?[Tt]raceroute6?(?:\s+from\s+\S+)?|Tracing\s+the\s+(?:route|path))\s+to"
_HEADER = re.compile(rf"\s*(?:\^C)?{TITLE}\s+([^\s(),]+)\s*(?:\(([^\s()]+)\))?(?:\s+on (TCP))?")

_PROBE = r"(?:\d+(?:[.,]\d+)?\s*ms(?:ec)?(?![\w.-])|\*|![^\s*]*|(?<!\S)\?(?!\S))"
# AS numbers, MPLS labels, TCP flags, the MTU, the return path's length, the reply's TTL, the share lost.
_NOTE = r"(?:\[[^\[\]]*\]|<[^<>]*>|F=\d+|'-\d+'|\((?:ttl ?= ?)?\d+!?\)|\(\d+% loss\)|\(AS ?\d+\)|\^C)"
_RESPONDER = re.compile(
    rf"(?:\s++|{_PROBE}|{_NOTE})*+"
    rf"(?:([^\s()\[\]<>*]++)(?:\s*+\(([^\s()]+)\))?(?::\d+)?(?=(?:\s++|{_NOTE})*+{_PROBE})|(\S.*)|$)"
)
# Most lines have one responder and nothing else, and this reads them several times faster.
_USUAL_HOP = re.compile(
    r" *+([0-9]{1,3}) ++(?:[\w.:-]++ \((\d++\.\d++\.\d++\.\d++)\)|(\d++\.\d++\.\d++\.\d++))"
    r"(?: ++\d++ ms)++ *+"
)
_NUMBER = re.compile(r"\s*([0-9]{1,3})(?=\s|$)(?!\s*ms(?:ec)?(?![\w.-]))")
_TRACEPATH_HOP = re.compile(
    r"\s*([0-9]{1,3})\??:\s+(?:(\[LOCALHOST\])|no\s+reply|send\s+failed|\?\?\?"
    r"|([^\s()]+)(?:\s+\(\s*([^\s()]+)\))?\s+(?:asymm\s+\d+\s+)?\d+(?:[.,]\d+)?\s?ms)"
)
_TRACEPATH_END = re.compile(r"\s*(?:Resume|Too\s+many\s+hops):\s+pmtu")


def traceroute_line(text: str) -> Line | None:
    """A header, a hop or further responders.

    >>> traceroute_line(" 4  a.example (192.0.2.9) [AS64500]  1.2 ms !H * 192.0.2.1  3 ms")[:3]
    ('hop', 4, '192.0.2.1|192.0.2.9')
    """
    if usual := _USUAL_HOP.fullmatch(text):
        return Line(HOP, int(usual[1]), HOP_OF[usual[2] or usual[3]])
    if numbered := _NUMBER.match(text):
        hop = _responders(text, numbered.end())
        return Line(HOP, int(numbered[1]), hop) if hop and text[numbered.end() :].strip() else None
    if header := _HEADER.match(text):
        return Line(HEADER, facts=facts(target=header[1], address=header[2], protocol=header[3]))
    hop = _responders(text, 0)
    # Without a time, a word before a star or a mark is as likely to be prose.
    is_sure = hop and ("ms" in text or (hop == SILENT and "*" in text) or re.search(ADDRESS, hop))
    return Line(MORE, hop=hop) if hop and is_sure else None


def _responders(text: str, start: int) -> str | None:
    """The hop that these probes show; None unless all of the text is understood."""
    hop = SILENT
    for first, second, unknown in _RESPONDER.findall(text, start):
        if unknown:
            return None
        if first:
            found = responder(first, second)
            hop = found if hop in (SILENT, found) else merged(hop, found)
    return hop


def tracepath_line(text: str) -> Line | None:
    """A line of `tracepath`, which gives a line to each reply, and a late one under its own hop's number.

    >>> tracepath_line(" 2:  gw.example (192.0.2.1)   0.390ms asymm  1")[:3]
    ('hop', 2, '192.0.2.1')
    """
    found = _TRACEPATH_HOP.match(text)
    if not found:
        return Line(END) if _TRACEPATH_END.match(text) else None
    if found[2]:
        return Line(HEADER, dialect=TRACEPATH)
    hop = responder(found[3], found[4]) if found[3] else SILENT
    reached = "yes" if "reached" in text[found.end() :] else None
    return Line(HOP, int(found[1]), hop, TRACEPATH, facts(reached=reached))
