"""From records to events, with the code of `scan` and `changes`, however the records are cut into calls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from astray.data.routes import Routes
from astray.data.snapshot import Snapshot
from astray.data.windows import EPOCH, MICROSECOND
from astray.detect.detector import detector as find_detector
from astray.detect.event import Event
from astray.detect.in_force.graphs import RouteGraphs, reduce_routes
from astray.detect.topology import TopologyMonitor
from astray.detect.trailing import Trailing
from astray.readers.networks.edges import Edges
from astray.readers.networks.snapshots import window_snapshot
from astray.readers.options import ReadOptions
from astray.store import codec
from astray.workflows.scoring import with_reasons
from astray.workflows.watching.clock import Clock
from astray.workflows.watching.learner import Learner, Learnt


@dataclass
class Memory:
    """All that an engine carries from one record to the next."""

    clock: Clock
    monitor: bytes | None = None
    graphs: RouteGraphs | None = None
    builder: bytes | None = None
    trailing: Trailing | None = None
    learnt: Learnt | None = None


class Engine:
    """Follows the topology, one window at a time."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self.clock = memory, memory.clock
        self._monitor = codec.decode(memory.monitor, TopologyMonitor) if memory.monitor else TopologyMonitor()

    def take(self, frame: pl.DataFrame) -> Iterator[list[Event]]:
        """The events that these records open or close, in order, as soon as each is known."""
        raise NotImplementedError

    def memory(self) -> Memory:
        """The state to save."""
        self._memory.monitor = codec.encode(self._monitor)
        return self._memory

    def _turn(self, start: datetime) -> list[Event]:
        closing = self.clock.turn(start)
        return [event for window in closing for event in self._monitor.feed(self._snapshot(*window))]

    def _snapshot(self, start: datetime, rows: pl.DataFrame) -> Snapshot:
        raise NotImplementedError


class EdgeEngine(Engine):
    """Timestamped edges."""

    def __init__(self, memory: Memory, options: ReadOptions) -> None:
        super().__init__(memory)
        self._options = options

    def take(self, frame: pl.DataFrame) -> Iterator[list[Event]]:
        frame, events = self.clock.stamp(frame), []
        for start, at, count in self.clock.stretches(frame):
            if start is not None:
                events += self._turn(start)
                self.clock.hold(frame.slice(at, count))
        yield events

    def _snapshot(self, start: datetime, rows: pl.DataFrame) -> Snapshot:
        limits = ((time - EPOCH) // MICROSECOND for time in (start, start + self.clock.window))
        edges = replace(Edges.of_frame(rows, self._options), steps=is_step(start))
        # The watch began somewhere inside its first window.
        partial = self._monitor.reading is None and not edges.steps and not self._options.cumulative
        return window_snapshot(edges, slice(None), *limits, partial=partial)


def is_step(time: datetime) -> bool:
    """Whether a time stands for a plain number, each unit of which the readers hold as a second."""
    return time.year == EPOCH.year


@dataclass(frozen=True)
class Judging:
    """How routes are judged: by a frozen model, or by one that learns."""

    detector: str
    bgp: bool
    fdr: float
    frozen: Any
    warm_up: int | timedelta | None
    half_life: timedelta


class RouteEngine(Engine):
    """Routes."""

    def __init__(self, memory: Memory, judging: Judging) -> None:
        super().__init__(memory)
        self._judging, self._detector = judging, find_detector(judging.detector)
        self._graphs = memory.graphs = memory.graphs or RouteGraphs(self.clock.window)
        self._trailing = memory.trailing = memory.trailing or Trailing()
        builder = self._detector.Builder
        self._builder = codec.decode(memory.builder, builder) if memory.builder else builder()
        self._learner = None
        if judging.frozen is None:
            learnt = memory.learnt or Learnt()
            self._learner = Learner(self._detector, judging.bgp, judging.warm_up, judging.half_life, learnt)

    @property
    def model(self) -> Any:
        """What routes are judged by now; None during the warm-up."""
        return self._learner.model if self._learner else self._judging.frozen

    def take(self, frame: pl.DataFrame) -> Iterator[list[Event]]:
        frame = self.clock.stamp(frame)
        while len(frame):
            room = self._learner.room(frame["time"]) if self._learner else len(frame)
            if self._learner and not room:
                self._learner.refit(frame["time"][0])
                continue
            batch, frame = Routes(frame[:room]), frame[room:]
            yield self._judge(batch)
            if self._learner:
                self._learner.observe(batch)

    def scores(self, batch: Routes) -> pl.DataFrame:
        """The detector's scores under the present model."""
        return self._detector.score(self.model, batch, fitted=False)

    def memory(self) -> Memory:
        memory = super().memory()
        memory.builder = codec.encode(self._builder)
        memory.learnt = self._learner.state() if self._learner else None
        return memory

    def _judge(self, batch: Routes) -> list[Event]:
        flagged, links, events = self._flagged(batch), reduce_routes(batch, self.clock.window), []
        places, times = flagged["_row"].to_numpy(), batch.frame["time"]
        linked = links.partition_by("window", as_dict=True)
        for start, at, count in self.clock.stretches(batch.frame):
            if start is not None:
                if start != self.clock.start:
                    events += self._builder.advance(times[at]) + self._turn(start)
                self.clock.hold(linked.get((start,), links.clear()))
            first, last = np.searchsorted(places, [at, at + count])
            if last > first:
                self._builder.feed(self.model, flagged[first:last])
        return events + self._builder.advance(times[-1] or EPOCH)

    def _flagged(self, batch: Routes) -> pl.DataFrame:
        if self.model is not None:
            verdicts = self._trailing.judge(self.scores(batch), self._judging.fdr)
            if verdicts["flagged"].any():
                rows = batch.frame.hstack(verdicts).with_row_index("_row").filter("flagged")
                return with_reasons(rows, self._judging.detector, self.model, fitted=False)
        return batch.frame.clear().with_row_index("_row")

    def _snapshot(self, start: datetime, rows: pl.DataFrame) -> Snapshot:
        return self._graphs.step(start, rows)
