"""`report.html`, and what a notebook shows."""

from astray.report.findings import Findings
from astray.report.page import Figure, figure_text, render


def report_html(findings: Findings) -> str:
    """The report as one self-contained page."""
    figures = {"timeline": timeline_figure(findings)} if len(findings.timeline) else {}
    return render("report.html", findings=findings, figures=figures)


def notebook_html(findings: Findings) -> str:
    """The verdict and the events as a table."""
    return render("events.html", findings=findings)


def timeline_figure(findings: Findings) -> Figure:
    """The score of each snapshot."""
    names = [figure_text(name) for name in findings.timeline["snapshot"]]
    return {"data": [{"x": names, "y": findings.timeline["score"].to_list()}], "layout": {}}
