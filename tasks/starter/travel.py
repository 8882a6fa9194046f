"""Which kind of source a table with times is, and the columns of trips and taps."""

from collections.abc import Sequence

import pandas as pd

from cityrhythm.tasks.ingest.settings import TapSource
from cityrhythm.tasks.network.joins import some
from cityrhythm.tasks.starter import words
from cityrhythm.tasks.starter.counts import count_fields, guess_counts
from cityrhythm.tasks.starter.known import recognise
from cityrhythm.tasks.starter.roles import could_be_station, find_ends, find_rider, find_rider_class, station_fields
from cityrhythm.tasks.starter.sample import Field, Sample, coordinates_in, names
from cityrhythm.tasks.starter.section import GUESSED, Section, toml
from cityrhythm.tasks.starter.times import When, find_times, start_and_end

type Roles = dict[str, list[Field]]

_LONGEST_TRIP_HOURS = 4
_MOST_ACTIONS = 12
_FEWEST_RIDERS = 20
_NO_STATION = {"-", "--", "?", "-1", "unknown", "none", "undefined"}


def find_source(sample: Sample) -> tuple[Section, When] | None:
    """The section that reads the sample, and its rows' times."""
    found = recognise(sample) or _guess(sample)
    if not found:
        return None
    section, roles = found
    when = When(tuple(roles.get("start") or roles["time"]))
    section.samples, section.about = [sample], f"{section.name.capitalize()}: {section.about}."
    places = [roles[role] for role in ("origin", "destination", "station", "location") if len(roles.get(role, ())) == 1]
    section.stations |= {station for [field] in places for station in field.distinct}
    codes = {code for [field] in places for code in field.text.unique() if code.casefold() in _NO_STATION}
    if codes and "no_station" not in section.settings:
        section.set("no_station", sorted(codes), "These seem to mean that the station is not known.")
    section.locate(coordinates_in(sample.fields[:100]))
    if when.order_is_open and "day_first" not in section.settings:
        section.to_do.append(
            "The first rows do not show whether the day or the month comes first. "
            f"If later ones do not either, `cityrhythm check` will ask for {section.name}.day_first."
        )
    if section.name != "counts":
        _describe_riders(section, sample, roles)
    return section, when


def _guess(sample: Sample) -> tuple[Section, Roles] | None:
    if not (times := find_times(sample)):
        return None
    start, end = start_and_end(times, _LONGEST_TRIP_HOURS)
    timed = {field for when in times for field in when.fields}
    fields = [field for field in sample.fields if field not in timed]
    rider = find_rider(fields)
    fields = [field for field in fields if field is not rider]
    if not rider and _is_list_of_stations(fields):
        return None
    if start.is_regular and not rider and not _is_rounded_trips(fields):
        return guess_counts(times, fields)
    if not start.has_clock:
        return None
    if pairs := find_ends(fields):
        section, roles = Section("trips", GUESSED), _trip_roles(pairs, start, end, fields)
    elif not rider and count_fields(fields) and station_fields(fields):
        return guess_counts(times, fields)
    elif not end and (taps := _guess_taps(start, rider, fields)):
        section, roles = taps
    else:
        return None
    roles = ({"rider": [rider]} if rider else {}) | roles
    section.columns = {role: names(columns) for role, columns in roles.items()}
    return section, roles


def _is_list_of_stations(fields: Sequence[Field]) -> bool:
    """With the date on which each opened, it would pass for counts."""
    named = [field for field in fields[:20] if field.says(words.STATION, words.NAME) and not field.side]
    return any(field.is_unique and (field.says(words.IDENTIFIER) or not field.is_numeric) for field in named)


def _is_rounded_trips(fields: Sequence[Field]) -> bool:
    """Some publishers round the times of trips, for privacy."""
    named = [field for field in fields if field.side and (field.says(words.STATION, words.TRIP_END))]
    return bool(find_ends(named)) and not any(field.is_whole for field in count_fields(fields))


def _trip_roles(pairs: Sequence[tuple[Field, Field]], start: When, end: When | None, fields: Sequence[Field]) -> Roles:
    def shares_name(field: Field, other: Field) -> bool:
        return bool((set(field.words) - set(other.words)) & {word for part in start.fields for word in part.words})

    origin, destination = pairs[0]
    if shares_name(destination, origin) and not shares_name(origin, destination):
        origin, destination = destination, origin
    roles = {"origin": [origin], "destination": [destination], "start": list(start.fields)}
    roles |= {"end": list(end.fields)} if end else {}
    for role, station in (("origin", origin), ("destination", destination)):
        beside = [field for field in fields if field.side == station.side != 0 and field is not station]
        labels = (field for field in beside if field.says(words.NAME, words.STOP) and not field.is_numeric)
        if station.says(words.IDENTIFIER) or station.is_numeric:
            roles |= {f"{role}_name": [label] for label in [next(labels, None)] if label and label.distinct}
        roles |= {f"{role}_{part}": [field] for part, field in coordinates_in(beside).items()}
    return roles


def _guess_taps(when: When, rider: Field | None, fields: Sequence[Field]) -> tuple[Section, Roles] | None:
    section = Section("taps", GUESSED)
    actions = [field for field in fields if 0 < len(field.distinct) <= _MOST_ACTIONS and not field.says(words.STOP)]
    direction = (
        _by_words(actions, section, needs_exits=True)
        or (rider and _by_turns(actions, rider, when, section))
        or _by_words([field for field in actions if field.says(words.ACTION)], section, needs_exits=False)
    )
    others = [field for field in fields if field is not direction]
    unnamed = [
        field
        for field in others
        if could_be_station(field)
        and 1 < len(field.distinct) <= len(field.text) / 3
        and not field.says(words.EQUIPMENT, words.FARE, words.ACTION)
    ]
    stations = station_fields(others) or sorted(unnamed, key=lambda field: (field.is_numeric, len(field.distinct)))
    if not stations or not (rider or direction or stations[0].says(words.STATION)):
        return None
    roles = {"station": stations[:1], "time": list(when.fields)}
    if direction:
        return section, roles | {"direction": [direction]}
    section.to_do.append(
        "Every row counts as an entry. If some are exits, set taps.columns.direction, taps.entries and taps.exits."
    )
    return section, roles


def _by_words(actions: Sequence[Field], section: Section, needs_exits: bool) -> Field | None:
    """The column whose values speak of entries and exits."""
    for field in sorted(actions, key=lambda field: not field.says(words.ACTION)):
        exits = {value for value in field.distinct if words.mentions(value, words.EXIT)}
        entries = {value for value in field.distinct - exits if words.mentions(value, words.ENTRY)}
        is_likely = (exits or not needs_exits) and field.ids.isin(entries | exits).mean() > 0.2
        if entries and is_likely and not field.says(words.STATION):
            for key, found in (("entries", entries), ("exits", exits)):
                usual = {value.casefold() for value in TapSource.model_fields[key].default}
                if not usual >= {value.casefold() for value in found}:
                    section.settings[key] = sorted(found)
            if others := sorted(field.distinct - entries - exits):
                section.notes["direction"] = (
                    f"Rows with {some(others)} are neither entries nor exits, and are left out."
                )
            if not exits:
                section.to_do.append("The first rows hold no exit. If later ones do, list their values in taps.exits.")
            return field
    return None


def _by_turns(actions: Sequence[Field], rider: Field, when: When, section: Section) -> Field | None:
    """The column of codes in which riders' first taps have one value and their second taps another."""
    for field in actions:
        taps = pd.DataFrame({"rider": rider.ids, "code": field.ids, "time": when.seconds}).dropna().sort_values("time")
        taps["next"] = taps.groupby("rider")["code"].shift(-1)
        turns = taps.drop_duplicates("rider")[["code", "next"]].dropna().value_counts()
        if turns.sum() >= _FEWEST_RIDERS and turns.iloc[0] > 0.7 * turns.sum() and len(set(turns.index[0])) == 2:
            section.set("entries", [turns.index[0][0]], "Most riders' first tap.")
            section.set("exits", [turns.index[0][1]], "Most riders' second tap.")
            return field
    return None


def _describe_riders(section: Section, sample: Sample, roles: Roles) -> None:
    unused = [field for field in sample.fields if not any(field in columns for columns in roles.values())]
    if "rider" in roles:
        if kind := find_rider_class(unused):
            section.set("carry", {"rider_type": kind.name}, "Segments are broken down by it.")
        return
    possible = [
        field.name
        for field in unused
        if len(field.distinct) >= _FEWEST_RIDERS
        and not (field.is_unique or field.side or field.says(words.EQUIPMENT, words.STATION, words.TRAIT))
        and not field.says(words.TIME, words.NOT_WHEN, words.COUNT, words.FARE)
        and (field.is_whole or not field.is_numeric)
    ]
    section.about += " There is no rider id, so only seasons can be fitted."
    if possible and GUESSED in section.about:
        section.to_do.append(f"If one of {toml(possible[:8])} is a rider or card, set {section.name}.columns.rider.")
