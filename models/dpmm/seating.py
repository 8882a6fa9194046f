"""Where one rider sits: Eqs. 10 and 14 in logs, evaluated only at tables that a cheap upper bound cannot rule out."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.dpmm.state import Priors, Riders, Rules, Scratch, Tables

# A bare constant would have numba compile the kernel that it is passed to once for each value.
int64 = cast(Callable[[Any], int], np.int64)

# Read as an integer, a float32's bits are 2²³·(127 + log₂ x), too low by between 0 and 0.0861·2²³.
_BITS_OF_ONE = 127 << 23
_LOG_PER_BIT = math.log(2) / 2**23
_LOG_SHORTFALL = 0.088 * math.log(2)  # with room for rounding in float32 sums


@kernel
def log_rising(priors: Priors, row: int, count: int, added: int) -> float:
    """ln of (count + pseudo)(count + pseudo + 1)···, with `added` factors."""
    if count + added < priors.log_gamma.shape[1]:
        return priors.log_gamma[row, count + added] - priors.log_gamma[row, count]
    start = count + priors.pseudo[row]
    return math.lgamma(start + added) - math.lgamma(start)


@kernel
def log_numerator(riders: Riders, priors: Priors, tables: Tables, rider: int, table: int) -> float:
    """Of Eq. 9. At a free slot it is that of Eq. 13."""
    total = 0.0
    for entry in range(riders.offsets[rider], riders.offsets[rider + 1]):
        word = riders.word[entry]
        total += log_rising(priors, priors.mode[word], int64(tables.counts[word, table]), int64(riders.uses[entry]))
    return total


@kernel
def log_denominator(riders: Riders, priors: Priors, tables: Tables, rider: int, table: int) -> float:
    n_modes = riders.totals.shape[1]
    total = 0.0
    for mode in range(n_modes):
        total += log_rising(priors, n_modes + mode, tables.totals[table, mode], riders.totals[rider, mode])
    return total


@kernel
def log_likelihood(riders: Riders, priors: Priors, tables: Tables, rider: int, table: int) -> float:
    """Eq. 9, for a rider who is not seated."""
    return log_numerator(riders, priors, tables, rider, table) - log_denominator(riders, priors, tables, rider, table)


@kernel
def move(riders: Riders, tables: Tables, rider: int, table: int, sign: int) -> None:
    """Seat a rider (+1), or take them from their table (−1)."""
    for entry in range(riders.offsets[rider], riders.offsets[rider + 1]):
        tables.counts[riders.word[entry], table] += sign * riders.uses[entry]
    for mode in range(riders.totals.shape[1]):
        tables.totals[table, mode] += sign * riders.totals[rider, mode]
    tables.sizes[table] += sign
    tables.reach[0] = max(tables.reach[0], table + 1)


@kernel
def free_slot(tables: Tables) -> int:
    slot = 0
    while tables.sizes[slot]:
        slot += 1
    return slot


@kernel
def rebase(
    riders: Riders, priors: Priors, tables: Tables, rules: Rules, scratch: Scratch, rider: int, table: int
) -> None:
    """Bring `scratch.base` up to date for this rider, given that only `table` (or −1 for none) has changed."""
    first, last = max(table, 0), table + 1
    for mode in range(riders.totals.shape[1]):
        if scratch.base_totals[mode] != riders.totals[rider, mode]:
            scratch.base_totals[mode] = riders.totals[rider, mode]
            first, last = 0, tables.reach[0]
    for slot in range(first, last):
        weight = tables.sizes[slot] + rules.pseudo_riders
        scratch.base[slot] = -np.inf
        if weight > 0:
            scratch.base[slot] = math.log(weight) - log_denominator(riders, priors, tables, rider, slot)


@kernel
def bound_scores(riders: Riders, priors: Priors, tables: Tables, scratch: Scratch, rider: int) -> None:
    """An upper bound on every table's log score, in loops that compile to vector instructions.

    The logarithm is concave, so Σ_{j<c} ln(n + β + j) ≤ c·ln(n + β + (c − 1)/2). Where n is 0 the sum itself is used.
    """
    bound, counts, reach = scratch.bound, tables.counts, tables.reach[0]
    for table in range(reach):
        bound[table] = 0
    slack = 1e-3
    for entry in range(riders.offsets[rider], riders.offsets[rider + 1]):
        word, count = riders.word[entry], int64(riders.uses[entry])
        mode = priors.mode[word]
        shift, weight = np.float32(priors.pseudo[mode] + (count - 1) / 2), np.float32(count * _LOG_PER_BIT)
        unseen = np.float32(log_rising(priors, mode, int64(0), count) - 0.99 * count * _LOG_SHORTFALL)
        slack += count * _LOG_SHORTFALL
        for table in range(reach):
            seen = counts[word, table]
            bits = np.int32(np.float32(np.float32(seen) + shift).view(np.int32) - _BITS_OF_ONE)
            bound[table] += weight * np.float32(bits) if seen else unseen
    for table in range(reach):
        bound[table] += np.float32(scratch.base[table] + slack)


@kernel
def shortlist(
    riders: Riders, priors: Priors, tables: Tables, scratch: Scratch, rider: int, alpha: float, margin: float
) -> tuple[int, int]:
    """Score every table that may come within `margin` of the best. Slot `reach` stands for a new table.

    Returns the length of the list in `scratch` and the place of the best in it. Listed tables lose their bound.
    """
    bound_scores(riders, priors, tables, scratch, rider)
    bound, reach = scratch.bound, tables.reach[0]
    n_listed, best, floor = 0, 0, -np.inf
    if alpha > 0:
        scratch.table[0] = reach
        scratch.score[0] = math.log(alpha) + log_likelihood(riders, priors, tables, rider, reach)
        n_listed, floor = 1, scratch.score[0] - margin
    # The highest bound goes first, as it is likely to raise the floor most.
    highest, table = np.float32(-np.inf), 0
    for slot in range(reach):
        if bound[slot] > highest:
            highest, table = bound[slot], slot
    next_table = 0
    while table < reach and highest > floor:
        score = scratch.base[table] + log_numerator(riders, priors, tables, rider, table)
        scratch.table[n_listed], scratch.score[n_listed], bound[table] = table, score, -np.inf
        if score - margin > floor:
            best, floor = n_listed, score - margin
        n_listed += 1
        while next_table < reach and bound[next_table] <= floor:
            next_table += 1
        table = next_table
    return n_listed, best


@kernel
def choose(
    riders: Riders,
    priors: Priors,
    tables: Tables,
    scratch: Scratch,
    rider: int,
    alpha: float,
    greedy: bool,
    rng: np.random.Generator,
) -> int:
    """Draw a table exactly by Eqs. 10 and 14. Slot `reach` stands for a new one.

    Each table off the shortlist weighs at most 1/(reach + 1) of the best. They are drawn by rejection under that
    ceiling, so none is ignored, and few are ever scored.
    """
    n_slots = tables.reach[0] + 1
    margin = 0.0 if greedy else math.log(n_slots)
    n_listed, best = shortlist(riders, priors, tables, scratch, rider, alpha, margin)
    if greedy:
        return scratch.table[best]
    top, listed_weight = scratch.score[best], 0.0
    for place in range(n_listed):
        listed_weight += math.exp(scratch.score[place] - top)
        scratch.score[place] = listed_weight
    while True:
        draw = rng.random() * (listed_weight + 1)
        for place in range(n_listed):
            if draw < scratch.score[place]:
                return scratch.table[place]
        table = int((draw - listed_weight) * n_slots)
        needed = top - margin + math.log(1 - rng.random())
        if (
            table < tables.reach[0]
            and scratch.bound[table] > needed
            and scratch.base[table] + log_numerator(riders, priors, tables, rider, table) > needed
        ):
            return table
