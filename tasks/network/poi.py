"""Points of interest, as counts by station or as points."""

import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.tables import get_column, normalise_ids, parse_numbers
from cityrhythm.tasks.ingest.values import NO_VALUE
from cityrhythm.tasks.network.columns import coordinates, labels, read_roles
from cityrhythm.tasks.network.settings import PoiSettings

MAX_CATEGORIES = 2_000


def read_counts(file: SourceFile, settings: PoiSettings) -> pd.DataFrame:
    """The file's own station ids × categories. A blank cell is 0."""
    categories = list(dict.fromkeys(settings.counts or ()))
    cells, table = read_roles(file, settings, "poi", categories)
    ids = normalise_ids(cells["station"]).dropna()
    text = pd.DataFrame({name: get_column(table, name, file.name, "poi.counts") for name in categories}).loc[ids.index]
    text = text.mask(text.isin(NO_VALUE), "0").stack()
    numbers = parse_numbers(text, file.name, "poi.decimal", settings.decimal)
    if len(bad := text[~(numbers >= 0)]):
        row, category = bad.index[0]
        raise StudyError(
            f'{file.name}: row {row} has "{bad.iloc[0][:40]}" under "{category}", which is not a count. '
            "Correct it, or take the column out of poi.counts."
        )
    if not numbers.any():
        raise StudyError(f"{file.name}: no station has any point of interest. Check poi.station and poi.counts.")
    counts = numbers.unstack()[categories]
    ids = ids[~pd.concat([ids, counts], axis=1, ignore_index=True).duplicated()]
    if len(twice := ids[ids.duplicated()]):
        first, second, *_ = ids.index[ids == twice.iloc[0]]
        raise StudyError(f'{file.name}: rows {first} and {second} give different counts for "{ids[first]}". Keep one.')
    return counts.loc[ids.index].set_axis(pd.Index(ids))


def read_points(file: SourceFile, settings: PoiSettings, max_rows: int | None = None) -> pd.DataFrame:
    """Category, latitude and longitude, each missing where the row has none."""
    cells, _ = read_roles(file, settings, "poi", max_rows=max_rows)
    category = labels(cells["category"])
    if category.nunique() > MAX_CATEGORIES:
        raise StudyError(
            f"{file.name}: {category.nunique():,} categories are more than the limit of {MAX_CATEGORIES:,}. "
            "Set poi.category to a column of kinds, such as school or shop."
        )
    return coordinates(cells["latitude"], cells["longitude"], file.name).assign(category=category)
