"""Rows that are entries and exits."""

import numpy as np
import pyarrow as pa

from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.hashes import hash_ids, mix
from cityrhythm.tasks.ingest.piles import slots_of
from cityrhythm.tasks.ingest.rows.batch import NO_STATION, Records, Rows
from cityrhythm.tasks.ingest.settings import TapSource
from cityrhythm.tasks.ingest.times.zones import DAY, MINUTE, to_local, to_utc


def read_taps(rows: Rows, source: TapSource) -> Records:
    times = rows.times.read(rows.columns("time"))
    rows.require_clock(times, "time")
    time, shift = to_utc(times.written(source.day_starts_at), times.offset_seconds, rows.reading.timezone)
    local = to_local(time, rows.reading.timezone)
    rider, (station, nowhere) = rows.ids("rider"), rows.stations("station")
    rows.select(local)
    is_exit = np.zeros(len(time), bool)
    if rows.has("direction"):
        is_entry = values.is_one_of(rows.text("direction"), source.entries)
        is_exit = values.is_one_of(rows.text("direction"), source.exits) & ~is_entry
        rows.exclude(~is_entry & ~is_exit, "in neither taps.entries nor taps.exits")
    rows.exclude(nowhere, NO_STATION)

    facts = rows.common_facts(local) | {"has_station": values.mask(station.is_valid())}
    if rows.has("rider"):
        facts["has_rider"] = values.mask(rider.is_valid())
    rows.validate(facts, rows.open)

    riders = hash_ids(rider)
    hashes = rows.fingerprints({"rider": riders, "station": hash_ids(station), "time": time})
    table = {
        "slot": slots_of(np.where(riders != 0, riders, mix(time))),
        "row": np.arange(len(time), dtype=np.int32),
        "hash": hashes,
        "rider": rider.dictionary_decode(),
        "station": station,
        "time": time,
        "shift_minutes": (shift // MINUTE).astype(np.int16),
        "is_exit": is_exit,
    }
    return Records(pa.table(table | rows.carried()), rows.open, local // DAY, hashes)
