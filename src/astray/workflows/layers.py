"""`reduce_layers`: which layers of a multilayer network can be merged without losing structure."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from astray.data.graph import Graph
from astray.data.snapshot import Snapshot
from astray.errors import InputError
from astray.progress import warn
from astray.readers.input import Input
from astray.readers.ledger import Ledger
from astray.readers.networks.layers import read_layers
from astray.readers.options import ReadOptions
from astray.report.layers import layers_figure, layers_page, layers_summary, verdict
from astray.report.page import to_plotly
from astray.spectral.distance import as_graphs
from astray.spectral.layers import Hierarchy, aggregate, check_count, cluster_layers
from astray.store.folder import DEFAULT_FOLDER, Place, new_folder
from astray.store.tables import write_csv

_JOIN = " + "
_PATHS = (str, os.PathLike, Input)


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Hierarchy):
    """The hierarchy of a network's layers, with the layers themselves."""

    graphs: dict[str, Graph]
    method: str
    ledger: Ledger
    """How the input was read."""

    @property
    def reading(self) -> list[str]:
        """The account of the files in a few lines; none if graphs were given."""
        return self.ledger.describe("edges") if self.ledger.records else []

    @property
    def layers(self) -> pl.DataFrame:
        """A row for each layer: `layer`, `nodes`, `edges`, `entropy` and its `group` in the best cut."""
        groups = {name: number for number, group in enumerate(self.best_cut, 1) for name in group}
        rows = [
            (name, graph.nodes, graph.edges, entropy, groups[name])
            for (name, graph), entropy in zip(self.graphs.items(), self.entropies, strict=True)
        ]
        return pl.DataFrame(rows, ["layer", "nodes", "edges", "entropy", "group"], orient="row")

    @property
    def steps(self) -> pl.DataFrame:
        """A row for each cut, from step 0, before any merge: the fields of `Merge`, and `best`."""
        rows: list[tuple[Any, ...]] = [(0, None, None, None, len(self.names), self.q[0])]
        rows += [
            (m.step, _JOIN.join(m.first), _JOIN.join(m.second), m.distance, m.layers, m.q)
            for m in self.merges
        ]
        steps = pl.DataFrame(rows, ["step", "first", "second", "distance", "layers", "q"], orient="row")
        return steps.with_columns(best=pl.col("step") == self.best_step)

    def reduced(self) -> dict[str, Graph]:
        """The layers of the best cut, each the sum of its group and named `a + b`."""
        return {
            _JOIN.join(group): aggregate([self.graphs[name] for name in group]) for group in self.best_cut
        }

    def plot(self) -> Any:
        """The dendrogram above q, as a Plotly figure."""
        return to_plotly(layers_figure(self))

    def write(self, folder: Place = DEFAULT_FOLDER) -> Path:
        """Write the output files, in place of those of an earlier run, and give the folder."""
        first, second = np.triu_indices(len(self.names), 1)
        names = pl.Series(self.names)
        pairs = {"first": names[first], "second": names[second], "distance": self.distances[first, second]}
        with new_folder(folder, self.ledger.paths) as fresh:
            write_csv(self.steps, fresh / "merges.csv")
            write_csv(self.layers, fresh / "layers.csv")
            write_csv(pl.DataFrame(pairs), fresh / "distances.csv")
            write_csv(pl.concat(starmap(_edge_rows, self.reduced().items())), fresh / "reduced.csv")
            (fresh / "report.html").write_text(
                layers_page(self, self.layers, self.method, self.reading), "utf-8"
            )
        return Path(folder)

    def _repr_html_(self) -> str:
        return layers_summary(self)

    def __repr__(self) -> str:
        return f"Reduction({verdict(self)})"


def reduce_layers(
    layers: Any,
    method: str = "auto",
    *,
    tolerance: float | None = None,
    random_state: Any = 0,
    **options: Any,
) -> Reduction:
    """Cluster a network's layers, and find the cut that best tells it from the aggregate of them all.

    `layers` is paths, a list of graphs (then named "1", "2", ...) or a dict of them. The other keywords are
    those of `ReadOptions`.

    >>> star, pairs = Graph.from_edges([0, 0, 0], [1, 2, 3]), Graph.from_edges([1, 3], [2, 4])
    >>> reduce_layers({"a": pairs, "b": star, "c": star}).merges[0].first
    ['b']
    """
    reading = ReadOptions.of(**options)
    given, ledger = _named_layers(layers, reading)
    graphs = dict(
        zip(
            given, as_graphs([*given.values()], directed=reading.directed, signed=reading.signed), strict=True
        )
    )
    if ledger and ledger.skipped:
        warn(f"Skipped as damaged: {ledger.skipped:,}; the first: {ledger.skipped_examples[0]}")
    hierarchy = cluster_layers(graphs, method, tolerance, random_state)
    return Reduction(**vars(hierarchy), graphs=graphs, method=method, ledger=ledger or Ledger())


def _named_layers(layers: Any, options: ReadOptions) -> tuple[dict[str, Any], Ledger | None]:
    if isinstance(layers, _PATHS):
        return read_layers(layers, options, check_count)
    if (
        not isinstance(layers, Iterable)
        or hasattr(layers, "is_multigraph")
        or getattr(layers, "ndim", 3) == 2
    ):
        raise InputError("Give the layers as paths, or as a list or a dict of graphs.")
    items: list[Any] = list(layers.items() if isinstance(layers, Mapping) else layers)
    if items and all(isinstance(item, _PATHS) for item in items):
        return read_layers(items, options, check_count)
    named = dict(_name(item, number) for number, item in enumerate(items, 1))
    if len(named) < len(items):
        raise InputError("Two layers have the same name. Names are compared as text: rename one.")
    return named, None


def _name(item: Any, number: int) -> tuple[str, Any]:
    if isinstance(item, Snapshot):
        return item.name, item.graph
    if isinstance(item, tuple) and len(item) == 2 and not isinstance(item[0], list):
        return str(item[0]), item[1]
    return str(number), item


def _edge_rows(name: str, graph: Graph) -> pl.DataFrame:
    sources, targets, weights = graph.edge_list()
    edges = pl.DataFrame(
        {"source": graph.labels[sources], "target": graph.labels[targets], "weight": weights}
    )
    return edges.select(pl.lit(name).alias("layer"), pl.all())
