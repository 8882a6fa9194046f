"""Canonical data written straight from tables, and the graphs built on it."""

import uuid

import pandas as pd
import pyarrow as pa

from cityrhythm.flows.network import build_graphs
from cityrhythm.tasks.ingest.canonical import TRIPS, part_name
from cityrhythm.tasks.network.preflight import check_network
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import load_study

SOURCE = 'counts = { files = ["counts.csv"], columns = { time = "time" } }\n'


def study_in(folder, sections="", **files):
    """Each keyword is a CSV file's name and text."""
    for name, text in files.items():
        (folder / f"{name}.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    (folder / "study.toml").write_text(f'timezone = "UTC"\n{SOURCE}{sections}', encoding="utf-8")
    return load_study(folder / "study.toml")


def canonical(run, stations, station_list=None, trips=None, n_riders=10):
    """`stations` are ids, or a table by id with coordinates. `trips` has origin, destination and seconds."""
    name = uuid.uuid4().hex
    data = Stored((run.store.folder / "data" / name).url, name)
    table = stations if isinstance(stations, pd.DataFrame) else pd.DataFrame(index=list(stations))
    table = table.reindex(columns=["latitude", "longitude"]).sort_index().rename_axis("station").reset_index()
    data.write_table("stations.parquet", table.assign(name=table["station"]))
    if station_list is not None:
        data.write_table("station_list.parquet", station_list.assign(station=station_list["id"]).iloc[:, ::-1])
    if trips is not None:
        start = pd.Timestamp("2024-01-01", tz="UTC")
        trips = trips.assign(start=start, end=start + pd.to_timedelta(trips["seconds"].round(), "s"))
        schema = pa.schema(TRIPS.field(column) for column in ("origin", "destination", "start", "end"))
        data.write_table(part_name("trips", 0), pa.Table.from_pandas(trips, schema, preserve_index=False))
    days = dict.fromkeys(["first_day", "last_day"], "2024-01-01")
    data.write_json("facts.json", {"timezone": "UTC", **days, "n_trips": 0, "n_riders": n_riders, "carried": []})
    return data


class Graphs:
    def __init__(self, run, study, stations, **data):
        check_network(study)
        self.stored = build_graphs(run, study, canonical(run, stations, **data))
        self.summary = self.stored.read_json("summary.json")["graphs"]
        self.stations = self.stored.read_table("stations.parquet").set_index("station")
        self.warnings = "\n".join(self.stored.warnings)

    def __getitem__(self, table):
        return self.stored.read_table(f"results/graphs/{table}.parquet")

    @property
    def edges(self):
        return pairs(self["edges"])

    @property
    def poi(self):
        return self["poi"].set_index(["station", "category"])["count"].to_dict()


def pairs(links):
    return {"-".join(sorted(pair)) for pair in zip(links["from_station"], links["to_station"], strict=True)}
