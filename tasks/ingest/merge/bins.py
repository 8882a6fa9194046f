"""One part of the counts, from the records of one share of the locations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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
from cityrhythm.tasks.ingest.times.zones import DAY, HOUR, MINUTE, to_local, to_utc
from cityrhythm.tasks.ingest.values import codes

_HOURS_THAT_SHOW_HOURLY = 12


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


def write_bins(out: Folder, number: int, slots: range, counts: Counts, span: Span) -> BinFacts:
    facts = BinFacts()
    if not (table := read_piles(counts.piles, slots)):
        return facts
    location = ranked(table["location"])
    place = table["measure"].to_numpy().astype(np.int64) * len(location.dictionary) + codes(location)
    category, categories = pd.factorize(table["category"].to_numpy(), sort=True)
    series, _ = pd.factorize(place * len(categories) + category, sort=True)
    start, minutes, skipped = _periods(table, series, counts)
    value = table["value"].to_numpy()

    order = order_by(series, start, [-minutes, np.isnan(value), table["id"].to_numpy()])
    order = order[~skipped[order]]
    repeated, conflicting = np.zeros(len(table), bool), np.zeros(len(table), bool)
    repeated[order], conflicting[order] = _compare(series[order], start[order], minutes[order], value[order])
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


def _periods(table: pa.Table, series: np.ndarray, counts: Counts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each record's start in UTC and its minutes, and whether it lies in the hour that a clock change skips."""
    sheet, written, stated = (table[name].to_numpy() for name in ("sheet", "written", "minutes"))
    by_sheet = np.zeros((max(counts.intervals) + 1, 3), np.int32)
    by_sheet[list(counts.intervals)] = list(counts.intervals.values())
    usual, marks_end, is_given = (column[sheet] for column in by_sheet.T)
    minutes = np.where(stated > 0, stated, usual).astype(np.int32)
    if (finer := (minutes < 60) & (stated <= 0) & (is_given == 0)).any():
        minutes[finer] = np.where(_is_hourly(series[finer], written[finer]), 60, minutes[finer])
    written = written - MINUTE * (minutes * (marks_end & (stated <= 0))).astype(np.int64)
    start, shift = to_utc(written, table["offset_seconds"].to_numpy(), counts.timezone)

    # A file that has a time of the repeated hour twice gives the first pass first.
    twice = np.flatnonzero(shift >= minutes * np.int64(MINUTE))
    twice = twice[np.argsort(table["id"].to_numpy()[twice], kind="stable")]
    keys = pd.DataFrame({"series": series[twice], "sheet": sheet[twice], "start": start[twice]})
    second = twice[keys.groupby(list(keys)).cumcount() % 2 == 1]
    start[second] += shift[second]
    return start, minutes, -shift >= minutes * np.int64(MINUTE)


def _is_hourly(series: np.ndarray, written: np.ndarray) -> np.ndarray:
    """In a table of finer counts, the days on which a location reports on the hour alone."""
    day, _ = pd.factorize((series << 20) + written // DAY)
    off_the_hour = np.bincount(day, written % HOUR != 0)
    return ((off_the_hour == 0) & (np.bincount(day) >= _HOURS_THAT_SHOW_HOURLY))[day]


def _compare(
    series: np.ndarray, start: np.ndarray, minutes: np.ndarray, value: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For records in order, longest first: which repeat what an earlier one covers, and which disagree with another."""
    is_first = run_starts(series, start, minutes)
    period = is_first.cumsum() - 1
    differs = np.bincount(period, (value != value[is_first][period]) & ~np.isnan(value)) > 0
    # A day may have 23 hours, so the next one is not taken for a part of it.
    begins = (series << 32) + start // MINUTE
    ends = begins + np.where(minutes == DAILY, DAILY - 60, minutes - 60 * (minutes > 60))
    covered = np.append(False, begins[1:] < np.maximum.accumulate(np.where(np.isnan(value), begins, ends))[:-1])
    covered = covered[: len(begins)]
    return ~is_first | covered, differs[period]
