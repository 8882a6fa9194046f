"""Gathering the steps' results into the content of a run."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import pandas as pd

from cityrhythm.tasks.exports import write_exports
from cityrhythm.tasks.report import render_report
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.version import FORMAT_VERSION, versions


@step("Write the report")
def write_report(work: Work, parts: Sequence[Stored], about: Mapping[str, Any]) -> None:
    """Each part may hold results/ to copy, summary.json to merge and stations.parquet to join. The data comes first."""
    summary = {"format_version": FORMAT_VERSION, **about, "versions": versions()}
    for part in parts:
        (part / "results").copy_to(work.out)
        if part.exists("summary.json"):
            summary |= part.read_json("summary.json")
    summary["warnings"] = list(dict.fromkeys(text for part in parts for text in part.warnings))
    work.out.write_json("summary.json", summary)
    stations = (part.read_table("stations.parquet") for part in parts if part.exists("stations.parquet"))
    work.out.write_table("stations.parquet", _named(reduce(_join_stations, stations)))
    write_exports(work.out)
    work.out.replace_bytes("report.html", render_report(work.out).encode())


def _join_stations(stations: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    """Add the new columns, and fill gaps in those that both have."""
    whole_numbers = dict.fromkeys(more.select_dtypes("integer").columns, "Int64")
    more = more.astype(whole_numbers).set_index("station").reindex(stations["station"]).reset_index(drop=True)
    shared = more.columns.intersection(stations.columns)
    if "name" in shared:
        stations = stations.assign(name=stations["name"].mask(stations["name"] == stations["station"]))
    filled = stations.assign(**{column: stations[column].fillna(more[column]) for column in shared})
    return pd.concat([filled, more.drop(columns=shared)], axis=1)


def _named(stations: pd.DataFrame) -> pd.DataFrame:
    return stations.assign(name=stations["name"].fillna(stations["station"]))
