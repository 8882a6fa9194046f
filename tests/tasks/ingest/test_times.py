from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.times.order import DayOrder, settle
from cityrhythm.tasks.ingest.times.parse import TimeReader
from cityrhythm.tasks.ingest.times.zones import NO_OFFSET, NO_TIME, to_local, to_utc

ZONE = "Europe/Berlin"
MOMENTS = st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)).map(lambda time: time.replace(fold=0))


def local(*columns, time_format=None):
    times = TimeReader(ZONE, DayOrder(), time_format).read([pa.array(column, pa.string()) for column in columns])
    return to_local(to_utc(times.written(), times.offset_seconds, ZONE).utc, ZONE).view("M8[us]").tolist()


@pytest.mark.parametrize(
    "cells",
    [
        "2024-01-15T14:05",
        "2024-01-15 14:05:00.000000000",
        "2024/1/15 14:05",
        "1/15/24 2:05 PM",
        "01/15/2024 02:05:00\u202fp.m.",
        "15.01.2024, 14.05 Uhr",
        "15-JAN-24 02.05.00.000 PM",
        "Monday, January 15th, 2024 at 2:05 pm",
        "15JAN2024:14:05:00",
        "2024年1月15日 14:05",
        "20240115T140500",
        "20240115140500",
        "2024-01-15T13:05:00Z",
        "2024-01-15 08:05:00-05",
        "2024-01-15T18:35:00+0530",
        "2024-01-15 13:05:00 UTC",
        "2024-01-15 14:05:00 CET",
        "1705323900",
        "1705323900.0",
        "1705323900000",
        "45306.586805556",
        "2024-01-15|14:05",
        "2024-01-15 00:00:00|1899-12-30 14:05:00",
        "20240115.0|1405",
        "2024-01-15|0.586805556",
        "2024-01-15|08:05:00-05:00",
        "2024-01-14|38:05:00",
        "2024|1|15|14|5",
        "2024-01-15|14|5",
    ],
)
def test_one_moment_in_every_style(cells):
    assert local(*([cell] for cell in cells.split("|"))) == [datetime(2024, 1, 15, 14, 5)]


@pytest.mark.parametrize(
    "cell",
    ["", "soon", "2023-02-29 10:00", "2024-13-01 10:00", "2024-01-15 10:61", "2024-01-15 10:00 PST", "14:05", "7"],
)
def test_what_is_no_time_is_not_guessed(cell):
    assert local([cell, "2024-01-15 10:00"]) == [None, datetime(2024, 1, 15, 10)]


@pytest.mark.parametrize(
    ("cell", "hour"),
    [("6:00-6:59", 6), ("06:00 - 07:00", 6), ("06-07", 6), ("23:00-00:00", 23), ("1-2 PM", 13), ("11 AM to 12 PM", 11)],
)
def test_hour_ranges(cell, hour):
    times = TimeReader(ZONE, DayOrder()).read([pa.array(["2024-01-15"]), pa.array([cell])])
    assert (times.clock[0] // 3_600_000_000, times.minutes[0], times.offset_seconds[0]) == (hour, 60, NO_OFFSET)


def test_ranges_beside_the_date_are_not_offsets():
    cells = [f"2024-01-15 {hour:02}:00-{hour + 1:02}:00" for hour in range(24)]
    assert [time.hour for time in local(cells)] == list(range(24))


def test_clock_times_that_lost_their_zeros():
    assert [f"{time:%H:%M}" for time in local(["2024-01-15"] * 3, ["15", "830", "1400"])] == ["00:15", "08:30", "14:00"]


def test_a_format_is_followed_but_real_dates_still_pass():
    found = local(["24-01-15 14:05", "2024-01-15 14:05:00", "1/15/2024 14:05"], time_format="%y-%m-%d %H:%M")
    assert found == [datetime(2024, 1, 15, 14, 5)] * 2 + [None]


@given(st.lists(MOMENTS, min_size=1), st.sampled_from(["%Y-%m-%d %H:%M:%S.%f", "%d %b %Y %I:%M:%S.%f %p"]))
def test_parsing_undoes_formatting(moments, style):
    times = TimeReader(ZONE, DayOrder()).read([pa.array([moment.strftime(style) for moment in moments])])
    assert times.written().view("M8[us]").tolist() == moments


@given(st.lists(st.text("0123456789-/:. TZ+apm,é", max_size=26), min_size=1), st.integers(1, 5))
def test_any_text_gives_a_time_or_none(cells, n_columns):
    assert len(local(*[cells] * n_columns)) == len(cells)


@pytest.mark.parametrize("zone", [ZONE, "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_zones_agree_with_the_standard_library(zone):
    moments = [datetime(2017, 1, 1) + timedelta(minutes=47 * number) for number in range(11_200)]
    written = np.array(moments, "M8[us]").view(np.int64)
    utc, shift = to_utc(np.append(written, NO_TIME), np.full(len(written) + 1, NO_OFFSET), zone)
    for fold, found in enumerate([utc, utc + shift]):
        aware = [moment.replace(tzinfo=ZoneInfo(zone), fold=fold) for moment in moments]
        assert found.view("M8[us]").tolist() == [*(time.astimezone(UTC).replace(tzinfo=None) for time in aware), None]


def test_the_order_comes_from_the_file_and_then_from_the_others():
    day, month, either = ({"01/02/2024": cast} for cast in ([50, 1, 9], [0, 50, 9], [0, 0, 9]))
    assert settle(day, [month], "a.csv", "trips") == {"01/02/2024": True}
    assert settle(either, [either, month], "a.csv", "trips") == {"01/02/2024": False}
    for own, others in [(either, []), (either, [day, month]), ({"01/02/2024": [9, 9, 9]}, [])]:
        with pytest.raises(StudyError, match=r"a\.csv.*trips\.day_first"):
            settle(own, others, "a.csv", "trips")
