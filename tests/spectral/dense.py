"""Every entropy method as its definition reads, on dense matrices, and small graphs to try them on."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st
from scipy.special import xlogy

from astray import Graph
from astray.simulate import graphs


@st.composite
def small_graphs(draw, *, directed=False, signed=False):
    """Up to nine nodes, in any order, perhaps disconnected or without edges."""
    node, size = st.sampled_from("abcdefghi"), st.sampled_from([1.0, 1.0, 0.25, 3.0, 40.0])
    edges = draw(
        st.lists(st.tuples(node, node, size, st.sampled_from([1, -1] if signed else [1])), max_size=18)
    )
    sources, targets, sizes, signs = ([edge[part] for edge in edges] for part in range(4))
    return Graph.from_edges(sources, targets, np.multiply(sizes, signs), directed=directed, signed=signed)


def pairs_of_any_kind():
    kinds = st.fixed_dictionaries({"directed": st.booleans(), "signed": st.booleans()})
    return kinds.flatmap(lambda kind: st.tuples(small_graphs(**kind), small_graphs(**kind)))


def recast(graph, *, directed=False, signed=False):
    """The graph with random directions or signs."""
    rows, columns, weights = graph.edge_list()
    turned, negative = np.random.default_rng(0).random((2, len(rows))) < [[0.5], [0.3 * signed]]
    ends = np.where(turned, rows, columns), np.where(turned, columns, rows)
    return Graph.from_codes(
        *ends, np.where(negative, -weights, weights), graph.labels, directed=directed, signed=signed
    )


def shuffled(graph, factor=1.0):
    """The same graph with its nodes stored in another order, and its weights scaled."""
    order = np.random.default_rng(1).permutation(graph.nodes)
    matrix = factor * graph.to_scipy()[order][:, order]
    return Graph.from_scipy(matrix, graph.labels.gather(order), directed=graph.directed, signed=graph.signed)


FAMILIES = {
    "random": lambda: graphs.erdos_renyi(300, 8),
    "scale-free": lambda: graphs.barabasi_albert(300, 1),
    "grid": lambda: graphs.grid(15, 20),
    "clique ring": lambda: graphs.clique_ring(60),
    "star": lambda: graphs.star(300),
    "disconnected": lambda: graphs.erdos_renyi(300, 1.2),
    "heavy-tailed": lambda: graphs.heavy_tailed(graphs.barabasi_albert(300, 3)),
    "directed": lambda: recast(graphs.barabasi_albert(300, 2), directed=True),
    "signed": lambda: recast(graphs.erdos_renyi(300, 5), signed=True),
    "directed and signed": lambda: recast(graphs.erdos_renyi(300, 5), directed=True, signed=True),
}


def laplacian(graph):
    weights = graph.to_scipy().toarray()
    out = np.abs(weights).sum(axis=1, keepdims=True)
    if not graph.directed or not graph.edges:
        return np.diag(out[:, 0]) - weights
    follow, jump = 0.95 * weights / np.where(out > 0, out, 1), np.where(out > 0, 0.05, 1) / graph.nodes
    visits = np.linalg.matrix_power(np.abs(follow) + jump, 1024)[0]
    flow = visits[:, None] * (follow + jump)
    return np.diag(visits) - (flow + flow.T) / 2


def on_shared_nodes(a, b):
    """The sorted union of the labels, and both Laplacians on it."""
    labels = sorted({*a.labels, *b.labels})
    picks = [np.eye(len(labels))[[labels.index(label) for label in graph.labels]] for graph in (a, b)]
    first, second = (pick.T @ laplacian(graph) @ pick for pick, graph in zip(picks, (a, b), strict=True))
    return labels, first, second


def density(matrix):
    return matrix / (np.trace(matrix) or 1)


def phi(x):
    return xlogy(np.maximum(x, 0), np.maximum(x, 0))


def node_terms(matrix, method):
    """Each node's part of −tr φ, by `degree` or `local`."""
    terms = -phi(np.diag(matrix))
    for i, j in zip(*np.nonzero(np.triu(matrix, 1) * (method == "local")), strict=True):
        block = matrix[np.ix_([i, j], [i, j])]
        terms[[i, j]] -= (phi(np.linalg.eigvalsh(block)).sum() - phi(np.diag(block)).sum()) / 2
    return terms


def entropy(rho, method):
    if not rho.any():
        return 0.0
    if method in ("degree", "local"):
        return node_terms(rho, method).sum()
    values, quadratic = np.linalg.eigvalsh(rho), 1 - (rho**2).sum()
    return {
        "exact": -phi(values).sum(),
        "quadratic": quadratic,
        "finger": -quadratic * np.log(values[-1]),
        "finger-online": -quadratic * np.log(min(1, 2 * rho.diagonal().max())),
    }[method]


def divergence(a, b, method):
    _, first, second = on_shared_nodes(a, b)
    rho, sigma = density(first), density(second)
    if method == "quadratic":
        return ((rho - sigma) ** 2).sum() / 4
    mean = density(first + second) if method.startswith("finger") else (rho + sigma) / 2
    return entropy(mean, method) - (entropy(rho, method) + entropy(sigma, method)) / 2


def as_networkx(graph):
    return nx.from_scipy_sparse_array(
        graph.to_scipy(), create_using=nx.DiGraph if graph.directed else nx.Graph
    )
