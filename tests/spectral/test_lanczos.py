import logging

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given
from pytest import approx

from astray import Graph, distance, entropy, read_graph
from astray.simulate import graphs
from astray.spectral.lanczos import sampling
from astray.spectral.lanczos.lanes import LANES, zero_block
from astray.spectral.lanczos.pencil import Pencil
from astray.spectral.lanczos.quadrature import entropy_bounds, logarithms
from astray.spectral.laplacian import laplacian_of
from tests.spectral import dense


def check(runs, allowed):
    """Every run is within the tolerance, and nine in ten within their own error."""
    off = np.array([abs(found.value - true) for found, true in runs])
    errors = np.array([found.error for found, _ in runs])
    assert (np.maximum(off, errors) <= allowed).all()
    assert np.mean(off <= errors) >= 0.9


@pytest.mark.parametrize("family", dense.FAMILIES)
def test_entropy_is_within_its_error(family):
    graph = dense.FAMILIES[family]()
    true = entropy(graph, "exact").value
    check([(entropy(graph, "lanczos", random_state=seed), true) for seed in range(10)], 0.005)


@pytest.mark.parametrize("family", dense.FAMILIES)
def test_distance_is_within_its_error(family):
    graph = dense.FAMILIES[family]()
    changes = [(1, 0), (0, 1), (5, 5), (50, 50), (0, graph.edges // 2)]
    others = [graphs.perturbed(graph, added=added, removed=removed) for added, removed in changes]
    others.append(graphs.dos_attack(graph, 5)[0])
    runs = [(distance(graph, other, "lanczos"), distance(graph, other, "exact").value) for other in others]
    check(runs, [0.02 * true for _, true in runs])


@given(dense.pairs_of_any_kind())
def test_tiny_graphs_of_any_kind_and_any_nodes(pair):
    found = entropy(pair[0], "lanczos")
    assert found.value == approx(entropy(pair[0], "exact").value, abs=found.error + 1e-12)
    assert distance(*pair, "lanczos").value == approx(distance(*pair, "exact").value, rel=0.02, abs=1e-7)


def test_quadrature_brackets_the_forms_of_a_dense_matrix():
    graph = dense.recast(graphs.erdos_renyi(80, 8), signed=True)
    values, vectors = np.linalg.eigh(dense.laplacian(graph))
    starts = np.random.default_rng(0).normal(size=(80, LANES))
    weights = (vectors.T @ starts) ** 2 / (starts**2).sum(axis=0)

    def steps():
        block = zero_block(80)
        block[:] = starts
        return Pencil(*[laplacian_of(graph)] * 2).lanczos(np.full((2, LANES), 0.5), block)

    true = dense.phi(values) @ weights
    for _, (lower, upper) in zip(range(60), entropy_bounds(steps(), values[-1]), strict=False):
        assert (lower - 1e-7 <= true).all() and (true <= upper + 1e-7).all()
    assert upper == approx(lower, abs=1e-9)
    *_, (_, (logs, _)) = zip(range(60), logarithms(steps(), values[-1]), strict=False)
    assert logs == approx(np.log(values) @ weights, abs=1e-8)


def test_all_rows_of_signs_are_orthogonal_and_not_balanced_by_construction():
    signs = sampling.Signs([graphs.star(50).keys], np.random.default_rng(0))
    rows = np.array([signs.row(number) for number in range(signs.order)], np.int64)
    assert (rows.T @ rows == signs.order * np.eye(50)).all()
    assert np.abs(rows.sum(axis=1)).max() < 30


def test_probes_follow_labels():
    a = dense.FAMILIES["random"]()
    b = graphs.perturbed(a, added=200)
    found = distance(dense.shuffled(a), dense.shuffled(b, 7), "lanczos")
    assert found.value == approx(distance(a, b, "lanczos").value, rel=1e-6)
    assert found.value != distance(a, b, "lanczos", random_state=1).value


def test_one_edge_on_a_large_graph():
    small = dense.FAMILIES["scale-free"]()
    changed, rest = graphs.perturbed(small, added=1), graphs.power_law(30_000, 100_000).to_scipy()
    large = [scipy.sparse.block_diag([graph.to_scipy(), rest]) for graph in (small, changed)]
    # Rescaled edges add next to nothing, so one edge standing in for the rest's volume gives the true value.
    lump = [[0, rest.sum() / 2], [rest.sum() / 2, 0]]
    true = distance(
        *(scipy.linalg.block_diag(g.to_scipy().toarray(), lump) for g in (small, changed)), "exact"
    )
    found = distance(*large)
    assert found.method == "lanczos"
    check([(found, true.value)], 0.02 * true.value)


def test_a_slight_change_of_one_weight():
    graph = dense.FAMILIES["grid"]()
    rows, columns, weights = graph.edge_list()
    found = []
    for step in (1e-2, 1e-6):
        weights[7] = 1 + step
        found.append(distance(graph, Graph.from_codes(rows, columns, weights, graph.labels), "lanczos").value)
    assert found[1] == approx(1e-4 * found[0], rel=0.01)


def test_a_tight_tolerance_is_met_or_auto_turns_exact():
    graph = graphs.erdos_renyi(1300, 6)
    other = graphs.perturbed(graph, added=2, removed=2)
    assert entropy(graph).method == "lanczos"
    assert entropy(graph, tolerance=1e-9).value == approx(entropy(graph, "exact").value, abs=1e-8)
    true = distance(graph, other, "exact").value
    check([(distance(graph, other, "lanczos", tolerance=1e-4), true)], 1e-4 * true)


def test_a_limit_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(sampling, "MOST_PROBES", 32)
    with caplog.at_level(logging.WARNING, "astray"):
        assert entropy(dense.FAMILIES["grid"](), "lanczos", tolerance=1e-6).error > 1e-6
    assert "limits" in caplog.text


def test_the_oregon_pair(public_data):
    *_, row = (public_data / "graphs/exact.csv").read_text().split()
    *names, first, _, apart = row.split(",")
    a, b = (read_graph(public_data / f"graphs/oregon1/{name}.txt.gz") for name in names)
    for method, nats in [("auto", 0.005), ("local", 0.01)]:
        assert entropy(a, method).value == approx(float(first), abs=nats)
        assert distance(a, b, method).value == approx(float(apart), rel=0.02)


def test_a_few_heavy_edges_need_few_probes(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_PROBES", 256)
    graph = graphs.heavy_tailed(graphs.erdos_renyi(5000, 4), 0.7)
    assert entropy(graph, "lanczos").error <= 0.005
