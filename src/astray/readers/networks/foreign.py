"""What the readers of whole graphs share: limits, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from astray.data.graph import Graph
from astray.errors import InputError, LimitError
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions

MOST_DECLARED_NODES = 50_000_000
"""A header can declare any number of nodes in a few bytes, and each needs a label."""


def check_declared(nodes: int, item: Input) -> None:
    """Refuse a file that declares too many nodes."""
    if nodes > MOST_DECLARED_NODES:
        raise LimitError(
            f"{item.name} declares {nodes:,} nodes, and the limit is {MOST_DECLARED_NODES:,}. "
            "Give the graph as an edge list."
        )


def check_square(shape: tuple[int, ...], item: Input) -> None:
    """Refuse a matrix that is not square, or too large."""
    if len(shape) != 2 or shape[0] != shape[1]:
        size = " × ".join(f"{length:,}" for length in shape) or "one number"
        raise InputError(f"{item.name}: an adjacency matrix is square, and this one is {size}.")
    check_declared(shape[0], item)


@contextmanager
def read_as(kind: str, item: Input) -> Iterator[None]:
    """Turn what another library raises, and what `Graph` refuses, into an error that names the file."""
    try:
        yield
    except (LimitError, MemoryError):
        raise
    except Exception as error:  # The libraries' errors have no common base.
        if isinstance(error, InputError) and str(error).startswith(item.name):
            raise
        cause = " ".join(str(error).partition(" -- ")[0].split()).rstrip(".")[:300]
        place = item.name if isinstance(error, InputError) else f"{item.name} cannot be read as {kind}"
        raise InputError(f"{place}: {cause}.") from error


def matrix_graph(matrix: Any, labels: Any, options: ReadOptions, ledger: Ledger) -> Graph:
    """The graph of a square matrix, with its diagonal accounted for."""
    signed = options.signed or options.cumulative
    graph = Graph.from_scipy(matrix, labels, directed=options.directed, signed=signed)
    ledger.pass_over("self-loops", int(np.count_nonzero(matrix.diagonal())))
    return graph


def edge_graph(
    ends: Any, weights: Any, labels: Any, options: ReadOptions, ledger: Ledger, *, directed: bool
) -> Graph:
    """The graph of pairs of places in `labels`. An undirected file's edges go both ways."""
    sources, targets = ends
    signed = options.signed or options.cumulative
    graph = Graph.from_codes(
        sources, targets, weights, labels, directed=directed and options.directed, signed=signed
    )
    ledger.pass_over("self-loops", int(np.count_nonzero(sources == targets)))
    return replace(graph, directed=options.directed)
