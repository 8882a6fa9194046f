import numpy as np
import pandas as pd
import pytest

from cityrhythm.models.graphs.proximity import on_sphere
from cityrhythm.tasks.network.stored import load_graphs
from tests.tasks.network.studies import Graphs, study_in


def scatter(n_stations, seed=0):
    degrees = np.random.default_rng(seed).uniform(0, 0.004 * np.sqrt(n_stations), (n_stations, 2))
    return pd.DataFrame(degrees + np.array([50, 8]), [f"s{n}" for n in range(n_stations)], ["latitude", "longitude"])


def rides(places, n_trips=3000):
    origin, destination = np.random.default_rng(0).integers(len(places), size=(2, n_trips))
    points = on_sphere(places["latitude"], places["longitude"])
    seconds = 60 + np.linalg.norm(points[origin] - points[destination], axis=1) / 3
    return pd.DataFrame({"origin": places.index[origin], "destination": places.index[destination], "seconds": seconds})


def moved(places, station="s7"):
    return places.assign(latitude=places["latitude"] + 0.1 * (places.index == station))


def test_coordinates_alone_tell_two_towns_apart(run, tmp_path):
    places = scatter(40)
    places.iloc[20:, 0] += 1
    places.loc["nowhere"] = np.nan
    graphs = Graphs(run, study_in(tmp_path), places)
    communities = graphs.stations["proximity_community"][places.index]
    assert not set(communities[:20]) & set(communities[20:])
    assert (communities == 0).tolist() == [False] * 40 + [True]
    assert 'for want of coordinates: "nowhere"' in graphs.warnings


@pytest.mark.parametrize("stations", ["A", "ABC", scatter(1)])
def test_no_source_gives_no_graph_and_no_warning(run, tmp_path, stations):
    graphs = Graphs(run, study_in(tmp_path), stations)
    assert graphs.summary == {"proximity": None, "function": None, "n_words": 0}
    assert load_graphs(graphs.stored) == (None, None)
    assert not graphs.warnings


def test_a_dense_graph_is_reported_only_if_an_analysis_rests_on_it(run, tmp_path):
    assert "too dense" in Graphs(run, study_in(tmp_path), scatter(6)).warnings
    assert not Graphs(run, study_in(tmp_path), scatter(6), n_riders=0).warnings


def test_a_thin_graph_is_reported(run, tmp_path):
    sections = 'network.edges = { file = "edges.csv", from_station = "a", to_station = "b" }'
    study = study_in(tmp_path, sections, edges="a,b\nA,B\nC,D\nE,F\nG,H\n")
    assert "too thin to divide well" in Graphs(run, study, "ABCDEFGH").warnings


def test_wrong_coordinates_are_named_and_kept_out_of_the_graph(run, tmp_path):
    places = scatter(40)
    graphs = Graphs(run, study_in(tmp_path), moved(places), trips=rides(places))
    [warning] = graphs.stored.warnings
    assert 'station "s7" lie at least' in warning
    assert graphs.stations.query("proximity_community == 0").index.tolist() == ["s7"]


def test_a_remote_station_whose_trips_take_long_is_left_alone(run, tmp_path):
    places = moved(scatter(40))
    assert not Graphs(run, study_in(tmp_path), places, trips=rides(places)).warnings


def test_without_end_times_a_far_station_is_only_named(run, tmp_path):
    places = scatter(40)
    graphs = Graphs(run, study_in(tmp_path), moved(places), trips=rides(places).assign(seconds=np.nan), n_riders=0)
    assert 'station "s7"' in graphs.warnings
    assert graphs.summary["proximity"]["n_unknown"] == 0


def test_thousands_of_stations_give_sparse_graphs(run, tmp_path):
    places = scatter(3000)
    kinds = np.arange(len(places)) % 4
    counts = np.random.default_rng(0).poisson(1 + 30 * np.eye(4)[kinds])
    poi = pd.DataFrame(counts, places.index, list("abcd")).to_csv(index_label="id")
    study = study_in(tmp_path, 'poi = { file = "poi.csv", station = "id", counts = ["a", "b", "c", "d"] }', poi=poi)
    graphs = Graphs(run, study, places, trips=rides(places, 50_000))
    assert not graphs.warnings
    assert max(graphs.summary[name]["density"] for name in ("proximity", "function")) < 0.04
    assert pd.Series(kinds, places.index).groupby(graphs.stations["function_community"]).nunique().eq(1).all()
