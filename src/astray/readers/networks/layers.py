"""A multilayer network: rows of `layer source target weight`, or a file for each layer.

The names of layers and nodes come from `NAME_layers.txt` and `NAME_nodes.txt` beside the data.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from astray.data.cells import coded
from astray.data.graph import Graph
from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.inputs import Inputs, find_inputs, natural
from astray.readers.ledger import Ledger
from astray.readers.networks.edge_columns import is_edge_header
from astray.readers.networks.edges import Edges, EdgeTable, edge_table, read_edges
from astray.readers.networks.graphs import EDGES, GraphSource
from astray.readers.options import ReadOptions
from astray.readers.tabular.layout import BLANKS, is_comment, split_line
from astray.readers.tabular.table import Table, is_companion

_POSITIONS = ("layer", "source", "target", "weight")
_FEW_LAYERS = 12
_NAME_FILE = re.compile(r"(|.*[_.-])(layers|nodes)\.(?:txt|csv|tsv)", re.IGNORECASE)
_ID_HEADER = re.compile(r"(?:layer|node)?[ _]?id|layer|node", re.IGNORECASE)
# A file called `all_layers.txt` that starts like this holds edges, not names.
_EDGE_ROW = re.compile(
    r"(?i)\W*(?:\d+[\s,;]+\d+[\s,;]+\d+(?:[\s,;]+[\d.]+)?\s*$|.*\b(?:source|target|u\W+v)\b)"
)


def read_layers(
    inputs: Inputs, options: ReadOptions, check_count: Callable[[int], None]
) -> tuple[dict[str, Graph], Ledger]:
    """The layers by name, and the account of the reading. `check_count` may refuse their number."""
    ledger = Ledger(options.skip_bad)
    found = find_inputs(inputs, options, ledger)
    lists = [item for item in found if len(found) > 1 and _is_name_list(item)]
    data = [_as_data(item, alone=len(found) == 1) for item in found if item not in lists]
    source = GraphSource(data or found, replace(options, include=()))
    files = [item for item, _ in source.files]
    if tables := _layered_tables(source, options):
        ledger.add(source.new_ledger())
        layers = dict(_split(read_edges(tables, options, ledger), tables[0], check_count))
    else:
        check_count(len(files))
        layers = dict(zip(source.stems, (graph for _, graph in source), strict=True))
        ledger.add(source.ledger)
    layer_names, node_names = (_names(kind, files[0], lists, ledger) for kind in ("layers", "nodes"))
    return _named(layers, layer_names, node_names), ledger


def _as_data(item: Input, *, alone: bool) -> Input:
    """A glob names the README too, which may be left out; an `all_layers.txt` of edges may not."""
    if alone or _NAME_FILE.fullmatch(item.plain_name.name):
        return replace(item, named=True)
    found = replace(item, named=False)
    return found if is_companion(found) else item


def _is_name_list(item: Input) -> bool:
    return bool(_NAME_FILE.fullmatch(item.plain_name.name)) and not _EDGE_ROW.match(
        item.head().partition("\n")[0]
    )


def _layered_tables(source: GraphSource, options: ReadOptions) -> list[EdgeTable]:
    """The files as tables with a layer column, or none if each file is a layer."""
    if any(name != EDGES for _, name in source.files):
        return []
    first = source.files[0][0]
    alone = len(source) == 1 and not re.match(r"% *(sym|asym|bip) ", first.head())
    narrow = Table.of(first, is_edge_header).layout.width < 3
    table = edge_table(first, options, positional=_POSITIONS if alone and not narrow else ())
    layout = table.table.layout
    if "layer" not in table.columns:
        return []
    if layout.width > len(_POSITIONS) and not options.columns and not is_edge_header(layout.header or ()):
        raise InputError(
            f"{first.name} has {layout.width} columns. Name them with --columns, such as --columns "
            "layer,source,target,weight,_. Links between layers are not part of reducibility: leave them out."
        )
    tables = [table, *(edge_table(item, options) for item, _ in source.files[1:])]
    if without := [each.table.item.name for each in tables if "layer" not in each.columns]:
        raise InputError(
            f"{first.name} has a layer column, and {without[0]} has none. Choose with --include."
        )
    return tables


def _split(edges: Edges, table: EdgeTable, check_count: Callable[[int], None]) -> Iterator[tuple[str, Graph]]:
    codes, names = coded(pl.Series(dtype=pl.String) if edges.layers is None else edges.layers)
    guessed = edges.weights is None and not (edges.options.columns or table.table.layout.header)
    if guessed and len(names) > max(_FEW_LAYERS, len(edges.labels) / 4):
        raise InputError(
            f"{table.table.item.name} looks like one graph with weights: its first column has {len(names):,} "
            "values. If they are layers, pass --columns layer,source,target."
        )
    check_count(len(names))
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    for name, own in sorted(zip(names, rows, strict=False), key=lambda layer: natural(layer[0])):
        yield name, edges.graph(own)


def _names(kind: str, data: Input, lists: Sequence[Input], ledger: Ledger) -> dict[str, str]:
    """The name of each id, from the list of this kind that belongs to the data."""
    place = data.plain_name
    beside = [item for item in lists if item.plain_name.parent == place.parent] or list(_beside(data))
    fitting = []
    for item in beside:
        prefix, own_kind = _NAME_FILE.findall(item.plain_name.name)[0]
        if own_kind.lower() == kind and (
            place.name.startswith(prefix[:-1]) or (item in lists and len(beside) <= 2)
        ):
            fitting.append((len(prefix), item.name, item))
    if not fitting:
        return {}
    *_, item = max(fitting)
    ledger.note(f"names of {kind} from {item.plain_name.name}")
    return dict(_pairs(item.text(ledger)))


def _beside(data: Input) -> Iterator[Input]:
    if data.path and data.spool is None and data.offset is None:
        for path in Path(data.path).parent.glob("*[sS].*"):
            if _NAME_FILE.match(path.name) and path.is_file() and str(path) != data.path:
                item = Input(str(path), str(path), path.stat().st_size)
                if _is_name_list(item):
                    yield item


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    """Each id with its name. Between blanks, the name takes the words that further columns leave."""
    lines = [line.strip() for line in text.split("\n") if line.strip() and not is_comment(line)]
    separator = next((each for each in "\t;," if lines and re.match(rf"[^\s;,]+{each}", lines[0])), BLANKS)
    rows = [split_line(line, separator) for line in lines]
    further = max(len(rows.pop(0)) - 2, 0) if rows and _ID_HEADER.fullmatch(rows[0][0]) else 0
    for row in rows:
        if len(row) > 1 and row[1]:
            yield row[0], " ".join(row[1 : max(len(row) - further, 2)]) if separator == BLANKS else row[1]


def _named(
    layers: dict[str, Graph], layer_names: dict[str, str], node_names: dict[str, str]
) -> dict[str, Graph]:
    """The layers under their names, and their nodes too. Where names repeat, the id is added."""
    # A file called layer3 holds the layer with the id 3.
    ids = {name: name if name in layer_names else re.sub(r".*\D", "", name) for name in layers}
    titles = _distinct({name: layer_names.get(ids[name], name) for name in layers})
    if node_names:
        labels = pl.concat([graph.labels for graph in layers.values()]).unique()
        new = _distinct({label: node_names.get(label, label) for label in labels})
        old, names = pl.Series(list(new), dtype=pl.String), pl.Series(list(new.values()), dtype=pl.String)
        layers = {
            name: replace(graph, labels=graph.labels.replace(old, names)) for name, graph in layers.items()
        }
    return {titles[name]: graph for name, graph in layers.items()}


def _distinct(names: dict[str, str]) -> dict[str, str]:
    counts = Counter(names.values())
    told_apart = {key: name if counts[name] == 1 else f"{name} ({key})" for key, name in names.items()}
    return told_apart if len(set(told_apart.values())) == len(names) else {key: key for key in names}
