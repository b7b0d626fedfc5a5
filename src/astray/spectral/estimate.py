"""The result of `entropy` and `distance`."""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from astray.arrays import Floats
from astray.progress import warn


@dataclass(frozen=True)
class Estimate:
    """A value, with the method that gave it. `float(estimate)` is the value."""

    value: float
    method: str
    """The method that ran: for `auto`, the one it chose."""
    error: float | None = None
    """A 95% bound on the difference from the true value: 0 for `exact`, None where a method has none."""
    clamped: bool = False
    """True where the divergence came out negative, as FINGER's can, and the distance was set to 0."""
    labels: pl.Series | None = field(default=None, repr=False, compare=False)
    shares: Floats | None = field(default=None, repr=False, compare=False)
    """Each node's share of the divergence, in the order of `labels`."""

    @cached_property
    def by_node(self) -> dict[str, float] | None:
        """Each node's share of a `local` or `degree` divergence, largest first. They add up to `value`²."""
        return None if self.shares is None else self.largest_shares(len(self.shares))

    def largest_shares(self, count: int) -> dict[str, float]:
        """The first `count` entries of `by_node`, or none."""
        if self.shares is None:
            return {}
        table = pl.DataFrame({"label": self.labels, "share": self.shares})
        return dict(table.sort("share", "label", descending=[True, False]).head(count).iter_rows())

    def __float__(self) -> float:
        return self.value

    def __format__(self, specification: str) -> str:
        return format(self.value, specification) if specification else repr(self)


def sampled(value: float, error: float, allowed: float) -> Estimate:
    """A result of `lanczos`, with a warning if one of its limits kept the error above `allowed`."""
    if error > max(allowed, 1e-8):
        warn(f"lanczos reached its limits with an error of {error:.2g}, above the {allowed:.2g} asked for.")
    return Estimate(value, "lanczos", error)
