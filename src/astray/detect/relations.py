"""Route events and topology events that are two views of one incident."""

from collections import defaultdict
from datetime import datetime, timedelta

from astray.detect.event import TOPOLOGY_KINDS, Event

MOST_RELATED = 20


def relate(events: list[Event], slack: timedelta) -> None:
    """Make events of the two sorts point to each other where they share a culprit and overlap in time."""
    by_culprit = defaultdict(list)
    for event in events:
        if event.kind in TOPOLOGY_KINDS:
            for culprit in event.culprits:
                by_culprit[culprit.partition("@")[0]].append(event)
    for event in events:
        if event.kind not in TOPOLOGY_KINDS:
            for culprit in event.culprits:
                for other in by_culprit.get(culprit.partition("@")[0], ()):
                    if _follows(event, other, slack) and _follows(other, event, slack):
                        _point(event, other)
                        _point(other, event)


def _follows(event: Event, other: Event, slack: timedelta) -> bool:
    """Whether the event ends after the other starts."""
    if not event.end or not other.start:
        return False
    return datetime.fromisoformat(event.end) + slack >= datetime.fromisoformat(other.start)


def _point(event: Event, other: Event) -> None:
    event.related = list(dict.fromkeys([*(event.related or ()), other.id]))[:MOST_RELATED]
