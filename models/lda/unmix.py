"""Plain PLSA on one mode. It parts overlapping topics, which the full model's sharper E-step would leave blended."""

import math

import numpy as np
from scipy import sparse

from cityrhythm.models.compiled import kernel

_MOST_ROUNDS = 60
_MOST_PRODUCTS = 40_000_000


def unmix(counts: sparse.csr_array, start: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """A words × topics table for `counts`, which is contexts × words. Without `rng`, topics keep their places."""
    n_rounds = min(_MOST_ROUNDS, _MOST_PRODUCTS // (counts.nnz * start.shape[1]))
    rows = counts.indptr.astype(np.int64), counts.indices.astype(np.int64), counts.data

    def fit(table: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        table = table / table.sum(axis=0)
        return *_fit(*rows, table, n_rounds), table

    fits = [fit(start)]
    if rng and n_rounds >= _MOST_ROUNDS // 2:  # In fewer rounds no other start would catch up.
        # EM's usual trap is one topic for two groups and next to nothing in another, so split the one over both.
        _, sizes, table = fits[0]
        split, noise = table.copy(), rng.uniform(0.2, 1.8, start.shape)
        split[:, sizes.argmin()] = table[:, sizes.argmax()] * noise[:, 0]
        overall = start.mean(axis=1, keepdims=True)
        fits += [fit(split + 0.1 * overall), fit(overall * noise)]
    return max(fits, key=lambda found: found[0])[2]


@kernel
def _fit(
    offsets: np.ndarray, word: np.ndarray, count: np.ndarray, table: np.ndarray, n_rounds: int
) -> tuple[float, np.ndarray]:
    """Improves `table` in place, and returns the last round's log-likelihood and trips by topic."""
    n_words, n_topics = table.shape
    mixtures, likelihood = np.ones((len(offsets) - 1, n_topics)), 0.0
    sums, own = np.zeros((n_words, n_topics)), np.zeros(n_topics)
    for turn in range(n_rounds):
        sums.fill(1 / n_topics)
        for context in range(len(mixtures)):
            own.fill(1e-3)
            n_trips = 1e-3 * n_topics
            for entry in range(offsets[context], offsets[context + 1]):
                w, probability = word[entry], 0.0
                for topic in range(n_topics):
                    probability += mixtures[context, topic] * table[w, topic]
                for topic in range(n_topics):
                    trips = count[entry] / probability * mixtures[context, topic] * table[w, topic]
                    own[topic] += trips
                    sums[w, topic] += trips
                n_trips += count[entry]
                if turn == n_rounds - 1:
                    likelihood += count[entry] * math.log(probability)
            for topic in range(n_topics):
                mixtures[context, topic] = own[topic] / n_trips
        own.fill(0.0)
        for w in range(n_words):
            for topic in range(n_topics):
                own[topic] += sums[w, topic]
        for w in range(n_words):
            for topic in range(n_topics):
                table[w, topic] = sums[w, topic] / own[topic]
    return likelihood, own
