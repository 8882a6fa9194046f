"""The layout of the canonical data, and its readers.

trips/part-NNNN.parquet    TRIPS and the carried columns, as text. Paired taps are here too. A rider's trips are all in
                           one part, sorted by rider then start. Parts hold about PART_ROWS rows at most.
events/part-NNNN.parquet   EVENTS: departures and arrivals per 15 minutes, from trips and from all taps. A cell may be
                           in several parts: add them up. An absent cell is 0. A trip with no end has no arrival.
counts/part-NNNN.parquet   COUNTS: each measure, location and start once. An absent bin is missing, so a longer bin is
                           whole only if the `minutes` in it fill it. 1440 minutes is a local day, however long.
stations.parquet           station, name, latitude, longitude: every location in the data, sorted
station_list.parquet       the user's list, if any: `station` (its id, normalised), then all its columns as text
facts.json                 Facts

Trips with stray dates are in trips/, but events and counts lie within their own span of days.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.folder import Folder

PART_ROWS = 500_000
EVENT_MINUTES = 15

UTC = pa.timestamp("us", "UTC")
LOCAL = pa.timestamp("us")
TRIPS = pa.schema(
    {
        "rider": pa.string(),
        "origin": pa.string(),
        "destination": pa.string(),
        "start": UTC,
        "end": UTC,
        "local_start": LOCAL,
        "local_end": LOCAL,
    }
)
EVENTS = pa.schema({"measure": pa.string(), "location": pa.string(), "start": UTC, "value": pa.int64()})
COUNTS = pa.schema(
    {"measure": pa.string(), "location": pa.string(), "start": UTC, "minutes": pa.int32(), "value": pa.float64()}
)

type TableName = Literal["trips", "events", "counts"]


@dataclass(frozen=True)
class Facts:
    """Days are local, with stray dates set aside. `spans` has the first and last day of "events" and of "counts"."""

    timezone: str
    first_day: date
    last_day: date
    n_trips: int
    n_riders: int
    carried: tuple[str, ...]
    spans: dict[str, tuple[date, date]]


def read_facts(data: Folder) -> Facts:
    facts, day = data.read_json("facts.json"), date.fromisoformat
    return Facts(
        facts["timezone"],
        day(facts["first_day"]),
        day(facts["last_day"]),
        facts["n_trips"],
        facts["n_riders"],
        tuple(facts["carried"]),
        {table: (day(first), day(last)) for table, (first, last) in facts.get("spans", {}).items()},
    )


def part_name(table: TableName, number: int) -> str:
    return f"{table}/part-{number:04d}.parquet"


def parts(data: Folder, table: TableName) -> list[str]:
    """The names of a table's parts, for `data.read_table` or `data.read_arrow`. Empty if the study has no such data."""
    return [f"{table}/{name}" for name in (data / table).children() if name.startswith("part-")]


def read_whole(data: Folder, table: TableName, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """All parts at once, for data that is known to be small."""
    empty = {"trips": TRIPS, "events": EVENTS, "counts": COUNTS}[table].empty_table()
    tables = [data.read_arrow(name, columns) for name in parts(data, table)]
    return pa.concat_tables(tables or [empty.select(columns or empty.column_names)]).to_pandas()


def read_stations(data: Folder) -> pd.DataFrame:
    return data.read_table("stations.parquet")


def read_station_list(data: Folder) -> pd.DataFrame | None:
    return data.read_table("station_list.parquet") if data.exists("station_list.parquet") else None
