"""A batch of routes: a table with one row for each, and the paths they take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from astray.data.hops import canonical_hops, escape_all, format_hop
from astray.data.paths import Paths
from astray.errors import InputError

KIND = pl.Enum(["trace", "announce", "withdraw", "set"])
TIME = pl.Datetime("us", "UTC")
DEFAULT_SOURCE = "local"

SCHEMA = pl.Schema(
    {
        "file": pl.String(),
        "record": pl.Int64(),  # The line or record of the file, from 1.
        "time": TIME,
        "source": pl.String(),
        "target": pl.String(),
        "hops": pl.String(),  # Canonical; empty, never null, for a route without hops.
        "kind": KIND,
        "family": pl.Int8(),  # 4 or 6.
        "protocol": pl.String(),  # icmp, udp or tcp.
        "address": pl.String(),  # The address that the target resolved to.
        "rtt": pl.Float32(),  # Milliseconds to the last hop that answered.
        "reached": pl.Boolean(),
        "rib": pl.Boolean(),  # True for an entry of a BGP table dump.
        "path_id": pl.UInt32(),  # BGP ADD-PATH.
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class Routes:
    """Routes held in memory. `frame` has the columns of `SCHEMA`; what is not known is null."""

    frame: pl.DataFrame

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any] | pl.DataFrame, **constants: Any) -> Routes:
        """Routes from columns that are already canonical. `constants` fill the columns that are absent."""
        if not isinstance(columns, pl.DataFrame):
            columns = pl.DataFrame(dict(columns), schema={name: SCHEMA[name] for name in columns})
        defaults = {"source": DEFAULT_SOURCE, "kind": "trace"} | constants
        absent = {name: pl.lit(defaults.get(name)) for name in SCHEMA if name not in columns}
        if "record" in absent:
            absent["record"] = pl.int_range(1, pl.len() + 1)
        return cls(columns.with_columns(**absent).select(SCHEMA.names()).cast(SCHEMA))

    @classmethod
    def from_frame(cls, frame: Any) -> Routes:
        """Routes from a Polars or pandas frame with a `hops` column, and any other columns of `SCHEMA`."""
        if "hops" not in frame.columns:
            raise InputError("The frame has no `hops` column.")
        frame = frame.select(name for name in SCHEMA if name in frame.columns)
        return cls.from_columns(frame.with_columns(canonical_hops(frame["hops"])))

    @classmethod
    def from_hops(cls, routes: Iterable[Any], **columns: Any) -> Routes:
        """Routes from sequences of hops. A hop is a label, None if silent, or a collection of responders.

        >>> Routes.from_hops([["a", None, ("c", "b")]]).frame["hops"].to_list()
        ['a * b|c']
        """
        hops = [" ".join(format_hop(_responders(hop)) for hop in route) for route in routes]
        return cls.from_frame(pl.DataFrame({"hops": hops, **columns}))

    @classmethod
    def from_matrix(cls, matrix: Any, labels: Iterable[Any] | None = None) -> Routes:
        """Unordered sets from the rows of a 0/1 matrix, its columns named by `labels` or by number."""
        rows = sp.csr_array(matrix)
        names = pl.Series([str(label) for label in (range(rows.shape[1]) if labels is None else labels)])
        members = pl.DataFrame(
            {"row": np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))}
        ).with_columns(hops=escape_all(names).gather(rows.indices))
        sets = members.group_by("row").agg(pl.col("hops").str.join(" "))
        hops = pl.repeat("", rows.shape[0], eager=True).scatter(sets["row"], sets["hops"])
        return cls.from_columns({"hops": hops}, kind="set")

    @classmethod
    def concat(cls, batches: Iterable[Routes]) -> Routes:
        """The batches one after another."""
        return cls(pl.concat([SCHEMA.to_frame(), *(batch.frame for batch in batches)]))

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, rows: Any) -> Routes:
        """The routes at a slice or an array of places."""
        return Routes(self.frame[rows])

    def filter(self, condition: Any) -> Routes:
        """The routes for which a Polars expression or a mask is true."""
        return Routes(self.frame.filter(condition))

    @cached_property
    def paths(self) -> Paths:
        """The distinct paths, split into routers."""
        scopes = self.frame.select(pl.when(pl.col("kind") == "trace").then("source")).to_series()
        return Paths.of(self.frame["hops"], scopes)

    @property
    def labels(self) -> pl.Series:
        """The routers, in the order of the columns of `matrix`."""
        return self.paths.labels

    @property
    def matrix(self) -> sp.csr_array[np.float64]:
        """The sparse 0/1 matrix of routes by routers."""
        return self.paths.incidence[self.paths.of_route]

    def __repr__(self) -> str:
        return f"Routes({len(self):,} routes)"


def _responders(hop: Any) -> list[str]:
    if isinstance(hop, list | tuple | set | frozenset):
        return [str(label) for label in hop]
    return [] if hop is None else [str(hop)]
