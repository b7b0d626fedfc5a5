"""Fit the Bernoulli mixture to sparse 0/1 rows, and score rows with it.

A matrix here is CSR without repeated entries or stored zeros; its values are not read. `columns` gives a
distinct stable key for each column, by default its number. No result depends on the order of the rows or of
the keyed columns, or on the number of threads.
"""

from typing import Any

import numpy as np

from astray.arrays import Floats, Ints, Keys
from astray.errors import InputError, LimitError
from astray.hypergraph.em import LARGEST_PI, Step, converge, refine, start
from astray.hypergraph.model import Mixture, Scores
from astray.hypergraph.rows import Rows, column_keys, find
from astray.hypergraph.seeding import Seeds
from astray.hypergraph.selection import choose, tuned
from astray.progress import warn

# The bound on components × columns. A fit holds four tables of this many 8-byte numbers.
MAX_CELLS = 2**25
ANOMALY_KINDS = ("sparse", "uniform")
LEAVE_ONE_OUT_PASSES = 8


def fit_mixture(
    matrix: Any,
    weights: Floats | None = None,
    columns: Keys | None = None,
    *,
    components: int | None = None,
    max_components: int = 128,
    anomaly: str | None = None,
    strength: float | None = None,
    max_iter: int = 100,
    tol: float = 1e-3,
    leave_one_out_passes: int = 0,
    random_state: Any = 0,
) -> tuple[Mixture, list[Step]]:
    """The fitted mixture and its iterations. With `components` None, their number is chosen from the data.

    Leave-one-out passes follow EM, and move each row to where the other rows would put it, so that an odd row
    cannot make itself a home. `strength` is the prior's weight, in rows. If None, it is chosen with the
    number of components or before the leave-one-out passes, and with neither it is 1.

    >>> import scipy.sparse as sp
    >>> rows = sp.csr_array([[1, 1, 1, 0, 0, 0]] * 30 + [[0, 0, 0, 1, 1, 1]] * 10)
    >>> sorted(fit_mixture(rows)[0].alpha.round(2).tolist())
    [0.25, 0.75]
    """
    _check(matrix.shape, components, anomaly)
    rows, totals, _ = Rows.of(matrix, columns).collapsed(weights)
    if not totals.all():
        rows, totals = rows.take(np.flatnonzero(totals)), totals[totals > 0]
    blank = _blank(rows, totals, np.sort(column_keys(matrix, columns)), float(strength or 1), anomaly)
    rng = np.random.default_rng(random_state)
    if components is None:
        most = min(max_components, MAX_CELLS // rows.width, len(rows))
        mixture = choose(blank, rows, totals, most, min(leave_one_out_passes, 2), strength is None, rng)
    else:
        mixture = start(blank, Seeds(rows, totals, components, rng), components)
    mixture, history = converge(mixture, rows, totals, max_iter, tol)
    if leave_one_out_passes and strength is None and components is not None:
        mixture = tuned(mixture, rows, totals, rng)
    mixture, passes = refine(mixture, rows, totals, leave_one_out_passes, tol)
    if mixture.pi >= LARGEST_PI:
        warn(
            "Half the rows or more look like the anomaly component: they have too little in common to judge."
        )
    return mixture, history + passes


def score_rows(mixture: Mixture, matrix: Any, columns: Keys | None = None, *, leave_out: float = 0) -> Scores:
    """The scores of any rows. A column that the mixture has never seen counts as one that was always 0.

    A row that was fitted is scored with up to `leave_out` of its weight taken from the counts: 1 leaves out
    one copy and `math.inf` all of them.
    """
    return mixture.scores(Rows.of(matrix, columns, mixture.columns), leave_out)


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
