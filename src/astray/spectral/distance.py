"""The Jensen-Shannon distance between two graphs, by any method."""

from math import inf, log, sqrt
from typing import Any
from weakref import WeakKeyDictionary

from astray.data.graph import Graph, as_graph
from astray.spectral.entropy import FORMULAS
from astray.spectral.estimate import Estimate, sampled
from astray.spectral.exact import lanczos_budget
from astray.spectral.finger import squared_norm
from astray.spectral.laplacian import Laplacian, aligned, combined, laplacian_of, mean_density, same_density
from astray.spectral.local import degree_shares, local_shares
from astray.spectral.methods import (
    COMPARISON_MEASURES,
    DISTANCE_METHODS,
    DISTANCE_TOLERANCE,
    check_method,
    checked_tolerance,
)

EMPTY_DIVERGENCE = log(2) / 2
"""From any graph with edges to one without, whose density matrix is taken as zero."""
_SHARES = {"local": local_shares, "degree": degree_shares}


def distance(
    a: Any,
    b: Any,
    method: str = "auto",
    *,
    tolerance: float | None = None,
    directed: bool = False,
    signed: bool = False,
    random_state: Any = 0,
) -> Estimate:
    """The Jensen-Shannon distance √JS between two graphs, or a comparison measure. Nodes match by label.

    `auto` is `exact` where that is cheap, and else `lanczos`, which runs until its 95% error is within
    `tolerance`, a share of the distance (0.02 by default).

    >>> round(distance(Graph.from_edges(["a"], ["b"]), Graph.from_edges(["c"], ["d"])).value, 4)  # √ln 2
    0.8326
    """
    return Comparer(method, tolerance, random_state)(*as_graphs([a, b], directed=directed, signed=signed))


def as_graphs(graphs: list[Any], *, directed: bool, signed: bool) -> list[Graph]:
    """Graphs that can be compared: if one is directed, all are."""
    directed = directed or any(isinstance(graph, Graph) and graph.directed for graph in graphs)
    return [as_graph(graph, directed=directed, signed=signed) for graph in graphs]


class Comparer:
    """Takes distances by one method, and each graph's own entropy only once."""

    def __init__(self, method: str, tolerance: float | None = None, random_state: Any = 0) -> None:
        check_method(method, DISTANCE_METHODS)
        self.method = method
        self.tolerance = checked_tolerance(tolerance, DISTANCE_TOLERANCE)
        self.random_state = random_state
        self._entropies: WeakKeyDictionary[Graph, float] = WeakKeyDictionary()

    def __call__(self, first: Graph, second: Graph) -> Estimate:
        method = self.method
        if method in COMPARISON_MEASURES:
            from astray.spectral.measures import MEASURES

            return Estimate(float(MEASURES[method](first, second, self.random_state)), method)
        a, b = aligned(laplacian_of(first), laplacian_of(second))
        if method in _SHARES:
            shares = 0 * a.diagonal if same_density(a, b) else _SHARES[method](a, b)
            return Estimate(sqrt(shares.sum()), method, labels=a.links.labels, shares=shares)
        if method in ("finger", "finger-online"):
            return self._from_entropies(first, second, combined(a, 0.5, b, 0.5), method)
        if same_density(a, b):
            return _closed_form(0.0, method)
        if method == "quadratic":
            return _closed_form(squared_norm(combined(a, a.scale, b, -b.scale), 0.5), method)
        if not (a.volume and b.volume):
            return _closed_form(EMPTY_DIVERGENCE, method)
        if method != "exact":
            budget = inf if method == "lanczos" else 3 * lanczos_budget(a, b)
            if budget and (estimate := self._by_lanczos(a, b, budget)):
                return estimate
        return self._from_entropies(first, second, mean_density(a, b), "exact")

    def _by_lanczos(self, a: Laplacian, b: Laplacian, budget: float) -> Estimate | None:
        from astray.spectral.lanczos.divergence import lanczos_divergence

        tolerance = min(self.tolerance, 0.5)
        found = lanczos_divergence(a, b, 1 - (1 - tolerance) ** 2, self.random_state, budget)
        if found is None:
            return None
        divergence, error = min(max(found[0], 0.0), log(2)), found[1]
        value = sqrt(divergence)
        error = max(sqrt(divergence + error) - value, value - sqrt(max(divergence - error, 0.0)))
        return sampled(value, error, tolerance * value)

    def _from_entropies(self, first: Graph, second: Graph, mean: Laplacian, method: str) -> Estimate:
        # The mean comes first: it is the largest, and may be refused.
        middle = FORMULAS[method](mean)
        divergence = middle - (self._entropy(first, method) + self._entropy(second, method)) / 2
        if method == "exact":
            return _closed_form(divergence, method)
        rounding = 1e-13 * max(middle, 1)
        return Estimate(
            sqrt(divergence) if divergence > rounding else 0.0, method, clamped=divergence < -rounding
        )

    def _entropy(self, graph: Graph, method: str) -> float:
        if graph not in self._entropies:
            self._entropies[graph] = FORMULAS[method](laplacian_of(graph))
        return self._entropies[graph]


def _closed_form(divergence: float, method: str) -> Estimate:
    method = "exact" if method == "auto" else method
    return Estimate(sqrt(max(divergence, 0.0)), method, None if method == "quadratic" else 0.0)
