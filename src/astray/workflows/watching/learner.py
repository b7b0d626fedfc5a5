"""A model that keeps learning. When it is refitted depends on the routes alone, never on how they arrive."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from astray.data.routes import Routes
from astray.detect.detector import Detector
from astray.store import codec
from astray.workflows.census import Pile

WARM_UP_ROUTES = 1000
WARM_UP_BGP = timedelta(hours=1)
HALF_LIFE = timedelta(days=7)
# The past also fades by half with every so many routes, which bounds the memory. BGP's past is who owns each
# prefix, which a busy hour must not wipe out; the size of the routing table bounds that.
HALF_LIFE_ROUTES = 500_000
REFIT_AFTER = timedelta(hours=12)
# A fit takes time in proportion to the model, so one of more routes than this waits twice as long.
LARGE_MODEL = 200_000
FEWEST_TO_REFIT = 100
MOST_TO_REFIT = {False: HALF_LIFE_ROUTES, True: 4_000_000}


@dataclass
class Learnt:
    """The learner's saved state."""

    counts: bytes | None = None
    pending: bytes | None = None
    weight: float = 0
    """The routes behind the model, after forgetting."""
    waiting: int = 0
    """The routes since it was fitted."""
    since: datetime | None = None


class Learner:
    """Counts the routes as they pass, and now and then takes them into the model."""

    def __init__(
        self,
        detector: Detector[Any, Any],
        bgp: bool,
        warm_up: int | timedelta | None,
        half_life: timedelta,
        state: Learnt,
    ) -> None:
        self._detector, self._bgp, self._half_life, self._state = detector, bgp, half_life, state
        self._warm_up = warm_up or (WARM_UP_BGP if bgp else WARM_UP_ROUTES)
        self._counts = state.counts and codec.decode(state.counts, detector.Counts)
        self._pending = Pile(detector.merge)
        if state.pending:
            self._pending.add(codec.decode(state.pending, detector.Counts))
        self.model = None if self._counts is None else detector.fit(self._counts)
        """None during the warm-up."""

    def room(self, times: pl.Series) -> int:
        """How many of the routes at these ordered times come before the next fit."""
        state = self._state
        since = state.since = state.since or (times[0] if not state.waiting else None)
        if self.model is not None:
            large = state.weight > LARGE_MODEL and not self._bgp
            most = min(MOST_TO_REFIT[self._bgp], max(FEWEST_TO_REFIT, int(state.weight / 2)))
            fewest, period = FEWEST_TO_REFIT, REFIT_AFTER * (2 if large else 1)
        elif isinstance(self._warm_up, timedelta) and since:
            most, fewest, period = MOST_TO_REFIT[True] * 10, 1, self._warm_up
        else:
            return max(
                0, (self._warm_up if isinstance(self._warm_up, int) else WARM_UP_ROUTES) - state.waiting
            )
        timely = int((times < since + period).sum()) if since else len(times)
        return max(0, min(most - state.waiting, max(timely, fewest - state.waiting)))

    def observe(self, batch: Routes) -> None:
        """Count routes that have been judged."""
        self._pending.add(self._detector.count(batch))
        self._state.waiting += len(batch)

    def refit(self, now: datetime | None) -> None:
        """Take the waiting routes into the model, and let the older ones fade."""
        state, counts = self._state, self._pending.total()
        halvings = (now - state.since) / self._half_life if now and state.since else 0.0
        if not (self._bgp and now):
            halvings += state.waiting / HALF_LIFE_ROUTES
        keep = 0.5**halvings
        if self._counts is not None:
            counts = self._detector.merge([self._detector.forget(self._counts, keep), counts])
        self._counts, self.model = counts, None
        self.model = self._detector.fit(counts)
        self._state = Learnt(weight=state.weight * keep + state.waiting, since=now)

    def state(self) -> Learnt:
        """All that is needed to go on from here."""
        state, pending = self._state, self._pending.total()
        if pending is not None:
            self._pending.add(pending)
            state.pending = codec.encode(pending)
        if self._counts is not None and state.counts is None:
            state.counts = codec.encode(self._counts)
        return state
