"""The arrays that the E-step and the M-step hand to each other.

A cell is one (origin topic j, destination topic k, time topic l) of the core, numbered (j·K + k)·L + l.
"""

from typing import NamedTuple

import numpy as np

from cityrhythm.models.trips import Trips


class Words(NamedTuple):
    """A `Trips` without its labels, as kernels take it."""

    offsets: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    time: np.ndarray
    repeats: np.ndarray

    @classmethod
    def of(cls, trips: Trips) -> Words:
        codes = (trips.origin, trips.destination, trips.time, trips.count)
        offsets = np.require(trips.offsets, np.int64, ["C", "W"])
        return cls(offsets, *(np.require(part, np.int32, ["C", "W"]) for part in codes))


class Topics(NamedTuple):
    """The paper's three B, transposed to words × topics, and its Dirichlet parameter A, flattened to cells."""

    origin: np.ndarray
    destination: np.ndarray
    time: np.ndarray
    alpha: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.origin.shape[1], self.destination.shape[1], self.time.shape[1]

    @property
    def modes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.origin, self.destination, self.time


class Responsibilities(NamedTuple):
    """φ, sparse: word `w` gives `share[e]` of its trips to `cell[e]`, for `e` in `offsets[w]:offsets[w + 1]`."""

    offsets: np.ndarray
    cell: np.ndarray
    share: np.ndarray


class Statistics(NamedTuple):
    """Sums over riders: all that the M-step needs.

    `origin`, `destination` and `time` are expected trips, words × topics. `uses` is α times the gradient of the riders'
    terms in α, which is close to the number of riders who use each cell. `lengths[n]` counts riders with n trips,
    and `bound` is their lower bound on the log-likelihood.
    """

    origin: np.ndarray
    destination: np.ndarray
    time: np.ndarray
    uses: np.ndarray
    lengths: np.ndarray
    bound: float = 0.0

    @property
    def n_trips(self) -> float:
        return float(self.time.sum())

    @property
    def n_riders(self) -> float:
        return float(self.lengths[1:].sum())

    def scaled(self, factor: float) -> Statistics:
        origin, destination, time, uses, lengths = (factor * part for part in self[:5])
        return Statistics(origin, destination, time, uses, lengths, factor * self.bound)

    def plus(self, other: Statistics | None) -> Statistics:
        if other is None:
            return self
        lengths = np.zeros(max(len(self.lengths), len(other.lengths)))
        lengths[: len(self.lengths)] += self.lengths
        lengths[: len(other.lengths)] += other.lengths
        return Statistics(
            self.origin + other.origin,
            self.destination + other.destination,
            self.time + other.time,
            self.uses + other.uses,
            lengths,
            self.bound + other.bound,
        )
