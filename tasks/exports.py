"""A run's public tables for spreadsheets, and its stations for a GIS."""

import codecs

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from cityrhythm.tasks.folder import Folder

FORMULA = r"^(\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"  # The escapes are the full-width = + - @.
NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def write_exports(run: Folder) -> None:
    """Write each public Parquet table as CSV beside it, and stations.geojson."""
    for name in run.files():
        if name.endswith(".parquet") and "private" not in name.split("/"):
            write_csv(run, f"{name.removesuffix('.parquet')}.csv", run.read_arrow(name))
    if run.exists("stations.parquet"):
        run.write_json("stations.geojson", _feature_collection(run.read_table("stations.parquet")))


def write_csv(folder: Folder, name: str, table: pd.DataFrame | pa.Table) -> None:
    """Write a table that is safe to open in a spreadsheet: text that would run as a formula gains a leading `'`."""
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table, preserve_index=False)
    headers = _as_text(pa.array(table.column_names, pa.string())).to_pylist()
    with folder.open(name, "wb") as file:
        file.write(codecs.BOM_UTF8)  # Without it, Excel garbles every name outside ASCII.
        csv.write_csv(pa.table([_for_spreadsheet(column) for column in table.columns], headers), file)


def _for_spreadsheet(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        return _as_text(column.cast(pa.string()))
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_timestamp(column.type):  # Spreadsheets do not read "08:00:00.000000" as a time.
        return column.cast(pa.timestamp("s", column.type.tz), safe=False)
    return column


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    runs = pc.and_not(pc.match_substring_regex(values, FORMULA), pc.match_substring_regex(values, NEGATIVE_NUMBER))
    return pc.if_else(runs, pc.binary_join_element_wise("'", values, ""), values)


def _feature_collection(stations: pd.DataFrame) -> dict[str, object]:
    """A station with no coordinates keeps its row, with a null geometry."""
    points = stations.reindex(columns=["longitude", "latitude"]).astype(float)
    properties = stations.drop(columns=points.columns, errors="ignore").to_dict("records")
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": point} if known else None, "properties": row}
        for point, known, row in zip(points.to_numpy(), points.notna().all(axis=1), properties, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}
