"""Tables without times: station lists, lines, edges and points of interest."""

from collections.abc import Sequence
from typing import Any

from cityrhythm.tasks.starter import words
from cityrhythm.tasks.starter.counts import has_hours_for_names
from cityrhythm.tasks.starter.roles import could_be_station, find_ends, find_rider, station_fields
from cityrhythm.tasks.starter.sample import Field, Sample, coordinates_in, first_saying, names, telling_apart
from cityrhythm.tasks.starter.section import GUESSED, Section

_MATCHING = 0.3
_MANY_COUNTS = 4


def find_places(samples: Sequence[Sample], stations: set[str]) -> list[Section]:
    """At most one section of each name. `stations` are the ids in the sources."""
    samples = [sample for sample in samples if not (find_rider(sample.fields) or has_hours_for_names(sample.fields))]
    shaped = [found for sample in samples if (found := _lines(sample, stations) or _edges(sample) or _points(sample))]
    tables = [sample for sample in samples if not any(sample is section.samples[0] for section in shaped)]
    lists = [found for sample in tables if (found := _station_list(sample, stations))]
    lists.sort(key=lambda found: (_is_poi(found.samples[0]), bool(found.to_do), not found.place))
    lists = [found for found in lists if not (_is_poi(found.samples[0]) and (found.to_do or not found.place))][:1]
    listed = lists[0].samples[0] if lists else None
    counts = [found for sample in tables if _is_poi(sample) and (found := _poi_counts(sample, stations, listed))]
    sections: dict[str, Section] = {}
    for section in (*lists, *shaped, *counts):
        sections.setdefault(section.name, section)
    return list(sections.values())


def _joining(keys: Sequence[Field], stations: set[str], listed: Sample | None) -> tuple[Field, Field | None] | None:
    """Which of `keys` holds the stations' ids, and through which column of the station list, if not their own."""
    own = max(keys, key=lambda key: key.covers(stations))
    if own.covers(stations) >= _MATCHING:
        return own, None
    columns = [field for field in listed.fields if field.is_unique] if listed else []
    pairs = [(key, column) for key in keys for column in columns if column.covers(key.distinct) >= _MATCHING]
    return max(pairs, key=lambda pair: len(pair[0].distinct & pair[1].distinct), default=None)


def _section(name: str, what: str, sample: Sample, /, **roles: Any) -> Section:
    table = sample.tables[0]
    settings = {"file": table.file.name} | ({"sheet": table.sheet} if table.sheet else {})
    section = Section(name, f"{what}: {GUESSED}.", settings, samples=[sample])
    (section.columns if name == "stations" else section.settings).update(
        {role: column.name if isinstance(column, Field) else column for role, column in roles.items() if column}
    )
    section.locate(coordinates_in(sample.fields))
    return section


def _keys(sample: Sample) -> list[Field]:
    """The columns that might name each row's station, the likeliest first."""
    keys = [field for field in sample.fields if could_be_station(field) and len(field.distinct) > len(field.text) / 2]
    keys = [key for key in keys if key.says(words.STATION, words.IDENTIFIER) or not key.is_numeric or key is keys[0]]
    return sorted(keys, key=lambda key: (not key.says(words.IDENTIFIER), not key.says(words.STATION)))


def _name(fields: Sequence[Field], key: Field) -> Field | None:
    labels = [
        field
        for field in fields
        if field is not key
        and not field.is_numeric
        and len(field.distinct) > len(key.distinct) / 2
        and not field.says(words.LINE, words.IDENTIFIER, words.TIME)
        and (field.says(words.NAME, words.STATION) or key.is_numeric)
    ]
    return max(
        labels,
        key=lambda field: ("name" in field.words, field.says(words.NAME), "english" in field.words),
        default=None,
    )


def _station_list(sample: Sample, stations: set[str]) -> Section | None:
    if not (keys := _keys(sample)):
        return None
    key = max(keys, key=lambda key: round(key.covers(stations), 1))
    name, place = _name(sample.fields, key), coordinates_in(sample.fields)
    if not (name or place) or not (key.covers(stations) or place or key.says(words.STATION)):
        return None
    section = _section("stations", "The station list", sample, id=key, name=name, **place)
    if stations and key.covers(stations) < _MATCHING:
        section.to_do.append(f"Few of the data's stations are in {sample.name}. Check stations.columns.id.")
    return section


def _lines(sample: Sample, stations: set[str]) -> Section | None:
    order = first_saying((field for field in sample.fields if field.is_numeric), words.ORDER)
    line = first_saying((field for field in sample.fields if field is not order), words.LINE)
    others = [field for field in sample.fields if field not in (order, line)]
    keys = station_fields(others) or [field for field in others if field.says(words.IDENTIFIER, words.NAME)]
    if not (line and keys) or not (order or (len(sample.fields) == 2 and not line.is_unique)):
        return None
    # Of two sets of ids, the smaller does not split an interchange.
    key = max(keys, key=lambda key: (key.covers(stations), key.says(words.IDENTIFIER), -len(key.distinct)))
    runs = [line, *(field for field in others if field.says(words.BRANCH) and len(field.ids) == len(line.ids))]
    if order:
        runs += telling_apart([*runs, order], [f for f in others if len(f.distinct) < len(key.distinct)])
    roles = {
        "line": names(runs),
        "station": key,
        "order": order,
        "name": _name([f for f in others if f not in runs], key),
    }
    section = _section("network.lines", "Stations in order on lines", sample, **roles, **coordinates_in(others))
    if stations and key.covers(stations) < _MATCHING:
        section.to_do.append(f"Few of the data's stations are in {sample.name}. Check network.lines.station.")
    return section


def _edges(sample: Sample) -> Section | None:
    for first, second in find_ends(sample.fields)[:1]:
        is_named = first.side * second.side == -1 or (first.says(words.STATION) and second.says(words.STATION))
        is_measure = first.is_numeric and not first.says(words.STATION, words.IDENTIFIER) and len(sample.fields) > 4
        # Trips whose times were not recognised go the same way again and again.
        is_log = sample.cells.duplicated([first.name, second.name]).mean() > 0.7 or first_saying(
            sample.fields, words.DATE
        )
        if (is_named or len(sample.fields) == 2) and not (is_measure or is_log):
            return _section("network.edges", "Direct links", sample, from_station=first, to_station=second)
    return None


def _points(sample: Sample) -> Section | None:
    kinds = [field for field in sample.fields if not field.is_numeric and field.distinct]
    is_named = words.mentions(sample.tables[0].name.rpartition("/")[2], words.POI_FILE)
    by_value = (field for field in kinds if sum(words.mentions(kind, words.POI) for kind in field.distinct) > 1)
    category = first_saying(kinds, words.POI_KIND) or next((f for f in by_value if f.says(words.KIND)), None)
    category = category or (first_saying(kinds, words.KIND) if is_named else None)
    is_about_stations = words.mentions(sample.tables[0].name.rpartition("/")[2], words.STOP) or first_saying(
        sample.fields, words.STOP
    )
    if category and (place := coordinates_in(sample.fields)) and (is_named or not is_about_stations):
        return _section("poi", "Points of interest", sample, category=category, **place)
    return None


def _counts(sample: Sample) -> list[Field]:
    other = words.IDENTIFIER, words.STATION, words.CAPACITY, words.YEAR, words.TOTAL, words.X, words.Y
    whole = [field for field in sample.fields[1:] if field.is_whole and field.numbers.min() >= 0 < field.numbers.max()]
    return [field for field in whole if field.says(words.POI) or not (field.side or field.says(*other))]


def _is_poi(sample: Sample) -> bool:
    counts = _counts(sample)
    is_named = words.mentions(sample.tables[0].name.rpartition("/")[2], words.POI_FILE)
    n_named = sum(field.says(words.POI) for field in counts)
    return len(counts) > 1 and (
        is_named or n_named > 1 or (len(counts) >= _MANY_COUNTS and not coordinates_in(sample.fields))
    )


def _poi_counts(sample: Sample, stations: set[str], listed: Sample | None) -> Section | None:
    counts = _counts(sample)
    if not (keys := [key for key in _keys(sample) if key not in counts]):
        return None
    joined = _joining(keys, stations, listed if listed is not sample else None)
    key, join_on = joined or (keys[0], None)
    categories = [field.name for field in counts]
    section = _section("poi", "Points of interest by station", sample, station=key, join_on=join_on, counts=categories)
    if not all(field.says(words.POI) for field in counts):
        section.to_do.append("Keep in poi.counts only the columns that count places around a station.")
    if stations and not joined:
        section.to_do.append(f"Few of the data's stations are in {sample.name}. Check poi.station and poi.join_on.")
    return section
