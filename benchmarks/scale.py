"""`scan` on millions of routes on the local cores, and on one and two Dask workers."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from distributed import Client

import astray
from astray.simulate.campaigns import Campaign
from benchmarks.harness import ASTRAY, DATA, command, figure, speedup

LARGE = Campaign(sources=5_000, targets=1_000, rounds=1, networks=320_000)
"""Five million routes, no two alike, over 500,000 routers."""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ONE_THREAD = {"POLARS_MAX_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


@contextmanager
def cluster(workers, folder):
    """The address of a scheduler on loopback with so many single-thread workers."""
    contact = folder / f"scheduler-{workers}.json"
    with ExitStack() as stack:
        for words in [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]:
            line = [sys.executable, "-m", "dask", *words, "--scheduler-file", contact, *LOOPBACK]
            process = subprocess.Popen(line, stderr=subprocess.DEVNULL, env=os.environ | ONE_THREAD)
            stack.enter_context(process)
            stack.callback(process.kill)
        with Client(scheduler_file=contact, timeout=60) as client:
            client.wait_for_workers(workers)
            yield client.scheduler.address


def on_workers(folder):
    dumps, times = DATA / "routes/bgp/youtube-2008", {}
    for workers in (1, 2):
        with cluster(workers, folder) as address:
            scan = [*ASTRAY, "scan", dumps, "--scheduler", address, "-o", folder / "out"]
            times[workers] = min(command(scan)[0] for _ in range(2))
    speedup("YouTube dumps: two single-thread workers against one", times[2], times[1], 1.6)


def locally(folder, millions):
    campaign = Campaign(sources=200, targets=50, rounds=100 * millions, networks=200, silent=0.005)
    astray.convert(campaign.batches(), table := folder / "routes.parquet")
    elapsed, peak = command([*ASTRAY, "scan", table, "-o", folder / "out"])
    paths = pl.scan_parquet(table).select(pl.col("hops").approx_n_unique()).collect(engine="streaming").item()
    rate = f"about {paths / 1e6:.1f} million distinct; {millions * 1e6 / elapsed:,.0f} routes a second"
    figure(f"Peak memory of `scan` on {millions} million routes", f"{peak / 1000:.1f} GB", "4 GB", rate)


def distinct(folder):
    astray.convert(LARGE.batches(), table := folder / "routes.parquet")
    elapsed, peak = command([*ASTRAY, "scan", table, "-o", folder / "out"])
    figure(
        "Peak memory of `scan` on 5 million distinct routes",
        f"{peak / 1000:.1f} GB",
        "4 GB",
        f"{elapsed:.0f} s",
    )


def main():
    with TemporaryDirectory() as folder:
        distinct(Path(folder))
        for millions in (5, 50):
            locally(Path(folder), millions)
        on_workers(Path(folder))


if __name__ == "__main__":
    main()
