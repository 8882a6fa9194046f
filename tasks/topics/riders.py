"""Which riders the topics are learned from, chosen on and tested on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cityrhythm.models.trips import Trips
from cityrhythm.tasks.bags import bag_facts, bag_parts, load_bags
from cityrhythm.tasks.store import Stored

ROLES = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
FEWEST_TO_HOLD_OUT = 100

_ROLE_BY_TENTH = np.array([TRAIN] * 8 + [VALIDATION, TEST])
_HELDOUT_SHARE = 0.2


@dataclass(frozen=True)
class Riders:
    """All riders' bags, a part at a time."""

    bags: Stored
    weekends_apart: bool
    seed: int

    @property
    def parts(self) -> list[str]:
        return bag_parts(self.bags)

    @property
    def holds_out(self) -> bool:
        """Too few riders cannot spare any, so each of them plays every role."""
        return bag_facts(self.bags).n_riders >= FEWEST_TO_HOLD_OUT

    def load(self, part: str) -> Trips:
        return load_bags(self.bags, part, self.weekends_apart)

    def roles(self, trips: Trips) -> np.ndarray:
        """A function of id and seed alone, so that no update learns from a test rider."""
        roles = _ROLE_BY_TENTH[self._hashed(trips.riders) % 10]
        return roles if self.holds_out else np.full_like(roles, TRAIN)

    def playing(self, trips: Trips, *roles: int) -> Trips:
        return trips.take(np.isin(self.roles(trips), roles)) if self.holds_out else trips

    def fingerprints(self, trips: Trips) -> np.ndarray:
        """For each rider, a number that changes when their trips do."""
        stations, mixed = self._hashed(trips.stations), pd.util.hash_array
        words = mixed(mixed(mixed(stations[trips.origin]) + stations[trips.destination]) + trips.time.astype(np.uint64))
        totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(words * trips.count.astype(np.uint64))])
        return np.diff(totals[trips.offsets]) + self._hashed(trips.riders)

    def split(self, trips: Trips) -> tuple[Trips, Trips]:
        """The trips to infer these riders' mixtures from, and those to score, of which there is at least one."""
        history, heldout = trips.split(_HELDOUT_SHARE, self.seed)
        return (history, heldout) if heldout.n_trips else (heldout, history)

    def _hashed(self, labels: pd.Index) -> np.ndarray:
        return pd.util.hash_array(labels.to_numpy(object), hash_key=f"{self.seed:016d}", categorize=False)
