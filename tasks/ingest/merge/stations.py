"""The stations in the data, with names and coordinates from the user's list or else from the trips."""

from collections.abc import Callable, Collection

import pandas as pd

from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.columns import plain_name
from cityrhythm.tasks.ingest.inventory import Inventory
from cityrhythm.tasks.ingest.rows.places import PLACES
from cityrhythm.tasks.ingest.settings import StationSettings
from cityrhythm.tasks.ingest.station_list import read_station_file
from cityrhythm.tasks.ingest.tables import normalise_ids, parse_degrees
from cityrhythm.tasks.ingest.values import NO_VALUE

_PLACE = ["latitude", "longitude"]
_SHOWN = 5


def write_stations(
    out: Folder,
    ids: Collection[str],
    inventory: Inventory,
    file: SourceFile | None,
    settings: StationSettings,
    warn: Callable[[str], None],
) -> pd.DataFrame:
    index = pd.Index(sorted(ids), name="station", dtype="str")
    spelling = pd.Series(index.map(lambda name: plain_name(name).lstrip("0")), index=index)[
        ~index.str.contains(r"\d\W+\d")
    ]
    if len(alike := spelling[spelling.duplicated(keep=False)].sort_values(kind="stable")):
        warn(
            f"Some station ids differ only in case, punctuation or leading zeros: {_some(alike.index)}. "
            "If they are one station, say so in stations.aliases."
        )
    stations = _from_trips(inventory).reindex(index)
    if file:
        listed = _from_list(out, file, settings, warn)
        if len(absent := index.difference(listed.index)):
            # If none matches, the column may not hold stations at all, and its values may be riders' ids.
            which = f": {_some(absent)}" if len(absent) < len(index) else ". Check stations.columns.id"
            warn(f"{file.name} lacks {len(absent):,} of the data's {len(index):,} stations, which are kept{which}.")
        stations = listed.reindex(index).fillna(stations)
    stations = stations.reset_index().astype({"name": "str"})
    stations["name"] = stations["name"].fillna(stations["station"])
    out.write_table("stations.parquet", stations)
    return stations


def _from_list(out: Folder, file: SourceFile, settings: StationSettings, warn: Callable[[str], None]) -> pd.DataFrame:
    table, roles = read_station_file(file, settings)
    station = normalise_ids(roles["id"], settings.aliases)
    # A station's own row comes before that of an id it once had.
    order = (station != roles["id"])[station.notna()].sort_values(kind="stable").index
    rows = order[~station[order].duplicated()].sort_values()
    others = table.loc[rows, ~table.columns.duplicated() & (table.columns != "station")]
    out.write_table("station_list.parquet", pd.concat([station[rows].rename("station"), others], axis="columns"))

    if len(twice := roles.drop_duplicates()["id"].dropna().loc[lambda ids: ids.duplicated()].unique()):
        warn(f"{file.name} has rows that differ for one id, of which the first is used: {_some(twice)}.")
    listed = pd.DataFrame(
        {"name": roles["name"].replace("", None)} | {part: parse_degrees(roles[part]) for part in _PLACE}
    )
    impossible = (listed["latitude"].abs() > 90) | (listed["longitude"].abs() > 180)
    impossible |= (listed[_PLACE].isna() & ~roles[_PLACE].isin(NO_VALUE)).any(axis="columns")
    if impossible.any():
        warn(
            f"{file.name}: the coordinates in {impossible.sum():,} rows, from row {impossible.idxmax()}, are not in "
            "degrees and are not used. Check stations.columns.latitude and longitude."
        )
    listed.loc[~_on_earth(listed), _PLACE] = float("nan")
    return listed.loc[rows].set_axis(pd.Index(station[rows]))


def _from_trips(inventory: Inventory) -> pd.DataFrame:
    """The name and the position that each station has most often."""
    batches = [batch for batch in inventory.batches if batch.has_places]
    tables = [batch.pile.folder.read_table(batch.file("places.parquet")) for batch in batches]
    places = pd.concat(tables or [PLACES.empty_table().to_pandas()], ignore_index=True)

    def commonest(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        counted = rows.groupby(["station", *columns])["n"].sum().sort_values(ascending=False, kind="stable")
        return counted.reset_index().drop_duplicates("station").set_index("station")[columns]

    return commonest(places, ["name"]).join(commonest(places[_on_earth(places)], _PLACE), how="outer")


def _on_earth(places: pd.DataFrame) -> pd.Series:
    """Exports write 0, 0 for an unknown position."""
    latitude, longitude = places["latitude"].abs(), places["longitude"].abs()
    return (latitude <= 90) & (longitude <= 180) & (latitude + longitude > 0)


def _some(names: Collection[str]) -> str:
    return ", ".join(list(names)[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")
