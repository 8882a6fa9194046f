import pandas as pd
import pytest

from tests.tasks.segments.studies import CITY, RECORDS, Analysed, riders_among


def test_unchanged_riders_keep_their_segments(run, fitted):
    updated = Analysed(run, parent=fitted)
    pd.testing.assert_frame_equal(updated.riders, fitted.riders)
    pd.testing.assert_frame_equal(updated["profiles"], fitted["profiles"])
    drift = updated.summary["drift"]
    assert not any(value for key, value in drift.items() if key != "advice")


def test_new_trips_and_riders_join_the_stored_segments(run):
    early = riders_among(450)
    first = Analysed(run, early[early["start"] < early["start"].quantile(0.85)])
    updated = Analysed(run, parent=first)
    drift = updated.summary["drift"]
    assert set(updated.riders.index) == set(RECORDS["rider"])
    assert updated["profiles"]["name"].tolist() == first["profiles"]["name"].tolist()
    assert drift["new_riders"] == len(updated.riders) - len(first.riders)
    moved = (updated.riders["segment"][first.riders.index] != first.riders["segment"]).mean()
    assert drift["moved_share"] == pytest.approx(moved)
    assert moved < 0.1
    assert not drift["refit_due"]
    assert Analysed(run, parent=updated).summary["drift"] == drift | {"new_riders": 0, "moved_share": 0}


def test_changed_hours_call_for_a_refit(run, fitted):
    later = RECORDS.assign(start=RECORDS["start"] + pd.Timedelta(hours=3))
    drift = Analysed(run, later, fitted).summary["drift"]
    assert drift["refit_due"]
    assert "other places or hours" in drift["advice"]
    assert "cityrhythm run" in drift["advice"]


def test_a_new_station_counts_as_its_neighbours(run, fitted):
    busiest = RECORDS["origin"].mode()[0]
    stations = CITY.stations.astype({"station": "str"}).replace({"station": {busiest: "new"}})
    updated = Analysed(run, RECORDS.replace(busiest, "new"), fitted, stations)
    drift = updated.summary["drift"]
    share = (RECORDS[["origin", "destination"]] == busiest).mean(axis=None)
    assert drift["new_station_share"] == pytest.approx(share, abs=1e-6)
    assert drift["moved_share"] < 0.02
    assert drift["poor_fit_rise"] < 0.01
    assert "new" in updated["places"]["station"].tolist()


def test_a_segment_that_dwindles_keeps_its_number_and_leaves_the_public_tables(run, fitted):
    gone = fitted.riders.index[fitted.riders["segment"] == 2][3:]
    updated = Analysed(run, RECORDS[~RECORDS["rider"].isin(gone)], fitted)
    pd.testing.assert_series_equal(updated.riders["segment"], fitted.riders["segment"].drop(gone))
    for table in ("profiles", "places", "hours", "breakdown", "view"):
        assert set(updated[table]["segment"]) == set(fitted["profiles"]["segment"]) - {2}
    assert any("not profiled" in warning for warning in updated.stored.warnings)
