"""How close `local`, `auto` and `lanczos` come to exact values, and how often `error` holds them."""

import csv
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import astray
from astray import distance, entropy
from astray.simulate import graphs
from benchmarks.harness import DATA, figure

SEEDS = 10


def families(nodes):
    side = round(nodes**0.5)
    return {
        "random": graphs.erdos_renyi(nodes, 10),
        "dense random": graphs.erdos_renyi(nodes, 100),
        "scale-free": graphs.barabasi_albert(nodes, 3),
        "scale-free tree": graphs.barabasi_albert(nodes, 1),
        "grid": graphs.grid(side, side),
        "clique ring": graphs.clique_ring(nodes // 5),
        "star": graphs.star(nodes),
        "disconnected": graphs.erdos_renyi(nodes, 1.2),
        "heavy-tailed weights": graphs.heavy_tailed(graphs.barabasi_albert(nodes, 3)),
    }


def changes(graph, seed):
    for added, removed in [(1, 0), (0, 1), (5, 5), (50, 50), (0, graph.edges // 2)]:
        yield graphs.perturbed(graph, added=added, removed=removed, random_state=seed)
    yield graphs.dos_attack(graph, 3, random_state=seed)[0]


def report(name, runs, *, relative):
    """One row for pairs of an estimate and the true value."""
    off = np.array([abs(found.value - true) for found, true in runs])
    worst = (off / [true for _, true in runs]).max() if relative else off.max()
    detail = f"{len(runs)} runs"
    if all(found.error for found, _ in runs):
        detail += f", {np.mean(off <= [found.error for found, _ in runs]):.0%} within `error` (target 90%)"
    local = runs[0][0].method == "local"
    target = "2%" if relative else "0.01 nats" if local else "0.005 nats"
    figure(f"{name}, worst", f"{worst:.2%}" if relative else f"{worst:.4f} nats", target, detail)


def simulated(nodes=900):
    for name, graph in families(nodes).items():
        true = entropy(graph, "exact").value
        runs = [(entropy(graph, "lanczos", random_state=seed), true) for seed in range(3 * SEEDS)]
        report(f"`lanczos` entropy, {name}", runs, relative=False)
        others = [other for seed in range(3) for other in changes(graph, seed)]
        runs = []
        for other in others:
            true = distance(graph, other, "exact").value
            runs += [(distance(graph, other, "lanczos", random_state=seed), true) for seed in range(3)]
        report(f"`lanczos` distance, {name}", runs, relative=True)


def published_pairs():
    """The graphs of exact.csv, with their entropies and distance."""
    with tempfile.TemporaryDirectory() as folder, tarfile.open(DATA / "graphs/as-733.tar.xz") as archive:
        rows = list(csv.DictReader((DATA / "graphs/exact.csv").read_text().splitlines()))
        names = {row[end] for row in rows for end in ("first", "second")}
        archive.extractall(folder, (item for item in archive if Path(item.name).stem in names), filter="data")
        files = [*Path(folder).rglob("*.txt"), *(DATA / "graphs/oregon1").iterdir()]
        read = {name: astray.read_graph(file) for file in files if (name := file.name.split(".")[0]) in names}
    return [
        (read[row["first"]], read[row["second"]], *(float(row[key]) for key in list(row)[2:])) for row in rows
    ]


def real():
    pairs = published_pairs()
    for method, seeds in [("local", 1), ("auto", SEEDS)]:
        entropies, distances = [], []
        for a, b, first, second, apart in pairs:
            for seed in range(seeds):
                entropies += [
                    (entropy(g, method, random_state=seed), h) for g, h in [(a, first), (b, second)]
                ]
                distances.append((distance(a, b, method, random_state=seed), apart))
        report(f"`{method}` entropy, AS graphs", entropies, relative=False)
        report(f"`{method}` distance, AS graphs", distances, relative=True)
    a, b, first, _, apart = pairs[0]
    off = max(abs(entropy(a, "exact").value - first), abs(distance(a, b, "exact").value - apart))
    figure("`exact` entropy and distance, first AS pair", f"{off:.0e}", "1e-08")


def gowalla():
    graph = astray.read_graph(DATA / "graphs/gowalla.txt.gz")
    true = entropy(graph, "lanczos", tolerance=2e-4, random_state=99).value
    runs = [(entropy(graph, random_state=seed), true) for seed in range(SEEDS)]
    report("`auto` entropy, Gowalla, against a long run", runs, relative=False)
    for name, added, removed in [("1 edge added", 1, 0), ("1 edge removed", 0, 1), ("100 edges", 50, 50)]:
        other = graphs.perturbed(graph, added=added, removed=removed)
        true = distance(graph, other, "lanczos", tolerance=0.003, random_state=99).value
        runs = [(distance(graph, other, random_state=seed), true) for seed in range(2)]
        report(f"`auto` distance, Gowalla, {name}, against a long run", runs, relative=True)


def main():
    simulated()
    real()
    gowalla()


if __name__ == "__main__":
    main()
