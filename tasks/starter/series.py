"""Files that belong together, as one source with a pattern that later files will match."""

import glob
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from cityrhythm.tasks.files import find_files
from cityrhythm.tasks.ingest.columns import locate
from cityrhythm.tasks.ingest.settings import Column
from cityrhythm.tasks.starter.section import Section

# Settings that are gathered from the values seen, and so differ between the files of one series.
_GATHERED = ("no_station", "missing_values", "ignore", "entries", "exits")


def join_series(sections: Sequence[Section], root: str) -> list[Section]:
    """Sections that differ only in their columns' names become one. Each gets its `files`."""
    series: list[Section] = []
    for section in sections:
        for position, earlier in enumerate(series):
            if joined := _join(earlier, section):
                series[position] = joined
                break
        else:
            series.append(section)
    return [part for section in series for part in _with_files(section, series, root)]


def _join(a: Section, b: Section) -> Section | None:
    fixed = [{key: value for key, value in one.settings.items() if key not in _GATHERED} for one in (a, b)]
    if (a.name, a.about, a.columns.keys(), fixed[0]) != (b.name, b.about, b.columns.keys(), fixed[1]):
        return None
    columns = {}
    for role, first in a.columns.items():
        second = b.columns[role]
        is_same = all(locate(sample.header, first) == locate(sample.header, second) for sample in b.samples)
        columns[role] = first if is_same else {"any": [*(first["any"] if isinstance(first, dict) else [first]), second]}
        # An earlier name may be another column in the later files.
        if any(
            locate(sample.header, Column.model_validate(columns[role])) != locate(sample.header, second)
            for sample in b.samples
        ):
            return None
    gathered = {
        key: list(dict.fromkeys([*a.settings.get(key, ()), *b.settings.get(key, ())]))
        for key in _GATHERED
        if key in a.settings or key in b.settings
    }
    if any((key in a.settings) != (key in b.settings) for key in ("entries", "exits")):
        return None
    return replace(
        a,
        settings=a.settings | gathered,
        columns=columns,
        notes=b.notes | a.notes,
        to_do=list(dict.fromkeys([*a.to_do, *b.to_do])),
        samples=[*a.samples, *b.samples],
        stations=a.stations | b.stations,
    )


def _with_files(section: Section, series: Sequence[Section], root: str) -> list[Section]:
    """A source finds its own sheets in a file, unless another source reads the same file."""
    tables = [table for sample in section.samples for table in sample.tables]
    shared = {
        table.file for other in series if other is not section for sample in other.samples for table in sample.tables
    }
    by_sheet: dict[str | None, list[str]] = {}
    for table in tables:
        by_sheet.setdefault(table.sheet if table.file in shared else None, []).append(table.file.name)
    return [
        replace(
            section, settings={"files": _patterns(files, root)} | ({"sheet": sheet} if sheet else {}) | section.settings
        )
        for sheet, files in by_sheet.items()
    ]


def _patterns(files: Sequence[str], root: str) -> list[str]:
    """Names that differ only in their numbers become a pattern, if it matches no other file."""
    alike: dict[str, set[str]] = {}
    for name in sorted(files):
        folder, filename = posixpath.split(name)
        stem, dot, suffix = filename.partition(".")
        parts = map(glob.escape, re.split(r"\d(?:[\d_-]*\d)?", stem))
        pattern = re.sub(r"^\*", "[0-9]*", "*".join(parts)) + dot + glob.escape(suffix)
        alike.setdefault(posixpath.join(glob.escape(folder), pattern), set()).add(name)
    listed = []
    for pattern, names in alike.items():
        fits = len(names) > 1 and {file.name for file in find_files(root, [pattern], "FILE")} == names
        listed += [pattern] if fits else sorted(names)
    return listed
