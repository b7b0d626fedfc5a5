"""A small campaign with a lasting detour, for the tests of the workflows."""

from datetime import timedelta
from functools import cache

import msgspec
import polars as pl

from astray.data.routes import Routes
from astray.simulate.atlas import atlas_results
from astray.simulate.campaigns import START, Campaign

DETOUR = ["203.0.113.9", "203.0.113.41", "203.0.113.77"]
HALF = START + timedelta(hours=50)


@cache
def campaign(first_hour=70, hours=3):
    """4,800 routes over 100 hours. For a while, three sources reach one target through `DETOUR`."""
    frame = Campaign(sources=6, targets=4, rounds=200, silent=0.01).routes().frame
    start = START + timedelta(hours=first_hour)
    hit = (
        pl.col("time").is_between(start, start + timedelta(hours=hours), "left")
        & pl.col("source").is_in(["1001", "1002", "1003"])
        & (pl.col("target") == frame["target"][0])
    )
    hops = pl.col("hops").str.split(" ")
    detour = pl.concat_list(hops.list.head(6), pl.lit(DETOUR), hops.list.slice(8)).list.join(" ")
    return Routes(frame.with_columns(hops=pl.when(hit).then(detour).otherwise("hops")))


def halves(routes=None):
    routes = routes or campaign()
    return routes.filter(pl.col("time") < HALF), routes.filter(pl.col("time") >= HALF)


def atlas_lines(routes):
    return [msgspec.json.encode(result) + b"\n" for result in atlas_results(routes)]


def table_lines(routes):
    table = routes.frame.select("time", "source", "target", "hops")
    return table.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ").encode().splitlines(keepends=True)


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(lines))
    return path


def detours(events):
    return [event for event in events if event["kind"] == "route" and event["culprits"][0] in DETOUR]
