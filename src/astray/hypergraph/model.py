"""A fitted mixture of products of Bernoulli variables, held as the counts from which it was made."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from astray.arrays import Floats, Ints, Keys
from astray.hypergraph import steps
from astray.hypergraph.lanes import aligned_zeros
from astray.hypergraph.leave_out import SMALLEST_SIZE, Series, leave_out, remainders
from astray.hypergraph.rows import Rows, find
from astray.kernels import even_slices, in_threads, row_slices

# Rows are visited in blocks of this many rows × components, so memory does not grow with their product.
BLOCK_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Scores:
    """What a mixture says of each row."""

    log_density: Floats
    """ln f(x), in nats: higher for normal rows."""
    log_total: Floats
    """ln g(x), which includes the anomaly component."""
    eta: Floats
    """The chance that the row is anomalous; 0 without an anomaly component."""
    log_odds: Floats
    """ln(η/(1 − η)), which still ranks rows where η rounds to 0 or 1."""
    component: Ints
    """The likeliest component."""


@dataclass(frozen=True, eq=False)
class Members:
    """The distinct fitted rows, by ascending key, with the share of each in each component's counts (CSR)."""

    keys: Keys
    weights: Floats
    indptr: Ints
    components: Ints
    shares: Floats

    @classmethod
    def of(cls, keys: Keys, weights: Floats, shares: scipy.sparse.csr_array[np.float64]) -> Members:
        """The members with this matrix of rows by components."""
        return cls(keys, weights, shares.indptr, shares.indices, shares.data)


@dataclass(frozen=True, eq=False)
class Mixture:
    """g = (1 − π) f + π μ, where f = Σ_k α_k Π_j θ_kj^x_j (1 − θ_kj)^(1 − x_j).

    θ_kj = (counts_kj + strength·density)/(sizes_k + strength), and α is in proportion to `sizes`.
    """

    columns: Keys
    """The columns' keys, ascending: the order of `counts` and `theta`."""
    counts: Floats
    sizes: Floats
    density: float
    """The share of ones in the fitted table."""
    strength: float
    anomaly_rate: float | None = None
    """The chance of a one under μ, or None without an anomaly component."""
    pi: float = 0.0
    members: Members | None = None

    @property
    def prior(self) -> float:
        """The ones that the prior adds to each count."""
        return self.strength * self.density

    @property
    def alpha(self) -> Floats:
        """The components' weights, which add up to 1."""
        sizes = self.sizes + SMALLEST_SIZE
        return np.asarray(sizes / sizes.sum())

    @property
    def theta(self) -> Floats:
        """The chance of a one, by component and column."""
        return (self.counts + self.prior) / (self.sizes + self.strength)[:, None]

    @cached_property
    def tables(self) -> tuple[Floats, Floats]:
        """logit θ by column and component, with a last row for never-seen columns; and Σ_j ln(1 − θ_kj)."""
        components, width = self.counts.shape
        totals = self.sizes + self.strength
        logits = aligned_zeros(width + 1, components)
        logits[width] = np.log(self.prior / (totals - self.prior))
        absent = np.empty((-(-width // steps.COLUMN_BLOCK), components))
        bounds = even_slices(len(absent), steps.COLUMN_BLOCK * components)
        in_threads(steps.fill_logits, bounds, self.counts, totals, self.prior, logits, absent)
        return logits, absent.sum(axis=0)

    def log_prior(self) -> float:
        """Σ a ln θ + b ln(1 − θ), with a and b the prior's ones and zeros: the objective's penalty."""
        logits, absent = self.tables
        return float(self.prior * logits[:-1].sum() + self.strength * absent.sum())

    def log_anomalous(self, lengths: Ints) -> Floats:
        """ln π μ(x) for rows with this many ones."""
        if self.anomaly_rate is None:
            return np.full(len(lengths), -np.inf)
        rate = self.anomaly_rate
        none = math.log(self.pi) + len(self.columns) * math.log1p(-rate)
        return np.asarray(none + lengths * math.log(rate / (1 - rate)))

    def weigh(self, log_density: Floats, lengths: Ints) -> tuple[Floats, Floats]:
        """ln g(x) and η(x) = π μ(x)/g(x), from ln f(x) and the number of ones."""
        if self.anomaly_rate is None:
            return log_density, np.zeros(len(lengths))
        anomalous = self.log_anomalous(lengths)
        total = np.logaddexp(log_density + math.log1p(-self.pi), anomalous)
        return total, np.exp(anomalous - total)

    def removed(self, keys: Keys, copies: float) -> Floats:
        """The weight that up to `copies` copies of each row add to each component: 0 if it was not fitted."""
        weights, shares = self._membership
        assert self.members is not None
        places = find(self.members.keys, keys)
        return np.asarray(shares[places].toarray() * np.minimum(weights[places], copies)[:, None])

    def scores(self, rows: Rows, copies: float = 0) -> Scores:
        """The scores of the rows, each with up to `copies` of its own weight taken from the counts."""
        log_density, component = np.empty(len(rows)), np.empty(len(rows), np.int64)
        for block, densities, shares in self.expect(rows, copies):
            log_density[block], component[block] = densities, shares.argmax(axis=1)
        log_odds = self.log_anomalous(rows.lengths) - log_density - math.log1p(-self.pi)
        return Scores(log_density, *self.weigh(log_density, rows.lengths), log_odds, component)

    def expect(self, rows: Rows, copies: float = 0) -> Iterator[tuple[slice, Floats, Floats]]:
        """The E step, block by block: the block's rows, their ln f(x), and each component's share of them."""
        step = max(1, BLOCK_CELLS // len(self.sizes))
        for start in range(0, len(rows), step):
            block = slice(start, min(start + step, len(rows)))
            yield block, *self._expect_block(rows, block, copies)

    def _expect_block(self, rows: Rows, block: slice, copies: float) -> tuple[Floats, Floats]:
        logits, absent = self.tables
        sizes = self.sizes + SMALLEST_SIZE
        indptr = rows.indptr[block.start : block.stop + 1]
        joint, log_density = aligned_zeros(len(indptr) - 1, len(sizes)), np.empty(len(indptr) - 1)
        removed = self.removed(rows.keys[block], copies) if copies else None
        series = self._series if copies else None
        base = absent + np.log(sizes)

        def work(start: int, stop: int) -> None:
            steps.fill_joint(start, stop, indptr, rows.indices, logits, base, joint)
            if removed is not None and series is not None:
                parts = series.limits, series.coefficients, series.indptr, series.heavy
                counts = self.counts, self.sizes, self.prior, self.strength
                leave_out(start, stop, indptr, rows.indices, removed, *counts, parts, joint)
            steps.normalise(start, stop, joint, log_density)

        in_threads(work, row_slices(indptr - indptr[0], 1 + len(sizes) / 4))
        left = sizes.sum() if removed is None else remainders(self.sizes, removed).sum(axis=1)
        return log_density - np.log(left), joint

    @cached_property
    def _membership(self) -> tuple[Floats, scipy.sparse.csr_array[np.float64]]:
        """The members' weights and shares, with an empty last row for all other rows."""
        members = self.members
        assert members is not None
        indptr = np.append(members.indptr, members.indptr[-1])
        shape = len(members.keys) + 1, len(self.sizes)
        return np.append(members.weights, 0.0), scipy.sparse.csr_array(
            (members.shares, members.components, indptr), shape
        )

    @cached_property
    def _series(self) -> Series:
        weights, shares = self._membership
        largest = np.zeros(len(self.sizes))
        np.maximum.at(largest, shares.indices, shares.data * np.repeat(weights, np.diff(shares.indptr)))
        return Series.of(self.counts, np.maximum(self.sizes - largest, 0) + self.strength, self.prior)
