"""A grid of rank × β, each fit starting from its neighbour, scored on held-out cells."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cityrhythm.models.nmf.problem import Factors, Problem, row_blocks
from cityrhythm.models.nmf.scores import hoyer_sparsity, relative_error
from cityrhythm.models.nmf.solvers import Goal, Solution, sketch_solver, solve
from cityrhythm.models.nmf.starts import random_start, reduced_start, scouted_start

N_FOLDS = 10
N_RESTARTS = 2
FEW_SIGNATURES = 12
MAX_ITER = 200
TOLERANCE = 1e-4


class GridPoint(NamedTuple):
    rank: int
    beta: float
    error: float
    heldout_error: float
    hoyer: float | None
    iterations: int


class PathState(NamedTuple):
    sketch: Factors  # The first fit.
    stem: Factors  # The latest at the least β.
    points: list[GridPoint]

    def to_arrays(self) -> dict[str, np.ndarray]:
        factors = {f"factor_{number}": factor for number, factor in enumerate([*self.sketch, *self.stem])}
        return {**factors, "points": np.array(self.points, float)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "PathState":
        factors = [arrays[f"factor_{number}"] for number in range(4)]
        points = [
            GridPoint(int(rank), beta, error, heldout_error, None if np.isnan(hoyer) else hoyer, int(iterations))
            for rank, beta, error, heldout_error, hoyer, iterations in arrays["points"].tolist()
        ]
        return cls(Factors(*factors[:2]), Factors(*factors[2:]), points)


class Split(NamedTuple):
    """`heldout` is NaN but for the cells that `training` lacks, and has the same scale."""

    training: Problem
    heldout: np.ndarray


def hold_out(counts: np.ndarray, seed: int, fold: int = 0, n_folds: int = N_FOLDS, *, balanced: bool = False) -> Split:
    """Deal the cells into folds at random and hold one out. One seed gives one deal."""
    rng = np.random.default_rng(seed)
    training, heldout = np.empty_like(counts), np.empty_like(counts)
    for rows in row_blocks(counts):
        held = rng.integers(n_folds, size=counts[rows].shape, dtype=np.uint8) == fold
        training[rows], heldout[rows] = np.where(held, np.nan, counts[rows]), np.where(held, counts[rows], np.nan)
    problem = Problem.of(training, balanced)
    if not (heldout > 0).any():
        raise ValueError("No held-out count is above zero, so a fit cannot be tested.")
    heldout /= problem.scale
    return Split(problem, heldout)


def walk_path(
    split: Split, ranks: Sequence[int], betas: Sequence[float], eta: float, seed: int, state: PathState | None = None
) -> Iterator[PathState]:
    """Go down the ranks at the least β, and at each rank up the βs. Any state that it yields can be resumed from.

    Only the first fit is cold. Each later one starts from its neighbour, does most of its moving against the first
    fit in place of the counts, and is finished on the counts themselves.
    """
    problem = split.training
    problem.check_rank(max(ranks))
    goals = [Goal(beta, eta, MAX_ITER, TOLERANCE) for beta in sorted(set(betas))]
    if state is None:
        first = solve(problem, scouted_start(problem, max(ranks), np.random.default_rng(seed)), goals[0])
        state = PathState(first.factors, first.factors, [score_point(split, first, goals[0].beta)])
        yield state
    sketch, stem, points = state
    solve_sketch, done = sketch_solver(problem, sketch), {point[:2] for point in points}
    for rank in sorted(set(ranks), reverse=True):
        factors, rng = stem, np.random.default_rng([seed, rank])
        for goal in (goal for goal in goals if (rank, goal.beta) not in done):
            starts = [factors]
            if rank < factors.rank:
                # Low ranks have several optima, and trying a few costs little there.
                starts = [reduced_start(stem, rank)]
                starts += [random_start(problem, rank, rng) for _ in range(N_RESTARTS * (rank <= FEW_SIGNATURES))]
            rough = min((solve_sketch(start, goal) for start in starts), key=lambda solution: solution.objective)
            solution = solve(problem, rough.factors, goal, warm=True)
            factors = solution.factors
            stem = factors if goal is goals[0] else stem
            points = [*points, score_point(split, solution, goal.beta)]
        yield PathState(sketch, stem, points)


def score_point(split: Split, solution: Solution, beta: float) -> GridPoint:
    pair = solution.factors.signatures, solution.factors.loadings.T
    error, heldout_error = (
        relative_error(cells, *pair, split.training.scale) for cells in (split.training.counts, split.heldout)
    )
    return GridPoint(solution.factors.rank, beta, error, heldout_error, hoyer_sparsity(*pair), solution.n_iterations)
