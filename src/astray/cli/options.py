"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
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


def add_view(parser: ArgumentParser) -> None:
    """How routes are seen."""
    add = parser.add_argument_group("routers").add_argument
    add("--ip2as", metavar="FILE", help="a pyasn or CAIDA pfx2as table, to name the AS of each culprit")
    add(
        "--by", choices=("router", "as"), type=str.lower, help="analyse traceroutes by router (default) or AS"
    )
    add("--routers", metavar="FILE", type=Path, help="keep only the routers or prefixes listed here")


def add_detector(parser: ArgumentParser) -> None:
    """`--detector`."""
    parser.add_argument(
        "--detector",
        choices=("auto", "evidence", "em", "bgp"),
        help="default: bgp for BGP, else evidence; em is the hypergraph mixture as published",
    )


def add_judging(parser: ArgumentParser) -> None:
    """What routes are judged against, and how strictly."""
    parser.add_argument(
        "--baseline", nargs="+", action="extend", metavar="PATH", help="usual routes, or a saved baseline"
    )
    parser.add_argument(
        "--fdr", type=float, help="the false discovery rate of flagged routes (default: 0.05)"
    )
    add_detector(parser)


def add_timeline(parser: ArgumentParser) -> None:
    """`--window` and `--method`."""
    parser.add_argument(
        "--window", metavar="DURATION", help="the length of a snapshot, such as 15m, 1h or 1d"
    )
    parser.add_argument(
        "--method", metavar="NAME", help="the timeline's entropy and distance (default: local)"
    )


def add_filters(parser: ArgumentParser) -> None:
    """Which events count."""
    add = parser.add_argument_group("events").add_argument
    items = "prefixes, ASes, routers, sources, PREFIX=AS pairs, or files that list them"
    add(
        "--only",
        nargs="+",
        action="extend",
        metavar="ITEM",
        help=f"show only events that concern these: {items}",
    )
    add("--ignore", nargs="+", action="extend", metavar="ITEM", help="hide events that these account for")
    add("--fail-on-event", action="store_true", help="exit with status 1 if there is an event")


def add_cluster(parser: ArgumentParser) -> None:
    """Where the work runs."""
    add = parser.add_argument_group("large inputs").add_argument
    add("--scheduler", dest="client", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add("--scratch", metavar="DIR", help="where batches wait (default: TMPDIR; on a cluster, by the output)")


def keywords(arguments: Namespace) -> dict[str, Any]:
    """The options that were given, as keywords of the command's function: all but those for the printing."""
    ours = {"command", "inputs", "output", "json", "fail_on_event"}
    given = vars(arguments).items()
    return {
        name: value for name, value in given if name not in ours and value is not None and value is not False
    }
