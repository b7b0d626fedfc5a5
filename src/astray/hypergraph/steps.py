"""The kernels of the mixture's E and M steps. Each works on a slice, and no sum crosses two slices.

Unsigned indices spare Numba's test for negative ones, which would keep the inner loops from using SIMD.
"""

import math

import numpy as np

from astray.arrays import Floats, Ints
from astray.kernels import kernel

# A component under e^-32 (1e-14) of a row's likeliest gets none of it, so the M step skips most components.
NEGLIGIBLE = -32.0
COLUMN_BLOCK = 1024
_UNDERFLOW = 1e-200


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
    """ln α_k f_k(x) = base_k + Σ_{j∈x} logit θ_kj."""
    components = len(base)
    for row in range(start, stop):
        out = joint[row]
        for k in range(components):
            out[k] = base[k]
        entry, end = indptr[row], indptr[row + 1]
        while entry + 4 <= end:  # Four columns at once overlap their cache misses.
            a, b = np.uint64(indices[entry]), np.uint64(indices[entry + 1])
            c, d = np.uint64(indices[entry + 2]), np.uint64(indices[entry + 3])
            for k in range(components):
                out[k] += (logits[a, k] + logits[b, k]) + (logits[c, k] + logits[d, k])
            entry += 4
        for rest in range(entry, end):
            a = np.uint64(indices[rest])
            for k in range(components):
                out[k] += logits[a, k]


@kernel
def normalise(start: int, stop: int, joint: Floats, log_density: Floats) -> None:
    """Turn each row of ln α_k f_k(x) into the components' shares of it, and note ln f(x)."""
    components = joint.shape[1]
    for row in range(start, stop):
        top, total = joint[row, 0], 0.0
        for k in range(components):
            top = max(top, joint[row, k])
        for k in range(components):
            gap = joint[row, k] - top
            share = math.exp(gap) if gap > NEGLIGIBLE else 0.0
            joint[row, k] = share
            total += share
        scale = 1 / total
        for k in range(components):
            joint[row, k] *= scale
        log_density[row] = top + math.log(total)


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
    """Add each row's weight, by its shares, to the counts and sizes of the components from start to stop."""
    added = np.zeros(stop - start)
    for row in range(len(weights)):
        for k in range(start, stop):
            amount = shares[row, np.uint64(k)] * weights[row]
            if amount > 0:
                added[k - start] += amount
                own = counts[k]
                for entry in range(indptr[row], indptr[row + 1]):
                    own[np.uint64(indices[np.uint64(entry)])] += amount
    for k in range(start, stop):
        sizes[k] += added[k - start]
