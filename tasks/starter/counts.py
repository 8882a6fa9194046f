"""The columns of a table of counts."""

from collections.abc import Sequence

import pandas as pd

from cityrhythm.tasks.ingest.tables import normalise_ids
from cityrhythm.tasks.network.joins import some
from cityrhythm.tasks.starter import words
from cityrhythm.tasks.starter.roles import could_be_station, find_ends, station_fields
from cityrhythm.tasks.starter.sample import Field, names, telling_apart
from cityrhythm.tasks.starter.section import GUESSED, Section
from cityrhythm.tasks.starter.times import When, start_and_end

# A table with more columns has one for each location, and only those at its edges are looked at.
_MOST_COLUMNS = 100
_MOST_CATEGORIES = 40
_MOST_DIRECTIONS = 8
_MOST_CODES = 3


def count_fields(fields: Sequence[Field]) -> list[Field]:
    """The columns that are called counts, totals first."""
    named = [field for field in fields if field.says(words.COUNT) and not _is_aside(field) and field.is_numeric]
    return sorted(named, key=lambda field: (not field.is_whole, not field.says(words.TOTAL)))


def guess_counts(times: Sequence[When], fields: Sequence[Field]) -> tuple[Section, dict[str, list[Field]]] | None:
    when, end = start_and_end(times, longest_hours=24)
    if not when.has_clock and has_hours_for_names(fields):
        return None
    section = Section("counts", GUESSED)
    roles = {"time": list(when.fields)} | ({"end": list(end.fields)} if end else {})
    if len(fields) <= _MOST_COLUMNS and (long := _long_roles(when, fields, section)):
        roles |= long
        counts = [long[role][0] for role in ("count", "departures", "arrivals") if role in long]
    else:
        looked_at = fields if len(fields) <= _MOST_COLUMNS else [*fields[:20], *fields[-20:]]
        ignored = _not_locations(looked_at)
        counts = [field for field in looked_at if field not in ignored]
        if not any(len(field.numbers) for field in counts):
            return None
        section.about += ", with a column for each location"
        section.stations = set(normalise_ids(pd.Series([field.name for field in fields if field not in ignored])))
        used = {field for columns in roles.values() for field in columns}
        spare = dict.fromkeys(field.name for other in times for field in other.fields if field not in used)
        if when.repeats:
            section.to_do.append(
                "Times repeat. If a column names each row's place, set counts.columns.location and count."
            )
        if ignore := [*spare, *(field.name for field in ignored)]:
            section.set("ignore", ignore, "These do not seem to be locations.")
    section.columns = {role: names(columns) for role, columns in roles.items()}
    if hour := when.day_starts_at:
        section.set("day_starts_at", hour, f"Each date's rows run from {hour}:00 to past midnight.")
    _find_codes(counts, section)
    return section, roles


def has_hours_for_names(fields: Sequence[Field]) -> bool:
    """A row for each day and place, with columns such as H0 to H23. No source reads these."""
    numbers = {int(word) for field in fields for word in field.words[:2] if word.isdecimal() and len(word) <= 2}
    return set(range(1, 24)) <= numbers <= set(range(25)) and bool(station_fields(fields[:5]))


def _long_roles(when: When, fields: Sequence[Field], section: Section) -> dict[str, list[Field]] | None:
    location = _location(when, fields)
    numbers = [field for field in fields if field.is_numeric and field not in location and not _is_aside(field)]
    numbers = [field for field in numbers if not field.says(words.SPLIT, words.STOP)]
    if not location or not numbers:
        return None
    entries, exits = ([field for field in numbers if field.side == side] for side in (-1, 1))
    if len(entries) == len(exits) == 1:
        measures = {"departures": entries, "arrivals": exits}
    else:
        measures = {"count": (count_fields(numbers) or sorted(numbers, key=lambda field: not field.is_whole))[:1]}
        if others := [field.name for field in numbers if field not in measures["count"]]:
            section.notes["count"] = f"Or one of {some(others)}."
    [first], *_ = measures.values()
    steps = first.numbers.groupby(location[0].text).diff().dropna()
    if len(steps) > 50 and (steps >= 0).mean() > 0.98 and (steps > 0).mean() > 0.5:
        section.to_do.append(f'"{first.name}" only rises, as a running total does. Export each period\'s own count.')
    kinds = [
        field
        for field in fields
        if field not in location
        and len(field.distinct) <= _MOST_CATEGORIES
        and (field.says(words.SPLIT, words.KIND, words.EQUIPMENT) or not field.is_numeric)
        and field not in (column for [column] in measures.values())
    ]
    category = telling_apart([*when.fields, *location], kinds)
    # A file that is sorted by direction shows only one in its first rows.
    named = (field for field in kinds if field.says(words.SPLIT) and 0 < len(field.distinct) <= _MOST_DIRECTIONS)
    category += [field for field in named if field not in category]
    if category:
        section.notes["category"] = "Rows that differ only in this are added up."
    return {"location": location} | ({"category": category} if category else {}) | measures


def _location(when: When, fields: Sequence[Field]) -> list[Field]:
    """Nothing, where the table has a row for each time."""
    repeats = when.repeats
    ends = [field for field in fields if field.side and (field.says(words.STATION, words.TRIP_END) or repeats)]
    links = [pair for pair in find_ends(ends) if pair[0].says(words.STATION, words.TRIP_END) or not pair[0].is_numeric]
    # Counts under a name such as "Station 1" change from row to row, as a station's id does only when times repeat.
    steady = [field for field in fields if repeats or len(field.distinct) <= max(len(field.text) / 50, 1)]
    named = [field for field in station_fields(steady) if repeats or count_fields(fields) or not field.is_numeric]
    if links and set(links[0]) <= set(steady) and not any(field.side == 0 for field in named):
        return list(links[0])
    if named:
        return named[:1]
    labels = [
        field
        for field in steady
        if could_be_station(field)
        and (not field.is_numeric or field.says(words.IDENTIFIER))
        and not (field.is_unique or field.says(words.SPLIT, words.BESIDE_COUNTS, words.DAY, words.MONTH))
    ]
    if repeats:
        unnamed = [field for field in fields if field.is_whole and not field.says(words.COUNT)]
        return telling_apart(when.fields, labels)[:1] or (telling_apart(when.fields, unnamed)[:1] * (len(fields) <= 3))
    return (
        labels[:1] if count_fields(fields) and any(field.says(words.NAME, words.IDENTIFIER) for field in labels) else []
    )


def _is_aside(field: Field) -> bool:
    """Weather, the calendar and the like, which stand beside counts. A street may have such a word in its name."""
    calendar = words.YEAR, words.MONTH, words.DAY, words.MINUTE, words.LATITUDE, words.LONGITUDE, words.IDENTIFIER
    if field.says(words.STREET):
        return False
    return field.is_id or field.says(words.BESIDE_COUNTS) or (len(field.words) == 1 and field.says(*calendar))


def _not_locations(fields: Sequence[Field]) -> list[Field]:
    aside = [field for field in fields if _is_aside(field) or len(field.numbers) < len(field.filled) / 2]
    parts = [field for field in fields if field not in aside and not field.says(words.TOTAL)]
    return [field for field in fields if field in aside or (parts and field not in parts)]


def _find_codes(counts: Sequence[Field], section: Section) -> None:
    odd = pd.concat([field.ids[~(field.numbers >= 0).reindex(field.ids.index, fill_value=False)] for field in counts])
    codes = odd.value_counts()
    # Other text with a digit in it is a slip, which belongs in quarantine.
    codes = codes[codes.index.str.fullmatch(r"-\d+|[^\d#]+")]
    if 0 < len(codes) <= _MOST_CODES:
        section.set("missing_values", sorted(codes.index), "These are not counts.")
