"""The network in a GTFS feed: stops that follow each other on any trip, transfers, and short walks."""

import zipfile
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile, find_files
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.columns import locate
from cityrhythm.tasks.ingest.formats import open_sheets
from cityrhythm.tasks.ingest.settings import Column, FileFormat
from cityrhythm.tasks.ingest.sheets import rows_of_data
from cityrhythm.tasks.ingest.tables import get_column, has_column, normalise_ids, read_text_table
from cityrhythm.tasks.ingest.values import clean_ids, to_degrees
from cityrhythm.tasks.network.columns import coordinates, one_file
from cityrhythm.tasks.network.links import Network, link_table
from cityrhythm.tasks.urls import absolute_url

_REQUIRED = {"stops.txt": ("stop_id",), "stop_times.txt": ("trip_id", "stop_id", "stop_sequence")}
_OPTIONAL = {
    "stops.txt": ("stop_code", "stop_name", "stop_lat", "stop_lon", "location_type", "parent_station"),
    "transfers.txt": ("from_stop_id", "to_stop_id", "transfer_type"),
    "agency.txt": ("agency_timezone",),
}
_TABLES = (*_REQUIRED, "transfers.txt", "agency.txt")
# The others forbid a transfer, or keep riders in their seats while the vehicle runs on.
_TRANSFERS_ON_FOOT = ("", "0", "1", "2")
_MAX_WALKS = 8
_SAME_PLACE_DEGREES = 0.005


@dataclass(frozen=True)
class Feed:
    """The file that holds each table: one zip for all, or a file of its own."""

    name: str
    files: dict[str, SourceFile]

    def where(self, table: str) -> str:
        return f"{self.name}/{table}"

    def read(self, table: str, max_rows: int | None = None) -> pd.DataFrame:
        """The columns that are used, blank where an optional one is absent."""
        required, optional = _REQUIRED.get(table, ()), _OPTIONAL.get(table, ())
        cells = read_text_table(self.files[table], [*required, *optional], sheet=table, max_rows=max_rows)
        if absent := [name for name in required if not has_column(cells, name)]:
            raise StudyError(f'{self.where(table)}: no column "{absent[0]}", which GTFS requires.')
        present = [name for name in (*required, *optional) if has_column(cells, name)]
        used = pd.DataFrame({name: get_column(cells, name, self.where(table), "GTFS") for name in present}, cells.index)
        return used.assign(**{name: "" for name in optional if name not in present})

    def has_rows(self, table: str) -> bool:
        if table not in self.files:
            return False
        with open_sheets(self.files[table], (), FileFormat(sheet=table)) as sheets:
            return any(sheet.has_rows for sheet in sheets)


def find_feed(root: str, path: str) -> Feed:
    """A zip, or the folder that it was unpacked into."""
    folder = Folder(absolute_url(path, root))
    if folder.fs.isdir(folder.path()):
        files = {
            name: find_files(root, [f"{path}/{name}"], "network.gtfs")[0] for name in _TABLES if folder.exists(name)
        }
    else:
        file = one_file(root, path, "network.gtfs")
        with file.folder.open(file.filename) as stream:
            try:
                members = [PurePosixPath(member).name for member in zipfile.ZipFile(stream).namelist()]
            except zipfile.BadZipFile:
                raise StudyError(f"{path}: not a whole zip. Set network.gtfs to a feed's zip or folder.") from None
        if members.count("stops.txt") > 1:
            raise StudyError(f"{path}: it holds several GTFS feeds. Unpack it, and set network.gtfs to one of them.")
        files = dict.fromkeys((name for name in _TABLES if name in members), file)
    if absent := [name for name in _REQUIRED if name not in files]:
        raise StudyError(f"{path}: no {absent[0]}, so this is not a GTFS feed. Check network.gtfs in the study file.")
    return Feed(path, files)


def read_stops(feed: Feed) -> pd.DataFrame:
    """By stop_id: stop_code, stop_name, latitude, longitude, is_station, and `node`: the station that a stop is in."""
    cells = feed.read("stops.txt")
    ids = {name: normalise_ids(cells[name]) for name in ("stop_id", "stop_code", "stop_name", "parent_station")}
    places = coordinates(cells["stop_lat"], cells["stop_lon"], feed.where("stops.txt"))
    places["is_station"] = normalise_ids(cells["location_type"]) == "1"
    stops = places.assign(**ids).dropna(subset="stop_id").drop_duplicates("stop_id").set_index("stop_id", drop=False)
    # Twice, since a boarding area's parent is a platform.
    parent = stops.pop("parent_station").fillna(stops["stop_id"])
    return stops.assign(node=parent.map(parent).fillna(parent)).rename_axis(None)


def read_gtfs(feed: Feed, key_column: str, walk_m: float) -> Network:
    stops = read_stops(feed)
    links = [_rides(feed, stops), _walks(stops, walk_m)]
    if feed.has_rows("transfers.txt"):
        transfers = feed.read("transfers.txt")
        transfers = transfers[normalise_ids(transfers["transfer_type"]).fillna("").isin(_TRANSFERS_ON_FOOT)]
        ends = (normalise_ids(transfers[name]).map(stops["node"]) for name in ("from_stop_id", "to_stop_id"))
        links.append(link_table(*ends))
    keyed = stops.assign(key=stops[key_column], name=stops["stop_name"]).dropna(subset="key")
    # A name that stops across town share says nothing about which is meant.
    places = keyed.groupby("key")[["latitude", "longitude"]]
    far_apart = (places.transform("max") - places.transform("min") > _SAME_PLACE_DEGREES).any(axis=1)
    return Network(pd.concat(links), keyed.loc[~far_apart, ["key", "node", "name", "latitude", "longitude"]])


def _rides(feed: Feed, stops: pd.DataFrame) -> pd.DataFrame:
    trip, stop, sequence = _read_stop_times(feed, stops.index)
    order = np.lexsort((sequence, trip))
    trip, stop = trip[order], stop[order]
    pairs = pd.unique((stop[:-1].astype(np.int64) * len(stops) + stop[1:])[trip[:-1] == trip[1:]])
    if not len(pairs):
        raise StudyError(f"{feed.where('stop_times.txt')}: no trip calls at two of the stops in stops.txt.")
    return link_table(*(stops["node"].to_numpy()[end] for end in np.divmod(pairs, len(stops))))


def _read_stop_times(feed: Feed, stop_ids: pd.Index) -> list[np.ndarray]:
    """Trip, position in `stop_ids` and sequence as numbers, since a region's feed has tens of millions of rows."""
    feed.read("stop_times.txt", max_rows=1)
    columns = [Column.named(name) for name in _REQUIRED["stop_times.txt"]]
    parts = []
    with open_sheets(feed.files["stop_times.txt"], columns, FileFormat(sheet="stop_times.txt")) as sheets:
        sheet = next(sheets)
        positions = [position for column in columns for position in locate(sheet.header, column) or ()]
        first_row = sheet.first_row
        for batch in sheet.batches():
            trips, stops, sequences = (batch.cells[position].dictionary_encode() for position in positions)
            trip = pd.util.hash_array(trips.dictionary.to_numpy(zero_copy_only=False))[trips.indices]
            stop = stop_ids.get_indexer(clean_ids(stops.dictionary).to_pandas()).astype(np.int32)[stops.indices]
            sequence = to_degrees(sequences.dictionary)[sequences.indices]
            # On-demand trips call at zones, and have no stop_id.
            kept = rows_of_data(batch, sheet.header) & (stop >= 0)
            if len(bad := np.flatnonzero(batch.broken | (kept & np.isnan(sequence)))):
                raise StudyError(
                    f"{sheet.name}: row {first_row + bad[0]} has too many cells, or no number in stop_sequence."
                )
            parts.append((trip[kept], stop[kept], sequence[kept]))
            first_row += len(batch)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _walks(stops: pd.DataFrame, walk_m: float) -> pd.DataFrame:
    """Bus stops across a street from each other seldom share a station, and each direction would be a world apart."""
    from cityrhythm.models.graphs import nearest_links  # The checks before a run have no need of SciPy.

    nodes = stops[stops["node"] == stops["stop_id"]]
    walks = nearest_links(nodes["node"], nodes["latitude"], nodes["longitude"], _MAX_WALKS, walk_m).links()
    # Between two stations, the feed's own transfers say whether riders can change.
    stations = stops.loc[stops["is_station"] | (stops["node"] != stops["stop_id"]), "node"]
    walks = walks[~(walks["from_station"].isin(stations) & walks["to_station"].isin(stations))]
    return link_table(walks["from_station"], walks["to_station"])
