"""Each rider's trips as a bag of (origin, destination, time) words."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class Trips:
    """Trips grouped by rider, with repeats collapsed to counts.

    Rider `i` owns the words `offsets[i]:offsets[i + 1]`, sorted by origin, destination and time. `origin` and
    `destination` are positions in `stations`, and `time` in `times`. Two objects align by label, never by position.
    """

    riders: pd.Index
    stations: pd.Index
    times: pd.Index
    offsets: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    time: np.ndarray
    count: np.ndarray

    @classmethod
    def from_arrays(cls, rider: Any, origin: Any, destination: Any, hour: Any, count: Any = None) -> Self:
        """Build from one entry per trip, or per `count` equal trips. Labels may be of any type; order is free."""
        columns = {"rider": rider, "origin": origin, "destination": destination, "hour": hour}
        lengths = {name: len(values) for name, values in {**columns, "count": count}.items() if values is not None}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"Every array needs one entry per trip, but their lengths are {lengths}.")
        if not lengths["rider"]:
            raise ValueError("There are no trips.")
        (rider, riders), (origin, origins), (destination, destinations), (hour, times) = (
            _encode(values, name) for name, values in columns.items()
        )
        stations = _encode(origins.append(destinations), "station")[1]
        origin, destination = stations.get_indexer(origins)[origin], stations.get_indexer(destinations)[destination]
        return cls.from_codes(riders, stations, times, (rider, origin, destination, hour), _whole_counts(count))

    @classmethod
    def from_codes(
        cls,
        riders: pd.Index,
        stations: pd.Index,
        times: pd.Index,
        codes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
        count: np.ndarray | None,
    ) -> Self:
        """Build from positions in the given labels. `codes` is (rider, origin, destination, time)."""
        rider, *word = codes
        shape = (len(stations), len(stations), len(times))
        count = np.ones(len(rider), np.int32) if count is None else count
        bags = sparse.csr_array(
            (count, (rider, np.ravel_multi_index(word, shape))), shape=(len(riders), int(np.prod(shape)))
        )
        bags.sum_duplicates()
        bags.eliminate_zeros()
        origin, destination, time = (part.astype(np.int32) for part in np.unravel_index(bags.indices, shape))
        offsets = bags.indptr.astype(np.int64)
        return cls(riders, stations, times, offsets, origin, destination, time, bags.data.astype(np.int32))

    @property
    def n_riders(self) -> int:
        return len(self.riders)

    @property
    def n_trips(self) -> int:
        return int(self.count.sum(dtype=np.int64))

    @property
    def rider(self) -> np.ndarray:
        """Each word's position in `riders`."""
        return np.repeat(np.arange(self.n_riders, dtype=np.int32), np.diff(self.offsets))

    @property
    def trips_per_rider(self) -> np.ndarray:
        return np.diff(np.concatenate([[0], np.cumsum(self.count, dtype=np.int64)])[self.offsets])

    def take(self, positions: np.ndarray) -> Self:
        """The riders at these positions (or under this mask), with the same stations and times."""
        positions = np.arange(self.n_riders)[positions]
        sizes = self.offsets[positions + 1] - self.offsets[positions]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        words = np.repeat(self.offsets[positions] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return replace(self._with_words(words, self.count[words], offsets), riders=self.riders[positions])

    def split(self, heldout_share: float, random_state: int | np.random.Generator | None = None) -> tuple[Self, Self]:
        """Hold out each trip with this probability. Both parts list every rider, even one left with no trip."""
        heldout = np.random.default_rng(random_state).binomial(self.count, heldout_share).astype(np.int32)
        return self._with_counts(self.count - heldout), self._with_counts(heldout)

    def recode(self, stations: pd.Index, times: pd.Index) -> Self:
        """The same trips coded against other vocabularies, which must hold every label of this one."""
        if stations.equals(self.stations) and times.equals(self.times):
            return self
        station_codes, time_codes = stations.get_indexer(self.stations), times.get_indexer(self.times)
        if (station_codes < 0).any() or (time_codes < 0).any():
            raise ValueError("The new stations and times must include all of the present ones.")
        codes = (self.rider, station_codes[self.origin], station_codes[self.destination], time_codes[self.time])
        return self.from_codes(self.riders, stations, times, codes, self.count)

    def _with_counts(self, count: np.ndarray) -> Self:
        words = np.flatnonzero(count)
        return self._with_words(words, count[words], np.searchsorted(words, self.offsets))

    def _with_words(self, words: np.ndarray, count: np.ndarray, offsets: np.ndarray) -> Self:
        origin, destination, time = self.origin[words], self.destination[words], self.time[words]
        return replace(self, offsets=offsets, origin=origin, destination=destination, time=time, count=count)

    def __repr__(self) -> str:
        return f"Trips({self.n_trips:,} trips, {self.n_riders:,} riders, {len(self.stations):,} stations)"


def _encode(values: Any, name: str) -> tuple[np.ndarray, pd.Index]:
    """Codes and sorted labels, so that neither depends on the order of the trips."""
    codes, found = pd.factorize(pd.Series(values, copy=False))
    if (codes < 0).any():
        raise ValueError(f"{np.count_nonzero(codes < 0):,} trips have no {name}. Leave them out, or give them one.")
    labels = found.astype(found.categories.dtype) if isinstance(found, pd.CategoricalIndex) else found
    try:
        order = labels.argsort()
    except TypeError:  # Labels of mixed types have no order of their own.
        order = labels.map(repr).argsort()
    return np.argsort(order).astype(np.int32)[codes], labels[order]


def _whole_counts(count: Any) -> np.ndarray | None:
    if count is None:
        return None
    count = np.asarray(count)
    if not (np.isfinite(count).all() and (count >= 0).all() and (count == np.floor(count)).all()):
        raise ValueError("Counts of trips must be whole numbers, 0 or more.")
    return count.astype(np.int32)
