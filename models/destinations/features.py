"""A trip's choices as a multinomial logit sees them: its shortlisted stations, and one more for all the others."""

import numpy as np

from cityrhythm.models.destinations import clues as clue
from cityrhythm.models.destinations.clues import N_CLUES, Clues
from cityrhythm.models.destinations.log import UNKNOWN, TripLog

SHORTLIST = 16

_HOUR = 3_600_000_000
_GAP_LIMITS = np.array([0.25, 3, 16]) * _HOUR
_SMALL_COUNT = 0.05
_SITUATIONS = len(_GAP_LIMITS) + 1
_TOPICS = 2 * N_CLUES
N_FEATURES = _TOPICS + 3 * _SITUATIONS + 6


def first_weights() -> np.ndarray:
    """What is assumed until trips say otherwise: riders repeat themselves, and else do as others do."""
    weights = np.zeros(N_FEATURES)
    weights[[clue.FROM_HERE_LATELY, clue.FROM_HERE_AT_THIS_TIME, clue.FROM_ANYWHERE, clue.TO_ANYWHERE]] = 0.3
    weights[[clue.POPULAR_NOW, -1]] = 0.5
    return weights


def describe(log: TripLog, rows: np.ndarray, clues: Clues, topical: np.ndarray) -> np.ndarray:
    """Trips × (shortlist + 1) × features. `topical` is §5.8's probability of each shortlisted station."""
    stations, values = clues.stations[:, :SHORTLIST], clues.values[:, :SHORTLIST]
    n_stations = clues.n_stations
    features = np.zeros((len(rows), stations.shape[1] + 1, N_FEATURES), np.float32)
    listed, others = features[:, :-1], features[:, -1]

    listed[..., : clue.POPULAR] = np.log1p(values[..., : clue.POPULAR] / _SMALL_COUNT)
    listed[..., clue.POPULAR : N_CLUES] = np.log(values[..., clue.POPULAR :] * n_stations)
    listed[..., N_CLUES:_TOPICS] = values / (clues.totals[:, None] + 1)
    listed[..., _TOPICS] = np.log(topical[:, :SHORTLIST] * n_stations + 0.01)
    listed[..., _TOPICS + 1] = topical[:, :SHORTLIST]

    # Whether a station is this trip's origin, or where the last began, says most when the last has only just ended.
    previous, here = clues.previous, log.origin[rows]
    has_previous = previous != UNKNOWN
    gap = np.where(has_previous, log.start[rows] - log.start[previous], np.inf)
    situation = np.searchsorted(_GAP_LIMITS, gap)[:, None, None] == np.arange(_SITUATIONS)
    came_from = np.where(has_previous, log.origin[previous], UNKNOWN)
    went_to = np.where(has_previous & (log.known[previous] <= log.start[rows]), log.destination[previous], UNKNOWN)
    is_here = stations == here[:, None]
    is_return = (stations == came_from[:, None]) & ~is_here
    marks = [is_here, is_return, is_return & (went_to == here)[:, None]]
    listed[..., _TOPICS + 2 : -4] = np.concatenate([mark[..., None] & situation for mark in marks], axis=2)
    listed[..., -4] = (stations == went_to[:, None]) & ~is_here

    rest = np.maximum(1 - values[..., clue.POPULAR_NOW].sum(axis=1), 1e-6)
    others[:, -3] = 1
    others[:, -2] = np.log1p(clues.totals[:, clue.FROM_ANYWHERE])
    others[:, -1] = np.log(rest * n_stations)
    return features
