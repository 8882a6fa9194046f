"""Plain names for segments, from when and where their riders travel."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cityrhythm.tasks.bags import HOURS

_PERIODS = {
    "Early-morning": [4, 5, 6],
    "Morning": [7, 8, 9],
    "Midday": [10, 11, 12, 13],
    "Afternoon": [14, 15, 16, 17],
    "Evening": [18, 19, 20, 21],
    "Night": [22, 23, 0, 1, 2, 3],
}


def name_segments(times: np.ndarray, ends: np.ndarray, stations: Sequence[str]) -> list[str]:
    """`times` has each segment's trips by weekday and weekend hour, and `ends` its trip ends at each station."""
    shares = ends / ends.sum(axis=1, keepdims=True)
    overall = np.maximum(ends.sum(axis=0), 1) / ends.sum()
    # Busy for the segment and unusually so, or the network's hubs would name every segment.
    telling = shares * np.log1p(shares / overall)
    names = []
    for counts, weights in zip(times, telling, strict=True):
        first, *others = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        places = " and ".join(dict.fromkeys(stations[station] for station in [first, *others[:1]]))
        names.append(f"{rhythm(counts)} around {places}")
    repeats = Counter(names)
    return [f"{name} ({number})" if repeats[name] > 1 else name for number, name in enumerate(names, 1)]


def rhythm(times: np.ndarray) -> str:
    """Such as "Early commuters" or "Weekend riders", from trips by weekday and weekend hour."""
    weekdays, weekends = times.reshape(2, HOURS) / times.sum()
    hours = weekdays + weekends
    if weekends.sum() > 0.5:
        return "Weekend riders"
    out, back = (_busiest_run(weekdays, starts) for starts in (range(4, 9), range(13, 19)))
    morning, evening = weekdays[out : out + 3].sum(), weekdays[back : back + 3].sum()
    if min(morning, evening) > 0.18 and morning + evening > 0.55 and weekdays.sum() > 0.8:
        start = 4 + weekdays[4:11].argmax()
        return "Early commuters" if start < 7 else "Commuters" if start < 9 else "Late-morning commuters"
    shares = {name: hours[period].sum() for name, period in _PERIODS.items()}
    first, second = sorted(shares, key=lambda name: -shares[name])[:2]
    if shares[first] > 0.55:
        return f"{first} riders"
    if shares[first] + shares[second] > 0.6:
        first, second = (name for name in _PERIODS if name in (first, second))
        return f"{first} and {second.lower()} riders"
    return "All-day riders"


def main_hours(times: np.ndarray) -> str:
    """The fewest hours that hold half the trips, as in "07:00–09:00, 18:00–19:00"."""
    hours = times.reshape(2, HOURS).sum(axis=0)
    order = np.argsort(-hours, kind="stable")
    busiest = np.sort(order[: np.searchsorted(np.cumsum(hours[order]), hours.sum() / 2) + 1])
    runs = np.split(busiest, np.flatnonzero(np.diff(busiest) > 1) + 1)
    return ", ".join(f"{run[0]:02d}:00–{run[-1] + 1:02d}:00" for run in runs)


def _busiest_run(hours: np.ndarray, starts: range) -> int:
    return max(starts, key=lambda start: hours[start : start + 3].sum())
