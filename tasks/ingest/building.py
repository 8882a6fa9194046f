"""The step that turns the valid rows of all files into the canonical tables."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from math import ceil

import pandas as pd

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.ingest import canonical, limits
from cityrhythm.tasks.ingest.account import PRIVATE, Account, write_data_docs
from cityrhythm.tasks.ingest.errors import ValidationFailed
from cityrhythm.tasks.ingest.inventory import Inventory, take_inventory
from cityrhythm.tasks.ingest.merge.bins import Counts, write_bins
from cityrhythm.tasks.ingest.merge.span import Span, real_span
from cityrhythm.tasks.ingest.merge.stations import write_stations
from cityrhythm.tasks.ingest.merge.travel import PartFacts, Travel, write_travel
from cityrhythm.tasks.ingest.piles import share_slots
from cityrhythm.tasks.ingest.reading import SourceInput
from cityrhythm.tasks.ingest.settings import CountSource, RiderSource, StationSettings, TapSource
from cityrhythm.tasks.ingest.times.intervals import Clocks, Interval, find_interval
from cityrhythm.tasks.ingest.times.zones import MINUTE, SECOND, as_date
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

_FAILURE = "failure.json"
_COUNTS_IN_A_PART = 2 * canonical.PART_ROWS
_ENOUGH_JOBS, _MOST_PARTS_IN_A_JOB = 32, 16


@dataclass(frozen=True)
class Building:
    sources: Sequence[SourceInput]
    timezone: str
    stations: StationSettings
    station_file: SourceFile | None
    max_bad_share: float


@step("Remove repeats and write the canonical tables")
def build_tables(work: Work, read: Stored, building: Building) -> None:
    """With too many bad rows it writes only the quarantine and the Data Docs, which outlive `stop_if_failed`."""
    inventory = take_inventory(work.runner.store, read, building.sources)
    account = Account(inventory, inventory.tallies())
    if not account.failure(building.max_bad_share):
        _merge(work, account, building)
    account.write_quarantine(work.out)
    work.map(write_data_docs, account.data_docs_jobs(work.out))
    if failure := account.failure(building.max_bad_share):
        work.out.write_json(_FAILURE, failure)
    for warning in account.warnings(building.max_bad_share):
        work.warn(warning)


def stop_if_failed(data: Stored) -> None:
    if data.exists(_FAILURE):
        raise ValidationFailed(**data.read_json(_FAILURE), folder=(data / PRIVATE).url)


def _merge(work: Work, account: Account, building: Building) -> None:
    inventory, zone = account.inventory, building.timezone
    travel, spans = _travel(inventory, zone), dict[str, Span]()
    n_parts = ceil(inventory.about_how_many("trips", "taps") / canonical.PART_ROWS)
    days = inventory.days.get("trips", Counter()) + inventory.days.get("taps", Counter())
    trips = _write_parts(work, "events", write_travel, travel, n_parts, days, spans)
    n_parts = ceil(inventory.about_how_many("counts") / _COUNTS_IN_A_PART)
    counts = Counts(inventory.piles("counts"), _intervals(inventory), zone)
    bins = _write_parts(work, "counts", write_bins, counts, n_parts, inventory.days.get("counts", Counter()), spans)
    for part in trips:
        account.add_merged(part.by_source)
    if dropped := [part.dropped for part in bins if len(part.dropped)]:
        account.add_dropped_counts(pd.concat(dropped))
    if account.failure(building.max_bad_share):
        return
    if n_lookalikes := sum(part.n_lookalikes for part in trips):
        work.warn(
            f"{n_lookalikes:,} rows have the rider, station and time of a row in another file but differ in other "
            "cells, so both count. If the files overlap, name an id in columns.trip_id or columns.tap_id."
        )
    summary = account.summary()
    if not spans:
        raise StudyError(_nothing_left(summary))

    ids = set[str]().union(*(part.stations for part in (*trips, *bins)))
    first, last = min(first for first, _ in spans.values()), max(last for _, last in spans.values())
    limits.check_locations(len(ids), "The study's files")
    limits.check_location_hours(len(ids), max(last - first + 1 for first, last in spans.values()))
    write_stations(work.out, ids, inventory, building.station_file, building.stations, work.warn)
    facts = canonical.Facts(
        zone,
        as_date(first),
        as_date(last),
        sum(part.n_trips for part in trips),
        sum(part.n_riders for part in trips),
        tuple(travel.carried),
        {table: (as_date(first), as_date(last)) for table, (first, last) in spans.items()},
    )
    work.out.write_json("facts.json", asdict(facts))
    files = [file for source in building.sources for file in source.files] + list(filter(None, [building.station_file]))
    data = {name: getattr(facts, name) for name in ("first_day", "last_day", "n_trips", "n_riders", "timezone")}
    work.out.write_json(
        "summary.json",
        {
            "input": summary,
            "input_files": {file.name: file.sha256 for file in files},
            "data": data | {"n_stations": len(ids)},
        },
    )


def _write_parts[Part: PartFacts](
    work: Work,
    table: str,
    write: Callable[..., list[Part]],
    inputs: Travel | Counts,
    n_parts: int,
    days: Counter[int],
    spans: dict[str, Span],
) -> list[Part]:
    """Write a table's parts and note its span. `days` still holds repeats, which on rare occasions move the span."""

    def write_all(span: Span) -> list[Part]:
        work.out.remove(table)
        jobs = [(work.out, shares, inputs, span) for shares in _shares_by_job(max(n_parts, 1))]
        return [part for parts in work.map(write, jobs) for part in parts]

    if not (expected := real_span(days)):
        return []
    parts = write_all(expected)
    days = sum((part.days for part in parts), Counter())
    if span := real_span(days):
        spans[table] = span
        parts = parts if span == expected else write_all(span)
        if n_stray := sum(n for day, n in days.items() if not span[0] <= day <= span[1]):
            work.warn(
                f"Stray dates outside {as_date(span[0])} to {as_date(span[1])} are left out of seasons: "
                f"{n_stray:,} of {days.total():,} {'counts' if table == 'counts' else 'records'}."
            )
    return parts


def _shares_by_job(n_parts: int) -> list[dict[int, range]]:
    """Every job opens every pile, and piles grow with the rows too. So a large input gets larger jobs."""
    shares, size = list(enumerate(share_slots(n_parts))), min(ceil(n_parts / _ENOUGH_JOBS), _MOST_PARTS_IN_A_JOB)
    return [dict(shares[first : first + size]) for first in range(0, n_parts, size)]


def _travel(inventory: Inventory, zone: str) -> Travel:
    sources = [source.reading.source for source in inventory.sources]
    carried = dict.fromkeys(name for source in sources if isinstance(source, RiderSource) for name in source.carry)
    taps = [source if isinstance(source, TapSource) else None for source in sources]
    shortest = [round(source.shortest_trip_seconds * SECOND) if source else 0 for source in taps]
    longest = [round(source.longest_trip_minutes * MINUTE) if source else 0 for source in taps]
    return Travel(inventory.piles("trips"), inventory.piles("taps"), zone, list(carried), shortest, longest)


def _intervals(inventory: Inventory) -> dict[int, Interval]:
    intervals: dict[int, Interval] = {}
    for number, section in enumerate(inventory.sources):
        if not isinstance(source := section.reading.source, CountSource):
            continue
        parts: dict[tuple[int, str], list[Clocks]] = {}
        for batch in inventory.batches:
            if batch.pile.source == number:
                stored = batch.pile.folder.read_arrays(batch.file("clocks.npz"))
                clocks = Clocks(stored["minutes"], bool(stored["has_0"]), bool(stored["has_24"]))
                parts.setdefault((batch.pile.sheet, batch.sheet_name), []).append(clocks)
        sheets = {sheet: Clocks.together(clocks) for sheet, clocks in parts.items()}
        if sheets:
            whole = Clocks.together(list(sheets.values()))
            intervals |= {sheet: find_interval(own, whole, source, name) for (sheet, name), own in sheets.items()}
    return intervals


def _nothing_left(summary: Mapping[str, dict]) -> str:
    lines = ["No row is left to analyse. Check the study's period, filters and columns."]
    for name, rows in summary.items():
        reasons = rows["reasons"]["excluded"] | rows["reasons"]["quarantined"]
        lines.append("; ".join([f"  {name}: {rows['read']:,} read", *(f"{n:,} {why}" for why, n in reasons.items())]))
    return "\n".join(lines)
