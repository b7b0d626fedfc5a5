"""Findings written by hand, so that the report's tests do not move with the detectors."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from astray.data.hops import escape
from astray.detect.event import Event, iso
from astray.detect.topology import TIMELINE
from astray.readers.ledger import Ledger
from astray.report.findings import RouteFindings
from astray.workflows.result import Changes

HOSTILE = "</script><img src=x onerror=alert(1)>"
START, HOUR = datetime(2024, 5, 1, tzinfo=UTC), timedelta(hours=1)


def route_event(number, culprit, *, hour=10, score=5.0, **fields):
    usual = {
        "kind": "route",
        "start": iso(START + hour * HOUR),
        "end": iso(START + (hour + 2) * HOUR),
        "summary": f"Routes took a detour through {culprit}.",
        "routes": 12,
        "sources": ["paris", "oslo"],
        "targets": ["example.org"],
        "usual_paths": ["a b c"],
        "observed_paths": [f"a {escape(culprit)} c"],
    }
    return Event(id=f"{number:012x}", score=score, culprits=[culprit], **usual | fields)


def topology_event(number, culprit, snapshot, *, score=3.0, **fields):
    usual = {
        "kind": "spike",
        "start": snapshot,
        "end": snapshot,
        "summary": f"{culprit} gained 2 links and lost 1.",
        "snapshots": [snapshot],
        "gained": [(culprit, "new-1"), (culprit, "new-2")],
        "lost": [(culprit, "old-1")],
        "links_gained": 2,
        "links_lost": 1,
    }
    return Event(id=f"{number:012x}", score=score, culprits=[culprit], snapshot=snapshot, **usual | fields)


def timeline(size, names=None):
    """Hourly snapshots, or undated ones with these names."""
    noise = np.random.default_rng(0).random((6, size))
    starts = pl.select(pl.lit(START) + pl.duration(hours=pl.int_range(size))).to_series()
    columns = {
        "snapshot": starts.dt.strftime("%Y-%m-%dT%H:%M:%SZ") if names is None else names,
        "nodes": 100 + 10 * noise[0],
        "edges": 300 + 10 * noise[1],
        "weight": 900 + noise[2],
        "entropy": 4 + noise[3],
        "distance": noise[4],
        "tds": noise[4],
        "score": noise[5],
        "start": starts if names is None else None,
    }
    frame = pl.DataFrame(columns).with_columns(flagged=False)
    absent = {name: pl.lit(None) for name in TIMELINE if name not in frame}
    return frame.with_columns(**absent).select(TIMELINE.names()).cast(TIMELINE)


def routes(label="r9", *, flagged=12, hops=None, kind="trace", **fields):
    scores = pl.DataFrame(
        {"score": [0.0, 1.5, 11.0], "flagged": [False, False, flagged > 0], "routes": [900, 88, 12]}
    )
    row = {"file": label, "record": 7, "time": START, "source": label, "target": label, "kind": kind}
    row |= {"hops": hops or f"a {escape(label)} c", "score": 11.0, "q_value": 0.01, "flagged": flagged > 0}
    top = pl.DataFrame([row | {"usual": "a b c", "culprits": [label]}] * 10)
    return RouteFindings(1000, 1000, flagged, scores, top, **fields)


def findings(events, rows=None, **fields):
    usual = {"ledger": Ledger(records=1000, formats={"atlas": 1}), "settings": {"fdr": 0.05}}
    return Changes(events=events, timeline=timeline(48) if rows is None else rows, **usual | fields)
