"""Structural reducibility of a multilayer network (De Domenico, Nicosia, Arenas and Latora, 2015)."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from astray.arrays import Floats
from astray.data.align import unite
from astray.data.graph import Graph
from astray.errors import InputError, LimitError
from astray.progress import track
from astray.spectral.entropy import entropy
from astray.spectral.methods import ENTROPY_METHODS, check_method
from astray.spectral.pairwise import pairwise_distances

MOST_LAYERS = 1000
# Values of q this close are equal, and the cut with fewer layers wins.
_TIE = 1e-9


@dataclass(frozen=True)
class Merge:
    """Two groups of layers become one."""

    step: int
    """From 1."""
    first: list[str]
    second: list[str]
    distance: float
    """Ward's distance between the two groups."""
    layers: int
    """How many layers are left."""
    q: float
    """1 less the mean entropy of those layers over the entropy of the full aggregate."""


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The layers, clustered, with the quality of every cut."""

    names: list[str]
    entropies: list[float]
    distances: Floats
    """Between the layers, in the order of `names`."""
    linkage: Floats
    """The dendrogram, as `scipy.cluster.hierarchy` has it."""
    merges: list[Merge]
    q: list[float]
    """After 0, 1, 2, ... merges."""

    @property
    def best_step(self) -> int:
        """The number of merges at the largest q."""
        least = max(self.q) - _TIE
        return max(step for step, q in enumerate(self.q) if q >= least)

    @property
    def best_cut(self) -> list[list[str]]:
        """The groups of layers at the largest q."""
        return self.cut(self.best_step)

    @property
    def reducibility(self) -> float:
        """From 0, where the best cut keeps every layer, to 1, where it merges them all."""
        return self.best_step / len(self.merges)

    def cut(self, step: int) -> list[list[str]]:
        """The groups of layers after so many merges."""
        leader = {name: name for name in self.names}
        for merge in self.merges[:step]:
            leader.update(dict.fromkeys(merge.first + merge.second, merge.first[0]))
        groups: dict[str, list[str]] = {}
        for name in self.names:
            groups.setdefault(leader[name], []).append(name)
        return list(groups.values())


def check_count(layers: int) -> None:
    """Refuse too few layers, or too many."""
    if layers < 2:
        raise InputError(
            f"Reducing needs two layers or more, and the input has {layers}. "
            "Give a file for each layer, or rows of `layer source target weight`."
        )
    if layers > MOST_LAYERS:
        raise LimitError(
            f"There are {layers:,} layers, and the limit is {MOST_LAYERS:,}, as every two are compared. "
            "If the wrong column was taken for the layer, name the columns with --columns."
        )


def cluster_layers(
    layers: Mapping[str, Graph], method: str, tolerance: float | None, random_state: Any
) -> Hierarchy:
    """Ward's clustering of the layers by Jensen-Shannon distance. Merging adds adjacency matrices."""
    from scipy.cluster.hierarchy import ward

    check_method(method, ENTROPY_METHODS)
    check_count(len(layers))
    names, graphs = list(layers), list(layers.values())
    distances = pairwise_distances(graphs, method, tolerance=tolerance, random_state=random_state)
    # Ties go by name, whatever the order in which the layers were given.
    order = sorted(range(len(names)), key=names.__getitem__)
    linkage = ward(distances[np.ix_(order, order)][np.triu_indices(len(names), 1)])
    linkage[:, :2] = np.append(order, np.arange(len(names), 2 * len(names)))[linkage[:, :2].astype(int)]

    def part(members: list[int], graph: Graph) -> tuple[list[int], Graph, float]:
        return members, graph, entropy(graph, method, tolerance=tolerance, random_state=random_state).value

    parts = {place: part([place], graph) for place, graph in enumerate(graphs)}
    entropies = [value for *_, value in parts.values()]
    means, joined = [fmean(entropies)], []
    for new, (left, right) in track(
        enumerate(linkage[:, :2].astype(int), len(names)), "Merging", len(linkage)
    ):
        (first, a, _), (second, b, _) = parts.pop(left), parts.pop(right)
        parts[new] = part(sorted(first + second), aggregate([a, b]))
        joined.append([[names[place] for place in members] for members in (first, second)])
        means.append(fmean(value for *_, value in parts.values()))
    q = [1 - mean / means[-1] if means[-1] > _TIE else 0.0 for mean in means]
    merges = [
        Merge(step, first, second, float(linkage[step - 1, 2]), len(names) - step, q[step])
        for step, (first, second) in enumerate(joined, 1)
    ]
    return Hierarchy(names, entropies, distances, linkage, merges, q)


def aggregate(graphs: list[Graph]) -> Graph:
    """The graph whose adjacency matrix is the sum of these, nodes matched by label.

    >>> aggregate([Graph.from_edges(["a"], ["b"]), Graph.from_edges(["b"], ["a"])]).weights.tolist()
    [2.0, 2.0]
    """
    labels, places = unite(graphs)
    edges = [(own[u], own[v], w) for own, (u, v, w) in zip(places, map(Graph.edge_list, graphs), strict=True)]
    rows, columns, weights = map(np.concatenate, zip(*edges, strict=True))
    signed = any(graph.signed for graph in graphs)
    return Graph.from_codes(rows, columns, weights, labels, directed=graphs[0].directed, signed=signed)
