"""The results of `changes` and `scan`, and the folder that they write."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from astray.data.hops import escape_all
from astray.detect.event import Event, by_severity
from astray.detect.filters import EventFilter
from astray.report.findings import Findings
from astray.report.page import to_plotly
from astray.report.report import notebook_html, report_html, timeline_figure
from astray.store.folder import DEFAULT_FOLDER, Place, new_folder
from astray.store.tables import write_csv
from astray.workflows.scratch import Kept, Scratch


@dataclass(kw_only=True, repr=False, eq=False)
class Changes(Findings):
    """`timeline` (a Polars frame) and `events`."""

    def write(self, folder: Place = DEFAULT_FOLDER) -> Path:
        """Write the output files, in place of those of an earlier run, and give the folder."""
        ledgers = filter(None, (self.ledger, self.baseline_ledger))
        with new_folder(folder, [path for ledger in ledgers for path in ledger.paths]) as fresh:
            self.write_files(fresh)
        return Path(folder)

    def plot(self) -> Any:
        """The timeline with its events, as a Plotly figure."""
        return to_plotly(timeline_figure(self))

    def write_files(self, folder: Path) -> None:
        """Write the output files in an empty folder."""
        if len(self.timeline):
            culprits = pl.col("culprits").list.eval(escape_all(pl.element())).list.join(" ")
            write_csv(self.timeline.with_columns(culprits), folder / "timeline.csv")
        (folder / "events.json").write_bytes(msgspec.json.format(msgspec.json.encode(self.events)) + b"\n")
        (folder / "report.html").write_text(report_html(self), "utf-8")

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.verdict})"


@dataclass(kw_only=True, repr=False, eq=False)
class Scan(Changes):
    """`routes` and `timeline` (Polars frames) and `events`."""

    parts: list[Kept]
    scratch: Scratch
    """Holds the parts for as long as the result lives."""
    partitioned: bool = False

    @cached_property
    def routes(self) -> pl.DataFrame:
        """A row for each route, in input order. It is loaded on first use."""
        return self.lazy_routes().collect()

    def lazy_routes(self) -> pl.LazyFrame:
        """`routes`, for more of them than fit in memory."""
        return pl.concat(part.lazy() for part in self.parts)

    def write_files(self, folder: Path) -> None:
        super().write_files(folder)
        if not self.partitioned:
            self.lazy_routes().sink_parquet(folder / "routes.parquet")
            return
        (folder / "routes").mkdir()
        for number, part in enumerate(self.parts):
            assert isinstance(part.held, Path)
            path = folder / "routes" / f"part-{number:06}.parquet"
            try:
                path.hardlink_to(part.held)
            except OSError:  # Another file system.
                shutil.copyfile(part.held, path)


def shown(events: list[Event], wanted: EventFilter) -> list[Event]:
    """The finished events that pass the filter, the most severe first."""
    return by_severity(
        [msgspec.structs.replace(event, status=None) for event in events if wanted.shows(event)]
    )


def known_events(events: list[Event]) -> pl.Expr:
    """The `event` column, null where it names none of these."""
    return pl.when(pl.col("event").is_in([event.id for event in events])).then("event").alias("event")
