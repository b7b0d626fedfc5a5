"""Random rows from the mixture, at a cost in proportion to their ones."""

import numpy as np
import scipy.sparse as sp

from astray.arrays import Floats, Ints
from astray.hypergraph.model import Mixture


def draw_product(theta: Floats, count: int, rng: np.random.Generator) -> sp.csr_array[np.float64]:
    """Rows whose columns are independently 1 with the chances `theta`.

    A column is 1 if a Poisson process of rate −ln(1 − θ) hits it, so only the hits need be drawn.

    >>> draw_product(np.array([0.0, 0.999999]), 2, np.random.default_rng(0)).toarray().tolist()
    [[0.0, 1.0], [0.0, 1.0]]
    """
    ends = np.cumsum(-np.log1p(-np.minimum(theta, 1 - 1e-15)))
    indptr = np.append(0, np.cumsum(rng.poisson(ends[-1], count)))
    hits = np.searchsorted(ends[:-1], rng.random(indptr[-1]) * ends[-1], side="right")
    rows = sp.csr_array((np.ones(len(hits)), hits, indptr), shape=(count, len(theta)))
    rows.sum_duplicates()
    rows.data[:] = 1
    return rows.astype(np.float64, copy=False)


def draw_normal(
    mixture: Mixture, count: int, rng: np.random.Generator
) -> tuple[sp.csr_array[np.float64], Ints]:
    """Rows from f, in order of component, and the component of each."""
    counts = rng.multinomial(count, mixture.alpha)
    theta = mixture.theta
    parts = [draw_product(theta[k], counts[k], rng) for k in np.flatnonzero(counts)]
    return sp.csr_array(sp.vstack(parts, format="csr")), np.repeat(np.arange(len(counts)), counts)


def draw_anomalous(mixture: Mixture, count: int, rng: np.random.Generator) -> sp.csr_array[np.float64]:
    """Rows from μ."""
    return draw_product(np.full(len(mixture.columns), mixture.anomaly_rate), count, rng)
