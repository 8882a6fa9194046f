"""Riders to segment: drawn from the model itself, from the city simulator, and from MiBici."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import REAL_DATA
from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.models import Trips
from cityrhythm.models.graphs import StationGraph, function_graph, proximity_graph
from cityrhythm.models.simulator import City
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import TRIPS, part_name, read_whole
from cityrhythm.tasks.network.settings import PoiSettings
from cityrhythm.tasks.network.steps import PAPERS_HOPS
from cityrhythm.tasks.network.stored import load_graphs
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store, Stored
from cityrhythm.tasks.study import load_study

STUDIES = Path(__file__).parents[2] / "deployments" / "studies"


class Case(NamedTuple):
    """`graphs` are the keyword arguments of `fit`."""

    trips: Trips
    graphs: dict


def planted(n_riders: int, trips_each: int, seed: int, n_segments: int = 23) -> tuple[Trips, np.ndarray]:
    """Eq. 5 with equal segments, Dirichlet 0.3 over 98 stations and 0.5 over hours. Returns the true labels too."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n_riders) % n_segments
    rider = np.repeat(np.arange(n_riders), trips_each)
    words = np.empty((3, len(rider)), np.int32)
    for segment in range(n_segments):
        own = np.flatnonzero(truth[rider] == segment)
        for mode, (n_words, concentration) in enumerate([(98, 0.3), (98, 0.3), (24, 0.5)]):
            words[mode, own] = rng.choice(n_words, len(own), p=rng.dirichlet(np.full(n_words, concentration)))
    return Trips.from_codes(*map(pd.RangeIndex, (n_riders, 98, 24)), (rider, *words), None), truth


def simulated(city: City) -> Case:
    proximity = proximity_graph(StationGraph.of(city.adjacency), PAPERS_HOPS)
    defaults = PoiSettings.model_construct()
    function = function_graph(city.poi, defaults.min_similarity, defaults.neighbours, defaults.balance)
    return Case(city.trips(), {"proximity": proximity, "function": function})


def mibici(scratch: Path) -> Case:
    """The trips and graphs as a run of the example study has them."""
    (scratch / "data").symlink_to(REAL_DATA)
    study, run = load_study(shutil.copy(STUDIES / "mibici.toml", scratch)), Runner(Store(Folder(f"{scratch}/store")))
    data = ingest(run, study)
    proximity, function = load_graphs(build_graphs(run, study, data))
    rows = read_whole(data, "trips", ["rider", "origin", "destination", "local_start"]).dropna()
    trips = Trips.from_arrays(rows["rider"], rows["origin"], rows["destination"], rows["local_start"].dt.hour)
    return Case(trips, {"proximity": proximity, "function": function})


def write_canonical(folder: Path, parts: Iterable[pd.DataFrame], stations: pd.DataFrame) -> Stored:
    """Canonical data straight from rows like `City.records`, with `fare` carried along and no file to read."""
    data, n_trips, n_riders = Stored(str(folder), folder.name), 0, 0
    for number, rows in enumerate(parts):
        rows = rows.assign(local_start=rows["start"], local_end=rows["end"])
        table = pa.Table.from_pandas(rows[[*TRIPS.names, "fare"]], preserve_index=False)
        data.write_table(part_name("trips", number), table.cast(TRIPS.append(pa.field("fare", pa.string()))))
        n_trips, n_riders = n_trips + len(rows), n_riders + rows["rider"].nunique()
    data.write_table("stations.parquet", stations[["station", "name", "latitude", "longitude"]])
    days = {"first_day": rows["start"].min().date(), "last_day": rows["start"].max().date()}
    facts = {"timezone": "UTC", **days, "n_trips": n_trips, "n_riders": n_riders, "carried": ["fare"]}
    data.write_json("facts.json", facts)
    return data
