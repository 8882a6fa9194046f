"""Canonical data written straight from tables, and the analysis run on it."""

import uuid

import pandas as pd
import pyarrow as pa

from cityrhythm.flows.seasons import fit_seasons, update_seasons
from cityrhythm.tasks.ingest.canonical import COUNTS, EVENTS, part_name
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study


def count_rows(wide, minutes=60, measure="count", timezone="UTC"):
    """From a table with a row a time and a column a location. Times without a zone are in `timezone`."""
    times = wide.index if wide.index.tz else wide.index.tz_localize(timezone)
    rows = wide.set_axis(times.rename("start")).melt(var_name="location", ignore_index=False).dropna().reset_index()
    return rows.assign(measure=measure, minutes=minutes)


def canonical(run, timezone="UTC", **tables):
    name = uuid.uuid4().hex
    data, spans = Stored((run.store.folder / "data" / name).url, name), {}
    for table, rows in tables.items():
        schema = {"events": EVENTS, "counts": COUNTS}[table]
        data.write_table(part_name(table, 0), pa.Table.from_pandas(rows[schema.names], schema, preserve_index=False))
        local = rows["start"].dt.tz_convert(timezone)
        spans[table] = local.min().date(), local.max().date()
    stations = sorted({station for rows in tables.values() for station in rows["location"].unique()})
    stations = pd.DataFrame({"station": stations, "name": [f"Stop {station}" for station in stations]})
    data.write_table("stations.parquet", stations.assign(latitude=float("nan"), longitude=float("nan")))
    days = [day for span in spans.values() for day in span]
    facts = {"timezone": timezone, "first_day": min(days), "last_day": max(days), "spans": spans}
    data.write_json("facts.json", {**facts, "n_trips": 0, "n_riders": 0, "carried": []})
    return data


class Analysed:
    """The results, laid out as a run folder."""

    def __init__(self, run, data, parent=None, **settings):
        source = {"files": ["counts.csv"], "columns": {"time": "time"}}
        study = Study.model_validate({"timezone": "UTC", "counts": source, **settings})
        self.stored = update_seasons(run, study, data, parent.folder) if parent else fit_seasons(run, study, data)
        if not self.stored.left_out:
            self.folder = Stored((self.stored / "results").url, f"runs/{self.stored.key}")
            self.stored.copy_to(self.folder, ["summary.json"])
            self.summary = self.folder.read_json("summary.json")["seasons"]

    def __getitem__(self, table):
        return self.folder.read_table(f"seasons/{table}.parquet")
