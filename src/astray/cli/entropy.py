"""`astray entropy`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from astray.cli import console, options
from astray.progress import notice
from astray.spectral.methods import ENTROPY_METHODS, ENTROPY_TOLERANCE, checked_tolerance

if TYPE_CHECKING:
    from astray.readers.networks.graphs import GraphSource


def configure(parser: ArgumentParser) -> None:
    """The arguments of the command."""
    options.add_inputs(parser, "GRAPH")
    add_method(parser, ENTROPY_METHODS, f"in nats (default: {ENTROPY_TOLERANCE})")


def add_method(parser: ArgumentParser, methods: Sequence[str], unit: str) -> None:
    """The options that `entropy` and `distance` share."""
    add = parser.add_argument
    add(
        "--method",
        choices=methods,
        default="auto",
        metavar="NAME",
        help=f"{', '.join(methods)} (default: auto)",
    )
    add("--tolerance", type=float, metavar="X", help=f"the error allowed to auto and lanczos, {unit}")
    add("--seed", type=int, default=0, metavar="N", help="the seed of the random probes (default: 0)")
    options.add_json(parser)
    options.add_reading(parser, graphs=True)


def run(arguments: Namespace) -> int:
    """Print the entropy of each graph."""
    from astray.readers.networks.graphs import read_graphs
    from astray.spectral.entropy import entropy

    tolerance = checked_tolerance(arguments.tolerance, ENTROPY_TOLERANCE)
    graphs, rows = read_graphs(arguments.inputs, **options.reading(arguments)), []
    for name, graph in graphs:
        found = entropy(graph, arguments.method, tolerance=tolerance, random_state=arguments.seed)
        record = {"input": name, "method": found.method, "entropy": found.value, "error": found.error}
        if arguments.json:
            console.json_lines([record | {"nodes": graph.nodes, "edges": graph.edges}])
        error = f"{found.error:.2g}" if found.error else ""
        rows.append([name, f"{graph.nodes:,}", f"{graph.edges:,}", found.method, f"{found.value:.6f}", error])
    tell_reading(graphs, arguments, "Input")
    if not arguments.json:
        columns = ["graph", "nodes", "edges", "method", "entropy (nats)", "error (95%)"]
        console.table(columns, rows, numbers=["nodes", "edges", *columns[-2:]])
    return 0


def tell_reading(graphs: GraphSource, arguments: Namespace, heading: str, *more: str) -> None:
    """Say how the input was read. With `--json`, only if some was left out, and on standard error."""
    lines = graphs.ledger.describe("edges")
    if not arguments.json:
        console.facts(heading, [*lines, *more])
        console.say()
    elif graphs.ledger.skipped or graphs.ledger.left_out:
        notice("; ".join(lines))
