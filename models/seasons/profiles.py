"""A signature's week, and a plain name for it."""

import numpy as np
import pandas as pd

from cityrhythm.models.seasons.days import DAY_MINUTES, Calendar

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
STANDS_OUT = 1.5
PEAK = 0.55  # Hours above this share of the highest belong to the peak.
MOST_PEAKS = 2
LONG_HOURS = 6  # A name that spans more also says where the top is.


def weekly_profiles(activity: np.ndarray, calendar: Calendar) -> pd.DataFrame:
    """`signature, weekday, hour, mean, median, low, high` from days × bins × signatures. Unseen hours are NaN."""
    _, n_bins, rank = activity.shape
    hours = pd.DataFrame(activity.reshape(-1, rank), columns=pd.RangeIndex(1, rank + 1, name="signature"))
    of_week = np.add.outer(calendar.weekday * n_bins, np.arange(n_bins)).ravel()
    groups = hours.groupby(pd.Categorical(of_week, range(7 * n_bins)), observed=False)
    statistics = {
        "mean": groups.mean(),
        "median": groups.median(),
        "low": groups.quantile(0.25),
        "high": groups.quantile(0.75),
    }
    signature, weekday, bin_of_day = np.indices((rank, 7, n_bins)).reshape(3, -1)
    place = {"signature": signature + 1, "weekday": weekday, "hour": bin_of_day * 24 / n_bins}
    return pd.DataFrame(place | {name: table.to_numpy(float).T.ravel() for name, table in statistics.items()})


def name_profile(week: np.ndarray, weekend_days: tuple[int, ...] = (5, 6)) -> str:
    """ "weekday 07–09" and the like, from 7 × bins, Monday first."""
    if not (week > 0).any():
        return "unused"
    seen = np.flatnonzero((week == week).any(axis=1))
    week = np.nan_to_num(week)
    label, days = _busy_days(week.sum(axis=1), seen, weekend_days)
    return label if week.shape[1] == 1 else f"{label} {_busy_hours(week[days].mean(axis=0))}"


def _busy_days(totals: np.ndarray, seen: np.ndarray, weekend_days: tuple[int, ...]) -> tuple[str, np.ndarray]:
    ordered = seen[np.argsort(-totals[seen], kind="stable")]
    for n_top in (1, 2):
        top = np.sort(ordered[:n_top])
        if len(ordered) > n_top + 1 and totals[top].min() > STANDS_OUT * totals[ordered[n_top]]:
            return "weekend" if set(top) == set(weekend_days) else " and ".join(DAY_NAMES[day] for day in top), top
    weekend, working = np.intersect1d(seen, weekend_days), np.setdiff1d(seen, weekend_days)
    for label, days, others in ("weekday", working, weekend), ("weekend", weekend, working):
        if len(days) and (not len(others) or totals[days].mean() > STANDS_OUT * totals[others].mean()):
            return label, days
    return "daily", seen


def _busy_hours(day: np.ndarray) -> str:
    n_bins, busy = len(day), day >= PEAK * day.max()
    if n_bins >= 24:
        busy |= np.roll(busy, 1) & np.roll(busy, -1)  # A dip of one bin does not split a peak.
    if busy.all():
        return "all hours"
    # Start from a quiet bin, so that a peak across midnight is one run.
    shift = int(np.argmin(busy))
    edges = np.flatnonzero(np.diff(np.roll(busy, -shift), append=False)).reshape(-1, 2) + 1 + shift
    largest = sorted(edges.tolist(), key=lambda run: -day.take(range(*run), mode="wrap").sum())[:MOST_PEAKS]
    peaks = sorted((start % n_bins, (end - 1) % n_bins + 1) for start, end in largest)
    spans = " and ".join(f"{_clock(start, n_bins)}–{_clock(end, n_bins)}" for start, end in peaks)
    is_long = n_bins >= 24 and max(end - start for start, end in largest) * 24 > LONG_HOURS * n_bins
    return f"{spans}, peak at {_clock(int(day.argmax()), n_bins)}" if is_long else spans


def _clock(bin_of_day: int, n_bins: int) -> str:
    hour, minute = divmod(bin_of_day * DAY_MINUTES // n_bins, 60)
    return f"{hour:02}:{minute:02}" if minute else f"{hour:02}"
