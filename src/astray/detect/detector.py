"""The steps of route detection. `scan`, `watch` and the cluster only drive these."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from typing import Any, Protocol, TypeVar, cast

import polars as pl

from astray.data.routes import Routes
from astray.detect.event import Event
from astray.errors import InputError

C = TypeVar("C")
M = TypeVar("M")

DETECTORS = {"evidence": "astray.detect.evidence", "em": "astray.detect.em", "bgp": "astray.detect.bgp"}


class EventBuilder(Protocol):
    """Groups flagged routes into events. A dataclass that `store.codec` can save, of bounded size."""

    def feed(self, model: Any, rows: pl.DataFrame) -> pl.Series:
        """Take flagged routes in order of time, and give the id of each one's event, or null.

        `rows` has the columns of `Routes`, of `score` and of `explain`, and `q_value`. How the rows are cut
        into calls changes nothing. An id counts only once `advance` has returned its event.
        """

    def advance(self, now: datetime | None) -> list[Event]:
        """The events that have opened or closed since the last call, as `status` says. None closes all."""


class Detector(Protocol[C, M]):
    """What each detector's module offers. Counts and models are dataclasses that `store.codec` can save."""

    Counts: type[C]
    Model: type[M]
    Builder: type[EventBuilder]

    def count(self, batch: Routes) -> C:
        """The evidence in a batch, which may be empty and may hold withdrawals and routes with no hops."""

    def merge(self, parts: Sequence[C]) -> C:
        """The counts of all the batches. However the routes were cut or grouped, the model is the same."""

    def forget(self, counts: C, keep: float) -> C:
        """The counts with the past weighed by `keep`, less what has faded, so that they stay bounded."""

    def fit(self, counts: C) -> M:
        """The calibrated model. It does not depend on the level of the error rate."""

    def score(self, model: M, batch: Routes, *, fitted: bool) -> pl.DataFrame:
        """A row for each route: `score` and `p_value`, null if unscored, then any columns of its own.

        `fitted` says that the batch is among the model's counts, and must be left out of them. A route's
        row never depends on the rest of the batch. A detector with its own rate gives `q_value` in place
        of `p_value`, and `flagged` too if it has its own rule.
        Columns whose names start with `_` stay out of `routes.parquet`.
        """

    def explain(self, model: M, batch: Routes, *, fitted: bool) -> pl.DataFrame:
        """The reasons for each of a few routes: `culprits`, `unexpected`, `missing`, `usual` and others."""


def detector(name: str) -> Detector[Any, Any]:
    """The detector with this name."""
    if name not in DETECTORS:
        raise InputError(f'There is no detector "{name}". Choose from: {", ".join(DETECTORS)}.')
    return cast(Detector[Any, Any], import_module(DETECTORS[name]))
