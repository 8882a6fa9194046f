"""Reading a finished run."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.urls import absolute_url
from cityrhythm.tasks.version import FORMAT_VERSION

ANALYSES = ("seasons", "topics", "segments")
LATEST = "latest.json"
RECORD = "run.json"


@dataclass(frozen=True)
class Run:
    """A run's summary, tables and models."""

    folder: Folder

    @property
    def id(self) -> str:
        return self.folder.url.rpartition("/")[2]

    @property
    def report(self) -> str:
        return f"{self.folder.url}/report.html"

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = self.folder.read_json("summary.json")
        if summary["format_version"] > FORMAT_VERSION:
            raise StudyError(f"{self.folder.url} was written by a later cityrhythm. Upgrade to open it.")
        return summary

    @cached_property
    def record(self) -> dict[str, Any]:
        """When the run was published, and the keys of the stored steps that it was made from."""
        return dict(self.folder.read_json(RECORD))

    @property
    def analyses(self) -> list[str]:
        return [name for name in ANALYSES if name in self.summary]

    @property
    def tables(self) -> list[str]:
        return [name.removesuffix(".parquet") for name in self.folder.files() if name.endswith(".parquet")]

    def table(self, name: str) -> pd.DataFrame:
        """A table by its name in `tables`, such as "seasons/outlier_days"."""
        if not self.folder.exists(f"{name}.parquet"):
            raise KeyError(f'This run has no table "{name}". It has: {", ".join(self.tables)}.')
        return self.folder.read_table(f"{name}.parquet")

    def model(self, analysis: str) -> Any:
        """The fitted estimator of "seasons", "topics" or "segments"."""
        return self._storage(analysis).load_model(self.folder)

    def profiles(self, analysis: str) -> dict[str, pd.DataFrame]:
        """For each kind of component in an analysis, one row per numbered component."""
        return dict(self._storage(analysis).component_profiles(self.folder))

    def as_input(self) -> Stored:
        """The run as a step's argument. Its key is not in the store, so a child keeps none of its rider data alive."""
        return Stored(self.folder.url, f"runs/{self.id}")

    def _storage(self, analysis: str) -> ModuleType:
        if analysis not in self.analyses:
            raise KeyError(f'This run has no "{analysis}". It has: {", ".join(self.analyses)}.')
        return import_module(f"cityrhythm.tasks.{analysis}.stored")


def latest_run(out: Folder) -> Run | None:
    if not out.exists(LATEST):
        return None
    run = Run(out / out.read_json(LATEST)["run"])
    return run if run.folder.exists(RECORD) else None


def open_run(path: object) -> Run:
    """Open the latest run of a results folder, or one run's own folder. `path` may be an fsspec URL."""
    folder = Folder(absolute_url(path))
    run = Run(folder) if folder.exists("summary.json") else latest_run(folder)
    if not run:
        raise StudyError(f"{path} holds no finished run. `cityrhythm run` makes one.")
    return run
