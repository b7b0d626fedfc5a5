"""The short account of a scan or of a search for changes."""

from argparse import Namespace
from pathlib import Path

from astray.cli import console
from astray.data.windows import format_duration
from astray.report.findings import Findings
from astray.report.words import span

MOST_EVENTS = 10
MOST_ROUTES = 5
EVENT_FOUND = 1


def conclude(findings: Findings, folder: Path, arguments: Namespace) -> int:
    """Print the findings as asked, and give the exit status."""
    if arguments.json:
        console.json_lines(findings.events)
        console.losses(findings.ledger, findings.baseline_ledger)
        if findings.caution:
            console.aside(findings.caution)
    else:
        _summarise(findings, folder)
    return EVENT_FOUND if vars(arguments).get("fail_on_event") and findings.events else 0


def _summarise(findings: Findings, folder: Path) -> None:
    console.facts("Input", findings.ledger.describe(findings.unit))
    if findings.baseline_ledger:
        console.facts("Baseline", findings.baseline_ledger.describe(findings.unit))
    if findings.window:
        console.facts("Window", [format_duration(findings.window)])
    elif findings.timeline.is_empty():
        console.facts("Window", ["none: the routes have no times, and so no timeline"])
    console.say()
    console.say(findings.verdict, "bold")
    if findings.events:
        rows = [
            (f"{e.score:.1f}", e.kind, span(e.start, e.end), e.summary) for e in findings.events[:MOST_EVENTS]
        ]
        console.table(["score", "kind", "when", "what"], rows, numbers=["score"])
    if len(findings.events) > MOST_EVENTS:
        console.say(f"... and {len(findings.events) - MOST_EVENTS:,} more.")
    if findings.caution and findings.route_findings:
        console.say(findings.caution, "yellow")
        top = findings.route_findings.top.head(MOST_ROUTES).select("score", "source", "target", "hops")
        console.table(
            top.columns, [(f"{score:.1f}", *rest) for score, *rest in top.rows()], numbers=["score"]
        )
    console.say()
    console.facts("Report", [str(folder / "report.html")])
