"""`local`, `finger` and `auto` against the same jobs written with SciPy."""

import sys
import time
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from scipy.special import xlogy

import astray
from astray import distance, entropy
from astray.simulate import graphs
from benchmarks.harness import DATA, command, figure, seconds, speedup

WIKIPEDIA = 1_800_000, 39_000_000


def scipy_laplacian(weights):
    return sp.diags_array(weights.sum(axis=1), format="csr") - weights


def scipy_finger(weights):
    laplacian = scipy_laplacian(weights)
    volume = laplacian.trace()
    top = eigsh(laplacian, k=1, return_eigenvectors=False)[0]
    return -(1 - laplacian.data @ laplacian.data / volume**2) * np.log(top / volume)


def scipy_finger_divergence(a, b):
    return scipy_finger((a + b) / 2) - (scipy_finger(a) + scipy_finger(b)) / 2


def slaq(laplacian, probes, steps=10):
    """Tsitsulin, Munkhoeva and Perozzi's estimate, all probes in one block, without reorthogonalisation."""
    nodes = laplacian.shape[0]
    block, before = np.random.default_rng(0).choice([-1.0, 1.0], (nodes, probes)) / nodes**0.5, 0
    small, beta = np.zeros((probes, steps + 1, steps + 1)), 0
    for step in range(steps):
        product = laplacian @ block
        product -= beta * before
        small[:, step, step] = alpha = np.einsum("ij,ij->j", product, block)
        product -= alpha * block
        small[:, step + 1, step] = beta = np.sqrt(np.einsum("ij,ij->j", product, product))
        product /= beta
        before, block = block, product
    values, vectors = np.linalg.eigh(small[:, :steps, :steps])
    values = np.maximum(values, 0) / laplacian.trace()
    return -nodes * (vectors[:, 0] ** 2 * xlogy(values, values)).sum(axis=1).mean()


def ours(graph, method):
    """Each call gets a copy without the cached degrees and keys."""
    return seconds(lambda: entropy(replace(graph), method))


def one_pass(graph):
    weights = graph.to_scipy()
    peer = seconds(lambda: scipy_finger(weights), repeats=2, warm=False)
    speedup("`local` against FINGER in SciPy, 10 million edges", ours(graph, "local"), peer, 15)
    speedup("`finger` against FINGER in SciPy, 10 million edges", ours(graph, "finger"), peer, 3)


def against_slaq(name, graph, probes):
    laplacian, start = scipy_laplacian(graph.to_scipy()), time.perf_counter()
    theirs = slaq(laplacian, probes)
    peer = (time.perf_counter() - start) * 100 / probes
    scaled = f" (time scaled from {probes} probes)" if probes < 100 else ""
    speedup(f"`auto` against SLaQ, {name}{scaled}", ours(graph, "auto"), peer, 5)
    true = entropy(graph, tolerance=5e-4, random_state=1).value
    off = abs(entropy(graph).value - true)
    figure(f"`auto` error against a long run, {name}", f"{off:.4f} nats", f"SLaQ's {abs(theirs - true):.4f}")


def wikipedia_pair(nodes, edges):
    before = graphs.power_law(nodes, edges)
    return before, graphs.perturbed(before, added=edges // 50, removed=edges // 100)


def wikipedia(nodes, edges):
    job = (
        f"import astray, {__spec__.name} as b; astray.distance(*b.wikipedia_pair({nodes}, {edges}), 'local')"
    )
    peak = command([sys.executable, "-c", job])[1]
    figure("Peak memory to build two Wikipedia-sized graphs and compare them", f"{peak:,.0f} MB", "4,000 MB")
    a, b = wikipedia_pair(nodes, edges)
    taken = seconds(lambda: distance(replace(a), replace(b), "local"))
    peer = seconds(lambda: scipy_finger_divergence(a.to_scipy(), b.to_scipy()), repeats=1, warm=False)
    speedup(f"`local` distance against FINGER's in SciPy, {a.edges:,} edges", taken, peer, 10)


def main():
    graph = graphs.power_law(1_000_000, 10_000_000)
    one_pass(graph)
    against_slaq("Gowalla", astray.read_graph(DATA / "graphs/gowalla.txt.gz"), 100)
    against_slaq("10 million edges", graph, 50)
    del graph
    wikipedia(*WIKIPEDIA)


if __name__ == "__main__":
    main()
