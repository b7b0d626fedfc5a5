"""How routes are seen before they are counted: by router or by AS, through all routers or the monitored."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from astray.data.hops import SILENT, escape_all
from astray.data.routes import Routes
from astray.data.selection import Selection
from astray.detect.event import Event
from astray.errors import InputError
from astray.readers.lists import Listed, read_needed_list
from astray.store.baseline import Provenance
from astray.store.folder import Place

if TYPE_CHECKING:
    from astray.readers.ip2as import AsTable

BY = ("router", "as")
IS_BGP = pl.col("kind").is_in(["announce", "withdraw"])


@dataclass(frozen=True)
class View:
    """`--by`, `--ip2as` and `--routers`."""

    by: str = "router"
    routers: tuple[str, ...] = ()
    table: AsTable | None = None

    @classmethod
    def of(cls, by: str | None, ip2as: Place | None, routers: Listed, saved: Provenance | None) -> View:
        """The view that the options ask for. What they leave open follows a saved baseline."""
        listed = tuple(sorted(set(read_needed_list(routers, "--routers"))))
        by = (by or (saved.by if saved else "router")).lower()
        if by not in BY:
            raise InputError(f"--by is {' or '.join(BY)}, not {by}.")
        if by == "as" and ip2as is None:
            raise InputError("Routes are to be read --by as, which needs a prefix table: give --ip2as FILE.")
        table = None
        if ip2as is not None:
            from astray.readers.ip2as import read_ip2as

            table = read_ip2as(ip2as)
        return cls(by, listed or (saved.routers if saved else ()), table)

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.by, self.routers, self.table if self.by == "as" else None)

    def apply(self, batch: Routes) -> Routes:
        """The routes as the detector is to see them."""
        if self.table is not None and self.by == "as":
            batch = self.table.as_paths(batch)
        return _monitored(batch, self._selection) if self.routers else batch

    def name_ases(self, events: list[Event]) -> None:
        """Give each event the AS of each culprit that has one."""
        if self.table is None or self.by == "as":
            return
        culprits = pl.Series([culprit for event in events for culprit in event.culprits], dtype=pl.String)
        ases = dict(zip(culprits, self.table.lookup(culprits), strict=True))
        for event in events:
            event.culprit_as = {name: ases[name] for name in event.culprits if ases[name]} or None

    @cached_property
    def _selection(self) -> Selection:
        return Selection.of(self.routers)


def _monitored(batch: Routes, chosen: Selection) -> Routes:
    """Other routers leave the path. An AS path means nothing in part, so it stays whole or goes."""
    names = batch.paths.names.unique()
    wanted = [name in chosen.ases or chosen.names(name) for name in names]
    kept = escape_all(names.filter(pl.Series(wanted, dtype=pl.Boolean))).append(pl.Series([SILENT])).implode()
    responders = pl.element().str.split("|").list.filter(pl.element().is_in(kept)).list.join("|")
    hops = pl.col("hops").str.split(" ").list.eval(responders).list.filter(pl.element() != "").list.join(" ")
    paths = batch.frame[batch.paths.first_route].select(hops).to_series().gather(batch.paths.of_route)
    seen = pl.when(IS_BGP).then("hops").otherwise(paths)
    return Routes(
        batch.frame.with_columns(hops=pl.when(paths.str.contains("[^* ]")).then(seen).otherwise(pl.lit("")))
    )
