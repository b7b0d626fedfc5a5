"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from astray.readers.options import COLUMN_NAMES, DATE_ORDERS, ReadOptions

INPUT_HELP = "a file, folder, tar archive, glob or -, plain or compressed"


def add_inputs(parser: ArgumentParser, metavar: str = "INPUT") -> None:
    """One or more inputs, as `inputs`."""
    parser.add_argument("inputs", nargs="+", metavar=metavar, help=INPUT_HELP)


def add_json(parser: ArgumentParser) -> None:
    """`--json`."""
    parser.add_argument("--json", action="store_true", help="print JSON lines instead of a summary")


def add_output(parser: ArgumentParser) -> None:
    """`-o DIR` and `--json`."""
    parser.add_argument("-o", "--output", default="astray-out", metavar="DIR", help="default: %(default)s")
    add_json(parser)


def add_reading(parser: ArgumentParser, *, routes: bool = False, graphs: bool = False) -> None:
    """The options of `ReadOptions` that apply to routes, to graphs or to both."""
    add = parser.add_argument_group("reading").add_argument
    add("--input-format", metavar="NAME", help="the format, where its content does not tell")
    add("--include", action="append", metavar="GLOB", help="the files to take from a folder or an archive")
    add("--columns", metavar="A,B", help=f"a table's columns by position, from: {', '.join(COLUMN_NAMES)}")
    add("--skip-bad", action="store_true", help="count damaged records and go on")
    add("--timezone", metavar="ZONE", help="the zone of times that name none (default: UTC)")
    add("--date-order", choices=DATE_ORDERS, help="whether 01/02/2024 has the day or the month first")
    if routes:
        add("--source", metavar="NAME", help="the source of routes that name none (default: local)")
    if graphs:
        add("--directed", action="store_true", help="keep the direction of edges")
        add("--signed", action="store_true", help="allow negative weights")
        add("--resolution", type=int, metavar="BASES", help="the bin size to take from an .mcool file")


def reading(arguments: Namespace) -> dict[str, Any]:
    """The reading options that were given, as keywords."""
    return {field.name: value for field in fields(ReadOptions) if (value := vars(arguments).get(field.name))}
