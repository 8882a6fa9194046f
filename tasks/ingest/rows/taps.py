"""Rows that are entries and exits."""

import numpy as np
import pyarrow as pa

from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.hashes import hash_ids
from cityrhythm.tasks.ingest.rows.batch import NO_STATION, Records, Rows
from cityrhythm.tasks.ingest.settings import TapSource
from cityrhythm.tasks.ingest.times.zones import DAY, MINUTE, to_local, to_utc

_OTHER_ACTIONS_IN_TIDES = (
    *("Purchase", "Add", "New", "Capture", "Extend", "Combine", "Void", "Activate", "Adjust"),
    *("Other", "Unknown action type"),
)


def read_taps(rows: Rows, source: TapSource) -> Records:
    times = rows.times.read(rows.columns("time"))
    rows.require_clock(times, "time")
    time, shift = to_utc(times.written(source.day_starts_at), times.offset_seconds, rows.reading.timezone)
    local = to_local(time, rows.reading.timezone)
    rider, tap_id, (station, nowhere) = rows.ids("rider"), rows.ids("tap_id"), rows.stations("station")
    rows.select(local)
    is_exit = np.zeros(len(time), bool)
    if rows.has("direction"):
        is_entry = values.is_one_of(rows.text("direction"), source.entries)
        is_exit = values.is_one_of(rows.text("direction"), source.exits) & ~is_entry
        neither = ~is_entry & ~is_exit
        expected = values.is_one_of(rows.text("direction"), _OTHER_ACTIONS_IN_TIDES)
        if (neither & ~expected & rows.open & ~rows.batch.broken).any():
            rows.warnings.append(
                "Some taps have a direction that is in neither taps.entries nor taps.exits, and are left out. "
                "List it there, or in taps.exclude."
            )
        rows.exclude(neither, "in neither taps.entries nor taps.exits")
    rows.exclude(nowhere, NO_STATION)
    rows.limit_locations("station", station)

    party = np.ones(len(time))
    facts = rows.common_facts(local) | {"has_station": values.mask(station.is_valid())}
    if rows.has("rider"):
        facts["has_rider"] = values.mask(rider.is_valid())
    if rows.has("party_size"):
        text = rows.text("party_size")
        party = np.where(values.among(text, values.NO_VALUE), 1, rows.numbers(text))
        rows.exclude(party == 0, "a party of no riders")
        facts["party_is_whole"] = (party > 0) & (party < 2**31) & (party == np.round(party))
    rows.validate(facts, rows.open)

    identities = rows.identities(tap_id, {"rider": hash_ids(rider), "station": hash_ids(station), "time": time})
    table = identities | {
        "party": np.where(rows.open, party, 0).astype(np.int32),
        "rider": rider.dictionary_decode(),
        "station": station,
        "time": time,
        "shift_minutes": (shift // MINUTE).astype(np.int16),
        "is_exit": is_exit,
    }
    return Records(pa.table(table | rows.carried()), rows.open, local // DAY, identities["hash"])
