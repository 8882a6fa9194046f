"""Windows of time, and the part of each that can be compared like for like."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

SEASONS = ("winter", "spring", "summer", "autumn")
SEASON_WEEKS, MONTH_WEEKS, RANGE_WEEKS = 8, 3, 2  # The fewest. All windows are cut to the shortest that is compared.
FULL_WEEK = 0.8  # The share of a week's hours that must have data.
WELL_OBSERVED = 0.75  # The share of a window's hours that a location must have.


class Window(NamedTuple):
    """`season` is the name without its year, and `days` are positions among the dates."""

    name: str
    season: str
    days: np.ndarray
    fewest_weeks: int


class Comparison(NamedTuple):
    """The same number of whole weeks from each compared window, at the same locations."""

    days: dict[str, np.ndarray]
    locations: np.ndarray
    n_weeks: dict[str, int]  # How many each window had.
    reasons: dict[str, str]  # Why the others are not compared.


def season_windows(dates: pd.DatetimeIndex, southern: bool, by_year: bool) -> list[Window]:
    """December to February and so on. Without `by_year`, a calendar year's two ends are one window."""
    month, year = dates.month.to_numpy(), dates.year.to_numpy()
    seasons = np.array(SEASONS)[(month % 12 // 3 + 2 * southern) % 4]
    first_years = year - (month <= 2)
    years = [f"{y}–{(y + 1) % 100:02}" if m in (12, 1, 2) else str(y) for y, m in zip(first_years, month, strict=True)]
    return _grouped(seasons, years if by_year else None, SEASON_WEEKS)


def month_windows(dates: pd.DatetimeIndex, by_year: bool) -> list[Window]:
    return _grouped(dates.month_name(), [str(year) for year in dates.year] if by_year else None, MONTH_WEEKS)


def range_windows(dates: pd.DatetimeIndex, ranges: Iterable[tuple[str, date, date]]) -> list[Window]:
    """Both ends are included, and ranges of one name are one window."""
    inside: dict[str, np.ndarray] = {}
    for name, first, last in ranges:
        inside[name] = inside.get(name, False) | ((dates.date >= first) & (dates.date <= last))
    return [Window(name, name, np.flatnonzero(days), RANGE_WEEKS) for name, days in inside.items()]


def _grouped(seasons: Iterable[str], years: list[str] | None, fewest_weeks: int) -> list[Window]:
    days: dict[tuple[str, str], list[int]] = {}
    for day, season in enumerate(map(str, seasons)):
        days.setdefault((f"{season} {years[day]}" if years else season, season), []).append(day)
    return [Window(name, season, np.array(found), fewest_weeks) for (name, season), found in days.items()]


def compare_windows(counts: np.ndarray, windows: list[Window]) -> Comparison:
    observed = _observed_shares(counts)
    busy = np.asarray((counts > 0).any(axis=1))
    weeks = {window.name: _whole_weeks(window.days, observed.max(axis=1)) for window in windows}
    reasons = {
        window.name: f"{len(weeks[window.name])} whole weeks with data; it needs {window.fewest_weeks}"
        for window in windows
        if len(weeks[window.name]) < window.fewest_weeks
    }
    while len(names := [name for name in weeks if name not in reasons]) >= 2:
        n_weeks = min(len(weeks[name]) for name in names)
        days = {
            name: weeks[name][np.linspace(0, len(weeks[name]) - 1, n_weeks).round().astype(int)].ravel()
            for name in names
        }
        present = np.array([observed[found].mean(axis=0) >= WELL_OBSERVED for found in days.values()])
        common = np.flatnonzero(present.all(axis=0))
        if silent := [name for name in names if len(common) and not busy[np.ix_(days[name], common)].any()]:
            reasons |= dict.fromkeys(silent, "every count is zero")
        elif len(common) >= max(2, np.median(present.sum(axis=1)) / 2):
            return Comparison(days, common, {name: len(found) for name, found in weeks.items()}, reasons)
        else:  # Give up the window that lacks most of what the others have.
            reasons[names[np.argmax(~present @ present.sum(axis=0))]] = "too few locations in common with the others"
    reasons |= dict.fromkeys(names, "no other window to compare it with")
    return Comparison({}, np.arange(0), {name: len(found) for name, found in weeks.items()}, reasons)


def _observed_shares(counts: np.ndarray) -> np.ndarray:
    """Days × locations. Hours of the week that are rarely reported anywhere, such as closed nights, are not missed."""
    shares = np.ones((len(counts), counts.shape[2]), np.float32)
    has_data = (counts == counts).any(axis=2)
    reported = [has_data[weekday::7].mean(axis=0) for weekday in range(min(7, len(counts)))]
    for weekday, often in enumerate(np.array(reported) >= np.max(reported) / 2):
        if often.any():
            same = counts[weekday::7][:, often]
            shares[weekday::7] = (same == same).mean(axis=1)
    return shares


def _whole_weeks(days: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """Weeks × 7: runs of seven consecutive days with data, from the earliest on."""
    weeks, first = [], 0
    while first + 7 <= len(days):
        week = days[first : first + 7]
        whole = week[-1] - week[0] == 6 and coverage[week].mean() >= FULL_WEEK
        weeks += [week] * int(whole)
        first += 7 if whole else 1
    return np.array(weeks, int).reshape(-1, 7)
