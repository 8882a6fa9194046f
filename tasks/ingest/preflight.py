"""Faults that show in the first rows of a file, found before any server starts."""

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest.formats import open_sheets
from cityrhythm.tasks.ingest.layout import expected_columns, source_files, usable_sheets
from cityrhythm.tasks.ingest.settings import Source
from cityrhythm.tasks.ingest.station_list import read_station_file, station_file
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
        found += files
    if listed := station_file(study.root, study.stations):
        read_station_file(listed, study.stations)
        found.append(listed)
    return found


def _has_rows(file: SourceFile, source: Source) -> bool:
    with open_sheets(file, expected_columns(source), source) as sheets:
        return sum(sheet.has_rows for sheet, _ in usable_sheets(sheets, source, [])) > 0
