"""The lines around a trace in a terminal or a log: the command, the date, and what tools say besides."""

import re

from astray.readers.traceroutes.dialects.line import NOISE, OTHER, PREFACE, Line, facts
from astray.readers.traceroutes.dialects.stamps import STAMP

_COMMAND = re.compile(
    r"(?:^|[$#%>❯]|(?<=\s)sudo(?=\s))\s*(?:\S*/)?(traceroute6?|tracepath6?|tracert|mtr)(?:\.exe)?\s+([^|>;&#]*)",
    re.I,
)
_HOST = re.compile(r"(?=.*[.:])(?![\d.]{0,6}$)\w[\w.:-]*|::[\w:.]+")
# Options whose value could pass for the target.
_TAKES_A_HOST = {
    "-s",
    "-S",
    "-g",
    "-a",
    "-i",
    "-F",
    "--address",
    "--source",
    "--filename",
    "source",
    "gateway",
}
_PROTOCOLS = {
    "-I": "icmp",
    "--icmp": "icmp",
    "-T": "tcp",
    "--tcp": "tcp",
    "--udp": "udp",
    "-U": "udp",
    "-u": "udp",
}
_DATE = re.compile(rf"[\W_]*+(?:[A-Za-z ]{{1,20}}[:=]\s*)?({STAMP})(?!\d)")
_NOISE = re.compile(
    r"[\s|_=+-]*+(?:$|(?:\[|<)?MPLS|\[Label=|VRF info|Type escape sequence|WinMTR|My traceroute|Keys: "
    r"|Packets\s+Pings|traceroute6?: Warning|Trace complete|\^C\s*$)"
)
_NUMBER = re.compile(r"\s*([0-9]{1,3})(?:\s|$|\??:(?:\s|$)|\.(?:\s|\||$))")


def noise_line(text: str) -> Line | None:
    """A line of a tool's output that says nothing about the route."""
    return Line(NOISE) if _NOISE.match(text) else None


def shell_line(text: str) -> Line | None:
    """A command that makes a trace, or a date.

    >>> shell_line("me@box:~$ sudo mtr -r --tcp -c 10 example.org > out.txt").facts
    (('target', 'example.org'), ('protocol', 'tcp'))
    """
    if command := _COMMAND.search(text):
        words = command[2].split()
        operands = [
            word for before, word in zip(["", *words], words, strict=False) if before not in _TAKES_A_HOST
        ]
        target = next((word for word in operands if _HOST.fullmatch(word)), None)
        protocol = next((_PROTOCOLS[word] for word in words if word in _PROTOCOLS), None)
        return Line(PREFACE, facts=facts(target=target, protocol=protocol))
    date = _DATE.match(text)
    return date and Line(PREFACE, facts=facts(time=date[1]))


def other_line(text: str) -> Line:
    """Any other line, with its number if it starts as a hop does."""
    numbered = _NUMBER.match(text)
    return Line(OTHER, int(numbered[1]) if numbered else None)
