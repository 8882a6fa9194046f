"""The paper's solver."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from cityrhythm.models.nmf.kernels import fill_missing
from cityrhythm.models.nmf.problem import Factors, Iterate, Penalty, Problem, balance, fitted_blocks

TINY = np.float32(1e-12)  # Keeps the update off zero, which it never leaves, and off the slow subnormal numbers.


def multiplicative(problem: Problem, start: Factors, penalty_at: Callable[[int], Penalty]) -> Iterator[Iterate]:
    """The appendix's update, where [·] zeroes the missing cells:

    W ← W ∘ [D]Hᵀ / ([WH]Hᵀ + ηW)        H ← H ∘ Wᵀ[D] / (Wᵀ[WH] + β 1 H)
    """
    factors = Factors(np.maximum(start.signatures, TINY), np.maximum(start.loadings, TINY))
    for iteration in count():
        penalty = penalty_at(iteration)
        signatures, loadings = factors = factors.rescaled(balance(*penalty.shares(factors)))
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
