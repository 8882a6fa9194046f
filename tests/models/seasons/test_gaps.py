import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.seasons.days import Calendar
from cityrhythm.models.seasons.gaps import EVERYWHERE, Gap, mask_gaps
from cityrhythm.models.simulator import simulate_counts

CALENDAR = Calendar(pd.date_range("2024-03-01", periods=180), {50: "A holiday"})


def cube(**settings):
    return simulate_counts(180 * 24, 12, 4, **settings).counts.reshape(180, 24, 12)


@pytest.mark.parametrize("settings", [{"volume": 0.05}, {"volume": 2}, {"peakedness": {"summer": 2, "spring": 0.7}}])
def test_quiet_nights_and_closed_holidays_stay(settings):
    counts = cube(**settings)
    counts[50] = 0
    assert mask_gaps(counts, CALENDAR) == []
    assert not np.isnan(counts).any()


def test_each_kind_of_gap_is_masked_and_listed():
    counts = cube(volume=300)
    counts[10:20, :, 1], counts[:100, :, 2], counts[110:140], counts[60:63, :, 3] = 0, 0, 0, np.nan
    declared = Gap(4, 24, 72, "declared")
    assert set(mask_gaps(counts, CALENDAR, [declared])) == {
        declared,
        Gap(1, 10 * 24, 20 * 24, "zeros"),
        Gap(2, 0, 100 * 24, "zeros"),
        Gap(EVERYWHERE, 110 * 24, 140 * 24, "no data"),
        Gap(3, 60 * 24, 63 * 24, "missing"),
    }
    assert np.isnan(counts).sum() == 24 * (2 + 10 + 100 + 30 * 12 + 3)


def test_a_sensor_that_fails_for_an_afternoon_is_masked():
    counts = cube(volume=300)
    counts[80, 11:20, 5] = 0
    assert mask_gaps(counts, CALENDAR) == [Gap(5, 80 * 24 + 11, 80 * 24 + 20, "zeros")]
