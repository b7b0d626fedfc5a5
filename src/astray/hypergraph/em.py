"""Variational EM for the mixture, on distinct weighted rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from astray.arrays import Floats, Ints, Mask
from astray.hypergraph.lanes import LANES, aligned_zeros
from astray.hypergraph.model import Members, Mixture
from astray.hypergraph.rows import Rows
from astray.hypergraph.seeding import Seeds
from astray.hypergraph.steps import add_counts
from astray.kernels import even_slices, in_threads

FIRST_PI = 0.1
SMALLEST_PI = 1e-6
# Anomalies are the minority. Without this bound, μ would take all of a table that has no structure.
LARGEST_PI = 0.5
# In nats for each of its rows. A component that μ cannot stand in for is worth 1 or more, a copy of μ 0.
LEAST_WORTH = 0.5


@dataclass(frozen=True, eq=False)
class Step:
    """One iteration: the objective of the parameters it began with, and the weights it ended with."""

    objective: float
    """The penalised log-likelihood per row; in a leave-one-out pass, the leave-one-out log-likelihood."""
    pi: float
    alpha: Floats
    leave_one_out: bool


class _Tally:
    """The M step's counts. Components go in groups of eight where the ones repay rearranging the table."""

    def __init__(self, rows: Rows, components: int) -> None:
        lanes = LANES if components > 2 and len(rows.indices) > 4 * rows.width else 1
        self._indices = rows.indices
        self._groups = aligned_zeros(-(-components // lanes), rows.width, lanes)
        self.sizes = np.zeros(components)

    def add(self, indptr: Ints, shares: Floats, weights: Floats) -> None:
        bounds = even_slices(len(self._groups), len(weights) + (indptr[-1] - indptr[0]) / len(self._groups))
        in_threads(add_counts, bounds, indptr, self._indices, shares, weights, self._groups, self.sizes)

    @property
    def counts(self) -> Floats:
        by_component = self._groups.transpose(0, 2, 1).reshape(-1, self._groups.shape[1])
        return np.ascontiguousarray(by_component[: len(self.sizes)])


def start(blank: Mixture, seeds: Seeds, components: int) -> Mixture:
    """The mixture in which each sampled row belongs to its nearest seed. `blank` gives the priors."""
    shares = np.zeros((len(seeds.rows), components))
    shares[np.arange(len(shares)), seeds.assignment(components)] = 1
    tally = _Tally(seeds.rows, components)
    # A sampled row stands for others that it does not equal, so it must not outweigh the prior as they would.
    weights = seeds.weights / max(1.0, seeds.weights.min())
    tally.add(seeds.rows.indptr, shares, weights)
    return replace(
        blank, counts=tally.counts, sizes=tally.sizes, pi=0.0 if blank.anomaly_rate is None else FIRST_PI
    )


def iterate(
    mixture: Mixture, rows: Rows, weights: Floats, *, leave_one_out: bool = False, keep_members: bool = True
) -> tuple[Mixture, Step]:
    """One E step and one M step. With `leave_one_out`, each row is judged by the counts of the others."""
    tally = _Tally(rows, len(mixture.sizes))
    objective = 0.0 if leave_one_out else mixture.log_prior()
    anomalous, kept = 0.0, []
    for block, log_density, shares in mixture.expect(rows, float(leave_one_out)):
        indptr = rows.indptr[block.start : block.stop + 1]
        log_total, eta = mixture.weigh(log_density, np.diff(indptr))
        objective += (weights[block] * log_total).sum()
        anomalous += (weights[block] * eta).sum()
        tally.add(indptr, shares, weights[block] * (1 - eta))
        if keep_members:
            kept.append(_sparse(shares, 1 - eta))
    total = weights.sum()
    pi = 0.0 if mixture.anomaly_rate is None else float(np.clip(anomalous / total, SMALLEST_PI, LARGEST_PI))
    members = (
        Members.of(rows.keys, weights, scipy.sparse.vstack(kept, format="csr")) if keep_members else None
    )
    mixture = replace(mixture, counts=tally.counts, sizes=tally.sizes, pi=pi, members=members)
    return mixture, Step(float(objective / total), pi, mixture.alpha, leave_one_out)


def converge(
    mixture: Mixture, rows: Rows, weights: Floats, max_iter: int, tol: float, *, leave_one_out: bool = False
) -> tuple[Mixture, list[Step]]:
    """Iterate `max_iter` times, or until once more after the objective has moved by less than `tol`."""
    history: list[Step] = []
    for left in range(max_iter, 0, -1):
        last = left == 1 or settled(history, tol)
        keep = last or leave_one_out
        mixture, step = iterate(mixture, rows, weights, leave_one_out=leave_one_out, keep_members=keep)
        history.append(step)
        if last:
            break
    return mixture, history


def refine(
    mixture: Mixture, rows: Rows, weights: Floats, passes: int, tol: float
) -> tuple[Mixture, list[Step]]:
    """At most so many leave-one-out passes over the rows to which the mixture was fitted."""
    if not passes or mixture.anomaly_rate is None:
        return converge(mixture, rows, weights, passes, tol, leave_one_out=True)
    mixture = _dissolved(mixture, rows, weights)
    mixture, history = converge(mixture, rows, weights, passes, tol, leave_one_out=True)
    # A component with less than a row is all prior, so a copy of μ, and would cap every anomaly's score.
    return _without(mixture, mixture.sizes < min(1.0, weights.min(), mixture.sizes.max()) / 2), history


def settled(history: list[Step], tol: float) -> bool:
    """Whether the last iteration moved the objective by less than `tol`."""
    return len(history) > 1 and abs(history[-1].objective - history[-2].objective) < tol


def _dissolved(mixture: Mixture, rows: Rows, weights: Floats) -> Mixture:
    """The mixture without the components that only imitate μ, as spare ones do by gathering the anomalies."""
    idle = _worth(mixture, rows, weights) < LEAST_WORTH * mixture.sizes
    pi = mixture.pi + (1 - mixture.pi) * float(mixture.alpha[idle].sum())
    if pi < LARGEST_PI:
        mixture = replace(_without(mixture, idle), pi=pi)
    # Plain EM may have absorbed every anomaly, and π would be slow to return from nothing.
    return replace(mixture, pi=max(mixture.pi, min(1 / float(weights.sum()), FIRST_PI)))


def _without(mixture: Mixture, emptied: Mask) -> Mixture:
    assert mixture.members is not None
    members = replace(mixture.members, shares=mixture.members.shares * ~emptied[mixture.members.components])
    return replace(
        mixture, counts=mixture.counts * ~emptied[:, None], sizes=mixture.sizes * ~emptied, members=members
    )


def _worth(mixture: Mixture, rows: Rows, weights: Floats) -> Floats:
    """The leave-one-out log-likelihood that would be lost if each component in turn gave its weight to μ."""
    worth, lengths = np.zeros(len(mixture.sizes)), rows.lengths
    given = mixture.alpha * (1 - mixture.pi) / mixture.pi
    for block, log_density, shares in mixture.expect(rows, 1):
        eta = mixture.weigh(log_density, lengths[block])[1][:, None]
        ratios = np.maximum(1 - shares * (1 - eta) + given * eta, 1e-16)
        worth -= (weights[block, None] * np.log(ratios)).sum(axis=0)
    return worth


def _sparse(shares: Floats, scales: Floats) -> scipy.sparse.csr_array[np.float64]:
    cells = np.flatnonzero(shares > 0)
    rows, components = np.divmod(cells, shares.shape[1])
    indptr = np.append(0, np.cumsum(np.bincount(rows, minlength=len(shares))))
    places = components.astype(np.int32), indptr.astype(np.int32)
    return scipy.sparse.csr_array((shares.ravel()[cells] * scales[rows], *places), shape=shares.shape)
