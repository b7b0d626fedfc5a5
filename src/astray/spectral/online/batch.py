"""One batch of changes: staged on copies, checked, and then entered in the degrees and the running sums.

Every running sum is a pair of floats, the second holding what the first has rounded away. A term leaves a sum
as the very float that entered it, so sums do not drift.
"""

from math import log as ln

import numpy as np

from astray.arrays import Array, Floats, Ints
from astray.kernels import kernel
from astray.spectral.online.slots import USED, Table, claim

# The rows of `sums`. `TRACE` is the method's value of tr φ(L).
VOLUME, SQUARES, TRACE = range(3)
# An edge of a batch: its ends' places among the batch's nodes, and its weight before.
CHANGE = np.dtype([("first", "i4"), ("second", "i4"), ("before", "f8")])
# Within these sizes, squares and their sums neither overflow nor vanish.
SMALLEST, LARGEST = 1e-100, 1e100
# A weight under this share of all its changes is what rounding left: 0.3 − 0.1 − 0.2.
ROUNDING = 2.0**-52
BLOCK = 16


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
    """The sum `high + low`, with `new` in the place of `old`."""
    step, lost = two_sum(new, -old)
    high, more = two_sum(high, step)
    return two_sum(high, low + (lost + more))


@kernel
def edge_key(first: int, second: int) -> int:
    """The key of the edge between two slots."""
    return int((np.int64(min(first, second)) << 32) | np.int64(max(first, second)))


@kernel
def link_ends(sources: Ints, targets: Ints, changes: Floats) -> tuple[Ints, Floats, float, int]:
    """The ends in pairs and the changes, less self-loops; the largest size; and one not allowed, or -1."""
    ends, kept = np.empty(2 * len(changes), np.int64), np.empty(len(changes))
    count, largest, wrong = 0, 0.0, -1
    for i in range(len(changes)):
        if not SMALLEST <= abs(changes[i]) <= LARGEST and changes[i] != 0 and wrong < 0:
            wrong = i
        ends[2 * count], ends[2 * count + 1], kept[count] = sources[i], targets[i], changes[i]
        if sources[i] != targets[i]:
            count, largest = count + 1, max(largest, abs(changes[i]))
    return ends[: 2 * count], kept[:count], largest, wrong


@kernel
def stage(nodes: Table, edges: Table, ends: Ints, changes: Floats) -> tuple[Array, Array, Array, int]:
    """Claim a batch, and change the copies of its edges.

    Gives the copies of the nodes and of the edges, a `CHANGE` for each edge, and a negative edge or -1.
    """
    ends_at, touched = claim(nodes, ends)
    keys = np.empty(len(changes), np.int64)
    for i in range(len(keys)):
        keys[i] = edge_key(touched[ends_at[2 * i]]["place"], touched[ends_at[2 * i + 1]]["place"])
    places, changed = claim(edges, keys)
    log, seen = np.empty(len(changed), CHANGE), 0
    for i in range(len(keys)):
        edge = changed[places[i]]
        if places[i] == seen:
            entry = log[seen]
            entry["first"], entry["second"], entry["before"] = (
                ends_at[2 * i],
                ends_at[2 * i + 1],
                edge["high"],
            )
            seen += 1
        edge["high"], edge["low"] = replace_term(edge["high"], edge["low"], 0.0, changes[i])
        edge["tally"] += abs(changes[i])
    for i in range(len(changed)):
        edge = changed[i]
        if abs(edge["high"]) <= ROUNDING * edge["tally"]:
            edge["high"], edge["low"], edge["tally"] = 0.0, 0.0, 0.0
        elif edge["high"] < 0:
            return touched, changed, log, i
    return touched, changed, log, -1


@kernel
def enter(touched: Array, changed: Array, log: Array, sums: Floats, finger: bool) -> tuple[Floats, float]:
    """Enter the edges' changes in the copies of the nodes, and both in the sums that the method needs.

    Gives the degrees before, and the squared Frobenius norm of the change of the Laplacian.
    """
    before = np.empty(len(touched))
    for i in range(len(touched)):
        before[i] = touched[i]["high"]
    row = SQUARES if finger else TRACE
    volume, total, moved = (sums[VOLUME, 0], sums[VOLUME, 1]), (sums[row, 0], sums[row, 1]), 0.0
    for i in range(len(changed)):
        old, new = log[i]["before"], changed[i]["high"]
        for place in (log[i]["first"], log[i]["second"]):
            node = touched[place]
            node["high"], node["low"] = replace_term(node["high"], node["low"], old, new)
            node["tally"] += (new > 0) - (old > 0)
        volume = replace_term(volume[0], volume[1], 2 * old, 2 * new)
        if finger:
            total = replace_term(total[0], total[1], 2 * old * old, 2 * new * new)
        moved += 2 * (new - old) ** 2
    for i in range(len(touched)):
        node = touched[i]
        if node["tally"] == 0 or node["high"] < 0:
            node["high"], node["low"] = 0.0, 0.0
        old, new = before[i], node["high"]
        if finger:
            total = replace_term(total[0], total[1], old * old, new * new)
        else:
            total = replace_term(total[0], total[1], phi(old), phi(new))
        moved += (new - old) ** 2
    sums[VOLUME, 0], sums[VOLUME, 1] = volume
    sums[row, 0], sums[row, 1] = total
    return before, moved


@kernel
def top_degrees(nodes: Table, bounds: Floats, touched: Array, before: Floats) -> tuple[float, float]:
    """The largest degree halfway through a batch whose nodes are still claimed, and after it.

    `bounds` is a binary tree of upper bounds over blocks of slots. A bound is raised at once, but lowered only
    when it reaches the root, so a fall in degree costs at most one walk down the tree.
    """
    records, leaves = nodes[0], len(bounds) // 2
    while True:
        at = 1
        while at < leaves:
            at = 2 * at + (bounds[2 * at + 1] > bounds[2 * at])
        top = 0.0
        for slot in range((at - leaves) * BLOCK, min((at - leaves + 1) * BLOCK, nodes[2][USED])):
            if records[slot]["place"] < 0:
                top = max(top, records[slot]["high"])
        if top >= bounds[at]:
            break
        bounds[at] = top
        while at > 1:
            at //= 2
            bounds[at] = max(bounds[2 * at], bounds[2 * at + 1])
    halfway = top
    for i in range(len(touched)):
        degree, at = touched[i]["high"], leaves + touched[i]["place"] // BLOCK
        halfway, top = max(halfway, (before[i] + degree) / 2), max(top, degree)
        while at and bounds[at] < degree:
            bounds[at] = degree
            at //= 2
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


@kernel
def sum_of(terms: Floats) -> tuple[float, float]:
    """The sum of the terms, as a running sum."""
    high, low = 0.0, 0.0
    for term in terms:
        high, low = replace_term(high, low, 0.0, term)
    return high, low
