"""The names that `--method` takes. Nothing heavy is imported here, so `--help` stays quick."""

from collections.abc import Sequence
from math import inf
from numbers import Real

from astray.errors import InputError

ENTROPY_METHODS = ("auto", "exact", "lanczos", "local", "degree", "finger", "finger-online", "quadratic")
COMPARISON_MEASURES = (
    "veo",
    "edit",
    "lambda-adjacency",
    "lambda-laplacian",
    "rmd",
    "deltacon",
    "vnge-nl",
    "vnge-gl",
    "cosine",
    "bhattacharyya",
    "hellinger",
)
DISTANCE_METHODS = ENTROPY_METHODS + COMPARISON_MEASURES

ENTROPY_TOLERANCE = 0.005
"""In nats."""
DISTANCE_TOLERANCE = 0.02
"""As a share of the distance."""


def check_method(method: str, known: Sequence[str]) -> None:
    """Refuse a name that is not among `known`."""
    if method not in known:
        raise InputError(f'There is no method "{method}" here. Choose from: {", ".join(known)}.')


def checked_tolerance(tolerance: float | None, default: float) -> float:
    """The tolerance, or `default` for None."""
    if tolerance is None:
        return default
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < inf:
        raise InputError(f"The tolerance is a number above 0, such as {default}, not {tolerance!r}.")
    return float(tolerance)
