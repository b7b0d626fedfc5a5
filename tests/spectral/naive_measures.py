"""The comparison measures straight from their definitions, on networkx graphs."""

import networkx as nx
import numpy as np


def members(graph):
    return set(graph) | {edge if graph.is_directed() else frozenset(edge) for edge in graph.edges}


def matrices(a, b):
    nodes = sorted({*a, *b})
    for graph in (a, b):
        padded = graph.copy()
        padded.add_nodes_from(nodes)
        yield nx.to_numpy_array(padded, nodes)


def lambda_distance(a, b, laplacian):
    x, y = (np.linalg.eigvalsh(np.diag(w.sum(1)) - w if laplacian else w)[-6:] for w in matrices(a, b))
    return np.linalg.norm(x - y)


def rmd(a, b):
    roots = []
    for weights in matrices(a, b):
        step = 1 / (1 + weights.sum(1).max())
        roots.append(np.sqrt(np.linalg.inv(np.diag(1 + step**2 * weights.sum(1)) - step * weights).clip(0)))
    return np.linalg.norm(roots[0] - roots[1])


def vnge_nl(graph):
    degrees = dict(graph.degree(weight="weight"))
    pairs = sum(2 * w * w / (degrees[u] * degrees[v]) for u, v, w in graph.edges(data="weight", default=1))
    return 1 - 1 / len(graph) - pairs / len(graph) ** 2


def vnge_gl(graph):
    """For graphs without weights, if directed."""
    if not graph.is_directed():
        return vnge_nl(graph)
    into, out = graph.in_degree, graph.out_degree
    total = sum(
        into[u] / (into[v] * out[u] ** 2) + graph.has_edge(v, u) / max(out[u] * out[v], 1)
        for u, v in graph.edges
    )
    return 1 - 1 / len(graph) - total / (2 * len(graph) ** 2)


def distributions(a, b):
    counts = [nx.degree_histogram(graph) for graph in (a, b)]
    return [np.pad(each, (0, max(map(len, counts)) - len(each))) / sum(each) for each in counts]


def cosine(a, b):
    p, q = distributions(a, b)
    return 1 - p @ q / np.sqrt((p @ p) * (q @ q))


def overlap(a, b):
    return np.sqrt(np.multiply(*distributions(a, b))).sum()


NAIVE = {
    "veo": lambda a, b: 1 - 2 * len((x := members(a)) & (y := members(b))) / (len(x) + len(y)),
    "edit": lambda a, b: len(members(a) ^ members(b)),
    "lambda-adjacency": lambda a, b: lambda_distance(a, b, False),
    "lambda-laplacian": lambda a, b: lambda_distance(a, b, True),
    "rmd": rmd,
    "deltacon": lambda a, b: 1 - 1 / (1 + rmd(a, b)),
    "vnge-nl": lambda a, b: abs(vnge_nl(a) - vnge_nl(b)),
    "vnge-gl": lambda a, b: abs(vnge_gl(a) - vnge_gl(b)),
    "cosine": cosine,
    "bhattacharyya": lambda a, b: -np.log(overlap(a, b)),
    "hellinger": lambda a, b: np.sqrt(1 - overlap(a, b)),
}
