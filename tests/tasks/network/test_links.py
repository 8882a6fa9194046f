import pandas as pd
import pytest

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.network.preflight import check_network, network_account
from cityrhythm.tasks.network.stored import load_graphs
from tests.tasks.network.studies import Graphs, pairs, study_in

EDGES = 'network.edges = { file = "edges.csv", from_station = "from", to_station = "to" }\n'
LINES = 'network.lines = { file = "lines.csv", line = "line", station = "stop", order = "seq" }\n'
TWO_LINES = "line,stop,seq\nred,C,10\nred,A,1\nRED,B,2\nblue,D,1\nblue.,B,2\nblue,E,3\n"


def test_lines_follow_the_order_as_numbers(run, tmp_path):
    assert Graphs(run, study_in(tmp_path, LINES, lines=TWO_LINES), "ABCDE").edges == {"A-B", "B-C", "B-D", "B-E"}


def test_lines_without_an_order_follow_the_rows(run, tmp_path):
    study = study_in(tmp_path, LINES.replace(', order = "seq"', ""), lines=TWO_LINES)
    assert Graphs(run, study, "ABCDE").edges == {"A-C", "A-B", "B-D", "B-E"}


def test_a_circle_line_closes(run, tmp_path):
    study = study_in(tmp_path, LINES, lines="line,stop,seq\no,A,1\no,B,2\no,C,3\no,A,4\n")
    assert Graphs(run, study, "ABC").edges == {"A-B", "B-C", "A-C"}


def test_sources_add_up(run, tmp_path):
    study = study_in(tmp_path, LINES + EDGES, lines=TWO_LINES, edges="from,to\nE,A\nB,A\nX,Y\n")
    graphs = Graphs(run, study, "ABCDE")
    assert graphs.edges == {"A-B", "B-C", "B-D", "B-E", "A-E"}
    assert graphs.summary["proximity"]["source"] == "edges and lines"
    assert network_account(study) == "network: 7 stations, 6 links, in 2 pieces."


@pytest.mark.parametrize(
    "text",
    [
        'from,to\n007,12\n12,5379.10\n5379.10,"Côte, Est"\n',
        "\ufeffFrom ;TO\r\n007;12.0\r\n;\r\n 12;5379.10\r\n5379.10;Côte, Est\r\n",
        'Links\n\nfrom,to\n="007",12\n12,5379.10\n5379.10,"Côte, Est"\nChecked in May\n'.encode("cp1252"),
        "to\tfrom\n007\t12\n12\t5379.10\n5379.10\tCôte, Est\n12\t007".encode("utf-16"),
    ],
)
def test_ids_are_text_however_the_file_was_saved(run, tmp_path, text):
    graphs = Graphs(run, study_in(tmp_path, EDGES, edges=text), ["007", "7", "12", "5379.10", "Côte, Est"])
    assert graphs.edges == {"007-12", "12-5379.10", "5379.10-Côte, Est"}
    assert 'for want of an entry in the network: "7"' in graphs.warnings


def test_hops_pass_through_stations_without_data(run, tmp_path):
    study = study_in(tmp_path, EDGES + "network.hops = 2", edges="from,to\nA,B\nB,C\nC,D\nD,E\n")
    proximity, function = load_graphs(Graphs(run, study, "ACDE").stored)
    assert pairs(proximity.links()) == {"A-C", "C-D", "C-E", "D-E"}
    assert function is None


@pytest.mark.parametrize(("n_stations", "hops"), [(8, 1), (14, 2), (40, 3)])
def test_a_small_system_gets_fewer_hops(run, tmp_path, n_stations, hops):
    edges = "from,to\n" + "".join(f"{n},{n + 1}\n" for n in range(n_stations - 1))
    graphs = Graphs(run, study_in(tmp_path, EDGES, edges=edges), map(str, range(n_stations)))
    assert graphs.summary["proximity"]["hops"] == hops


def test_aliases_merge_the_networks_stations(run, tmp_path):
    study = study_in(tmp_path, EDGES + 'stations.aliases = { old = "B" }', edges="from,to\nA,old\nB,C\nold,B\n")
    assert Graphs(run, study, "ABC").edges == {"A-B", "B-C"}


def test_other_ids_are_joined_through_the_station_list(run, tmp_path):
    listed = pd.DataFrame({"id": ["1", "2", "3"], "code": ["A", "B", "C"]})
    files = {"edges": "from,to\nA,B\nB,C\n", "stations": listed.to_csv(index=False)}
    sections = EDGES + 'stations.file = "stations.csv"\n'
    unjoined = Graphs(run, study_in(tmp_path, sections, **files), "123", station_list=listed)
    assert unjoined.summary["proximity"] is None
    assert 'column "code": set network.join_on' in unjoined.warnings
    joined = Graphs(run, study_in(tmp_path, sections + 'network.join_on = "code"'), "123", station_list=listed)
    assert joined.edges == {"1-2", "2-3"}


@pytest.mark.parametrize(
    ("sections", "text", "message"),
    [
        (LINES, "line,stop,seq\nred,A,1\nred,B,2\nred,B,1\nred,A,2\n", "row 4 puts a second station in place 1"),
        (LINES, "line,stop,seq\nred,A,1\nred,B,second\n", "row 3 has no number for its order"),
        (LINES, "line,stop,seq\nred,A,1\n,B,2\n", "row 3 has no line"),
        (LINES, "line,stop,seq\nred,A,1\nblue,B,1\n", "no line has two stations"),
        (LINES, "route,stop,seq\nred,A,1\n", "It has: route, stop, seq. Set network.lines.line"),
        (EDGES, "from,to\n", "the table is empty"),
        (EDGES, "from,to\nA,A\n", "no row links two stations"),
        (EDGES + 'network.join_on = "code"', "from,to\nA,B\n", "the study has no stations.file"),
        (EDGES.replace("edges.csv", "*.csv"), "from,to\nA,B\n", "matches 2 files"),
    ],
)
def test_faults_are_named_before_the_run(tmp_path, sections, text, message):
    with pytest.raises(StudyError, match=message):
        check_network(study_in(tmp_path, sections, lines=text, edges=text))
