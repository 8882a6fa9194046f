"""What each day and hour would usually be: the median of the same weekday in the weeks before."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.nmf.kernels import fill_missing
from cityrhythm.models.seasons.days import Calendar, as_hours, divide, median_of_known

N_REFERENCES = 8
FEWEST_BEFORE = 5  # With fewer days before it, as at the start of the data, a day is compared with later ones too.
FEWEST_REFERENCES = 2
LOOK_BACK_DAYS = 16 * 7
ENOUGH_OF_A_DAY = 0.5  # The share of a usual day's traffic that the observed hours must carry.
NONE = -1


class Levels(NamedTuple):
    """Traffic in each day or hour: the first column in all, then one column a signature. NaN where unknown."""

    observed: np.ndarray
    expected: np.ndarray


@dataclass(frozen=True, eq=False)
class Baseline:
    """Every comparison is over the cells observed on the day itself, so a sensor that dies or appears moves nothing."""

    counts: np.ndarray  # days × bins × locations
    filled: np.ndarray  # The same, with the model's estimates in the gaps of hours that have any data.
    references: np.ndarray  # days × N_REFERENCES, padded with NONE
    days: Levels
    hours: Levels

    @classmethod
    def of(cls, counts: np.ndarray, signatures: np.ndarray, weights: np.ndarray, calendar: Calendar) -> Baseline:
        """`signatures` is hours × signatures, as `SparseNMF.transform` gives it for these counts."""
        observed = counts == counts
        has_data = observed.any(axis=2)
        activity = np.where(has_data[..., None], signatures.reshape(*has_data.shape, -1), np.float32(np.nan))
        filled = as_hours(activity) @ weights
        fill_missing(as_hours(counts), filled)
        filled = filled.reshape(counts.shape)
        total = np.where(has_data, np.add.reduce(counts, axis=2, where=observed, dtype=float), np.nan)
        usual_day = divide(np.nansum(total, axis=0), has_data.sum(axis=0))
        usable = has_data @ usual_day >= ENOUGH_OF_A_DAY * usual_day.sum()
        references = reference_days(usable, calendar)

        reach = np.array([day.astype(np.float32) @ weights.T for day in observed])  # Weight at the observed locations.
        channels = [_compare(total, _reference_totals(counts, filled, references), references)]
        for signature, seen in zip(np.moveaxis(activity, 2, 0), np.moveaxis(reach, 2, 0), strict=True):
            earlier = np.where(references[:, None] == NONE, np.nan, signature[references].transpose(0, 2, 1))
            channels.append(_compare(signature * seen, earlier * seen[..., None], references))
        day_observed, day_expected, hour_observed, hour_expected = (
            np.stack(part, -1) for part in zip(*channels, strict=True)
        )
        day_expected[~usable] = np.nan
        return cls(
            counts,
            filled,
            references,
            Levels(day_observed, day_expected),
            Levels(as_hours(hour_observed), as_hours(hour_expected)),
        )

    def by_location(self, day: int, bins: slice = slice(None)) -> Levels:
        """A scored day, or some of its bins, with one column a location."""
        references = self.references[day]
        today, earlier = self.counts[day, bins], self.filled[references[references != NONE], bins]
        usual = median_of_known(np.moveaxis(earlier, 0, -1), FEWEST_REFERENCES)
        known = (today == today) & (usual == usual)
        totals = np.where(known, np.where(earlier == earlier, earlier, usual), 0).sum(axis=1, dtype=float)
        return Levels(np.where(known, today, 0).sum(axis=0, dtype=float), median_of_known(totals.T))


def reference_days(usable: np.ndarray, calendar: Calendar) -> np.ndarray:
    """The latest ordinary days of the same weekday, or in data of under three weeks, any of the same kind."""
    ordinary = usable & ~calendar.is_holiday
    by_weekday = [np.flatnonzero(ordinary & (calendar.weekday == weekday)) for weekday in range(7)]
    by_kind = [np.flatnonzero(ordinary & (calendar.is_weekend == weekend)) for weekend in (False, True)]
    references = np.full((len(usable), N_REFERENCES), NONE)
    for day in range(len(usable)):
        for peers in by_weekday[calendar.weekday[day]], by_kind[int(calendar.is_weekend[day])]:
            earliest, here, after, latest = np.searchsorted(
                peers, [day - LOOK_BACK_DAYS, day, day + 1, day + LOOK_BACK_DAYS]
            )
            before = peers[max(earliest, here - N_REFERENCES) : here]
            found = np.concatenate([before, peers[after:latest][: max(FEWEST_BEFORE - len(before), 0)]])
            if len(found) >= FEWEST_REFERENCES:
                references[day, : len(found)] = found
                break
    return references


def _compare(today: np.ndarray, earlier: np.ndarray, references: np.ndarray) -> tuple[np.ndarray, ...]:
    """From days × bins and days × bins × references: observed and expected by day, then by hour."""
    usual = np.where(today == today, median_of_known(earlier, FEWEST_REFERENCES), np.nan)
    known = usual == usual
    # The median of the days' totals, since the medians of sparse hours add up to too little.
    totals = np.where(known[..., None], np.where(earlier == earlier, earlier, usual[..., None]), 0).sum(axis=1)
    expected = median_of_known(np.where((references == NONE) | ~known.any(axis=1, keepdims=True), np.nan, totals))
    counted = np.where(known.any(axis=1, keepdims=True), known, today == today)
    observed = np.where(counted.any(axis=1), np.where(counted, today, 0).sum(axis=1), np.nan)
    return observed, expected, today, usual


@kernel
def _reference_totals(counts: np.ndarray, filled: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Days × bins × references: each reference day's traffic at the locations observed on the day itself."""
    n_days, n_bins, n_locations = counts.shape
    totals = np.full((n_days, n_bins, references.shape[1]), np.nan)
    for day in range(n_days):
        for hour in range(n_bins):
            today = counts[day, hour]
            for number in range(references.shape[1]):
                if references[day, number] != NONE:
                    earlier, total = filled[references[day, number], hour], 0.0
                    for location in range(n_locations):
                        total += earlier[location] if today[location] == today[location] else 0.0
                    totals[day, hour, number] = total
    return totals
