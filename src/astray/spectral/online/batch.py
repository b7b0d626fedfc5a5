"""One batch of changes: staged on copies, checked, and then entered in the degrees and the running sums.

Every running sum is a pair of floats, the second holding what the first has rounded away. A term leaves a sum
as the very float that entered it, so sums do not drift.
"""

from math import log as ln

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.kernels import kernel
from astray.spectral.online.slots import AHEAD, RECORD, USED, Table, at, claim
from astray.spectral.prefetch import prefetch

# The rows of `sums`. `TRACE` is the method's value of tr φ(L).
VOLUME, SQUARES, TRACE = range(3)
# An edge of a batch: its ends' places among the batch's nodes, and its weight before.
CHANGE = np.dtype([("first", "i4"), ("second", "i4"), ("before", "f8")])
# Within these sizes, squares and their sums neither overflow nor vanish.
SMALLEST, LARGEST = 1e-100, 1e100
# A weight under this share of all its changes is what rounding left: 0.3 − 0.1 − 0.2.
ROUNDING = 2.0**-52
BLOCK = 64


@kernel
def phi(value: float) -> float:
    """x ln x."""
    return value * ln(value) if value > 0 else 0.0


@kernel
def phis(values: Floats) -> Floats:
    """`phi`, element by element. NumPy's logarithm may differ in the last bit."""
    terms = np.empty(len(values))
    for i in range(len(terms)):
        terms[i] = phi(values[i])
    return terms


@kernel
def two_sum(first: float, second: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = first + second
    part = total - first
    return total, (first - (total - part)) + (second - part)


@kernel
def replace_term(high: float, low: float, old: float, new: float) -> tuple[float, float]:
    """The sum `high + low`, with `new` in the place of `old`. `two_sum` then rounds it into `high`."""
    step, lost = two_sum(new, -old)
    high, more = two_sum(high, step)
    return high, low + (lost + more)


@kernel
def edge_key(first: int, second: int) -> int:
    """The key of the edge between two slots."""
    return int((np.int64(min(first, second)) << 32) | np.int64(max(first, second)))


class Workspace:
    """The arrays of `stage`, for batches of up to `size` changes. Reusing them spares the page faults."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.arrays = (
            np.empty(2 * size, np.int64),
            np.empty(3 * size, np.int32),
            np.empty(3 * size, RECORD),
            np.empty(size, CHANGE),
        )


@kernel
def largest_change(changes: Floats) -> tuple[float, int]:
    """The size of the largest change, and the place of one whose size is not allowed, or -1."""
    largest = 0.0
    for i in range(len(changes)):
        size = abs(changes[i])
        if not SMALLEST <= size <= LARGEST and size != 0:
            return size, i
        largest = max(largest, size)
    return largest, -1


@kernel
def stage(
    nodes: Table, edges: Table, sources: Ints, targets: Ints, changes: Floats, workspace: tuple[Array, ...]
) -> tuple[Array, Array, Array, int]:
    """Claim a batch less its self-loops, and change the copies of its edges.

    Gives the copies of the nodes and of the edges, a `CHANGE` for each edge, and a negative edge or -1.
    """
    keys, ends_at, copies, log = workspace
    count = 0
    for i in range(len(changes)):
        keys[at(2 * count)], keys[at(2 * count + 1)] = sources[i], targets[i]
        count += sources[i] != targets[i]
    touched, places = claim(nodes, keys[: 2 * count], ends_at, copies), ends_at[2 * count :]
    for i in range(count):
        keys[i] = edge_key(touched[at(ends_at[2 * i])]["place"], touched[at(ends_at[2 * i + 1])]["place"])
    changed = claim(edges, keys[:count], places, copies[len(touched) :])
    seen, link = 0, 0
    for i in range(len(changes)):
        if sources[i] == targets[i]:
            continue
        edge = changed[at(places[at(link)])]
        if places[at(link)] == seen:
            entry, seen = log[at(seen)], seen + 1
            entry["first"], entry["second"] = ends_at[at(2 * link)], ends_at[at(2 * link + 1)]
            entry["before"] = edge["high"]
        edge["high"], lost = two_sum(edge["high"], changes[i])
        edge["low"] += lost
        edge["tally"] += abs(changes[i])
        link += 1
    for i in range(len(changed)):
        edge = changed[i]
        edge["high"], edge["low"] = two_sum(edge["high"], edge["low"])
        if abs(edge["high"]) <= ROUNDING * edge["tally"]:
            edge["high"], edge["low"], edge["tally"] = 0.0, 0.0, 0.0
        elif edge["high"] < 0:
            return touched, changed, log[:seen], i
    return touched, changed, log[:seen], -1


@kernel
def enter(
    touched: Array, changed: Array, log: Array, sums: Floats, finger: bool
) -> tuple[Floats, Floats, float]:
    """Enter the edges' changes in the copies of the nodes, and both in the sums that the method needs.

    Gives the degrees before and after, and the squared Frobenius norm of the change of the Laplacian.
    """
    before, after = np.empty(len(touched)), np.empty(len(touched))
    for i in range(len(touched)):
        before[i] = touched[i]["high"]
    row = SQUARES if finger else TRACE
    weight, total, moved = (sums[VOLUME, 0] / 2, sums[VOLUME, 1] / 2), (sums[row, 0], sums[row, 1]), 0.0
    for i in range(len(changed)):
        old, new = log[i]["before"], changed[i]["high"]
        if i + AHEAD < len(changed):
            prefetch(touched, log[at(i + AHEAD)]["first"])
            prefetch(touched, log[at(i + AHEAD)]["second"])
        for end in range(2):
            node = touched[at(log[i]["second"] if end else log[i]["first"])]
            node["high"], node["low"] = replace_term(node["high"], node["low"], old, new)
            node["tally"] += (new > 0) - (old > 0)
        weight = replace_term(weight[0], weight[1], old, new)
        if finger:
            total = replace_term(total[0], total[1], 2 * old * old, 2 * new * new)
        moved += 2 * (new - old) ** 2
    for i in range(len(touched)):
        node = touched[i]
        node["high"], node["low"] = two_sum(node["high"], node["low"])
        if node["tally"] == 0 or node["high"] < 0:
            node["high"], node["low"] = 0.0, 0.0
        old, new = before[i], node["high"]
        after[i] = new
        if finger:
            total = replace_term(total[0], total[1], old * old, new * new)
        else:
            total = replace_term(total[0], total[1], phi(old), phi(new))
        moved += (new - old) ** 2
    sums[VOLUME, 0], sums[VOLUME, 1] = two_sum(2 * weight[0], 2 * weight[1])
    sums[row, 0], sums[row, 1] = two_sum(*total)
    return before, after, moved


@kernel
def top_degrees(nodes: Table, bounds: Floats, touched: Array, before: Floats) -> tuple[float, float]:
    """The largest degree halfway through a batch whose nodes are still claimed, and after it.

    `bounds` is a binary tree of upper bounds over blocks of slots. A bound is raised at once, but lowered
    only when it reaches the root, so a fall in degree costs at most one walk down the tree.
    """
    records, leaves = nodes[0], len(bounds) // 2
    while True:
        node = 1
        while node < leaves:
            node = 2 * node + (bounds[2 * node + 1] > bounds[2 * node])
        top = 0.0
        for slot in range((node - leaves) * BLOCK, min((node - leaves + 1) * BLOCK, nodes[2][USED])):
            if records[slot]["place"] < 0:
                top = max(top, records[slot]["high"])
        if top >= bounds[node]:
            break
        bounds[node] = top
        while node > 1:
            node //= 2
            bounds[node] = max(bounds[2 * node], bounds[2 * node + 1])
    halfway = top
    for i in range(len(touched)):
        degree, node = touched[i]["high"], leaves + touched[i]["place"] // BLOCK
        halfway, top = max(halfway, (before[i] + degree) / 2), max(top, degree)
        while node and bounds[node] < degree:
            bounds[node] = degree
            node //= 2
    return halfway, top


def new_bounds(nodes: Table) -> Floats:
    """The tree that `top_degrees` keeps, for this table."""
    records, used = nodes[0], nodes[2][USED]
    levels = [np.zeros(len(records) // BLOCK)]
    starts = np.arange(0, used, BLOCK)
    levels[0][: len(starts)] = np.maximum.reduceat(records["high"][:used], starts)
    while len(levels[-1]) > 1:
        levels.append(np.maximum(levels[-1][::2], levels[-1][1::2]))
    return np.concatenate([[0.0], *reversed(levels)])


@kernel
def recount_degrees(nodes: Array, edges: Array) -> None:
    """Work out the degrees afresh from the weights."""
    for slot in range(len(nodes)):
        nodes[slot]["high"], nodes[slot]["low"] = 0.0, 0.0
    for i in range(len(edges)):
        for slot in (edges[i]["key"] >> 32, edges[i]["key"] & 0xFFFFFFFF):
            node = nodes[slot]
            node["high"], node["low"] = replace_term(node["high"], node["low"], 0.0, edges[i]["high"])
    for slot in range(len(nodes)):
        nodes[slot]["high"], nodes[slot]["low"] = two_sum(nodes[slot]["high"], nodes[slot]["low"])


@kernel
def sum_of(terms: Floats) -> tuple[float, float]:
    """The sum of the terms, as a running sum."""
    high, low = 0.0, 0.0
    for term in terms:
        high, low = replace_term(high, low, 0.0, term)
    return two_sum(high, low)
