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
_TENDENCIES = {
    "early in the morning": _PERIODS["Early-morning"],
    "in the morning": _PERIODS["Morning"],
    "at midday": _PERIODS["Midday"],
    "in the afternoon": _PERIODS["Afternoon"],
    "in the evening": _PERIODS["Evening"],
    "at night": _PERIODS["Night"],
    "at rush hour": [7, 8, 9, 17, 18, 19],
}
_NOTABLE_LIFT, _NOTABLE_EXCESS = 1.1, 0.025
_LETTERS_FOR_PLACES = 36


def name_segments(times: np.ndarray, ends: np.ndarray, stations: Sequence[str]) -> list[str]:
    """`times` has each segment's trips by weekday and weekend hour, and `ends` its trip ends at each station."""
    shares = ends / ends.sum(axis=1, keepdims=True)
    overall = np.maximum(ends.sum(axis=0), 1) / ends.sum()
    # Busy for the segment and unusually so, or the network's hubs would name every segment.
    telling = shares * np.log1p(shares / overall)
    brief, full = [], []
    for counts, weights in zip(times, telling, strict=True):
        top = [stations[station] for station in np.argsort(-weights, kind="stable")[:2] if weights[station]]
        both = " and ".join(dict.fromkeys(top))
        who, when = rhythm(counts), ""
        if not who:
            when = _tendency(counts, times.sum(axis=0))
            who = "Riders" if when else "All-day riders"
        brief.append(f"{who} around {both if len(both) <= _LETTERS_FOR_PLACES else top[0]}{when}")
        full.append(f"{who} around {both}{when}")
    names = _told_apart(brief, full)
    return _told_apart(names, [f"{name} ({number})" for number, name in enumerate(names, 1)])


def rhythm(times: np.ndarray) -> str | None:
    """Such as "Early commuters" or "Weekend riders", where trips by weekday and weekend hour have a marked shape."""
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
    return None


def main_hours(times: np.ndarray) -> str:
    """The fewest hours that hold half the trips, as in "07:00–09:00, 18:00–19:00"."""
    hours = times.reshape(2, HOURS).sum(axis=0)
    order = np.argsort(-hours, kind="stable")
    busiest = np.sort(order[: np.searchsorted(np.cumsum(hours[order]), hours.sum() / 2) + 1])
    runs = np.split(busiest, np.flatnonzero(np.diff(busiest) > 1) + 1)
    return ", ".join(f"{run[0]:02d}:00–{run[-1] + 1:02d}:00" for run in runs)


def _tendency(times: np.ndarray, city: np.ndarray) -> str:
    """When a segment travels notably more than everyone does, as in ", more at weekends"."""
    shares = np.array([times / times.sum(), city / city.sum()]).reshape(2, 2, HOURS)
    compared = {when: shares[:, :, hours].sum(axis=(1, 2)) for when, hours in _TENDENCIES.items()}
    compared["at weekends"] = shares[:, 1].sum(axis=1)
    lifts = {
        when: own / usual
        for when, (own, usual) in compared.items()
        if own > max(_NOTABLE_LIFT * usual, usual + _NOTABLE_EXCESS)
    }
    return f", more {max(lifts, key=lifts.__getitem__)}" if lifts else ""


def _told_apart(names: list[str], longer: list[str]) -> list[str]:
    repeats = Counter(names)
    return [other if repeats[name] > 1 else name for name, other in zip(names, longer, strict=True)]


def _busiest_run(hours: np.ndarray, starts: range) -> int:
    return max(starts, key=lambda start: hours[start : start + 3].sum())
