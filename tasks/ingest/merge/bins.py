"""The parts of the counts, each from the records of one share of the locations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest import canonical
from cityrhythm.tasks.ingest.merge.columns import order_by, ranked, run_starts, timestamps, write_part
from cityrhythm.tasks.ingest.merge.span import Span
from cityrhythm.tasks.ingest.merge.travel import PartFacts
from cityrhythm.tasks.ingest.piles import Pile, read_piles
from cityrhythm.tasks.ingest.reading import count_days
from cityrhythm.tasks.ingest.rows.counts import MEASURES
from cityrhythm.tasks.ingest.times.intervals import DAILY, Interval
from cityrhythm.tasks.ingest.times.zones import DAY, MINUTE, NO_OFFSET, to_local, to_utc
from cityrhythm.tasks.ingest.values import codes

_GRIDS = (5, 10, 15, 30, 60)


class Periods(NamedTuple):
    """Each record's, in UTC. `skipped` marks those in the hour that a clock change leaves out."""

    start: np.ndarray
    end: np.ndarray
    minutes: np.ndarray
    skipped: np.ndarray


@dataclass(frozen=True)
class Counts:
    """`intervals` is by sheet."""

    piles: Sequence[Pile]
    intervals: Mapping[int, Interval]
    timezone: str


@dataclass
class BinFacts(PartFacts):
    """`dropped` has, for each row that lost counts: its id, how many it had, and how many went for each cause."""

    dropped: pd.DataFrame = field(default_factory=pd.DataFrame)


def write_bins(out: Folder, shares: Mapping[int, range], counts: Counts, span: Span) -> list[BinFacts]:
    tables = read_piles(counts.piles, list(shares.values()))
    return [_write_part(out, *part, counts, span) for part in zip(shares, tables, strict=True)]


def _write_part(out: Folder, number: int, table: pa.Table | None, counts: Counts, span: Span) -> BinFacts:
    facts = BinFacts()
    if not table:
        return facts
    location = ranked(table["location"])
    place = table["measure"].to_numpy().astype(np.int64) * len(location.dictionary) + codes(location)
    category, categories = pd.factorize(table["category"].to_numpy(), sort=True)
    series, _ = pd.factorize(place * len(categories) + category, sort=True)
    start, _, minutes, skipped = periods = _periods(table, series, counts)
    value = table["value"].to_numpy()

    order = order_by(series, start, [-minutes, np.isnan(value), table["id"].to_numpy()])
    order = order[~skipped[order]]
    repeated, conflicting = np.zeros(len(table), bool), np.zeros(len(table), bool)
    in_order = Periods(*(column[order] for column in periods))
    repeated[order], conflicting[order] = _compare(
        series[order], in_order, value[order], table["sheet"].to_numpy()[order]
    )
    causes = {"conflicting": conflicting, "repeated": repeated & ~conflicting, "skipped": skipped}
    lost = (repeated | conflicting | skipped) & ~np.isnan(value)
    dropped = pd.DataFrame({name: table[name].to_numpy()[lost] for name in ("id", "n_cells")})
    dropped = dropped.assign(**{name: rows[lost] for name, rows in causes.items()})
    facts.dropped = dropped.groupby(["id", "n_cells"], as_index=False).sum()

    rows, value = order[~repeated[order]], np.where(conflicting, np.nan, value)
    if len(categories) > 1:
        rows = rows[order_by(place[rows], start[rows], [-minutes[rows], category[rows]])]
        firsts = np.flatnonzero(run_starts(place[rows], start[rows]))
        uneven = np.minimum.reduceat(minutes[rows], firsts) != minutes[rows[firsts]]
        value[rows[firsts]], rows = np.where(uneven, np.nan, np.add.reduceat(value[rows], firsts)), rows[firsts]
    rows = rows[~np.isnan(value[rows])]
    days = to_local(start[rows], counts.timezone) // DAY
    facts.days.update(dict(count_days(days)))
    if len(rows := rows[(days >= span[0]) & (days <= span[1])]):
        measure = pa.DictionaryArray.from_arrays(table["measure"].to_numpy()[rows], MEASURES)
        location = ranked(location.take(rows))
        columns = [measure, location, timestamps(start[rows], canonical.UTC), minutes[rows], value[rows]]
        write_part(out, canonical.part_name("counts", number), pa.table(columns, names=canonical.COUNTS.names))
        facts.stations.update(location.dictionary.to_pylist())
    return facts


def _periods(table: pa.Table, series: np.ndarray, counts: Counts) -> Periods:
    sheet, written, stated = (table[name].to_numpy() for name in ("sheet", "written", "minutes"))
    offsets = table["offset_seconds"].to_numpy()
    by_sheet = np.zeros((max(counts.intervals) + 1, 3), np.int32)
    by_sheet[list(counts.intervals)] = list(counts.intervals.values())
    usual, marks_end, is_given = (column[sheet] for column in by_sheet.T)
    if not (is_given | (stated > 0)).all():
        day, _ = pd.factorize(((series * len(by_sheet) + sheet) << 16) + written // DAY)
        usual = np.where(is_given, usual, _own_interval(day, written // MINUTE % DAILY, usual))
    minutes = np.where(stated > 0, stated, usual).astype(np.int32)
    length = minutes * np.int64(MINUTE)
    written = written - length * (marks_end & (stated <= 0))
    start, shift = to_utc(written, offsets, counts.timezone)

    # A file that has a time of the repeated hour twice gives the first pass first.
    twice = np.flatnonzero(shift >= length)
    twice = twice[np.argsort(table["id"].to_numpy()[twice], kind="stable")]
    keys = pd.DataFrame({"series": series[twice], "sheet": sheet[twice], "start": start[twice]})
    second = twice[keys.groupby(list(keys)).cumcount() % 2 == 1]
    start[second] += shift[second]

    # A long period may lose an hour to a clock change.
    end, long = start + length, np.flatnonzero(minutes > 60)
    by_the_clock = to_local(start[long], counts.timezone) + length[long]
    end[long] = np.minimum(end[long], to_utc(by_the_clock, np.full(len(long), NO_OFFSET), counts.timezone).utc)
    end[long[shift[long] < 0]] += shift[long[shift[long] < 0]]
    return Periods(start, end, minutes, -shift >= length)


def _own_interval(day: np.ndarray, clock_minutes: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Counters in one table may differ. One that fills most of a day on a grid of its own goes by that."""
    n_times = np.bincount(pd.unique(day * DAILY + clock_minutes) // DAILY)
    own = np.zeros(len(n_times), np.int32)
    for minutes in _GRIDS:
        if (fills := (2 * n_times * minutes > DAILY) & (n_times * minutes <= DAILY)).any():
            own[fills & (np.bincount(day, clock_minutes % minutes) == 0)] = minutes
    return np.where(own[day], own[day], usual)


def _compare(
    series: np.ndarray, periods: Periods, value: np.ndarray, sheet: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For records in order, longest first: which repeat what an earlier one covers, and which disagree with another."""
    is_first, known = run_starts(series, periods.start, periods.minutes), ~np.isnan(value)
    period = is_first.cumsum() - 1
    differs = np.bincount(period, (value != value[is_first][period]) & known) > 0
    begins, ends = ((series << 32) + times // MINUTE for times in (periods.start, periods.end))
    ends = np.where(known & is_first, ends, begins)
    reach = np.maximum.accumulate(ends)
    covered = np.flatnonzero((begins[1:] < reach[:-1]) & is_first[1:] & known[1:]) + 1
    # Another file may have the same hours in finer periods. Within one file, periods that overlap are a fault.
    covering = np.searchsorted(reach, reach[covered - 1])
    clash = sheet[covered] == sheet[covering]
    differs[period[covered[clash]]] = differs[period[covering[clash]]] = True
    repeats = np.isin(period, period[covered]) | ~is_first
    return repeats, differs[period]
