"""Trips in order of time. A trip may be told only what was `known` by its `start`."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cityrhythm.models.trips import Trips

HOURS = 24
MINUTES_PER_DAY = 1440
UNKNOWN = -1
# Looking no further back keeps the cost linear in the length of a history.
MOST_REMEMBERED = 3_000


class TripLog(NamedTuple):
    """Sorted by rider, then start. `first` is the row of the rider's first trip, and a destination may be UNKNOWN.

    `start` and `known`, from when a trip's destination may be used, are in microseconds. `minute` is the local start.
    """

    first: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    start: np.ndarray
    known: np.ndarray
    minute: np.ndarray

    @classmethod
    def of(cls, trips: pd.DataFrame, stations: pd.Index) -> tuple[Self, np.ndarray]:
        """The log, and each of its rows' position in `trips`.

        The columns are `rider`, `origin`, `destination`, `start`, `end` and `local_start`. A trip may lack its rider,
        destination or end. Origins must be among `stations`.
        """
        rider, start = pd.factorize(trips["rider"], sort=True)[0], _ticks(trips["start"])
        origin, destination = (_codes(trips[end], stations) for end in ("origin", "destination"))
        order = np.lexsort((origin, start, rider))
        opens = (np.diff(rider[order], prepend=-2) != 0) | (rider[order] < 0)
        first = np.maximum.accumulate(np.where(opens, np.arange(len(order)), 0))
        known, minute = np.maximum(_ticks(trips["end"]), start + 1), _ticks(trips["local_start"]) // 60_000_000
        return cls(first, *(column[order] for column in (origin, destination, start, known, minute))), order

    @property
    def hour(self) -> np.ndarray:
        return self.minute // 60 % HOURS

    def bags(self, rows: np.ndarray, stations: pd.Index) -> Trips:
        """These rows, which have destinations, without their order."""
        riders, rider = np.unique(self.first[rows], return_inverse=True)
        codes = (rider, self.origin[rows], self.destination[rows], self.hour[rows])
        return Trips.from_codes(pd.Index(riders), stations, pd.RangeIndex(HOURS), codes, None)


class Flows(NamedTuple):
    """Everyone's trips from each origin, as `offsets[o]:offsets[o + 1]`, in the order that they became known."""

    offsets: np.ndarray
    destination: np.ndarray
    hour: np.ndarray
    known: np.ndarray
    trips: np.ndarray

    @classmethod
    def of_log(cls, log: TripLog, n_stations: int) -> Self:
        trips = (log.destination != UNKNOWN).astype(float)
        return cls._sorted(n_stations, log.origin, np.maximum(log.destination, 0), log.hour, log.known, trips)

    @classmethod
    def of_counts(
        cls, n_stations: int, origin: np.ndarray, destination: np.ndarray, hour: np.ndarray, trips: np.ndarray
    ) -> Self:
        """Totals that every trip may see."""
        always = np.full(len(origin), np.iinfo(np.int64).min)
        return cls._sorted(n_stations, origin, destination, hour, always, trips.astype(float))

    @classmethod
    def _sorted(cls, n_stations: int, origin: np.ndarray, *columns: np.ndarray) -> Self:
        order = np.lexsort((columns[2], origin))
        destination, hour, known, trips = (column[order] for column in columns)
        offsets = np.searchsorted(origin[order], np.arange(n_stations + 1))
        return cls(offsets, destination.astype(np.int32), hour.astype(np.int32), known, trips)


def _ticks(times: pd.Series) -> np.ndarray:
    """Microseconds. A missing time is the lowest number there is."""
    return pd.DatetimeIndex(times).as_unit("us").asi8


def _codes(labels: pd.Series, stations: pd.Index) -> np.ndarray:
    codes, found = pd.factorize(labels)
    return np.append(stations.get_indexer(found), UNKNOWN).astype(np.int32)[codes]
