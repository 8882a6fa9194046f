"""The user's list of stations."""

import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile, find_files
from cityrhythm.tasks.ingest.settings import Column, StationSettings
from cityrhythm.tasks.ingest.tables import get_column, has_column, normalise_ids, read_text_table

_USUAL_NAMES = {
    "id": Column.named("id", "station_id", "stop_id", "location_id", "station", "code"),
    "name": Column.named("name", "station_name", "stop_name"),
    "latitude": Column.named("latitude", "lat", "stop_lat"),
    "longitude": Column.named("longitude", "lon", "lng", "long", "stop_lon"),
}


def station_file(root: str, settings: StationSettings) -> SourceFile | None:
    if settings.file is None:
        return None
    file, *others = find_files(root, [settings.file], "stations.file")
    if others:
        raise StudyError(f'stations.file: "{settings.file}" matches {len(others) + 1} files. Name one.')
    return file


def read_station_file(file: SourceFile, settings: StationSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The whole list, and its id, name, latitude and longitude, all as text. Ids are normalised, without aliases."""
    named = settings.columns.mapped()
    columns = _USUAL_NAMES | named
    table = read_text_table(file, list(columns.values()), encoding=settings.encoding, sheet=settings.sheet)
    roles = pd.DataFrame("", index=table.index, columns=list(columns), dtype="str")
    for role, column in columns.items():
        if role == "id" or role in named or has_column(table, column):
            roles[role] = get_column(table, column, file.name, f"stations.columns.{role}")
    return table, roles.assign(id=normalise_ids(roles["id"]))
