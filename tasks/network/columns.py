"""The cells that network and POI tables have in common."""

from collections.abc import Sequence

import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile, find_files
from cityrhythm.tasks.ingest.settings import Column, FileFormat
from cityrhythm.tasks.ingest.tables import get_column, normalise_ids, parse_degrees, read_text_table


def one_file(root: str, path: str, setting: str) -> SourceFile:
    file, *others = find_files(root, [path], setting)
    if others:
        raise StudyError(f'{setting}: "{path}" matches {len(others) + 1} files. Name one.')
    return file


def read_roles(
    file: SourceFile, settings: FileFormat, section: str, more: Sequence[str] = (), max_rows: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The text of every column that the section names, by its key, and the table itself, which also has `more`."""
    roles = {key: column for key, column in settings if isinstance(column, Column) and key != "join_on"}
    table = read_text_table(
        file, [*roles.values(), *more], encoding=settings.encoding, sheet=settings.sheet, max_rows=max_rows
    )
    cells = {key: get_column(table, column, file.name, f"{section}.{key}") for key, column in roles.items()}
    return pd.DataFrame(cells), table


def labels(text: pd.Series) -> pd.Series:
    """Names that people type, such as lines and categories. "Red", "RED" and "red." take the commonest spelling."""
    typed = normalise_ids(text)
    spellings = typed.value_counts().sort_index().sort_values(ascending=False, kind="stable").index.to_series()
    keys = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
    return typed.map(spellings.groupby(keys).transform("first")).astype("str")


def coordinates(latitude: pd.Series, longitude: pd.Series, where: str) -> pd.DataFrame:
    """Degrees, missing where a cell is blank or both are 0, which is how exports say that they do not know."""
    places = pd.DataFrame({"latitude": parse_degrees(latitude), "longitude": parse_degrees(longitude)})
    wrong = (places["latitude"].abs() > 90) | (places["longitude"].abs() > 180)
    if places.isna().any(axis=1).all():  # As with degrees, minutes and seconds.
        wrong |= latitude.str.contains(r"\d") & longitude.str.contains(r"\d")
    if wrong.any():
        row = wrong.idxmax()
        raise StudyError(
            f"{where}: row {row} has latitude {latitude[row]} and longitude {longitude[row]}. "
            "Give decimal degrees (WGS 84), and check that the two columns are not swapped."
        )
    return places.where(places.notna().all(axis=1) & places.ne(0).any(axis=1))
