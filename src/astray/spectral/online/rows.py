"""Each node's neighbours, for the edge terms of `local`.

A batch has to visit every edge of the nodes it touches, so it writes their rows anew at the end of one pool.
The pool is packed when it is full.
"""

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.kernels import kernel
from astray.spectral.online.batch import TRACE, replace_term, two_sum
from astray.spectral.online.slots import FREE, UNCLAIMED
from astray.spectral.prefetch import prefetch
from astray.spectral.terms import edge_term

ENTRY = np.dtype([("slot", "i4"), ("weight", "f8")])
# An edge at a touched node: its place in the batch, the other end's slot and place (or -1), the weights.
VISIT = np.dtype([("place", "i4"), ("slot", "i4"), ("other", "i8"), ("before", "f8"), ("after", "f8")])
_PIECE = 256


class Rows:
    """The row of the node in slot `s` is `pool[spans[s, 0]:spans[s, 1]]`. The pool is free from `end`."""

    def __init__(self, lengths: Ints, pool: Array) -> None:
        stops = np.cumsum(lengths, dtype=np.int64)
        self.spans, self.pool, self.end = np.column_stack([stops - lengths, stops]), pool, len(pool)

    def of(self, slots: Ints) -> tuple[Ints, Array]:
        """The length of each of these rows, and their entries end to end."""
        starts, stops = self.spans[slots].T
        lengths = stops - starts
        return lengths, self.pool.take(
            np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
        )

    def rewrite(self, nodes: Array, touched: Array, changed: Array, log: Array) -> Array:
        """Enter a batch that is stored, and give a `VISIT` for each edge of its nodes."""
        if len(self.spans) < len(nodes):
            self.spans = np.pad(self.spans, ((0, len(nodes) - len(self.spans)), (0, 0)))
        room = int(touched["tally"].sum())
        if self.end + room > len(self.pool):
            live = int((self.spans[:, 1] - self.spans[:, 0]).sum())
            # The spare room pays for the next packing, which passes over every slot.
            pool = np.empty(2 * live + room + len(self.spans), ENTRY)
            self.end, self.pool = _pack(self.spans, self.pool, pool), pool
        visits = _rewrite(self.spans, self.pool, self.end, nodes, touched, changed, log)
        self.end += room
        return visits


@kernel
def _pack(spans: Ints, pool: Array, packed: Array) -> int:
    end = 0
    for slot in range(len(spans)):
        start = end
        for at in range(spans[slot, 0], spans[slot, 1]):
            packed[end] = pool[at]
            end += 1
        spans[slot, 0], spans[slot, 1] = start, end
    return end


@kernel
def _rewrite(
    spans: Ints, pool: Array, end: int, nodes: Array, touched: Array, changed: Array, log: Array
) -> Array:
    # A node's changed edges form a chain of halves: 2e at the first end of edge e, 2e + 1 at the second.
    heads, pending = np.empty(len(touched), np.int64), np.empty(len(touched), np.int64)
    following, most = np.empty(2 * len(log), np.int64), len(log)
    for i in range(len(touched)):
        slot = touched[i]["place"]
        heads[i], pending[i], nodes[slot]["place"] = -1, -1, i
        most += spans[slot, 1] - spans[slot, 0]
    for half in range(2 * len(log)):
        place = log[half >> 1]["second"] if half & 1 else log[half >> 1]["first"]
        following[half], heads[place] = heads[place], half

    visits, count = np.empty(most, VISIT), 0
    for i in range(len(touched)):
        if i + 8 < len(touched):
            for at in range(spans[touched[i + 8]["place"], 0], spans[touched[i + 8]["place"], 1], 4):
                prefetch(pool, at)
            for at in range(spans[touched[i + 2]["place"], 0], spans[touched[i + 2]["place"], 1]):
                prefetch(nodes, pool[at]["slot"])
        own, start, half = touched[i]["place"], end, heads[i]
        while half >= 0:
            entry, weight = log[half >> 1], changed[half >> 1]["high"]
            other = entry["first"] if half & 1 else entry["second"]
            pending[other] = i
            if weight > 0:
                pool[end]["slot"], pool[end]["weight"] = touched[other]["place"], weight
                end += 1
            if i < other:
                visit = visits[count]
                visit["place"], visit["slot"], visit["other"] = i, touched[other]["place"], other
                visit["before"], visit["after"] = entry["before"], weight
                count += 1
            half = following[half]
        for at in range(spans[own, 0], spans[own, 1]):
            other = nodes[pool[at]["slot"]]["place"]
            if other >= 0 and pending[other] == i:
                continue
            pool[end] = pool[at]
            end += 1
            if other < 0 or i < other:
                visit = visits[count]
                visit["place"], visit["slot"], visit["other"] = i, pool[at]["slot"], other
                visit["before"], visit["after"] = pool[at]["weight"], pool[at]["weight"]
                count += 1
        spans[own, 0], spans[own, 1] = start, end
    for i in range(len(touched)):
        nodes[touched[i]["place"]]["place"] = UNCLAIMED if touched[i]["tally"] else FREE
    return visits[:count]


@kernel
def edge_terms(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Each edge's term. All come from this one loop, so a term leaves a sum as it entered."""
    terms = np.empty(len(weights))
    for i in range(len(terms)):
        terms[i] = edge_term(first[i], second[i], weights[i])
    return terms


@kernel
def edge_gaps(
    visits: Array, nodes: Array, before: Floats, after: Floats, a: float, b: float, sums: Floats
) -> Floats:
    """Each visited edge's part of the divergence, where `a` and `b` are 1/vol before and after.

    Its new term takes the place of its old one in `sums`.
    """
    gaps, high, low = np.empty(len(visits)), sums[TRACE, 0], sums[TRACE, 1]
    for start in range(0, len(visits), _PIECE):
        count = min(_PIECE, len(visits) - start)
        own, other, weight = np.empty(3 * count), np.empty(3 * count), np.empty(3 * count)
        for i in range(count):
            visit, old, new, mean = visits[start + i], 3 * i, 3 * i + 1, 3 * i + 2
            own[old], own[new] = before[visit["place"]], after[visit["place"]]
            other[new] = nodes[visit["slot"]]["high"]
            other[old] = before[visit["other"]] if visit["other"] >= 0 else other[new]
            weight[old], weight[new] = visit["before"], visit["after"]
            own[mean], other[mean] = a * own[old] + b * own[new], a * other[old] + b * other[new]
            weight[mean] = a * weight[old] + b * weight[new]
        terms = edge_terms(own, other, weight)
        for i in range(count):
            gaps[start + i] = max(0.0, (a * terms[3 * i] + b * terms[3 * i + 1] - terms[3 * i + 2]) / 2)
            high, low = replace_term(high, low, terms[3 * i], terms[3 * i + 1])
    sums[TRACE, 0], sums[TRACE, 1] = two_sum(high, low)
    return gaps
