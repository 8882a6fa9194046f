"""The steps that read and validate files. Each share of each file is stored by itself, so it is read only once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest import delimited
from cityrhythm.tasks.ingest.delimited import Span
from cityrhythm.tasks.ingest.formats import open_sheets, split
from cityrhythm.tasks.ingest.layout import expected_columns, usable_sheets
from cityrhythm.tasks.ingest.piles import write_pile
from cityrhythm.tasks.ingest.rows.batch import Reading, Records, Rows
from cityrhythm.tasks.ingest.rows.counts import read_counts
from cityrhythm.tasks.ingest.rows.taps import read_taps
from cityrhythm.tasks.ingest.rows.trips import read_trips
from cityrhythm.tasks.ingest.times.order import DayOrder, add_votes, settle
from cityrhythm.tasks.ingest.times.parse import TimeReader
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

SAMPLED_ONE_IN = 1024

_MOST_RECORDS = 1_000_000
_READERS: dict[str, Callable[[Rows, Any], Records]] = {"trips": read_trips, "taps": read_taps, "counts": read_counts}


@dataclass(frozen=True)
class SourceInput:
    """One section of the study. `name` is its key in the summary."""

    name: str
    reading: Reading
    files: Sequence[SourceFile]


@step("Read and validate the files")
def read_sources(work: Work, sources: Sequence[SourceInput]) -> None:
    """Writes shares.json: for each source, the keys of its stored shares in the order of their rows."""
    large = [file for source in sources for file in source.files if file.size_bytes > delimited.BLOCK_BYTES]
    plans = work.run_each(split_file, [(file,) for file in large])
    spans = {file.name: plan.read_json("spans.json") for file, plan in zip(large, plans, strict=True)}
    jobs = [
        (file, source.reading, share)
        for source in sources
        for file in source.files
        for share in spans.get(file.name, [None])
    ]
    shares = work.run_each(read_share, [(*job, {}) for job in jobs])
    corrected = _wrongly_assumed(jobs, shares)
    again = work.run_each(read_share, [(*jobs[number], orders) for number, orders in corrected.items()])
    for number, share in zip(corrected, again, strict=True):
        shares[number] = share
    keys = [
        [share.key for (_, reading, _), share in zip(jobs, shares, strict=True) if reading is source.reading]
        for source in sources
    ]
    work.out.write_json("shares.json", keys)


@step("Split a file")
def split_file(work: Work, file: SourceFile) -> None:
    work.out.write_json("spans.json", split(file))


@step("Read and validate a file")
def read_share(
    work: Work, file: SourceFile, reading: Reading, spans: Sequence[Span] | None, orders: Mapping[str, bool]
) -> None:
    """`orders` says which styles of date have the day first. For others, share.json says what was assumed."""
    source, skipped, batches = reading.source, list[str](), list[dict[str, Any]]()
    times = TimeReader(reading.timezone, DayOrder(source.day_first, dict(orders)), source.time_format)
    with open_sheets(file, expected_columns(source), source, spans) as sheets:
        for sheet, layout in usable_sheets(sheets, source, skipped):
            n_rows = _MOST_RECORDS // max(len(layout.locations), 1)
            for batch in (some for block in sheet.batches() for some in block.in_slices(n_rows)):
                rows = Rows(batch, sheet, layout, reading, times)
                records = _READERS[source.kind](rows, source)
                batches.append(_store(work.out, str(len(batches)), rows, records))
                for warning in rows.warnings:
                    work.warn(warning)
    order = {"assumed": times.order.assumed, "votes": times.order.votes}
    work.out.write_json("share.json", {"file": file.name, "batches": batches, "skipped": skipped, **order})


def _store(out: Folder, name: str, rows: Rows, records: Records) -> dict[str, Any]:
    write_pile(out, f"{name}.arrow", records.table, records.kept)
    if len(rows.quarantine):
        out.write_table(f"{name}-quarantine.parquet", rows.quarantine)
    if records.places:
        out.write_table(f"{name}-places.parquet", records.places)
    if records.clocks:
        out.write_arrays(f"{name}-clocks.npz", vars(records.clocks))
    days, hashes = records.days[records.kept], records.hashes[records.kept]
    return {
        "name": name,
        "sheet": rows.sheet.name,
        "first_row": rows.sheet.first_row,
        "n_lines": len(rows.batch),
        "tally": vars(rows.tally),
        "has_places": bool(records.places),
        "days": count_days(days),
        "sample": hashes[hashes % np.uint64(SAMPLED_ONE_IN) == 0].tobytes().hex(),
    }


def count_days(days: np.ndarray) -> list[tuple[int, int]]:
    first = int(days.min()) if len(days) else 0
    counts = np.bincount(days - first)
    return [(first + int(day), int(counts[day])) for day in np.flatnonzero(counts)]


def _wrongly_assumed(jobs: Sequence[tuple], shares: Sequence[Stored]) -> dict[int, dict[str, bool]]:
    """The shares to read again with another order of day and month."""
    found = [share.read_json("share.json") for share in shares]
    by_file: dict[str, list[int]] = {}
    for number, share in enumerate(found):
        if share["votes"]:
            by_file.setdefault(share["file"], []).append(number)
    votes = {name: add_votes(found[number]["votes"] for number in numbers) for name, numbers in by_file.items()}
    corrected: dict[int, dict[str, bool]] = {}
    for name, numbers in by_file.items():
        orders = settle(votes[name], votes.values(), name, jobs[numbers[0]][1].source.kind)
        corrected |= {number: orders for number in numbers if not found[number]["assumed"].items() <= orders.items()}
    return corrected
