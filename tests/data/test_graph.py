from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from astray import Graph, InputError
from astray.data.align import align, unite
from astray.data.graph import as_graph

NODES = st.sampled_from(
    [st.integers(0, 9), st.integers(-3, 3), st.sampled_from([0, 7, 2**62, "7", "007", "é"])]
)
EDGES = NODES.flatmap(lambda node: st.lists(st.tuples(node, node, st.integers(-2, 3)), max_size=25))


def entries(graph):
    """Every stored entry by its labels, once the arrays are seen to be in the documented form."""
    assert [array.dtype for array in graph.arrays] == [np.int64, np.int32, np.float64]
    assert all(array.flags.c_contiguous and array.flags.writeable for array in graph.arrays)
    assert graph.labels.n_unique() == len(graph.labels) == graph.nodes
    places = list(zip(graph.rows().tolist(), graph.indices.tolist(), strict=True))
    assert places == sorted(set(places))
    return {(graph.labels[i], graph.labels[j]): w for (i, j), w in zip(places, graph.weights, strict=True)}


def build(edges, weighted=True, **kind):
    sources, targets, weights = ([edge[part] for edge in edges] for part in range(3))
    return Graph.from_edges(sources, targets, weights if weighted else None, signed=True, **kind)


@given(EDGES, st.booleans(), st.booleans())
def test_edges_follow_the_rules(edges, weighted, directed):
    expected = Counter()
    for u, v, weight in edges:
        for pair in [(str(u), str(v)), (str(v), str(u))][: 2 - directed]:
            expected[pair] = expected[pair] + weight if weighted else 1
    expected = {(u, v): weight for (u, v), weight in expected.items() if weight and u != v}
    graph = build(edges, weighted, directed=directed)
    assert entries(graph) == expected
    assert graph.degrees.tolist() == np.abs(graph.to_scipy().toarray()).sum(axis=1).tolist()
    assert set(graph.labels) == {str(node) for edge in edges for node in edge[:2]}


@given(st.lists(EDGES, min_size=1, max_size=3), st.booleans())
def test_alignment_keeps_every_edge(lists, directed):
    graphs = [build(edges, directed=directed) for edges in lists]
    aligned = align(*graphs)
    assert list(map(entries, aligned)) == list(map(entries, graphs))
    assert all(graph.labels.equals(aligned[0].labels) for graph in aligned)
    assert set(aligned[0].labels) == {label for graph in graphs for label in graph.labels}


def test_alignment_moves_no_edge_where_the_orders_agree():
    a, b, c = (
        Graph.from_edges([1, 5], [5, 9]),
        Graph.from_edges([9, 1], [1, 5]),
        Graph.from_edges([1, 3], [3, 9]),
    )
    assert align(a, b) == [a, b]
    assert all(new.weights is old.weights for new, old in zip(align(a, c), (a, c), strict=True))


@pytest.mark.parametrize(
    "ends",
    [
        [1, 2],
        [1.0, 2],
        ("1", 2),
        range(1, 3),
        np.array([1.0, 2.0]),
        np.array([1, 2], np.uint8),
        np.array([1, 2], ">i4"),
        np.array(["1", "2"]),
        np.array([b"1", b"2"]),
        pl.Series([1, 2]),
        pl.Series(["1", "2"], dtype=pl.Categorical),
        pd.Series([1, 2], dtype="Int64"),
        pd.Series(["1", "2"], dtype="category"),
    ],
)
def test_node_one_is_the_label_one(ends):
    assert set(Graph.from_edges(ends, np.array([2, 3], np.uint64)).labels) == {"1", "2", "3"}


@pytest.mark.parametrize("form", [np.array, list, sp.csr_array, sp.coo_matrix, sp.lil_array, pd.DataFrame])
def test_matrices(form):
    def read(rows, **kind):
        return as_graph(form(rows), **kind).to_scipy().toarray().tolist()

    assert read([[5, 2], [2, 0]]) == [[0, 2], [2, 0]]
    assert read([[0, 2], [3, 0]]) == [[0, 5], [5, 0]]
    assert read([[0, 2], [3, 0]], directed=True) == [[0, 2], [3, 0]]
    assert read([[0, 1, 1], [1, 0, 0], [0, 0, 0]]) == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


def test_the_callers_matrix_is_left_alone():
    matrix = sp.csr_array(([1.0, 2.0, 0.0, 2.0], [1, 0, 1, 0], [0, 2, 4]))
    assert entries(Graph.from_scipy(matrix, ["a", "b"])) == {("a", "b"): 3, ("b", "a"): 3}
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 2, 0, 2], [1, 0, 1, 0])


def test_networkx_graphs():
    both_ways = nx.MultiDiGraph([("a", (0, 1)), ((0, 1), "a")])
    both_ways.add_node("alone")
    assert entries(as_graph(both_ways)) == {("a", "(0, 1)"): 1, ("(0, 1)", "a"): 1}
    both_ways.add_edge("a", (0, 1), weight=2.5)
    assert entries(as_graph(both_ways, directed=True)) == {("a", "(0, 1)"): 3.5, ("(0, 1)", "a"): 1}
    assert as_graph(both_ways).nodes == 3
    assert as_graph(nx.path_graph(3), directed=True).edges == 4


def test_a_graph_remembers_its_kind():
    graph = Graph.from_edges([0, 1], [1, 0], [-1, 3], directed=True, signed=True)
    assert as_graph(graph) is graph
    assert repr(graph) == "Graph(2 nodes, 2 edges, directed, signed)"
    assert graph.undirected().weights.tolist() == [2, 2]


def test_a_rounding_remainder_is_no_edge():
    assert Graph.from_edges([0, 0, 1], [1, 1, 0], [0.3, -0.1, -0.2], signed=True).edges == 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Graph.from_edges([0, 1], [1]), "2 sources but 1 targets"),
        (lambda: Graph.from_edges([0], [1], [1, 2]), "2 weights"),
        (lambda: Graph.from_edges([0], [None]), "missing"),
        (lambda: Graph.from_edges(np.array([np.nan]), [1]), "missing"),
        (lambda: Graph.from_edges(pd.Series(["a", pd.NA], dtype="string"), [1, 2]), "missing"),
        (lambda: Graph.from_edges("ab", "cd"), "list or an array"),
        (lambda: Graph.from_edges(np.eye(2), np.eye(2)), "flat"),
        (lambda: Graph.from_edges([0], [1], [np.nan]), "NaN"),
        (lambda: Graph.from_edges([0], [1], ["n/a"]), "not a real number"),
        (lambda: Graph.from_edges([0], [1], [-1]), "--signed"),
        (lambda: Graph.from_edges([0, 0], [1, 1], [1e308, 1e308]), "infinity"),
        (lambda: Graph.from_codes([0], [2], None, pl.Series(["a", "b"])), "outside"),
        (lambda: Graph.from_scipy(np.eye(2), ["a"]), "1 labels"),
        (lambda: as_graph(np.ones((3, 2))), "square"),
        (lambda: as_graph([[0, 1], [1]]), "not a real number"),
        (lambda: as_graph(sp.eye_array(2) * 1j), "complex"),
        (lambda: as_graph(sp.csr_array([[0, np.inf], [1, 0]])), "infinite"),
        (lambda: as_graph(nx.Graph([(1, "1")])), 'label "1"'),
        (lambda: as_graph("edges.txt"), "read_graph"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(InputError, match=words):
        make()


@given(st.lists(st.lists(st.integers(0, 9), unique=True), min_size=2, max_size=3), st.booleans())
def test_a_union_of_labels_holds_each_once_and_keeps_a_shared_order(tables, in_order):
    tables = [sorted(table) if in_order else table for table in tables]
    graphs = [Graph.from_scipy(np.zeros((len(table), len(table))), table) for table in tables]
    labels, places = unite(graphs)
    assert sorted(labels) == sorted({str(node) for table in tables for node in table})
    for graph, own in zip(graphs, places, strict=True):
        assert labels.gather(own).equals(graph.labels)
        assert (np.diff(own) > 0).all() or not in_order or len(graphs) > 2
