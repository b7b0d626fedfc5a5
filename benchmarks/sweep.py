"""Every feature on a tiny, a usual and a ten-times input, through the command line and the API."""

import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import polars as pl

import astray
from astray.simulate.atlas import atlas_results
from astray.simulate.bgp import Internet
from astray.simulate.campaigns import Campaign
from astray.simulate.graphs import perturbed, power_law
from benchmarks.harness import ASTRAY, command, seconds

SEED = 2027
SCALES = (0.01, 1, 10)
_fresh = count()


def edge_frame(graph):
    sources, targets, _ = graph.edge_list()
    return pl.DataFrame({"source": graph.labels.gather(sources), "target": graph.labels.gather(targets)})


def write_routes(folder, scale):
    sources = round(30 * scale**0.5)
    campaign = Campaign(sources, sources // 3, 100, networks=sources + 20, churn=1e-4, random_state=SEED)
    routes = campaign.routes()
    astray.convert(routes, folder / "routes.csv")
    (folder / "atlas.json").write_bytes(msgspec.json.Encoder().encode_lines(atlas_results(routes)))
    internet = Internet.simulate(ases=max(20, round(1000 * scale**0.5)), peers=sources, random_state=SEED)
    astray.convert([internet.table(), internet.updates(failures=10)], folder / "bgp.parquet")
    return routes


def write_graphs(folder, scale):
    edges = round(200_000 * scale)
    graph, small = (power_law(size // 5, size, random_state=SEED) for size in (edges, edges // 10))
    edge_frame(graph).write_csv(folder / "a.csv")
    edge_frame(perturbed(graph, added=edges // 20, random_state=SEED)).write_csv(folder / "b.csv")
    (folder / "days").mkdir()
    days = [edge_frame(perturbed(small, added=edges // 1000, random_state=day)) for day in range(50)]
    for day, frame in enumerate(days):
        frame.write_csv(folder / "days" / f"{day}.csv")
    pl.concat(frame.with_columns(time=day) for day, frame in enumerate(days)).write_csv(folder / "timed.csv")
    layers = (frame.sample(fraction=0.2, seed=n).with_columns(layer=n) for n, frame in enumerate(days[:4]))
    pl.concat(layers).write_csv(folder / "layers.csv")
    return graph, small


def commands(folder):
    """Each command's usual input, its words, and the same job as a call."""
    atlas, table, bgp = folder / "atlas.json", folder / "routes.csv", folder / "bgp.parquet"
    a, b, out, read = folder / "a.csv", folder / "b.csv", folder / "out", astray.read_graph
    days, timed, layers = folder / "days", folder / "timed.csv", folder / "layers.csv"
    return {
        "`scan`, 30,000 Atlas results": (["scan", atlas, "-o", out], lambda: astray.scan(atlas).write(out)),
        "`scan`, the same as CSV": (["scan", table, "-o", out], lambda: astray.scan(table).write(out)),
        "`scan --detector em`": (
            ["scan", table, "--detector", "em", "-o", out],
            lambda: astray.scan(table, detector="em").write(out),
        ),
        "`scan`, 45,000 BGP routes": (["scan", bgp, "-o", out], lambda: astray.scan(bgp).write(out)),
        "`learn`": (["learn", table, "-o", folder / "model"], lambda: astray.learn(table, folder / "model")),
        "`convert`": (
            ["convert", atlas, "-o", folder / "t.parquet"],
            lambda: astray.convert(atlas, folder / "t.parquet"),
        ),
        "`watch --once`": (
            ["watch", table, "--once", "--state", folder / "state"],
            lambda: astray.watch(table, folder / f"state-{next(_fresh)}", once=True),
        ),
        "`constellations`": (
            ["constellations", table, "-o", out],
            lambda: astray.constellations(table).write(out),
        ),
        "`entropy`, 200,000 edges": (["entropy", a], lambda: astray.entropy(read(a))),
        "`distance`, 5% more edges": (["distance", a, b], lambda: astray.distance(read(a), read(b))),
        "`distance --method local`": (
            ["distance", a, b, "--method", "local"],
            lambda: astray.distance(read(a), read(b), "local"),
        ),
        "`changes`, 50 files of 20,000 edges": (
            ["changes", days, "-o", out],
            lambda: astray.changes(days).write(out),
        ),
        "`changes`, the same as timed edges": (
            ["changes", timed, "-o", out],
            lambda: astray.changes(timed).write(out),
        ),
        "`layers`, 4 of 4,000 edges": (
            ["layers", layers, "-o", out],
            lambda: astray.reduce_layers(layers).write(out),
        ),
    }


def calls(routes, graph, small):
    matrix, ends = routes.matrix, graph.edge_list()
    bits = np.random.default_rng(SEED).random((len(routes), 16)) < 0.3
    collection = [perturbed(small, added=10, random_state=n) for n in range(20)]
    return {
        "`EntropyTracker`, 200,000 updates": lambda: astray.EntropyTracker().update(*ends),
        "`pairwise_distances`, 20 graphs, `local`": lambda: astray.pairwise_distances(collection, "local"),
        "`BernoulliMixture`, K = 16, 30,000 rows": lambda: astray.BernoulliMixture(16).fit(matrix),
        "`HypergraphDetector`, K = 16": lambda: astray.HypergraphDetector(16).fit(matrix),
        "`WalshDensity`, 16 columns": lambda: astray.WalshDensity().fit(bits),
    }


def main(wanted=""):
    rows = {}
    for scale in SCALES:
        with TemporaryDirectory() as name:
            folder = Path(name)
            routes, graphs = write_routes(folder, scale), write_graphs(folder, scale)
            jobs = commands(folder) | {name: (None, call) for name, call in calls(routes, *graphs).items()}
            for feature, (words, call) in jobs.items():
                if wanted in feature:
                    cell = f"{seconds(call, 1, warm=scale < 10):.2f} s"
                    if words:
                        elapsed, peak = command([*ASTRAY, *words])
                        cell += f" / {elapsed:.1f} s / {peak:.0f} MB"
                    rows.setdefault(feature, []).append(cell)
                    print(scale, feature, cell, file=sys.stderr, flush=True)
    for feature, cells in rows.items():
        print(f"| {feature} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
