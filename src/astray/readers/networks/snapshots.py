"""`read_snapshots`: a series of graphs, from one file for each or from timestamped edges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from astray.arrays import Ints, Mask
from astray.data import windows
from astray.data.graph import Graph
from astray.data.snapshot import Snapshot
from astray.data.windows import MICROSECOND, format_duration, moment, window_name
from astray.errors import InputError
from astray.progress import warn
from astray.readers.input import Input
from astray.readers.inputs import Inputs
from astray.readers.ledger import Ledger
from astray.readers.networks.cuts import FEW_TIMES, default_window, is_series, period_of
from astray.readers.networks.edges import Edges, EdgeTable, edge_table, read_edges
from astray.readers.networks.graphs import EDGES, GraphSource, pointing_to_scan
from astray.readers.options import ReadOptions

# The years 2000 to 2040 as a spreadsheet counts days, when each is held as a second.
_SERIAL_DATES = (36_526 * 10**6, 51_136 * 10**6)


@dataclass(frozen=True, eq=False)
class _Timeline:
    """Edges cut by time: snapshot i starts at `starts[i]`, with rows `order[bounds[i]:bounds[i+1]]`."""

    edges: Edges
    order: Ints
    starts: Ints
    bounds: Ints
    window: timedelta | None
    partial: tuple[bool, bool] = (False, False)

    def __iter__(self) -> Iterator[Snapshot]:
        length, last = (self.window or timedelta(0)) // MICROSECOND, len(self.starts) - 1
        graphs = self.edges.graphs(self.order, self.bounds)
        for i, (start, graph) in enumerate(zip(self.starts.tolist(), graphs, strict=True)):
            partial = (i == 0 and self.partial[0]) or (i == last and self.partial[1])
            yield _snapshot(self.edges, graph, start, start + length, partial)


class SnapshotSource:
    """A series of graphs, which can be iterated many times.

    Files that are each a snapshot are read as they are needed. Timestamped edges are read once, on first
    use, and held as arrays.
    """

    def __init__(self, inputs: Inputs, window: timedelta | None, options: ReadOptions) -> None:
        self._files = GraphSource(inputs, options, ordered=True)
        self._window, self.options = window, options
        self._timed = self._timed_tables()
        self.cumulative = options.cumulative or any(table.cumulative for table in self._timed)
        """Whether the snapshots hold changes, not whole graphs."""
        if window and not self._timed:
            warn("The edges have no times, so each file is a snapshot and the window is not used.")

    @property
    def ledger(self) -> Ledger:
        """The account of the latest reading."""
        return self._files.ledger

    @property
    def window(self) -> timedelta | None:
        """The length of a snapshot; None where each is a file, or one of a few distinct times."""
        return self._timeline.window if self._timed else None

    def __len__(self) -> int:
        return len(self._timeline.starts) if self._timed else len(self._files)

    def __iter__(self) -> Iterator[Snapshot]:
        if self._timed:
            yield from self._timeline
            return
        for (_, graph), stem in zip(self._files, self._files.stems, strict=True):
            yield Snapshot(stem, graph, change=self.cumulative)

    def __repr__(self) -> str:
        return f"SnapshotSource({len(self._files):,} files)"

    def _timed_tables(self) -> list[EdgeTable]:
        """Every file's table, if the first that has rows has times."""
        third = "time" if len(self._files) == 1 or self._window else "weight"
        tables: list[EdgeTable] = []
        for item, name in self._files.files:
            table = self._table(item, third) if name == EDGES else None
            if table and "time" in table.columns:
                tables.append(table)
            elif not table or table.table.layout.width:
                if not tables:
                    return []
                raise InputError(
                    f"{tables[0].table.item.name} has times, and {item.name} has none. "
                    "Choose the files with --include, or name their columns with --columns."
                )
        return tables

    def _table(self, item: Input, third: str) -> EdgeTable:
        with pointing_to_scan([item]):
            return edge_table(item, self.options, third=third)

    @cached_property
    def _timeline(self) -> _Timeline:
        self._files.ledger = ledger = self._files.new_ledger()
        edges = read_edges(self._timed, self.options, ledger)
        if edges.times is None or not len(edges):
            raise InputError(f"{self._timed[0].table.item.name} holds no edges.")
        return _cut(edges, edges.times, self._window, ledger)


def window_snapshot(
    edges: Edges, rows: slice | Ints, start: int, end: int, *, partial: bool = False
) -> Snapshot:
    """The snapshot of these rows, between two times in microseconds. Steps are named by their number."""
    return _snapshot(edges, edges.graph(rows), start, end, partial)


def _snapshot(edges: Edges, graph: Graph, start: int, end: int, partial: bool) -> Snapshot:
    change = edges.options.cumulative
    if edges.steps:
        return Snapshot(_step_name(start), graph, partial=partial, change=change)
    return Snapshot(window_name(moment(start)), graph, moment(start), moment(end), partial, change)


def _step_name(time: int) -> str:
    return f"{time / 1e6:.6f}".rstrip("0").rstrip(".")


def _cut(edges: Edges, times: Ints, window: timedelta | None, ledger: Ledger) -> _Timeline:
    order = np.argsort(times, kind="stable")
    times = times[order]
    firsts = np.flatnonzero(np.r_[True, times[1:] != times[:-1]])
    ticks, counts = times[firsts], np.diff(firsts, append=len(times))
    kept = _without_strays(ticks, counts, edges, window, ledger)
    ticks, counts, partial = ticks[kept], counts[kept], (False, False)
    if not window and is_series(ticks, counts, steps=edges.steps):
        window = None if edges.steps else period_of(ticks)
        starts = np.arange(ticks[0], ticks[-1] + 1, window // MICROSECOND) if window else ticks
        ledger.note("one snapshot for each distinct time")
    else:
        window = window or default_window(ticks, counts, steps=edges.steps)
        (first, last), length = windows.window_starts(ticks[[0, -1]], window), window // MICROSECOND
        windows.check_count(int(last - first) // length + 1, window)
        starts, partial = np.arange(first, last + 1, length), windows.partial_ends(ticks, window)
    if edges.steps:
        ledger.note(f"times are plain numbers, from {_step_name(ticks[0])} to {_step_name(ticks[-1])}")
    if edges.steps and _SERIAL_DATES[0] <= ticks[0] <= ticks[-1] <= _SERIAL_DATES[1]:
        warn(
            "The times are read as plain numbers. If they are a spreadsheet's dates, name the column `date`."
        )
    if edges.steps and window:
        ledger.note(f"a window of {format_duration(window)} is {window.total_seconds():g} of those numbers")
    bounds = np.searchsorted(times, np.concatenate([ticks[:1], starts[1:], ticks[-1:] + 1]))
    if edges.options.cumulative:  # No change may be lost, so strays join the windows at the ends.
        bounds[[0, -1]] = 0, len(times)
    return _Timeline(edges, order, starts, bounds, window, partial)


def _without_strays(
    ticks: Ints, counts: Ints, edges: Edges, window: timedelta | None, ledger: Ledger
) -> Mask:
    """Which of the distinct times belong on the timeline. The others are accounted for."""
    first, last = windows.stray_limits(ticks, counts)
    kept = (first <= ticks) & (ticks <= last)
    if not window and len(ticks) <= FEW_TIMES and is_series(ticks, counts, steps=edges.steps):
        kept |= 2 * counts >= np.median(counts)  # A whole snapshot is no stray, however far from the rest.
    if strays := int(counts[~kept].sum()):
        example = ticks[~kept][0]
        shown = _step_name(example) if edges.steps else window_name(moment(example))
        if edges.options.cumulative:
            ledger.note(f"{strays:,} changes with stray times, such as {shown}, join the nearest window")
        else:
            ledger.pass_over(f"edges with stray times, such as {shown}", strays)
            ledger.records -= strays
        if not edges.steps:
            ledger.start, ledger.end = moment(ticks[kept][0]), moment(ticks[kept][-1])
    return kept


def read_snapshots(inputs: Inputs, window: str | timedelta | None = None, **options: Any) -> SnapshotSource:
    """The snapshots in files, folders, archives or globs. The keywords are those of `ReadOptions`.

    >>> edges = Input.of_bytes(b"a b 2024-03-01T10:05\\nb c 2024-03-01T12:40\\n")
    >>> [(snapshot.name, snapshot.graph.edges) for snapshot in read_snapshots(edges, window="1h")]
    [('2024-03-01T10:00:00Z', 1), ('2024-03-01T11:00:00Z', 0), ('2024-03-01T12:00:00Z', 1)]
    """
    length = None if window is None else windows.parse_duration(window)
    return SnapshotSource(inputs, length, ReadOptions.of(**options))
