"""One-to-one matching of the components of two fits."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment


def match_rows(first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pair rows so that their total cosine similarity is highest (the Hungarian method).

    Returns the paired rows of `first`, in rising order, their partners in `second`, and each pair's cosine.
    """
    cosines = _unit_rows(first) @ _unit_rows(second).T
    rows, partners = linear_sum_assignment(cosines, maximize=True)
    return rows, partners, cosines[rows, partners]


def _unit_rows(matrix: ArrayLike) -> np.ndarray:
    rows = np.asarray(matrix, dtype=float)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(norms > 0, norms, 1)
