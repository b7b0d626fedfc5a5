"""Single times, as given in an option or found in a record."""

from datetime import date, datetime

import polars as pl

from astray.data.times import TimeColumn
from astray.errors import InputError


def parse_time(given: str | float | date, timezone: str = "UTC", date_order: str | None = None) -> datetime:
    """A time in any spelling that a table may have, as an instant in UTC.

    >>> parse_time("2024-07-01 14:00", "Europe/Paris").isoformat()
    '2024-07-01T12:00:00+00:00'
    """
    text = given.isoformat() if isinstance(given, date) else str(given)
    column = TimeColumn(timezone or "UTC", date_order)
    time: datetime | None = column.read(pl.Series([text]), lambda _: "The time").item()
    if time is None:
        raise InputError(f'"{given}" is not a time. Give one such as 2024-01-31T18:00:00Z.')
    return time
