"""`read_graph` and `read_graphs`: one graph from each file, in whichever format it has."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from astray.data.adjacency import checked_weights
from astray.data.graph import Graph
from astray.errors import InputError
from astray.progress import warn
from astray.readers.input import Input
from astray.readers.inputs import Inputs, Named, find_inputs, with_formats
from astray.readers.ledger import Ledger
from astray.readers.networks import graph_formats
from astray.readers.networks.edge_files import is_edge_list, refuse_routes
from astray.readers.networks.edges import edge_table, read_edges
from astray.readers.networks.plain_edges import first_row, plain_graph, plain_pairs
from astray.readers.options import ReadOptions

EDGES = "edges"
_EDGE_FORMATS = (EDGES, "edgelist", "table", "konect")
# Files up to this size are read a few ahead, in a thread; a larger one is never held beside the next.
_READ_AHEAD_BYTES, _READ_AHEAD = 1 << 22, 4
# Below this size, loading the compiled reader of plain pairs takes longer than it saves.
_WORTH_COMPILED = 1 << 16


class GraphSource:
    """Graph files. Each iteration reads them afresh, and gives each one's name and graph."""

    def __init__(self, inputs: Inputs, options: ReadOptions, *, ordered: bool = False) -> None:
        known = (*graph_formats.FORMATS, *_EDGE_FORMATS)
        if options.input_format not in (None, *known):
            raise InputError(
                f'There is no graph format "{options.input_format}". Choose from: {", ".join(known)}.'
            )
        self.options = options
        self._found = Ledger(options.skip_bad)
        found = find_inputs(inputs, options, self._found, ordered=ordered)
        with pointing_to_scan(found):
            self.files = with_formats(found, self._recognise, self._found, wanted="graph")
        self.ledger = self.new_ledger()
        """The account of the latest reading."""

    def new_ledger(self) -> Ledger:
        """An account of the files alone, to which a reading adds."""
        return deepcopy(self._found)

    @property
    def stems(self) -> list[str]:
        """A short name for each file: its stem or, where stems repeat, what tells the paths apart."""
        paths = [item.plain_name for item, _ in self.files]
        if len(stems := [path.stem for path in paths]) == len(set(stems)):
            return stems
        levels = zip(*(path.parent.parts for path in paths), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        return ["/".join(path.parts[shared:]) for path in paths]

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[tuple[str, Graph]]:
        self.ledger = ledger = self.new_ledger()
        for (item, _), (graph, read) in zip(self.files, self._graphs(), strict=True):
            ledger.add(read)
            if len(self) == 1 and not graph.nodes:
                raise InputError(f"{item.name} holds no edges.")
            yield item.name, graph

    def __repr__(self) -> str:
        return f"GraphSource({len(self):,} files: {', '.join(self._found.formats)})"

    def _recognise(self, item: Input) -> str | None:
        options = self.options
        if options.input_format in _EDGE_FORMATS:
            return EDGES if item.start().strip() else None
        if not options.input_format and first_row(item.start(4096)) is not None:
            return EDGES
        other = None if options.columns else graph_formats.recognise(item, options)
        return options.input_format or other or (EDGES if is_edge_list(item, options) else None)

    def _graphs(self) -> Iterator[tuple[Graph, Ledger]]:
        if len(self) == 1 or max(item.size for item, _ in self.files) > _READ_AHEAD_BYTES:
            yield from (self._read(*file) for file in self.files)
            return
        with ThreadPoolExecutor(1, thread_name_prefix="astray-reader") as reader:
            pending: deque[Future[tuple[Graph, Ledger]]] = deque()
            for file in self.files:
                pending.append(reader.submit(self._read, *file))
                if len(pending) > _READ_AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _read(self, item: Input, name: str) -> tuple[Graph, Ledger]:
        options, ledger = self.options, Ledger(self.options.skip_bad)
        if name != EDGES:
            return graph_formats.read(name, item, options, ledger), ledger
        compiled = len(self) > 20 or item.size > _WORTH_COMPILED
        if compiled and (graph := _plain_graph(item, options, ledger)) is not None:
            return graph, ledger
        with pointing_to_scan([item]):
            table = edge_table(item, options)
        edges = read_edges([table], options, ledger)
        if table.cumulative and not options.cumulative:  # The file's changes, summed, are its graph.
            summed = edges.graph()
            checked_weights(summed.weights, signed=options.signed)
            return replace(summed, signed=options.signed), ledger
        return edges.graph(), ledger


def _plain_graph(item: Input, options: ReadOptions, ledger: Ledger) -> Graph | None:
    if options.cumulative or options.columns not in ((), ("source", "target")):
        return None
    if item.size > _READ_AHEAD_BYTES and first_row(item.start()) is None:
        return None
    damage = Ledger(skip_bad=True)
    pairs = plain_pairs(item.read(damage))
    if pairs is None or damage.skipped:
        return None
    ledger.note("columns: source, target")
    ledger.records += len(pairs[0])
    ledger.pass_over("self-loops", int(np.count_nonzero(pairs[0] == pairs[1])))
    return plain_graph(*pairs, directed=options.directed, signed=options.signed)


@contextmanager
def pointing_to_scan(inputs: list[Input]) -> Iterator[None]:
    """Where these files turn out to hold no graph, say so if they hold routes."""
    try:
        yield
    except InputError:
        refuse_routes(inputs)
        raise


def read_graphs(inputs: Inputs, *more: Named, **options: Any) -> GraphSource:
    """The graph in each file, as a lazy source of `(name, graph)`. Named files keep their order.

    The keywords are those of `ReadOptions`.
    """
    named = [inputs, *more] if more else inputs
    return GraphSource(named, ReadOptions.of(**options))  # type: ignore[arg-type]


def read_graph(source: Named, **options: Any) -> Graph:
    """The graph in a file, its format recognised by its content. The keywords are those of `ReadOptions`.

    >>> read_graph(Input.of_bytes(b"From;To;Weight\\na;b;0,5\\nb;a;1\\n")).weights.tolist()
    [1.5, 1.5]
    """
    graphs = read_graphs(source, **options)
    if len(graphs) > 1:
        raise InputError(f"{source} holds {len(graphs):,} graphs. Name one file, or choose with --include.")
    [(_, graph)] = graphs
    if graphs.ledger.skipped:
        warn(f"Skipped as damaged: {graphs.ledger.skipped:,}; the first: {graphs.ledger.skipped_examples[0]}")
    return graph
