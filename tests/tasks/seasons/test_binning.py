from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.ingest.canonical import read_facts
from cityrhythm.tasks.seasons import binning
from cityrhythm.tasks.seasons.binning import bin_traffic, choose_bin, survey
from cityrhythm.tasks.seasons.place import calendar_of, hemisphere_of
from tests.tasks.seasons.studies import canonical, count_rows

ZONE = "Europe/Berlin"


def ones(first, last, minutes, zone=ZONE, measure="count"):
    times = pd.date_range(first, last, freq=f"{minutes}min", tz=zone, inclusive="left")
    return count_rows(pd.DataFrame({"A": 1}, times), minutes, measure)


def binned(data, bin_minutes=60, measure=None):
    return bin_traffic(data, read_facts(data), survey(data, measure), bin_minutes)[0]


@pytest.mark.parametrize("table", ["events", "counts"])
def test_clock_change_days_keep_their_local_hours(run, table):
    rows = ones("2024-03-31", "2024-10-28", 15, measure="departures")
    rows["value"] += 100 * (rows["start"].dt.hour == 8)
    data = canonical(run, ZONE, **{table: rows})
    hours = binned(data)[..., 0]
    expected = np.tile(np.where(np.arange(24) == 8, 404.0, 4), (len(hours), 1))
    expected[0, 2] = np.nan  # The hour that was skipped. The one that came twice is averaged.
    np.testing.assert_array_equal(hours, expected)
    assert binned(data, 1440)[[0, 1, -1], 0, 0].tolist() == [492, 496, 500]


def test_bins_follow_a_zone_that_is_off_the_hour(run):
    rows = ones("2024-01-01", "2024-01-03", 15, "Asia/Kathmandu", "departures")
    data = canonical(run, "Asia/Kathmandu", events=rows[rows["start"].dt.hour == 9])
    assert binned(data, 30)[0, :, 0].tolist() == [2 * (18 <= half < 20) for half in range(48)]


def test_a_bin_with_a_hole_is_missing_but_closed_nights_are_no_hole(run):
    rows = ones("2024-01-01", "2024-01-22", 60)
    rows = rows[(rows["start"].dt.hour >= 5) & (rows["start"] != pd.Timestamp("2024-01-02 12:00", tz=ZONE))]
    np.testing.assert_array_equal(binned(canonical(run, ZONE, counts=rows), 1440)[:3, 0, 0], [19, np.nan, 19])


def test_measures_and_sources_stand_side_by_side(run):
    events = pd.concat([ones("2024-01-01", "2024-01-02", 15, measure=name) for name in ("departures", "arrivals")])
    data = canonical(run, ZONE, events=events, counts=ones("2024-01-02", "2024-01-03", 60))
    assert survey(data, None).locations == [("A", "count"), ("A", "departures")]
    np.testing.assert_array_equal(binned(data, 1440, "both")[:, 0], [[96, np.nan, 96], [np.nan, 24, np.nan]])
    with pytest.raises(StudyError, match="no arrivals"):
        survey(canonical(run, ZONE, events=events[events["measure"] == "departures"]), "arrivals")


def test_the_bin_fits_the_counts():
    assert [choose_bin(Counter({minutes: 1}), None) for minutes in (5, 45, 120, 1440)] == [60, 90, 120, 1440]
    with pytest.raises(StudyError, match="Choose from 60, 120"):
        choose_bin(Counter({60: 1}), 15)


def test_too_many_cells_are_refused_with_a_bin_that_fits(run, monkeypatch):
    monkeypatch.setattr(binning, "MAX_CELLS", 12)
    with pytest.raises(StudyError, match="bin_minutes to 120"):
        binned(canonical(run, ZONE, counts=ones("2024-01-01", "2024-01-02", 60)))


def test_the_place_gives_holidays_weekends_and_a_hemisphere():
    dates = pd.date_range("2024-06-23", periods=3)
    assert list(calendar_of(dates, "ca-qc").holidays) == [1]
    assert calendar_of(dates, "EG").weekend_days == (4, 5)
    with pytest.raises(StudyError, match="ISO code"):
        calendar_of(dates, "Mexiko")
    zones = ["America/Lima", "Australia/Canberra", "Europe/Dublin", "US/Eastern", "UTC"]
    assert [hemisphere_of(pd.Series([np.nan]), zone) for zone in zones] == ["south"] * 2 + ["north"] * 3
    assert hemisphere_of(pd.Series([-1.0]), "Europe/Berlin") == "south"
