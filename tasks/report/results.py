"""The public results of one run, which are all that the report may read."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.report.maps import Atlas

SMALLEST_GROUP = 10  # Fewer riders than this are never profiled.


class Results:
    def __init__(self, run: Folder) -> None:
        self._run = run
        self._tables: dict[str, pd.DataFrame] = {}
        self.summary: dict[str, Any] = run.read_json("summary.json")

    def table(self, name: str) -> pd.DataFrame:
        """A table such as "topics/grid". One that the run does not have is empty."""
        if name not in self._tables:
            file = f"{name}.parquet"
            self._tables[name] = self._run.read_table(file) if self._run.exists(file) else pd.DataFrame()
        return self._tables[name]

    @cached_property
    def stations(self) -> pd.DataFrame:
        return self.table("stations").set_index("station")

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.stations, self.table("graphs/edges"))

    def names(self, stations: Iterable[str]) -> list[str]:
        return [self.stations["name"].get(station, station) for station in stations]
