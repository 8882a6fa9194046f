"""A grid of rank × β, each fit starting from its neighbour, scored on held-out cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cityrhythm.models.nmf.problem import Factors, Problem, best_rows, row_blocks, usual_penalty
from cityrhythm.models.nmf.scores import RowSums, hoyer_sparsity, relative_error, row_sums
from cityrhythm.models.nmf.solvers import Goal, Solution, sketch_solver, solve
from cityrhythm.models.nmf.starts import grown_start, random_start, reduced_start, scouted_start

N_FOLDS = 10
N_SHAKES, SHAKE_ITERATIONS = 4, 10
FEW_SIGNATURES = 24
MAX_ITER = 200
TOLERANCE = 1e-4
WARM_TOLERANCE = 5e-4
LARGE = 400  # Hours and locations.
N_SPARE, SPARE_ITERATIONS = 2, 4


class GridPoint(NamedTuple):
    rank: int
    beta: float
    error: float
    heldout_error: float
    hoyer: float | None
    objective: float


class PathState(NamedTuple):
    first: Factors
    stem: Factors  # The latest fit at the least β.
    points: list[GridPoint]

    def to_arrays(self) -> dict[str, np.ndarray]:
        factors = {f"factor_{number}": factor for number, factor in enumerate([*self.first, *self.stem])}
        return {**factors, "points": np.array(self.points, float)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> PathState:
        factors = [arrays[f"factor_{number}"] for number in range(4)]
        points = [
            GridPoint(int(rank), beta, error, heldout_error, None if np.isnan(hoyer) else hoyer, objective)
            for rank, beta, error, heldout_error, hoyer, objective in arrays["points"].tolist()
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
    """Go along the ranks at the least β, and at each rank up the βs. Any state that it yields can be resumed from.

    Only the first fit is cold. A large matrix goes down from the highest rank, whose fit stands in for the counts
    while the others find their places. A small one would gain nothing by that, and its highest rank mostly fits
    noise, so it goes up from the lowest.
    """
    problem = split.training
    problem.check_rank(max(ranks))
    downward = _is_large(problem)
    ranks = sorted(set(ranks), reverse=downward)
    goals = [Goal(beta, eta, MAX_ITER, TOLERANCE) for beta in sorted(set(betas))]
    if state is None:
        cold = solve(problem, scouted_start(problem, ranks[0], np.random.default_rng(seed)), goals[0])
        state = PathState(cold.factors, cold.factors, [score_point(split, cold, goals[0].beta)])
        yield state
    first, stem, points = state
    approach = (
        partial(_from_above, problem, sketch_solver(problem, first)) if downward else partial(_from_below, problem)
    )
    done = {point[:2] for point in points}
    for rank in ranks:
        factors, rng = stem, np.random.default_rng([seed, rank])
        for goal in (goal for goal in goals if (rank, goal.beta) not in done):
            start = approach(factors, rank, goal, rng)
            solution = solve(problem, start, goal._replace(tol=WARM_TOLERANCE), warm=True)
            factors = solution.factors
            stem = factors if goal is goals[0] else stem
            points = [*points, score_point(split, solution, goal.beta)]
        yield PathState(first, stem, points)


def _from_above(
    problem: Problem,
    solve_sketch: Callable[[Factors, Goal], Solution],
    neighbour: Factors,
    rank: int,
    goal: Goal,
    rng: np.random.Generator,
) -> Factors:
    if neighbour.rank == rank:
        return solve_sketch(neighbour, goal).factors
    # There are several optima. Shaking a fit with spare signatures finds the better ones, cheaply on the sketch.
    best = solve_sketch(reduced_start(neighbour, rank), goal)
    for _ in range(N_SHAKES if rank <= FEW_SIGNATURES else 0):
        spare = random_start(problem, N_SPARE + rank // 4, rng)
        joined = Factors(*map(np.hstack, zip(best.factors, spare, strict=True)))
        shaken = reduced_start(solve_sketch(joined, goal._replace(max_iter=SHAKE_ITERATIONS)).factors, rank)
        best = min(best, solve_sketch(shaken, goal), key=lambda solution: solution.objective)
    return best.factors


def _from_below(problem: Problem, neighbour: Factors, rank: int, goal: Goal, _: np.random.Generator) -> Factors:
    if neighbour.rank == rank:
        return neighbour
    spare = grown_start(problem, neighbour, rank + N_SPARE)
    return reduced_start(solve(problem, spare, goal._replace(max_iter=SPARE_ITERATIONS), warm=True).factors, rank)


def score_point(split: Split, solution: Solution, beta: float) -> GridPoint:
    training, (signatures, loadings) = split.training, solution.factors
    error = relative_error(training.counts, signatures, loadings.T, training.scale)
    heldout_error, hoyer = heldout_sums(split, solution.factors).relative_error, hoyer_sparsity(signatures, loadings.T)
    return GridPoint(solution.factors.rank, beta, error, heldout_error, hoyer, solution.objective)


def heldout_sums(split: Split, factors: Factors) -> RowSums:
    """In the counts' own units. Among few locations, cells are estimated as `SparseNMF.impute` does it.

    The plain product is arbitrary there whenever the one location that shows a signature is held out.
    """
    training, (signatures, loadings) = split.training, factors
    if not _is_large(training):
        noise = row_sums(training.counts, signatures, loadings.T).error.sum() / training.n_observed
        signatures = best_rows(training.counts, loadings, usual_penalty(signatures, noise))
    return row_sums(split.heldout, signatures, loadings.T, training.scale)


def _is_large(problem: Problem) -> bool:
    return min(problem.counts.shape) >= LARGE
