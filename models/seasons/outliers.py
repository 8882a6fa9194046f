"""Robust scores for days and hours, and the episodes that flagged days form."""

from typing import NamedTuple

import numpy as np

from cityrhythm.models.seasons.baseline import Levels
from cityrhythm.models.seasons.days import Calendar, median_of_known

MAD_TO_DEVIATION = 1.4826
LEAST_SCALE = 0.03  # However regular the data, a change of a tenth is no outlier.
PRIOR_SCALE, PRIOR_WEIGHT, POOLED_WEIGHT = 0.1, 2, 10
MEDIAN_NOISE = 1.3  # The variance of a count less a median of earlier ones, in units of the count's own.
# There are many signatures and many hours, and each is a chance of a false alarm, so their scores are discounted.
SIGNATURE_DISCOUNT, HOUR_DISCOUNT = 0.5, 0.7
FEWEST_EPISODE_DAYS, LONGEST_PAUSE_DAYS = 3, 3
LONG_EPISODE_DAYS, RECOVERY_DAYS = 14, 26 * 7


class Scores(NamedTuple):
    score: np.ndarray  # Signed, and NaN where there is nothing to compare with.
    by_pattern: np.ndarray  # Whether a signature gave the score, rather than the total.
    signature: np.ndarray  # The one that gave it, or that moved most in the total's direction; from 0.


def score_days(levels: Levels, calendar: Calendar, threshold: float, unit: float = 1.0) -> Scores:
    """Working days and weekends each have a scale of their own. `unit` is the value of one count."""
    kinds = calendar.is_weekend.astype(int)
    return _score(levels, _robust_scales(levels, kinds, 2, unit)[kinds], threshold, unit)


def score_hours(levels: Levels, calendar: Calendar, threshold: float, unit: float = 1.0) -> Scores:
    """So does each of their hours."""
    n_bins = len(levels.observed) // len(calendar.dates)
    kinds = np.add.outer(calendar.is_weekend * n_bins, np.arange(n_bins)).ravel()
    scores = _score(levels, _robust_scales(levels, kinds, 2 * n_bins, unit)[kinds], threshold / HOUR_DISCOUNT, unit)
    return scores._replace(score=scores.score * HOUR_DISCOUNT)


def _robust_scales(levels: Levels, groups: np.ndarray, n_groups: int, unit: float) -> np.ndarray:
    """Groups × columns: the usual size of a deviation. A small group leans on the others."""
    sizes = np.abs(_deviations(levels, unit))

    def blend(sample: np.ndarray, prior: np.ndarray | float, weight: float) -> np.ndarray:
        n_known = np.count_nonzero(sample[:, 0] == sample[:, 0])
        own = MAD_TO_DEVIATION * median_of_known(sample.T) if n_known else np.zeros(sample.shape[1])
        return np.sqrt((n_known * own**2 + weight * prior**2) / (n_known + weight))

    pooled = blend(sizes, PRIOR_SCALE, PRIOR_WEIGHT)
    return np.array([blend(sizes[groups == group], pooled, POOLED_WEIGHT) for group in range(n_groups)])


def _score(levels: Levels, scales: np.ndarray, threshold: float, unit: float) -> Scores:
    """`scales` has a row for each day or hour. A signature gives the score only where the total alone is no outlier."""
    counting_noise = np.sqrt(MEDIAN_NOISE * unit / (levels.expected[:, :1] + unit))
    scores = _deviations(levels, unit) / np.maximum(np.maximum(scales, LEAST_SCALE), counting_noise)
    total, by_signature = scores[:, 0], np.nan_to_num(scores[:, 1:]) * SIGNATURE_DISCOUNT
    oddest = np.argmax(np.abs(by_signature), axis=1)
    pattern = by_signature[np.arange(len(total)), oddest]
    by_pattern = (np.abs(total) < threshold) & (np.abs(pattern) >= threshold)
    moved = np.nan_to_num((levels.observed - levels.expected)[:, 1:] * np.sign(total)[:, None])
    return Scores(np.where(by_pattern, pattern, total), by_pattern, np.where(by_pattern, oddest, moved.argmax(axis=1)))


def _deviations(levels: Levels, unit: float) -> np.ndarray:
    """The total's log ratio, and each signature's change as a share of the total."""
    observed, expected = levels.observed[:, :1] + unit, levels.expected[:, :1] + unit
    changes = (levels.observed - levels.expected)[:, 1:] / np.maximum(observed, expected)
    return np.hstack([np.log(observed / expected), changes])


def find_recoveries(scores: Scores, levels: Levels, threshold: float, unit: float = 1.0) -> np.ndarray:
    """The days that stand out only because a long episode has moved their baseline, and that lead back from it."""
    observed, expected = (np.log(values[:, 0] + unit) for values in levels)
    score, recovering = scores.score, np.zeros(len(observed), bool)
    after = 0
    while (episodes := find_episodes(np.where(recovering, 0, score)[after:], threshold)).any():
        days = after + np.flatnonzero(episodes == 1)
        after = days[-1] + 1
        if len(days) >= LONG_EPISODE_DAYS:
            later = np.arange(after, min(after + RECOVERY_DAYS, len(score)))
            before = expected[days[0] + (later - days[0]) % 7]  # Of the same weekday, when the episode began.
            back = -np.sign(score[days[0]])
            rise, beyond = back * (observed - expected)[later], back * (observed[later] - before)
            stands_out = (back * score[later] >= threshold) & ~scores.by_pattern[later]
            recovering[later] |= stands_out & (back * score[later] * beyond < threshold * rise)
    return recovering


def find_episodes(score: np.ndarray, threshold: float) -> np.ndarray:
    """Each day's episode, from 1, or 0: three or more days flagged in one direction, with short pauses allowed."""
    flagged = np.flatnonzero(np.abs(score) >= threshold)
    breaks = (np.diff(flagged) > LONGEST_PAUSE_DAYS + 1) | (np.diff(np.sign(score[flagged])) != 0)
    runs = [run for run in np.split(flagged, np.flatnonzero(breaks) + 1) if len(run) >= FEWEST_EPISODE_DAYS]
    episodes = np.zeros(len(score), int)
    for number, run in enumerate(runs, 1):
        episodes[run[0] : run[-1] + 1] = number
    return episodes
