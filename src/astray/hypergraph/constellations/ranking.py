"""The routers and small sets that best predict the rest of a route, chosen greedily.

The chosen routers cut the routes into cells, one for each pattern of them. Every other router has a chance in
each cell. A cut changes that chance only where the training routes show a clear difference, so a candidate
gains nothing from what is already known, and loses little by noise.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from astray.arrays import Floats, Ints, Mask
from astray.hypergraph.constellations.sets import Interaction
from astray.hypergraph.constellations.table import Table
from astray.kernels import kernel
from astray.workers import on_threads

_SINGLES, _SETS = 256, 8


@dataclass(frozen=True)
class Pick:
    columns: tuple[int, ...]
    gain: float
    """The fall in the other routers' log-loss, in nats for each held-out route."""
    share: float
    """The gains so far, over the held-out log-loss of all routers when none is known."""


@dataclass(frozen=True, eq=False)
class _Model:
    """A slot is a cell and a column that occurs in it. Counts have a training and a held-out row."""

    table: Table
    weights: Floats
    cell_of_row: Ints
    slot_of_entry: Ints
    cells: Ints
    columns: Ints
    counts: Floats
    sizes: Floats
    chances: Floats
    others: Floats
    """The routers of each column that are left to predict."""

    @classmethod
    def blind(cls, table: Table) -> _Model:
        """No router is known."""
        weights, width = np.array([table.counts - table.held, table.held]), len(table.supports)
        counts, sizes = np.ascontiguousarray(weights @ table.matrix), weights.sum(axis=1, keepdims=True)
        return cls(
            table,
            weights,
            np.zeros(len(table.counts), np.int64),
            table.matrix.indices.astype(np.int32),
            np.zeros(width, np.int64),
            np.arange(width),
            counts,
            sizes,
            (counts[0] + 0.5) / (sizes[0] + 1),
            table.members.astype(np.float64),
        )

    @cached_property
    def penalties(self) -> Floats:
        """What one more chance in each cell must gain, in nats, so that noise seldom gains it anywhere."""
        slots = np.bincount(self.cells, minlength=self.sizes.shape[1])
        penalties: Floats = np.log(1 + np.maximum(np.sqrt(self.sizes[0]), slots))
        return penalties

    def gain(self, columns: tuple[int, ...]) -> float:
        """What knowing these columns gains on the training routes, in nats."""
        gains = self._gains(columns[0])
        first = float(gains.sum())
        return first + self.knowing(columns[0])[0].gain(columns[1:]) if columns[1:] else first

    def knowing(self, column: int) -> tuple[_Model, float]:
        """The model with its cells cut by this column, and what that gains on the held-out routes."""
        has, lengths = self.table.has(column), np.diff(self.table.matrix.indptr)
        cell_of_row, old_cells, cell_of = _compact(2 * self.cell_of_row + has, 2 * self.sizes.shape[1])
        slots, old, _ = _compact(2 * self.slot_of_entry + np.repeat(has, lengths), 2 * len(self.cells))
        parents, changed = old // 2, self._gains(column) > 0
        cells = cell_of[2 * self.cells[parents] + old % 2]
        counts = np.array(
            [np.bincount(slots, np.repeat(part, lengths), len(old)) for part in self.weights], float
        )
        sizes = np.array([np.bincount(cell_of_row, part, len(old_cells)) for part in self.weights], float)
        before = self.chances[parents]
        chances = np.where(changed[parents], (counts[0] + before) / (sizes[0, cells] + 1), before)
        others = self.others - (np.arange(len(self.others)) == column)
        gain = self._held_gain(column, np.flatnonzero(changed), others)
        columns = self.columns[parents]
        model = _Model(
            self.table, self.weights, cell_of_row, slots, cells, columns, counts, sizes, chances, others
        )
        return model, gain

    def _inside(self, column: int, part: int) -> tuple[Floats, Floats]:
        """The count of each slot and the size of each cell, over the routes through a column."""
        counts, sizes = np.zeros(len(self.cells)), np.zeros(self.sizes.shape[1])
        rows, indptr = self.table.rows_with(column).astype(np.int32, copy=False), self._indptr
        _add_rows(rows, indptr, self.slot_of_entry, self.cell_of_row, self.weights[part], counts, sizes)
        return counts, sizes

    @cached_property
    def _indptr(self) -> Ints:
        return self.table.matrix.indptr.astype(np.int64)

    def _gains(self, column: int) -> Floats:
        counts, sizes = self._inside(column, 0)
        state = self.cells, self.columns, self.counts[0], self.sizes[0], self.penalties, self.others
        _weigh(counts, sizes, column, *state)
        return counts

    def _held_gain(self, column: int, slots: Ints, others: Floats) -> float:
        cells, before = self.cells[slots], self.chances[slots]
        counts, sizes = self.counts[:, slots], self.sizes[:, cells]
        parts = [self._inside(column, part) for part in range(2)]
        inside = np.array([part[0][slots] for part in parts]), np.array([part[1][cells] for part in parts])
        gains = log_loss(counts[1], sizes[1], before)
        for ones, rows in (inside, (counts - inside[0], sizes - inside[1])):
            gains -= log_loss(ones[1], rows[1], (ones[0] + before) / (rows[0] + 1))
        return float((gains * others[self.columns[slots]]).sum())


def log_loss(ones: Floats, rows: Floats, chances: Floats) -> Floats:
    """The loss of predicting `chances` where `ones` of `rows` are 1, in nats."""
    chances = np.clip(chances, 1e-12, 1 - 1e-12)
    losses: Floats = -ones * np.log(chances) - (rows - ones) * np.log1p(-chances)
    return losses


def rank(table: Table, found: list[Interaction], monitors: int) -> list[Pick]:
    """At most `monitors` columns in order of worth, some of them in sets that tell only together."""
    model, held = _Model.blind(table), max(1.0, table.held.sum())
    blind = float((log_loss(model.counts[1], model.sizes[1], model.chances) * model.others).sum())
    singles = {*table.balanced(_SINGLES).tolist(), *(column for one in found[:100] for column in one.columns)}
    candidates = [(column,) for column in sorted(singles)] + _synergies(found)
    gains = on_threads(lambda columns: model.gain(columns) / len(columns), candidates)
    # Gains mostly fall as more is known, so only the head of the queue is weighed afresh.
    queue = sorted((-gain, columns, 0) for gain, columns in zip(gains, candidates, strict=True))
    picks: list[Pick] = []
    known: set[int] = set()
    total, noise = 0.0, 2 * math.log(len(table.supports) + 1)
    while queue and len(known) < monitors:
        worth, columns, weighed_at = heapq.heappop(queue)
        columns = tuple(column for column in columns if column not in known)
        if not columns or len(known) + len(columns) > monitors:
            continue
        if weighed_at < len(known):
            heapq.heappush(queue, (-model.gain(columns) / len(columns), columns, len(known)))
            continue
        if -worth <= noise:
            break
        gain = 0.0
        for column in columns:
            model, step = model.knowing(column)
            gain += step
        total, known = total + gain, known | {*columns}
        picks.append(Pick(columns, gain / held, total / blind if blind else 0.0))
    return picks


def _synergies(found: list[Interaction]) -> list[tuple[int, ...]]:
    """Sets that tell more about one further router together than they do one by one."""
    gains = []
    for one in (one for one in found[:100] if len(one.columns) > 2):
        order = len(one.columns)
        shares = np.reshape(one.cells, (2,) * order).T / sum(one.cells)
        extra = [
            _information(shares, {told}, {*range(order)} - {told})
            - sum(_information(shares, {told}, {other}) for other in range(order) if other != told)
            for told in range(order)
        ]
        told = int(np.argmax(np.round(extra, 9)))
        gains.append((-extra[told], one.columns[:told] + one.columns[told + 1 :]))
    return [columns for loss, columns in sorted(gains)[:_SETS] if loss < 0]


def _information(shares: Floats, first: set[int], second: set[int]) -> float:
    def entropy(axes: set[int]) -> float:
        margin = shares.sum(axis=tuple({*range(shares.ndim)} - axes))
        return -float((margin[margin > 0] * np.log(margin[margin > 0])).sum())

    return entropy(first) + entropy(second) - entropy(first | second)


def _compact(codes: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """The codes numbered without gaps, the old code of each new one, and the new one of each old."""
    used: Mask = np.zeros(size, np.bool_)
    used[codes] = True
    new = np.cumsum(used, dtype=codes.dtype) - 1
    return new[codes], np.flatnonzero(used), new


@kernel
def _add_rows(
    rows: Ints, indptr: Ints, slots: Ints, cells: Ints, weights: Floats, counts: Floats, sizes: Floats
) -> None:
    for row in rows:
        weight = weights[row]
        sizes[cells[row]] += weight
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            counts[np.uint64(slots[entry])] += weight


@kernel
def _entropy(ones: float, rows: float) -> float:
    return (
        -ones * math.log(ones / rows) - (rows - ones) * math.log1p(-ones / rows) if 0 < ones < rows else 0.0
    )


@kernel
def _weigh(
    inside: Floats,
    inside_sizes: Floats,
    column: int,
    cells: Ints,
    columns: Ints,
    counts: Floats,
    sizes: Floats,
    penalties: Floats,
    others: Floats,
) -> None:
    """Turn the count of each slot inside a column into the gain of cutting it there."""
    for slot in range(len(cells)):
        cell, both, count, gain = cells[slot], inside[slot], counts[slot], 0.0
        part, size = inside_sizes[cell], sizes[cell]
        # χ² bounds the gain from above, and spares most logarithms.
        if (both * size - part * count) ** 2 * size > penalties[cell] * part * (size - part) * count * (
            size - count
        ):
            gain = _entropy(count, size) - _entropy(both, part) - _entropy(count - both, size - part)
            gain = max(0.0, gain - penalties[cell]) * (others[columns[slot]] - (columns[slot] == column))
        inside[slot] = gain
