"""Flagged announcements into events: one for each culprit and kind, opened once enough peers have seen it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import log10
from typing import Any, NamedTuple

import polars as pl

from astray.detect.event import Event, event_id, iso

OPENS_AT = 1.3
PER_SHARE = 1.2
"""Taken from the evidence for each factor of ten by which the witnesses fall short of all peers."""
PER_BREADTH = 0.25
ORIGIN_FIRST = 1.0
"""Added to an origin event's score: a new link is most often a new provider, and a leak still delivers."""
QUIET = 4 * 3600 * 10**6
"""Microseconds without a flagged route, after which an event closes."""
QUIET_UNOPENED = 1800 * 10**6
MOST_TARGETS = 20_000
MOST_STRANDS = 2_000
MOST_SOURCES = 5_000
MOST_EXAMPLES = 5
MOST_CASES = 20_000
_EPOCH = datetime.fromtimestamp(0, UTC)
_COLUMNS = ["source", "target", "hops", "score", "reason", "usual", "_origin", "_culprit", "_from", "_to"]
_COLUMNS += ["_cover", "_owner", "_peers"]


class Row(NamedTuple):
    """A flagged announcement with its reasons."""

    time: int | None
    source: str
    target: str
    hops: str
    score: float
    reason: str
    usual: str | None
    origin: str
    culprit: str
    came_from: str
    went_to: str
    cover: str | None
    owner: str | None
    peers: int


@dataclass
class Strand:
    """What a culprit did to one owner, or with one neighbour."""

    example: Row
    witnesses: dict[str, float] = field(default_factory=dict)
    """The highest score of a route from each peer."""
    total: float = 0.0
    strength: float = float("-inf")

    def add(self, row: Row) -> None:
        best = self.witnesses.get(row.source, 0.0)
        if row.score > best and (best or len(self.witnesses) < MOST_SOURCES):
            self.witnesses[row.source] = row.score
            self.total += row.score - best
            share = min(1.0, len(self.witnesses) / row.peers)
            self.strength = max(self.strength, self.total / len(self.witnesses) + PER_SHARE * log10(share))
            if row.score > self.example.score:
                self.example = row


@dataclass
class Case:
    """The flagged routes of one culprit and kind, which may or may not have become an event."""

    id: str
    kind: str
    start: int | None
    end: int | None
    routes: int = 0
    strength: float = float("-inf")
    opened: bool = False
    sources: set[str] = field(default_factory=set)
    targets: dict[str, tuple[str, str | None, str | None]] = field(default_factory=dict)
    """The origin, the usual cover and its owner, for each prefix."""
    strands: dict[str, Strand] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        self.routes += 1
        if row.time is not None:
            self.start = row.time if self.start is None else min(self.start, row.time)
            self.end = row.time if self.end is None else max(self.end, row.time)
        if len(self.sources) < MOST_SOURCES:
            self.sources.add(row.source)
        if row.target not in self.targets and len(self.targets) < MOST_TARGETS:
            self.targets[row.target] = row.origin, row.cover, row.owner
        name = row.owner or "" if self.kind == "origin" else row.came_from
        if name not in self.strands:
            if len(self.strands) == MOST_STRANDS:
                return
            self.strands[name] = Strand(row)
        self.strands[name].add(row)
        self.strength = max(self.strength, self.strands[name].strength)

    @property
    def score(self) -> float:
        return self.strength + PER_BREADTH * log10(len(self.targets) * len(self.strands))

    @property
    def expiry(self) -> int | None:
        return None if self.end is None else self.end + (QUIET if self.opened else QUIET_UNOPENED)

    def event(self, status: str) -> Event:
        """The case as it stands."""
        strands = sorted(self.strands.items(), key=lambda named: (-named[1].strength, named[0]))
        examples = [strand.example for _, strand in strands[:MOST_EXAMPLES]]
        chief = examples[0]
        targets = list(
            dict.fromkeys(
                [*(row.target for row in examples if row.target in self.targets), *sorted(self.targets)]
            )
        )
        held = (self.targets[target][1:] for target in targets)
        owners = list(dict.fromkeys((cover, owner) for cover, owner in held if cover and owner))
        return Event(
            id=self.id,
            kind=self.kind,
            start=_iso(self.start),
            end=_iso(self.end),
            score=round(self.score + ORIGIN_FIRST * (self.kind == "origin"), 3),
            culprits=[chief.culprit, *([chief.went_to] if chief.reason == "leak" else [])],
            summary=_summary(chief, len(targets), len(strands), len(self.sources)),
            status=status,
            routes=self.routes,
            sources=sorted(self.sources),
            targets=targets,
            usual_paths=[row.usual or "" for row in examples],
            observed_paths=[row.hops for row in examples],
            unexpected=[chief.culprit],
            missing=[name for name, _ in strands] if self.kind == "origin" else [],
            origins=[(target, self.targets[target][0]) for target in targets],
            owners=owners,
        )


@dataclass
class Builder:
    """Follows `EventBuilder`."""

    cases: dict[str, Case] = field(default_factory=dict)
    """By kind and culprit, the least recently active first."""
    news: list[Event] = field(default_factory=list)
    next_expiry: int | None = None
    """No case expires before this."""

    def feed(self, model: Any, rows: pl.DataFrame) -> pl.Series:
        """The id of each flagged route's case."""
        table = rows.select(pl.col("time").to_physical(), *_COLUMNS).with_columns(
            pl.col("source", "target").fill_null("")
        )
        ids = [row.reason and self._take(row) for row in map(Row._make, table.iter_rows())]
        return pl.Series("event", ids, pl.String)

    def advance(self, now: datetime | None) -> list[Event]:
        """The events that have opened or closed since the last call. None closes all."""
        if now is None:
            self._close(list(self.cases))
        else:
            self._expire((now - _EPOCH) // timedelta(microseconds=1))
        news, self.news = self.news, []
        return news

    def _take(self, row: Row) -> str:
        if row.time is not None:
            self._expire(row.time)
        kind = "origin" if row.reason == "origin" else "path"
        name = f"{kind} {row.culprit}"
        case = self.cases.pop(name, None) or Case(
            event_id(kind, row.time, row.culprit), kind, row.time, row.time
        )
        self.cases[name] = case
        case.add(row)
        if not case.opened and case.score >= OPENS_AT:
            case.opened = True
            self.news.append(case.event("open"))
        if (expiry := case.expiry) is not None and (self.next_expiry is None or expiry < self.next_expiry):
            self.next_expiry = expiry
        if len(self.cases) > MOST_CASES:
            self._close([next(iter(self.cases))])
        return case.id

    def _expire(self, now: int) -> None:
        if self.next_expiry is not None and self.next_expiry < now:
            expiries = {
                name: expiry for name, case in self.cases.items() if (expiry := case.expiry) is not None
            }
            self._close([name for name, expiry in expiries.items() if expiry < now])
            self.next_expiry = min((expiry for expiry in expiries.values() if expiry >= now), default=None)

    def _close(self, names: list[str]) -> None:
        cases = sorted(map(self.cases.pop, names), key=lambda case: (case.expiry or 0, case.id))
        self.news += [case.event("closed") for case in cases if case.opened]


def _iso(time: int | None) -> str | None:
    return None if time is None else iso(_EPOCH + timedelta(microseconds=time))


def _summary(row: Row, targets: int, strands: int, witnesses: int) -> str:
    more = f" and {_plural(targets - 1, 'more prefix', 'es')}" if targets > 1 else ""
    if row.reason == "origin":
        where = (
            f"usually AS{row.owner}'s" if row.cover == row.target else f"inside AS{row.owner}'s {row.cover}"
        )
        whose = f" of {strands:,} owners in all" if strands > 1 else ""
        deed = f"announced {row.target}, {where}{',' * bool(more)}{more}{whose}"
    elif row.reason == "leak":
        deed = (
            f"passed routes from AS{row.came_from} on to AS{row.went_to}, both larger, for {row.target}{more}"
        )
    else:
        role = "the origin " * (row.came_from == row.origin)
        deed = f"appeared next to {role}AS{row.came_from}, a link not seen before, for {row.target}{more}"
    return (
        f"AS{row.culprit} {deed}; seen by {witnesses} of {_plural(max(witnesses, row.peers), 'peer', 's')}."
    )


def _plural(count: int, noun: str, ending: str) -> str:
    return f"{count:,} {noun}{ending * (count != 1)}"
