"""`watch`: throughput beside `scan`, latency, memory over a long stream, and false alerts on clean data."""

import subprocess
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl

import astray
from astray.simulate.atlas import atlas_results
from astray.simulate.campaigns import Campaign, demo_campaign
from benchmarks.harness import ASTRAY, DATA, command, figure

ENCODER = msgspec.json.Encoder()


def throughput(folder):
    campaign = Campaign(sources=100, targets=40, rounds=500, networks=100)
    astray.convert(campaign.batches(), table := folder / "routes.csv")
    atlas = folder / "atlas.json"
    atlas.write_bytes(ENCODER.encode_lines(atlas_results(next(campaign.batches()))))
    astray.learn(next(campaign.batches()), model := folder / "model")
    for name, path in [("2 million table rows", table), ("100,000 Atlas results", atlas)]:
        for way, baseline in [("frozen", ["--baseline", model]), ("learning", [])]:
            scan, _ = command([*ASTRAY, "scan", path, *baseline, "-o", folder / "out"])
            watch, _ = command(
                [*ASTRAY, "watch", path, *baseline, "--once", "--state", folder / f"{name} {way}"]
            )
            detail = f"{watch:.1f} s against {scan:.1f} s"
            figure(f"Throughput against `scan`: {name}, {way}", f"{scan / watch:.2f}x", "0.5x", detail)


def latency(folder):
    routes, (detour, _) = demo_campaign()
    astray.learn(routes.filter(pl.col("time") < detour.start), model := folder / "demo.model")
    (path := folder / "live.json").write_bytes(ENCODER.encode_lines(atlas_results(routes[:10])))
    odd = routes.filter(pl.col("hops").str.contains(detour.culprits[0], literal=True))[:1]
    words = [*ASTRAY, "watch", path, "--baseline", model, "--state", folder / "live"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watch:
        while not (folder / "live" / "checkpoint").exists():
            time.sleep(0.05)
        start = time.perf_counter()
        with path.open("ab") as file:
            file.write(ENCODER.encode_lines(atlas_results(odd)))
        watch.stdout.readline()
        figure("From a record to its event", f"{time.perf_counter() - start:.2f} s", "2 s")
        watch.terminate()


def memory(folder):
    """Every million routes come from new sources, through new routers, to new targets."""
    path, peaks = folder / "changing.csv", {}
    with path.open("wb") as file:
        for million in range(10):
            for batch in Campaign(sources=100, targets=40, rounds=250, networks=100, churn=0.001).batches():
                labels = pl.col("source", "target", "hops").str.replace_all(r"([^ *]+)", f"g{million}-$1")
                later = pl.col("time") + million * 250 * timedelta(minutes=30)
                batch.frame.select(later, labels).write_csv(file, include_header=not file.tell())
            if million + 1 in (3, 10):
                file.flush()
                peaks[million + 1] = command(
                    [*ASTRAY, "watch", path, "--once", "--state", folder / str(million)]
                )[1]
    detail = f"{peaks[10]:.0f} MB against {peaks[3]:.0f} MB"
    figure(
        "Peak memory over 10 million routes against 3 million", f"{peaks[10] / peaks[3]:.2f}x", "flat", detail
    )


def false_alerts(folder):
    frame = astray.read_routes(DATA / "routes/starlink-traceroutes.tar.xz").load().frame.sort("time")
    astray.convert(astray.Routes(frame), path := folder / "starlink.csv")
    events = [event for event in astray.watch(path, folder / "starlink", once=True) if event.status == "open"]
    days, routes = frame["time"].dt.date().n_unique(), sum(event.kind == "route" for event in events)
    detail = f"{routes} route and {len(events) - routes} topology events in {days} days with routes"
    figure("Alerts a day on the clean Starlink campaign, learning", f"{len(events) / days:.2f}", "", detail)


def main():
    with TemporaryDirectory() as folder:
        for measure in (false_alerts, throughput, latency, memory):
            measure(Path(folder))


if __name__ == "__main__":
    main()
