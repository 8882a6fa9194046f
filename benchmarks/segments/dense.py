"""The plain way to sweep: every rider is scored at every table, with the Gamma function read from a table."""

import math

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.models.dpmm.seating import free_slot, log_likelihood, move
from cityrhythm.models.dpmm.state import Priors, Riders, Tables


def dense_sweep(sampler: Sampler, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    labels, tables = labels.copy(), sampler.tables(labels)
    # Each table's counts lie together, which suits a loop over tables.
    tables = tables._replace(counts=np.asfortranarray(tables.counts))
    _sweep(sampler.riders, sampler.priors, tables, sampler.alpha, labels, rng)
    return labels


@kernel
def _sweep(
    riders: Riders, priors: Priors, tables: Tables, alpha: float, labels: np.ndarray, rng: np.random.Generator
) -> None:
    scores = np.empty(len(tables.sizes))
    for rider in range(len(labels)):
        move(riders, tables, rider, labels[rider], -1)
        new, reach = free_slot(tables), tables.reach[0] + 1
        for table in range(reach):
            weight = alpha if table == new else tables.sizes[table]
            scores[table] = (
                math.log(weight) + log_likelihood(riders, priors, tables, rider, table) if weight else -np.inf
            )
        running = np.cumsum(np.exp(scores[:reach] - scores[:reach].max()))
        labels[rider] = np.searchsorted(running, rng.random() * running[-1], side="right")
        move(riders, tables, rider, labels[rider], 1)
