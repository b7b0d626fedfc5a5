"""Fit the Bernoulli mixture to sparse 0/1 rows, and score rows with it.

A matrix here is CSR without repeated entries or stored zeros; its values are not read. `columns` gives a
distinct stable key for each column, by default its number. No result depends on the order of the rows or of
the keyed columns, or on the number of threads.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from astray.arrays import Floats, Ints, Keys
from astray.errors import InputError, LimitError
from astray.hypergraph.em import Step, converge, start
from astray.hypergraph.model import Mixture
from astray.hypergraph.rows import Rows, column_keys, find
from astray.hypergraph.seeding import Seeds, priority_sample

# The bound on components × columns. A fit holds four tables of this many 8-byte numbers.
MAX_CELLS = 2**25
ANOMALY_KINDS = ("sparse", "uniform")
# The component count is chosen on at most this many distinct rows, with short fits.
SELECTION_ROWS = 20_000
SELECTION_ITERATIONS = 15
SELECTION_TOLERANCE = 1e-2
# A larger count must gain this many standard errors, and the search ends when so many counts in a row do not.
SELECTION_ERRORS = 2.0
PATIENCE = 3


@dataclass(frozen=True, eq=False)
class Scores:
    """What a mixture says of each row."""

    log_density: Floats
    """ln f(x), in nats: higher for normal rows."""
    eta: Floats
    """The chance that the row is anomalous; 0 without an anomaly component."""
    component: Ints
    """The likeliest component."""


def fit_mixture(
    matrix: Any,
    weights: Floats | None = None,
    columns: Keys | None = None,
    *,
    components: int | None = None,
    max_components: int = 128,
    anomaly: str | None = None,
    strength: float = 1.0,
    max_iter: int = 100,
    tol: float = 1e-3,
    leave_one_out_passes: int = 0,
    random_state: Any = 0,
) -> tuple[Mixture, list[Step]]:
    """The fitted mixture and its iterations. With `components` None, their number is chosen from the data.

    `strength` is the prior's weight, in rows. Leave-one-out passes follow EM, and move each row to where the
    other rows would put it, so that an odd row cannot make itself a home.

    >>> import scipy.sparse as sp
    >>> rows = sp.csr_array([[1, 1, 1, 0, 0, 0]] * 30 + [[0, 0, 0, 1, 1, 1]] * 10)
    >>> sorted(fit_mixture(rows)[0].alpha.round(2).tolist())
    [0.25, 0.75]
    """
    _check(matrix.shape, components, anomaly)
    rows, totals, _ = Rows.of(matrix, columns).collapsed(weights)
    if not totals.all():
        rows, totals = rows.take(np.flatnonzero(totals)), totals[totals > 0]
    blank = _blank(rows, totals, np.sort(column_keys(matrix, columns)), float(strength), anomaly)
    rng = np.random.default_rng(random_state)
    if components is None:
        most = min(max_components, MAX_CELLS // rows.width, len(rows))
        mixture = _choose(blank, rows, totals, most, min(leave_one_out_passes, 2), rng)
    else:
        mixture = start(blank, _seeds(rows, totals, components, rng), components)
    return _train(mixture, rows, totals, max_iter, tol, leave_one_out_passes)


def score_rows(mixture: Mixture, matrix: Any, columns: Keys | None = None, *, leave_out: float = 0) -> Scores:
    """The scores of any rows. A column that the mixture has never seen counts as one that was always 0.

    A row that was fitted is scored with up to `leave_out` of its weight taken from the counts: 1 leaves out
    one copy and `math.inf` all of them.
    """
    return _scores(mixture, Rows.of(matrix, columns, mixture.columns), leave_out)


def entry_shares(
    mixture: Mixture, matrix: Any, component: Ints, columns: Keys | None = None, *, leave_out: float = 0
) -> Floats:
    """−ln θ of each stored entry, in the order of `matrix.indices`, under the given component of its row.

    These are the ones' shares of −ln f(x). The rest of it is due to the zeros and to the component's weight.
    """
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    places = find(mixture.columns, column_keys(matrix, columns))[matrix.indices]
    seen = places < len(mixture.columns)
    counts = mixture.counts[component[row], places * seen] * seen
    gone = np.zeros(matrix.shape[0])
    if leave_out and len(gone):
        gone = mixture.removed(Rows.of(matrix, columns).keys, leave_out)[np.arange(len(gone)), component]
    totals = np.maximum(mixture.sizes[component] - gone, 0) + mixture.strength
    return np.asarray(np.log(totals[row] / (np.maximum(counts - gone[row], 0) + mixture.prior)))


def _check(shape: tuple[int, int], components: int | None, anomaly: str | None) -> None:
    if 0 in shape:
        raise InputError(
            f"The table has {shape[0]} rows and {shape[1]} columns. A mixture needs one of each."
        )
    if anomaly is not None and anomaly not in ANOMALY_KINDS:
        raise InputError(
            f'There is no anomaly component "{anomaly}". Choose from: {", ".join(ANOMALY_KINDS)}.'
        )
    if (components or 1) * shape[1] > MAX_CELLS:
        raise LimitError(
            f"{components or 1:,} components × {shape[1]:,} columns is past the limit of {MAX_CELLS:,}. "
            "Use fewer components, or drop rare columns."
        )


def _blank(rows: Rows, weights: Floats, columns: Keys, strength: float, anomaly: str | None) -> Mixture:
    """The priors, without components."""
    density = float(((weights * rows.lengths).sum() + 0.5) / (weights.sum() * rows.width + 1))
    rate = None if anomaly is None else density if anomaly == "sparse" else 0.5
    return Mixture(columns, np.zeros((0, rows.width)), np.zeros(0), density, strength, rate)


def _seeds(rows: Rows, weights: Floats, components: int, rng: np.random.Generator) -> Seeds:
    return Seeds(rows, weights, min(max(1024, 32 * components), 8192), rng)


def _train(
    mixture: Mixture, rows: Rows, weights: Floats, max_iter: int, tol: float, passes: int
) -> tuple[Mixture, list[Step]]:
    mixture, history = converge(mixture, rows, weights, max_iter, tol)
    if passes and mixture.anomaly_rate is not None:
        # Plain EM may have absorbed every anomaly, and π would be slow to return from nothing.
        mixture = replace(mixture, pi=max(mixture.pi, 1 / (weights.sum() + 2)))
    mixture, more = converge(mixture, rows, weights, passes, tol, leave_one_out=True)
    return mixture, history + more


def _choose(
    blank: Mixture, rows: Rows, weights: Floats, most: int, passes: int, rng: np.random.Generator
) -> Mixture:
    """A short fit with the component count past which the leave-one-out likelihood gains nothing clear."""
    chosen, _ = priority_sample(weights, SELECTION_ROWS, rng)
    rows, weights = rows.take(chosen), weights[chosen]
    seeds = _seeds(rows, weights, most, rng)
    best, best_scores, failures = blank, None, 0
    for components in _ladder(most):
        mixture = start(blank, seeds, components)
        mixture, _ = _train(mixture, rows, weights, SELECTION_ITERATIONS, SELECTION_TOLERANCE, passes)
        scores, _ = mixture.weigh(_scores(mixture, rows, 1).log_density, rows.lengths)
        if best_scores is None or _clear_gain(scores - best_scores, weights):
            best, best_scores, failures = mixture, scores, 0
        elif (failures := failures + 1) == PATIENCE:
            break
    return best


def _ladder(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, 16, ..., `most`."""
    counts = {base << power for base in (1, 3) for power in range(int(most).bit_length())}
    return [*sorted(count for count in counts if count < most), most]


def _clear_gain(gains: Floats, weights: Floats) -> bool:
    mean = np.average(gains, weights=weights)
    error = math.sqrt(np.average((gains - mean) ** 2, weights=weights) / weights.sum())
    return bool(mean > SELECTION_ERRORS * error + 1e-3)


def _scores(mixture: Mixture, rows: Rows, leave_out: float) -> Scores:
    log_density, component = np.empty(len(rows)), np.empty(len(rows), np.int64)
    for block, densities, shares in mixture.expect(rows, leave_out):
        log_density[block], component[block] = densities, shares.argmax(axis=1)
    return Scores(log_density, mixture.weigh(log_density, rows.lengths)[1], component)
