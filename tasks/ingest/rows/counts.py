"""Rows that hold counts: one record for each count in a row."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cityrhythm.expectations.rules import UNKNOWN
from cityrhythm.tasks.ingest import values
from cityrhythm.tasks.ingest.hashes import hash_ids, mix
from cityrhythm.tasks.ingest.piles import slots_of
from cityrhythm.tasks.ingest.rows.batch import NO_STATION, Records, Rows
from cityrhythm.tasks.ingest.settings import CountSource
from cityrhythm.tasks.ingest.times.intervals import Clocks
from cityrhythm.tasks.ingest.times.parse import Times
from cityrhythm.tasks.ingest.times.zones import DAY, MINUTE, NO_OFFSET, NO_TIME, to_local, to_utc

MEASURES = ("arrivals", "count", "departures")

_MOST_WARNINGS = 5


def read_counts(rows: Rows, source: CountSource) -> Records:
    """A bad count takes its row to quarantine, but the row's other counts are still used."""
    zone, n_rows = rows.reading.timezone, len(rows.batch)
    times = rows.times.read(rows.columns("time"))
    written = times.written(source.day_starts_at)
    has_offset = times.offset_seconds != NO_OFFSET
    local = np.where(has_offset, to_local(to_utc(written, times.offset_seconds, zone).utc, zone), written)
    minutes = _stated_minutes(rows, times, written)
    # A period that is labelled by its end at midnight belongs to the day before.
    ends_day = (times.clock == DAY) | ((source.time_marks == "end") & (times.clock != NO_TIME))
    local -= ends_day & (local != NO_TIME)
    rows.select(local)

    location, measure, text = _cells(rows)
    row_of = np.tile(np.arange(n_rows, dtype=np.int32), len(text) // n_rows)
    value, missing = _values(rows, text, source)
    if rows.layout.locations:
        missing |= np.repeat(_columns_of_words(rows, value, missing), n_rows)
    selected = rows.open.copy()
    rows.exclude(np.logical_and.reduce(missing.reshape(-1, n_rows)), "the count is missing")
    facts = {fact: known[row_of] for fact, known in rows.common_facts(local).items()} | {
        "has_location": values.mask(location.is_valid()),
        "minutes": np.where(minutes == 0, UNKNOWN, minutes)[row_of],
        "is_number": ~np.isnan(value),
        "sign": np.nan_to_num(np.sign(value)).astype(np.int16),
    }
    passed = rows.validate(facts, rows.open[row_of] & ~(missing & facts["fits_header"]), row_of)
    # A category that has no count leaves its bin part-filled, so the merge must hear of it.
    placed = selected[row_of] & facts["fits_header"] & facts["has_time"] & facts["has_location"]
    holes = placed & ~passed & (missing | np.isnan(value) | (value < 0)) & rows.has("category")

    n_cells = np.where(rows.open, np.bincount(row_of[passed], minlength=n_rows), 0).astype(np.int32)
    category = hash_ids(rows.ids("category"))[row_of]
    places = hash_ids(location)
    table = {
        "slot": slots_of(places),
        "row": row_of,
        "n_cells": n_cells[row_of],
        "location": location,
        "measure": measure,
        "category": category,
        "written": written[row_of],
        "offset_seconds": times.offset_seconds[row_of],
        "minutes": minutes[row_of],
        "value": np.where(passed, value, np.nan),
    }
    dated = (written != NO_TIME) & ~rows.batch.broken
    clocks = Clocks.of(np.where(has_offset, local + ends_day, written)[dated], times.clock[dated])
    hashes = mix(places + category + mix(written[row_of] + measure))
    return Records(pa.table(table), passed | holes, (local // DAY)[row_of], hashes, clocks=clocks)


def _stated_minutes(rows: Rows, times: Times, written: np.ndarray) -> np.ndarray:
    """The length of each row's period, 0 where the row does not say, and -1 where it makes no sense."""
    if not rows.has("end"):
        return times.minutes
    zone = rows.reading.timezone
    ends = rows.times.read(rows.columns("end"), clock_alone=True)
    undated = (ends.day == NO_TIME) & (ends.clock != NO_TIME)
    ends.day[undated] = times.day[undated]
    end = ends.written(rows.reading.source.day_starts_at)
    length = end - written
    exact = (ends.offset_seconds != NO_OFFSET) & (times.offset_seconds != NO_OFFSET)
    length[exact] = (to_utc(end, ends.offset_seconds, zone).utc - to_utc(written, times.offset_seconds, zone).utc)[
        exact
    ]
    borrows_date = undated | (rows.layout.roles["time"][0] == rows.layout.roles["end"][0])
    length[(length < 0) & borrows_date | (length == 0) & (ends.clock == NO_TIME)] += DAY
    minutes = -(-length // MINUTE)
    minutes += minutes % 5 == 4  # 06:00 to 06:59
    minutes = np.where((end == NO_TIME) | (minutes <= 0), -1, minutes.clip(max=2000))
    minutes[np.isin(minutes, (1380, 1500))] = 1440  # The day of a clock change
    return np.where(values.among(rows.columns("end")[-1], values.NO_VALUE), 0, minutes).astype(np.int16)


def _cells(rows: Rows) -> tuple[pa.DictionaryArray, np.ndarray, pa.Array]:
    """Each count's location, measure and text, column after column."""
    n_rows, wide = len(rows.batch), rows.layout.locations
    if wide:
        names = values.recode(
            partial(values.clean_ids, aliases=rows.reading.aliases), pa.array(rows.sheet.header).take(list(wide))
        )
        text = pa.concat_arrays([rows.batch.cells[position] for position in wide])
        return names.take(np.repeat(np.arange(len(wide)), n_rows)), np.full(len(text), 1, np.int8), text
    measures = [number for number, measure in enumerate(MEASURES) if rows.has(measure)]
    location, nowhere = rows.stations("location")
    rows.exclude(nowhere, NO_STATION)
    rows.limit_locations("location", location)
    text = pa.concat_arrays([rows.text(MEASURES[number]) for number in measures])
    return (
        location.take(np.tile(np.arange(n_rows), len(measures))),
        np.repeat(np.array(measures, np.int8), n_rows),
        text,
    )


def _columns_of_words(rows: Rows, value: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Notes beside the counts are not a location. If no column holds counts, the rules say so."""
    filled = ~missing.reshape(-1, len(rows.batch)) & rows.open & ~rows.batch.broken
    has_numbers = (filled & ~np.isnan(value).reshape(filled.shape)).any(axis=1)
    of_words = filled.any(axis=1) & ~has_numbers & has_numbers.any()
    for position in np.array(rows.layout.locations)[of_words][:_MOST_WARNINGS]:
        name = rows.sheet.header[position]
        rows.warnings.append(f'The column "{name}" is passed over where it holds only words. List it in counts.ignore.')
    return of_words


def _values(rows: Rows, text: pa.Array, source: CountSource) -> tuple[np.ndarray, np.ndarray]:
    coded = text.dictionary_encode()
    missing = values.is_one_of(coded.dictionary, (*values.NO_VALUE, *source.missing_values))
    numbers = rows.numbers(pc.if_else(missing, "", coded.dictionary))
    missing |= np.isin(numbers, values.to_degrees(pa.array(source.missing_values, pa.string())))
    return values.spread(numbers, coded), values.spread(missing, coded)
