"""Random and regular graphs on the nodes "0", "1", ..., and changes to them."""

from typing import Any

import numpy as np

from astray.arrays import Ints
from astray.data.adjacency import of_matrix
from astray.data.graph import Graph, as_labels
from astray.errors import InputError


def erdos_renyi(nodes: int, mean_degree: float, *, random_state: Any = 0) -> Graph:
    """Every pair linked with the same chance, independently."""
    _require(nodes > 1 and 0 <= mean_degree <= nodes - 1, "The mean degree lies between 0 and nodes − 1.")
    random, pairs = np.random.default_rng(random_state), nodes * (nodes - 1) // 2
    chosen = random.choice(pairs, random.binomial(pairs, mean_degree / (nodes - 1)), replace=False)
    starts = np.cumsum(np.arange(nodes)) - np.arange(nodes)
    rows = np.searchsorted(starts, chosen, side="right") - 1
    return _numbered(rows, chosen - starts[rows], nodes)


def barabasi_albert(nodes: int, links: int = 2, *, random_state: Any = 0) -> Graph:
    """Preferential attachment: each new node draws `links` earlier ones by degree. A repeat is one edge.

    >>> barabasi_albert(100, 1)  # a tree
    Graph(100 nodes, 99 edges)
    """
    _require(nodes > 1 and links > 0, "Preferential attachment needs two nodes and one link a node.")
    sources = np.repeat(np.arange(1, nodes), links)
    # Drawing by degree is drawing an end of an earlier edge: end 2k is edge k's source, 2k + 1 its target.
    ends = np.random.default_rng(random_state).integers(np.maximum(2 * links * (sources - 1), 1))
    ends[:links] = -2
    while len(copies := np.flatnonzero(ends % 2)):
        ends[copies] = ends[ends[copies] // 2]
    return _numbered(sources, ends // 2 // links + 1, nodes)


def watts_strogatz(nodes: int, degree: int = 6, rewiring: float = 0.1, *, random_state: Any = 0) -> Graph:
    """A ring of nodes, each linked to its `degree` nearest, with a share of the far ends drawn anew."""
    _require(2 <= degree < nodes and degree % 2 == 0, "The degree is even, and below the number of nodes.")
    random = np.random.default_rng(random_state)
    sources = np.repeat(np.arange(nodes), degree // 2)
    steps = np.tile(np.arange(1, degree // 2 + 1), nodes)
    moved = random.random(len(steps)) < rewiring
    steps[moved] = random.integers(1, nodes, moved.sum())
    return _numbered(sources, (sources + steps) % nodes, nodes)


def power_law(nodes: int, edges: int, exponent: float = 2.5, *, random_state: Any = 0) -> Graph:
    """Chung and Lu's graph, its nodes in random order. Repeats among the `edges` draws leave a few fewer."""
    _require(nodes > 1 and exponent > 2, "A power law needs two nodes and an exponent above 2.")
    random = np.random.default_rng(random_state)
    order = random.permutation(nodes).astype(np.int32)
    power = (exponent - 2) / (exponent - 1)

    def ends() -> Ints:
        ranks = random.uniform(1, (nodes + 1) ** power, edges)
        ranks **= 1 / power
        return order.take(ranks.astype(np.int32) - 1, mode="clip")

    return _numbered(ends(), ends(), nodes)


def grid(height: int, width: int) -> Graph:
    """A square lattice.

    >>> grid(2, 3)
    Graph(6 nodes, 7 edges)
    """
    places = np.arange(height * width).reshape(height, width)
    return _numbered(
        np.append(places[1:], places[:, 1:]), np.append(places[:-1], places[:, :-1]), places.size
    )


def clique_ring(cliques: int, size: int = 5) -> Graph:
    """Complete graphs, each joined to the next by one edge."""
    firsts, nodes = size * np.arange(cliques), size * cliques
    rows, columns = (firsts[:, None] + ends for ends in np.triu_indices(size, 1))
    return _numbered(np.append(rows, firsts + size - 1), np.append(columns, (firsts + size) % nodes), nodes)


def star(nodes: int) -> Graph:
    """Node "0" linked to every other."""
    return _numbered(np.zeros(nodes - 1, np.int32), np.arange(1, nodes), nodes)


def heavy_tailed(graph: Graph, shape: float = 1.2, *, random_state: Any = 0) -> Graph:
    """The same links with Pareto weights of at least 1. The smaller the shape, the heavier the tail."""
    rows, columns, _ = graph.edge_list()
    return _like(graph, rows, columns, 1 + np.random.default_rng(random_state).pareto(shape, len(rows)))


def perturbed(graph: Graph, *, added: int = 0, removed: int = 0, random_state: Any = 0) -> Graph:
    """The graph less `removed` of its edges, plus `added` between random nodes, with weights like the rest.

    A drawn pair that is already linked gains weight.
    """
    _require(removed <= graph.edges, f"The graph has only {graph.edges:,} edges to remove.")
    random, links = np.random.default_rng(random_state), graph.to_scipy()
    entries = np.flatnonzero((graph.rows() < graph.indices) | graph.directed)
    gone = random.choice(entries, removed, replace=False)
    del entries
    sources = random.integers(graph.nodes, size=added)
    targets = (sources + random.integers(1, graph.nodes, added)) % graph.nodes
    change = Graph.from_codes(
        np.append(np.searchsorted(graph.indptr, gone, side="right") - 1, sources),
        np.append(graph.indices[gone], targets),
        np.append(-graph.weights[gone], random.choice(graph.weights if graph.edges else [1.0], added)),
        graph.labels,
        directed=graph.directed,
        signed=True,
    )
    return Graph(*of_matrix(links + change.to_scipy()), graph.labels, graph.directed, graph.signed)


def dos_attack(graph: Graph, percent: float, *, random_state: Any = 0) -> tuple[Graph, str]:
    """The FINGER paper's attack, `percent` of the nodes linked to a random one, and that victim's label.

    >>> attacked, victim = dos_attack(grid(10, 10), 100)
    >>> int(attacked.degrees[int(victim)])
    99
    """
    _require(graph.nodes > 1 and 0 < percent <= 100, "An attack needs two nodes, and 0 to 100 percent.")
    count = min(max(1, round(graph.nodes * percent / 100)), graph.nodes - 1)
    by_label = graph.labels.arg_sort().to_numpy().astype(np.int64)
    victim, *others = np.random.default_rng(random_state).choice(by_label, count + 1, replace=False)
    rows, columns, weights = graph.edge_list()
    linked = np.append(rows[columns == victim], [] if graph.directed else columns[rows == victim])
    attackers = np.setdiff1d(others, linked)
    rows, columns = np.append(rows, attackers), np.append(columns, np.full(len(attackers), victim))
    return _like(graph, rows, columns, np.append(weights, np.ones(len(attackers)))), graph.labels[int(victim)]


def _like(graph: Graph, rows: Ints, columns: Ints, weights: Any) -> Graph:
    return Graph.from_codes(
        rows, columns, weights, graph.labels, directed=graph.directed, signed=graph.signed
    )


def _numbered(rows: Ints, columns: Ints, nodes: int) -> Graph:
    return Graph.from_codes(rows, columns, None, as_labels(range(nodes)))


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)
