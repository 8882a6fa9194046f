"""Stored signatures on later counts, whose locations may have come and gone."""

import numpy as np

from cityrhythm.models.nmf import SparseNMF
from cityrhythm.models.nmf.problem import best_rows


def carry_signatures(model: SparseNMF, counts: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hours × signatures and signatures × locations. `columns` is each location's place in the model, or −1.

    The known locations keep their weights and give the signatures' values. A new one gets the mix that fits it best.
    """
    known = columns >= 0
    weights = np.where(known, model.weights_[:, columns], np.float32(0))
    activity = best_rows(counts, weights.T, np.diag(model.ridge_), model.scale_[columns])
    if not known.all():
        rank, informed = len(weights), activity.any(axis=1)
        weights[:, ~known] = best_rows(counts[:, ~known][informed].T, activity[informed], np.zeros((rank, rank))).T
    return activity, weights
