"""The cost of `astray changes`, of one step of a series, and of the topology of routes."""

import gzip
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from shutil import unpack_archive

import numpy as np
import polars as pl

import astray
from astray.data.graph import Graph
from astray.data.snapshot import Snapshot
from astray.detect.in_force.graphs import RouteGraphs, reduce_routes
from astray.detect.topology import TopologyMonitor, follow
from astray.simulate.graphs import power_law
from benchmarks.harness import ASTRAY, DATA, command, figure, in_turn, running, seconds, speedup

GRAPHS = DATA / "graphs"

# The FINGER paper's fast algorithm as one would write it, each graph's own entropy taken only once.
SCIPY_FINGER = """
import sys
from pathlib import Path
import numpy as np, scipy.sparse as sp
from scipy.sparse.linalg import eigsh

def finger(weights):
    degrees = weights.sum(axis=1)
    used = np.flatnonzero(degrees)
    laplacian = (sp.diags_array(degrees) - weights)[used][:, used] / degrees.sum()
    return -(1 - (laplacian.data**2).sum()) * np.log(eigsh(laplacian, k=1, return_eigenvectors=False)[0])

previous = None
for path in sorted(Path(sys.argv[1]).iterdir()):
    edges = np.loadtxt(path, dtype=np.int64)
    edges = edges[edges[:, 0] != edges[:, 1]]
    weights = sp.csr_array((np.ones(len(edges)), edges.T), shape=(65536, 65536))
    entropy = finger(weights)
    if previous:
        print(max(finger((weights + previous[0]) / 2) - (entropy + previous[1]) / 2, 0) ** 0.5)
    previous = weights, entropy
"""
POLARS_READ = """
import sys
import polars as pl

rows = pl.read_csv(sys.argv[1], has_header=False)
rows[:, 2].str.to_datetime("%m/%d/%Y-%H:%M", strict=False)
"""


def as_733(work):
    unpack_archive(GRAPHS / "as-733.tar.xz", work)
    folder, changes = work / "as-733", [*ASTRAY, "changes", "-o", work / "out"]
    times = in_turn(running([*changes, folder]), running([sys.executable, "-c", SCIPY_FINGER, folder]))
    speedup("`changes` on as-733, against loadtxt and FINGER in SciPy", *times, 5)
    memory, tenth = (command([*changes, *files])[1] for files in ([folder], sorted(folder.iterdir())[-73:]))
    figure(
        "Its memory, against that for a tenth of the files",
        f"{memory / tenth:.2f}x",
        "flat",
        f"{memory:.0f} MB",
    )


def darpa(work):
    packed = GRAPHS / "streams" / "darpa-1998.csv.gz"
    plain = work / "darpa-1998.csv"
    plain.write_bytes(gzip.decompress(packed.read_bytes()))
    for path in packed, plain:
        changes = [*ASTRAY, "changes", path, "--window", "1h", "--skip-bad", "-o", work / "out"]
        ours, peer = in_turn(running(changes), running([sys.executable, "-c", POLARS_READ, path]))
        detail = f"{ours:.3g} s against {peer:.3g} s, {command(changes)[1]:.0f} MB"
        figure(
            f"`changes` on {path.name}, against Polars reading it",
            f"{ours / peer:.1f}x",
            "at most 4x",
            detail,
        )


def step_time(nodes, steps=500):
    """Seconds for a step that adds ten links to a graph of this many nodes."""
    monitor, random = TopologyMonitor(), np.random.default_rng(0)
    monitor.feed(Snapshot("0", power_law(nodes, 3 * nodes), change=True))
    added = (Graph.from_edges(*random.integers(nodes, size=(2, 10))) for _ in range(2 * steps))
    changes = (Snapshot(str(step), graph, change=True) for step, graph in enumerate(list(added), 1))
    return seconds(lambda: [monitor.feed(next(changes)) for _ in range(steps)], repeats=1) / steps


def steps():
    small, large = step_time(5_000), step_time(500_000)
    detail = f"{large * 1e3:.2f} ms against {small * 1e3:.2f} ms"
    figure("A step of ten changes on 500,000 nodes, against 5,000", f"{large / small:.1f}x", "flat", detail)


def bgp_day():
    batches = list(astray.read_routes(str(DATA / "routes" / "bgp" / "youtube-2008" / "updates.20080223.*")))
    window = timedelta(minutes=15)

    def topology():
        graphs, rows = RouteGraphs(window), pl.concat(reduce_routes(batch, window) for batch in batches)
        return follow(
            graphs.step(start, part)
            for (start,), part in sorted(rows.partition_by("window", as_dict=True).items())
        )

    detail = f"{sum(map(len, batches)):,} updates, {len(topology()[1])} events"
    figure(
        "The topology of a day of BGP, reading apart", f"{seconds(topology, warm=False):.1f} s", "2 s", detail
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        as_733(Path(folder))
        darpa(Path(folder))
    steps()
    bgp_day()


if __name__ == "__main__":
    main()
