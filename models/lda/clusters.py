"""k-means for sparse distributions under the Jensen–Shannon divergence. No pair of riders is ever compared."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cityrhythm.models.compiled import kernel


class JensenShannonKMeans(ClusterMixin, BaseEstimator):
    """Clusters rows that sum to 1, such as those of `TensorLDA.transform`.

    Centres are learned on at most `max_samples` rows, and then every row is assigned. `labels_` count from 0, largest
    cluster first. `inertia_` is the mean divergence from a row to its centre, in nats.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 3,
        max_iter: int = 40,
        max_samples: int = 5_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, mixtures: Any, y: None = None) -> Self:
        rows, rng = sparse.csr_array(mixtures, dtype=float), check_random_state(self.random_state)
        filled = np.flatnonzero(np.diff(rows.indptr))
        if not 1 <= self.n_clusters <= len(filled):
            raise ValueError(f"n_clusters must be from 1 to the {len(filled)} riders, not {self.n_clusters}.")
        sample = rows[rng.permutation(filled)[: max(self.max_samples, self.n_clusters)]]
        centres = min((self._descend(sample, rng) for _ in range(self.n_init)), key=lambda fit: fit[0])[1]
        found = divergences(rows, centres)
        order = np.argsort(-np.bincount(found.argmin(axis=1), minlength=self.n_clusters), kind="stable")
        self.cluster_centers_, self.labels_ = centres[order], found[:, order].argmin(axis=1)
        self.inertia_ = float(found.min(axis=1).mean())
        return self

    def transform(self, mixtures: Any) -> np.ndarray:
        """Rows × clusters: the Jensen–Shannon distance, which is the square root of the divergence."""
        check_is_fitted(self)
        return np.sqrt(divergences(mixtures, self.cluster_centers_))

    def predict(self, mixtures: Any) -> np.ndarray:
        return self.transform(mixtures).argmin(axis=1)

    def _descend(self, rows: sparse.csr_array, rng: np.random.RandomState) -> tuple[float, np.ndarray]:
        centres, inertia = self._seed(rows, rng), math.inf
        for _ in range(self.max_iter):
            found = divergences(rows, centres)
            before, inertia = inertia, float(found.min(axis=1).mean())
            if before - inertia < 1e-4 * inertia:
                break
            centres = _move_centres(rows, found.argmin(axis=1), centres)
        return inertia, centres

    def _seed(self, rows: sparse.csr_array, rng: np.random.RandomState) -> np.ndarray:
        """Greedy k-means++. A centre is a row blended with the mean, so that it has weight in every cell."""
        mean, nearest, centres = rows.mean(axis=0), np.ones(rows.shape[0]), []
        for _ in range(self.n_clusters):
            odds = nearest**2 + 1e-12
            tried = 0.9 * rows[rng.choice(len(odds), 4, p=odds / odds.sum())].toarray() + 0.1 * mean
            closer = np.minimum(divergences(rows, tried), nearest[:, None])
            best = closer.sum(axis=0).argmin()
            centres.append(tried[best])
            nearest = closer[:, best]
        return np.array(centres)


def divergences(mixtures: Any, centres: np.ndarray) -> np.ndarray:
    """Rows × centres, in nats."""
    rows = sparse.csr_array(mixtures, dtype=float)
    if rows.shape[1] != centres.shape[1] or (rows.data < 0).any():
        raise ValueError(f"Mixtures must be shares, 0 or more, of {centres.shape[1]} cells.")
    by_cell = np.ascontiguousarray(np.maximum(centres.T, 1e-300))
    offsets, cells = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
    return _divergences(offsets, cells, np.maximum(rows.data, 1e-300), by_cell, by_cell * np.log(by_cell))


@kernel
def _divergences(
    offsets: np.ndarray, cells: np.ndarray, shares: np.ndarray, centres: np.ndarray, centre_terms: np.ndarray
) -> np.ndarray:
    """JS(p, q) = log 2 + ½ Σ [p log p + q log q − (p + q) log(p + q)], and a term is 0 where p is."""
    found = np.full((len(offsets) - 1, centres.shape[1]), math.log(2.0))
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            own_term = shares[entry] * math.log(shares[entry])
            for centre in range(centres.shape[1]):
                both = shares[entry] + centres[cells[entry], centre]
                found[row, centre] += 0.5 * (own_term + centre_terms[cells[entry], centre] - both * math.log(both))
        for centre in range(centres.shape[1]):
            found[row, centre] = max(found[row, centre], 0.0)
    return found


def _move_centres(rows: sparse.csr_array, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Steps of q ∝ q · exp mean log(1 + p / q), each lowering a cluster's divergence. The mean of p would not."""
    places = np.repeat(labels, np.diff(rows.indptr)) * rows.shape[1] + rows.indices
    sizes = np.maximum(np.bincount(labels, minlength=len(centres)), 1)[:, None]
    for _ in range(8):
        pull = np.bincount(places, np.log1p(rows.data / centres.ravel()[places]), centres.size).reshape(centres.shape)
        centres = np.maximum(centres * np.exp(pull / sizes), 1e-12)
        centres /= centres.sum(axis=1, keepdims=True)
    return centres
