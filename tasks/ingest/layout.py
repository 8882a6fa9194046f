"""Which of a sheet's columns a source reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile, find_files
from cityrhythm.tasks.ingest.columns import locate, plain_name, require
from cityrhythm.tasks.ingest.formats import is_clutter
from cityrhythm.tasks.ingest.limits import check_locations
from cityrhythm.tasks.ingest.settings import Column, CountSource, RiderSource, Source
from cityrhythm.tasks.ingest.sheets import Sheet

# In a table with one column per location, these are never locations.
_NOT_A_LOCATION = re.compile(r"(grand)?total|sum|year|month|week|day|weekday|dayofweek|unnamed\d+")
_OPTIONAL_IN_TIDES = {"rider", "tap_id", "party_size", "end", "departures", "arrivals"}


@dataclass(frozen=True)
class Layout:
    """Positions in the header. `roles` has the study's roles, "carry:NAME" and "filter:NAME"."""

    roles: dict[str, tuple[int, ...]]
    locations: tuple[int, ...]


def source_files(root: str, source: Source) -> list[SourceFile]:
    files = find_files(root, source.files, f"{source.kind}.files")
    return [file for file in files if not is_clutter(file.filename)] or files


def wanted_columns(source: Source) -> dict[str, tuple[Column, str]]:
    """Each role's column, and the setting that names it."""
    wanted = {role: (column, f"{source.kind}.columns.{role}") for role, column in source.columns.mapped().items()}
    for setting in ("include", "exclude"):
        wanted |= {
            f"filter:{name}": (Column.named(name), f"{source.kind}.{setting}") for name in getattr(source, setting)
        }
    if isinstance(source, RiderSource):
        wanted |= {f"carry:{name}": (column, f"{source.kind}.carry") for name, column in source.carry.items()}
    return wanted


def expected_columns(source: Source) -> list[Column]:
    optional = _OPTIONAL_IN_TIDES if source.is_tides else set()
    return [column for role, (column, _) in wanted_columns(source).items() if role not in optional]


def lay_out(sheet: Sheet, source: Source) -> Layout:
    wanted = wanted_columns(source)
    if source.is_tides:
        wanted = _as_in_tides(sheet, source, wanted)
    roles = {role: require(sheet.header, column, sheet.name, setting) for role, (column, setting) in wanted.items()}
    if not isinstance(source, CountSource) or source.columns.location:
        return Layout(roles, ())
    taken = {position for positions in roles.values() for position in positions}
    ignored = {plain_name(name) for name in source.ignore}
    locations = tuple(
        position
        for position, name in enumerate(sheet.header)
        if name
        and position not in taken
        and plain_name(name) not in ignored
        and not _NOT_A_LOCATION.fullmatch(plain_name(name))
    )
    if not locations:
        raise StudyError(f"{sheet.name}: there is no column of counts beside the time. Check counts.columns.")
    check_locations(len(locations), sheet.name)
    return Layout(roles, locations)


def _as_in_tides(sheet: Sheet, source: Source, wanted: dict[str, tuple[Column, str]]) -> dict[str, tuple[Column, str]]:
    """TIDES may leave columns out, and gives each period's end."""
    if isinstance(source, CountSource):
        wanted = wanted | {"end": (Column.named("time_period_end"), "counts.columns.end")}
    absent = {role for role in _OPTIONAL_IN_TIDES & set(wanted) if not locate(sheet.header, wanted[role][0])}
    if absent >= {"departures", "arrivals"}:
        absent.remove("departures")
    return {role: named for role, named in wanted.items() if role not in absent}


def usable_sheets(sheets: Iterator[Sheet], source: Source, skipped: list[str]) -> Iterator[tuple[Sheet, Layout]]:
    """The sheets that hold the source. Notes and other tables beside them in a zip or a workbook go in `skipped`."""
    columns, misfit, found = expected_columns(source), None, False
    for sheet in sheets:
        if not sheet.header:
            continue
        try:
            layout = lay_out(sheet, source)
        except StudyError as error:
            # With most of the columns it is the same table under other names, and must not be passed over.
            if 2 * sum(locate(sheet.header, column) is not None for column in columns) > len(columns):
                raise
            misfit = misfit or error
            skipped.append(sheet.name)
        else:
            found = True
            yield sheet, layout
    if misfit and not found:
        raise misfit
