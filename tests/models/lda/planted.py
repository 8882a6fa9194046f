"""Riders drawn from the model itself."""

import numpy as np

from cityrhythm.models import Trips


def plant(n_riders=600, trips_per_rider=60, n_stations=30, shape=(4, 3, 3), spread=0.1, alpha=0.08, seed=0):
    """Returns the trips and the three true topics × words tables. The larger `spread`, the more topics overlap."""
    rng = np.random.default_rng(seed)
    truth = [rng.dirichlet(np.full(n, spread), k) for n, k in zip((n_stations, n_stations, 24), shape, strict=True)]
    mixtures = rng.dirichlet(np.full(np.prod(shape), alpha), n_riders)
    cells = np.concatenate([rng.choice(len(mixture), trips_per_rider, p=mixture) for mixture in mixtures])
    words = [
        (table.cumsum(axis=1)[topic] < rng.random((len(topic), 1))).sum(axis=1)
        for table, topic in zip(truth, np.unravel_index(cells, shape), strict=True)
    ]
    return Trips.from_arrays(np.repeat(np.arange(n_riders), trips_per_rider), *words), truth
