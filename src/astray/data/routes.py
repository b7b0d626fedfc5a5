"""A batch of routes: a table with one row for each, and the paths they take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import scipy

from astray.data.binary import binary_rows, member_names, set_strings
from astray.data.cells import LINE, find_roles
from astray.data.dates import TIME as TIME
from astray.data.frames import as_series, hop_strings
from astray.data.paths import Paths
from astray.data.route_columns import KINDS, SYNONYMS, RouteColumns
from astray.data.times import TimeColumn
from astray.errors import InputError

KIND = pl.Enum(KINDS)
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
    def from_frame(cls, frame: Any, *, timezone: str = "UTC", date_order: str | None = None) -> Routes:
        """Routes from a Polars or pandas frame, or a mapping of columns, by the rules of a route table.

        `hops` holds strings or lists. `timezone` is for times that name no zone.

        >>> Routes.from_frame({"Path": ["a b *"], "time": [1_700_000_000]}).frame["target"].to_list()
        ['b']
        """
        if isinstance(frame, pl.LazyFrame):
            frame = frame.collect()
        if not (isinstance(frame, Mapping) or hasattr(frame, "columns")):
            raise InputError(f"Routes need a data frame with a `hops` column, not {type(frame).__name__}.")
        names = list(frame if isinstance(frame, Mapping) else frame.columns)
        roles = find_roles(map(str, names), SYNONYMS)
        if "hops" not in roles:
            raise InputError(
                "The frame has no `hops` column. For a table of 0 and 1, use Routes.from_matrix."
            )
        hops = hop_strings(frame[names[roles.pop("hops")]])
        others = {role: _column(role, frame[names[place]], len(hops)) for role, place in roles.items()}
        given = pl.DataFrame({"hops": hops, **others}).with_row_index(LINE, 1)
        tidier = RouteColumns(TimeColumn(timezone, date_order))
        tidy = tidier.tidy(given, _refuse_row, lambda row: f"Row {row + 1}")
        if "source" in tidy:
            tidy = tidy.with_columns(pl.col("source").fill_null(DEFAULT_SOURCE))
        if isinstance(frame, pl.DataFrame):  # Where a batch's own frame comes back, so does its origin.
            tidy = tidy.with_columns(frame[n] for n in ("file", "record") if frame.schema.get(n) == SCHEMA[n])
        return cls.from_columns(tidy)

    @classmethod
    def from_hops(
        cls, routes: Iterable[Any], *, timezone: str = "UTC", date_order: str | None = None, **columns: Any
    ) -> Routes:
        """Routes from sequences of hops. A hop is a label, None if silent, or a collection of responders.

        Keywords such as `time`, `source` and `target` give a value for each route, or one for all.

        >>> Routes.from_hops([["a", None, ("c", "b")]], source="paris").frame["hops"].to_list()
        ['a * b|c']
        """
        if unknown := [name for name in columns if not find_roles([name], SYNONYMS).keys() - {"hops"}]:
            raise InputError(
                f'Routes have no column "{unknown[0]}". They have: {", ".join(SCHEMA.names()[2:])}.'
            )
        given = {"hops": hop_strings(routes), "kind": "trace"} | columns
        return cls.from_frame(given, timezone=timezone, date_order=date_order)

    @classmethod
    def from_matrix(cls, matrix: Any, labels: Iterable[Any] | None = None) -> Routes:
        """Unordered sets from the rows of a 0/1 matrix (SciPy, NumPy or a data frame).

        Members are named by `labels`, by the frame's columns, or by their number from 0.

        >>> Routes.from_matrix([[0, 1, 1], [1, 0, 0]], ["a", "b", "c"]).frame["hops"].to_list()
        ['b c', 'a']
        """
        rows = binary_rows(matrix)
        names = member_names(getattr(matrix, "columns", None) if labels is None else labels, rows.shape[1])
        return cls.from_columns({"hops": set_strings(rows, names)}, kind="set")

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
    def matrix(self) -> scipy.sparse.csr_array[np.float64]:
        """The sparse 0/1 matrix of routes by routers."""
        return self.paths.incidence[self.paths.of_route]

    def __repr__(self) -> str:
        return f"Routes({len(self):,} routes)"


def _column(role: str, values: Any, count: int) -> pl.Series:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return as_series([values]).new_from_index(0, count)
    if len(series := as_series(values)) != count:
        raise InputError(f"There are {count:,} routes but {len(series):,} values of `{role}`. Give one each.")
    return series


def _refuse_row(row: int, cause: str, count: int) -> None:
    raise InputError(f"Row {row}: {cause}.")
