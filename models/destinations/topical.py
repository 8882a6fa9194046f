"""The paper's §5.8: P(d | o, t, rider) ∝ Σ_jkl (α + n)[j, k, l] · B^O[j, o] · B^D[k, d] · B^T[l, t]."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cityrhythm.models.compiled import kernel
from cityrhythm.models.destinations.log import HOURS, MOST_REMEMBERED, UNKNOWN, TripLog
from cityrhythm.models.lda import TensorLDA
from cityrhythm.models.lda.joint import Effort, infer_afresh
from cityrhythm.models.lda.state import Topics, Words
from cityrhythm.models.trips import Trips

_MOST_PLACE_TOPICS = 64
_TIME_TOPICS = 4
_PASSES = 3


def fit_core(trips: Trips, seed: int) -> TensorLDA:
    """A core far too large to read, which predicts far better than a readable one."""
    n_places = min(_MOST_PLACE_TOPICS, len(trips.stations))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # More passes change few answers.
        return TensorLDA((n_places, n_places, _TIME_TOPICS), max_iter=_PASSES, random_state=seed).fit(trips)


def flat_topics(n_stations: int) -> Topics:
    """For trips that come before any to learn from."""
    places = np.full((n_stations, 1), 1 / n_stations)
    return Topics(places, places, np.full((HOURS, 1), 1 / HOURS), np.ones(1))


def likeliest_cells(log: TripLog, needed: np.ndarray, topics: Topics) -> np.ndarray:
    """Rows × 3: the (j, k, l) of each `needed` trip. It is inferred alone, so that no later trip has a say."""
    shape, rows = (len(topics.origin), len(topics.destination), HOURS), needed & (log.destination != UNKNOWN)
    codes = np.ravel_multi_index((log.origin[rows], log.destination[rows], log.hour[rows]), shape)
    distinct, word = np.unique(codes, return_inverse=True)
    origin, destination, hour = (part.astype(np.int32) for part in np.unravel_index(distinct, shape))
    words = Words(np.arange(len(distinct) + 1), origin, destination, hour, np.ones(len(distinct), np.int32))
    found = infer_afresh(words, topics, Effort(soft_rounds=0, max_rounds=0, max_rank_product=8))
    cells = np.zeros((len(rows), 3), np.int32)
    cells[rows] = np.transpose(np.unravel_index(_largest(*found), topics.shape))[word]
    return cells


def destination_mixtures(log: TripLog, rows: np.ndarray, topics: Topics, cells: np.ndarray) -> np.ndarray:
    """Rows × destination topics, given each trip's origin, its hour and the rider's earlier trips."""
    origins, origin = np.unique(log.origin[rows], return_inverse=True)
    prior = np.tensordot(topics.origin[origins], topics.alpha.reshape(topics.shape), 1)
    hour = log.minute[rows] // 60 % HOURS
    weights = np.einsum("qkl,ql->qk", prior[origin], topics.time[hour])
    _add_earlier(log, rows, hour, topics, cells, weights)
    return weights / weights.sum(axis=1, keepdims=True)


@kernel
def _largest(offsets: np.ndarray, cell: np.ndarray, share: np.ndarray) -> np.ndarray:
    best = np.empty(len(offsets) - 1, np.int64)
    for word in range(len(best)):
        top = offsets[word]
        for entry in range(offsets[word], offsets[word + 1]):
            top = entry if share[entry] > share[top] else top
        best[word] = cell[top]
    return best


@kernel
def _add_earlier(
    log: TripLog, rows: np.ndarray, hour: np.ndarray, topics: Topics, cells: np.ndarray, weights: np.ndarray
) -> None:
    for query, row in enumerate(rows):
        by_origin, by_time = topics.origin[log.origin[row]], topics.time[hour[query]]
        for past in range(max(log.first[row], row - MOST_REMEMBERED), row):
            if log.known[past] <= log.start[row] and log.destination[past] != UNKNOWN:
                weights[query, cells[past, 1]] += by_origin[cells[past, 0]] * by_time[cells[past, 2]]
