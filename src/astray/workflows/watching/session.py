"""One run of a watch over its state folder: what it follows, by which baseline, and when it saves."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import polars as pl

from astray.data.routes import Routes
from astray.data.windows import format_duration
from astray.detect.event import Event
from astray.detect.filters import EventFilter
from astray.errors import InputError
from astray.progress import warn
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.store.baseline import Baseline
from astray.workflows.census import choose_detector
from astray.workflows.intake import is_bgp
from astray.workflows.learn import check_alike
from astray.workflows.view import View
from astray.workflows.watching.clock import Clock
from astray.workflows.watching.engines import EdgeEngine, Engine, Judging, Memory, RouteEngine, is_step
from astray.workflows.watching.files import Cursor
from astray.workflows.watching.records import EDGES
from astray.workflows.watching.state import StateFolder

WINDOWS = {"routes": timedelta(hours=1), "BGP routes": timedelta(minutes=15), EDGES: timedelta(hours=1)}
FUTURE = timedelta(days=2)
SAVE_SECONDS = 1.0
# Saving takes at most this share of the time.
SAVE_SHARE = 0.05


@dataclass
class Checkpoint:
    ledger: Ledger = field(default_factory=Ledger)
    cursors: list[Cursor] = field(default_factory=list)
    following: str = ""
    """A key of `WINDOWS`, once the first records have settled it."""
    detector: str = ""
    by: str = "router"
    routers: tuple[str, ...] = ()
    cumulative: bool = False
    memory: Memory | None = None
    hidden: int = 0
    shown: list[str] = field(default_factory=list)
    """The open events that passed the filter, whose closing is shown whatever they have become."""


@dataclass(frozen=True)
class Settings:
    options: ReadOptions
    view: View
    wanted: EventFilter
    baseline: Baseline | None
    detector: str | None
    fdr: float
    window: timedelta | None
    warm_up: int | timedelta | None
    half_life: timedelta


class Session:
    def __init__(self, folder: StateFolder, saved: Checkpoint, settings: Settings) -> None:
        self._folder, self.saved, self._settings = folder, saved, settings
        self._engine: Engine | None = None
        self._save_at, self._unsaved = time.monotonic() + SAVE_SECONDS, False
        if saved.memory is not None:
            self._check_unchanged(saved.memory)
            self._engine = self._start(saved.memory)

    def take(self, input_format: str, frame: pl.DataFrame) -> Iterator[Event]:
        """The events of these records, each given once it is on the disk."""
        self._unsaved = True
        frame = self._without_future(frame) if len(frame) else frame
        if frame.is_empty():
            return
        following = EDGES if input_format == EDGES else "BGP routes" if is_bgp(Routes(frame)) else "routes"
        self._engine = self._engine or self._begin(following, frame["time"][0])
        if following != self.saved.following:
            self.saved.ledger.pass_over(following, len(frame))
            warn(f"Passed over {len(frame):,} {following}: this watch follows {self.saved.following}.")
            return
        self.saved.ledger.records += len(frame)
        self.saved.ledger.span(*frame.select(start=pl.min("time"), end=pl.max("time")).row(0))
        frame = frame if following == EDGES else self._settings.view.apply(Routes(frame)).frame
        for events in self._engine.take(frame):
            self._settings.view.name_ases(events)
            yield from self._folder.record([event for event in events if self._shows(event)])

    def save(self, *, now: bool = False) -> None:
        """Write a checkpoint if there is news, and it is time."""
        started = time.monotonic()
        if self._unsaved and (now or started >= self._save_at):
            self.saved.memory = self._engine.memory() if self._engine else None
            self._folder.save(self.saved)
            self._unsaved = False
            self._save_at = time.monotonic() + max(SAVE_SECONDS, (time.monotonic() - started) / SAVE_SHARE)

    def describe(self) -> list[str]:
        """All that this state has read, in a few lines."""
        lines = self.saved.ledger.describe(self.saved.following or "records")
        if self._engine:
            lines.append(f"window: {format_duration(self._engine.clock.window)}")
            if self._engine.clock.late:
                lines.append(f"late, and so counted in a later window: {self._engine.clock.late:,}")
        if isinstance(self._engine, RouteEngine) and self._engine.model is None:
            lines.append("still in the warm-up: no route has been judged yet")
        if self.saved.hidden:
            lines.append(f"events hidden by --only or --ignore: {self.saved.hidden:,}")
        return lines

    def _without_future(self, frame: pl.DataFrame) -> pl.DataFrame:
        """One such record would make all the others late for good."""
        future = (frame["time"] > datetime.now(UTC) + FUTURE).fill_null(False)
        if not future.any():
            return frame
        cause = f"a record is dated {frame.filter(future)['time'][0]:%Y-%m-%d}, in the future"
        self.saved.ledger.add(Ledger(skipped=int(future.sum()), skipped_examples=[f"{cause}."]))
        warn(f"Skipped: {cause}.")
        return frame.filter(~future)

    def _shows(self, event: Event) -> bool:
        shown = self.saved.shown
        if event.id in shown:
            if event.status == "closed":
                shown.remove(event.id)
            return True
        passes = self._settings.wanted.shows(event)
        if event.status == "closed":
            self.saved.hidden += not passes
        elif passes:
            shown.append(event.id)
        return passes

    def _begin(self, following: str, first: datetime | None) -> Engine:
        saved, settings = self.saved, self._settings
        saved.following, saved.cumulative = following, settings.options.cumulative
        saved.by, saved.routers = settings.view.by, settings.view.routers
        window = settings.window
        if settings.baseline is not None:
            learnt = settings.baseline.provenance
            saved.detector = learnt.detector
            window = window or (timedelta(seconds=learnt.window) if learnt.window else None)
        elif following != EDGES:
            saved.detector = choose_detector(settings.detector, following == "BGP routes")
        elif first and is_step(first):
            window = window or timedelta(seconds=1)
        return self._start(Memory(Clock(window or WINDOWS[following])))

    def _start(self, memory: Memory) -> Engine:
        saved, settings = self.saved, self._settings
        baseline, bgp = settings.baseline, saved.following == "BGP routes"
        if saved.following == EDGES:
            if baseline is not None:
                raise InputError("A --baseline judges routes. Edges are judged by their own history.")
            return EdgeEngine(memory, settings.options)
        if baseline is not None:
            check_alike(baseline.provenance, saved.detector, bgp, settings.view)
        frozen = baseline.model if baseline else None
        return RouteEngine(
            memory, Judging(saved.detector, bgp, settings.fdr, frozen, settings.warm_up, settings.half_life)
        )

    def _check_unchanged(self, memory: Memory) -> None:
        saved, settings = self.saved, self._settings
        unchanged = {
            "--window": settings.window in (None, memory.clock.window),
            "--detector": settings.detector in (None, "auto", saved.detector),
            "--by": settings.view.by == saved.by,
            "--routers": settings.view.routers == saved.routers,
            "--cumulative": settings.options.cumulative == saved.cumulative,
        }
        for option, same in unchanged.items():
            if not same:
                raise InputError(
                    f"The watch in {self._folder.folder} began with another {option}. "
                    "Give the same, or start again in a new --state folder."
                )
