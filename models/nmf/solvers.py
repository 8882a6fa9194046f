"""Two solvers of one objective. Each is an endless iterator of improving factors, and `solve` decides when to stop."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from cityrhythm.models.nmf.kernels import extrapolate, fill_missing, sweep
from cityrhythm.models.nmf.problem import Factors, Penalty, Problem, best_rows, fitted_blocks, row_blocks

Solver = Literal["hals", "mu"]

GENTLE_PENALTY = 1e-6  # The β·η that no signature dies of, even from a random start.
RAMP = 2.0
ROUNDING = 1e-7  # Of the counts' sum of squares: a change that float32 cannot tell from none.
THINLY_OBSERVED = 0.3
TINY = np.float32(1e-12)  # Keeps the multiplicative update off zero, and off the slow subnormal numbers.
MOMENTUM_LAG = 3
SWEEPS = (3, 8)


class Solution(NamedTuple):
    factors: Factors
    n_iterations: int
    converged: bool


class Iterate(NamedTuple):
    factors: Factors
    objective: float  # Measured on the way, so it belongs to the point that this iteration started from.


def solve(
    problem: Problem,
    start: Factors,
    *,
    beta: float,
    eta: float,
    max_iter: int,
    tol: float,
    solver: Solver = "hals",
    warm: bool = False,
) -> Solution:
    """Iterate until two iterations in a row each change the objective by less than `tol` of it."""
    n_ramp = 0 if warm or beta * eta <= GENTLE_PENALTY else int(np.log(beta * eta / GENTLE_PENALTY) / np.log(RAMP))
    n_ramp = min(n_ramp, max_iter // 2)
    final = problem.penalty(beta, eta)

    def penalty_at(iteration: int) -> Penalty:
        share = RAMP ** (min(iteration - n_ramp, 0) / 2)
        return Penalty(final.sparsity * share, final.ridge * share)

    iterates = {"hals": _coordinate_descent, "mu": _multiplicative}[solver](problem, start, penalty_at)
    previous, n_calm, n_iterations, factors = np.inf, 0, 0, start
    while n_iterations < max_iter and n_calm < 2:
        factors, objective = next(iterates)
        n_iterations += 1
        calm = abs(previous - objective) < tol * objective + min(tol, ROUNDING) * problem.n_observed
        n_calm = n_calm + 1 if calm and n_iterations > n_ramp else 0
        previous = objective
    return Solution(_settle_thin(problem, factors, final), n_iterations, n_calm == 2)


def _coordinate_descent(problem: Problem, start: Factors, penalty_at: Callable[[int], Penalty]) -> Iterator[Iterate]:
    """HALS on counts filled from the current fit, with momentum that restarts whenever the objective rises."""
    behind = ahead = last_ahead = start
    last_error, n_since_restart = np.inf, 0
    for iteration in count():
        penalty = penalty_at(iteration)
        scale = penalty.balance(ahead)
        behind, ahead = _rescaled(behind, scale), _rescaled(ahead, scale)
        factors, error = _descend(problem, ahead, penalty)
        objective = error + penalty.of(ahead)
        if objective > last_error + penalty.of(last_ahead):
            n_since_restart = 0
        momentum = n_since_restart / (n_since_restart + MOMENTUM_LAG)
        last_ahead, last_error, n_since_restart = ahead, error, n_since_restart + 1
        ahead = Factors(*(extrapolate(new, old, momentum) for new, old in zip(factors, behind, strict=True)))
        behind = factors
        yield Iterate(factors, objective)


def _descend(problem: Problem, start: Factors, penalty: Penalty) -> tuple[Factors, float]:
    """Improve both factors in one pass over the counts. Also returns the squared error at `start`."""
    counts, loadings = problem.counts, start.loadings
    # The Gram matrices are ill-conditioned, so sweeps pay for as long as they cost less than the pass itself.
    n_sweeps = int(np.clip(min(counts.shape) // start.rank, *SWEEPS))
    complete = problem.n_observed == counts.size
    gram = loadings.T @ loadings
    ridged = gram + np.float32(penalty.ridge) * np.eye(start.rank, dtype=np.float32)
    signatures, target = np.empty_like(start.signatures), np.zeros(loadings.shape[::-1], np.float32)
    error = float(problem.n_observed) if complete else 0.0
    blocks = ((rows, counts[rows]) for rows in row_blocks(counts)) if complete else fitted_blocks(start, counts)
    for rows, filled in blocks:
        current = start.signatures[rows]
        if not complete:
            error += fill_missing(counts[rows], filled)
        projected = filled @ loadings
        if complete:  # ‖D − WH‖² = ‖D‖² + ⟨W, WHHᵀ − 2DHᵀ⟩, without forming WH.
            error += np.einsum("ij,ij->", current, current @ gram - 2 * projected, dtype=float)
        signatures[rows] = sweep(current, ridged, projected, n_sweeps)
        target += signatures[rows].T @ filled
    gram = signatures.T @ signatures + np.float32(penalty.sparsity)
    return Factors(signatures, sweep(loadings, gram, np.ascontiguousarray(target.T), n_sweeps)), error


def _rescaled(factors: Factors, scale: np.ndarray) -> Factors:
    return Factors(factors.signatures * scale, factors.loadings / scale)


def _multiplicative(problem: Problem, start: Factors, penalty_at: Callable[[int], Penalty]) -> Iterator[Iterate]:
    """The appendix's update, where [·] zeroes the missing cells:

    W ← W ∘ [D]Hᵀ / ([WH]Hᵀ + ηW)        H ← H ∘ Wᵀ[D] / (Wᵀ[WH] + β 1 H)
    """
    factors = Factors(np.maximum(start.signatures, TINY), np.maximum(start.loadings, TINY))
    for iteration in count():
        penalty = penalty_at(iteration)
        signatures, loadings = factors = _rescaled(factors, penalty.balance(factors))
        objective = penalty.of(factors)
        wanted, got = np.zeros_like(loadings), np.zeros_like(loadings)
        for rows, fitted in fitted_blocks(factors, problem.counts):
            block, current = problem.counts[rows], signatures[rows]
            observed, known = block == block, np.fmax(block, 0)
            current *= known @ loadings / ((fitted * observed) @ loadings + penalty.ridge * current + TINY)
            np.maximum(current, TINY, out=current)
            objective += fill_missing(block, fitted)
            wanted += known.T @ current
            got += (current @ loadings.T * observed).T @ current
        loadings *= wanted / (got + penalty.sparsity * loadings.sum(axis=1, keepdims=True) + TINY)
        np.maximum(loadings, TINY, out=loadings)
        yield Iterate(factors, objective)


def _settle_thin(problem: Problem, factors: Factors, penalty: Penalty) -> Factors:
    """Solve mostly missing hours and locations exactly: filling moves them slowly, and the objective hardly shows it."""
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
    return factors
