"""Graph files other than edge lists: which format a file has, and the module that reads it."""

import re
from importlib import import_module

from astray.data.graph import Graph
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.adjacency_table import is_adjacency_table
from astray.readers.options import ReadOptions

_READERS = {
    "mtx": ("matrix_files", "read_matrix_market"),
    "npz": ("matrix_files", "read_npz"),
    "adjacency": ("adjacency_table", "read_adjacency_table"),
    "graphml": ("igraph_files", "read_graphml"),
    "gml": ("igraph_files", "read_gml"),
    "pajek": ("igraph_files", "read_pajek"),
    "cool": ("hic", "read_cooler"),
}
FORMATS = tuple(_READERS)

_SIGNS = {
    "mtx": re.compile(r"\s*%%? ?MatrixMarket\b", re.IGNORECASE),
    "graphml": re.compile(r"\s*(?=<).*?<(?:\w+:)?graphml\b", re.DOTALL),
    "gml": re.compile(r'(?:\s++|#.*+|\w++[ \t]++(?:"[^"]*+"|[\d.]++)){0,200}graph\s*\['),
    "pajek": re.compile(r"(?:.*+\n){0,200}?[ \t]*\*vertices[ \t]+\d", re.IGNORECASE),
}


def recognise(item: Input, options: ReadOptions) -> str | None:
    """The name of the file's format, by its content, or None if it is none of `FORMATS`.

    >>> recognise(Input.of_bytes(b",a,b\\na,0,1\\nb,1,0\\n"), ReadOptions())
    'adjacency'
    """
    start = item.start(256)
    if start.startswith(b"\x89HDF\r\n"):
        return "cool"
    if start.startswith(b"\x93NUMPY") or (start.startswith(b"PK\x03\x04") and b".npy" in start):
        return "npz"
    head = item.head()
    signed = (name for name, sign in _SIGNS.items() if sign.match(head))
    return next(signed, None) or ("adjacency" if is_adjacency_table(item, head) else None)


def read(name: str, item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """The graph in a file of this format. Its edges are counted in the ledger."""
    module, function = _READERS[name]
    graph: Graph = getattr(import_module(f"astray.readers.networks.{module}"), function)(
        item, options, ledger
    )
    ledger.records += graph.edges
    return graph
