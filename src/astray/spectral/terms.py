"""The scalar terms of `local`, without branches or library calls, so that loops over them use SIMD."""

from collections.abc import Callable
from math import log, sqrt
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_LN2 = log(2)
_TINY = 1e-290


def _inlined(function: Function) -> Function:
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"})(function))


@_inlined
def log_ratio(x: float, y: float) -> float:
    """ln(x/y) to full precision, for positive normal numbers.

    The bits of a float are close to its binary logarithm, so their difference gives the power of two that
    brings y near x. What remains is 2 artanh(s) with |s| < 0.21.
    """
    bits = np.float64(y).view(np.int64)
    power = (np.float64(x).view(np.int64) - bits + (1 << 51)) >> 52
    near = np.int64(bits + (power << 52)).view(np.float64)
    s = (x - near) / (x + near)
    t = s * s
    u = t * t
    even = 2 + u * (2 / 5 + u * (2 / 9 + u * (2 / 13 + u * (2 / 17 + u * (2 / 21)))))
    odd = 2 / 3 + u * (2 / 7 + u * (2 / 11 + u * (2 / 15 + u * (2 / 19))))
    return float(np.int32(power) * _LN2 + s * (even + t * odd))


@_inlined
def phi(x: float) -> float:
    """x ln x, and 0 at 0."""
    return x * log_ratio(max(x, _TINY), 1.0)


@_inlined
def edge_term(first: float, second: float, weight: float) -> float:
    """φ(μ₊) + φ(μ₋) − φ(first) − φ(second), where μ± are the eigenvalues of an edge's 2×2 block.

    `first` and `second` are the degrees of its ends, and φ(x) = x ln x. A weight of 0 gives 0.
    """
    high, low = max(max(first, second), _TINY), max(min(first, second), _TINY)
    size = max(abs(weight), _TINY)
    slope = (high - low) / (size + size)
    shift = size / (slope + sqrt(slope * slope + 1))
    upper, lower = high + shift, max(low - shift, low * 1e-17)
    term = upper * log_ratio(upper, high) + lower * log_ratio(lower, low) + shift * log_ratio(high, low)
    return term if weight != 0 else 0.0


@_inlined
def node_gap(x: float, y: float) -> float:
    """(φ(x) + φ(y))/2 − φ((x + y)/2): a node's share of the `degree` divergence."""
    mean = max((x + y) / 2, _TINY)
    return max((x * log_ratio(max(x, _TINY), mean) + y * log_ratio(max(y, _TINY), mean)) / 2, 0.0)
