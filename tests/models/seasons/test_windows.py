from datetime import date

import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.seasons.profiles import name_profile
from cityrhythm.models.seasons.windows import compare_windows, month_windows, range_windows, season_windows

YEAR = pd.date_range("2023-01-01", "2023-12-31")


@pytest.mark.parametrize(("southern", "name"), [(False, "winter 2023–24"), (True, "summer 2023–24")])
def test_a_season_crosses_the_new_year(southern, name):
    dates = pd.date_range("2023-01-01", "2024-12-31")
    days = dates[{window.name: window.days for window in season_windows(dates, southern, by_year=True)}[name]]
    assert (days[0].date(), days[-1].date(), len(days)) == (date(2023, 12, 1), date(2024, 2, 29), 91)


def test_months_and_ranges():
    assert [(window.name, len(window.days)) for window in month_windows(YEAR, True)][1] == ("February 2023", 28)
    ranges = [("term", date(2023, 1, 2), date(2023, 1, 8)), ("term", date(2023, 12, 30), date(2024, 2, 1))]
    assert [window.days.tolist() for window in range_windows(YEAR, ranges)] == [[1, 2, 3, 4, 5, 6, 7, 363, 364]]


def test_windows_are_compared_on_as_many_whole_weeks_at_the_same_locations():
    counts = np.ones((365, 24, 5), np.float32)
    counts[:, 1:7] = counts[YEAR.day_of_week == 6] = np.nan  # Nights and Sundays are never reported.
    counts[:120, :, 0] = np.nan
    counts[YEAR.month.isin([9, 10, 11])] *= 0
    comparison = compare_windows(counts, season_windows(YEAR, False, by_year=False))
    assert comparison.reasons == {"autumn": "every count is zero"}
    assert comparison.locations.tolist() == [1, 2, 3, 4]
    for days in comparison.days.values():
        assert np.bincount(YEAR.day_of_week[days]).tolist() == [12] * 7


@pytest.mark.parametrize(
    ("days", "hours", "name"),
    [
        (range(5), [7, 8], "weekday 07–09"),
        (range(5), [7, 8, 17], "weekday 07–09 and 17–18"),
        ([5, 6], [23, 0, 1], "weekend 23–02"),
        ([6], [11, 12], "Sunday 11–13"),
        (range(7), [14, *range(9, 20)], "daily 09–20, peak at 14"),
    ],
)
def test_a_profile_is_named_for_its_days_and_hours(days, hours, name):
    week = np.full((7, 24), 0.01)
    week[np.ix_(days, hours)] = 1
    week[days, hours[0]] = 1.2
    assert name_profile(week) == name
