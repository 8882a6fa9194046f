"""Stations' names and coordinates, where the trips themselves carry them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.rows.batch import Rows

PLACES = pa.schema(
    {"station": pa.string(), "name": pa.string(), "latitude": pa.float64(), "longitude": pa.float64(), "n": pa.int64()}
)
_VERSIONS_KEPT = 5


def count_places(rows: Rows, ends: Mapping[str, pa.DictionaryArray]) -> pa.Table | None:
    """How often each station has each name and position. Bikes that report their own give many, so few are kept."""
    tables = []
    for end, stations in ends.items():
        roles = {part: f"{end}_{part}" for part in ("name", "latitude", "longitude") if rows.has(f"{end}_{part}")}
        if roles:
            text = pa.table({"station": stations} | {part: rows.text(role) for part, role in roles.items()})
            tables.append(_tally(text.filter(rows.open & values.mask(stations.is_valid()))))
    return pa.concat_tables(tables) if tables else None


def _tally(text: pa.Table) -> pa.Table:
    counted = text.group_by(text.column_names, use_threads=False).aggregate([([], "count_all")])
    station = counted["station"].cast(pa.string())
    order = np.argsort(-counted["count_all"].to_numpy(), kind="stable")
    stations = pd.Series(station.take(order).to_pandas())
    counted = counted.take(order[stations.groupby(stations).cumcount() < _VERSIONS_KEPT])

    def cells(part: str) -> pa.Array:
        return counted[part].combine_chunks() if part in text.column_names else pa.repeat("", len(counted))

    names = values.blank_where(values.among(cells("name"), values.NO_VALUE), cells("name"))
    degrees = [values.to_degrees(cells(part)) for part in ("latitude", "longitude")]
    return pa.table([counted["station"].cast(pa.string()), names, *degrees, counted["count_all"]], schema=PLACES)
