from math import inf, log, sqrt

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from pytest import approx

from astray import Graph, LimitError, Snapshot, distance, entropy, kl_divergence, pairwise_distances
from astray.simulate import graphs
from astray.spectral.entropy import FORMULAS
from astray.spectral.measures import MEASURES
from astray.spectral.methods import COMPARISON_MEASURES, ENTROPY_METHODS
from tests.spectral import dense


@given(dense.pairs_of_any_kind())
def test_each_method_is_its_definition(pair):
    for method in FORMULAS.keys() - ({"local"} if pair[0].directed else set()):
        found, expected = distance(*pair, method), dense.divergence(*pair, method)
        assert found.value**2 == approx(max(expected, 0), abs=1e-11), method
        assert found.clamped == (expected < -1e-11)


@given(dense.small_graphs(signed=True), dense.small_graphs())
def test_node_shares_are_each_nodes_own_terms(a, b):
    labels, *matrices = dense.on_shared_nodes(a, b)
    rho, sigma = map(dense.density, matrices)
    for method in ("local", "degree"):
        mean, first, second = (dense.node_terms(part, method) for part in ((rho + sigma) / 2, rho, sigma))
        shares = distance(a, b, method).by_node
        assert shares == approx(dict(zip(labels, mean - (first + second) / 2, strict=True)), abs=1e-12)
        assert list(shares.values()) == sorted(shares.values(), reverse=True)
    assert distance(a, b, "exact").by_node is None


@given(dense.pairs_of_any_kind())
def test_symmetry_identity_and_order_of_the_bounds(pair):
    a, b = pair
    for method in ENTROPY_METHODS:
        found, back = distance(a, b, method, tolerance=0.1), distance(b, a, method, tolerance=0.1)
        assert found.value == approx(back.value, abs=found.error or 1e-7), method
        assert distance(a, dense.shuffled(a), method).value == 0
        if not method.startswith("finger"):
            assert distance(a, dense.shuffled(a, 0.3), method).value == 0
    assert distance(a, b, "degree").value <= min(distance(a, b, m).value for m in ("exact", "local")) + 1e-7


@given(dense.small_graphs(), dense.small_graphs(), dense.small_graphs())
def test_exact_obeys_the_triangle_inequality(a, b, c):
    assert distance(a, c).value <= distance(a, b).value + distance(b, c).value + 1e-7


def test_threads_and_batches_add_up():
    before = graphs.power_law(20_000, 120_000)
    after = graphs.perturbed(before, added=500, removed=500)
    mean = before.to_scipy() / before.degrees.sum() + after.to_scipy() / after.degrees.sum()
    middle, first, second = (entropy(graph, "local").value for graph in (mean, before, after))
    assert distance(before, dense.shuffled(after), "local").value ** 2 == approx(
        middle - (first + second) / 2
    )


def test_local_names_the_victim_of_an_attack():
    graph = graphs.barabasi_albert(2000, 2)
    attacked, victim = graphs.dos_attack(graph, 2)
    assert next(iter(distance(graph, attacked, "local").by_node)) == victim


def test_finger_says_when_it_was_clamped():
    a = graphs.grid(10, 12)
    b = Graph.from_scipy(100 * graphs.star(120).to_scipy())
    found = distance(a, b, "finger")
    assert (found.value, found.clamped) == (0, True)


def test_no_edges_and_no_shared_nodes():
    empty, a, b = Graph.from_edges([], []), graphs.star(4), Graph.from_edges(["x", "y"], ["y", "z"])
    for method in ("exact", "lanczos", "local", "degree"):
        assert distance(empty, a, method).value == approx(sqrt(log(2) / 2))
        assert distance(a, b, method).value == approx(sqrt(log(2)), rel=0.01)


def test_one_directed_graph_makes_both_directed():
    a, b = dense.FAMILIES["directed"](), graphs.star(5)
    assert distance(a, b).value == distance(a, b.to_scipy(), directed=True).value


def test_comparison_measures_run_by_name():
    a, b = graphs.grid(4, 5), graphs.star(20)
    assert set(MEASURES) == set(COMPARISON_MEASURES)
    found = distance(a, b, "veo")
    assert (found.value, found.error) == (MEASURES["veo"](a, b, 0), None)


def test_pairwise_takes_each_entropy_once(monkeypatch):
    members = [graphs.erdos_renyi(30 + seed, 4, random_state=seed) for seed in range(4)]
    expected = [[distance(a, b).value for b in members] for a in members]
    calls, exact = [], FORMULAS["exact"]
    monkeypatch.setitem(FORMULAS, "exact", lambda laplacian: calls.append(1) or exact(laplacian))
    matrix = pairwise_distances(Snapshot("", graph) for graph in members)
    assert matrix == approx(np.array(expected))
    assert (matrix == matrix.T).all()
    assert len(calls) == 4 + 6
    assert pairwise_distances([]).shape == (0, 0)


def test_kl_divergence():
    a, b = graphs.heavy_tailed(graphs.grid(4, 5)), graphs.barabasi_albert(20, 2)
    basis = scipy.linalg.null_space(np.ones((1, 20)))
    rho, sigma = (basis.T @ dense.density(part) @ basis for part in dense.on_shared_nodes(a, b)[1:])
    assert kl_divergence(a, b) == approx(np.trace(rho @ (scipy.linalg.logm(rho) - scipy.linalg.logm(sigma))))
    assert kl_divergence(a, dense.shuffled(a, 2)) == 0
    halves, path = Graph.from_edges([0, 2], [1, 3]), Graph.from_edges([0, 1, 2], [1, 2, 3])
    assert 0 < kl_divergence(halves, path) < kl_divergence(path, halves) == inf
    with pytest.raises(LimitError, match="use distance"):
        kl_divergence(graphs.star(90_000), graphs.grid(300, 300))
