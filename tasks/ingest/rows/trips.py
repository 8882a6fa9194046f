"""Rows that are trips."""

import numpy as np
import pyarrow as pa

from cityrhythm.expectations.rules import UNKNOWN
from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.hashes import hash_cells, hash_ids, mix
from cityrhythm.tasks.ingest.piles import slots_of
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

    riders, has_id = hash_ids(rider), values.mask(trip_id.is_valid())
    hashes = np.zeros(len(start), np.uint64)
    if not has_id[rows.open].all():
        parsed = {"rider": riders, "origin": hash_ids(origin), "destination": hash_ids(destination)}
        hashes = rows.fingerprints(parsed | {"start": start, "end": np.where(timed, end, 0)})
    if has_id.any():
        hashes = np.where(has_id, hash_cells("trip_id", hash_ids(trip_id)) + riders, hashes)
    table = {
        "slot": slots_of(np.where(riders != 0, riders, np.where(has_id, hashes, mix(start)))),
        "row": np.arange(len(start), dtype=np.int32),
        "hash": hashes,
        "has_id": has_id,
        "rider": rider.dictionary_decode(),
        "origin": origin,
        "destination": destination,
        "start": start,
        "end": end,
    }
    places = count_places(rows, {"origin": origin, "destination": destination})
    return Records(pa.table(table | rows.carried()), rows.open, local // DAY, hashes, places)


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
