"""What is known of one route event while it is open, and how an operator would say it."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from astray.data.hops import SILENT, escape
from astray.detect.event import Event, iso

# The most labels that each tally keeps, and the most that an event lists as culprits or as example paths.
MOST_LABELS = 1000
MOST_CULPRITS = 10
MOST_EXAMPLES = 3
_SMALLEST_Q = 1e-40


@dataclass
class Mean:
    """A running geometric mean, which one slow reply does not carry away."""

    logs: float = 0.0
    count: int = 0

    def add(self, value: float | None) -> None:
        """Take in a value, if there is one."""
        if value and 0 < value < math.inf:
            self.logs += math.log(value)
            self.count += 1

    @property
    def value(self) -> float | None:
        """The mean to two decimals, or None."""
        return round(math.exp(self.logs / self.count), 2) if self.count else None


@dataclass
class Incident:
    """Tallies over the routes of one event, of bounded size."""

    id: str
    ordered: bool = True
    expiry: float = -math.inf
    leads: list[str] = field(default_factory=list)
    start: datetime | None = None
    end: datetime | None = None
    routes: int = 0
    q_value: float = 1.0
    labels: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each of `culprits`, `unexpected`, `missing`, `sources` and `targets`: the weight of each label."""
    shapes: dict[str, float] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)
    """Observed paths, each with its usual path."""
    rtt_before: Mean = field(default_factory=Mean)
    rtt_during: Mean = field(default_factory=Mean)
    reached: int = 0
    unreached: int = 0

    def add(self, row: dict[str, Any]) -> None:
        """Take in a flagged route with its reasons."""
        if time := row["time"]:
            self.start, self.end = min(self.start or time, time), max(self.end or time, time)
        self.routes += 1
        self.q_value = min(self.q_value, 1.0 if row["q_value"] is None else row["q_value"])
        for rank, router in enumerate(row["culprits"], 1):
            self._tally("culprits", router, 1 / rank)
        for name in ("unexpected", "missing"):
            for router in row.get(name) or ():
                self._tally(name, router)
        self._tally("sources", row["source"])
        self._tally("targets", row["target"])
        shape = _shape(row)
        self.shapes[shape] = self.shapes.get(shape, 0) + 1
        if len(self.examples) < MOST_EXAMPLES:
            self.examples.setdefault(row["hops"], row.get("usual") or "")
        self.rtt_before.add(row.get("rtt_before"))
        self.rtt_during.add(row["rtt"])
        reached = _reached(row)
        self.reached += reached is True
        self.unreached += reached is False

    def event(self, status: str) -> Event:
        """The event as it now stands. Each further source or target that saw it makes it more severe."""
        sources, targets = (sorted(self.labels.get(name, ())) for name in ("sources", "targets"))
        witnesses = max(1, len(sources), len(targets))
        event = Event(
            id=self.id,
            kind="route",
            status=status,
            start=iso(self.start),
            end=iso(self.end),
            score=round(math.log10(witnesses / max(self.q_value, _SMALLEST_Q)), 2),
            culprits=self._heaviest("culprits"),
            summary="",
            routes=self.routes,
            sources=sources,
            targets=targets,
            usual_paths=list(self.examples.values()),
            observed_paths=list(self.examples),
            unexpected=self._heaviest("unexpected"),
            missing=self._heaviest("missing", least=self.routes / 2),
            rtt_before=self.rtt_before.value,
            rtt_during=self.rtt_during.value,
            reached=self.reached > self.unreached if self.reached + self.unreached else None,
        )
        event.summary = _sentence(event, _ranked(self.shapes)[0]) if self.ordered else _set_sentence(event)
        return event

    def _tally(self, name: str, label: str | None, weight: float = 1.0) -> None:
        weights = self.labels.setdefault(name, {})
        if label is not None and (label in weights or len(weights) < MOST_LABELS):
            weights[label] = weights.get(label, 0.0) + weight

    def _heaviest(self, name: str, least: float = 0.0) -> list[str]:
        """The labels that weigh most, less those that only a few of the routes name."""
        weights = self.labels.get(name, {})
        least = max(least, max(weights.values(), default=0) / MOST_CULPRITS)
        return [label for label in _ranked(weights)[:MOST_CULPRITS] if weights[label] >= least]


def _ranked(weights: dict[str, float]) -> list[str]:
    """The heaviest first; ties stay in order of first appearance, which is the order of hop."""
    return sorted(weights, key=lambda label: -weights[label])


def _answered(row: dict[str, Any]) -> list[str]:
    return [hop for hop in row["hops"].split(" ") if hop != SILENT]


def _reached(row: dict[str, Any]) -> bool | None:
    """As the tool said; else whether the route ends at its target, where the usual path is known to."""
    if row["reached"] is not None or row["kind"] != "trace" or not row["target"]:
        return row["reached"]  # type: ignore[no-any-return]
    if escape(row["address"] or row["target"]) in _answered(row)[-1].split("|"):
        return True
    return False if (row.get("usual") or "").rpartition(" ")[2] == escape(row["target"]) else None


def _shape(row: dict[str, Any]) -> str:
    """What happened to a route, as a phrase with a place for its culprits."""
    if "unexpected" not in row:
        return "took an unusual path through {}"
    hops, strange = _answered(row), {escape(router) for router in row["unexpected"]}
    if not strange:
        return "stopped at {}"
    turns = [hop for hop, before in zip(hops, ["", *hops], strict=False) if hop != before]
    if any(turns.count(router) > 1 for router in strange):
        return "looped through {}"
    if strange.intersection(hops[-1].split("|")) and not _reached(row):
        return "ended in the wrong place, through {}"
    return "took a detour through {}"


def _sentence(event: Event, shape: str) -> str:
    """What happened, to whose routes, and at what cost."""
    words = f"{event.routes:,} route{'s' * (event.routes != 1)}"
    for preposition, labels, plural in (("from", event.sources, "sources"), ("to", event.targets, "targets")):
        if labels:
            many = f"{len(labels):,}{'+' * (len(labels) == MOST_LABELS)} {plural}"
            words += f" {preposition} {labels[0] if len(labels) == 1 else many}"
    words += " " + shape.format(_listed(event.culprits))
    if event.missing:
        words += f", {'in place of' if event.unexpected else 'short of'} {_listed(event.missing, 2)}"
    if event.reached and event.rtt_before and event.rtt_during:
        words += f"; the round trip went from {event.rtt_before:.0f} to {event.rtt_during:.0f} ms"
    if event.reached is not None:
        words += f"; the target was {'still' if event.reached else 'not'} reached"
    return words + "."


def _set_sentence(event: Event) -> str:
    return (
        f"{event.routes:,} set{'s' * (event.routes != 1)} held {_listed(event.culprits)} in unusual company."
    )


def _listed(labels: list[str], most: int = 3) -> str:
    """The first few labels in words.

    >>> _listed(["a"]), _listed(list("abc")), _listed(list("abcde"))
    ('a', 'a, b and c', 'a, b, c and 2 more')
    """
    words = labels if len(labels) <= most else [*labels[:most], f"{len(labels) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
