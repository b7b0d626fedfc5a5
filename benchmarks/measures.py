"""The comparison measures against the same in networkx and SciPy, each from its own kind of graph."""

import networkx as nx
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg, eigsh

from astray import Graph, distance
from astray.simulate.graphs import perturbed, power_law
from astray.spectral.affinity import GROUPS
from astray.spectral.methods import COMPARISON_MEASURES
from benchmarks.harness import seconds, speedup
from tests.spectral.naive_measures import NAIVE


def scipy_edit(a, b):
    return (a != b).nnz / 2


def scipy_lambda(a, b, laplacian=False):
    x, y = (
        eigsh(sp.diags_array(w.sum(1)) - w if laplacian else w, 6, which="LA", return_eigenvectors=False)
        for w in (a, b)
    )
    return np.linalg.norm(np.sort(x) - np.sort(y))


def scipy_rmd(a, b):
    groups, roots = np.random.default_rng(0).integers(GROUPS, size=a.shape[0]), []
    for weights in (a, b):
        step = 1 / (1 + weights.sum(1).max())
        system = sp.diags_array(1 + step**2 * weights.sum(1)) - step * weights
        columns = [cg(system, 1.0 * (groups == group), rtol=0, atol=1e-12)[0] for group in range(GROUPS)]
        roots.append(np.sqrt(np.maximum(columns, 0)))
    return np.linalg.norm(roots[0] - roots[1])


def scipy_vnge(a, b):
    inverses = [1 / np.maximum(weights.sum(1), 1) for weights in (a, b)]
    return (
        abs(inverses[0] @ (a.power(2) @ inverses[0]) - inverses[1] @ (b.power(2) @ inverses[1]))
        / a.shape[0] ** 2
    )


SCIPY = {
    "edit": scipy_edit,
    "veo": scipy_edit,
    "lambda-adjacency": scipy_lambda,
    "lambda-laplacian": lambda a, b: scipy_lambda(a, b, laplacian=True),
    "rmd": scipy_rmd,
    "deltacon": scipy_rmd,
    "vnge-nl": scipy_vnge,
    "vnge-gl": scipy_vnge,
}


def main(nodes=200_000):
    first = power_law(nodes, 5 * nodes)
    graphs = first, perturbed(first, added=nodes // 100, removed=nodes // 100)
    matrices = [graph.to_scipy() for graph in graphs]
    networks = [nx.from_scipy_sparse_array(matrix) for matrix in matrices]
    for name in COMPARISON_MEASURES:
        # New objects, so that nothing is remembered from one run to the next.
        ours = seconds(lambda name=name: distance(*(Graph(*g.arrays, g.labels) for g in graphs), name))
        peer, job, inputs = (
            ("SciPy", SCIPY[name], matrices) if name in SCIPY else ("networkx", NAIVE[name], networks)
        )
        theirs = seconds(lambda job=job, inputs=inputs: job(*inputs), repeats=2, warm=False)
        speedup(f"{name}, {first.edges:,} edges, against {peer}", ours, theirs, 2)


if __name__ == "__main__":
    main()
