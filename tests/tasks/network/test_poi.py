import pandas as pd
import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.network.preflight import check_network
from tests.tasks.network.studies import Graphs, study_in

COUNTS = '[poi]\nfile = "poi.csv"\nstation = "id"\ncounts = ["cafés", "shops"]\n'
POINTS = '[poi]\nfile = "poi.csv"\ncategory = "kind"\nlatitude = "lat"\nlongitude = "lon"\n'
PLACES = pd.DataFrame({"latitude": [50.0, 50.005, None], "longitude": 8.0}, index=list("ABC"))


@pytest.mark.parametrize(
    "text",
    [
        "id,cafés,shops\n007,2.5,1200\n12,0,3\n",
        "id;cafés;shops\r\n007;2,5;1.200\r\n12,0;;3\r\n;;\r\nTotal;2,5;1.203\r\n".encode("cp1252"),
        'Places in 2024\n\nID,Shops,Cafés,note\n007,"1,200",2.50,\n 12,3,-,new\n12,3,-,new\n',
    ],
)
def test_counts_are_the_same_however_they_were_saved(run, tmp_path, text):
    graphs = Graphs(run, study_in(tmp_path, COUNTS, poi=text), ["007", "12"])
    assert graphs.poi == {("007", "cafés"): 2.5, ("007", "shops"): 1200, ("12", "shops"): 3}


def test_planted_kinds_of_place_are_found_and_described(run, tmp_path):
    rows = [f"c{n},{20 + n},{n % 2}\ns{n},{n % 2},{500 + 10 * n}\n" for n in range(10)]
    stations = [f"{kind}{n}" for kind in "cs" for n in range(10)]
    study = study_in(tmp_path, COUNTS + "neighbours = 9", poi="id,cafés,shops\nbare,0,0\n" + "".join(rows))
    graphs = Graphs(run, study, [*stations, "bare", "unlisted"])
    communities = graphs.stations["function_community"]
    assert communities[[*stations, "bare", "unlisted"]].tolist() == [1] * 10 + [2] * 10 + [0, 0]
    profiles = graphs["function_profiles"].set_index(["community", "category"])
    assert profiles.loc[(1, "cafés")].tolist() == pytest.approx([24.5, (24.5 / 25) / (250 / 5705)])
    assert graphs["communities"]["n_stations"].tolist() == [2, 10, 10]
    assert graphs.summary["n_words"] == 3


def test_counts_join_on_any_station_column_under_old_ids_too(run, tmp_path):
    listed = pd.DataFrame({"id": ["1", "2"], "code": ["X-1", "X-2"]})
    sections = COUNTS + 'join_on = "code"\n[stations]\nfile = "stations.csv"\naliases = { 2 = 20 }'
    files = {"poi": "id,cafés,shops\nX-2,1,0\nX-1,0,4\nX-9,5,5\n", "stations": listed.to_csv(index=False)}
    graphs = Graphs(run, study_in(tmp_path, sections, **files), ["1", "20"], station_list=listed)
    assert graphs.poi == {("20", "cafés"): 1, ("1", "shops"): 4}


def test_points_count_for_every_station_within_the_radius(run, tmp_path):
    # A thousandth of a degree of latitude is 111 m.
    points = "kind,lat,lon\nbar,50.0025,8\nBar,49.9975,8\nschool,50.0076,8\nschool,50.0078,8\nschool,0,0\n,50,8\n"
    graphs = Graphs(run, study_in(tmp_path, POINTS + "radius_m = 300", poi=points), PLACES)
    assert graphs.poi == {("A", "Bar"): 2, ("B", "Bar"): 1, ("B", "school"): 1}
    assert "2 of 6 rows lack a category or coordinates" in graphs.warnings


@pytest.mark.parametrize(
    ("stations", "message"), [(PLACES, "no point lies within 500 m"), ("AB", "no station has coordinates")]
)
def test_points_that_reach_no_station_are_reported(run, tmp_path, stations, message):
    graphs = Graphs(run, study_in(tmp_path, POINTS, poi="kind,lat,lon\nbar,8,50\n"), stations)
    assert graphs.summary["function"] is None
    assert message in graphs.warnings


@pytest.mark.parametrize(
    ("sections", "text", "message"),
    [
        (COUNTS, "id,cafés,shops\nA,1,many\n", 'row 2 has "many" under "shops"'),
        (COUNTS, "id,cafés,shops\nA,1,2\nB,-1,2\n", 'row 3 has "-1"'),
        (COUNTS, "id,cafés,shops\nA,1,1.234\n", "may be a fraction or thousands. Set poi.decimal"),
        (COUNTS, "id,cafés,shops\nA,1,2\nA,1,3\n", 'rows 2 and 3 give different counts for "A"'),
        (COUNTS, "id,cafés,shops\nA,0,\n", "no station has any point"),
        (COUNTS, "id,cafés\nA,1\n", 'no column "shops"'),
        (COUNTS + "radius_m = 100", "id\nA\n", "give station and counts"),
        (POINTS, "kind,lat,lon\nbar,174.7,-36.8\n", "not swapped"),
        (POINTS, "kind,lat,lon\nbar,36°50'S,174°45'E\n", "row 2 has latitude 36°50'S"),
        (POINTS, "kind,lat,lon\n" + "".join(f"k{n},1,1\n" for n in range(2001)), "limit of 2,000"),
    ],
    ids=range(10),
)
def test_faults_are_named_before_the_run(tmp_path, sections, text, message):
    with pytest.raises(StudyError, match=message):
        check_network(study_in(tmp_path, sections, poi=text))
