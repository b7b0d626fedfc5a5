"""The first step of a scan: routes are seen through the view, split from their baseline and put by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from astray.data.routes import Routes
from astray.errors import InputError
from astray.readers.ledger import Ledger
from astray.readers.routes import Part, account
from astray.workflows.scratch import Kept, Scratch
from astray.workflows.view import IS_BGP, View

MIXED = "The input mixes BGP with traceroutes or sets. Give each kind its own run."
MOST_TRACES = 150_000
MOST_UPDATES = 1_000_000
"""The routes in a batch. Scoring a trace takes several times the memory that an AS path does."""


@dataclass(frozen=True)
class Batch:
    """Routes that have been put by."""

    kept: Kept
    bgp: bool
    past: bool
    """Whether they come before `--baseline-until`."""
    ledger: Ledger
    """Their number and span of time."""


@dataclass(frozen=True)
class Intake:
    view: View
    scratch: Scratch
    until: datetime | None = None

    def take(self, batches: Iterable[Routes]) -> Iterator[Batch]:
        """Put these batches by, none of them too large."""
        for whole in batches:
            most = MOST_UPDATES if len(whole) > MOST_TRACES and is_bgp(whole) else MOST_TRACES
            for at in range(0, len(whole), most):
                batch = self.view.apply(whole if len(whole) <= most else whole[at : at + most])
                for past, routes in self._split(batch):
                    if len(routes):
                        ledger = Ledger()
                        account(routes, ledger)
                        yield Batch(self.scratch.keep(routes), is_bgp(routes), past, ledger)

    def read(self, part: Part) -> tuple[list[Batch], Ledger]:
        """Read a part and put it by."""
        ledger = Ledger(part.options.skip_bad)
        return list(self.take(part.batches(ledger))), ledger

    def _split(self, batch: Routes) -> list[tuple[bool, Routes]]:
        if self.until is None:
            return [(False, batch)]
        if batch.frame["time"].has_nulls():
            file, record = batch.frame.filter(pl.col("time").is_null()).select("file", "record").row(0)
            raise InputError(
                f"{file or 'The input'}, record {record}: --baseline-until needs a time on each route."
            )
        past = batch.frame["time"] < self.until
        return [(True, batch.filter(past)), (False, batch.filter(~past))]


def is_bgp(batch: Routes) -> bool:
    """Whether these are BGP routes. A mix is refused."""
    some, every = batch.frame.select(some=IS_BGP.any(), every=IS_BGP.all()).row(0)
    if some and not every:
        raise InputError(MIXED)
    return bool(some)
