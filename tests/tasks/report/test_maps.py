import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from cityrhythm.tasks.report.layouts import lay_out
from cityrhythm.tasks.report.maps import Atlas


def atlas_of(longitudes, latitudes):
    names = list("ABCDEF"[: len(longitudes)])
    return Atlas(pd.DataFrame({"name": names, "longitude": longitudes, "latitude": latitudes}, names), pd.DataFrame())


def dots(atlas, weights=(1, 1, 1, 1)):
    return {dot.name: dot for dot in atlas.bubbles(pd.Series(weights, list("ABCD")))}


@pytest.mark.parametrize(("west", "east"), [(10.0, 10.02), (179.99, -179.99)])
def test_a_square_is_drawn_square_with_north_up_and_true_to_its_scale_bar(west, east):
    atlas = atlas_of([west, east, west, east], [60.0, 60.0, 60.01, 60.01])
    a, b, c, _ = dots(atlas).values()
    assert b.x - a.x == pytest.approx(a.y - c.y, abs=2)
    length, label = atlas.scale_bar
    assert label == "200 m"
    assert (b.x - a.x) / length * 200 == pytest.approx(1112, rel=0.02)


def test_a_station_at_null_island_or_without_coordinates_is_left_off():
    atlas = atlas_of([10, 10.02, 10, 10.02, 0, None], [60, 60, 60.01, 60.01, 0, None])
    assert atlas.n_unplaced == 2
    assert dots(atlas) == dots(atlas_of([10, 10.02, 10, 10.02], [60, 60, 60.01, 60.01]))


def test_area_follows_weight_and_small_dots_are_drawn_last():
    drawn = dots(atlas_of([10, 10.02, 10, 10.02], [60, 60, 60.01, 60.01]), [1, 4, 0, np.nan])
    assert list(drawn) == ["B", "A"]
    assert drawn["B"].radius == 2 * drawn["A"].radius


@pytest.mark.parametrize("position", [5.0, None])
def test_stations_in_one_spot_or_none_have_no_map(position):
    assert not atlas_of([position] * 3, [position] * 3)


@pytest.mark.parametrize("side", [6, 40])
def test_a_layout_recovers_the_shape_of_a_grid(side):
    grid = np.arange(side * side).reshape(side, side)
    starts, ends = (np.append(grid[part], grid[:, part]) for part in (slice(-1), slice(1, None)))
    points = lay_out(pd.DataFrame({"from_station": starts, "to_station": ends})).sort_index()
    assert np.corrcoef(pdist(points), pdist(np.argwhere(grid >= 0)))[0, 1] > 0.95


def test_a_layout_keeps_separate_networks_apart():
    points = lay_out(pd.DataFrame({"from_station": list("ABXY"), "to_station": list("BCYZ")}))
    assert pdist(points).min() > 0.1 * pdist(points).max()
