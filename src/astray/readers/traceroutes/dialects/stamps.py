"""When a trace was made: a date on a line above it, or in its file's name."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_CLOCK = r"\d\d?:\d\d:\d\d(?:\.\d+)?(?: [AP]M)?"
_YEAR = r"(?:19|20)\d\d"
_ZONE = r"(?:[A-Za-z]{1,5}|[+-]\d\d(?::?\d\d)?)"
STAMP = (
    rf"(?:\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?{_ZONE})?"
    rf"|[A-Z][a-z][a-z],? (?:{_MONTH} +\d\d?|\d\d? {_MONTH}) "
    rf"(?:{_CLOCK}(?: {_ZONE})? {_YEAR}|{_YEAR},? {_CLOCK}(?: {_ZONE})?))"
)
"""A time in ISO 8601, or as `date` prints it in English."""

_ISO = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(0[1-9]|1[0-2])\2([0-3]\d)"
    r"(?:[T_ .-]{0,2}(?!\d+(?:\.\d+){3})([01]\d|2[0-3])[-:_.h]?([0-5]\d)"
    r"(?:[-:_.m]?([0-5]\d)(?:[.,](\d{1,9}))?)?"
    r"(?: ?(Z|UTC|GMT|\+[01]\d(?::?[0-5]\d)?|-[01]\d:?(?:00|30|45)))?|T([01]\d|2[0-3]))?(?!\d)",
    re.ASCII,
)
_SPOKEN_CLOCK = re.compile(
    r"(\d+):(\d+):(\d+)(?:\.\d+)?(?: ([AP])M)?(?: (UTC|GMT|[+-]\d\d(?::?\d\d)?))?", re.I
)


def iso_time(text: str, zone: str) -> float | None:
    """The first ISO date in a text, with any time after it, in seconds. File names replace or drop colons.

    >>> [iso_time(name, "UTC") for name in ("t_1970-01-02T00:01:30.txt", "19700102-000130", "run12")]
    [86490.0, 86490.0, None]
    """
    for found in _ISO.finditer(text):
        year, _, month, day, hour, minute, second, fraction, offset, hour_alone = found.groups()
        fields = [int(field or 0) for field in (year, month, day, hour or hour_alone, minute, second)]
        if (seconds := _seconds(fields, offset, zone)) is not None:
            return seconds + float(f"0.{fraction or 0}")
    return None


def stamp_time(stamp: str, zone: str) -> float | None:
    """The seconds of a `STAMP`. Abbreviations of zones are ambiguous, so all but UTC's stand for `zone`.

    >>> stamp_time("Fri Jan  2 01:00:00 PM UTC 1970", "Asia/Tokyo")
    133200.0
    """
    clock = _SPOKEN_CLOCK.search(stamp)
    if stamp[0].isdigit() or not clock:
        return iso_time(stamp, zone)
    day, year = map(int, re.findall(r"\d+", stamp.replace(clock[0], " "))[:2])
    month = next(number for number, name in enumerate(_MONTHS, 1) if name in stamp[3:])
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "P") if clock[4] else int(clock[1])
    return _seconds([year, month, day, hour, int(clock[2]), int(clock[3])], clock[5], zone)


def _seconds(fields: list[int], offset: str | None, zone: str) -> float | None:
    year, month, day, hour, minute, second = fields
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=_zone(offset, zone)).timestamp()
    except ValueError:
        return None


def _zone(offset: str | None, zone: str) -> tzinfo:
    if not offset:
        return UTC if zone == "UTC" else ZoneInfo(zone)
    if offset.isalpha():
        return UTC
    shift = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:].lstrip(":") or 0))
    return timezone(-shift if offset[0] == "-" else shift)
