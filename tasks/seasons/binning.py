"""From the canonical events and counts to days × bins of the day × locations, by the local clock."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from math import lcm
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from cityrhythm.models.seasons.days import DAY_MINUTES, as_hours, divide
from cityrhythm.tasks.errors import NotEnoughData, StudyError
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import EVENT_MINUTES, Facts, TableName, parts
from cityrhythm.tasks.seasons.settings import BIN_MINUTES, MeasureChoice

MAX_CELLS = 200_000_000
RARE_INTERVAL = 0.01
LONGEST_RESCALED_BIN = (
    180  # The hour that a clock change adds or removes is a quiet one, and hardly moves a longer bin.
)
DIRECTIONS = ("departures", "arrivals")
LABELS = ["location", "measure"]

type Location = tuple[str, str]  # A station and a measure.


class Contents(NamedTuple):
    """What the canonical data holds of the wanted measures."""

    from_events: list[Location]
    from_counts: list[Location]
    intervals: Counter[int]  # The minutes that the counts of each length cover in all.
    whole_share: float  # Of the counts above zero.

    @property
    def locations(self) -> list[Location]:
        return sorted([*self.from_events, *self.from_counts])


@dataclass(frozen=True, eq=False)
class Clock:
    """Which local bin each quarter of an hour belongs to, from `first_slot` quarters after the epoch."""

    dates: pd.DatetimeIndex
    bin_minutes: int
    first_slot: int
    bin_of_slot: np.ndarray

    @classmethod
    def of(cls, first_day: date, last_day: date, timezone: str, bin_minutes: int) -> Clock:
        dates, margin = pd.date_range(first_day, last_day, unit="s"), pd.Timedelta(days=2)
        slots = pd.date_range(dates[0] - margin, dates[-1] + margin, freq=f"{EVENT_MINUTES}min", tz="UTC")
        bins = ((slots.tz_convert(timezone).tz_localize(None) - dates[0]) // pd.Timedelta(minutes=bin_minutes)).values
        inside = (bins >= 0) & (bins < len(dates) * DAY_MINUTES // bin_minutes)
        return cls(dates, bin_minutes, int(slots[0].timestamp()) // (60 * EVENT_MINUTES), np.where(inside, bins, -1))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dates), DAY_MINUTES // self.bin_minutes

    @property
    def minutes(self) -> np.ndarray:
        """Days × bins: how long each really lasted."""
        slots = np.bincount(self.bin_of_slot[self.bin_of_slot >= 0], minlength=np.prod(self.shape))
        return slots.reshape(self.shape) * EVENT_MINUTES

    def bins(self, starts: pa.ChunkedArray) -> np.ndarray:
        """Counted from the first day's first, and −1 outside the days."""
        slots = starts.cast(pa.int64()).to_numpy() // (60_000_000 * EVENT_MINUTES) - self.first_slot
        return self.bin_of_slot.take(slots, mode="clip")


def survey(data: Folder, choice: MeasureChoice | None) -> Contents:
    """Where a station has both trips and counts of one measure, the counts are used."""
    in_events: set[Location] = set()
    for name in parts(data, "events"):
        in_events.update(_labels(data.read_arrow(name, LABELS, LABELS))[1].values())
    in_counts: set[Location] = set()
    intervals: Counter[int] = Counter()
    n_whole = n_positive = 0
    for name in parts(data, "counts"):
        table = data.read_arrow(name, [*LABELS, "minutes", "value"], LABELS)
        in_counts.update(_labels(table)[1].values())
        lengths, n_rows = np.unique(table["minutes"].to_numpy(), return_counts=True)
        intervals.update(dict(zip(lengths.tolist(), (lengths * n_rows).tolist(), strict=True)))
        values = table["value"].to_numpy()
        n_positive += int(np.count_nonzero(values > 0))
        n_whole += int(np.count_nonzero((values > 0) & (values == np.round(values))))
    wanted = _wanted_measures({measure for _, measure in in_events | in_counts}, choice)
    from_events, from_counts = (
        sorted(location for location in found if location[1] in wanted) for found in (in_events - in_counts, in_counts)
    )
    if not from_counts:
        return Contents(from_events, [], Counter(), 1.0)
    return Contents(from_events, from_counts, intervals, n_whole / n_positive if n_positive else 1.0)


def choose_bin(intervals: Counter[int], wanted: int | None) -> int:
    """The wanted length, or the shortest from an hour up that the counts' own intervals fill."""
    usual = sorted(length for length, minutes in intervals.items() if minutes >= RARE_INTERVAL * intervals.total())
    if usual and usual[-1] > DAY_MINUTES:
        raise NotEnoughData("the counts cover more than a day each, so they show no daily or weekly rhythm")
    fitting = [minutes for minutes in BIN_MINUTES if minutes % lcm(*usual) == 0] or [DAY_MINUTES]
    if wanted and wanted not in fitting:
        raise StudyError(
            f"seasons.bin_minutes: counts of {' and '.join(map(str, usual))} minutes cannot be put in bins of "
            f"{wanted}. Choose from {', '.join(map(str, fitting))}."
        )
    return wanted or next(minutes for minutes in fitting if minutes >= 60)


def bin_traffic(data: Folder, facts: Facts, contents: Contents, bin_minutes: int) -> tuple[np.ndarray, Clock]:
    """NaN is missing. The last axis follows `contents.locations`."""
    used = {"events": contents.from_events, "counts": contents.from_counts}
    days = [day for table, found in used.items() if found for day in facts.spans[table]]
    _check_size((max(days) - min(days)).days + 1, bin_minutes, len(contents.locations))
    clock = Clock.of(min(days), max(days), facts.timezone, bin_minutes)
    columns = {location: column for column, location in enumerate(contents.locations)}
    of_events, of_counts = ({location: columns[location] for location in found} for found in used.values())

    counts = np.zeros((*clock.shape, len(columns)), np.float32)
    covered = np.zeros(counts.shape, np.int16)
    for cells, values, _ in _cells(data, "events", clock, of_events, len(columns)):
        np.add.at(counts.reshape(-1), cells, values)
    if of_events:
        first, last = facts.spans["events"]
        in_span = (clock.dates.date >= first) & (clock.dates.date <= last)
        covered[..., list(of_events.values())] = (clock.minutes * in_span[:, None]).astype(np.int16)[..., None]
    for cells, values, minutes in _cells(data, "counts", clock, of_counts, len(columns)):
        np.add.at(counts.reshape(-1), cells, values)
        np.add.at(covered.reshape(-1), cells, minutes)
    _keep_whole_bins(counts, covered, clock)
    return counts, clock


def _wanted_measures(present: set[str], choice: MeasureChoice | None) -> set[str]:
    directed = [measure for measure in DIRECTIONS if measure in present]
    if choice in DIRECTIONS and directed and choice not in directed:
        raise StudyError(
            f'seasons.measure: the data has {directed[0]} but no {choice}. Set it to "{directed[0]}", or name the '
            "column of times or counts that they need."
        )
    if not present:
        raise NotEnoughData("there are no departures, arrivals or counts")
    chosen = directed if choice == "both" else [choice] if choice else directed[:1]
    return present.difference(DIRECTIONS).union(chosen)


def _check_size(n_days: int, bin_minutes: int, n_locations: int) -> None:
    fitting = [minutes for minutes in BIN_MINUTES if n_days * DAY_MINUTES // minutes * n_locations <= MAX_CELLS]
    if bin_minutes not in fitting:
        longer = f"Set seasons.bin_minutes to {fitting[0]} or more, or shorten" if fitting else "Shorten"
        raise StudyError(
            f"seasons: {n_days:,} days in bins of {bin_minutes} minutes at {n_locations:,} locations are more than "
            f"the limit of {MAX_CELLS:,} cells. {longer} the [period]."
        )


def _labels(table: pa.Table) -> tuple[np.ndarray, dict[int, Location]]:
    """A code for each row, and the location of each code that occurs."""
    if not len(table):
        return np.zeros(0, int), {}
    stations, measures = (table[column].unify_dictionaries().combine_chunks() for column in LABELS)
    names, kinds = stations.dictionary.to_pylist(), measures.dictionary.to_pylist()
    codes = stations.indices.to_numpy() * len(kinds) + measures.indices.to_numpy()
    found = np.flatnonzero(np.bincount(codes)).tolist()
    return codes, {code: (names[code // len(kinds)], kinds[code % len(kinds)]) for code in found}


def _cells(
    data: Folder, name: TableName, clock: Clock, columns: dict[Location, int], n_columns: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each part: the wanted rows' flat positions in the array, their values and their minutes."""
    for part in parts(data, name) if columns else ():
        table = data.read_arrow(part, categories=LABELS)
        codes, locations = _labels(table)
        column_of = np.array(
            [columns.get(locations.get(code, ("", "")), -1) for code in range(codes.max(initial=0) + 1)]
        )
        column, hour = column_of[codes], clock.bins(table["start"])
        minutes = table["minutes"].to_numpy() if name == "counts" else np.full(len(table), EVENT_MINUTES, np.int16)
        kept = np.flatnonzero((column >= 0) & (hour >= 0) & (minutes <= clock.bin_minutes))
        values = table["value"].to_numpy()[kept].astype(np.float32)
        yield hour[kept] * n_columns + column[kept], values, minutes[kept].astype(np.int16)


def _keep_whole_bins(counts: np.ndarray, covered: np.ndarray, clock: Clock) -> None:
    """A bin is whole if it covers as much as its location ever does at that time of the week, nights off aside."""
    skipped = np.maximum(clock.bin_minutes - clock.minutes, 0).astype(np.int16)
    for weekday in range(min(7, len(counts))):
        same = slice(weekday, None, 7)
        needed = np.minimum(covered[same].max(axis=0), clock.bin_minutes) - skipped[same, :, None]
        counts[same][covered[same] < np.maximum(needed, 1)] = np.nan
    if clock.bin_minutes <= LONGEST_RESCALED_BIN:
        changed = np.flatnonzero(clock.minutes != clock.bin_minutes)
        as_hours(counts)[changed] *= divide(np.array(clock.bin_minutes), as_hours(covered)[changed])
