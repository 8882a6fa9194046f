"""A bounded sample of riders, on which settings are searched and coherence is measured."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cityrhythm.models.trips import Trips
from cityrhythm.tasks.bags import bag_facts
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.riders import FEWEST_TO_HOLD_OUT, TRAIN, VALIDATION, Riders

_MOST_WORDS = {TRAIN: 300_000, VALIDATION: 40_000}
_WORD_ARRAYS = ("origin", "destination", "time", "count")


class Sample(NamedTuple):
    """`history` and `heldout` are the two parts of the validation riders' trips."""

    training: Trips
    history: Trips
    heldout: Trips


@step("Sample riders for topics")
def sample_for_topics(work: Work, riders: Riders) -> None:
    n_riders = bag_facts(riders.bags).n_riders
    if n_riders < SMALLEST_PUBLIC_GROUP:
        raise NotEnoughData(f"topics need at least {SMALLEST_PUBLIC_GROUP} riders, and the data has {n_riders}")
    if not riders.holds_out:
        work.warn(
            f"With under {FEWEST_TO_HOLD_OUT} riders, none is held out from the topics, so their perplexity is "
            "measured on trips that they were learned from."
        )
    work.map(_write_sample, [(riders, work.out)])


@lru_cache(maxsize=1)
def load_sample(sample: Stored) -> Sample:
    """The riders are numbered, not named."""

    def read(name: str) -> Trips:
        arrays = sample.read_arrays(f"{name}.npz")
        riders = pd.RangeIndex(len(arrays["offsets"]) - 1)
        return Trips(riders, pd.Index(arrays.pop("stations")), pd.Index(arrays.pop("times")), **arrays)

    return Sample(*map(read, Sample._fields))


def _write_sample(riders: Riders, out: Folder) -> None:
    # Each part is a pseudo-random sample of riders, so a large study reads only as many as it takes.
    rng, room = np.random.default_rng(riders.seed), dict(_MOST_WORDS)
    chosen: dict[int, list[Trips]] = {role: [] for role in room}
    for part in rng.permutation(riders.parts):
        trips = riders.load(part)
        for role in [role for role in room if room[role] > 0]:
            playing = riders.playing(trips, role)
            order = rng.permutation(playing.n_riders)
            n_fitting = np.searchsorted(np.cumsum(np.diff(playing.offsets)[order]), room[role]) + 1
            chosen[role].append(playing.take(np.sort(order[:n_fitting])))
            room[role] -= len(chosen[role][-1].count)
        if max(room.values()) <= 0:
            break
    training, validation = _joined(chosen[TRAIN]), _joined(chosen[VALIDATION])
    sample = Sample(training, *riders.split(validation if validation.n_riders else training))
    for name, trips in sample._asdict().items():
        labels = {"stations": trips.stations.to_numpy(dtype=str), "times": trips.times.to_numpy()}
        out.write_arrays(f"{name}.npz", labels | {key: getattr(trips, key) for key in ("offsets", *_WORD_ARRAYS)})
    out.write_json("facts.json", {"n_words": len(training.count)})


def _joined(groups: list[Trips]) -> Trips:
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(trips.offsets) for trips in groups)]))
    words = (np.concatenate([getattr(trips, name) for trips in groups]) for name in _WORD_ARRAYS)
    return Trips(pd.RangeIndex(len(offsets) - 1), groups[0].stations, groups[0].times, offsets, *words)
