"""A trip's choices as a multinomial logit sees them: its shortlisted stations, and one more for all the others."""

import numpy as np

from cityrhythm.models.destinations import clues as clue
from cityrhythm.models.destinations.clues import N_CLUES, Clues
from cityrhythm.models.destinations.log import UNKNOWN, TripLog

SHORTLIST = 16

_HOUR = 3_600_000_000
_GAP_LIMITS = np.array([0.25, 3, 16]) * _HOUR
_SMALL_COUNT = 0.05

# The widths of the groups of features, in the order that `describe` joins them.
_WIDTHS = {"logs": N_CLUES, "shares": N_CLUES, "topics": 2, "marks": 3 * (len(_GAP_LIMITS) + 1) + 1, "novice": 4}
_N_LISTED = sum(_WIDTHS.values())
N_FEATURES = _N_LISTED + 4


def first_weights() -> np.ndarray:
    """What is assumed until trips say otherwise: riders repeat themselves, and else do as others do."""
    weights = np.zeros(N_FEATURES)
    weights[[clue.FROM_HERE_LATELY, clue.FROM_HERE_AT_THIS_TIME, clue.FROM_ANYWHERE, clue.TO_ANYWHERE]] = 0.3
    weights[[clue.POPULAR_NOW, -1]] = 0.5
    return weights


def describe(log: TripLog, rows: np.ndarray, clues: Clues, topical: np.ndarray) -> np.ndarray:
    """Trips × (shortlist + 1) × features. `topical` is §5.8's probability of each shortlisted station."""
    stations, values = clues.stations[:, :SHORTLIST], clues.values[:, :SHORTLIST]
    own, popular = np.split(values, [clue.POPULAR], axis=2)
    log_popular, log_topical = np.log(popular * clues.n_stations), np.log(topical * clues.n_stations + 0.01)
    # The less a rider has travelled, the more everyone's flows must say.
    n_trips, is_here = clues.totals[:, clue.FROM_ANYWHERE], stations == log.origin[rows, None]
    novice = 1 / (1 + n_trips)
    groups = [
        np.log1p(own / _SMALL_COUNT),
        log_popular,
        values / (clues.totals[:, None] + 1),
        np.dstack([log_topical, topical]),
        _marks(log, rows, clues.previous, stations),
        np.dstack([log_popular, log_topical, is_here]) * novice[:, None, None],
    ]
    features = np.zeros((len(rows), stations.shape[1] + 1, N_FEATURES), np.float32)
    np.concatenate(groups, axis=2, out=features[:, :-1, :_N_LISTED])
    rest = np.maximum(1 - values[..., clue.POPULAR_NOW].sum(axis=1), 1e-6) * clues.n_stations
    features[:, -1, _N_LISTED:] = np.column_stack([np.ones(len(rows)), novice, np.log1p(n_trips), np.log(rest)])
    return features


def _marks(log: TripLog, rows: np.ndarray, previous: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """Whether a station is this trip's origin, or an end of the trip before, by how long ago that began."""
    here, has_previous = log.origin[rows], previous != UNKNOWN
    gap = np.where(has_previous, log.start[rows] - log.start[previous], np.inf)
    how_long = np.searchsorted(_GAP_LIMITS, gap)[:, None, None] == np.arange(len(_GAP_LIMITS) + 1)
    came_from = np.where(has_previous, log.origin[previous], UNKNOWN)
    went_to = np.where(has_previous & (log.known[previous] <= log.start[rows]), log.destination[previous], UNKNOWN)
    is_here = stations == here[:, None]
    is_return = (stations == came_from[:, None]) & ~is_here
    timed = [mark[..., None] & how_long for mark in (is_here, is_return, is_return & (went_to == here)[:, None])]
    return np.dstack([*timed, (stations == went_to[:, None]) & ~is_here])
