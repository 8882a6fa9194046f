"""Assign all riders on the workers, part by part, and add up what the profiles need."""

from dataclasses import dataclass, fields
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from cityrhythm.models.dpmm.mixture import Mixture
from cityrhythm.models.dpmm.words import mode_counts
from cityrhythm.tasks.bags import bag_parts, load_bags
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.canonical import read_facts
from cityrhythm.tasks.segments.breakdown import count_usual_values
from cityrhythm.tasks.segments.stored import read_mixture
from cityrhythm.tasks.steps import Work
from cityrhythm.tasks.store import Stored

_MAX_JOBS = 32


@dataclass(frozen=True)
class Tally:
    """Sums with a row for each segment. Stations are those of the bags, and `words` the model's."""

    n_riders: np.ndarray
    n_poor_fits: np.ndarray
    probability: np.ndarray
    origins: sparse.csr_array
    destinations: sparse.csr_array
    times: sparse.csr_array
    words: sparse.csr_array

    def __add__(self, other: Tally) -> Tally:
        return Tally(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    def take(self, segments: np.ndarray) -> Tally:
        return Tally(*(getattr(self, field.name)[segments] for field in fields(self)))

    @property
    def n_trips(self) -> np.ndarray:
        return self.times.sum(axis=1)


def tally_riders(work: Work, data: Stored, bags: Stored, draft: Folder) -> Tally:
    """Assign by the mixture in `draft`, and leave there each part's riders and its counts of carried values."""
    parts = bag_parts(bags)
    groups = np.array_split(parts, min(len(parts), _MAX_JOBS))
    return reduce(add, work.map(_tally_parts, [(data, bags, draft, group.tolist()) for group in groups]))


def _tally_parts(data: Stored, bags: Stored, draft: Folder, parts: list[str]) -> Tally:
    mixture = read_mixture(draft)
    return reduce(add, (_tally_part(data, bags, draft, mixture, part) for part in parts))


def _tally_part(data: Stored, bags: Stored, draft: Folder, mixture: Mixture, part: str) -> Tally:
    trips = load_bags(bags, part, weekends_apart=True)
    riders = mixture.assign(trips).assign(n_trips=trips.trips_per_rider)
    draft.write_table(f"riders/{part}.parquet", riders.reset_index())
    for number, column in enumerate(read_facts(data).carried):
        carried = data.read_arrow(f"trips/{part}.parquet", ["rider", column])
        draft.write_table(f"values/{number}/{part}.parquet", count_usual_values(carried, riders))
    ones = np.ones(len(riders), np.int64)
    members = sparse.csr_array((ones, (riders["segment"], np.arange(len(riders)))), (mixture.n_segments, len(riders)))
    words = mixture.vocabulary.encode(trips).matrix(sum(mixture.vocabulary.n_words))
    summed = (ones, riders["fits_poorly"].to_numpy(), riders["probability"].to_numpy(), *mode_counts(trips), words)
    return Tally(*(members @ values for values in summed))
