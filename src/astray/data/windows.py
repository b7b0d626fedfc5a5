"""Durations as people write them, and how time is cut into windows. Times are microseconds since 1970."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from astray.arrays import Ints
from astray.errors import InputError, LimitError

MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MOST_WINDOWS = 1_000_000
LONGEST_WINDOW = timedelta(days=36_500)

_UNITS = {
    "w": timedelta(weeks=1),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
    "us": MICROSECOND,
}
_SPELLINGS = {
    "w": "wk week weeks",
    "d": "day days",
    "h": "hr hrs hour hours",
    "m": "min mins minute minutes",
    "s": "sec secs second seconds",
    "ms": "millisecond milliseconds",
    "us": "µs microsecond microseconds",
}
_UNIT_OF = {word: _UNITS[unit] for unit, words in _SPELLINGS.items() for word in [unit, *words.split()]}
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+) *"
_TERM = re.compile(_AMOUNT + r"([a-zµ]+) *")
_FIRST_MONDAY = timedelta(days=4) // MICROSECOND
_UNCOVERED_SHARE = 0.1
_STRAY_SHARE = 0.05
_STRAY_GAP = 2


def parse_duration(given: str | timedelta | float) -> timedelta:
    """A positive duration, from text such as `15m`, `1h30m` or `2 days`. A bare number is seconds.

    >>> parse_duration("1h 30min") == parse_duration("1.5h") == timedelta(minutes=90)
    True
    """
    try:
        duration = given if isinstance(given, timedelta) else _parse(str(given).strip())
    except OverflowError:
        duration = timedelta.max
    if not timedelta(0) < duration <= LONGEST_WINDOW:
        raise InputError(f'The duration "{given}" must be more than zero and at most 100 years.')
    return duration


def _parse(text: str) -> timedelta:
    if re.search(r"(?i:mo|months?|y|yr|years?)$|M$", text) and not text.lower().endswith("day"):
        raise InputError(f'"{text}": months and years vary in length. Give days, such as 30d (minutes: 30m).')
    terms = text.lower() + "s" * bool(re.fullmatch(_AMOUNT, text))
    found = _TERM.findall(terms)
    if not found or _TERM.sub("", terms) or any(unit not in _UNIT_OF for _, unit in found):
        raise InputError(f'"{text}" is not a duration. Give one such as 30s, 15m, 1h, 1d or 1w.')
    return sum((float(amount) * _UNIT_OF[unit] for amount, unit in found), timedelta(0))


def format_duration(duration: timedelta) -> str:
    """A duration in the short form that `parse_duration` reads.

    >>> [format_duration(timedelta(minutes=minutes)) for minutes in (15, 90, 10080, 43200)]
    ['15m', '1h30m', '1w', '30d']
    """
    text = ""
    for name, unit in _UNITS.items():
        if duration >= unit and not (name == "w" and duration % unit):
            count, duration = divmod(duration, unit)
            text += f"{count}{name}"
    return text or "0s"


ROUND_DURATIONS = tuple(
    map(
        parse_duration,
        "1ms 10ms 100ms 1s 5s 10s 30s 1m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 1w 2w 4w 13w 52w 520w".split(),  # noqa: SIM905
    )
)


def round_up(duration: timedelta) -> timedelta:
    """The shortest round duration that is at least as long, or else the longest.

    >>> format_duration(round_up(timedelta(minutes=41)))
    '1h'
    """
    return next((length for length in ROUND_DURATIONS if length >= duration), ROUND_DURATIONS[-1])


def check_count(count: int, window: timedelta) -> None:
    """Refuse a timeline of more than `MOST_WINDOWS` windows."""
    if count > MOST_WINDOWS:
        longer = format_duration(round_up(window * (count / MOST_WINDOWS)))
        raise LimitError(
            f"A window of {format_duration(window)} gives {count:,} snapshots, past the limit of "
            f"{MOST_WINDOWS:,}. Pass --window {longer} or longer."
        )


def window_starts(times: Ints, window: timedelta) -> Ints:
    """The start of each time's window. Windows are counted from 1970 in UTC, and weeks start on Monday."""
    origin = 0 if window % _UNITS["w"] else _FIRST_MONDAY
    return times - (times - origin) % (window // MICROSECOND)


def moment(microseconds: int) -> datetime:
    """The time so long after 1970, in UTC."""
    return EPOCH + int(microseconds) * MICROSECOND


def window_name(start: datetime) -> str:
    """A time in ISO 8601 UTC.

    >>> window_name(moment(0))
    '1970-01-01T00:00:00Z'
    """
    return start.astimezone(UTC).isoformat().replace("+00:00", "Z")


def partial_ends(times: Ints, window: timedelta) -> tuple[bool, bool]:
    """Whether these sorted times begin later in the first window, and stop sooner in the last, than is usual.

    >>> partial_ends(np.arange(5, 40), timedelta(microseconds=10))
    (True, False)
    """
    starts = window_starts(times, window)
    offsets, breaks = times - starts, np.flatnonzero(np.diff(starts))
    if not len(breaks):
        return False, False
    slack = _UNCOVERED_SHARE * (window // MICROSECOND)
    # Sparse data leaves the edges of any window bare, so the ends are held against nearly all the others.
    late, early = np.quantile(offsets[breaks + 1], 0.75), np.quantile(offsets[breaks], 0.25)
    return bool(offsets[0] > late + slack), bool(offsets[-1] < early - slack)


def stray_limits(times: Ints, counts: Ints) -> tuple[int, int]:
    """The first and last of these sorted, distinct times that are not strays. `counts` are their records.

    Strays are few, and lie beyond a gap of more than twice the span of the bulk.

    >>> stray_limits(np.array([0, *range(1000, 1030)]), np.ones(31, int))
    (1000, 1029)
    """
    if len(times) < 5:
        return int(times[0]), int(times[-1])
    spare_times, spare = max(1, int(_STRAY_SHARE * len(times))), max(1, _STRAY_SHARE * counts.sum())
    low = min(spare_times, int(np.searchsorted(np.cumsum(counts), spare, "right")))
    high = len(times) - 1 - min(spare_times, int(np.searchsorted(np.cumsum(counts[::-1]), spare, "right")))
    gaps = np.flatnonzero(np.diff(times) > _STRAY_GAP * (times[high] - times[low]))
    first, last = gaps[gaps < low].max(initial=-1) + 1, gaps[gaps >= high].min(initial=len(times) - 1)
    return int(times[first]), int(times[last])
