"""How close and how sparse a factorisation is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cityrhythm.models.nmf.kernels import sum_rows
from cityrhythm.models.nmf.problem import Factors, as_matrix, fitted_blocks


class RowSums(NamedTuple):
    """One value an hour, summed over its observed cells."""

    error: np.ndarray  # (count − fit)²
    squares: np.ndarray  # count²
    level: np.ndarray  # fit
    energy: np.ndarray  # fit²

    @property
    def relative_error(self) -> float:
        if not self.squares.any():
            raise ValueError("A relative error needs an observed count above zero.")
        return float(np.sqrt(self.error.sum() / self.squares.sum()))


def row_sums(counts: ArrayLike, signatures: ArrayLike, weights: ArrayLike, scale: ArrayLike = 1.0) -> RowSums:
    """Counts and fit are first multiplied by `scale`, which may have one value a location."""
    matrix = as_matrix(counts)
    factors = Factors(np.asarray(signatures, np.float32), np.asarray(weights, np.float32).T)
    if matrix.shape != (shape := (len(factors.signatures), len(factors.loadings))):
        raise ValueError(f"The counts have shape {matrix.shape}, and the factors' product {shape}.")
    sums, by_location = np.empty((len(matrix), 4)), np.full(matrix.shape[1], scale, float)
    for rows, fitted in fitted_blocks(factors, matrix):
        sum_rows(matrix[rows], fitted, by_location, sums[rows])
    return RowSums(*sums.T)


def relative_error(counts: ArrayLike, signatures: ArrayLike, weights: ArrayLike, scale: ArrayLike = 1.0) -> float:
    """‖counts − signatures @ weights‖ / ‖counts‖ over the cells that are not NaN."""
    return row_sums(counts, signatures, weights, scale).relative_error


def hoyer_sparsity(signatures: ArrayLike, weights: ArrayLike) -> float | None:
    """From 0, where every location mixes all signatures evenly, to 1, where each has one. None at rank 1.

    (√N − ‖h‖₁/‖h‖₂) / (√N − 1) for a location's N weights h on signatures of unit norm, averaged over the locations
    that have any weight.
    """
    scaled = np.asarray(weights, float) * np.linalg.norm(np.asarray(signatures, float), axis=0)[:, None]
    scaled = scaled[:, scaled.any(axis=0)]
    if len(scaled) < 2 or not scaled.size:
        return None
    root = np.sqrt(len(scaled))
    return float(np.mean((root - scaled.sum(axis=0) / np.linalg.norm(scaled, axis=0)) / (root - 1)))
