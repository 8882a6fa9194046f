import shutil

import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.network.preflight import check_network
from tests.tasks.network.studies import Graphs, study_in

# A to D are stations. P and Q are bus stops across a street, P is outside D, and nothing calls at Z.
STOPS = """\
stop_id,stop_code,stop_name,stop_lat,stop_lon,location_type,parent_station
A1,,Alder,50.000,8.0,0,A
A,100,Alder,50.000,8.0,1,
A2,,Alder,50.000,8.0,,A
Ax,,Front,,,4,A1
An,,,,,3,A
B,200,"Birch, ""Old"" Town",50.010,8.0,1,
B1,,"Birch, ""Old"" Town",50.010,8.0,0,B
C,300,Market,50.020,8.0,1,
C1,,Market,50.020,8.0,0,C
D,400,Dock,50.0203,8.0,1,
D1,,Dock,50.0203,8.0,0,D
P,500,Pier,50.0211,8.0,,
Q,600,Quay,50.0218,8.0,,
R,700,Market,50.060,8.0,,
Z,800,Zoo,50.500,8.0,,
"""
STOP_TIMES = """\
trip_id,arrival_time,stop_id,location_id,stop_sequence
north,25:10:00,C1,,100
bus,,Q,,0
north,24:50:00,A1,,2
south,08:10:00,A2,,7
north,,B1,,23
south,08:00:00,B1,,1
bus,,R,,5
on demand,,,zone,1
on demand,,,zone,2
"""
RIDES, WALKS = {"A-B", "B-C", "Q-R"}, {"D-P", "P-Q"}


@pytest.fixture
def feed(tmp_path):
    def write(settings="", packed="feed", **tables):
        (tmp_path / "feed").mkdir(exist_ok=True)
        for name, text in {"stops": STOPS, "stop_times": STOP_TIMES, **tables}.items():
            if text is not None:
                (tmp_path / "feed" / f"{name}.txt").write_bytes(text.encode())
        if packed:
            shutil.make_archive(tmp_path / "feed", "zip", tmp_path / packed, "feed" if packed == "." else ".")
        return study_in(tmp_path, f'[network]\ngtfs = "feed{".zip" if packed else ""}"\n{settings}')

    return write


@pytest.mark.parametrize("packed", ["feed", ".", None], ids=["zip", "folder in a zip", "folder"])
def test_platforms_fold_into_stations(run, feed, packed):
    graphs = Graphs(run, feed(packed=packed), "ABCDPQRZ")
    assert graphs.edges == RIDES | WALKS
    assert graphs.stations.loc["B", ["name", "latitude"]].tolist() == ['Birch, "Old" Town', 50.01]
    assert 'for want of a link in the network: "Z"' in graphs.warnings


def test_byte_order_marks_and_crlf_are_allowed(run, feed):
    stops, stop_times = ("\ufeff" + text.replace("\n", "\r\n") for text in (STOPS, STOP_TIMES))
    assert Graphs(run, feed("walk_m = 0", stops=stops, stop_times=stop_times), "ABCDPQR").edges == RIDES


def test_only_transfers_on_foot_are_links(run, feed):
    transfers = "from_stop_id,to_stop_id,transfer_type\nC1,D1,\nA,A,2\nA,R,3\nB1,R,4\nB,Q,5\n,,4\nA2,P,2\n"
    assert Graphs(run, feed("walk_m = 0", transfers=transfers), "ABCDPQR").edges == RIDES | {"C-D", "A-P"}


@pytest.mark.parametrize("transfers", ["", "from_stop_id,to_stop_id,transfer_type\n"])
def test_an_empty_optional_table_is_no_fault(run, feed, transfers):
    assert Graphs(run, feed("walk_m = 0", transfers=transfers), "ABCQR").edges == RIDES


def test_data_by_platform_takes_its_stations_place(run, feed):
    assert Graphs(run, feed(), ["Ax", "A2", "B1", "C"]).edges == {"A2-Ax", "Ax-B1", "A2-B1", "B1-C"}


def test_data_may_use_codes_or_names(run, feed):
    assert Graphs(run, feed('gtfs_column = "stop_code"'), ["100", "200", "300"]).edges == {"100-200", "200-300"}
    by_name = Graphs(run, feed('gtfs_column = "stop_name"'), ["Dock", "Pier", "Market"])
    assert by_name.edges == {"Dock-Pier"}
    assert 'an entry in the network: "Market"' in by_name.warnings


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"stop_times": None}, "no stop_times.txt"),
        ({"stop_times": "trip_id,stop_id\nt,A1\n"}, 'stop_times.txt: no column "stop_sequence"'),
        ({"stop_times": "trip_id,stop_id,stop_sequence\nt,A1,1\nt,B1,\n"}, "row 3 has too many cells, or no number"),
        ({"stop_times": "trip_id,stop_id,stop_sequence\nt,X,1\nt,Y,2\n"}, "no trip calls at two of the stops"),
        ({"stops": "stop_id,stop_lat,stop_lon\nA,5540000,428000\n"}, "row 2 has latitude 5540000"),
    ],
)
def test_faults_name_the_table(run, feed, tables, message):
    with pytest.raises(StudyError, match=message):
        Graphs(run, feed(**tables), "AB")


def test_a_download_cut_short_is_named(feed, tmp_path):
    study = feed()
    (tmp_path / "feed.zip").write_bytes((tmp_path / "feed.zip").read_bytes()[:200])
    with pytest.raises(StudyError, match="not a whole zip"):
        check_network(study)
