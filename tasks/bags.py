"""Each rider's trips as counts of (origin, destination, hour), shared by topics and segments."""

from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from cityrhythm.models.trips import Trips
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest import canonical
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

HOURS = 24


class BagFacts(NamedTuple):
    n_riders: int
    n_trips: int
    stations: list[str]
    riders_by_part: dict[str, int]


class _PartFacts(NamedTuple):
    n_riders: int
    n_trips: int
    stations: list[str]


@step("Gather each rider's trips")
def build_bags(work: Work, data: Stored) -> None:
    parts = [PurePosixPath(name).stem for name in canonical.parts(data, "trips")]
    if not parts:
        raise NotEnoughData("the study has counts but no trips")
    facts = dict(zip(parts, work.map(_write_part, [(data, part, work.out) for part in parts]), strict=True))
    facts = {part: found for part, found in facts.items() if found.n_riders}
    if not facts:
        raise NotEnoughData("the trips have no rider id")
    whole = BagFacts(
        n_riders=sum(part.n_riders for part in facts.values()),
        n_trips=sum(part.n_trips for part in facts.values()),
        stations=sorted({station for part in facts.values() for station in part.stations}),
        riders_by_part={name: part.n_riders for name, part in facts.items()},
    )
    work.out.write_json("facts.json", whole._asdict())


def bag_facts(bags: Folder) -> BagFacts:
    return BagFacts(**bags.read_json("facts.json"))


def bag_parts(bags: Folder) -> list[str]:
    """The parts, named as the canonical trips' parts are, without the suffix. Each holds whole riders."""
    return list(bag_facts(bags).riders_by_part)


def load_bags(bags: Folder, part: str, weekends_apart: bool = False) -> Trips:
    """One part, coded against all stations. The time word is the hour, plus 24 at weekends if they are kept apart."""
    words = bags.read_arrays(f"{part}.npz")
    riders = pd.Index(bags.read_table(f"{part}.parquet")["rider"]).rename(None)
    stations = pd.Index(bag_facts(bags).stations)
    station_codes = stations.get_indexer(pd.Index(words["stations"]))
    times = pd.RangeIndex(2 * HOURS if weekends_apart else HOURS)
    codes = (
        np.repeat(np.arange(len(riders)), np.diff(words["offsets"])),
        station_codes[words["origin"]],
        station_codes[words["destination"]],
        words["time"] % len(times),
    )
    return Trips.from_codes(riders, stations, times, codes, words["count"])


def _write_part(data: Stored, part: str, out: Folder) -> _PartFacts:
    labels = ["rider", "origin", "destination"]
    table = (
        data.read_arrow(f"trips/{part}.parquet", [*labels, "local_start"], categories=labels).drop_null().to_pandas()
    )
    if table.empty:
        return _PartFacts(0, 0, [])
    start = table["local_start"].dt
    hour = start.hour + HOURS * (start.day_of_week >= 5)
    trips = Trips.from_arrays(table.rider, table.origin, table.destination, hour)
    out.write_table(f"{part}.parquet", pd.DataFrame({"rider": trips.riders}))
    arrays = {name: getattr(trips, name) for name in ("offsets", "origin", "destination", "count")}
    time = trips.times.to_numpy()[trips.time]
    out.write_arrays(f"{part}.npz", {**arrays, "time": time, "stations": trips.stations.to_numpy(dtype=str)})
    return _PartFacts(trips.n_riders, trips.n_trips, trips.stations.tolist())
