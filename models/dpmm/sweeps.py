"""Passes over many riders: Gibbs sweeps, disbanding, and assignment to tables that stay as they are."""

import math

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.dpmm.seating import choose, free_slot, int64, log_likelihood, move, rebase, shortlist
from cityrhythm.models.dpmm.state import Priors, Riders, Rules, Scratch, Tables

# Tables this far below the best in log score add nothing to a sum of doubles.
_NEGLIGIBLE = 40.0


@kernel
def seat_all(riders: Riders, tables: Tables, labels: np.ndarray) -> None:
    for rider in range(len(labels)):
        if labels[rider] >= 0:
            move(riders, tables, rider, labels[rider], int64(1))


@kernel
def sweep(
    riders: Riders,
    priors: Priors,
    tables: Tables,
    rules: Rules,
    scratch: Scratch,
    labels: np.ndarray,
    order: np.ndarray,
    rng: np.random.Generator,
) -> int:
    """Reseat these riders in turn; one labelled −1 has no seat yet. Returns how many were done before slots ran out."""
    n_tables = 0
    for table in range(tables.reach[0]):
        n_tables += tables.sizes[table] > 0
    for done in range(len(order)):
        if tables.reach[0] + 1 >= len(tables.sizes):
            return done
        rider = order[done]
        old = labels[rider]
        if old >= 0:
            if tables.sizes[old] <= rules.min_size:
                continue
            move(riders, tables, rider, old, int64(-1))
            n_tables -= tables.sizes[old] == 0
        rebase(riders, priors, tables, rules, scratch, rider, old)
        alpha = rules.alpha if n_tables < rules.max_tables else 0.0
        new = choose(riders, priors, tables, scratch, rider, alpha, rules.greedy, rng)
        if new == tables.reach[0]:
            new = old if old >= 0 and tables.sizes[old] == 0 else free_slot(tables)
        n_tables += tables.sizes[new] == 0
        move(riders, tables, rider, new, int64(1))
        rebase(riders, priors, tables, rules, scratch, rider, new)
        labels[rider] = new
    return len(order)


@kernel
def unseat_table(riders: Riders, tables: Tables, scratch: Scratch, labels: np.ndarray, members: np.ndarray) -> None:
    for rider in members:
        move(riders, tables, rider, labels[rider], int64(-1))
        scratch.base[labels[rider]] = -np.inf
        labels[rider] = -1


@kernel
def assign(
    riders: Riders,
    priors: Priors,
    tables: Tables,
    rules: Rules,
    scratch: Scratch,
    seats: np.ndarray,
    order: np.ndarray,
    probabilities: np.ndarray,
    likelihoods: np.ndarray,
) -> None:
    """Fill in each rider's probability of each table, and Eq. 9 at the likeliest.

    A rider whose seat is not −1 is counted in that table, and is scored without their own trips.
    """
    for rider in order:
        seat = seats[rider]
        if seat >= 0:
            move(riders, tables, rider, seat, int64(-1))
        rebase(riders, priors, tables, rules, scratch, rider, seat)
        n_listed, best = shortlist(riders, priors, tables, scratch, rider, 0.0, _NEGLIGIBLE)
        total = 0.0
        for place in range(n_listed):
            total += math.exp(scratch.score[place] - scratch.score[best])
        for place in range(n_listed):
            probabilities[rider, scratch.table[place]] = math.exp(scratch.score[place] - scratch.score[best]) / total
        likelihoods[rider] = log_likelihood(riders, priors, tables, rider, scratch.table[best])
        if seat >= 0:
            move(riders, tables, rider, seat, int64(1))
            rebase(riders, priors, tables, rules, scratch, rider, seat)


@kernel
def score_at_one_table(
    riders: Riders, priors: Priors, tables: Tables, seats: np.ndarray, likelihoods: np.ndarray
) -> None:
    """Eq. 9 at table 0, with seats as in `assign`."""
    for rider in range(len(seats)):
        if seats[rider] >= 0:
            move(riders, tables, rider, seats[rider], int64(-1))
        likelihoods[rider] = log_likelihood(riders, priors, tables, rider, int64(0))
        if seats[rider] >= 0:
            move(riders, tables, rider, seats[rider], int64(1))
