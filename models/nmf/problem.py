"""The objective: counts at unit scale, the two penalties, and the factors that they apply to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from cityrhythm.models.nmf.kernels import TILE, column_squares, scale_columns, solve_rows, survey

BLOCK_CELLS = 1 << 20  # A block of rows is used three times over, so it should stay in the cache.


class Factors(NamedTuple):
    """counts ≈ signatures @ loadings.T, where `signatures` is the paper's W and `loadings` its H transposed."""

    signatures: np.ndarray  # hours × rank
    loadings: np.ndarray  # locations × rank

    @property
    def rank(self) -> int:
        return self.signatures.shape[1]

    def rescaled(self, scale: np.ndarray) -> Factors:
        """The same product, with each signature multiplied by its `scale`."""
        return Factors(scale_columns(self.signatures, scale), scale_columns(self.loadings, 1 / scale))


class Iterate(NamedTuple):
    factors: Factors
    objective: float  # Measured on the way, so it belongs to the point that the iteration started from.


class Penalty(NamedTuple):
    """Added to the sum of squared errors: sparsity · Σ_location (Σ_signature H)² + ridge · ΣW²."""

    sparsity: float
    ridge: float

    def times(self, factor: float) -> Penalty:
        return Penalty(self.sparsity * factor, self.ridge * factor)

    def of(self, factors: Factors) -> float:
        pull, push = self.shares(factors)
        return float(pull.sum() + push.sum())

    def shares(self, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
        """Each signature's part of either term."""
        signatures, loadings = factors
        overlap = loadings.sum(axis=1) @ loadings
        return self.sparsity * overlap.astype(float), self.ridge * column_squares(signatures)


def balance(pull: np.ndarray, push: np.ndarray) -> np.ndarray:
    """From a penalty's shares: what to multiply each signature by, and divide its loadings by, to lower it.

    Jensen's inequality bounds (Σ H / d)² by (Σ H)(Σ H / d²), and the bound is least in closed form.
    """
    return (np.divide(pull, push, out=np.ones(len(pull)), where=pull * push > 0) ** 0.25).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked counts, divided by `scale`, one value a location, so that their root mean square is 1."""

    counts: np.ndarray
    scale: np.ndarray
    seen_by_hour: np.ndarray
    seen_by_location: np.ndarray

    @classmethod
    def of(cls, counts: ArrayLike, balanced: bool = False) -> Problem:
        """`balanced` divides each location by the root of its mean too, which makes counting noise alike at all."""
        matrix = as_matrix(counts)
        squares, by_hour, by_location = check_values(matrix)
        if not by_hour.any():
            raise ValueError("Every count is missing, so there is nothing to fit.")
        if squares == 0:
            raise ValueError("Every observed count is zero, so there are no signatures to find.")
        scale = np.ones(matrix.shape[1])
        if balanced:
            totals, squares_by_location = np.zeros((2, matrix.shape[1]))
            for rows in row_blocks(matrix):
                known = np.fmax(matrix[rows], 0, dtype=float)
                totals += known.sum(axis=0)
                squares_by_location += np.einsum("ij,ij->j", known, known)
            scale = np.sqrt(np.divide(totals, by_location, out=scale, where=totals > 0))
            squares = float(squares_by_location @ scale**-2)
        scale = (scale * np.sqrt(squares / by_hour.sum())).astype(np.float32)
        return cls(matrix / scale, scale, by_hour, by_location)

    @property
    def n_observed(self) -> int:
        return int(self.seen_by_hour.sum())

    def check_rank(self, rank: int) -> None:
        if rank > min(self.counts.shape):
            n_hours, n_locations = self.counts.shape
            raise ValueError(
                f"A matrix of {n_hours} hours × {n_locations} locations has at most {min(self.counts.shape)} "
                f"signatures, not {rank}. Ask for fewer."
            )

    def penalty(self, beta: float, eta: float) -> Penalty:
        """Each term of the objective is a mean: over observed cells, locations and hours."""
        if beta * eta == 0:  # Scaling W against H makes a lone penalty as small as one likes.
            return Penalty(0.0, 0.0)
        n_hours, n_locations = np.count_nonzero(self.seen_by_hour), np.count_nonzero(self.seen_by_location)
        return Penalty(float(beta * self.n_observed / n_locations), float(eta * self.n_observed / n_hours))


def as_matrix(counts: ArrayLike) -> np.ndarray:
    """Hours × locations as C-ordered float32, with NaN for whatever the container calls missing."""
    if hasattr(counts, "to_numpy"):
        counts = counts.to_numpy(dtype=np.float32, na_value=np.nan)
    elif isinstance(counts, np.ma.MaskedArray):
        counts = np.ma.filled(counts.astype(np.float32), np.nan)
    elif issparse(counts):
        counts = counts.astype(np.float32).toarray()  # type: ignore[union-attr]
    with np.errstate(over="ignore"):
        matrix = np.asarray(counts, dtype=np.float32, order="C")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"Expected counts as a matrix of hours × locations, not an array of shape {matrix.shape}.")
    return matrix


def check_values(matrix: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The sum of squares, and the number of observed cells in each row and in each column."""
    by_hour, by_location = np.zeros(matrix.shape[0], np.int64), np.zeros(matrix.shape[1], np.int64)
    squares, n_negative = survey(matrix, by_hour, by_location)
    if n_negative or not np.isfinite(squares):
        row, column = np.unravel_index(np.argmax((matrix < 0) | np.isinf(matrix)), matrix.shape)
        raise ValueError(
            f"Counts cannot be negative or infinite, but row {row}, column {column} holds {matrix[row, column]:g}. "
            "Use NaN for a missing count."
        )
    return squares, by_hour, by_location


def row_blocks(matrix: np.ndarray) -> Iterator[slice]:
    height = TILE * max(1, round(BLOCK_CELLS / max(matrix.shape[1], 1) / TILE))
    return (slice(first, first + height) for first in range(0, len(matrix), height))


def fitted_blocks(factors: Factors, counts: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """The fit, some rows at a time, in a buffer that the next block overwrites."""
    weights, buffer = np.ascontiguousarray(factors.loadings.T), None
    for rows in row_blocks(counts):
        signatures = factors.signatures[rows]
        buffer = np.matmul(signatures, weights, out=None if buffer is None else buffer[: len(signatures)])
        yield rows, buffer


def best_rows(matrix: np.ndarray, basis: np.ndarray, penalty: np.ndarray, scale: ArrayLike = 1.0) -> np.ndarray:
    """For each row x, the f ≥ 0 that minimises ‖(x − basis f) / scale‖² over observed cells + fᵀ penalty f."""
    divisor = np.reshape(scale, (-1, 1)).astype(float)
    basis = np.ascontiguousarray(basis / divisor)
    projection = basis / divisor
    whole, result = basis.T @ basis, np.empty((len(matrix), basis.shape[1]), np.float32)
    for rows in row_blocks(matrix):
        block = np.array(matrix[rows], dtype=float, order="C")
        observed = block == block
        result[rows] = solve_rows(observed, basis, whole, penalty, np.fmax(block, 0, out=block) @ projection)
    return result


def usual_penalty(signatures: np.ndarray, noise: float) -> np.ndarray:
    """For `best_rows`: a Gaussian prior that signatures rise and fall together as they did in the fitted hours.

    It settles a signature in an hour when the few locations that show it are missing. `noise` is a cell's variance.
    """
    moments = signatures.T.astype(float) @ signatures / max(np.count_nonzero(signatures.any(axis=1)), 1)
    return noise * np.linalg.inv(moments + np.diag(1e-4 * np.diag(moments) + 1e-12))
