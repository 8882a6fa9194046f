"""Learning where trips end, and testing it."""

import numpy as np
import pandas as pd

from cityrhythm.models.destinations import TripLog, backtest
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.stored import ACCURACY, PREDICTOR

_MOST_TRIPS = 600_000
_LABELS = ["rider", "origin", "destination"]


@step("Learn and test destination prediction")
def learn_destinations(work: Work, data: Stored, bags: Stored, seed: int) -> None:
    work.map(_learn, [(data, bags, seed, work.out)])


def read_history(data: Folder, part: str) -> pd.DataFrame:
    """One part's trips that have a rider, in the columns of a `TripLog`."""
    trips = data.read_arrow(f"trips/{part}.parquet", [*_LABELS, "start", "end", "local_start"], _LABELS).to_pandas()
    return trips.dropna(subset=["rider", "origin"])


def _learn(data: Stored, bags: Stored, seed: int, out: Folder) -> None:
    stations = pd.Index(bag_facts(bags).stations)
    predictor, accuracy = backtest(TripLog.of(_sample(data, bags, seed), stations)[0], stations, seed)
    out.write_arrays(PREDICTOR, predictor.to_arrays())
    out.write_table(ACCURACY, accuracy)
    late = accuracy[accuracy["trips"] == "all"]
    headline = {**dict(zip(late["method"], late["top_1"], strict=True)), "n_trips": late["n_trips"].max()}
    out.write_json("summary.json", {"accuracy": headline if len(late) else None})


def _sample(data: Stored, bags: Stored, seed: int) -> pd.DataFrame:
    """Whole riders, numbered, until there are enough trips. Each part is a pseudo-random sample of them."""
    rng, room, n_riders, chosen = np.random.default_rng(seed), _MOST_TRIPS, 0, []
    for part in rng.permutation(list(bag_facts(bags).riders_by_part)):
        trips = read_history(data, part)
        rider, ids = pd.factorize(trips["rider"])
        rider = rng.permutation(len(ids))[rider]
        last = np.searchsorted(np.cumsum(np.bincount(rider)), room)
        chosen.append(trips.assign(rider=rider + n_riders)[rider <= last])
        n_riders, room = n_riders + len(ids), room - len(chosen[-1])
        if room <= 0:
            break
    return pd.concat(chosen, ignore_index=True)
