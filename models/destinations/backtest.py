"""Learning the predictor through the calendar, so that it is tested on trips that lie wholly in its future."""

from itertools import pairwise

import numpy as np
import pandas as pd

from cityrhythm.models.destinations.features import N_FEATURES, SHORTLIST, first_weights
from cityrhythm.models.destinations.log import UNKNOWN, Flows, TripLog
from cityrhythm.models.destinations.logit import fit_weights
from cityrhythm.models.destinations.predictor import Choices, Predictor, list_choices
from cityrhythm.models.destinations.topical import fit_core, flat_topics
from cityrhythm.models.lda.state import Topics

METHODS = ("predictor", "own_history", "topics_alone", "popular")

# The core and the weights are learned anew when these shares of all trips have begun.
_RELEARN_AT = (0.05, 0.25, 0.6)
_LESSONS_PER_PERIOD = 6_000
# New riders would be too rare among those to learn about.
_FIRST_TRIP_LESSONS = 600
_MOST_TESTED = 100_000
_MOST_FIRST_TRIPS = 5_000


def backtest(log: TripLog, stations: pd.Index, seed: int) -> tuple[Predictor, pd.DataFrame]:
    """The predictor learned from the whole log, and how it and the baselines did on the way there.

    Each rider's last fifth of trips is tested, and their first trip. Every method is told of the trips that had ended
    when the tested one began, and is fitted on no others.
    """
    rng, whole = np.random.default_rng(seed), log.destination != UNKNOWN
    position, length = np.arange(len(whole)) - log.first, np.bincount(log.first)[log.first]
    late = _some(whole & (position >= length - length // 5), _MOST_TESTED, rng)
    predictor, places = places_of_truth(
        log, stations, late | _some(whole & (position == 0), _MOST_FIRST_TRIPS, rng), seed
    )
    return predictor, _accuracy(log, places, late)


def places_of_truth(log: TripLog, stations: pd.Index, tested: np.ndarray, seed: int) -> tuple[Predictor, pd.DataFrame]:
    """The final predictor, and for each `tested` row and method, how many stations it put before the true one."""
    rng, flows, whole = np.random.default_rng([seed, 1]), Flows.of_log(log, len(stations)), log.destination != UNKNOWN
    limits = np.iinfo(np.int64)
    cuts = [limits.min, *np.unique(np.quantile(log.start, _RELEARN_AT, method="lower")), limits.max]

    topics, weights, lessons, outcomes = flat_topics(len(stations)), first_weights(), _Lessons(len(stations)), []
    for begin, end in pairwise(cuts):
        during = (begin <= log.start) & (log.start < end)
        taught = _some(whole & during, _LESSONS_PER_PERIOD, rng)
        taught |= _some(whole & during & (log.first == np.arange(len(whole))), _FIRST_TRIP_LESSONS, rng)
        for choices in list_choices(log, np.flatnonzero(taught | tested & during), flows, topics):
            outcomes.append(_judge(log, choices, topics, weights)[tested[choices.rows]])
            lessons.add(log, choices, taught[choices.rows])
        if (ended := whole & (log.known <= end)).any():
            core = fit_core(log.bags(ended, stations), seed).learner_
            topics, weights = core.topics, lessons.learn(ended, weights)
    return Predictor(core, weights), pd.concat(outcomes).sort_index()


class _Lessons:
    """Trips described as they were before they ended, with the choice that came true."""

    def __init__(self, n_stations: int) -> None:
        self._is_open = np.arange(min(SHORTLIST, n_stations) + 1) < n_stations
        self._parts = [(np.zeros(0, int), np.zeros((0, len(self._is_open), N_FEATURES), np.float32), np.zeros(0, int))]

    def add(self, log: TripLog, choices: Choices, taught: np.ndarray) -> None:
        rows = choices.rows[taught]
        hits = choices.clues.stations[taught] == log.destination[rows, None]
        chosen = np.where(hits.any(axis=1), hits.argmax(axis=1), hits.shape[1])
        self._parts.append((rows, choices.features[taught], chosen))

    def learn(self, ended: np.ndarray, start: np.ndarray) -> np.ndarray:
        usable = [(features[ended[rows]], chosen[ended[rows]]) for rows, features, chosen in self._parts]
        features, chosen = map(np.concatenate, zip(*usable, strict=True))
        return fit_weights(features, self._is_open, chosen, first_weights(), start) if len(chosen) else start


def _some(mask: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    chosen = np.zeros_like(mask)
    chosen[rng.permutation(np.flatnonzero(mask))[:most]] = True
    return chosen


def _judge(log: TripLog, choices: Choices, topics: Topics, weights: np.ndarray) -> pd.DataFrame:
    """Places past the third are not told apart."""
    truth = log.destination[choices.rows]

    def place_in(best: np.ndarray) -> np.ndarray:
        hits = best == truth[:, None]
        return np.where(hits.any(axis=1), hits.argmax(axis=1), 3)

    def place_by_topics(mixtures: np.ndarray, true: np.ndarray) -> np.ndarray:
        shares = mixtures @ topics.destination.T
        return (shares >= shares[np.arange(len(true)), true, None]).sum(axis=1) - 1

    blocks = np.array_split(np.arange(len(truth)), 1 + len(truth) * len(topics.destination) // 4_000_000)
    by_topics = np.concatenate([place_by_topics(choices.mixtures[block], truth[block]) for block in blocks])
    clues, predicted = choices.clues, choices.ranked(weights, 3)[0]
    places = (place_in(predicted), place_in(clues.own_history), by_topics, place_in(clues.popular))
    return pd.DataFrame(dict(zip(METHODS, places, strict=True)), index=choices.rows)


def _accuracy(log: TripLog, places: pd.DataFrame, late: np.ndarray) -> pd.DataFrame:
    rows = places.index.to_numpy()
    groups = {
        "all": late[rows],
        "between_stations": late[rows] & (log.origin != log.destination)[rows],
        "first_trips": log.first[rows] == rows,
    }
    table = []
    for name, among in groups.items():
        for method in METHODS if among.any() else ():
            place = places[method].to_numpy()[among]
            top_1 = np.mean(place == 0)
            # A rider's trips succeed or fail together, so the error is that of a sample of riders.
            error = np.linalg.norm(np.bincount(log.first[rows[among]], (place == 0) - top_1)) / len(place)
            table.append((method, name, len(place), top_1, np.mean(place < 3), error))
    return pd.DataFrame(table, columns=["method", "trips", "n_trips", "top_1", "top_3", "top_1_error"])
