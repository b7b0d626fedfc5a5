"""The formats that a watch reads: those of routes, and timestamped edges."""

import re
from collections.abc import Iterator

import polars as pl

from astray.errors import InputError
from astray.readers.input import HEAD, Input
from astray.readers.ledger import Ledger
from astray.readers.networks.edges import edge_table, read_edges
from astray.readers.options import ReadOptions
from astray.readers.route_formats import reader, recognise

EDGES = "edges"
TABLES = ("table", "matrix", "sets", EDGES)
"""Formats whose first lines say how to read the others."""
_JSON_LINES = ("atlas", "scamper", "ris-live")
_OBJECT_ON_A_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[][^\n]*[}\]]\s*\n")
_NOT_TEXT = (b"PAR1", b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


def format_of(item: Input, options: ReadOptions) -> str | None:
    """The format of the routes or edges that this begins with, or None."""
    if not item.start().strip():
        return None
    if options.input_format:
        return options.input_format
    if options.columns:
        return "table" if "hops" in options.columns else EDGES
    name = recognise(item, options)
    if name not in (None, "matrix", "sets"):
        return name
    try:
        return (
            name
            if name == "matrix" or "time" not in edge_table(item, options, third="time").columns
            else EDGES
        )
    except InputError:
        return name


def by_line(start: bytes, input_format: str) -> bool:
    """Whether content that starts like this has a record on each line, so that it can be read in pieces."""
    if b"\0" in start or start.startswith(_NOT_TEXT):
        return False
    if input_format in _JSON_LINES:
        endless = len(start) >= HEAD and b"\n" not in start and start.startswith(b'{"')
        return endless or bool(_OBJECT_ON_A_LINE.match(start))
    return input_format in (*TABLES, "bgpdump")


def parse(item: Input, input_format: str, options: ReadOptions, ledger: Ledger) -> Iterator[pl.DataFrame]:
    """The records, as frames of routes or of edges."""
    if input_format == EDGES:
        edges = read_edges([edge_table(item, options, third="time")], options, ledger)
        if len(edges) and edges.times is None:
            raise InputError(f"{item.name}: a watch needs a time on each edge. Name it with --columns.")
        yield edges.frame()
    else:
        yield from (batch.frame for batch in reader(input_format).read([item], options, ledger))
