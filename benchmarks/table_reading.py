"""Reading tables and edge lists, beside the plain library call that reads the same file.

`python -m benchmarks.table_reading 0.05` runs the simulated sizes at a twentieth, as a quick check.
"""

import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import astray
from astray.readers.tabular.route_table import WRITTEN_BY_ASTRAY
from benchmarks.harness import DATA, command, figure, seconds


def against(name, ours, peer, peer_name, target=""):
    figure(name, f"{ours / peer:.2f}x {peer_name}", target, f"{ours:.3g} s against {peer:.3g} s")


def exhaust(source):
    for _ in source:
        pass


def daily_graphs(folder):
    with tarfile.open(DATA / "graphs" / "as-733.tar.xz") as archive:
        archive.extractall(folder / "as", filter="data")
    files = sorted((folder / "as").rglob("*.txt"))
    ours = seconds(lambda: exhaust(astray.read_snapshots(folder / "as")))
    peer = seconds(lambda: [np.loadtxt(file, dtype=np.int32) for file in files], repeats=1, warm=False)
    against("as-733, files to graphs", ours, peer, "numpy.loadtxt alone")


def timestamped_edges():
    path = DATA / "graphs" / "streams" / "darpa-1998.csv.gz"

    def with_polars():
        rows = pl.read_csv(path, has_header=False, infer_schema=False)
        return rows[:, 2].str.to_datetime("%m/%d/%Y-%H:%M", strict=False)

    ours = seconds(lambda: exhaust(astray.read_snapshots(path, window="1h", skip_bad=True)), repeats=2)
    against(
        "DARPA, file to hourly graphs", ours, seconds(with_polars), "Polars", "at most 4x, with detection"
    )


def simulated_routes(count, rng):
    """BGP announcements on a tenth as many distinct paths."""
    hops = pl.DataFrame(rng.zipf(1.3, (count // 10, 5)) % 60_000 + 60_000 * np.arange(5))
    paths = hops.select(pl.concat_str(pl.all(), separator=" ")).to_series()
    prefixes = pl.Series([f"10.{n >> 8 & 255}.{n & 255}.0/24" for n in range(1 << 16)])
    columns = pl.DataFrame(
        {
            "time": 1_700_000_000_000_000 + np.arange(count) // 64 * 10**6,
            "source": "192.0.2." + pl.Series(rng.integers(0, 45, count)).cast(pl.String),
            "target": prefixes.gather(rng.integers(0, len(prefixes), count)),
            "hops": paths.gather(np.sort(rng.integers(0, len(paths), count))),
        }
    )
    return astray.Routes.from_columns(columns, kind="announce", family=4).frame.drop("file", "record")


def route_tables(folder, count, rng):
    routes, path = simulated_routes(count, rng), folder / "routes.parquet"
    for origin, metadata in (("written by convert", WRITTEN_BY_ASTRAY), ("from elsewhere", None)):
        routes.write_parquet(path, metadata=metadata)
        ours = seconds(lambda: exhaust(astray.read_routes(path)), repeats=2)
        against(f"{count:,} routes, Parquet {origin}", ours, seconds(lambda: pl.read_parquet(path)), "Polars")
    routes.head(count // 5).select("time", "source", "target", "hops").write_csv(
        text := folder / "routes.csv"
    )
    ours = seconds(lambda: exhaust(astray.read_routes(text)), repeats=2)
    peer = seconds(lambda: pl.read_csv(text, try_parse_dates=True))
    against(f"{count // 5:,} routes, CSV", ours, peer, "Polars")


def large_edge_list(folder, count, rng):
    ends = pl.DataFrame((count // 22 * rng.random((count, 2), np.float32) ** 2).astype(np.int32))
    named = ends.select(("n" + pl.all().cast(pl.String)).name.keep()).with_columns(weight=1)
    for form, rows in (("numbered nodes", ends), ("named nodes and weights", named)):
        rows.write_csv(path := folder / "large.txt", separator=" ", include_header=False)
        taken, peak = command(
            [sys.executable, "-c", "import astray, sys; astray.read_graph(sys.argv[1])", path]
        )
        figure(f"{count:,} edges, {form}", f"{peak:,.0f} MB", "4,000 MB", f"{taken:.3g} s")


def main(scale=1.0):
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as name:
        if DATA.is_dir():
            daily_graphs(Path(name))
            timestamped_edges()
        route_tables(Path(name), int(11_000_000 * scale), rng)
        large_edge_list(Path(name), int(39_000_000 * scale), rng)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
