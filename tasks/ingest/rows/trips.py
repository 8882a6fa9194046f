"""Rows that are trips."""

import numpy as np
import pyarrow as pa

from cityrhythm.expectations.rules import UNKNOWN
from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.hashes import hash_ids
from cityrhythm.tasks.ingest.rows.batch import NO_STATION, TOO_SHORT, Records, Rows
from cityrhythm.tasks.ingest.rows.places import count_places
from cityrhythm.tasks.ingest.settings import TripSource
from cityrhythm.tasks.ingest.times.zones import DAY, HOUR, NO_TIME, SECOND, settle_clock_change, to_local, to_utc

_HOURS_TOLD_APART = 24


def read_trips(rows: Rows, source: TripSource) -> Records:
    start, end = start_and_end(rows)
    local = to_local(start, rows.reading.timezone)
    rider, trip_id = rows.ids("rider"), rows.ids("trip_id")
    (origin, no_origin), (destination, no_destination) = rows.stations("origin"), rows.stations("destination")
    rows.select(local)
    rows.exclude(no_origin, NO_STATION)
    rows.limit_locations("origin", origin)
    rows.limit_locations("destination", destination)

    timed = (start != NO_TIME) & (end != NO_TIME)
    duration = end - start
    facts = rows.common_facts(local) | {
        "has_origin": values.mask(origin.is_valid()),
        "has_destination": values.mask(destination.is_valid()) | no_destination,
    }
    if rows.has("rider"):
        facts["has_rider"] = values.mask(rider.is_valid())
    if rows.has("end"):
        facts["end_is_readable"] = (end != NO_TIME) | values.among(rows.columns("end")[-1], values.NO_VALUE)
        facts["hours"] = np.where(timed, (duration // HOUR).clip(-1, _HOURS_TOLD_APART), UNKNOWN).astype(np.int16)
    rows.validate(facts, rows.open)
    rows.exclude(timed & (duration < source.shortest_trip_seconds * SECOND), TOO_SHORT)

    parsed = {"rider": hash_ids(rider), "origin": hash_ids(origin), "destination": hash_ids(destination)}
    identities = rows.identities(trip_id, parsed | {"start": start, "end": np.where(timed, end, 0)})
    table = identities | {
        "rider": rider.dictionary_decode(),
        "origin": origin,
        "destination": destination,
        "start": start,
        "end": end,
    }
    places = count_places(rows, {"origin": origin, "destination": destination})
    return Records(pa.table(table | rows.carried()), rows.open, local // DAY, identities["hash"], places)


def start_and_end(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """In UTC, with NO_TIME where there is none."""
    zone, day_starts_at = rows.reading.timezone, rows.reading.source.day_starts_at
    starts = rows.times.read(rows.columns("start"))
    rows.require_clock(starts, "start")
    written = starts.written(day_starts_at)
    start = to_utc(written, starts.offset_seconds, zone)
    if not rows.has("end"):
        return start.utc, np.full(len(written), NO_TIME)
    ends = rows.times.read(rows.columns("end"), clock_alone=True)
    undated = (ends.day == NO_TIME) & (ends.clock != NO_TIME)
    ends.day[undated] = starts.day[undated]
    written_end = ends.written(day_starts_at)
    # An end that has no date of its own may lie past midnight.
    borrows_date = undated | (rows.layout.roles["start"][0] == rows.layout.roles["end"][0])
    if borrows_date.any():
        written_end[borrows_date & (written_end != NO_TIME) & (written_end + DAY // 2 < written)] += DAY
    return settle_clock_change(start, to_utc(written_end, ends.offset_seconds, zone))
