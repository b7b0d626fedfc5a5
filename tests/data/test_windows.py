from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray.data import windows
from astray.data.windows import format_duration, parse_duration
from astray.errors import InputError, LimitError


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("15m", 900),
        ("15 min", 900),
        ("1H", 3600),
        ("1h30m", 5400),
        ("1 day", 86400),
        (".5s", 0.5),
    ],
)
def test_durations_as_people_type_them(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text", ["", "h", "-1h", "0s", "1x", "1h junk", "1M", "2 months", "1y", "9" * 400 + "d"]
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        parse_duration(text)


@given(st.timedeltas(timedelta(microseconds=1), timedelta(days=3650)))
def test_a_formatted_duration_reads_back(duration):
    assert parse_duration(format_duration(duration)) == duration


def test_weeks_start_on_monday_before_1970_too():
    starts = windows.window_starts(np.array([-(10**15), 0, 17 * 10**14]), timedelta(weeks=1))
    assert {(windows.moment(start).weekday(), windows.moment(start).hour) for start in starts} == {(0, 0)}


def test_too_many_windows_name_a_window_that_fits():
    with pytest.raises(LimitError, match="--window 5s"):
        windows.check_count(3 * windows.MOST_WINDOWS, timedelta(seconds=1))


def test_bursts_at_the_start_of_every_window_leave_the_last_one_whole():
    times = (100 * np.arange(10)[:, None] + np.arange(5)).ravel()
    assert windows.partial_ends(times, timedelta(microseconds=100)) == (False, False)
    assert windows.partial_ends(np.arange(30, 950), timedelta(microseconds=100)) == (True, True)


def test_a_burst_does_not_make_strays_of_the_rest():
    times, counts = np.arange(0, 10_000, 100), np.ones(100, int)
    counts[50] = 10**6
    assert windows.stray_limits(times, counts) == (0, 9900)
