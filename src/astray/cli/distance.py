"""`astray distance`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from astray.cli import console, options
from astray.cli.entropy import add_method, tell_reading
from astray.errors import InputError
from astray.progress import warn
from astray.spectral.methods import DISTANCE_METHODS, DISTANCE_TOLERANCE, checked_tolerance

if TYPE_CHECKING:
    from astray.spectral.estimate import Estimate

_NODES_SHOWN = 5


def configure(parser: ArgumentParser) -> None:
    """The arguments of the command."""
    parser.add_argument("first", metavar="A", help="a graph file, plain or compressed, or -")
    parser.add_argument("second", metavar="B", help="the graph to compare it with")
    add_method(parser, DISTANCE_METHODS, f"as a share of the distance (default: {DISTANCE_TOLERANCE})")


def run(arguments: Namespace) -> int:
    """Print the distance between two graphs."""
    from astray.readers.networks.graphs import read_graphs
    from astray.spectral.distance import distance

    tolerance = checked_tolerance(arguments.tolerance, DISTANCE_TOLERANCE)
    names = list(dict.fromkeys([arguments.first, arguments.second]))
    sources = [read_graphs(name, **options.reading(arguments)) for name in names]
    for name, source in zip(names, sources, strict=True):
        if len(source) > 1:
            raise InputError(f"{name} holds {len(source):,} graphs. Name one file, or use astray changes.")
    graphs = [graph for source in sources for _, graph in source]
    a, b = graphs[0], graphs[-1]
    if a.nodes and b.nodes and not a.labels.is_in(b.labels.implode()).any():
        warn("The graphs have no node in common. Nodes are matched by label.")
    found = distance(a, b, arguments.method, tolerance=tolerance, random_state=arguments.seed)
    for heading, source, graph in zip("AB", sources, graphs, strict=False):
        tell_reading(source, arguments, heading, f"{graph.nodes:,} nodes, {graph.edges:,} edges")
    if found.clamped:
        warn(
            f"The {found.method} divergence is negative, so the distance is clamped to 0. Try --method auto."
        )
    if arguments.json:
        record = {"first": arguments.first, "second": arguments.second, "method": found.method}
        console.json_lines(
            [record | {"distance": found.value, "error": found.error, "clamped": found.clamped}]
        )
    else:
        _summarise(found)
    return 0


def _summarise(found: Estimate) -> None:
    error = f" ± {found.error:.2g} at 95%" if found.error else ""
    console.facts("Distance", [f"{found.value:.6g}{error} ({found.method})"])
    if found.value and (shares := found.largest_shares(_NODES_SHOWN)):
        console.say()
        rows = [(label, f"{share / found.value**2:.1%}") for label, share in shares.items() if share > 0]
        console.table(["node", "share"], rows, numbers=["share"])
