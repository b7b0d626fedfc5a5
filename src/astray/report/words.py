"""Users' text, counts and spans of time, as people read them."""

import re
from datetime import datetime

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text on one line, its control characters spelt out.

    >>> print(printable("a\\x1b[31m"))
    a\\x1b[31m
    """
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def clipped(text: str, most: int = 120) -> str:
    """The printable text, less its middle if it is longer than `most`: names often differ only at an end.

    >>> clipped("core-router-17", 9)
    'core…r-17'
    """
    text = printable(text if len(text) <= 2 * most else text[:most] + text[-most:])
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def counted(number: int, noun: str) -> str:
    """A number of things.

    >>> counted(1, "route"), counted(1200, "route")
    ('1 route', '1,200 routes')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def is_time(text: str) -> bool:
    """Whether an event's start or end is a time in UTC, and not a snapshot's name."""
    try:
        return text.endswith("Z") and text[10:11] == "T" and bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def span(start: str | None, end: str | None) -> str:
    """From one time or snapshot to another, less what the end repeats.

    >>> span("2008-02-24T18:47:57Z", "2008-02-24T21:00:49Z"), span("day1", "day2")
    ('2008-02-24 18:47–21:00', 'day1 to day2')
    """
    start, end = start or "", end or start or ""
    if is_time(start) and is_time(end):
        start, end = (time[:16].replace("T", " ") for time in (start, end))
        if start != end and start[:10] == end[:10]:
            return f"{start}–{end[11:]}"
    return clipped(start) if start == end else f"{clipped(start)} to {clipped(end)}"


def lasting(start: str | None, end: str | None) -> str:
    """The time between the two in its two largest units; nothing if they are equal, or are not times.

    >>> lasting("2008-02-24T18:47:57Z", "2008-02-24T21:00:49Z")
    '2 h 12 min'
    """
    if not (start and end and is_time(start) and is_time(end)):
        return ""
    length = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    seconds = length.seconds
    amounts = {"d": length.days, "h": seconds // 3600, "min": seconds // 60 % 60, "s": seconds % 60}
    parts = [f"{amount:,} {unit}" if amount else "" for unit, amount in amounts.items()]
    first = next((place for place, part in enumerate(parts) if part), 0)
    return " ".join(parts[first : first + 2]).strip() if length.days >= 0 else ""
