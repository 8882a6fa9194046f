import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics.pairwise import haversine_distances

from cityrhythm.models.graphs import StationGraph, count_nearby, nearest_links, proximity_graph


def scattered(n, seed, latitude=60.0, longitude=179.98):
    """Far north and across the date line, where flat distances would be wrong."""
    rng = np.random.default_rng(seed)
    east = (longitude + rng.random(n) * 0.04 + 180) % 360 - 180
    return pd.DataFrame({"latitude": latitude + rng.random(n) * 0.02, "longitude": east})


@pytest.mark.parametrize("hops", [1, 2, 4])
def test_proximity_is_hop_distance_up_to_the_limit(hops):
    links = StationGraph.from_links(*np.random.default_rng(hops).integers(400, size=(2, 500)))
    distance = shortest_path(links.adjacency, unweighted=True)
    assert (proximity_graph(links, hops).adjacency.toarray() == ((distance > 0) & (distance <= hops))).all()


def test_a_path_may_pass_through_stations_that_are_not_kept():
    line = StationGraph.from_links(list("abcd"), list("bcde"))
    graph = proximity_graph(line, 2, stations=["a", "c", "z"])
    assert graph.links().to_numpy().tolist() == [["a", "c", 1]]
    assert list(graph.stations) == ["a", "c"]


def test_a_hub_that_would_join_everything_is_refused():
    star = StationGraph.from_links(np.zeros(4000, int), np.arange(1, 4001))
    with pytest.raises(ValueError, match="5,000,000 pairs"):
        proximity_graph(star, 2)


def test_nearest_stations_are_nearest_on_the_ground():
    places = scattered(60, seed=0)
    nearest = haversine_distances(np.radians(places)).argsort(axis=1)[:, 1:5]
    expected = StationGraph.from_links(np.repeat(np.arange(60), 4), nearest.ravel())
    assert nearest_links(places.index, places.latitude, places.longitude).links().equals(expected.links())


def test_stations_on_one_spot_are_linked_and_those_on_none_are_left_out():
    graph = nearest_links(list("abc"), [1, np.nan, 1], [2, 2, 2])
    assert graph.links().to_numpy().tolist() == [["a", "c", 1]]


def test_points_count_for_every_station_within_the_radius():
    stations, points = scattered(20, seed=1), scattered(500, seed=2)
    category = np.random.default_rng(3).choice(["bar", "school"], 500)
    near = haversine_distances(np.radians(stations), np.radians(points)) * 6_371_009 <= 400
    counts = count_nearby(stations, points, category, 400)
    assert counts.to_numpy().tolist() == (near @ pd.get_dummies(category).to_numpy(int)).tolist()
