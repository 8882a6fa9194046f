"""A grid of rank × β, each fit starting from its neighbour, scored on held-out cells."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cityrhythm.models.nmf.problem import Factors, Problem, row_blocks
from cityrhythm.models.nmf.scores import hoyer_sparsity, relative_error
from cityrhythm.models.nmf.solvers import solve
from cityrhythm.models.nmf.starts import random_start, reduced_start

N_FOLDS = 10
MAX_ITER = 200
TOLERANCE = 1e-4


class GridPoint(NamedTuple):
    rank: int
    beta: float
    error: float
    heldout_error: float
    hoyer: float | None
    iterations: int


class Split(NamedTuple):
    """`heldout` is NaN but for the cells that `training` lacks, and has the same scale."""

    training: Problem
    heldout: np.ndarray


def hold_out(counts: np.ndarray, seed: int, fold: int = 0, n_folds: int = N_FOLDS) -> Split:
    """Deal the cells into folds at random and hold one out. One seed gives one deal."""
    rng = np.random.default_rng(seed)
    training, heldout = np.empty_like(counts), np.empty_like(counts)
    for rows in row_blocks(counts):
        held = rng.integers(n_folds, size=counts[rows].shape, dtype=np.uint8) == fold
        training[rows], heldout[rows] = np.where(held, np.nan, counts[rows]), np.where(held, counts[rows], np.nan)
    problem = Problem.of(training)
    heldout /= np.float32(problem.scale)
    return Split(problem, heldout)


def fit_path(split: Split, ranks: Sequence[int], betas: Sequence[float], eta: float, seed: int) -> Iterator[GridPoint]:
    """Go down the ranks at the least β, and at each rank up the βs. Only the first fit starts at random."""
    problem, stem = split.training, None
    problem.check_rank(max(ranks))
    for rank in sorted(ranks, reverse=True):
        factors = reduced_start(stem, rank) if stem else random_start(problem, rank, np.random.default_rng(seed))
        for beta in sorted(betas):
            factors, n_iterations, _ = solve(
                problem, factors, beta=beta, eta=eta, max_iter=MAX_ITER, tol=TOLERANCE, warm=stem is not None
            )
            stem = factors if beta == min(betas) else stem
            yield score_point(split, factors, beta, n_iterations)


def score_point(split: Split, factors: Factors, beta: float, n_iterations: int) -> GridPoint:
    pair = factors.signatures, factors.loadings.T
    errors = relative_error(split.training.counts, *pair), relative_error(split.heldout, *pair)
    return GridPoint(factors.rank, beta, *errors, hoyer_sparsity(*pair), n_iterations)
