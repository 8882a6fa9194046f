"""The riders that segments are fitted on."""

from functools import lru_cache

import numpy as np
import pandas as pd

from cityrhythm.models.dpmm.sizes import represented
from cityrhythm.models.trips import Trips
from cityrhythm.tasks.bags import HOURS, bag_facts, load_bags
from cityrhythm.tasks.errors import NotEnoughData
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.settings import SMALLEST_PUBLIC_GROUP
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

_WORD_ARRAYS = ("origin", "destination", "time", "count")
_HELDOUT_SHARE = 0.1
_USUAL_MIN_TRIPS = 5
_ENOUGH_RIDERS = 1000


@step("Sample riders for segments")
def sample_riders(work: Work, bags: Stored, min_trips: int | None, max_riders: int, seed: int) -> None:
    n_riders = bag_facts(bags).n_riders
    if n_riders < SMALLEST_PUBLIC_GROUP:
        raise NotEnoughData(f"a segment needs {SMALLEST_PUBLIC_GROUP} riders, and the data has {n_riders}")
    enough = max(min(_ENOUGH_RIDERS, n_riders // 2, max_riders), SMALLEST_PUBLIC_GROUP)
    for fewest in [min_trips] if min_trips else range(_USUAL_MIN_TRIPS, 0, -1):
        [n_sampled] = work.map(_write_sample, [(bags, fewest, max_riders, seed, work.out)])
        if n_sampled >= enough:
            break
    if n_sampled < SMALLEST_PUBLIC_GROUP:
        raise NotEnoughData(
            f"a segment needs {SMALLEST_PUBLIC_GROUP} riders with {min_trips:,} or more trips each, "
            f"and the data has {n_sampled}; a lower segments.min_trips lets more in"
        )


@lru_cache(maxsize=1)
def load_sample(sample: Stored) -> Trips:
    """With weekday and weekend hours apart."""
    arrays = sample.read_arrays("sample.npz")
    riders, stations = pd.Index(sample.read_table("riders.parquet")["rider"]), pd.Index(arrays.pop("stations"))
    return Trips(riders, stations, pd.RangeIndex(2 * HOURS), **arrays)


def split_sample(sample: Stored) -> tuple[Trips, Trips]:
    """Training and held-out trips, the same for every chain."""
    return load_sample(sample).split(_HELDOUT_SHARE, sample.read_json("facts.json")["seed"])


def _write_sample(bags: Stored, min_trips: int, max_riders: int, seed: int, out: Folder) -> int:
    # Each part is a pseudo-random sample of riders, so a large study reads only as many as it takes.
    facts, rng = bag_facts(bags), np.random.default_rng(seed)
    chosen: list[Trips] = []
    n_read = n_eligible = 0
    for part in rng.permutation(list(facts.riders_by_part)):
        trips = load_bags(bags, part, weekends_apart=True)
        eligible = np.flatnonzero(trips.trips_per_rider >= min_trips)
        chosen.append(trips.take(np.sort(rng.permutation(eligible)[: max_riders - n_eligible])))
        n_read, n_eligible = n_read + trips.n_riders, n_eligible + len(eligible)
        if n_eligible >= max_riders:
            break
    riders = pd.concat([trips.riders.to_series() for trips in chosen])
    arrays = {name: np.concatenate([getattr(trips, name) for trips in chosen]) for name in _WORD_ARRAYS}
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(trips.offsets) for trips in chosen)]))
    out.write_arrays("sample.npz", {**arrays, "offsets": offsets, "stations": np.array(facts.stations)})
    out.write_table("riders.parquet", riders.to_frame("rider"))
    n_represented = represented(round(n_eligible * facts.n_riders / n_read), facts.n_riders)
    counts = {"n_riders": facts.n_riders, "n_represented": n_represented}
    out.write_json("facts.json", {**counts, "n_sampled": len(riders), "min_trips": min_trips, "seed": seed})
    return len(riders)
