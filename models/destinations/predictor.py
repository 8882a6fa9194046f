"""The likeliest destinations of trips, with their probabilities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from cityrhythm.models.destinations.clues import POPULAR_NOW, Clues, gather_clues
from cityrhythm.models.destinations.features import SHORTLIST, describe
from cityrhythm.models.destinations.log import Flows, TripLog
from cityrhythm.models.destinations.logit import probabilities
from cityrhythm.models.destinations.topical import destination_mixtures, likeliest_cells
from cityrhythm.models.lda.learner import Learner
from cityrhythm.models.lda.state import Topics

_CHOICES_AT_ONCE = 64_000


class Choices(NamedTuple):
    """Some of the trips that were asked about, with what is known of them. `mixtures` are over destination topics."""

    rows: np.ndarray
    clues: Clues
    mixtures: np.ndarray
    features: np.ndarray

    @property
    def is_open(self) -> np.ndarray:
        """In a small network the shortlist leaves no other stations."""
        return np.arange(self.features.shape[1]) < self.clues.n_stations

    def ranked(self, weights: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Stations beyond the shortlist divide its last choice by their popularity."""
        found, popular = probabilities(self.features, self.is_open, weights), self.clues.values[..., POPULAR_NOW]
        further = popular[:, SHORTLIST:]
        rest = np.maximum(1 - popular[:, :SHORTLIST].sum(axis=1, dtype=float), further.sum(axis=1, dtype=float) + 1e-12)
        shares = np.hstack([found[:, :-1], found[:, -1:] * further / rest[:, None]])
        order = np.argsort(-shares, axis=1, kind="stable")[:, :top]
        return np.take_along_axis(self.clues.stations, order, 1), np.take_along_axis(shares, order, 1)


def list_choices(
    log: TripLog, rows: np.ndarray, flows: Flows, topics: Topics, top: int = 1, reachable: np.ndarray | bool = True
) -> Iterator[Choices]:
    """The trips at these rows, a bounded number at a time and in an order of its own."""
    arrivals = reachable * (topics.destination @ topics.alpha.reshape(topics.shape).sum(axis=(0, 2)))
    arrivals /= arrivals.sum()
    n_listed, latest = max(SHORTLIST, top), np.full(len(log.first), -1)
    np.maximum.at(latest, log.first[rows], rows)
    cells = likeliest_cells(log, np.arange(len(latest)) < latest[log.first], topics)
    rows, size = rows[np.lexsort((log.start[rows], log.origin[rows]))], max(_CHOICES_AT_ONCE // n_listed, 1)
    for begin in range(0, len(rows), size):
        some = rows[begin : begin + size]
        clues = gather_clues(log, some, flows, arrivals, n_listed)
        mixtures = destination_mixtures(log, some, topics, cells)
        topical = (topics.destination[clues.stations[:, :SHORTLIST]] @ mixtures[..., None])[..., 0]
        yield Choices(some, clues, mixtures, describe(log, some, clues, topical))


@dataclass
class Predictor:
    """A large TensorLDA `core`, and the `weights` of the logit in which its §5.8 is one feature."""

    core: Learner
    weights: np.ndarray

    @property
    def stations(self) -> pd.Index:
        """What a log and its flows must be coded against."""
        return self.core.stations

    def admit(self, stations: pd.Index) -> None:
        self.core.admit(stations, self.core.times)

    def predict(self, log: TripLog, rows: np.ndarray, flows: Flows, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows × top: the likeliest stations of the trips at these rows, and their probabilities.

        Only stations at which some of the `flows` end are offered.
        """
        reachable = np.bincount(flows.destination, flows.trips, len(self.stations)) > 0
        top, position = min(top, int(reachable.sum())), pd.Index(rows)
        stations, shares = np.zeros((len(rows), top), np.int32), np.zeros((len(rows), top))
        for choices in list_choices(log, rows, flows, self.core.topics, top, reachable):
            places = position.get_indexer(choices.rows)
            stations[places], shares[places] = choices.ranked(self.weights, top)
        return stations, shares

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {**self.core.to_arrays(), "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(Learner.from_arrays(arrays), arrays["weights"])
