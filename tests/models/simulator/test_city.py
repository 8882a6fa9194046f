import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

from cityrhythm.models.simulator import city as city_module
from cityrhythm.models.simulator import simulate_city
from cityrhythm.models.trips import Trips


@pytest.fixture(scope="module")
def city():
    return simulate_city()


@pytest.fixture(scope="module")
def records(city):
    return city.records().assign(date=lambda trips: trips["start"].dt.normalize())


def test_one_seed_gives_one_city():
    first, again, other = (simulate_city(50, 10, 30, seed=seed).records() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_bags_and_chunks_hold_the_same_trips_as_the_records(monkeypatch):
    monkeypatch.setattr(city_module, "RIDER_DAYS_PER_CHUNK", 1000)
    city = simulate_city(100, 12, 40)
    records, bags, chunks = city.records(), city.trips(), list(city.record_chunks())
    expected = Trips.from_arrays(records["rider"], records["origin"], records["destination"], records["start"].dt.hour)
    expected = expected.recode(bags.stations, bags.times)

    assert bags.riders.tolist() == expected.riders.tolist() == city.riders["rider"].tolist()
    for field in ("offsets", "origin", "destination", "time", "count"):
        np.testing.assert_array_equal(getattr(bags, field), getattr(expected, field))
    assert len(chunks) == 4
    assert pd.concat(chunks, ignore_index=True).astype(str).equals(records.astype(str))


@pytest.mark.parametrize("n_stations", [6, 7, 13, 98, 2302])
def test_the_network_is_connected_and_names_are_distinct(n_stations):
    city = simulate_city(5, n_stations, 3)
    assert connected_components(city.adjacency.to_numpy())[0] == 1
    assert city.stations["name"].nunique() == len(city.poi) == n_stations
    assert city.trips().trips_per_rider.min() >= 1


def test_riders_make_the_trips_asked_for_and_never_two_at_once(records):
    assert len(records) / 2000 == pytest.approx(134, rel=0.05)
    assert (records["end"] > records["start"]).all()
    assert not (records["start"] <= records.groupby("rider")["end"].shift()).any()


def test_riders_of_a_segment_have_homes_of_their_own_in_one_district(city):
    riders = city.riders[city.riders["segment"] == 0]
    districts = city.stations["district"].to_numpy()[riders["home"].cat.codes]
    assert riders["home"].value_counts(normalize=True).max() < 0.5
    assert np.mean(districts == city.segments["home_district"][0]) > 0.85
    assert not simulate_city(5, 98, n_segments=23).segments.duplicated(["kind", "home_district", "work_district"]).any()


def test_holidays_outliers_and_gaps_show_in_the_trips(city, records):
    days = city.days.set_index("date").assign(trips=records.groupby("date").size())
    usual = days.query("day_of_week < 5")["trips"].median()
    assert (days.query("holiday or surge < 1")["trips"] < 0.65 * usual).all()
    assert (days.query("surge > 1")["trips"] > 1.4 * usual).all()
    assert len(city.gaps) == 2
    for gap in city.gaps.itertuples():
        there = records[(records["origin"] == gap.station) | (records["destination"] == gap.station)]
        assert len(there) > 0
        assert not there["date"].between(gap.first_day, gap.last_day).any()


def test_the_noisy_season_varies_most(city, records):
    ordinary = city.days.query("day_of_week < 4 and surge == 1").set_index("date")["season"]
    counts = pd.crosstab(records["date"], [records["origin"], records["start"].dt.hour]).loc[ordinary.index]
    dispersion = counts.groupby(ordinary).var().sum(axis=1) / counts.groupby(ordinary).mean().sum(axis=1)
    assert dispersion["winter"] > 1.5 * dispersion.drop("winter").max()


@pytest.mark.parametrize("settings", [{"n_stations": 5}, {"n_riders": 0}, {"noisy_season": "monsoon"}])
def test_impossible_cities_are_refused(settings):
    with pytest.raises(ValueError, match=r"at least|above 0|one of"):
        simulate_city(**settings)
