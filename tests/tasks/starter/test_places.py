import zipfile

import numpy as np
import pandas as pd
import pytest

from cityrhythm.tasks.demo import write_city
from cityrhythm.tasks.network.preflight import check_network
from cityrhythm.tasks.study import load_study
from tests.tasks.starter.exports import STATIONS, TRIPS, drafted, export, roles

BY_ID, BY_NAME = export(TRIPS, "from=a, to=b, at=a_at"), export(TRIPS, "from=a_name, to=b_name, at=a_at")
LISTED = STATIONS.assign(row=range(12), code=[f"X-{n}" for n in range(12)], opened="2019-06-01", docks=20)


@pytest.mark.parametrize(
    ("trips", "header", "meant"),
    [
        (BY_ID, "id=row, number=a, name=a_name, lat=a_lat, long=a_lon", "number name lat long"),
        (BY_ID, "id=a, name=a_name, Y=a_lat, X=a_lon, dpcapacity=docks, online_date=opened", "id name Y X"),
        (BY_ID, "Clave=a, Nombre=a_name, Latitud=a_lat, Longitud=a_lon, type=a_line", "Clave Nombre Latitud Longitud"),
        (BY_ID, "stop_id=a, line=a_line, stop_name=a_name", "stop_id stop_name"),
        (BY_NAME, "Station ID=a, Station=a_name, Latitude=a_lat, Longitude=a_lon", "Station Latitude Longitude"),
    ],
)
def test_a_station_lists_id_is_the_column_that_the_trips_use(tmp_path, trips, header, meant):
    draft, study = drafted(tmp_path, trips=trips, docks=export(LISTED, header))
    assert " ".join(roles(study.stations.columns).values()) == meant
    assert (study.counts, study.poi, draft.unused) == ((), None, [])


def test_the_demos_files_give_the_demos_study(tmp_path):
    written = load_study(write_city(tmp_path, riders=30, stations=16, days=70))
    _, study = drafted(tmp_path)
    assert study.trips[0].columns == written.trips[0].columns
    assert (study.stations, study.poi) == (written.stations, written.poi)
    assert study.network == written.network


def test_edges(tmp_path):
    edges = pd.DataFrame({"target": range(102, 113), "source": range(101, 112), "km": 1.5})
    _, study = drafted(tmp_path, trips=BY_ID, links=edges)
    assert roles(study.network.edges) == {"from_station": "source", "to_station": "target"}


def test_lines_take_the_columns_that_tell_runs_apart(tmp_path):
    stops = [("Red", way, n + 1, stop) for way, run in (("up", "123"), ("down", "321")) for n, stop in enumerate(run)]
    lines = pd.DataFrame(stops, columns=["Route", "Way", "Stop Sequence", "Stop"])
    _, study = drafted(tmp_path, trips=BY_ID, routes=lines.assign(Stop="10" + lines["Stop"]))
    assert roles(study.network.lines) == {"line": "Route+Way", "station": "Stop", "order": "Stop Sequence"}
    check_network(study)


def test_points_of_interest_are_not_taken_for_stations(tmp_path):
    points = export(LISTED, "id=a, name=code, lat=a_lat, lon=a_lon").assign(type=["school", "bar", "bank"] * 4)
    _, study = drafted(tmp_path, trips=BY_ID, around=points)
    assert roles(study.poi) == {"category": "type", "latitude": "lat", "longitude": "lon"}
    assert study.stations.file is None


def test_counts_of_places_are_joined_through_the_station_list(tmp_path):
    counts = pd.DataFrame(np.arange(24).reshape(12, 2), LISTED["code"], ["schools", "shops"]).reset_index(names="key")
    _, study = drafted(tmp_path, trips=BY_ID, around=counts, docks=export(LISTED, "id=a, name=a_name, short=code"))
    assert (roles(study.poi), study.poi.counts) == ({"station": "key", "join_on": "short"}, ("schools", "shops"))


@pytest.mark.parametrize("zipped", [True, False])
def test_a_feed_gives_the_network_and_the_zone(tmp_path, zipped):
    tables = {
        "stops.txt": export(LISTED, "stop_id=code, stop_code=a, stop_name=a_name").to_csv(index=False),
        "stop_times.txt": "trip_id,departure_time,stop_id,stop_sequence\nt,08:00:00,X-1,1\nt,08:05:00,X-2,2\n",
        "agency.txt": "agency_name,agency_timezone\nBuses,Europe/Oslo\n",
    }
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as feed:
        for name, text in tables.items():
            feed.writestr(name, text)
        if not zipped:
            feed.extractall(tmp_path / "feed")
    if not zipped:
        (tmp_path / "feed.zip").unlink()
    draft, study = drafted(tmp_path, None, trips=BY_ID)
    assert (study.network.gtfs, study.network.gtfs_column) == ("feed.zip" if zipped else "feed", "stop_code")
    assert (study.timezone, study.country, draft.unused, draft.to_do) == ("Europe/Oslo", "NO", [], [])
