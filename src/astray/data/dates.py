"""Dates and clock times written as text, in the usual spellings, to instants in UTC."""

import re
from datetime import date
from functools import lru_cache

import polars as pl

TIME = pl.Datetime("us", "UTC")
DAY_OR_MONTH_FIRST = r"(?:^|\s)(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(?:\d{4}|\d\d)(?:\D|$)"

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = re.compile(
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?"
)
_FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(?<=\d)(?:st|nd|rd|th)\b")
_DATE = re.compile(r"[a-z0-9 ,./-]{5,40}")
# Names that stand for several zones (CST, IST, BST) are left out, and so refused.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"msk": 3, "jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_COMPACT = r"^(\d{4})-?(\d\d)-?(\d\d)[t_ -]?(\d\d)[-.]?(\d\d)(?:[-.]?(\d\d))?(\.\d+)?(z|[+-]\d{4})?$"
_CLOCK = (
    r"(?:^|[t_ :,-])(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})?(?<fraction>[.,][0-9]+)?)?"
    rf"(?: ?(?<half>[ap])\.?m\.?)?(?: ?(?<zone>{'|'.join(_ZONE_HOURS)}))?"
    r"(?: ?(?<sign>[+-])(?<hours>[01]?[0-9]):?(?<minutes>[0-5][0-9])?(?: utc|\[[\w/+-]+\])?)?(?: |$)"
)
_FIXED_FORMATS = {r"T.*Z$": "%Y-%m-%dT%H:%M:%S%.fZ", r" [\d:.]+\+00:00$": "%Y-%m-%d %H:%M:%S%.f+00:00"}


def parse_dates(texts: pl.Series, timezone: str, day_first: bool) -> pl.Series:
    """Each text as an instant, or null where it is none. `timezone` is for those that name no zone.

    >>> parse_dates(pl.Series(["2 Jan 2024 1:30 PM +01:00", "soon"]), "UTC", False).dt.hour().to_list()
    [12, None]
    """
    for sign, spelling in _FIXED_FORMATS.items():
        if texts.head(1).str.contains(sign).any() and texts.str.contains(r"^\d{4}-").all():
            times = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            if not times.has_nulls():
                return times.dt.replace_time_zone("UTC")
    text = texts.str.to_lowercase().str.replace_all(r"\s{2,}|[^\S ]", " ")
    text = text.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7$8")
    days = text.str.replace(_CLOCK, " ")
    known = days.drop_nulls().unique()
    dates = pl.Series([_date(day, day_first) for day in known], dtype=pl.Date)
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    parts = parts.with_columns(date=days.replace_strict(known, dates, default=None, return_dtype=pl.Date))
    local = pl.col("date").cast(pl.Datetime("us")) + _time_of_day()
    stated = (local - _offset()).dt.replace_time_zone("UTC")
    return parts.select(pl.coalesce(stated, in_utc(local, timezone)).alias(texts.name)).to_series()


def in_utc(local: pl.Expr, timezone: str) -> pl.Expr:
    """Wall-clock times as instants: the first where an hour repeats, null where one is skipped."""
    zoned = local.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    return zoned.dt.convert_time_zone("UTC")


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64).fill_null(0)


def _time_of_day() -> pl.Expr:
    hour, minute, second, half = _number("hour"), _number("minute"), _number("second"), pl.col("half")
    sound = (hour < pl.when(half.is_null()).then(24).otherwise(13)) & (minute < 60) & (second <= 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int64))
    fraction = pl.col("fraction").str.slice(1, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    return (
        pl.when(sound).then((hour * 3600 + minute * 60 + second) * 10**6 + fraction).cast(pl.Duration("us"))
    )


def _offset() -> pl.Expr:
    stated = pl.col("sign").replace_strict({"+": 1, "-": -1}, default=None, return_dtype=pl.Int64)
    named = pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int64)
    minutes = pl.coalesce(stated * (_number("hours") * 60 + _number("minutes")), named * 60)
    return (minutes * 60 * 10**6).cast(pl.Duration("us"))


@lru_cache(maxsize=1 << 16)
def _date(text: str, day_first: bool) -> date | None:
    text = _FILLER.sub(" ", text).strip(" ,")
    if not _DATE.fullmatch(text):
        return None
    parts = re.findall("[a-z]+|[0-9]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    if re.fullmatch(r"\d{4}[-/]\d\d|[a-z]+[ -]\d{4}", text):
        parts.insert(2 if parts[0].isdigit() else 1, "1")
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif parts[1].isalpha() or (day_first and parts[0].isdigit()):
        day, month, year = parts
    else:
        month, day, year = parts
    try:
        number = _MONTHS.index(month[:3]) + 1 if _MONTH.fullmatch(month) else int(month)
        century = {4: 0, 2: 1900 if int(year) >= 69 else 2000}[len(year)]
        return date(century + int(year), number, int(day))
    except (ValueError, KeyError, OverflowError):
        return None
