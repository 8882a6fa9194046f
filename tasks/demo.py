"""The simulated city, written out as an agency's exports and a study of them."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv

from cityrhythm.models.simulator import City, simulate_city

HEADERS = {
    "rider": "card_id",
    "fare": "fare_type",
    "origin": "entry_station",
    "start": "entry_time",
    "destination": "exit_station",
    "end": "exit_time",
}
PLAIN_ROWS = csv.WriteOptions(include_header=False, quoting_style="none")

STUDY = """\
# A simulated city. Nothing here describes a real place or person.
name = "Simulated city"
timezone = "Europe/Berlin"
country = "DE"
seed = {seed}

[trips]
files = ["trips/*.csv"]
carry = ["fare_type"]
[trips.columns]
rider = "card_id"
origin = "entry_station"
destination = "exit_station"
start = "entry_time"
end = "exit_time"

[stations]
file = "stations.csv"
columns = {{ id = "station", name = "name", latitude = "latitude", longitude = "longitude" }}

[network]
lines = {{ file = "lines.csv", line = "line", station = "station", order = "sequence" }}

[poi]
file = "poi.csv"
station = "station"
counts = [{categories}]
"""


def write_city(
    folder: Path,
    riders: int = 2000,
    stations: int = 60,
    days: int = 365,
    seed: int = 0,
    monthly: bool = True,
    trips_per_rider: float = 134,
) -> Path:
    """Write the files and return the study's path. The same arguments give the same bytes.

    Each trip file ends with three faulty rows. The truth is
    `simulate_city(riders, stations, days, trips_per_rider=trips_per_rider, seed=seed)`.
    """
    city = simulate_city(riders, stations, days, trips_per_rider=trips_per_rider, seed=seed)
    (folder / "trips").mkdir(parents=True, exist_ok=True)
    _write_trips(city, folder / "trips", monthly)
    tables = {
        "stations.csv": city.stations[["station", "name", "latitude", "longitude"]],
        "lines.csv": city.lines,
        "poi.csv": city.poi.reset_index(),
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False, lineterminator="\n")
    study = folder / "study.toml"
    categories = ", ".join(f'"{category}"' for category in city.poi.columns)
    study.write_text(STUDY.format(seed=seed, categories=categories), encoding="utf-8", newline="\n")
    return study


def _write_trips(city: City, folder: Path, monthly: bool) -> None:
    with ExitStack() as stack:
        files, last_trip = {}, {}
        for chunk in city.record_chunks():
            start = chunk["start"].to_numpy()
            order = np.argsort(start, kind="stable")
            table = pa.Table.from_pandas(chunk[list(HEADERS)], preserve_index=False).take(order)
            months, firsts = np.unique(start[order].astype("datetime64[M]"), return_index=True)
            for month, first, after in zip(months, firsts, [*firsts[1:], len(order)], strict=True):
                name = f"{month if monthly else 'trips'}.csv"
                if name not in files:
                    files[name] = stack.enter_context((folder / name).open("wb"))
                    files[name].write(f"{','.join(HEADERS.values())}\n".encode())
                csv.write_csv(table[first:after], files[name], PLAIN_ROWS)
                last_trip[name] = chunk.iloc[order[after - 1]]
        for name, file in files.items():
            file.write(_faulty_rows(last_trip[name]).encode())


def _faulty_rows(trip: pd.Series) -> str:
    faults = [
        {"origin": ""},
        {"start": "0000-00-00 00:00:00"},
        {"start": trip["end"], "end": trip["start"]},
    ]
    return "".join(",".join(str(fault.get(column, trip[column])) for column in HEADERS) + "\n" for fault in faults)
