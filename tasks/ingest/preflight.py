"""Faults that show in the first rows of a file, found before any server starts."""

import re

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.formats import open_sheets
from cityrhythm.tasks.ingest.layout import expected_columns, source_files, usable_sheets
from cityrhythm.tasks.ingest.rows.batch import Reading, Rows
from cityrhythm.tasks.ingest.settings import Source
from cityrhythm.tasks.ingest.station_list import read_station_file, station_file
from cityrhythm.tasks.ingest.times.order import DayOrder
from cityrhythm.tasks.ingest.times.parse import TimeReader
from cityrhythm.tasks.ingest.times.zones import NO_TIME
from cityrhythm.tasks.study import Study


def check_sources(study: Study) -> list[SourceFile]:
    """Raise StudyError for a missing file, a wrong column or an empty table. Returns the files."""
    found = []
    for source in study.sources:
        files = source_files(study.root, source)
        filled = [file for file in files if _has_rows(file, source)]
        if not filled:
            others = f" So are the other {len(files) - 1} files of {source.kind}.files." if len(files) > 1 else ""
            what = f'"{source.sheet}" is absent or empty' if source.sheet else "the table is empty"
            raise StudyError(f"{files[0].name}: {what}.{others}")
        _check_first_rows(filled[0], Reading(source, study.timezone, study.period, study.stations.aliases))
        found += files
    if listed := station_file(study.root, study.stations):
        read_station_file(listed, study.stations)
        found.append(listed)
    return found


def _has_rows(file: SourceFile, source: Source) -> bool:
    with open_sheets(file, expected_columns(source), source) as sheets:
        return sum(sheet.has_rows for sheet, _ in usable_sheets(sheets, source, [])) > 0


def _check_first_rows(file: SourceFile, reading: Reading) -> None:
    """Refuse a column that is there but holds something else."""
    source = reading.source
    reader = TimeReader(reading.timezone, DayOrder(), source.time_format)
    role = "start" if source.kind == "trips" else "time"
    with open_sheets(file, expected_columns(source), source) as sheets:
        for sheet, layout in usable_sheets(sheets, source, []):
            if not (batch := next(filter(len, sheet.batches()), None)):
                continue
            rows = Rows(batch, sheet, layout, reading, reader)
            times = reader.read(rows.columns(role))
            if rows.open.any() and (times.day == NO_TIME).all() and not batch.broken.all():
                row = int(rows.open.argmax())
                # The column may hold riders' ids, so only the form of the cell is shown.
                text = " ".join(column[row].as_py() for column in rows.columns(role))[:40]
                form = re.sub(r"\d", "0", re.sub(r"[^\W\d]", "x", text))
                raise StudyError(
                    f"{sheet.name}: {source.kind}.columns.{role} holds no dates. Row {sheet.first_row + row} is like "
                    f'"{form}". Name another column, or set {source.kind}.time_format, as in "%d/%m/%Y %H:%M".'
                )
            if source.kind != "counts":
                rows.require_clock(times, role)
            return
