"""A network, and the two plain ways of listing one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.tables import normalise_ids, parse_degrees
from cityrhythm.tasks.network.columns import coordinates, labels, read_roles
from cityrhythm.tasks.network.settings import EdgeList, LineList


@dataclass(frozen=True)
class Network:
    """`links` joins nodes: from_station, to_station. `stops` has each `key` that the data may use, with its `node`,
    `name`, `latitude` and `longitude`."""

    links: pd.DataFrame
    stops: pd.DataFrame


def link_table(first: object, second: object) -> pd.DataFrame:
    links = pd.DataFrame({"from_station": np.asarray(first), "to_station": np.asarray(second)}, dtype="str")
    return links[links["from_station"] != links["to_station"]].dropna().drop_duplicates()


def read_edges(file: SourceFile, settings: EdgeList) -> Network:
    cells, _ = read_roles(file, settings, "network.edges")
    # A row with one end lists a terminus, or is a note.
    links = link_table(normalise_ids(cells["from_station"]), normalise_ids(cells["to_station"]))
    if links.empty:
        raise StudyError(f"{file.name}: no row links two stations. Check network.edges in the study file.")
    return Network(links, _stops(pd.concat([links["from_station"], links["to_station"]], ignore_index=True)))


def read_lines(file: SourceFile, settings: LineList) -> Network:
    cells, table = read_roles(file, settings, "network.lines")
    cells = cells[table.ne("").sum(axis=1) > 1]  # A lone cell is a heading or a note.
    cells = cells.assign(station=normalise_ids(cells["station"]), line=labels(cells["line"]))
    order = parse_degrees(cells["order"]) if settings.order else cells.index.to_series()
    runs = cells[["line", "station"]].assign(order=order)
    if len(gaps := runs.index[runs.isna().any(axis=1)]):
        role = runs.loc[gaps[0]].isna().idxmax()
        what = "number for its order" if role == "order" else role
        raise StudyError(f"{file.name}: row {gaps[0]} has no {what}. Fill it in, or check network.lines.{role}.")
    runs = runs.drop_duplicates().sort_values(["line", "order"], kind="stable")
    if len(clashes := runs[runs.duplicated(["line", "order"])]):
        raise StudyError(
            f"{file.name}: row {clashes.index[0]} puts a second station in place {clashes['order'].iloc[0]:g} of line "
            f'"{clashes["line"].iloc[0]}". Add the column that tells its directions or branches apart to '
            'network.lines.line, as in line = ["Line", "Direction"].'
        )
    links = link_table(runs["station"], runs.groupby("line")["station"].shift(-1))
    if links.empty:
        raise StudyError(f"{file.name}: no line has two stations. Check network.lines.line in the study file.")
    stops = _stops(cells["station"])
    if settings.name:
        stops["name"] = normalise_ids(cells["name"])
    if settings.latitude:
        stops[["latitude", "longitude"]] = coordinates(cells["latitude"], cells["longitude"], file.name)
    return Network(links, stops)


def _stops(ids: pd.Series) -> pd.DataFrame:
    nameless = pd.Series(index=ids.index, dtype="str")
    return pd.DataFrame({"key": ids, "node": ids, "name": nameless, "latitude": np.nan, "longitude": np.nan})
