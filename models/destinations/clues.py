"""What a rider's earlier trips and everyone's flows say about each likely destination of a trip."""

from typing import NamedTuple

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.destinations.log import HOURS, MINUTES_PER_DAY, MOST_REMEMBERED, UNKNOWN, Flows, TripLog

# Weighted counts of the rider's earlier trips to a station.
(
    FROM_HERE,
    FROM_HERE_LATELY,
    FROM_HERE_AT_THIS_TIME,
    FROM_HERE_ABOUT_NOW_LATELY,
    FROM_HERE_ON_THIS_WEEKDAY,
    FROM_HERE_AFTER_THE_SAME_TRIP,
    FROM_ANYWHERE,
    FROM_ANYWHERE_LATELY,
    FROM_ANYWHERE_ABOUT_NOW,
    # And of their trips that began there.
    TO_HERE,
    TO_ANYWHERE,
    TO_ANYWHERE_TODAY,
    # Shares of everyone's earlier trips from this origin.
    POPULAR,
    POPULAR_NOW,
) = range(14)
N_CLUES = POPULAR_NOW + 1

_DAY_STARTS_MINUTE = 240
_GAPS = np.minimum(np.arange(MINUTES_PER_DAY), MINUTES_PER_DAY - np.arange(MINUTES_PER_DAY))
_AT_THIS_TIME, _ABOUT_NOW = np.exp(-_GAPS / 40), np.exp(-_GAPS / 120)
_LATELY = 1 / (1 + np.arange(MOST_REMEMBERED + 1) / 8) ** 1.5


class Clues(NamedTuple):
    """For each trip: a shortlist of `stations`, best first, and their `values` (trips × shortlist × clues).

    `previous` is the row of the rider's trip before, or UNKNOWN, and `totals` sums each clue over all stations.
    `own_history` and `popular` are the best three stations of those two baselines.
    """

    stations: np.ndarray
    values: np.ndarray
    totals: np.ndarray
    previous: np.ndarray
    own_history: np.ndarray
    popular: np.ndarray
    n_stations: int


def gather_clues(log: TripLog, rows: np.ndarray, flows: Flows, arrivals: np.ndarray, n_listed: int) -> Clues:
    """`rows` must be sorted by origin, then start.

    `arrivals`, each station's share of all trips' ends, stands in for thin flows. One with none is never listed.
    """
    n_stations, n_rows = int(np.count_nonzero(arrivals)), len(rows)
    listed, own_history, popular = (np.zeros((n_rows, min(n, n_stations)), np.int32) for n in (n_listed, 3, 3))
    values, totals = np.zeros((*listed.shape, N_CLUES), np.float32), np.zeros((n_rows, N_CLUES), np.float32)
    clues = Clues(listed, values, totals, np.full(n_rows, UNKNOWN), own_history, popular, n_stations)
    _gather(log, rows, flows, arrivals, clues)
    return clues


@kernel
def _gather(log: TripLog, rows: np.ndarray, flows: Flows, arrivals: np.ndarray, clues: Clues) -> None:
    n_stations = len(arrivals)
    by_hour, in_all = np.zeros((HOURS, n_stations)), np.zeros(n_stations)
    values, scores, best = np.zeros((N_CLUES, n_stations)), np.zeros(n_stations), np.zeros(clues.stations.shape[1])
    origin, flow, n_flowed = UNKNOWN, 0, 0.0
    for query, row in enumerate(rows):
        if log.origin[row] != origin:
            origin, flow, n_flowed = log.origin[row], flows.offsets[log.origin[row]], 0.0
            by_hour.fill(0.0)
            in_all.fill(0.0)
        while flow < flows.offsets[origin + 1] and flows.known[flow] <= log.start[row]:
            destination, trips = flows.destination[flow], flows.trips[flow]
            for shift in range(-1, 2):
                by_hour[(flows.hour[flow] + shift) % HOURS, destination] += trips / (1 + shift * shift)
            in_all[destination] += trips
            n_flowed, flow = n_flowed + trips, flow + 1

        values.fill(0.0)
        clues.previous[query] = _recall(log, row, values)
        now = by_hour[log.minute[row] // 60 % HOURS]
        n_now = now.sum()
        for station in range(n_stations):
            values[POPULAR, station] = (in_all[station] + 10 * arrivals[station]) / (n_flowed + 10)
            values[POPULAR_NOW, station] = (now[station] + 100 * values[POPULAR, station]) / (n_now + 100)
            scores[station] = _own_history(values, station, origin)
        _top(values[POPULAR], clues.popular[query], best)
        _top(scores, clues.own_history[query], best)

        for station in range(n_stations):
            scores[station] = _rough_guess(values, station, origin) if arrivals[station] > 0.0 else -1.0
        _top(scores, clues.stations[query], best)
        for clue in range(N_CLUES):
            clues.totals[query, clue] = values[clue].sum()
            for place, station in enumerate(clues.stations[query]):
                clues.values[query, place, clue] = values[clue, station]


@kernel
def _own_history(values: np.ndarray, station: int, origin: int) -> float:
    """The rider's trips from here, with ties going to the more recent. Then their other trips, then everyone's."""
    if values[FROM_HERE, station] > 0.0:
        return MOST_REMEMBERED + values[FROM_HERE, station] + 0.01 * values[FROM_HERE_LATELY, station]
    return values[FROM_ANYWHERE, station] * (station != origin) + values[POPULAR, station]


@kernel
def _rough_guess(values: np.ndarray, station: int, origin: int) -> float:
    """It has only to keep the answer on the shortlist."""
    route = values[FROM_HERE_LATELY, station] + 0.1 * values[FROM_HERE, station] + 0.5 * values[TO_HERE, station]
    elsewhere = values[FROM_ANYWHERE_ABOUT_NOW, station] + 0.3 * values[TO_ANYWHERE, station]
    today = values[TO_ANYWHERE_TODAY, station] + 0.5 * (station == origin)
    return route + 0.3 * elsewhere + today + 2 * values[POPULAR_NOW, station]


@kernel
def _recall(log: TripLog, row: int, values: np.ndarray) -> int:
    """Add up the rider's earlier trips by station. Returns the row of the latest."""
    here, minute, day = log.origin[row], log.minute[row], (log.minute[row] - _DAY_STARTS_MINUTE) // MINUTES_PER_DAY
    previous, n_since = UNKNOWN, 0
    for past in range(row - 1, max(log.first[row], row - MOST_REMEMBERED) - 1, -1):
        if log.start[past] >= log.start[row]:
            continue
        previous = max(previous, past)
        origin, destination, lately = log.origin[past], log.destination[past], _LATELY[n_since]
        past_day = (log.minute[past] - _DAY_STARTS_MINUTE) // MINUTES_PER_DAY
        values[TO_ANYWHERE, origin] += _LATELY[row - past]
        values[TO_ANYWHERE_TODAY, origin] += past_day == day
        if destination == UNKNOWN or log.known[past] > log.start[row]:
            continue
        n_since += 1
        gap = (minute - log.minute[past]) % MINUTES_PER_DAY
        # Day 0 was a Thursday.
        like_day = 1.0 if ((day + 3) % 7 >= 5) == ((past_day + 3) % 7 >= 5) else 0.3
        about_now = _ABOUT_NOW[gap] * like_day
        values[FROM_ANYWHERE, destination] += 1.0
        values[FROM_ANYWHERE_LATELY, destination] += lately * lately
        values[FROM_ANYWHERE_ABOUT_NOW, destination] += about_now * lately
        if destination == here:
            values[TO_HERE, origin] += lately
        if origin == here:
            values[FROM_HERE, destination] += 1.0
            values[FROM_HERE_LATELY, destination] += lately
            values[FROM_HERE_AT_THIS_TIME, destination] += _AT_THIS_TIME[gap] * like_day
            values[FROM_HERE_ABOUT_NOW_LATELY, destination] += about_now * lately
            values[FROM_HERE_ON_THIS_WEEKDAY, destination] += about_now * ((day - past_day) % 7 == 0)
            if past > log.first[row] and log.origin[past - 1] == log.origin[previous]:
                values[FROM_HERE_AFTER_THE_SAME_TRIP, destination] += about_now
    return previous


@kernel
def _top(scores: np.ndarray, chosen: np.ndarray, best: np.ndarray) -> None:
    """Fill `chosen` with the positions of the highest scores, best first. `best` is scratch space."""
    best.fill(-1.0)
    for station in range(len(scores)):
        place = len(chosen) - 1
        if scores[station] > best[place]:
            while place and scores[station] > best[place - 1]:
                best[place], chosen[place], place = best[place - 1], chosen[place - 1], place - 1
            best[place], chosen[place] = scores[station], station
