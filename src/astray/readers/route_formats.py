"""The route formats, and how a file's is recognised. A format's module is imported when it is first tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from astray.data.routes import Routes
from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

BATCH = 500_000
"""About the most routes that a reader puts in one batch."""


class RouteReader(Protocol):
    """What the module of each format offers."""

    def recognises(self, start: bytes, head: str, item: Input) -> bool:
        """Whether a file with these first bytes, or this first text, is in the format. Never raises."""

    def read(self, inputs: Sequence[Input], options: ReadOptions, ledger: Ledger) -> Iterator[Routes]:
        """The routes of these files in order, small files sharing a batch. The caller counts the routes."""


@dataclass(frozen=True)
class RouteFormat:
    module: str
    family: str
    """Formats of one family are read together from a folder."""
    slow: bool = False
    """Whether parsing holds the interpreter lock, so that only processes can share the work."""


# In the order in which they are tried: a table is what remains.
FORMATS = {
    "mrt": RouteFormat("bgp.mrt", "bgp", slow=True),
    "warts": RouteFormat("traceroutes.warts", "scamper", slow=True),
    "atlas": RouteFormat("traceroutes.atlas", "atlas", slow=True),
    "scamper": RouteFormat("traceroutes.scamper", "scamper", slow=True),
    "ris-live": RouteFormat("bgp.ris_live", "bgp", slow=True),
    "ripestat": RouteFormat("bgp.ripestat", "bgp", slow=True),
    "bgpdump": RouteFormat("bgp.bgpdump", "bgp"),
    "mtr": RouteFormat("traceroutes.mtr", "traceroute", slow=True),
    "traceroute": RouteFormat("traceroutes.text", "traceroute", slow=True),
    "table": RouteFormat("tabular.route_table", "table"),
    "matrix": RouteFormat("tabular.binary_table", "matrix"),
    "sets": RouteFormat("tabular.sets", "sets"),
}


@cache
def reader(name: str) -> RouteReader:
    """The module that reads this format."""
    if name not in FORMATS:
        raise InputError(f'There is no route format "{name}". Choose from: {", ".join(FORMATS)}.')
    return cast(RouteReader, import_module(f"astray.readers.{FORMATS[name].module}"))


def recognise(item: Input, options: ReadOptions) -> str | None:
    """The format of this file's routes, by its content, or None."""
    start = item.start()
    if not start.strip():
        return None
    if options.input_format or options.columns:
        return options.input_format or "table"
    head = item.head()
    return next((name for name in FORMATS if reader(name).recognises(start, head, item)), None)
