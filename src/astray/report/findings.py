"""What a scan or a search for changes found: all that the summary, the report and a notebook show."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import polars as pl

from astray.detect.event import Event
from astray.readers.ledger import Ledger
from astray.report.words import counted


@dataclass(frozen=True)
class RouteFindings:
    """The routes of a scan, in bounded summary."""

    total: int
    scored: int
    flagged: int
    scores: pl.DataFrame
    """The distribution of scores: `score` rounded, `flagged`, and the number of `routes`."""
    top: pl.DataFrame
    """The most unusual distinct routes, flagged or not, with their reasons."""
    too_few: bool = False
    """Whether the data are too few for any route to be flagged at the level asked."""


@dataclass(kw_only=True, repr=False, eq=False)
class Findings:
    events: list[Event]
    """The most severe first."""
    timeline: pl.DataFrame
    """A row for each snapshot; none for routes without times."""
    ledger: Ledger
    """How the input was read."""
    baseline_ledger: Ledger | None = None
    window: timedelta | None = None
    hidden: int = 0
    """The events that `only` and `ignore` took out."""
    settings: dict[str, Any] = field(default_factory=dict)
    route_findings: RouteFindings | None = None

    @property
    def unit(self) -> str:
        """What the ledger counts."""
        return "routes" if self.route_findings else "edges"

    @property
    def verdict(self) -> str:
        """The result in a sentence."""
        found = counted(len(self.events), "event") if self.events else "No events"
        searched = [counted(self.route_findings.total, "route")] if self.route_findings else []
        if len(self.timeline):
            searched.append(counted(len(self.timeline), "snapshot"))
        sentence = f"{found} in {' and '.join(searched) or 'the input'}"
        if self.route_findings:
            sentence += f"; {counted(self.route_findings.flagged, 'route')} flagged"
        if self.hidden:
            sentence += f"; {counted(self.hidden, 'event')} hidden by --only or --ignore"
        return f"{sentence}."

    @property
    def caution(self) -> str | None:
        """Why finding nothing may mean little, if that is so."""
        if not self.route_findings or not self.route_findings.too_few or self.route_findings.flagged:
            return None
        return (
            f"The data are too few to flag any route at a false discovery rate of {self.settings['fdr']:g}. "
            "Give more routes or a --baseline. The top-ranked routes follow."
        )
