from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray.data.times import TimeColumn
from astray.errors import InputError
from astray.readers.times import parse_time

MOMENT = datetime(2024, 1, 13, 15, 4, tzinfo=UTC)
SPELLINGS = """2024-01-13T15:04:00Z; 2024-01-13 15:04; 2024-01-13t20:34:00+05:30; 2024-01-13 10:04:00 -0500
2024-01-13T16:04+01; 2024/01/13 15:04; 13/01/2024 15:04; 1/13/24 3:04 PM; 13.01.2024, 15:04; 01/13/2024-15:04
13 Jan 2024 15:04 GMT; January 13th, 2024 at 3:04 p.m.; Sat Jan 13 15:04:00 2024; Sat Jan 13 16:04:00 CET 2024
Sat, 13 Jan 2024 15:04:00 +0000; 13/Jan/2024:15:04:00 +0000; 20240113T150400Z; 20240113150400; 202401131504
2024-01-13_15-04-00; 2024-01-13 15:04:00 +0000 UTC; 2024-01-13 15:04:00.000000000; 2024-01-13 17:04 UTC+2
1705158240; 1705158240.0; 1705158240000; 1705158240000000; 1705158240000000000; 1.70515824e9"""


@pytest.mark.parametrize("text", SPELLINGS.replace("\n", "; ").split("; "))
def test_usual_spellings(text):
    assert parse_time(text) == MOMENT


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "2024-02-30",
        "07/32/1998",
        "2024-01-13 25:00",
        "2024-01-13 15:04 IST",
        "15:04",
        "nan",
        "1e99",
    ],
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(InputError, match="not a time"):
        parse_time(text)


def test_a_zone_applies_only_to_times_without_one():
    assert parse_time("2024-01-13 16:04", "Europe/Paris") == MOMENT
    assert parse_time(datetime(2024, 1, 13, 16, 4), "Europe/Paris") == MOMENT
    assert parse_time(MOMENT, "Asia/Tokyo") == parse_time(1705158240, "Asia/Tokyo") == MOMENT
    assert parse_time(date(2024, 1, 13)) == parse_time("20240113") == MOMENT.replace(hour=0, minute=0)
    with pytest.raises(InputError):
        parse_time("2024-03-31 02:30", "Europe/Paris")


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5),
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d %b %Y %I:%M:%S.%f %p %z", "%d/%m/%Y %H:%M:%S,%f%z"]),
)
def test_columns_agree_with_the_standard_library(times, quarters, spelling):
    times = [time.replace(tzinfo=timezone(timedelta(minutes=15 * quarters))) for time in times]
    assert (
        TimeColumn(date_order="dmy").read(pl.Series([t.strftime(spelling) for t in times])).to_list() == times
    )


def test_a_later_piece_settles_day_and_month():
    pieces = [pl.Series(["01/02/2024"]), pl.Series(["13/02/2024"])]
    assert TimeColumn(whole=lambda: pieces).read(pieces[0]).dt.month().item() == 2
    with pytest.raises(InputError, match="--date-order"):
        TimeColumn(whole=lambda: pieces[:1]).read(pieces[0])


def test_a_date_in_the_other_order_is_no_time():
    assert TimeColumn().read(pl.Series(["01/13/2024", "01/14/2024", "15/01/2024"])).null_count() == 1


def test_a_spreadsheet_counts_days_under_the_name_date():
    assert TimeColumn(dated=True).read(pl.Series(["45304.627778"])).item() == MOMENT
