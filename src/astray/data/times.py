"""A column of times, of any type or spelling, to instants in UTC."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from astray.data.cells import coded
from astray.data.dates import DAY_OR_MONTH_FIRST, TIME, in_utc, parse_dates
from astray.errors import InputError

EARLIEST, LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
# Seconds from 1970 to 1973: a column of smaller numbers counts steps, not time.
SMALLEST_EPOCH = 1e8
_SPREADSHEET_DAYS, _DAYS_TO_1970 = (20_000, 70_000), 25_569
_DIGIT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:(?:[01]\d|2[0-3])[0-5]\d(?:\d\d)?)?$"


@dataclass
class TimeColumn:
    """Reads one column, a piece at a time. What its first piece shows holds for the rest.

    >>> TimeColumn().read(pl.Series(["01/02/2024", "13/02/2024"])).dt.month().to_list()
    [2, 2]
    """

    timezone: str = "UTC"
    date_order: str | None = None
    whole: Callable[[], Iterable[pl.Series]] = tuple
    """The whole column afresh, to look ahead for a date that settles the order of day and month."""
    dated: bool = False
    """Whether the column's name says that it holds dates, so that 45294.5 is a spreadsheet's days."""
    kind: str | None = None
    """`dates`, `epochs`, `days`, or `steps`: small numbers, each unit of which is held as a second."""

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"date_order is dmy or mdy, not {self.date_order}.")
        try:
            pl.Series(dtype=TIME).dt.convert_time_zone(self.timezone)
        except pl.exceptions.PolarsError:
            raise InputError(
                f'The time zone "{self.timezone}" is not known. Give one such as Europe/Paris.'
            ) from None

    def read(
        self, values: pl.Series, place: Callable[[int], str] = lambda row: f"Row {row + 1}"
    ) -> pl.Series:
        """The instants, null where a value is none. `place` names a row, for a message."""
        if values.null_count() == len(values):
            return pl.Series(values.name, dtype=TIME).extend_constant(None, len(values))
        if isinstance(values.dtype, pl.Datetime | pl.Date):
            self.kind = self.kind or "dates"
            return _bounded(self._zoned(values))
        codes, given = coded(values)
        texts = given.cast(pl.String).str.strip_chars()
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        self.kind = self.kind or _kind(texts, numbers, self.dated)
        if self.kind == "days":
            seconds = ((numbers - _DAYS_TO_1970) * 86_400).round()
            times = self._zoned(_bounded(_of_numbers(texts, seconds, "steps")).dt.replace_time_zone(None))
        else:
            times = _of_numbers(texts, numbers, self.kind)
        rest = (times.is_null() & texts.is_not_null()).arg_true()
        if len(rest) and self.kind != "steps":
            written = texts.gather(rest)
            day_first = self._day_first(written, lambda row: place(int((codes == rest[row]).argmax())))
            times = times.scatter(rest, parse_dates(written, self.timezone, day_first))
        return _bounded(times).gather(codes).alias(values.name)

    def _zoned(self, values: pl.Series) -> pl.Series:
        if getattr(values.dtype, "time_zone", None):
            return values.dt.convert_time_zone("UTC").cast(TIME)
        return pl.select(in_utc(pl.lit(values).cast(pl.Datetime("us")), self.timezone)).to_series()

    def _day_first(self, texts: pl.Series, place: Callable[[int], str]) -> bool:
        if self.date_order is None:
            self.date_order = _order_shown(texts)
        if self.date_order is None and (doubtful := _doubtful(texts)).any():
            shown = (_order_shown(piece.unique().cast(pl.String)) for piece in self.whole())
            self.date_order = next(filter(None, shown), None)
            if self.date_order is None:
                row = doubtful.arg_true()[0]
                raise InputError(
                    f'{place(row)}: "{texts[row]}" could have the day or the month first, and no other date '
                    "settles it. Pass --date-order dmy or --date-order mdy."
                )
        return self.date_order == "dmy"


def time_cells(frame: pl.DataFrame) -> pl.Series:
    """A frame's `time`, joined to its `date` where it holds only the time of day."""
    times = frame["time"]
    if "date" in frame and times.head(100).cast(pl.String).str.contains(r"^\d\d?:\d\d").any():
        return frame["date"].cast(pl.String) + " " + times.cast(pl.String)
    return times


def _kind(texts: pl.Series, numbers: pl.Series, dated: bool) -> str:
    known = texts.drop_nulls()
    if 2 * numbers.count() < len(known) or known.str.contains(_DIGIT_DATE).sum() > 0.9 * len(known):
        return "dates"
    if dated and numbers.is_between(*_SPREADSHEET_DAYS).all():
        return "days"
    return "steps" if 2 * (numbers.abs() < SMALLEST_EPOCH).sum() > numbers.count() else "epochs"


def _of_numbers(texts: pl.Series, numbers: pl.Series, kind: str) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, as each number's size tells."""
    number, whole = pl.lit(numbers), pl.lit(texts).cast(pl.Int64, strict=False)
    size = number.abs()
    microseconds = (
        pl.when(size < 1e11)
        .then((number * 1e6).round().cast(pl.Int64, strict=False))
        .when(size < 1e14)
        .then((number * 1e3).round().cast(pl.Int64, strict=False))
        .when(size < 1e17)
        .then(number.cast(pl.Int64, strict=False))
        .otherwise(pl.coalesce(whole // 1000, (number / 1e3).cast(pl.Int64, strict=False)))
    )
    if kind == "dates":  # Among dates, a number is an epoch only if it can be nothing else.
        microseconds = pl.when((size >= SMALLEST_EPOCH) & ~pl.lit(texts).str.contains(_DIGIT_DATE)).then(
            microseconds
        )
    return pl.select(microseconds.cast(TIME)).to_series()


def _bounded(times: pl.Series) -> pl.Series:
    sound = times.is_between(EARLIEST, LATEST)
    return times if sound.all() else pl.select(pl.when(sound).then(times)).to_series()


def _leading_numbers(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    first, second = texts.str.extract_groups(DAY_OR_MONTH_FIRST).struct.unnest().cast(pl.Int8, strict=False)
    return first, second


def _order_shown(texts: pl.Series) -> str | None:
    first, second = _leading_numbers(texts)
    days_first = (first.is_between(13, 31) & (second <= 12)).sum()
    months_first = (second.is_between(13, 31) & (first <= 12)).sum()
    return "dmy" if days_first > months_first else "mdy" if months_first else None


def _doubtful(texts: pl.Series) -> pl.Series:
    first, second = _leading_numbers(texts)
    return first.is_between(1, 12) & second.is_between(1, 12) & (first != second)
