import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from cityrhythm.models import Trips
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.segments import sweep
from cityrhythm.tasks.segments.stored import component_profiles, load_model
from tests.tasks.segments.studies import CITY, RECORDS, Analysed, riders_among


def test_defaults_give_a_readable_number_of_segments_like_the_true_ones(fitted):
    tried, profiles = fitted["sweep"], fitted["profiles"]
    [chosen] = tried[tried["selected"]].to_dict("records")
    assert 5 <= chosen["n_segments"] == len(profiles) <= 40
    assert chosen["ch"] == tried.loc[tried["readable"], "ch"].max()
    assert profiles["n_riders"].is_monotonic_decreasing
    assert profiles["n_riders"].min() >= chosen["min_size"]
    assert profiles["name"].is_unique
    assert fitted.summary["heldout_log_likelihood"] > fitted.summary["heldout_log_likelihood_pooled"] + 1
    truth = CITY.riders.set_index("rider")["segment"]
    assert adjusted_rand_score(truth[fitted.riders.index], fitted.riders["segment"]) > 0.4


def test_profiles_agree_with_the_trips(fitted):
    trips = RECORDS.join(fitted.riders["segment"], on="rider")
    trips = trips.assign(days=np.where(trips["start"].dt.day_of_week < 5, "weekday", "weekend"))
    groups, profiles = trips.groupby("segment"), fitted["profiles"].set_index("segment")
    assert profiles["n_riders"].tolist() == groups["rider"].nunique().tolist()
    assert profiles["n_trips"].tolist() == groups.size().tolist()
    np.testing.assert_allclose(profiles["weekday_share"], groups["days"].agg(lambda days: (days == "weekday").mean()))
    for end, places in fitted["places"].groupby("end"):
        shares = groups[end].value_counts(normalize=True)[list(zip(places["segment"], places["station"], strict=True))]
        np.testing.assert_allclose(places["share"], shares)
        overall = trips[end].value_counts(normalize=True)[places["station"]]
        np.testing.assert_allclose(places["lift"], shares.to_numpy() / overall)
    hours = fitted["hours"].set_index(["segment", "days", "hour"])["share"]
    cells = trips.assign(hour=trips["start"].dt.hour).groupby("segment")[["days", "hour"]].value_counts(normalize=True)
    np.testing.assert_allclose(hours, cells.reindex(hours.index, fill_value=0))
    stations = fitted.stored.read_table("stations.parquet").set_index("station")
    main = pd.crosstab(trips["origin"], trips["segment"]).idxmax(axis=1)
    assert stations["main_segment"].to_dict() == main.to_dict()


def test_the_breakdown_counts_riders_by_fare(fitted):
    breakdown = fitted["breakdown"]
    fares = CITY.riders.set_index("rider")["fare"].astype(str)
    expected = fitted.riders.join(fares).groupby(["segment", "fare"]).size()
    shown = breakdown[~breakdown["value"].str.contains("other")].set_index(["segment", "value"])["n_riders"]
    assert len(shown)
    assert breakdown["value"].str.startswith("student").any()
    assert shown.tolist() == expected[shown.index].tolist()
    assert breakdown["n_riders"].min() >= 10
    assert breakdown["n_riders"].sum() == len(fitted.riders)


def test_the_stored_model_gives_the_same_segments(fitted):
    start = RECORDS["start"].dt
    time = start.hour + 24 * (start.day_of_week >= 5)
    trips = Trips.from_arrays(RECORDS["rider"], RECORDS["origin"], RECORDS["destination"], time)
    assert (load_model(fitted.folder).predict(trips) + 1).tolist() == fitted.riders["segment"].tolist()
    assert component_profiles(fitted.folder)["segments"].index.tolist() == fitted["profiles"]["segment"].tolist()


def test_rider_ids_are_only_in_the_private_folder(fitted):
    public = [name for name in fitted.folder.files() if not name.startswith("private/")]
    readers = {
        "parquet": lambda name: fitted.folder.read_table(name).to_csv(),
        "npz": lambda name: str([array.tolist() for array in fitted.folder.read_arrays(name).values()]),
        "json": lambda name: str(fitted.folder.read_json(name)),
    }
    assert len(public) > 8
    assert not [name for name in public if "card-" in readers[name.rpartition(".")[2]](name)]


def test_one_seed_gives_one_result(run, fitted):
    again = Analysed(run)
    pd.testing.assert_frame_equal(again.riders, fitted.riders)
    pd.testing.assert_frame_equal(again["view"], fitted["view"])


def test_a_fit_on_a_sample_assigns_everyone(run):
    found = Analysed(run, max_riders=200, min_trips=20, min_size=[30, 40])
    assert found.summary["n_fitted"] == 200
    assert set(found.riders.index) == set(RECORDS["rider"])
    assert found["profiles"]["n_riders"].min() >= found.summary["min_size"]


def test_a_segment_that_falls_short_outside_the_sample_is_disbanded(run, monkeypatch):
    monkeypatch.setattr(sweep, "in_sample", lambda *_: 10)
    found = Analysed(run, max_riders=200, min_size=40, repeats=1)
    sizes = found.riders["segment"].value_counts().sort_index()
    assert sizes.min() >= 40
    assert found["profiles"]["n_riders"].tolist() == sizes.tolist()
    assert found["sweep"]["n_segments"].item() > len(sizes)
    assert found.summary["choice"].endswith(f"which leaves {len(sizes)}.")


def test_riders_of_one_trip_are_fitted_on_when_there_are_few_others(run):
    found = Analysed(run, RECORDS[:600].assign(rider=np.arange(600).astype(str)))
    assert (found.summary["min_trips"], found.summary["n_fitted"]) == (1, 600)
    assert found.summary["n_segments"] > 1


def test_every_combination_is_tried_and_traced(run):
    settings = {"places": ["communities", "stations"], "hops": [1, 2], "min_similarity": [0.3, 0.6], "alpha": [0.01, 1]}
    found = Analysed(run, riders_among(100), min_size=[10, 0.2], repeats=2, sweeps=3, **settings)
    tried = found["sweep"].groupby(["places", "hops", "alpha"], dropna=False)["min_size"].agg(list)
    assert tried.tolist() == [[10, 20]] * 6  # No POIs, so the similarity changes nothing; nor do hops on stations.
    assert len(found["tables_by_sweep"]) == 6 * 2 * 3
    assert found["tables_by_sweep"]["selected"].sum() == 3


def test_without_a_graph_stations_are_the_words(run):
    found = Analysed(run, riders_among(60), stations=CITY.stations.assign(latitude=np.nan, longitude=np.nan))
    assert (found.summary["places"], found.summary["n_places"]) == ("stations", 36)


def test_a_minimum_above_the_number_of_riders(run):
    with pytest.raises(StudyError, match="segments of 45 riders, and there are 30 in all"):
        Analysed(run, riders_among(30), min_size=45)
    found = Analysed(run, riders_among(30), min_size=[10, 45])
    assert found["sweep"]["min_size"].tolist() == [10]
    assert any("Only the smaller sizes" in warning for warning in found.stored.warnings)


def test_too_few_riders_leave_the_analysis_out(run):
    assert Analysed(run, riders_among(1)).stored.left_out == "a segment needs 10 riders, and the data has 1"
    assert "lower segments.min_trips" in Analysed(run, riders_among(30), min_trips=5000).stored.left_out


@pytest.mark.parametrize("n_trips", [1, 30])
def test_identical_riders_are_one_segment(run, n_trips):
    found = Analysed(run, pd.concat(RECORDS[:n_trips].assign(rider=str(number)) for number in range(40)))
    assert found["profiles"]["n_riders"].tolist() == [40]
    assert (found.summary["ch"], found.summary["poor_fit_share"]) == (None, 0)
