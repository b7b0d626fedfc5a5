"""The von Neumann entropy of a graph, by any method."""

from collections.abc import Callable
from math import inf
from typing import Any

from astray.data.graph import as_graph
from astray.spectral.estimate import Estimate, sampled
from astray.spectral.exact import exact_entropy, lanczos_budget
from astray.spectral.finger import finger_entropy, finger_online_entropy, quadratic_entropy
from astray.spectral.laplacian import Laplacian, laplacian_of
from astray.spectral.local import degree_entropy, local_entropy
from astray.spectral.methods import ENTROPY_METHODS, ENTROPY_TOLERANCE, check_method, checked_tolerance

FORMULAS: dict[str, Callable[[Laplacian], float]] = {
    "exact": exact_entropy,
    "local": local_entropy,
    "degree": degree_entropy,
    "finger": finger_entropy,
    "finger-online": finger_online_entropy,
    "quadratic": quadratic_entropy,
}


def entropy(
    graph: Any,
    method: str = "auto",
    *,
    tolerance: float | None = None,
    directed: bool = False,
    signed: bool = False,
    random_state: Any = 0,
) -> Estimate:
    """The von Neumann entropy, in nats, of a `Graph`, an adjacency matrix or a networkx graph.

    `auto` is `exact` where that is cheap, and else `lanczos`, which runs until its 95% error is within
    `tolerance` (0.005 nats by default). A graph with no edges has entropy 0.

    >>> round(entropy([[0, 1, 1], [1, 0, 1], [1, 1, 0]]).value, 4)  # ln 2
    0.6931
    """
    check_method(method, ENTROPY_METHODS)
    tolerance = checked_tolerance(tolerance, ENTROPY_TOLERANCE)
    laplacian = laplacian_of(as_graph(graph, directed=directed, signed=signed))
    if method in ("auto", "lanczos"):
        if budget := inf if method == "lanczos" else lanczos_budget(laplacian):
            from astray.spectral.lanczos.entropy import lanczos_entropy

            if found := lanczos_entropy(laplacian, tolerance, random_state, budget):
                return sampled(*found, tolerance)
        method = "exact"
    return Estimate(FORMULAS[method](laplacian), method, 0.0 if method == "exact" else None)
