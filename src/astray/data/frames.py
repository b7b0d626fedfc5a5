"""Columns from pandas, NumPy or plain lists as Polars series, without pyarrow, and copies of frames."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from astray.data.hops import SILENT, format_hop
from astray.data.labels import as_labels
from astray.errors import InputError


def as_series(values: Any) -> pl.Series:
    """A column of single values. Times and numbers keep their type; anything else becomes text."""
    if isinstance(values, pl.Series):
        return values
    if getattr(getattr(values, "dtype", None), "tz", None):
        instants = (values.dt if hasattr(values, "dt") else values).tz_convert(None)
        return as_series(instants).dt.replace_time_zone("UTC")
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "Mbiuf":
        array = np.asarray(values)
        return pl.Series(
            array.astype("datetime64[us]") if array.dtype.kind == "M" else array, nan_to_null=True
        )
    return as_labels([item.isoformat() if isinstance(item, date) else item for item in _items(values)])


def hop_strings(routes: Any) -> pl.Series:
    """A `hops` string for each route, given as such a string or as a sequence of hops."""
    if isinstance(routes, pl.Series):
        return routes if routes.dtype != pl.Object else hop_strings(routes.to_list())
    if isinstance(routes, str) or not isinstance(routes, Iterable):
        raise InputError('Routes come as a list, each a list of hops or a string: [["a", "b"], "a c"].')
    return pl.Series([_route(route) for route in _items(routes)], dtype=pl.String)


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy that owns its text. Rows picked from a frame otherwise keep all of that frame's text alive."""
    return pl.read_ipc(frame.write_ipc(None).getvalue())


def _items(values: Any) -> list[Any]:
    """The values, with None for whatever pandas counts as missing."""
    if hasattr(values, "isna"):
        return [None if gap else item for item, gap in zip(values.tolist(), values.isna(), strict=True)]
    return list(values)


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _route(route: Any) -> str | None:
    if not _is_many(route):
        return route if route is None or isinstance(route, str) else _hop(route)
    return " ".join(map(_hop, sorted(route, key=str) if isinstance(route, set | frozenset) else route))


def _hop(hop: Any) -> str:
    labels = (_label(value) for value in (hop if _is_many(hop) else [hop]))
    return format_hop(label for label in labels if label not in ("", SILENT))


def _label(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value)
