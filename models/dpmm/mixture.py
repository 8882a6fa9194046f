"""Fitted segments, and the assignment of any riders to them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cityrhythm.models.dpmm.metrics import membership
from cityrhythm.models.dpmm.state import Priors, Riders, Rules, Scratch, Tables
from cityrhythm.models.dpmm.sweeps import assign, score_at_one_table
from cityrhythm.models.dpmm.words import Vocabulary
from cityrhythm.models.trips import Trips

_POOR_FIT_ODDS = 20
_BATCH_RIDERS = 20_000
_BATCH_PROBABILITIES = 2**22


class Batch(NamedTuple):
    """Riders in a vocabulary's words. Encoding costs more than assigning, so mixtures from one chain share it."""

    ids: pd.Index
    riders: Riders
    fingerprints: np.ndarray
    n_trips: np.ndarray

    @classmethod
    def of(cls, trips: Trips, vocabulary: Vocabulary) -> Batch:
        riders = vocabulary.encode(trips)
        return cls(trips.riders, riders, _fingerprints(trips.riders, riders), trips.trips_per_rider)


def batches(trips: Trips, vocabulary: Vocabulary, n_segments: int) -> Iterator[Batch]:
    size = min(_BATCH_RIDERS, _BATCH_PROBABILITIES // n_segments)
    for start in range(0, max(trips.n_riders, 1), size):
        yield Batch.of(trips.take(np.arange(start, min(start + size, trips.n_riders))), vocabulary)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The counts of the riders who were fitted on.

    `seats` gives those riders' segments, indexed by a hash of their id and words. One who comes back unchanged keeps
    their segment, and is scored without their own trips.
    """

    vocabulary: Vocabulary
    betas: tuple[float, float, float]
    counts: np.ndarray  # segments × words
    sizes: np.ndarray
    seats: pd.Series

    @classmethod
    def of(cls, batch: Batch, labels: np.ndarray, vocabulary: Vocabulary, betas: tuple[float, float, float]) -> Self:
        counts = (membership(labels) @ batch.riders.matrix(sum(vocabulary.n_words))).toarray().astype(np.int64)
        seats = pd.Series(labels, batch.fingerprints)
        return cls(vocabulary, betas, counts, np.bincount(labels), seats[~seats.index.duplicated()])

    @property
    def n_segments(self) -> int:
        return len(self.sizes)

    def take(self, segments: np.ndarray) -> Self:
        """These segments alone, numbered in this order."""
        seats = pd.Series(pd.Index(segments).get_indexer(self.seats), self.seats.index)
        return replace(self, counts=self.counts[segments], sizes=self.sizes[segments], seats=seats[seats >= 0])

    def assign(self, trips: Trips) -> pd.DataFrame:
        """Each rider's `segment`, its `probability`, and whether the rider `fits_poorly`.

        A rider fits poorly whose trips are 20 times likelier under all riders pooled, or under a uniform guess,
        than under their best segment, or who mostly uses stations that the model does not know.
        """
        return self.assign_batches(batches(trips, self.vocabulary, self.n_segments))

    def assign_batches(self, encoded: Iterable[Batch]) -> pd.DataFrame:
        city = replace(self, counts=self.counts.sum(axis=0)[None], sizes=self.sizes.sum()[None])
        found = []
        for batch in encoded:
            riders, seats = batch.riders, self._seats_of(batch)
            probabilities, likelihood = self._score(riders, seats)
            segment = np.where(seats >= 0, seats, probabilities.argmax(axis=1))
            pooled = np.zeros(riders.n_riders)
            score_at_one_table(riders, self._priors, city._tables(), city._leavable(np.minimum(seats, 0)), pooled)
            rival = np.maximum(pooled, -riders.totals @ np.log(self.vocabulary.n_words))
            is_stranger = riders.totals[:, :2].sum(axis=1) < batch.n_trips
            columns = {
                "segment": segment,
                "probability": probabilities[np.arange(len(segment)), segment],
                "fits_poorly": (rival - likelihood > math.log(_POOR_FIT_ODDS)) | is_stranger,
            }
            found.append(pd.DataFrame(columns, index=batch.ids))
        return pd.concat(found).rename_axis("rider")

    def probabilities(self, trips: Trips) -> np.ndarray:
        """Riders × segments, by Eq. 10."""
        encoded = batches(trips, self.vocabulary, self.n_segments)
        return np.concatenate([self._score(batch.riders, self._seats_of(batch))[0] for batch in encoded])

    def _seats_of(self, batch: Batch) -> np.ndarray:
        return self.seats.reindex(batch.fingerprints, fill_value=-1).to_numpy(np.int64)

    def _leavable(self, seats: np.ndarray) -> np.ndarray:
        """Without its only rider, a segment would not be there to choose."""
        return np.where(self.sizes[seats] > 1, seats, -1)

    @cached_property
    def _priors(self) -> Priors:
        return Priors.of(self.vocabulary.n_words, self.betas)

    def _tables(self) -> Tables:
        totals = np.column_stack([mode.sum(axis=1) for mode in self.vocabulary.by_mode(self.counts)])
        counts = np.array(self.counts.T, np.int32, order="C")
        return Tables(counts, totals, self.sizes.astype(np.int64), np.array([self.n_segments]))

    def _score(self, riders: Riders, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, likelihood = np.zeros((riders.n_riders, self.n_segments)), np.zeros(riders.n_riders)
        tables, order, seats = self._tables(), riders.longest_first(), self._leavable(seats)
        assign(riders, self._priors, tables, Rules(), Scratch.fitting(tables), seats, order, probabilities, likelihood)
        return probabilities, likelihood

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The segments, with stations as text; and apart from them the seats, which are about single riders."""
        segments = {
            "stations": self.vocabulary.stations.to_numpy(dtype=str),
            "place": self.vocabulary.place,
            "times": self.vocabulary.times.to_numpy(),
            "betas": np.array(self.betas),
            "counts": self.counts,
            "sizes": self.sizes,
        }
        return segments, {"fingerprints": self.seats.index.to_numpy(), "seats": self.seats.to_numpy()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The reverse of `to_arrays`, with or without the seats."""
        vocabulary = Vocabulary(pd.Index(arrays["stations"]), arrays["place"], pd.Index(arrays["times"]))
        seats = pd.Series(arrays.get("seats", []), pd.Index(arrays.get("fingerprints", []), np.uint64), np.int64)
        return cls(vocabulary, tuple(arrays["betas"].tolist()), arrays["counts"], arrays["sizes"], seats)


def _fingerprints(ids: pd.Index, riders: Riders) -> np.ndarray:
    words = pd.util.hash_array(riders.word + 1) * riders.uses.astype(np.uint64)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(words)])
    return np.diff(running[riders.offsets]) + pd.util.hash_array(ids.map(str).to_numpy(object), categorize=False)
