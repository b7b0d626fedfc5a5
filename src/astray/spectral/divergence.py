"""The quantum Kullback-Leibler divergence, exactly."""

from math import inf
from typing import Any

import numpy as np

from astray.spectral.distance import as_graphs
from astray.spectral.exact import check_fits, exact_entropy
from astray.spectral.laplacian import aligned, laplacian_of, same_density


def kl_divergence(a: Any, b: Any, *, directed: bool = False, signed: bool = False) -> float:
    """tr ρ(ln ρ − ln σ) in nats, for the density matrices ρ of `a` and σ of `b`. Nodes match by label.

    It is infinite where σ lacks ρ's support, as when `a` links two components of `b`.

    >>> path, triangle = [[0, 1, 0], [1, 0, 1], [0, 1, 0]], [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> round(kl_divergence(path, triangle), 4)
    0.1308
    >>> kl_divergence(triangle, [[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    inf
    """
    rho, sigma = aligned(*map(laplacian_of, as_graphs([a, b], directed=directed, signed=signed)))
    if not rho.volume or same_density(rho, sigma):
        return 0.0
    if (rho.diagonal[sigma.diagonal == 0] > 0).any():
        return inf
    check_fits(sigma.links.nodes, 5, "The KL divergence has no approximation here: use distance.")
    values, vectors = np.linalg.eigh(sigma.density())
    masses = np.einsum("ij,ij->j", vectors, rho.density() @ vectors)
    null = values <= 8 * np.finfo(np.float64).eps * len(values) ** 0.5 * values[-1]
    if masses[null].sum() > 1e-12:
        return inf
    return max(float(-masses[~null] @ np.log(values[~null])) - exact_entropy(rho), 0.0)
