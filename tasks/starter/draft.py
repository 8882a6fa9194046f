"""From files to the text of a study."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile, find_files
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.formats import is_clutter
from cityrhythm.tasks.network.joins import some
from cityrhythm.tasks.starter.counts import has_hours_for_names
from cityrhythm.tasks.starter.feeds import feed_section, split_feeds
from cityrhythm.tasks.starter.places import find_places
from cityrhythm.tasks.starter.sample import Sample, take_samples
from cityrhythm.tasks.starter.section import Section, comments, printable
from cityrhythm.tasks.starter.series import join_series
from cityrhythm.tasks.starter.times import find_times, has_times_for_names
from cityrhythm.tasks.starter.travel import find_source
from cityrhythm.tasks.starter.zone import zone_section
from cityrhythm.tasks.urls import absolute_url, is_remote

_NOT_DATA = {".toml", ".md", ".pdf", ".html", ".json", ".png", ".jpg", ".py", ".ipynb"}


@dataclass(frozen=True)
class Draft:
    """`found` says what each file was taken for, `unused` why others were not, and `to_do` what is left."""

    text: str
    found: list[str]
    unused: list[str]
    to_do: list[str]


def draft_study(paths: Iterable[object], folder: object = ".", timezone: str | None = None) -> Draft:
    """A study of these files, folders or patterns, to be saved in `folder`. Only their first rows are read."""
    root, unused = absolute_url(folder), list[str]()
    feeds, files = split_feeds(_find(paths, root), root)
    samples = take_samples(files, unused)
    unused += [_no_header(sample) for sample in samples if has_times_for_names(sample)]
    samples = [sample for sample in samples if not has_times_for_names(sample)]

    guesses = [find_source(sample) for sample in samples]
    sources = join_series([section for section, _ in filter(None, guesses)], root)
    stations = {station for source in sources for station in source.stations}
    others = [sample for sample, guess in zip(samples, guesses, strict=True) if not guess]
    places = [*(feed_section(feed, stations) for feed in feeds[:1]), *find_places(others, stations)]

    taken = [section.samples[0] for section in places if section.samples]
    unused += [_not_recognised(sample) for sample in others if not any(sample is used for used in taken)]
    seconds = [*(feed.name for feed in feeds[1:]), *(table.name for sample in taken for table in sample.tables[1:])]
    unused += [f"{name}: a study takes one such file." for name in dict.fromkeys(seconds)]
    if not sources and not any(section.name.startswith("network") for section in places):
        unused += [f"{sample.name}: it describes stations, not travel." for sample in taken]
        raise StudyError("\n".join(["Found no trips, taps or counts, so wrote no study.", *map(printable, unused)]))

    top = zone_section(timezone, [*sources, *places], any(when.has_offsets for _, when in filter(None, guesses)))
    top.to_do += _whole_study_tasks(sources)
    return _write([top, *sources, *places], unused)


def _write(sections: Sequence[Section], unused: Sequence[str]) -> Draft:
    n_sections = Counter(section.name for section in sections)
    parts = [section.text(n_sections[section.name] > 1) for section in sections]
    ending = comments(f"Not used: {reason}" for reason in unused)
    found = [
        "\n  ".join([f"[{section.name}] {section.about}", *(line.replace("\n", "\n  ") for line in section.lines())])
        for section in sections[1:]
    ]
    return Draft(
        "\n".join([*parts, *(["\n".join(ending) + "\n"] if ending else [])]),
        [*sections[0].lines(), *found],
        [printable(reason) for reason in unused],
        list(dict.fromkeys(printable(task) for section in sections for task in section.to_do)),
    )


def _whole_study_tasks(sources: Sequence[Section]) -> list[str]:
    if not sources:
        return ["Add [trips], [taps] or [counts]. Until then the network can be checked, but nothing can be run."]
    travel = [source.stations for source in sources if source.name != "counts" and source.stations]
    if any(len(ids & travel[0]) < min(len(ids), len(travel[0])) / 10 for ids in travel):
        return ["The sources have hardly a station id in common. If the ids changed, list them in stations.aliases."]
    return []


def _no_header(sample: Sample) -> str:
    return (
        f"{sample.name}: its first row holds dates or times. "
        "Add a row of column names, or if each column is a time, export a row for each time instead."
    )


def _not_recognised(sample: Sample) -> str:
    if has_hours_for_names(sample.fields):
        reason = "it has a column for each hour. Export a row for each hour instead"
    elif any(when.has_clock for when in find_times(sample)):
        reason = "it has times, but no column was recognised as a station or a count"
    else:
        reason = "no column was recognised as a time of travel, and it is not needed as a list of stations"
    # Names that are numbers or codes may be a row of data.
    is_header = not any(sum(map(str.isdigit, name)) > 2 for name in sample.header)
    return f"{sample.name}: {reason}." + (f" It has {some(sample.header, 12)}." if is_header else "")


def _find(paths: Iterable[object], root: str) -> list[SourceFile]:
    """Each file once, named as the study will name it."""
    found: dict[str, SourceFile] = {}
    for path in paths:
        place = Folder(absolute_url(path))
        try:
            if place.fs.isdir(place.path()):
                inside = [PurePosixPath(name) for name in place.files()]
                urls = [f"{place.url}/{name}" for name in inside if _may_be_data(name)]
                matches = find_files(root, urls, "FILE")
            else:
                matches = find_files(absolute_url("."), [str(path)], "FILE")
        except StudyError, ImportError, ValueError:
            matches = []
        if not matches:
            raise StudyError(f"{path}: no such file, or no table in that folder.")
        found |= {(name := _name_from(root, file)): replace(file, name=name) for file in matches}
    return [found[name] for name in sorted(found)]


def _may_be_data(path: PurePosixPath) -> bool:
    is_ours = path.parts[0] == "results"
    return not (is_ours or any(map(is_clutter, path.parts)) or path.suffix.lower() in _NOT_DATA)


def _name_from(root: str, file: SourceFile) -> str:
    """Relative where the file is in or beside the study's folder, so that they can move together."""
    url = f"{file.folder.url}/{file.filename}"
    if is_remote(url) or is_remote(root):
        return url.removeprefix(f"{root}/")
    path, home = Path(os.path.abspath(url)), Path(os.path.abspath(root))
    if path.is_relative_to(home):
        return path.relative_to(home).as_posix()
    is_beside = path.is_relative_to(home.parent) and home == home.resolve() and home.parent != home.parent.parent
    return f"../{path.relative_to(home.parent).as_posix()}" if is_beside else path.as_posix()
