"""First topics. A uniform start is a fixed point of EM, and a random one ends in a poor optimum."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from cityrhythm.models.lda.state import Topics
from cityrhythm.models.trips import Trips

_MAX_WORDS = 300_000
_SOFTNESS = 0.15
_CONCENTRATION = 10.0


def first_topics(trips: Trips, shape: tuple[int, int, int], rng: np.random.Generator) -> Topics:
    """Group stations that the same riders use, and hours at which the same rider takes the same route."""
    order = rng.permutation(trips.n_riders)
    trips = trips.take(order[: np.searchsorted(np.cumsum(np.diff(trips.offsets)[order]), _MAX_WORDS) + 1])
    rider, n_stations = trips.rider, len(trips.stations)
    changes = [np.diff(column, prepend=-1) != 0 for column in (rider, trips.origin, trips.destination)]
    route = np.cumsum(np.logical_or.reduce(changes))
    # A rider with one word ties nothing together, so another part of the trip stands in as its context.
    alone = (np.diff(trips.offsets) == 1)[rider]
    modes = (
        (trips.origin, np.where(alone, trips.destination, n_stations + rider), n_stations),
        (trips.destination, np.where(alone, trips.origin, n_stations + rider), n_stations),
        (trips.time, np.where(alone, trips.origin, n_stations + route), len(trips.times)),
    )
    with threadpool_limits(1):
        origin, destination, time = (
            _group(word, context, trips.count, n_words, n_topics, rng)
            for (word, context, n_words), n_topics in zip(modes, shape, strict=True)
        )
    n_cells = int(np.prod(shape))
    return Topics(origin, destination, time, np.full(n_cells, _CONCENTRATION / n_cells))


def _group(
    word: np.ndarray, context: np.ndarray, count: np.ndarray, n_words: int, n_topics: int, rng: np.random.Generator
) -> np.ndarray:
    """Soft spectral clustering of words by the contexts they share, as a words × topics table."""
    counts = sparse.csr_array((count.astype(float), (word, context)), shape=(n_words, context.max(initial=0) + 1))
    volume = counts.sum(axis=1)
    seen = np.flatnonzero(volume)
    membership = rng.uniform(1, 2, (n_words, n_topics))
    n_groups = min(n_topics, len(seen))
    if n_groups > 1:
        seed = int(rng.integers(2**31))
        usage = normalize(counts[seen].power(0.5))
        left, strengths, _ = randomized_svd(usage, min(n_groups, usage.shape[1]), n_iter=2, random_state=seed)
        places = normalize(left * strengths)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer distinct words than groups.
            distances = KMeans(n_groups, n_init=3, random_state=seed).fit_transform(places, sample_weight=volume[seen])
        excess = distances**2 - (distances**2).min(axis=1, keepdims=True)
        groups = np.arange(n_topics) % n_groups
        membership[seen] *= np.exp(-excess / _SOFTNESS)[:, groups] + 1e-3 / n_topics
    table = (volume + 1)[:, None] * membership / membership.sum(axis=1, keepdims=True)
    return np.ascontiguousarray(table / table.sum(axis=0))
