"""The likely destinations of trips that have none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cityrhythm.models.destinations import Flows, Predictor, TripLog
from cityrhythm.tasks.bags import bag_facts, bag_parts, load_bags
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.open_trips import read_open_trips
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored, key_of
from cityrhythm.tasks.study import Study
from cityrhythm.tasks.topics.destinations import read_history
from cityrhythm.tasks.topics.evaluate import station_names
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.stored import PREDICTOR

_OPEN_TRIPS = "trips.parquet"
_MOST_PREDICTIONS = 20_000_000
_FLOWS = "flows.parquet"
_WORD = ["origin", "destination", "hour"]


@dataclass(frozen=True)
class OpenTrips:
    """A file of trips with no destination, and the study whose sources say how to read it."""

    study: Study
    file: SourceFile

    @property
    def fingerprint(self) -> str:
        return key_of("open trips", (self.file, self.study))


@step("Read the trips to predict")
def read_trips_to_predict(work: Work, trips: OpenTrips) -> None:
    table, name = read_open_trips(trips.study, trips.file), trips.file.name
    unusable = table[["origin", "start"]].isna().any(axis=1)
    if unusable.all():
        raise StudyError(f"{name}: no row has both an origin and a start time that can be read.")
    if unusable.any():
        work.warn(
            f"{name}: {unusable.sum():,} of {len(table):,} rows have no origin or no readable start time, and get no "
            f"prediction. The first is row {table['row'][unusable].iloc[0]:,}."
        )
    work.out.write_table(_OPEN_TRIPS, table[~unusable])


@step("Count the flows between stations")
def count_flows(work: Work, bags: Stored) -> None:
    work.map(_write_flows, [(bags, work.out)])


@step("Predict destinations")
def predict_trips(
    work: Work, data: Stored, bags: Stored, flows: Stored, parent: Stored, open_trips: Stored, top: int
) -> None:
    if not parent.exists(PREDICTOR):
        raise StudyError(f"{parent.url} has lost its private folder, and the predictor with it. Run the study again.")
    trips, stations = open_trips.read_table(_OPEN_TRIPS), pd.Index(bag_facts(bags).stations)
    if len(trips) * min(top, len(stations)) > _MOST_PREDICTIONS:
        raise StudyError(
            f"{len(trips):,} trips with {top:,} destinations each are more than the limit of {_MOST_PREDICTIONS:,} "
            "predictions. Lower --top, or split the file."
        )
    at_new_station = ~trips["origin"].isin(stations)
    if at_new_station.any():
        work.warn(
            f"{at_new_station.sum():,} of {len(trips):,} trips start at a station that the study's trips do not have, "
            "so their predictions rest on the rider and the busiest stations alone."
        )
    shared, draft, parts = (data, bags, flows, parent, open_trips, top), work.out / "draft", bag_parts(bags)
    known = np.concatenate(between(work, 0, 0.9).map(_predict_known, [(*shared, part, draft) for part in parts]))
    new = np.setdiff1d(np.arange(len(trips)), known)
    if len(new):
        between(work, 0.9, 1).map(_predict_new, [(*shared[1:], new, draft)])
    if not len(known):
        work.warn(
            "None of these riders is in the study's trips, so no prediction rests on a rider's known destinations."
        )

    found = pd.concat([draft.read_table(name) for name in draft.children()]).sort_values(["position", "rank"])
    asked = trips[["row", "rider", "origin", "local_start"]].rename(columns={"local_start": "start"})
    predictions = asked.iloc[found["position"]].assign(
        rank=found["rank"].array,
        destination=found["destination"].array,
        destination_name=station_names(data, stations)[found["destination"]].array,
        probability=found["probability"].array,
        known_rider=np.isin(found["position"], known),
    )
    work.out.write_table("predictions.parquet", predictions)
    counts = {"n_trips": len(trips), "n_of_new_riders": len(new), "n_at_new_stations": at_new_station.sum()}
    work.out.write_json("summary.json", counts | {"accuracy": parent.read_json("summary.json")["topics"]["accuracy"]})
    draft.remove()


def _write_flows(bags: Stored, out: Folder) -> None:
    """Stations are positions among those of the bags."""
    counted: list[pd.DataFrame] = []
    for part in bag_parts(bags):
        trips = load_bags(bags, part)
        words = dict(zip(_WORD, (trips.origin, trips.destination, trips.time), strict=True))
        counted.append(pd.DataFrame(words | {"trips": trips.count.astype(np.int64)}))
        if sum(map(len, counted[1:])) > len(counted[0]):  # Only then, so that no row is merged again and again.
            counted = [pd.concat(counted).groupby(_WORD, as_index=False).sum()]
    out.write_table(_FLOWS, pd.concat(counted).groupby(_WORD, as_index=False).sum())


def _predict_known(
    data: Stored, bags: Stored, flows: Stored, parent: Stored, open_trips: Stored, top: int, part: str, draft: Folder
) -> np.ndarray:
    """Predict for the riders of one part. Returns the positions of their trips."""
    trips = open_trips.read_table(_OPEN_TRIPS)
    trips = trips[trips["rider"].isin(bags.read_table(f"{part}.parquet")["rider"])]
    if len(trips):
        history = read_history(data, part)
        history = history[history["rider"].isin(trips["rider"].unique())]
        draft.write_table(f"{part}.parquet", _predict(trips, history, bags, flows, parent, top))
    return trips.index.to_numpy()


def _predict_new(
    bags: Stored, flows: Stored, parent: Stored, open_trips: Stored, top: int, positions: np.ndarray, draft: Folder
) -> None:
    trips = open_trips.read_table(_OPEN_TRIPS).iloc[positions]
    draft.write_table("new.parquet", _predict(trips, None, bags, flows, parent, top))


def _predict(
    trips: pd.DataFrame, history: pd.DataFrame | None, bags: Stored, flows: Stored, parent: Stored, top: int
) -> pd.DataFrame:
    """The open trips join the log too: where a rider set out this morning says where they will end this evening."""
    unfinished = trips.assign(destination=pd.Series(dtype="str"), end=trips["start"])
    everything = pd.concat([unfinished, history], ignore_index=True)
    predictor, stations = Predictor.from_arrays(parent.read_arrays(PREDICTOR)), pd.Index(bag_facts(bags).stations)
    predictor.admit(stations.union(pd.Index(everything["origin"].unique(), dtype="str")))
    counts, codes = flows.read_table(_FLOWS), predictor.stations.get_indexer(stations)
    origin, destination, hour, n_trips = (counts[column].to_numpy() for column in (*_WORD, "trips"))
    totals = Flows.of_counts(len(predictor.stations), codes[origin], codes[destination], hour, n_trips)

    log, order = TripLog.of(everything, predictor.stations)
    found, probabilities = predictor.predict(log, np.argsort(order)[: len(trips)], totals, top)
    trip, rank = np.indices(found.shape).reshape(2, -1)
    columns = {"position": trips.index[trip], "rank": rank + 1, "destination": predictor.stations[found.ravel()]}
    return pd.DataFrame(columns | {"probability": probabilities.ravel()})
