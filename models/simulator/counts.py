"""Hourly counts at many locations, mixed from planted signatures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cityrhythm.models.simulator.calendar import FIRST_DAY, SEASONS, simulate_calendar

LOCATIONS_PER_CHUNK = 256
MEAN_GAP_HOURS = 72

type BySeason = float | Mapping[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedCounts:
    """Counts and their truth: each count is drawn around `signatures @ weights`."""

    counts: np.ndarray  # hours × locations, float32; NaN is missing
    signatures: np.ndarray  # hours × signatures
    weights: np.ndarray  # signatures × locations
    hours: pd.DatetimeIndex  # clock times, with no zone
    days: pd.DataFrame  # date, season, holiday, day_of_week, surge

    @property
    def season(self) -> np.ndarray:
        """Each hour's season."""
        return self.days["season"].to_numpy().repeat(24)[: len(self.hours)]

    def to_frame(self) -> pd.DataFrame:
        """The counts with one row an hour and one named column a location."""
        n_locations = self.counts.shape[1]
        names = [f"L{number + 1:0{len(str(n_locations))}}" for number in range(n_locations)]
        return pd.DataFrame(self.counts, self.hours, names, copy=False)


def simulate_counts(
    n_hours: int = 8760,
    n_locations: int = 200,
    n_signatures: int = 6,
    *,
    volume: BySeason = 30.0,
    peakedness: BySeason = 1.0,
    disorder: BySeason = 0.0,
    missing_share: float = 0.0,
    n_outliers: int = 0,
    holidays: bool = True,
    first_day: str = FIRST_DAY,
    seed: int = 0,
) -> SimulatedCounts:
    """Simulate counts. `volume`, `peakedness` and `disorder` take a number, or a mapping from some seasons to one.

    volume: the mean count in a cell.
    peakedness: the power that the daily profiles are raised to; 0 is flat.
    disorder: the coefficient of variation of each cell's rate; at 0 the only noise is Poisson's.
    missing_share: about this share of cells is NaN, in gaps of a few days.
    """
    if min(n_hours, n_locations, n_signatures) < 1 or not 0 <= missing_share < 1:
        raise ValueError("The sizes must be 1 or more, and missing_share from 0 to under 1.")
    day_rng, signature_rng, weight_rng, noise_rng, gap_rng = np.random.default_rng(seed).spawn(5)
    days = simulate_calendar(first_day, -(-n_hours // 24), n_outliers, day_rng)
    if not holidays:
        days = days.assign(holiday=False, day_of_week=days["date"].dt.day_of_week)

    signatures = _signatures(days, n_signatures, _by_day(peakedness, 1.0, days), signature_rng)
    signatures *= (_by_day(volume, 30.0, days) * days["surge"].to_numpy())[:, None, None]
    signatures = signatures.reshape(-1, n_signatures)[:n_hours]
    size = weight_rng.lognormal(0, 0.7, n_locations)
    weights = (
        weight_rng.dirichlet(np.full(n_signatures, min(0.3, 2 / n_signatures)), n_locations).T * size / size.mean()
    )

    variance = _by_day(disorder, 0.0, days).repeat(24)[:n_hours, None] ** 2
    noisy = variance[:, 0] > 0
    counts = np.empty((n_hours, n_locations), np.float32)
    for first in range(0, n_locations, LOCATIONS_PER_CHUNK):
        chunk = slice(first, first + LOCATIONS_PER_CHUNK)
        rate = signatures @ weights[:, chunk]
        rate[noisy] = noise_rng.gamma(1 / variance[noisy], rate[noisy] * variance[noisy])
        counts[:, chunk] = noise_rng.poisson(rate)
    _cut_gaps(counts, missing_share, gap_rng)
    return SimulatedCounts(counts, signatures, weights, pd.date_range(first_day, periods=n_hours, freq="h"), days)


def _by_day(setting: BySeason, default: float, days: pd.DataFrame) -> np.ndarray:
    by_season = dict(setting) if isinstance(setting, Mapping) else dict.fromkeys(SEASONS, setting)
    if not set(by_season) <= set(SEASONS) or min(by_season.values(), default=0) < 0:
        raise ValueError(f"Expected a number from 0 up, or one for any of {', '.join(SEASONS)}, not {setting!r}.")
    return np.array([by_season.get(season, default) for season in days["season"]], float)


def _signatures(days: pd.DataFrame, n_signatures: int, peakedness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Days × 24 × signatures, with a mean of 1 over a week. Each has a peak hour and a pattern of days of its own."""
    peak = 6.5 + 16 * (np.arange(n_signatures) + rng.uniform(0.3, 0.7, n_signatures)) / n_signatures
    distance = (np.arange(24)[:, None] + 0.5 - peak + 12) % 24 - 12
    daily = 0.02 + np.exp(-0.5 * (distance / rng.uniform(0.8, 1.8, n_signatures)) ** 2)
    # Hours alone cannot tell many signatures apart, so the more there are, the more their days differ.
    weekly = rng.lognormal(0, min(0.015 * n_signatures, 0.8), (7, n_signatures))
    weekly[5:] *= np.resize([0.2, 0.5, 2.0], n_signatures)

    week = weekly[:, None, :] * daily
    powers, power_of_day = np.unique(peakedness, return_inverse=True)
    weeks = week ** powers[:, None, None, None]
    weeks /= weeks.mean(axis=(1, 2), keepdims=True)
    return weeks[power_of_day, days["day_of_week"].to_numpy()]


def _cut_gaps(counts: np.ndarray, share: float, rng: np.random.Generator) -> None:
    n_hours, n_locations = counts.shape
    mean_length = min(MEAN_GAP_HOURS, max(1, n_hours // 20))
    n_gaps = round(-np.log1p(-share) * counts.size / mean_length)  # Gaps overlap, hence the logarithm.
    lengths = rng.geometric(1 / mean_length, n_gaps)
    starts, locations = rng.integers(n_hours, size=n_gaps) - lengths // 2, rng.integers(n_locations, size=n_gaps)
    for start, length, location in zip(starts, lengths, locations, strict=True):
        counts[max(start, 0) : start + length, location] = np.nan
