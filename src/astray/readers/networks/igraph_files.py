"""GraphML, GML and Pajek, through igraph."""

import re
import warnings
from collections.abc import Callable
from html import unescape
from typing import Any

import numpy as np
import polars as pl

from astray.arrays import Floats
from astray.data.graph import Graph
from astray.data.labels import as_labels
from astray.errors import InputError, import_extra
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.foreign import check_declared, edge_graph, read_as
from astray.readers.options import ReadOptions

_VERTICES = re.compile(rb"^[ \t]*\*vertices[ \t]+(\d{1,30})", re.IGNORECASE | re.MULTILINE)
_ONE_WAY = re.compile(rb"^[ \t]*\*(?:arcs|arcslist|matrix)\b.*\n\s*[-\d]", re.IGNORECASE | re.MULTILINE)
_TWO_WAY = re.compile(rb"^[ \t]*\*edges(?:list)?\b.*\n\s*\d", re.IGNORECASE | re.MULTILINE)
_SECTION = re.compile(rb"^(?=[ \t]*\*(?:arcs|edges|matrix))", re.IGNORECASE | re.MULTILINE)
_REFERENCE = r"&#?\w+;"
_SOURCE_LINE = re.compile(r"^Error at \S+: ")


def read_graphml(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """The first graph of a file. Nodes go by their ids or, where those only count them, by name or label."""
    network = _parsed("GraphML", item, item, ledger)
    ids = as_labels(network.vs["id"] if network.vcount() else [])
    ids = ids.str.replace_all("&#38;", "&", literal=True)  # libxml2 leaves this one in an attribute.
    counted = any(ids.equals(prefix + as_labels(range(len(ids)))) for prefix in ("n", ""))
    return _graph(network, _labels(network, ids, ledger) if counted else ids, item, options, ledger)


def read_gml(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """Nodes go by name or label, else by id. Where an edge has no `weight`, its `value` is taken."""
    network = _parsed("GML", item, Input.of_bytes(b"".join(item.blocks(ledger))), ledger)
    ids = as_labels(network.vs["id"] if "id" in network.vs.attributes() else range(network.vcount()))
    # networkx writes what is not ASCII as references, which igraph leaves as they are.
    return _graph(network, _labels(network, ids, ledger, unescape), item, options, ledger)


def read_pajek(item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    """Nodes go by name, else by number. Beside `*Arcs`, each of `*Edges` goes both ways."""
    text = b"".join([*item.blocks(ledger), b"\n"])
    for declared in _VERTICES.findall(text):
        check_declared(int(declared), item)
    # igraph gives all links the direction of the last section, so each kind is read by itself.
    head, *sections = _SECTION.split(text)
    kinds = [b"".join(filter(kind.match, sections)) for kind in (_ONE_WAY, _TWO_WAY)]
    parts = [head + kind for kind in kinds] if all(kinds) else [head + b"".join(kinds)]
    network, *others = (_parsed("Pajek", item, Input.of_bytes(part), ledger) for part in parts)
    for other in others:
        if options.directed:
            other.to_directed()
        network.add_edges(other.get_edgelist(), {name: other.es[name] for name in other.es.attributes()})
    numbers = as_labels(range(1, network.vcount() + 1))
    return _graph(network, _labels(network, numbers, ledger), item, options, ledger)


def _parsed(kind: str, item: Input, content: Input, ledger: Ledger) -> Any:
    igraph = import_extra("igraph", "formats", f"Reading {item.name}")
    with content.plain(ledger) as path, read_as(kind, item), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # They are about attributes that we do not use.
        try:
            return getattr(igraph.Graph, f"Read_{kind}")(str(path))
        except igraph.InternalError as error:
            raise ValueError(_SOURCE_LINE.sub("", str(error))) from error


def _labels(
    network: Any, ids: pl.Series, ledger: Ledger, decoded: Callable[[str], str] | None = None
) -> pl.Series:
    """The nodes' names or labels, with ids for those that have none, if that tells them all apart."""
    for attribute in ("name", "label"):
        if attribute in network.vs.attributes():
            labels = as_labels(network.vs[attribute]).replace("", None).fill_null(ids)
            if decoded and labels.str.contains(_REFERENCE).any():
                labels = as_labels(
                    [re.sub(_REFERENCE, lambda found: decoded(found[0]), text) for text in labels]
                )
            if labels.n_unique() == len(labels):
                ledger.note(f"nodes by {attribute}")
                return labels
            ledger.note(f"nodes share a {attribute}, so it is not used")
    return ids.fill_null("")


def _weights(network: Any, ledger: Ledger) -> Floats | None:
    for attribute in ("weight", "Weight", "value"):
        if attribute in network.es.attributes():
            ledger.note(f"weights from {attribute}")
            given = [1.0 if value in (None, "") else value for value in network.es[attribute]]
            weights = np.array(given, np.float64)
            return np.where(np.isnan(weights), 1.0, weights)  # igraph's mark of an edge that has none.
    return None


def _graph(network: Any, labels: pl.Series, item: Input, options: ReadOptions, ledger: Ledger) -> Graph:
    with read_as("a graph", item):
        if labels.n_unique() < len(labels):
            raise InputError("several nodes have neither an id nor a name")
        ends = np.array(network.get_edgelist(), np.int32).reshape(-1, 2).T
        return edge_graph(
            ends, _weights(network, ledger), labels, options, ledger, directed=network.is_directed()
        )
