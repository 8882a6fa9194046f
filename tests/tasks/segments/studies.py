"""A small simulated city as canonical data, and the analysis run on it."""

import uuid
from pathlib import Path

import pandas as pd

from benchmarks.segments.inputs import write_canonical
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.segments import fit_segments, update_segments
from cityrhythm.models.simulator import simulate_city
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study

CITY = simulate_city(500, 36, 120, trips_per_rider=40)
RECORDS = CITY.records().astype(dict.fromkeys(["rider", "origin", "destination", "fare"], "str"))
SOURCE = {"files": ["trips.csv"], "columns": {"origin": "a", "destination": "b", "start": "c"}}


class Analysed:
    """The results, laid out as a run folder."""

    def __init__(self, run, records=RECORDS, parent=None, stations=CITY.stations, **settings):
        study = Study.model_validate({"timezone": "UTC", "trips": SOURCE, "segments": settings})
        parts = (rows for _, rows in records.groupby(pd.factorize(records["rider"])[0] % 3))
        data = write_canonical(Path(run.store.folder.url, "data", uuid.uuid4().hex), parts, stations)
        inputs = run, study, data, run(build_bags, data), build_graphs(run, study, data)
        self.stored = update_segments(*inputs, parent.folder) if parent else fit_segments(*inputs)
        if not self.stored.left_out:
            self.folder = Stored((self.stored / "results").url, f"runs/{self.stored.key}")
            self.stored.copy_to(self.folder, ["summary.json"])
            self.summary = self.folder.read_json("summary.json")["segments"]
            self.riders = self.folder.read_table("private/riders.parquet").set_index("rider").sort_index()

    def __getitem__(self, table):
        return self.folder.read_table(f"segments/{table}.parquet")


def riders_among(count, records=RECORDS):
    return records[pd.factorize(records["rider"])[0] < count]
