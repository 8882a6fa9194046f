"""The loop around either solver: how a large penalty is approached, and when to stop."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from cityrhythm.models.nmf.hals import accelerate, descend_on_counts, descend_on_sketch
from cityrhythm.models.nmf.multiplicative import multiplicative
from cityrhythm.models.nmf.problem import Factors, Iterate, Penalty, Problem, best_rows
from cityrhythm.models.nmf.scores import relative_error

type Solver = Literal["hals", "mu"]

GENTLE_PENALTY = 1e-6  # The β·η that no signature dies of, even from a random start.
RAMP = 2.0
ROUNDING = 1e-7  # Of the counts' sum of squares: a change that float32 cannot tell from none.
THINLY_OBSERVED = 0.3


class Goal(NamedTuple):
    """Stop once two iterations in a row each change the objective by less than `tol` of it."""

    beta: float
    eta: float
    max_iter: int
    tol: float


class Solution(NamedTuple):
    factors: Factors
    objective: float
    n_iterations: int
    converged: bool


def solve(problem: Problem, start: Factors, goal: Goal, solver: Solver = "hals", *, warm: bool = False) -> Solution:
    """A `warm` start is near a solution already, so it meets the whole penalty at once."""
    strength = max(goal.beta * goal.eta / GENTLE_PENALTY, 1)
    n_ramp = 0 if warm else min(int(np.log(strength) / np.log(RAMP)), goal.max_iter // 2)
    final = problem.penalty(goal.beta, goal.eta)

    def penalty_at(iteration: int) -> Penalty:
        return final.times(RAMP ** (min(iteration - n_ramp, 0) / 2))

    if solver == "mu":
        iterates = multiplicative(problem, start, penalty_at)
    else:
        iterates = accelerate(partial(descend_on_counts, problem), start, penalty_at)
    solution = _converge(iterates, goal, problem.n_observed, n_ramp)
    _settle_thin(problem, solution.factors, final)
    return solution


def sketch_solver(problem: Problem, sketch: Factors) -> Callable[[Factors, Goal], Solution]:
    """Solves with the product of `sketch`, an earlier fit, in place of the counts: close, and far cheaper."""
    error = relative_error(problem.counts, sketch.signatures, sketch.loadings.T)
    n_cells = np.count_nonzero(problem.seen_by_hour) * np.count_nonzero(problem.seen_by_location)
    squares = np.vdot(*(factor.T.astype(float) @ factor for factor in sketch))
    descend = partial(descend_on_sketch, sketch, float(squares + error**2 * n_cells))

    def solve_sketch(start: Factors, goal: Goal) -> Solution:
        penalty = problem.penalty(goal.beta, goal.eta).times(float(n_cells / problem.n_observed))
        return _converge(accelerate(descend, start, lambda _: penalty), goal, int(n_cells), 0)

    return solve_sketch


def _converge(iterates: Iterator[Iterate], goal: Goal, squares: float, n_ramp: int) -> Solution:
    previous, n_calm = np.inf, 0
    for n_iterations, (factors, objective) in enumerate(iterates, 1):
        calm = abs(previous - objective) < goal.tol * objective + min(goal.tol, ROUNDING) * squares
        previous, n_calm = objective, n_calm + 1 if calm and n_iterations > n_ramp else 0
        if n_calm == 2 or n_iterations == goal.max_iter:
            return Solution(factors, objective, n_iterations, n_calm == 2)
    raise AssertionError("A solver never ends.")


def _settle_thin(problem: Problem, factors: Factors, penalty: Penalty) -> None:
    """Solve mostly missing hours and locations exactly: filling moves them slowly, unseen in the objective."""
    signatures, loadings = factors
    n_hours, n_locations = problem.counts.shape
    rank = factors.rank
    hours = problem.seen_by_hour < THINLY_OBSERVED * n_locations
    locations = problem.seen_by_location < THINLY_OBSERVED * n_hours
    if locations.any():
        loadings[locations] = best_rows(
            problem.counts.T[locations], signatures, np.full((rank, rank), penalty.sparsity)
        )
    if hours.any():
        signatures[hours] = best_rows(problem.counts[hours], loadings, penalty.ridge * np.eye(rank))
