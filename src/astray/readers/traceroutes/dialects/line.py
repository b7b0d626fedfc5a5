"""What one line of a tool's output can say."""

import re
from typing import NamedTuple

from astray.data.hops import SILENT
from astray.readers.traceroutes.traces import HOP_OF

HOP = "hop"
"""A numbered hop."""
MORE = "more"
"""Further responders at the hop above."""
HEADER = "header"
"""Opens a trace."""
PREFACE = "preface"
"""Tells something about the next trace: a command, a date, mtr's banner."""
END = "end"
"""Closes a trace."""
NOISE = "noise"
"""Part of the output that says nothing about the route: a blank line, a rule, MPLS labels."""
OTHER = "other"

ADDRESS = r"(?:\d{1,3}(?:\.\d{1,3}){3}|(?=[0-9A-Fa-f]*:[0-9A-Fa-f]*:)[0-9A-Fa-f:.]{2,45}(?:%[\w.-]+)?)"
is_address = re.compile(ADDRESS).fullmatch


class Line(NamedTuple):
    kind: str
    number: int | None = None
    """The hop's number. An `OTHER` line has one if it starts as a hop does."""
    hop: str = SILENT
    dialect: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    """Any of `source`, `target`, `address`, `protocol`, `time` and `reached`."""
    figures: tuple[str, ...] = ()
    """The columns of mtr: their names in a header, their values at a hop."""


def facts(**known: str | None) -> tuple[tuple[str, str], ...]:
    """The facts that are known, in the form that a `Line` holds them."""
    return tuple((name, value) for name, value in known.items() if value)


def responder(first: str, second: str | None) -> str:
    """The hop for `name (address)`. GNU's traceroute prints the two the other way round.

    >>> responder("10.1.2.3.example.net", "192.0.2.1"), responder("192.0.2.1", "gateway")
    ('192.0.2.1', '192.0.2.1')
    """
    if first == second and first.isalpha():  # "Internal (Internal)": a looking glass hides the router.
        return SILENT
    return HOP_OF[second if second and is_address(second) else first]
