"""From trips to the words that the model counts: places of origin, places of destination, and times."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from cityrhythm.models.dpmm.state import Riders
from cityrhythm.models.graphs import StationGraph, community_words
from cityrhythm.models.trips import Trips


def mode_counts(trips: Trips) -> list[sparse.csr_array]:
    """Each rider's trips by origin station, by destination station, and by time."""
    modes = ((trips.origin, trips.stations), (trips.destination, trips.stations), (trips.time, trips.times))
    counts = []
    for codes, labels in modes:
        matrix = sparse.csr_array((trips.count, codes, trips.offsets), (trips.n_riders, len(labels)), copy=True)
        matrix.sum_duplicates()
        counts.append(matrix)
    return counts


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`place[i]` is the word for `stations[i]`: a pair of communities where there are graphs, else its own."""

    stations: pd.Index
    place: np.ndarray
    times: pd.Index

    @classmethod
    def of(cls, trips: Trips, proximity: Any = None, function: Any = None, seed: int = 0) -> Self:
        return cls(trips.stations, community_words(trips.stations, proximity, function, seed), trips.times)

    @property
    def n_words(self) -> tuple[int, int, int]:
        n_places = int(self.place.max()) + 1
        return n_places, n_places, len(self.times)

    def by_mode(self, counts: np.ndarray) -> list[np.ndarray]:
        """Cut rows × words into the columns of origins, of destinations and of times."""
        return np.split(counts, np.cumsum(self.n_words)[:-1], axis=1)

    def encode(self, trips: Trips) -> Riders:
        """Align by label. An unknown station or time is left out of its own mode, and the trip's other parts count."""
        found = self.stations.get_indexer(trips.stations)
        place = np.where(found >= 0, self.place[found], -1)
        words = (place, place, self.times.get_indexer(trips.times))
        return Riders.of([_pooled(*mode) for mode in zip(mode_counts(trips), words, self.n_words, strict=True)])

    def with_neighbours(self, proximity: Any) -> Self:
        """Add the graph's other stations, each with the commonest place among its known neighbours, if it has any."""
        graph = StationGraph.of(proximity)
        found = self.stations.get_indexer(graph.stations)
        votes = _pooled(graph.adjacency, np.where(found >= 0, self.place[found], -1), self.n_words[0])
        new = np.flatnonzero((found < 0) & (votes.sum(axis=1) > 0))
        place = np.concatenate([self.place, votes[new].toarray().argmax(axis=1)]).astype(np.int32)
        return replace(self, stations=self.stations.append(graph.stations[new]), place=place)


def _pooled(counts: sparse.csr_array, words: np.ndarray, n_words: int) -> sparse.csr_array:
    """Add up the columns that share a word, and drop those whose word is −1."""
    known = np.flatnonzero(words >= 0)
    pooled = counts @ sparse.csr_array((np.ones(len(known), np.int32), (known, words[known])), (len(words), n_words))
    pooled.sort_indices()
    return pooled
