"""How well the true segments are found where they are known."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Figure, measure
from benchmarks.segments.inputs import planted, simulated
from cityrhythm.models import TensorDPMM
from cityrhythm.models.simulator import simulate_city

RIDERS, SEGMENTS, SEEDS = 2300, 23, 10
CITY_SHARES = (0.025, 0.05, 0.065)


def run() -> Iterator[Figure]:
    TensorDPMM().fit(planted(100, 5, 0)[0])  # Compiles.
    yield from map(_planted, (20, 134, 2000))
    yield from _city()


def _planted(trips_each: int) -> Figure:
    seconds, scores, n_found = [], [], 0
    for seed in range(SEEDS):
        trips, truth = planted(RIDERS, trips_each, seed, SEGMENTS)
        fit = measure(partial(TensorDPMM(random_state=seed).fit, trips))
        seconds.append(fit.seconds)
        scores.append(adjusted_rand_score(truth, fit.value.labels_))
        n_found += fit.value.n_segments_ == SEGMENTS and scores[-1] >= 0.98
    return Figure(
        f"{SEGMENTS} planted segments, default settings",
        f"{RIDERS:,} riders × {trips_each:,} trips, drawn from the model",
        float(np.median(seconds)),
        quality=f"found in {n_found} of {SEEDS} seeds; lowest ARI {min(scores):.3f}",
        target=f"K = {SEGMENTS} and ARI ≥ 0.98 in 9 of 10",
        met=n_found >= 9,
    )


def _city() -> Iterator[Figure]:
    cities = [simulate_city(3000, 98, seed=seed) for seed in range(3)]
    cases = [simulated(city) for city in cities]
    for name in ("with", "without"):
        found = []
        for city, (trips, graphs) in zip(cities, cases, strict=True):
            fits = TensorDPMM(random_state=0).path(trips, CITY_SHARES, **(graphs if name == "with" else {}))
            found.append([(fit.n_segments_, adjusted_rand_score(city.riders["segment"], fit.labels_)) for fit in fits])
        results = zip(CITY_SHARES, np.mean(found, axis=0), strict=True)
        yield Figure(
            f"The city's 8 segments, {name} graphs",
            "3 simulated cities of 3,000 riders with homes of their own",
            quality="; ".join(f"r = {share:.1%}: K {count:.0f}, ARI {score:.2f}" for share, (count, score) in results),
        )
