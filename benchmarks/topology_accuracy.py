"""How well topology events find planted and real changes, and how seldom they come without one."""

import tempfile
from functools import partial
from pathlib import Path
from shutil import unpack_archive

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu

import astray
from astray.detect.topology import follow
from astray.simulate.series import attacked, rewired, steady_series, traffic_series
from benchmarks.harness import DATA, figure

GRAPHS = DATA / "graphs"
COLLAPSES = "19980520 19981229 19990708 19990812 19990829 19990831 19991109 19991112 19991208"
QUIET = {
    "steady links": partial(steady_series, 100),
    "steady links, 5 snapshots": partial(steady_series, 5),
    "growing links": partial(steady_series, 100, growth=0.02),
    "links with a daily rhythm": partial(steady_series, 100, rhythm=0.6),
    "steady traffic": partial(traffic_series, 100),
    "growing traffic": partial(traffic_series, 100, growth=0.02),
    "traffic with a daily rhythm": partial(traffic_series, 100, rhythm=0.8),
    "traffic in office hours": partial(traffic_series, 100, office_hours=True),
}


def spikes(snapshots):
    return [event for event in follow(snapshots)[1] if event.kind == "spike"]


def oregon(weeks, trials=100):
    figure("Oregon-1, spikes in the clean weeks", len(spikes(weeks)), "at most 3")
    for percent, target in (0.3, 80), (1, 95), (3, 95), (5, 95), (10, 95):
        hits = 0
        for trial in range(trials):
            week = 1 + trial % 7
            series, victim = attacked(weeks, week, percent, random_state=[trial, int(10 * percent)])
            hits += any((e.snapshot, e.culprits[0]) == (weeks[week].name, victim) for e in spikes(series)[:1])
        name = f"Oregon-1, attack on {percent}% of nodes is the first spike, with its victim"
        figure(name, f"{hits / trials:.0%}", f"{target}%", f"{trials} trials")


def as_733():
    with tempfile.TemporaryDirectory() as folder:
        unpack_archive(GRAPHS / "as-733.tar.xz", folder)
        timeline, events = follow(astray.read_snapshots(Path(folder)))
    inside = {name[-8:] for event in events for name in event.snapshots}
    figure(
        "as-733, collapses inside events", len(inside & set(COLLAPSES.split())), 9, f"{len(events)} events"
    )
    figure("as-733, days flagged", f"{timeline['flagged'].mean():.1%}", "at most 10%")


def darpa():
    path = GRAPHS / "streams" / "darpa-1998.csv.gz"
    timeline, events = follow(astray.read_snapshots(path, window="1h", skip_bad=True))
    rows = pl.read_csv(path, has_header=False, new_columns=["source", "target", "time", "label"])
    start = pl.col("time").str.to_datetime("%m/%d/%Y-%H:%M", time_zone="UTC", strict=False).dt.truncate("1h")
    hours = (
        rows.group_by(start=start).agg(bad=(pl.col("label") != "-").sum() >= 50).join(timeline, on="start")
    )
    bad, good = hours.filter("bad"), hours.filter(~pl.col("bad"))
    score, volume = (
        mannwhitneyu(bad[c], good[c]).statistic / len(bad) / len(good) for c in ("score", "weight")
    )
    figure("DARPA 1998 by the hour, AUC", f"{score:.3f}", "0.85", f"volume alone: {volume:.3f}")
    detail = f"{len(events)} events, {hours['flagged'].sum()} hours"
    figure(
        "DARPA 1998, flagged hours that hold an attack",
        f"{hours.filter('flagged')['bad'].mean():.0%}",
        "",
        detail,
    )


def simulated(runs=60):
    for name, series in QUIET.items():
        alarms = np.mean([bool(follow(series(random_state=run))[1]) for run in range(runs)])
        figure(f"No change, {name}: runs with any event", f"{alarms:.1%}", "at most 5%", f"{runs} runs")
    hits = 0
    for run in range(runs):
        at = 5 + run % 20
        series = rewired(steady_series(30, random_state=run), at, links=5 * 15, random_state=run)
        hits += any((e.kind, e.snapshot) == ("shift", series[at].name) for e in follow(series)[1])
    figure(
        "Degree-keeping rewiring at 5 times the churn, found", f"{hits / runs:.0%}", "found", f"{runs} runs"
    )


def senate():
    timeline, events = follow(
        astray.read_snapshots(GRAPHS / "streams" / "us-senate.csv.gz", columns="time,source,target,weight")
    )
    ranked = timeline.with_row_index().sort("score", descending=True)["index"].to_list()
    detail = (
        f"{len(events)} events; weakly labelled 3 and 7 rank {ranked.index(3) + 1} and {ranked.index(7) + 1}"
    )
    figure("US Senate, highest-scored of 12 snapshots", ", ".join(map(str, ranked[:3])), "", detail)


def main():
    oregon(list(astray.read_snapshots(GRAPHS / "oregon1")))
    as_733()
    darpa()
    senate()
    simulated()


if __name__ == "__main__":
    main()
