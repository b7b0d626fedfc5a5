"""`astray scan`: unusual routes, the topology timeline and events, in a few passes over bounded batches."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from astray.data.windows import parse_duration
from astray.detect import fdr as rates
from astray.detect.detector import detector as find_detector
from astray.detect.event import Event
from astray.detect.filters import EventFilter
from astray.detect.relations import relate
from astray.detect.topology import follow
from astray.errors import InputError
from astray.progress import track
from astray.readers.ledger import Ledger
from astray.readers.lists import Listed
from astray.readers.options import ReadOptions
from astray.readers.times import parse_time
from astray.report.findings import RouteFindings
from astray.store.folder import Place
from astray.workflows import scoring
from astray.workflows.census import Census, take_census
from astray.workflows.learn import Given, check_alike
from astray.workflows.result import Scan, known_events, shown
from astray.workflows.runner import Runner, runner_for
from astray.workflows.scratch import Kept, Sorted
from astray.workflows.sequence import route_events, route_snapshots
from astray.workflows.view import View


def scan(
    routes: Any,
    baseline: Any = None,
    fdr: float = 0.05,
    *,
    baseline_until: str | datetime | None = None,
    window: str | timedelta | None = None,
    detector: str | None = None,
    method: str = "local",
    by: str | None = None,
    ip2as: Place | None = None,
    routers: Listed = None,
    only: Listed = None,
    ignore: Listed = None,
    client: Any = None,
    scratch: Place | None = None,
    **reading: Any,
) -> Scan:
    """Which routes are unusual, when the topology changed, and which routers are behind it.

    `routes` is what `read_routes` gives or takes (with its keywords), `Routes`, batches of them, a data
    frame or a 0/1 matrix. `baseline` is the same, or what `learn` made; without one the routes are judged
    against each other. `client` is a Dask client or a scheduler's address, and `scratch` the folder in which
    batches wait. The other keywords are the options of `astray scan`.
    """
    check_rate(fdr)
    options, wanted = ReadOptions.of(**reading), EventFilter(only, ignore)
    step = None if window is None else parse_duration(window)
    until = None if baseline_until is None else parse_time(baseline_until, options.timezone)
    if baseline is not None and until is not None:
        raise InputError("Give --baseline or --baseline-until, not both.")
    given = None if baseline is None else Given.of(baseline)
    view = View.of(by, ip2as, routers, given.provenance if given else None)
    timeline = follow([], method=method)[0]

    with runner_for(client, scratch) as runner:
        census, model, past = _learn(routes, given, until, options, runner, view, detector)
        step = (step or census.window) if census.ledger.start else None
        job = scoring.Job(
            census.detector, past is None, fdr, step, census.one_in, runner.scratch, runner.remote
        )
        judged, links, route_findings = _judge(census, job, model, runner)
        found, marks = route_events([batch.flagged for batch in judged], census.detector, model)
        del model
        if step:
            if census.one_in > 1:
                census.ledger.notes.append(f"the timeline follows 1 in {census.one_in} of the traced pairs")
            snapshots = route_snapshots(links, step, census.ledger)
            timeline, changed = follow(track(snapshots, "Comparing windows"), method=method)
            found += changed
        view.name_ases(found)
        events = shown(found, wanted)
        relate(events, step or timedelta(0))
        parts = _finish(judged, marks, events, job, runner)

    return Scan(
        events=events,
        timeline=timeline.with_columns(known_events(events)),
        ledger=census.ledger,
        baseline_ledger=past,
        window=step,
        hidden=len(found) - len(events),
        settings={"detector": census.detector, "fdr": fdr, "method": method, "by": view.by}
        | ({"routers": f"{len(view.routers):,} listed"} if view.routers else {})
        | wanted.settings,
        route_findings=route_findings,
        parts=parts,
        scratch=runner.scratch,
        partitioned=runner.remote,
    )


def check_rate(fdr: float) -> None:
    """Refuse what is not a false discovery rate."""
    if not 0 < fdr < 1:
        raise InputError(f"--fdr is a share between 0 and 1, such as 0.05, not {fdr:g}.")


def _learn(
    routes: Any,
    given: Given | None,
    until: datetime | None,
    options: ReadOptions,
    runner: Runner,
    view: View,
    detector: str | None,
) -> tuple[Census, Any, Ledger | None]:
    """The routes put by, the model to judge them by, and the account of the baseline if there is one."""
    if given is not None:
        baseline = given.learn(options, runner, view, detector)
        census = take_census(routes, options, runner, view, None, count=False)
        census.detector = baseline.provenance.detector
        check_alike(baseline.provenance, census.detector, census.bgp, view)
        return census, baseline.model, baseline.provenance.ledger
    census = take_census(routes, options, runner, view, detector, until=until)
    if until is not None:
        if not census.past.records or not census.batches:
            side = "after" if census.past.records else "before"
            raise InputError(
                f"--baseline-until leaves no routes {side} it: they run "
                f"from {census.ledger.start:%Y-%m-%d %H:%M:%S} to {census.ledger.end:%Y-%m-%d %H:%M:%S} UTC."
            )
        census.ledger = replace(census.ledger, records=0, start=None, end=None)
        for batch in census.batches:
            census.ledger.add(batch.ledger)
    model = find_detector(census.detector).fit(census.take_counts())
    return census, model, None if until is None else census.past


def _judge(
    census: Census, job: scoring.Job, model: Any, runner: Runner
) -> tuple[list[scoring.Judged], list[Sorted], RouteFindings]:
    shared, count = runner.share(model), len(census.batches)
    scored, links, everything = [], [], rates.merge([])
    steps = runner.map(scoring.score, (batch.kept for batch in census.batches), job, shared)
    for batch, tally, linked in track(steps, "Scoring", count):
        scored.append(batch)
        links += [linked] if linked else []
        everything = rates.merge([everything, tally])
    verdicts = runner.map(scoring.judge, enumerate(scored), job, shared, everything)
    judged, tops, distributions = zip(*track(verdicts, "Explaining", count), strict=True)

    scores = pl.concat(distributions).drop_nulls().group_by("score", "flagged").sum().sort("score", "flagged")
    tests = int(scores["routes"].sum())
    too_few = getattr(find_detector(job.detector), "too_few", None)
    findings = RouteFindings(
        total=census.ledger.records,
        scored=tests,
        flagged=int(scores.filter("flagged")["routes"].sum()),
        scores=scores,
        top=scoring.with_reasons(scoring.top_routes(pl.concat(tops)), job.detector, model, fitted=job.fitted),
        too_few=bool(too_few and too_few(model, tests, job.fdr)),
    )
    return list(judged), links, findings


def _finish(
    judged: list[scoring.Judged], marks: pl.DataFrame, events: list[Event], job: scoring.Job, runner: Runner
) -> list[Kept]:
    marks = marks.with_columns(known_events(events))
    of_batch = marks.partition_by("_batch", as_dict=True)
    marked = ((batch, of_batch.get((number,), marks.clear())) for number, batch in enumerate(judged))
    return list(track(runner.map(scoring.finish, marked, job), "Writing", len(judged)))
