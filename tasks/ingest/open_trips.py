"""Trips that have begun, for which a destination is to be predicted."""

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest import canonical, values
from cityrhythm.tasks.ingest.columns import locate
from cityrhythm.tasks.ingest.formats import open_sheets
from cityrhythm.tasks.ingest.layout import expected_columns, usable_sheets
from cityrhythm.tasks.ingest.merge.columns import timestamps
from cityrhythm.tasks.ingest.rows.batch import Reading, Rows
from cityrhythm.tasks.ingest.settings import Column, Period, TapColumns, TapSource
from cityrhythm.tasks.ingest.times.order import DayOrder, settle
from cityrhythm.tasks.ingest.times.parse import TimeReader
from cityrhythm.tasks.ingest.times.zones import to_local, to_utc
from cityrhythm.tasks.study import Study


def read_open_trips(study: Study, file: SourceFile) -> pd.DataFrame:
    """`row, rider, origin, start, local_start` for every row but exit taps, null where a cell is blank or unreadable.

    The columns are those of the study's trips or taps, or else are called rider, origin and start.
    """
    source = _as_entries(study, file)
    reading = Reading(source, study.timezone, Period(), study.stations.aliases)
    assumed = DayOrder(source.day_first)
    tables = _read(file, reading, assumed)
    if (settled := settle(assumed.votes, [], file.name, "trips" if study.trips else "taps")) != assumed.assumed:
        tables = _read(file, reading, DayOrder(assumed=settled))
    if not any(tables):
        raise StudyError(f"{file.name}: the table is empty.")
    return pa.concat_tables(tables).to_pandas()


def _as_entries(study: Study, file: SourceFile) -> TapSource:
    """A trip with no destination is an entry tap."""
    if not (sources := (*study.trips, *study.taps)):
        raise StudyError("Destinations are predicted from trips or taps, and the study has only counts.")
    names = {"rider": ("rider", "rider"), "station": ("origin", "station"), "time": ("start", "time")}
    columns = {}
    for role, (of_trips, of_taps) in names.items():
        known = [source.columns.mapped().get(of_taps if source.kind == "taps" else of_trips) for source in sources]
        columns[role] = Column(any=(*(names for column in known if column for names in column.any), (of_trips,)))
    shared = sources[0].model_dump(include={"encoding", "time_format", "day_first", "day_starts_at", "no_station"})
    entries = TapSource(files=(file.name,), columns=TapColumns(**columns), **shared)
    with open_sheets(file, expected_columns(entries), entries) as sheets:
        headers = [sheet.header for sheet in sheets]
    for taps in study.taps:
        if (direction := taps.columns.direction) and any(locate(header, direction) for header in headers):
            return entries.model_copy(
                update={"columns": TapColumns(**columns, direction=direction), "entries": taps.entries}
            )
    return entries


def _read(file: SourceFile, reading: Reading, order: DayOrder) -> list[pa.Table]:
    source, tables = reading.source, []
    assert isinstance(source, TapSource)
    reader = TimeReader(reading.timezone, order, source.time_format)
    with open_sheets(file, expected_columns(source), source) as sheets:
        for sheet, layout in usable_sheets(sheets, source, []):
            first_row = sheet.first_row
            for batch in filter(len, sheet.batches()):
                rows = Rows(batch, sheet, layout, reading, reader)
                times = reader.read(rows.columns("time"))
                rows.require_clock(times, "time")
                start = to_utc(times.written(source.day_starts_at), times.offset_seconds, reading.timezone).utc
                rows.select(local := to_local(start, reading.timezone))
                if rows.has("direction"):
                    rows.exclude(~values.is_one_of(rows.text("direction"), source.entries), "not an entry")
                columns = {
                    "row": first_row + np.arange(len(batch)),
                    "rider": rows.ids("rider").dictionary_decode(),
                    "origin": values.blank_where(batch.broken, rows.stations("station")[0].dictionary_decode()),
                    "start": timestamps(start, canonical.UTC),
                    "local_start": timestamps(local, canonical.LOCAL),
                }
                tables.append(pa.table(columns).filter(rows.open))
                first_row += len(batch)
    return tables
