"""Changes that come at the same time of day or week are a rhythm, and not events."""

from dataclasses import dataclass, field
from datetime import timedelta

from astray.detect.topology.steps import Moment

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
KEPT = 256
REPEATS = 2
"""A change is routine if it repeats this many earlier ones."""
ALIKE = 3
"""Two changes are alike if neither is this many times the size of the other."""


@dataclass(frozen=True)
class Precedent:
    """A change that a later one may repeat. It has no `id` if it was too weak for an event."""

    id: str | None
    moment: Moment
    subject: str
    extent: float


@dataclass(eq=False)
class Rhythm:
    """The latest changes."""

    recent: list[Precedent] = field(default_factory=list)

    def repeated(self, change: Precedent) -> list[str | None]:
        """Remember a change. If it is routine, give the ids of those that it repeats; else none."""
        alike = [
            earlier.id
            for earlier in self.recent
            if earlier.subject == change.subject
            and change.extent / ALIKE < earlier.extent < ALIKE * change.extent
            and _in_phase(earlier.moment, change.moment)
        ]
        self.recent = [*self.recent[1 - KEPT :], change]
        return alike if len(alike) >= REPEATS else []


def _in_phase(earlier: Moment, later: Moment) -> bool:
    """Whether they are whole days apart within a week, or whole weeks within four.

    A day or a week counts as a cycle only if it holds at least four snapshots. Snapshots without times may be
    hours or days.
    """
    steps = later.number - earlier.number
    if earlier.start is None or later.start is None:
        return steps in (7, 14, 21) or steps in range(24, 7 * 24 + 1, 24)
    apart = later.start - earlier.start
    return any(
        not apart % cycle and 0 < apart // cycle <= min(most, steps // 4)
        for cycle, most in ((DAY, 7), (WEEK, 4))
    )
