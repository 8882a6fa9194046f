"""Zeros that are really missing data: dead sensors, closed stations, absent files."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from cityrhythm.models.compiled import kernel
from cityrhythm.models.seasons.days import Calendar, as_hours, divide

IMPLAUSIBLE = 16.0  # A run of zeros is masked when its chance is under exp(−16), about one in nine million.
SHORTEST_ZEROS_DAYS = 0.25
LONGEST_HOLIDAY_DAYS = LONGEST_HABIT_DAYS = 3
EVERYWHERE = -1

# What a cell does to a run.
BREAKS, EXTENDS, BRIDGES = np.int8(0), np.int8(1), np.int8(2)


class Gap(NamedTuple):
    """The hours from `start` up to `end` at one location, or EVERYWHERE."""

    location: int
    start: int
    end: int
    reason: str


def mask_gaps(counts: np.ndarray, calendar: Calendar, declared: Sequence[Gap] = (), unit: float = 1.0) -> list[Gap]:
    """Set the declared gaps and all implausible zeros to NaN, in place, and list them with the other missing periods.

    `unit` is the value of one count.
    """
    hours = as_hours(counts)
    listed = np.zeros(hours.shape, bool)
    gaps: list[Gap] = []

    def mask(found: Sequence[Gap]) -> None:
        for gap in found:
            cells = slice(gap.start, gap.end), slice(None) if gap.location == EVERYWHERE else gap.location
            hours[cells], listed[cells] = np.nan, True
        gaps.extend(found)

    mask(declared)
    mask(list(_without_data(counts, calendar, np.asarray(listed.all(axis=1)), unit)))
    mask(list(_implausible_zeros(counts, calendar, unit)))
    states = np.where(listed, BRIDGES, np.isnan(hours).view(np.int8))
    missing = _find_runs(states, np.ones_like(hours), float(counts.shape[1]))
    mask([Gap(location, start, end, "missing") for location, start, end, _ in missing])
    return gaps


def _without_data(counts: np.ndarray, calendar: Calendar, declared: np.ndarray, unit: float) -> Iterator[Gap]:
    """A day or more with nothing anywhere, or less at either end of the data, where an export was cut."""
    n_bins = counts.shape[1]
    unseen = np.isnan(counts).all(axis=2, keepdims=True)
    total = np.where(unseen, np.nan, np.add.reduce(counts, axis=2, keepdims=True, where=counts > 0))
    evidence = _surprise(total, _usual(total, calendar)[0], unit)
    evidence[unseen] = IMPLAUSIBLE
    states = np.where(declared[:, None], BRIDGES, ~(as_hours(total) > 0)).astype(np.int8)
    for _, start, end, _ in _find_runs(states, as_hours(evidence), IMPLAUSIBLE):
        at_an_end = start == 0 or end == len(states)
        kept = _is_holiday(start, end, n_bins, calendar) and not as_hours(unseen)[start:end].all()
        if at_an_end or (end - start >= n_bins and not kept):
            yield Gap(EVERYWHERE, start, end, "no data")


def _implausible_zeros(counts: np.ndarray, calendar: Calendar, unit: float) -> Iterator[Gap]:
    """Zeros at one location, where its own week and the traffic elsewhere in those very hours promised far more."""
    n_bins = counts.shape[1]
    expected, in_use = _usual(counts, calendar)
    usual_total = np.add.reduce(expected, axis=2, where=(counts == counts) & in_use[:, None])
    expected *= divide(np.add.reduce(counts, axis=2, where=counts > 0), usual_total)[..., None].astype(np.float32)
    hours = as_hours(counts)
    states = np.where(np.isnan(hours), BRIDGES, (hours == 0).view(np.int8))
    for location, start, end, n_zeros in _find_runs(states, as_hours(_surprise(counts, expected, unit)), IMPLAUSIBLE):
        if n_zeros < SHORTEST_ZEROS_DAYS * n_bins or _is_holiday(start, end, n_bins, calendar):
            continue
        if not _is_habit(hours[:, location], start, end, n_bins, unit):
            yield Gap(location, start, end, "zeros")


def _is_habit(hours: np.ndarray, start: int, end: int, n_bins: int, unit: float) -> bool:
    """Whether a short run's hours are quiet in the two weeks before or after it too: nights change with the season."""
    if end - start > LONGEST_HABIT_DAYS * n_bins:
        return False
    for weeks in (-2, -1), (1, 2):
        same = np.add.outer(np.multiply(weeks, 7 * n_bins), np.arange(start, end))
        if same.min() >= 0 and same.max() < len(hours) and hours[same].sum() / unit < IMPLAUSIBLE:
            return True
    return False


def _is_holiday(start: int, end: int, n_bins: int, calendar: Calendar) -> bool:
    """Whether a run is no more than a holiday's closure, with the nights on either side."""
    days = calendar.is_holiday[start // n_bins : (end - 1) // n_bins + 1]
    return bool(days.any()) and end - start < (LONGEST_HOLIDAY_DAYS + 1) * n_bins


def _usual(counts: np.ndarray, calendar: Calendar) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's mean at its hour of the week, over the days that its location is in use; and those days."""
    in_use = maximum_filter1d((counts > 0).any(axis=1), size=7, axis=0)
    usual = np.empty_like(counts)
    for weekday in range(7):
        days = calendar.weekday == weekday
        same = counts[days]
        known = (same == same) & in_use[days, None]
        usual[days] = divide(np.add.reduce(same, where=known), known.sum(axis=0))
    return usual, in_use


def _surprise(counts: np.ndarray, expected: np.ndarray, unit: float) -> np.ndarray:
    """−log P(0) for each cell, written over `expected`.

    For a negative binomial with variance φ·mean it is mean · log φ / (φ − 1). Each location's φ comes from its daily
    totals, so one that is busy only now and then needs a far longer silence to count as closed.
    """
    known = counts == counts
    daily, daily_expected = (
        np.add.reduce(cube, axis=1, where=known).astype(float) / unit for cube in (counts, expected)
    )
    in_use = maximum_filter1d(daily > 0, size=7, axis=0)
    spread = divide(((daily - daily_expected) ** 2 * in_use).sum(axis=0), (daily_expected * in_use).sum(axis=0))
    excess = np.maximum(spread - 1, 1e-6)
    expected *= (np.log1p(excess) / excess / unit).astype(np.float32)
    return expected


@kernel
def _find_runs(states: np.ndarray, weights: np.ndarray, least_weight: float) -> list[tuple[int, int, int, int]]:
    """(column, start, end, cells) of each run down a column whose extending cells weigh enough."""
    n_rows, n_columns = states.shape
    start, end, cells = np.zeros(n_columns, np.int64), np.zeros(n_columns, np.int64), np.zeros(n_columns, np.int64)
    weight = np.zeros(n_columns)
    runs = []
    for row in range(n_rows + 1):
        for column in range(n_columns):
            state = states[row, column] if row < n_rows else BREAKS
            if state == EXTENDS:
                start[column] = start[column] if cells[column] else row
                end[column] = row + 1
                cells[column] += 1
                weight[column] += weights[row, column]
            elif state == BREAKS and cells[column]:
                if weight[column] >= least_weight:
                    runs.append((column, start[column], end[column], cells[column]))
                cells[column], weight[column] = 0, 0.0
    return runs
