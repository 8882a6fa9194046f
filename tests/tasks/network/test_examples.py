"""The example studies, against counts made with the standard library alone."""

import csv
import io
import shutil
import zipfile
from collections import defaultdict
from itertools import pairwise

import pytest

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.tasks.network.preflight import network_account
from cityrhythm.tasks.study import load_study
from tests.command import ROOT, cityrhythm
from tests.tasks.network.studies import Graphs


@pytest.fixture
def example(real_data, tmp_path):
    (tmp_path / "data").symlink_to(real_data)
    return lambda name: load_study(shutil.copy(ROOT / "deployments" / "studies" / f"{name}.toml", tmp_path))


def links_along(runs):
    return {
        "-".join(sorted([first, second]))
        for stops in runs
        for (_, first), (_, second) in pairwise(sorted(stops))
        if first != second
    }


def test_hong_kong(run, example, real_data):
    runs = defaultdict(list)
    with (real_data / "hong-kong" / "mtr_lines_and_stations.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            runs[row["Line Code"], row["Direction"]].append((float(row["Sequence"]), row["Station Code"]))
    links, study = links_along(runs.values()), example("hong-kong")
    graphs = Graphs(run, study, {station for stops in runs.values() for _, station in stops})
    assert graphs.edges == links
    assert {"LHP-TKO", "POA-TKO"} & links == {"LHP-TKO"}
    assert graphs.stations.loc["ADM", "name"] == "Admiralty"
    assert not graphs.warnings
    assert cityrhythm("check", study.url).stdout == f"network: 97 stations, {len(links)} links, in 1 piece.\n"


def test_new_york_subway(run, example, real_data):
    with zipfile.ZipFile(real_data / "gtfs" / "nyc_subway.zip") as feed:
        stops, stop_times, transfers = (
            csv.DictReader(io.StringIO(feed.read(f"{name}.txt").decode()))
            for name in ("stops", "stop_times", "transfers")
        )
    station = {row["stop_id"]: row["parent_station"] or row["stop_id"] for row in stops}
    trips = defaultdict(list)
    for row in stop_times:
        trips[row["trip_id"]].append((int(row["stop_sequence"]), station[row["stop_id"]]))
    changes = [[(0, row["from_stop_id"]), (1, row["to_stop_id"])] for row in transfers]
    links, study = links_along([*trips.values(), *changes]), example("gtfs")
    assert Graphs(run, study, set(station.values())).edges == links
    served = {name for link in links for name in link.split("-")}
    assert network_account(study).startswith(f"network: {len(served)} stations, {len(links)} links")


def test_mibici(run, example):
    study = example("mibici")
    graphs = build_graphs(run, study, ingest(run, study))
    summary = graphs.read_json("summary.json")["graphs"]
    assert (summary["function"]["n_stations"], summary["function"]["n_unknown"]) == (109, 7)
    assert min(summary[name]["modularity"] for name in ("proximity", "function")) > 0.4
    assert any('stations "116", "94", "99" lie' in warning for warning in graphs.warnings)
