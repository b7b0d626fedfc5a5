"""Reading routes and reducing them to counts: the pass that `learn` and `scan` share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from astray.detect.detector import detector
from astray.detect.in_force.graphs import cadence, default_window, merge_cadences
from astray.errors import InputError
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.workflows.arrivals import arriving
from astray.workflows.intake import MIXED, Batch, Intake
from astray.workflows.runner import Runner
from astray.workflows.view import View

_FEW_PARTS = 4
_SHARE_WAITING = 8


class Pile:
    """Merges parts as they come. Few wait, to spare memory, but more as the total grows, to spare work."""

    def __init__(self, merge: Callable[[Sequence[Any]], Any]) -> None:
        self._merge = merge
        self._parts: list[Any] = []
        self._added = 0

    def add(self, part: Any) -> None:
        self._parts.append(part)
        self._added += 1
        if len(self._parts) > max(_FEW_PARTS, self._added // _SHARE_WAITING):
            self._parts = [self._merge(self._parts)]

    def total(self) -> Any:
        """Everything merged, or None if nothing came."""
        parts, self._parts, self._added = self._parts, [], 0
        return self._merge(parts) if len(parts) > 1 else next(iter(parts), None)


@dataclass
class Census:
    """What one pass over some routes found."""

    ledger: Ledger
    detector: str = ""
    bgp: bool = False
    counts: Any = None
    window: timedelta | None = None
    """The default window of the routes that are not `past`."""
    one_in: int = 1
    """The topology follows one in this many traced routes."""
    batches: list[Batch] = field(default_factory=list)
    past: Ledger = field(default_factory=Ledger)

    def take_counts(self) -> Any:
        """The counts, which are the caller's to free."""
        counts, self.counts = self.counts, None
        return counts


def take_census(
    routes: Any,
    options: ReadOptions,
    runner: Runner,
    view: View,
    detector_name: str | None,
    *,
    count: bool = True,
    keep: bool = True,
    until: datetime | None = None,
) -> Census:
    """Read the routes. With `until`, those before it are counted and the others kept."""
    ledger, batches = arriving(routes, options, runner, Intake(view, runner.scratch, until))
    first = next(batches)
    census = Census(ledger, choose_detector(detector_name, first.bgp), first.bgp)
    counts, cadences = Pile(detector(census.detector).merge), Pile(merge_cadences)
    pending: list[Batch] = []

    def admitted() -> Iterator[tuple[Batch, bool]]:
        for batch in chain([first], batches):
            if batch.bgp != first.bgp:
                raise InputError(MIXED)
            pending.append(batch)
            yield batch, batch.past if until else count

    for counted, rhythm in runner.map(_count, admitted(), census.detector):
        batch = pending.pop(0)
        if counted is not None:
            counts.add(counted)
        if batch.past:
            census.past.add(batch.ledger)
        else:
            cadences.add(rhythm)
        if keep and not batch.past:
            census.batches.append(batch)
        else:
            runner.scratch.discard(batch.kept)
    census.counts, rhythm = counts.total(), cadences.total()
    if rhythm is not None:
        census.window, census.one_in = default_window(rhythm), rhythm.one_in
    return census


def choose_detector(name: str | None, bgp: bool) -> str:
    """The detector asked for, or the default for this kind of routes."""
    if name == "bgp" and not bgp:
        raise InputError("--detector bgp needs BGP announcements, and these are traceroutes or sets.")
    return name if name and name != "auto" else "bgp" if bgp else "evidence"


def _count(task: tuple[Batch, bool], detector_name: str) -> tuple[Any, Any]:
    batch, counted = task
    routes = batch.kept.routes()
    return detector(detector_name).count(routes) if counted else None, None if batch.past else cadence(routes)
