"""The kernels of the mixture's E and M steps. Each works on a slice, and no sum crosses two slices.

Unsigned indices spare Numba's test for negative ones, which would keep the inner loops from using SIMD.
"""

import math

import numpy as np

from astray.arrays import Floats, Ints
from astray.hypergraph.lanes import LANES, add_lanes, four_places
from astray.kernels import kernel

# A component under e^-32 (1e-14) of a row's likeliest gets none of it, so the M step skips most components.
NEGLIGIBLE = -32.0
COLUMN_BLOCK = 1024
_UNDERFLOW = 1e-200
_TILE = 128
_TAYLOR = np.array([1 / math.factorial(order) for order in range(13, -1, -1)])


@kernel
def fill_logits(
    start: int, stop: int, counts: Floats, totals: Floats, prior: float, logits: Floats, absent: Floats
) -> None:
    """logit θ for these blocks of columns, and each block's Σ ln(1 − θ), for θ = (count + prior)/total."""
    components, width = counts.shape
    unseen = logits[width]
    for block in range(start, stop):
        low, high = block * COLUMN_BLOCK, min(width, (block + 1) * COLUMN_BLOCK)
        for column in range(low, high):
            for k in range(components):
                logits[np.uint64(column), k] = unseen[k]
        for k in range(components):
            empty, total, product = high - low, 0.0, 1.0
            for column in range(low, high):
                count = counts[k, np.uint64(column)]
                if count > 0:
                    zeros = max(totals[k] - count - prior, 1e-12)
                    logits[np.uint64(column), k] = math.log((count + prior) / zeros)
                    empty -= 1
                    product *= zeros / totals[k]
                    if product < _UNDERFLOW:
                        total, product = total + math.log(product), 1.0
            absent[block, k] = total + math.log(product) + empty * math.log1p(-prior / totals[k])


@kernel
def fill_joint(
    start: int, stop: int, indptr: Ints, indices: Ints, logits: Floats, base: Floats, joint: Floats
) -> None:
    """ln α_k f_k(x) = base_k + Σ_{j∈x} logit θ_kj, into a `joint` of zeros."""
    components = len(base)
    whole = components - components % LANES
    for row in range(start, stop):
        low, high = indptr[row], indptr[row + 1]
        rest = high - ((high - low) & 3)
        for k in range(0, whole, LANES):
            place = (row * components + k,)
            add_lanes(joint, place, base, (k,))
            for entry in range(low, rest, 4):
                add_lanes(joint, place, logits, four_places(indices, entry, components, k))
            for entry in range(rest, high):
                add_lanes(joint, place, logits, (indices[np.uint64(entry)] * components + k,))
        for k in range(whole, components):
            total = base[k]
            for entry in range(low, high):
                total += logits[np.uint64(indices[np.uint64(entry)]), np.uint64(k)]
            joint[row, k] = total


@kernel
def normalise(start: int, stop: int, joint: Floats, log_density: Floats) -> None:
    """Turn each row of ln α_k f_k(x) into the components' shares of it, and note ln f(x)."""
    components = joint.shape[1]
    for low in range(start, stop, _TILE):
        tile, tops = joint[low : min(low + _TILE, stop)], log_density[low:]
        for row in range(len(tile)):
            tops[row] = tile[row, 0]
        for k in range(components):  # Down the tile, so that no comparison waits for the one before.
            for row in range(len(tile)):
                tops[row] = max(tops[row], tile[row, k])
        for row in range(len(tile)):
            top = tops[row]
            for k in range(components):
                tile[row, k] -= top
        _exponentiate(tile.reshape(tile.size))
        for row in range(len(tile)):
            total = 0.0
            for k in range(components):
                total += tile[row, k]
            scale = 1 / total
            for k in range(components):
                tile[row, k] *= scale
            tops[row] += math.log(total)


@kernel
def _exponentiate(gaps: Floats) -> None:
    """e^x = (e^(x/64))^64 by Taylor's series, to 1e-13, or 0 if negligible. `math.exp` has no SIMD."""
    for place in range(len(gaps)):
        small, value = max(gaps[place], NEGLIGIBLE) / 64, 0.0
        for order in range(len(_TAYLOR)):
            value = value * small + _TAYLOR[order]
        for _ in range(6):
            value *= value
        gaps[place] = value if gaps[place] > NEGLIGIBLE else 0.0


@kernel
def add_counts(
    start: int,
    stop: int,
    indptr: Ints,
    indices: Ints,
    shares: Floats,
    weights: Floats,
    counts: Floats,
    sizes: Floats,
) -> None:
    """Add each row's weight, by its shares, to these groups of components.

    `counts` is by group, column and lane, so that no two threads write to one cache line.
    """
    _, width, lanes = counts.shape
    amounts, sums, added = np.zeros((_TILE, LANES)), np.zeros(_TILE), np.zeros((stop - start, LANES))
    for low in range(0, len(weights), _TILE):
        rows = min(_TILE, len(weights) - low)
        for group in range(start, stop):
            first = group * lanes
            used = min(lanes, shares.shape[1] - first)
            # A tile at a time, as a vector load just after the scalar stores would wait for them.
            for row in range(rows):
                total, weight = 0.0, weights[low + row]
                for lane in range(used):
                    amount = shares[np.uint64(low + row), np.uint64(first + lane)] * weight
                    amounts[row, lane] = amount
                    total += amount
                sums[row] = total
            for row in range(rows):
                if sums[row] == 0:
                    continue
                own, begin, end = (row * LANES,), indptr[low + row], indptr[low + row + 1]
                add_lanes(added, ((group - start) * LANES,), amounts, own)
                if lanes == 1:
                    amount = sums[row]
                    for entry in range(begin, end):
                        counts[group, np.uint64(indices[np.uint64(entry)]), 0] += amount
                    continue
                rest = end - ((end - begin) & 3)
                for entry in range(begin, rest, 4):
                    add_lanes(counts, four_places(indices, entry, LANES, first * width), amounts, own)
                for entry in range(rest, end):
                    add_lanes(counts, (indices[np.uint64(entry)] * LANES + first * width,), amounts, own)
    for k in range(start * lanes, min(stop * lanes, len(sizes))):
        sizes[k] += added[k // lanes - start, k % lanes]
