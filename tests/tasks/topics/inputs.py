"""The outputs of the steps before the topics, written straight from tables."""

import uuid
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa

from cityrhythm.models import StationGraph
from cityrhythm.tasks.ingest import canonical
from cityrhythm.tasks.network.stored import LINKS, POI, RECIPE
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.settings import TopicSettings


def study_of(seed=0, **topics):
    return SimpleNamespace(seed=seed, topics=TopicSettings(**topics))


def write_data(folder, records, n_parts=1):
    """`records` has rider, origin, destination, start and end, by a clock that keeps UTC."""
    data = _new(folder)
    trips = records.astype(dict.fromkeys(["rider", "origin", "destination"], "str"))
    for end in ("start", "end"):
        trips[f"local_{end}"] = trips[end].astype("datetime64[us]")
        trips[end] = trips[f"local_{end}"].dt.tz_localize("UTC")
    trips = trips.sort_values(["rider", "start"])[canonical.TRIPS.names]
    for number, part in trips.groupby(pd.util.hash_pandas_object(trips["rider"], index=False) % n_parts):
        table = pa.Table.from_pandas(part, canonical.TRIPS, preserve_index=False)
        data.write_table(canonical.part_name("trips", number), table)
    stations = pd.concat([trips["origin"], trips["destination"]]).dropna().drop_duplicates().sort_values()
    data.write_table("stations.parquet", pd.DataFrame({"station": stations, "name": "Stop " + stations}))
    return data


def write_graphs(folder, city=None):
    graphs, recipe = _new(folder), {}
    if city:
        graphs.write_table(LINKS, StationGraph.of(city.adjacency).links())
        counts = city.poi.rename_axis(index="station", columns="category").stack()
        graphs.write_table(POI, counts.rename("count").reset_index())
        nodes = {station: station for station in city.poi.index}
        recipe = {"nodes": nodes, "hops": 2, "min_similarity": 0.5, "neighbours": None, "balance": True}
    graphs.write_json(RECIPE, recipe)
    return graphs


def as_run(output):
    """An analysis's output as the run that it would become."""
    (output / "results").write_json("summary.json", output.read_json("summary.json"))
    return Stored((output / "results").url, f"runs/{output.key}")


def _new(folder):
    name = uuid.uuid4().hex
    return Stored(str(folder / name), name)
