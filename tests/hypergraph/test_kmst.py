from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp

from astray.errors import InputError, LimitError
from astray.hypergraph import kmst
from astray.hypergraph.kmst import branch_prices, fit_graph
from tests.hypergraph import naive


@pytest.mark.parametrize(("k", "power", "width"), [(1, 1, 6), (3, 2, 6), (5, 1, 30)])
def test_knn_score_is_the_change_in_the_graphs_length(k, power, width):
    matrix, _ = naive.drawn(70, width, ones=3, pi=0.2)
    X = matrix.toarray()
    graph, whole = fit_graph(matrix[:50], method="knn", k=k, power=power), naive.knn_length(X[:50], k, power)
    for row, score in enumerate(graph.score(matrix)):
        if len(twins := np.flatnonzero((X[:50] == X[row]).all(axis=1))):
            expected = whole - naive.knn_length(np.delete(X[:50], twins[0], axis=0), k, power)
        else:
            expected = naive.knn_length(np.vstack([X[:50], X[row]]), k, power) - whole
        assert score == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("width", [6, 30, 200])
def test_tree_scores_add_up_to_the_minimum_spanning_tree(width):
    matrix, _ = naive.drawn(80, width, ones=3, pi=0.2)
    assert fit_graph(matrix).score(matrix).sum() == pytest.approx(naive.tree_length(matrix.toarray(), 1))


@pytest.mark.parametrize("seed", range(10))
def test_each_price_keeps_the_shortest_subtree_of_its_size(seed):
    rng = np.random.default_rng(seed)
    parents = np.append(0, rng.integers(np.arange(1, 9)))
    edges, copies = np.append(0, rng.uniform(1, 5, 8)), rng.integers(1, 4, 9)
    prices = branch_prices(parents, edges, copies, 0)
    subsets = np.array(list(product([True], *[[False, True]] * 8)))
    subtrees = subsets[(subsets <= subsets[:, parents]).all(axis=1)]
    for price in prices:
        kept = prices <= price
        assert kept[parents[kept]].all()
        assert edges @ kept == pytest.approx((subtrees @ edges)[subtrees @ copies >= copies @ kept].min())


@pytest.mark.parametrize("method", kmst.METHODS)
def test_order_changes_nothing_and_unseen_columns_add_distance(method):
    matrix, _ = naive.drawn(100)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(100), rng.permutation(40)
    graph = fit_graph(matrix[rows][:, columns], columns.astype(np.uint64), method=method)
    scores = graph.score(matrix)
    assert (scores == fit_graph(matrix, method=method).score(matrix)).all()
    wider = sp.hstack([matrix, sp.csr_array(np.ones((100, 40)))], format="csr")
    assert graph.score(wider).min() > scores.max()


def test_refusals(monkeypatch):
    matrix = sp.csr_array(np.eye(6))
    with pytest.raises(InputError, match="too few"):
        fit_graph(matrix, method="knn")
    monkeypatch.setattr(kmst, "MAX_ROWS", 5)
    with pytest.raises(LimitError, match="sample"):
        fit_graph(matrix)
