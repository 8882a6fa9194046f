"""The default solver: coordinate descent (HALS) with momentum, on the counts or on a low-rank stand-in for them."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from cityrhythm.models.nmf.kernels import extrapolate, fill_missing, inner, sweep
from cityrhythm.models.nmf.problem import Factors, Iterate, Penalty, Problem, balance, fitted_blocks, row_blocks

MOMENTUM_LAG = 3
BALANCED = 0.01  # Rescaling by less would cost more than it gains.
SWEEPS = (3, 8)

# Improves both factors once, and returns them with the squared error of the factors that it was given.
type Descent = Callable[[Factors, Penalty], tuple[Factors, float]]


def accelerate(descend: Descent, start: Factors, penalty_at: Callable[[int], Penalty]) -> Iterator[Iterate]:
    """Descend from a point ahead of the last, and drop the momentum whenever the objective rises."""
    behind = ahead = last_ahead = start
    last_error, last_penalty, last_objective, n_since_restart = np.inf, penalty_at(0), np.inf, 0
    for iteration in count():
        penalty = penalty_at(iteration)
        if penalty != last_penalty:
            last_objective = last_error + penalty.of(last_ahead)
        pull, push = penalty.shares(ahead)
        if np.abs((scale := balance(pull, push)) - 1).max() > BALANCED:
            behind, ahead = behind.rescaled(scale), ahead.rescaled(scale)
            pull, push = penalty.shares(ahead)
        factors, error = descend(ahead, penalty)
        objective = error + float(pull.sum() + push.sum())
        n_since_restart = 0 if objective > last_objective else n_since_restart
        momentum = n_since_restart / (n_since_restart + MOMENTUM_LAG)
        last_ahead, last_error, last_penalty, last_objective = ahead, error, penalty, objective
        ahead = Factors(*(extrapolate(new, old, momentum) for new, old in zip(factors, behind, strict=True)))
        behind, n_since_restart = factors, n_since_restart + 1
        yield Iterate(factors, objective)


def descend_on_counts(problem: Problem, start: Factors, penalty: Penalty) -> tuple[Factors, float]:
    """One pass over the counts, with the missing ones filled from `start`. That bounds the objective from above."""
    counts, loadings = problem.counts, start.loadings
    # The Gram matrices are ill-conditioned, so sweeps pay for as long as they cost less than the pass itself.
    n_sweeps = int(np.clip(min(counts.shape) // start.rank, *SWEEPS))
    complete = problem.n_observed == counts.size
    gram = loadings.T @ loadings
    signatures, target = np.empty_like(start.signatures), np.zeros(loadings.shape[::-1], np.float32)
    error = float(problem.n_observed) if complete else 0.0
    blocks = ((rows, counts[rows]) for rows in row_blocks(counts)) if complete else fitted_blocks(start, counts)
    for rows, filled in blocks:
        if not complete:
            error += fill_missing(counts[rows], filled)
        projected = filled @ loadings
        if complete:
            error += _error_beyond_norm(start.signatures[rows], gram, projected)
        signatures[rows] = _next_signatures(start.signatures[rows], gram, projected, penalty, n_sweeps)
        target += signatures[rows].T @ filled
    return _with_next_loadings(signatures, loadings, np.ascontiguousarray(target.T), penalty, n_sweeps), error


def descend_on_sketch(sketch: Factors, offset: float, start: Factors, penalty: Penalty) -> tuple[Factors, float]:
    """The same step for counts that equal the product of `sketch`, at the cost of hours + locations, not their product.

    `offset` is added to the error, which otherwise lacks the counts' sum of squares.
    """
    loadings = start.loadings
    gram, projected = loadings.T @ loadings, sketch.signatures @ (sketch.loadings.T @ loadings)
    error = offset + _error_beyond_norm(start.signatures, gram, projected)
    signatures = _next_signatures(start.signatures, gram, projected, penalty, SWEEPS[0])
    target = sketch.loadings @ (sketch.signatures.T @ signatures)
    return _with_next_loadings(signatures, loadings, target, penalty, SWEEPS[0]), error


def _error_beyond_norm(signatures: np.ndarray, gram: np.ndarray, projected: np.ndarray) -> float:
    # ‖D − WH‖² − ‖D‖² = ⟨W, WHHᵀ − 2DHᵀ⟩
    return inner(signatures, signatures @ gram) - 2 * inner(signatures, projected)


def _next_signatures(
    signatures: np.ndarray, gram: np.ndarray, projected: np.ndarray, penalty: Penalty, n_sweeps: int
) -> np.ndarray:
    return sweep(
        signatures, gram + np.float32(penalty.ridge) * np.eye(len(gram), dtype=np.float32), projected, n_sweeps
    )


def _with_next_loadings(
    signatures: np.ndarray, loadings: np.ndarray, target: np.ndarray, penalty: Penalty, n_sweeps: int
) -> Factors:
    return Factors(
        signatures, sweep(loadings, signatures.T @ signatures + np.float32(penalty.sparsity), target, n_sweeps)
    )
