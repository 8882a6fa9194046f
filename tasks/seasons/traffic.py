"""The counts that the analysis works on, with their gaps masked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cityrhythm.models.seasons.days import DAY_MINUTES, Calendar, as_hours
from cityrhythm.models.seasons.gaps import EVERYWHERE, Gap, mask_gaps
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import read_facts, read_stations
from cityrhythm.tasks.seasons.binning import bin_traffic, choose_bin, survey
from cityrhythm.tasks.seasons.place import calendar_of, hemisphere_of
from cityrhythm.tasks.seasons.settings import Closure, MeasureChoice, SeasonSettings
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

COUNTS = "counts.npz"
MASKED = "masked.parquet"
NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Counting:
    """The settings that the counts depend on."""

    measure: MeasureChoice | None
    bin_minutes: int | None
    are_counts: bool | None
    closures: tuple[Closure, ...]
    country: str | None

    @classmethod
    def of(cls, settings: SeasonSettings, country: str | None) -> Counting:
        return cls(settings.measure, settings.bin_minutes, settings.are_counts, settings.closures, country)

    def as_in(self, parent: Folder) -> Counting:
        """With what the parent run inferred from its data, since stored weights hold for one length of bin only."""
        before = parent.read_json("summary.json")["seasons"]
        return replace(self, bin_minutes=before["bin_minutes"], are_counts=before["are_counts"])


@dataclass(frozen=True, eq=False)
class Traffic:
    counts: np.ndarray  # days × bins × locations; NaN is missing
    calendar: Calendar
    locations: pd.DataFrame  # station, name, measure
    unit: float  # The value of one count.

    @property
    def hours(self) -> np.ndarray:
        return as_hours(self.counts)

    @property
    def labels(self) -> pd.Index:
        """How the model knows each location."""
        return pd.Index(self.locations["station"] + " (" + self.locations["measure"] + ")")

    def time_of(self, hours: np.ndarray) -> pd.DatetimeIndex:
        """The local clock time at which each starts."""
        return self.calendar.dates[0] + pd.to_timedelta(hours * (DAY_MINUTES // self.counts.shape[1]), unit="min")


@step("Hourly counts")
def count_traffic(work: Work, data: Stored, counting: Counting) -> None:
    facts, stations, contents = read_facts(data), read_stations(data), survey(data, counting.measure)
    bin_minutes = choose_bin(contents.intervals, counting.bin_minutes)
    if too_long := [length for length in contents.intervals if length > bin_minutes]:
        work.warn(f"A few counts cover up to {max(too_long)} minutes, more than a bin. Seasons treats them as missing.")
    counts, clock = bin_traffic(data, facts, contents, bin_minutes)
    are_counts = contents.whole_share >= NEARLY_ALL if counting.are_counts is None else counting.are_counts
    locations = pd.DataFrame(contents.locations, columns=["station", "measure"])
    names = locations["station"].map(stations.set_index("station")["name"])
    locations.insert(1, "name", names.fillna(locations["station"]).astype(str))
    traffic = Traffic(counts, calendar_of(clock.dates, counting.country), locations, 1 if are_counts else _unit(counts))

    gaps = mask_gaps(counts, traffic.calendar, list(_declared(work, counting.closures, traffic)), traffic.unit)
    if not (counts > 0).any():
        raise NotEnoughData("every count is zero, missing or within a declared closure")
    seen = (traffic.hours == traffic.hours).any(axis=0)
    work.out.write_table(MASKED, _masked_table(traffic, gaps, seen))
    counts = counts if seen.all() else counts.compress(seen, axis=2)
    work.out.write_arrays(COUNTS, {"counts": counts})
    work.out.write_table("locations.parquet", locations[seen])
    about = {
        "measures": sorted(set(locations["measure"])),
        "bin_minutes": bin_minutes,
        "n_locations": seen.sum(),
        "first_day": clock.dates[0].date(),
        "last_day": clock.dates[-1].date(),
        "missing_share": np.isnan(counts).mean(),
        "are_counts": are_counts,
    }
    place = {"country": counting.country, "hemisphere": hemisphere_of(stations["latitude"], facts.timezone)}
    work.out.write_json("traffic.json", {"summary": about, "unit": traffic.unit, **place})


def read_traffic(counted: Folder) -> Traffic:
    about = counted.read_json("traffic.json")
    dates = pd.date_range(about["summary"]["first_day"], about["summary"]["last_day"], unit="s")
    counts, locations = counted.read_arrays(COUNTS)["counts"], counted.read_table("locations.parquet")
    return Traffic(counts, calendar_of(dates, about["country"]), locations, about["unit"])


def _unit(counts: np.ndarray) -> float:
    """The step between values that are not whole counts: a scaled count's factor, or next to nothing."""
    values = np.unique(counts[counts > 0][:100_000])
    return float(max(np.diff(values, prepend=0).min(), 1e-4 * values.mean())) if len(values) else 1.0


def _declared(work: Work, closures: Sequence[Closure], traffic: Traffic) -> Iterator[Gap]:
    n_days, n_bins, _ = traffic.counts.shape
    origin, locations = traffic.calendar.dates[0].date(), traffic.locations
    for closure in closures:
        columns = [EVERYWHERE]
        if closure.station is not None:
            by_id, by_name = (np.flatnonzero(locations[key] == closure.station.strip()) for key in ("station", "name"))
            columns = by_id.tolist() or by_name.tolist()
        if not columns:
            work.warn(f'seasons.closures: no station has the id or name "{closure.station}", so nothing was masked.')
        first, after = max((closure.first_day - origin).days, 0), min((closure.last_day - origin).days + 1, n_days)
        if first < after:
            yield from (Gap(column, first * n_bins, after * n_bins, "declared") for column in columns)


def _masked_table(traffic: Traffic, gaps: list[Gap], seen: np.ndarray) -> pd.DataFrame:
    listed = [gap for gap in gaps if gap.location == EVERYWHERE or seen[gap.location] or gap.reason == "declared"]
    unexplained = set(np.flatnonzero(~seen).tolist()) - {gap.location for gap in listed}
    listed += [Gap(column, 0, len(traffic.hours), "never observed") for column in unexplained]
    table = pd.DataFrame(listed, columns=list(Gap._fields))
    table = table.astype({"location": int, "start": int, "end": int, "reason": str}).sort_values(["location", "start"])
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    return traffic.locations.reindex(table["location"]).assign(
        start=traffic.time_of(start),
        end=traffic.time_of(end),
        days=(end - start) / traffic.counts.shape[1],
        reason=table["reason"].array,
    )
