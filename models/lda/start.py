"""First topics. A uniform start is a fixed point of EM, and a random one ends in a poor optimum."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from cityrhythm.models.lda.state import Topics
from cityrhythm.models.lda.unmix import unmix
from cityrhythm.models.trips import Trips

_MAX_WORDS = 300_000
# With more groups than this, their luck evens out and one try is as good as several.
_FEW_GROUPS = 24
_RARE = 0.25
_OVERLAP = 0.3
_SOFTNESS = 0.15
_CONCENTRATION = 10.0


def first_topics(
    trips: Trips, shape: tuple[int, int, int], rng: np.random.Generator, like: Topics | None = None
) -> Topics:
    """Group stations that the same riders use, and hours at which the same rider takes the same route.

    Groups that grow from the topics in `like`, which has the words of `trips`, keep those topics' numbers.
    """
    order = rng.permutation(trips.n_riders)
    trips = trips.take(order[: np.searchsorted(np.cumsum(np.diff(trips.offsets)[order]), _MAX_WORDS) + 1])
    rider, n_stations = trips.rider, len(trips.stations)
    changes = [np.diff(column, prepend=-1) != 0 for column in (rider, trips.origin, trips.destination)]
    route = np.cumsum(np.logical_or.reduce(changes))
    # A rider with one word ties nothing together, so another part of the trip stands in as its context.
    alone = (np.diff(trips.offsets) == 1)[rider]

    def counts(word: np.ndarray, n_words: int, context: np.ndarray, stand_in: np.ndarray) -> sparse.csr_array:
        rows = pd.factorize(np.where(alone, stand_in, n_stations + context))[0]
        return sparse.csr_array((trips.count.astype(float), (rows, word)), shape=(rows.max() + 1, n_words))

    by_rider = (
        counts(trips.origin, n_stations, rider, trips.destination),
        counts(trips.destination, n_stations, rider, trips.origin),
        counts(trips.time, len(trips.times), rider, trips.origin),
    )
    grouped_by = (*by_rider[:2], counts(trips.time, len(trips.times), route, trips.origin))
    tables = []
    with threadpool_limits(1):
        for mode, n_topics in enumerate(shape):
            groups = _group(grouped_by[mode].T.tocsr(), n_topics, rng, like.modes[mode] if like else None)
            blurred = groups + _OVERLAP * groups.mean(axis=1, keepdims=True)
            tables.append(unmix(by_rider[mode], blurred, None if like else rng))
    origin, destination, time = tables
    n_cells = int(np.prod(shape))
    return Topics(origin, destination, time, np.full(n_cells, _CONCENTRATION / n_cells))


def _group(counts: sparse.csr_array, n_topics: int, rng: np.random.Generator, anchors: np.ndarray | None) -> np.ndarray:
    """Soft spectral clustering of words by the contexts they share, as a words × topics table."""
    volume = counts.sum(axis=1)
    seen = np.flatnonzero(volume)
    membership = rng.uniform(1, 2, (len(volume), n_topics))
    n_groups = min(n_topics, len(seen))
    if n_groups > 1:
        seed = int(rng.integers(2**31))
        # A rare word's few contexts are noise, which at full length would claim a direction and a topic of its own.
        usage = sparse.diags_array((volume[seen] + _RARE * volume.mean()) ** -0.5) @ counts[seen].power(0.5)
        left, strengths, _ = randomized_svd(usage, min(n_groups, usage.shape[1]), n_iter=2, random_state=seed)
        places = normalize(left * strengths)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer distinct words than groups.
            means = KMeans(n_groups, n_init=3 if n_groups <= _FEW_GROUPS else 1, random_state=seed)
            if anchors is not None:
                means.set_params(init=normalize(anchors[seen, :n_groups].T, norm="l1") @ places, n_init=1)
            distances = means.fit_transform(places, sample_weight=volume[seen])
        excess = distances**2 - (distances**2).min(axis=1, keepdims=True)
        groups = np.arange(n_topics) % n_groups
        membership[seen] *= np.exp(-excess / _SOFTNESS)[:, groups] + 1e-3 / n_topics
    table = (volume + 1)[:, None] * membership / membership.sum(axis=1, keepdims=True)
    return np.ascontiguousarray(table / table.sum(axis=0))
