"""The rows of edge lists as arrays, with one table of labels for all the files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from astray.arrays import Floats, Ints
from astray.data.cells import NumberColumn, coded, without_faults
from astray.data.dates import TIME
from astray.data.graph import Graph
from astray.data.keys import intern
from astray.data.labels import as_labels
from astray.data.times import TimeColumn, time_cells
from astray.data.windows import moment
from astray.errors import InputError
from astray.readers.ledger import Ledger
from astray.readers.networks.edge_columns import EdgeTable, edge_table
from astray.readers.networks.edge_files import refuse_edge_lists
from astray.readers.options import ReadOptions
from astray.readers.tabular.table import time_column

__all__ = ["EdgeTable", "Edges", "edge_table", "read_edges", "refuse_edge_lists"]

_NETWORKX_WEIGHT = r"""^\{.*['"]weight['"]: *(?:np\.\w+\()?([^,)}]+).*\}$"""
_FLOAT = r"^[0-9]+\.0$|^[0-9](?:\.[0-9]+)?[eE]\+[0-9][0-9]$"
_ROWS_AT_ONCE = 200_000
_EMPTY = {"source": pl.String, "target": pl.String}


@dataclass(frozen=True, eq=False)
class Edges:
    """One entry for each row read."""

    sources: Ints
    targets: Ints
    """The two ends, as places in `labels`."""
    labels: pl.Series
    options: ReadOptions
    weights: Floats | None = None
    times: Ints | None = None
    """Microseconds since 1970."""
    layers: pl.Series | None = None
    steps: bool = False
    """Whether the times are plain numbers, each unit held as a second."""

    @classmethod
    def of_frame(cls, frame: pl.DataFrame, options: ReadOptions) -> Edges:
        """The edges of a frame like that of `frame`."""
        return cls.of_frames([frame], options)

    @classmethod
    def of_frames(cls, frames: Iterable[pl.DataFrame], options: ReadOptions) -> Edges:
        """The edges of such frames, one after another. Only a frame's distinct labels are kept as text."""
        codes, tables, others = [], [], []
        for frame in frames:
            ends = pl.concat([frame["source"], frame["target"]])
            local, table = coded(ends)
            codes.append(local.reshape(2, -1))
            # A copy, as a gathered string would keep its whole block alive.
            tables.append(table + "")
            others.append(frame.select(name for name in ("weight", "time", "layer") if name in frame))
        if not tables:
            return cls.of_frames([pl.DataFrame(schema=_EMPTY)], options)
        merged, labels = coded(pl.concat(tables))
        for local, places in zip(codes, np.split(merged, np.cumsum([len(t) for t in tables])), strict=False):
            local[:] = places[local]
        sources, targets = np.concatenate(codes, axis=1)
        rest = pl.concat(others, how="diagonal")
        weights = rest["weight"].fill_null(1).to_numpy() if "weight" in rest else None
        times = rest["time"].to_physical().to_numpy() if "time" in rest else None
        layers = rest.get_column("layer", default=None)
        return cls(sources, targets, as_labels(labels), options, weights, times, layers)

    def __len__(self) -> int:
        return len(self.sources)

    def frame(self) -> pl.DataFrame:
        """The rows, with `source` and `target` and, where known, `weight`, `time` and `layer`."""
        times = None if self.times is None else pl.Series(self.times).cast(TIME)
        ends = {"source": self.labels.gather(self.sources), "target": self.labels.gather(self.targets)}
        others = {"weight": self.weights, "time": times, "layer": self.layers}
        return pl.DataFrame(ends | {name: values for name, values in others.items() if values is not None})

    def graph(self, rows: slice | Ints | None = None) -> Graph:
        """The graph of these rows, on the nodes that they name. Where there are times, repeats add up."""
        if rows is None:
            return self._joined(self.sources, self.targets, self.weights, self.labels)
        chosen = np.arange(len(self))[rows] if isinstance(rows, slice) else rows
        return next(self.graphs(chosen, np.array([0, len(chosen)])))

    def graphs(self, rows: Ints, bounds: Ints) -> Iterator[Graph]:
        """The graph of each stretch `rows[bounds[i]:bounds[i + 1]]`."""
        first = 0
        while first < len(bounds) - 1:
            last = max(first + 1, int(np.searchsorted(bounds, bounds[first] + _ROWS_AT_ONCE, "right")) - 1)
            yield from self._side_by_side(
                rows[bounds[first] : bounds[last]], bounds[first : last + 1] - bounds[first]
            )
            first = last

    def _side_by_side(self, rows: Ints, bounds: Ints) -> Iterator[Graph]:
        """Many small graphs cost less as the disjoint parts of one."""
        parts = np.repeat(np.arange(len(bounds) - 1, dtype=np.int64) << 32, np.diff(bounds))
        ends = np.stack([parts | self.sources[rows], parts | self.targets[rows]], axis=1).ravel()
        codes, first = intern(ends.view(np.uint64))
        weights = None if self.weights is None else self.weights[rows]
        whole = self._joined(
            codes[::2], codes[1::2], weights, self.labels.gather(ends[first].astype(np.uint32))
        )
        for start, stop in pairwise(np.searchsorted(first, 2 * bounds).tolist()):
            low, high = int(whole.indptr[start]), int(whole.indptr[stop])
            yield replace(
                whole,
                indptr=whole.indptr[start : stop + 1] - low,
                indices=whole.indices[low:high] - start,
                weights=whole.weights[low:high].copy(),
                labels=whole.labels.slice(start, stop - start),
            )

    def _joined(self, sources: Ints, targets: Ints, weights: Floats | None, labels: pl.Series) -> Graph:
        options = self.options
        if weights is None and (self.times is not None or options.cumulative):
            links, counts = np.unique(sources.astype(np.int64) << 32 | targets, return_counts=True)
            sources, targets, weights = links >> 32, links.astype(np.int32), counts.astype(np.float64)
        signed = options.signed or options.cumulative
        return Graph.from_codes(sources, targets, weights, labels, directed=options.directed, signed=signed)


def read_edges(tables: Sequence[EdgeTable], options: ReadOptions, ledger: Ledger) -> Edges:
    """All the rows of these tables, accounted for in the ledger."""
    options = replace(options, cumulative=any(table.cumulative for table in tables))
    clock = time_column([(each.table, each.columns) for each in tables], options)
    frames = (frame for table in tables for frame in _sound_frames(table, clock, options, ledger))
    edges = replace(Edges.of_frames(frames, options), steps=clock.kind == "steps")
    ledger.records += len(edges)
    ledger.pass_over("self-loops", int(np.count_nonzero(edges.sources == edges.targets)))
    if edges.times is not None and len(edges) and not edges.steps:
        ledger.span(moment(edges.times.min()), moment(edges.times.max()))
    return edges


def _sound_frames(
    edges: EdgeTable, clock: TimeColumn, options: ReadOptions, ledger: Ledger
) -> Iterator[pl.DataFrame]:
    table, numbers = edges.table, NumberColumn()
    if not table.layout.width:
        return
    table.describe(edges.columns, ledger)
    for frame in table.frames(edges.columns, ledger):
        if any(dtype.is_nested() for dtype in frame.dtypes):
            raise InputError(f"{table.item.name}: a column of an edge list cannot hold lists or records.")
        read = {role: as_labels(frame[role]) for role in ("source", "target", "layer") if role in frame}
        faults = [(cells.is_null(), cells, f"the {role} is missing") for role, cells in read.items()]
        if "time" in frame:
            cells = time_cells(frame)
            read["time"] = clock.read(cells, table.row_namer(frame))
            faults.append((cells.is_null(), cells, "the time is missing"))
            faults.append((read["time"].is_null(), cells, '"{}" is not a time'))
        if (written := _weight_cells(frame)) is None:
            frame = frame.drop("weight", strict=False)
        else:
            read["weight"] = weights = numbers.read(written)
            faults += numbers.faults("weight", written, weights)
            if not (options.signed or options.cumulative) and (weights < 0).any():
                _refuse_negative(table.row_namer(frame), weights)
        frame = without_faults(frame.with_columns(**read), faults, table.complain_to(ledger))
        yield _sides_apart(frame) if edges.bipartite else _same_numbers(frame)


def _weight_cells(frame: pl.DataFrame) -> pl.Series | None:
    """The weights as written, out of networkx's `{'weight': 2}` too. Its `{}` is no weight."""
    cells: pl.Series | None = frame.get_column("weight", default=None)
    if cells is None or cells.dtype != pl.String or not cells.head(1).str.starts_with("{").any():
        return cells
    weights = cells.str.replace(_NETWORKX_WEIGHT, "$1")
    return None if weights.str.contains(r"^\{.*\}$").all() else weights.str.replace(r"^\{.*\}$", "1")


def _refuse_negative(name_row: Callable[[int], str], weights: pl.Series) -> None:
    if len(rows := ((weights < 0) & weights.is_finite()).arg_true()):
        raise InputError(
            f"{name_row(rows[0])}: the weight {weights[rows[0]]:g} is negative. Pass --signed for a signed "
            "graph, --cumulative for additions and removals, or --columns with _ to pass the column over."
        )


def _sides_apart(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(source="left:" + pl.col("source"), target="right:" + pl.col("target"))


def _same_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Where all nodes are whole numbers, a column saved as floats (7.0, 7e+00) names the same ones as 7."""
    ends = frame.select("source", "target")
    floats = [
        end for end in ends if end.head(1).str.contains(_FLOAT).any() and end.str.contains(_FLOAT).all()
    ]
    if floats and all(end.str.contains(f"{_FLOAT}|^[0-9]+$").all() for end in ends):
        numbers = [end.cast(pl.Float64) for end in floats]
        if all(((each == each.floor()) & (each < 2**53)).all() for each in numbers):
            return frame.with_columns(each.cast(pl.Int64).cast(pl.String) for each in numbers)
    return frame
