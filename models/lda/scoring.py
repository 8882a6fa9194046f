"""Eq. 1: the probability of a trip, given the rider's mixture."""

import numpy as np
from scipy import sparse

from cityrhythm.models.compiled import kernel
from cityrhythm.models.lda.state import Topics, Words


def word_probabilities(words: Words, topics: Topics, cell_trips: sparse.csr_array) -> np.ndarray:
    """Words × 4: the probability of the whole word, and of its origin, its destination and its time alone.

    A rider's mixture is the posterior mean (α + n) / Σ(α + n), where n is their row of `cell_trips`.
    """
    core = topics.alpha.reshape(topics.shape)
    by_origin = np.argsort(words.origin, kind="stable")
    weights = np.column_stack(
        [
            _under_prior(words, topics, by_origin),
            (topics.origin @ core.sum(axis=(1, 2)))[words.origin],
            (topics.destination @ core.sum(axis=(0, 2)))[words.destination],
            (topics.time @ core.sum(axis=(0, 1)))[words.time],
        ]
    )
    cells = np.array(np.unravel_index(cell_trips.indices, topics.shape))
    _add_own(words, topics, cell_trips.indptr.astype(np.int64), cells, cell_trips.data, weights)
    return weights / np.repeat(core.sum() + cell_trips.sum(axis=1), np.diff(words.offsets))[:, None]


def _under_prior(words: Words, topics: Topics, by_origin: np.ndarray) -> np.ndarray:
    """Σ_c α[c] · likelihood[c], contracting the core once for each origin."""
    weights = np.empty(len(by_origin))
    core = topics.alpha.reshape(topics.shape[0], -1)
    origins, starts = np.unique(words.origin[by_origin], return_index=True)
    for origin, group in zip(origins, np.split(by_origin, starts[1:]), strict=False):
        from_here = (topics.origin[origin] @ core).reshape(topics.shape[1:])
        weights[group] = (
            topics.destination[words.destination[group]] @ from_here * topics.time[words.time[group]]
        ).sum(1)
    return weights


@kernel
def _add_own(
    words: Words, topics: Topics, offsets: np.ndarray, cells: np.ndarray, trips: np.ndarray, weights: np.ndarray
) -> None:
    for rider in range(len(offsets) - 1):
        for word in range(words.offsets[rider], words.offsets[rider + 1]):
            o, d, t = words.origin[word], words.destination[word], words.time[word]
            whole = by_origin = by_destination = by_time = 0.0
            for entry in range(offsets[rider], offsets[rider + 1]):
                origin, destination = topics.origin[o, cells[0, entry]], topics.destination[d, cells[1, entry]]
                time = topics.time[t, cells[2, entry]]
                whole += trips[entry] * origin * destination * time
                by_origin += trips[entry] * origin
                by_destination += trips[entry] * destination
                by_time += trips[entry] * time
            weights[word, 0] += whole
            weights[word, 1] += by_origin
            weights[word, 2] += by_destination
            weights[word, 3] += by_time
