import networkx as nx
import numpy as np
import pytest
from pytest import approx

from astray import InputError, distance
from astray.simulate import graphs
from tests.spectral.dense import as_networkx


def test_erdos_renyi_has_binomial_degrees():
    degrees = graphs.erdos_renyi(20_000, 10).degrees
    assert (degrees.mean(), degrees.var()) == approx((10, 10), rel=0.05)
    assert graphs.erdos_renyi(9, 8).edges == 36


def test_preferential_attachment_has_its_degree_law():
    tree = graphs.barabasi_albert(20_000, 1)
    assert nx.is_tree(as_networkx(tree))
    assert [np.mean(tree.degrees == k) for k in (1, 2, 3)] == approx([2 / 3, 1 / 6, 1 / 15], abs=0.01)


def test_the_power_law_has_its_exponent():
    degrees = graphs.power_law(50_000, 300_000, 2.5).degrees
    assert np.log((degrees > 40).sum() / (degrees > 160).sum()) / np.log(4) == approx(1.5, abs=0.15)


def test_regular_graphs_are_those_of_networkx():
    assert nx.is_isomorphic(as_networkx(graphs.grid(3, 4)), nx.grid_2d_graph(3, 4))
    assert nx.is_isomorphic(as_networkx(graphs.clique_ring(4, 5)), nx.ring_of_cliques(4, 5))
    assert distance(graphs.watts_strogatz(30, 4, 0), nx.watts_strogatz_graph(30, 4, 0)).value == 0
    assert distance(graphs.watts_strogatz(30, 4, 0.5), nx.watts_strogatz_graph(30, 4, 0)).value > 0


def test_changes_are_as_large_as_asked():
    graph = graphs.grid(30, 30)
    assert graphs.perturbed(graph, added=7, removed=20).edges == graph.edges - 13
    attacked, victim = graphs.dos_attack(graph, 10)
    assert (
        attacked.edges - graph.edges == (attacked.degrees - graph.degrees)[int(victim)] == approx(88, abs=2)
    )
    assert (attacked.weights == 1).all()
    with pytest.raises(InputError, match="only 1,740 edges"):
        graphs.perturbed(graph, removed=2000)
