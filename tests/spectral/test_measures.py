from itertools import product

import networkx as nx
import numpy as np
import pytest

from astray import Graph, distance
from astray.spectral import affinity
from astray.spectral.leading import leading_eigenvalues
from astray.spectral.measures import MEASURES
from astray.spectral.methods import COMPARISON_MEASURES
from tests.spectral.naive_measures import NAIVE

each_measure = pytest.mark.parametrize("name", COMPARISON_MEASURES)


def pair(nodes, weighted=False, directed=False):
    """Two random graphs whose node sets overlap."""
    a, b = (nx.gnm_random_graph(nodes + seed, 2 * nodes, seed, directed) for seed in (1, 2))
    random = np.random.default_rng(0)
    for graph in (a, b) if weighted else ():
        nx.set_edge_attributes(graph, {edge: 0.1 + random.pareto(1.5) for edge in graph.edges}, "weight")
    return a, nx.relabel_nodes(b, lambda node: node + 2)


def shuffled(graph):
    order = np.random.default_rng(0).permutation(graph.nodes)
    return Graph.from_scipy(graph.to_scipy()[order][:, order], graph.labels.gather(order))


def test_every_named_measure_is_there():
    assert tuple(MEASURES) == COMPARISON_MEASURES


@each_measure
@pytest.mark.parametrize(("nodes", "weighted"), [(3, False), (40, True), (320, False)])
def test_equals_the_definition(name, nodes, weighted):
    a, b = pair(nodes, weighted)
    assert distance(a, b, name).value == pytest.approx(NAIVE[name](a, b), rel=1e-6)


@pytest.mark.parametrize("name", ["veo", "edit", "vnge-gl"])
def test_direction_counts_where_it_is_defined(name):
    a, b = pair(20, directed=True)
    assert distance(a, b, name, directed=True).value == pytest.approx(NAIVE[name](a, b))


def test_the_directed_entropy_of_links_both_ways_is_the_undirected_one():
    a, b = pair(20, weighted=True)
    assert distance(a, b, "vnge-gl", directed=True).value == pytest.approx(distance(a, b, "vnge-nl").value)


@each_measure
def test_the_order_of_nodes_does_not_matter(name, monkeypatch):
    monkeypatch.setattr(affinity, "EVERY_NODE", 10)
    a, b = map(Graph.from_networkx, pair(50, weighted=True))
    assert distance(a, shuffled(a), name).value == 0
    assert distance(shuffled(b), a, name).value == pytest.approx(distance(a, b, name).value, rel=1e-9)


@each_measure
def test_odd_graphs_give_finite_values(name):
    graphs = [
        Graph.from_edges([], []),
        Graph.from_scipy(np.zeros((400, 400))),
        Graph.from_edges([0], [1], [1e200]),
        Graph.from_edges([0, 1, 2], [1, 2, 0], [1e-200] * 3),
        Graph.from_edges([0, 1], [1, 2], [-1, 2], signed=True, directed=True),
    ]
    for a, b in product(graphs, repeat=2):
        value = distance(a, b, name).value
        assert 0 <= value < np.inf
        assert value == 0 or a is not b


@pytest.mark.parametrize("laplacian", [False, True])
@pytest.mark.parametrize(
    "graph",
    [
        nx.star_graph(330),
        nx.cycle_graph(330),
        nx.grid_2d_graph(18, 18),
        nx.complete_graph(310),
        nx.disjoint_union_all([nx.barabasi_albert_graph(80, 2, 0)] * 4),
        nx.disjoint_union(nx.path_graph(2), nx.empty_graph(330)),
    ],
)
def test_repeated_eigenvalues_are_all_found(graph, laplacian):
    weights = nx.to_numpy_array(graph)
    expected = np.linalg.eigvalsh(np.diag(weights.sum(1)) - weights if laplacian else weights)[-6:]
    assert leading_eigenvalues(Graph.from_scipy(weights), laplacian) == pytest.approx(expected, abs=1e-6)


def test_groups_give_a_lower_bound_that_follows_the_seed(monkeypatch):
    a, b = pair(200)
    monkeypatch.setattr(affinity, "EVERY_NODE", 10)
    first, again, other = (distance(a, b, "rmd", random_state=seed).value for seed in (0, 0, 1))
    assert first == again != other
    assert 0.5 < first / NAIVE["rmd"](a, b) <= 1
