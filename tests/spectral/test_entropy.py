from math import log

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from astray import Graph, InputError, LimitError, entropy
from astray.simulate import graphs
from astray.spectral.laplacian import laplacian_of
from astray.spectral.methods import ENTROPY_METHODS
from astray.spectral.terms import edge_term, log_ratio
from tests.spectral import dense

DIRECT = ["exact", "degree", "local", "quadratic", "finger", "finger-online"]


def shannon(values):
    return -dense.phi(np.array(values) / np.sum(values)).sum()


@pytest.mark.parametrize("nodes", [3, 20, 250])
def test_closed_forms(nodes):
    cycle = 2 - 2 * np.cos(2 * np.pi * np.arange(nodes) / nodes)
    assert entropy(np.ones((nodes, nodes))).value == approx(log(nodes - 1), abs=1e-12)
    assert entropy(graphs.star(nodes)).value == approx(shannon([nodes] + [1] * (nodes - 2)), abs=1e-12)
    assert entropy(nx.cycle_graph(nodes)).value == approx(shannon(cycle), abs=1e-12)


@pytest.mark.parametrize("family", dense.FAMILIES)
def test_each_method_is_its_definition(family):
    graph = dense.FAMILIES[family]()
    rho = dense.density(dense.laplacian(graph))
    for method in DIRECT:
        # On a directed graph, `local` leaves the teleports out of the edges' blocks.
        slack = 1e-3 if graph.directed and method == "local" else 1e-10
        expected = dense.entropy(rho, "exact" if slack > 1e-9 else method)
        assert entropy(graph, method).value == approx(expected, abs=30 * slack), method


@given(dense.pairs_of_any_kind())
def test_the_bounds_stand_in_order(pair):
    values = [entropy(pair[0], method).value for method in ("finger-online", "finger", "exact", "degree")]
    assert values[0] >= 0
    assert (np.diff(values) >= -1e-12).all()
    assert values[2] == approx(dense.entropy(dense.density(dense.laplacian(pair[0])), "exact"), abs=1e-12)


@pytest.mark.parametrize("method", ENTROPY_METHODS)
@pytest.mark.parametrize("factor", [1, 1e-200, 1e200])
def test_order_and_scale_change_nothing(method, factor):
    graph = dense.FAMILIES["heavy-tailed"]()
    found = entropy(dense.shuffled(graph, factor), method, tolerance=0.05)
    assert found.value == approx(entropy(graph, method, tolerance=0.05).value, abs=1e-6)


@pytest.mark.parametrize("method", ENTROPY_METHODS)
@pytest.mark.parametrize("graph", [Graph.from_edges([], []), np.eye(3), nx.empty_graph(300)])
def test_no_edges_is_zero(method, graph):
    assert float(entropy(graph, method)) == float(entropy(graph, method, directed=True)) == 0


def test_threads_and_batches_add_up():
    graph = graphs.power_law(20_000, 150_000)
    rows, columns, weights = graph.edge_list()
    x, y, volume = graph.degrees[rows], graph.degrees[columns], graph.degrees.sum()
    root = np.hypot((x - y) / 2, weights)
    terms = dense.phi((x + y) / 2 + root) + dense.phi((x + y) / 2 - root) - dense.phi(x) - dense.phi(y)
    assert entropy(graph, "local").value == approx(shannon(graph.degrees) - terms.sum() / volume, abs=1e-10)


def test_finger_finds_a_top_eigenvalue_away_from_the_hub():
    graph = nx.disjoint_union(nx.star_graph(70), nx.complete_bipartite_graph(36, 36))
    assert entropy(graph, "finger").value == approx(-entropy(graph, "quadratic").value * log(72 / 2732))


def test_the_directed_laplacian_is_that_of_networkx():
    graph = dense.recast(graphs.erdos_renyi(40, 3), directed=True)
    theirs = nx.directed_combinatorial_laplacian_matrix(dense.as_networkx(graph), walk_type="pagerank")
    assert laplacian_of(graph).density() == approx(dense.density(theirs), abs=1e-12)


def test_exact_works_by_component_and_refuses_a_large_one():
    triangles = np.arange(90_000).reshape(-1, 3)
    found = entropy(Graph.from_edges(triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()))
    assert (found.value, found.method, found.error) == (approx(log(60_000)), "exact", 0)
    with pytest.raises(LimitError, match=r"90,000 connected nodes.*lanczos"):
        entropy(graphs.star(90_000), "exact")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"method": "veo"}, "Choose from"),
        ({"tolerance": 0}, "above 0"),
        ({"tolerance": float("nan")}, "above 0"),
        ({"tolerance": "small"}, "above 0"),
        ({"method": "lanczos", "random_state": -1}, "seed"),
    ],
)
def test_bad_options_are_named(keywords, words):
    with pytest.raises(InputError, match=words):
        entropy(graphs.star(5), **keywords)


@pytest.mark.parametrize("weight", [1e308, 1e-320])
def test_weights_past_the_range_of_floats_are_refused(weight):
    with pytest.raises(LimitError, match="Scale"):
        entropy(Graph.from_edges([0, 1], [1, 2], [weight, weight]))


@given(st.floats(1e-150, 1e150), st.floats(1e-150, 1e150))
def test_the_vectorised_logarithm_is_exact(x, y):
    assert log_ratio(x, y) == approx(log(x / y), rel=1e-15, abs=3e-16)


def test_an_edge_on_its_own_and_no_edge():
    assert edge_term(3.0, 3.0, 3.0) == approx(6 * log(2))
    assert edge_term(0.0, 0.0, 0.0) == edge_term(2.0, 5.0, 0.0) == 0
