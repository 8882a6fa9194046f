"""The public results of one run, which are all that the report may read."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.report.maps import Atlas
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP

type Row = dict[str, Any]


class Results:
    def __init__(self, run: Folder) -> None:
        self._run = run
        self._tables: dict[str, pd.DataFrame] = {}
        self.summary: dict[str, Any] = run.read_json("summary.json")

    def table(self, name: str) -> pd.DataFrame:
        """A table such as "topics/grid", less any row about too few riders. One that the run lacks is empty."""
        if name not in self._tables:
            file = f"{name}.parquet"
            table = self._run.read_table(file) if self._run.exists(file) else pd.DataFrame()
            self._tables[name] = table[table["n_riders"] >= SMALLEST_PUBLIC_GROUP] if "n_riders" in table else table
        return self._tables[name]

    @cached_property
    def stations(self) -> pd.DataFrame:
        return self.table("stations").set_index("station")

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.stations, self.table("graphs/edges"))

    @cached_property
    def place(self) -> str:
        """What a station is called: counters are not stations."""
        return "location" if all(source.startswith("counts") for source in self.summary["input"]) else "station"

    def names(self, stations: Iterable[str]) -> list[str]:
        return [self.stations["name"].get(station, station) for station in stations]


def records(table: pd.DataFrame) -> list[Row]:
    """Rows for a template, with None for whatever is missing."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def grouped(table: pd.DataFrame, column: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in records(table):
        groups.setdefault(row[column], []).append(row)
    return groups
