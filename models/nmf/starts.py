"""Where a fit starts: at random, or from a fit of another rank."""

import numpy as np

from cityrhythm.models.nmf.kernels import fill_missing, sweep
from cityrhythm.models.nmf.problem import Factors, Problem
from cityrhythm.models.nmf.solvers import Goal, solve

HANDOVER_SWEEPS = 30
SCOUTING = Goal(beta=0, eta=0, max_iter=10, tol=1e-3)


def scouted_start(problem: Problem, rank: int, rng: np.random.Generator) -> Factors:
    """Fit a few signatures too many, briefly, and keep the best.

    From a random start, two signatures often share one pattern while another pattern has none, and they stay so.
    """
    spare = random_start(problem, rank + 2 + rank // 4, rng)
    return reduced_start(solve(problem, spare, SCOUTING).factors, rank)


def random_start(problem: Problem, rank: int, rng: np.random.Generator) -> Factors:
    n_hours, n_locations = problem.counts.shape
    size = np.float32(rank**-0.5)
    return Factors(size * rng.random((n_hours, rank), np.float32), size * rng.random((n_locations, rank), np.float32))


def grown_start(problem: Problem, factors: Factors, rank: int) -> Factors:
    """Add signatures shaped like what the fit most lacks at single locations."""
    n_new = rank - factors.rank
    residual = factors.signatures @ factors.loadings.T
    filled = residual.copy()
    fill_missing(problem.counts, filled)
    np.subtract(filled, residual, out=residual)
    worst = np.argsort(-np.einsum("ij,ij->j", residual, residual), kind="stable")[: 4 * n_new + 4]
    candidates, new = residual.T[worst], []
    for _ in range(n_new):
        lacking = np.maximum(candidates, 0)
        shape = lacking[np.argmax(np.einsum("ij,ij->i", lacking, lacking))]
        new.append(shape / (np.linalg.norm(shape) + np.float32(1e-12)))
        candidates -= np.outer(np.maximum(candidates @ new[-1], 0), new[-1])
    signatures = np.ascontiguousarray(np.column_stack([factors.signatures, *new]))
    loadings = np.pad(factors.loadings, [(0, 0), (0, n_new)])
    return Factors(signatures, sweep(loadings, signatures.T @ signatures, filled.T @ signatures, HANDOVER_SWEEPS))


def reduced_start(factors: Factors, rank: int) -> Factors:
    """Drop the signatures that the others replace best, one at a time, and hand their traffic to those that stay."""
    signatures, loadings = factors
    gram = signatures.T @ signatures
    inverse = np.linalg.inv(gram + 1e-6 * np.trace(gram) / len(gram) * np.eye(len(gram)) + 1e-12 * np.eye(len(gram)))
    overlap, kept = loadings.T.astype(float) @ loadings, np.arange(factors.rank)
    while len(kept) > rank:
        # Without signature a, least squares loses ‖H[a]‖² / inverse[a, a],
        # and moves H by −H[a] inverse[a] / inverse[a, a].
        dropped = np.argmin(np.diag(overlap) / np.diag(inverse))
        handover = np.eye(len(kept))
        handover[:, dropped] -= inverse[:, dropped] / inverse[dropped, dropped]
        handover = np.delete(handover, dropped, axis=0)
        overlap, inverse = handover @ overlap @ handover.T, handover @ inverse @ handover.T
        kept = np.delete(kept, dropped)
    handed = sweep(loadings.take(kept, axis=1), gram[np.ix_(kept, kept)], loadings @ gram[:, kept], HANDOVER_SWEEPS)
    return Factors(signatures.take(kept, axis=1), handed)
