"""Metropolis–Hastings moves that split a table or merge two, which riders moving one at a time hardly ever do.

Two riders are drawn. The others at their tables are dealt between them one by one and then reseated a few times.
The last reseating is the proposal (Jain and Neal's restricted Gibbs scan).
"""

import math

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.dpmm.seating import free_slot, int64, log_likelihood, log_rising, move
from cityrhythm.models.dpmm.state import Priors, Riders, Rules, Tables

_SCANS = 3


@kernel
def log_split_gain(priors: Priors, tables: Tables, first: int, second: int, alpha: float) -> float:
    """ln of the posterior with these two tables apart, over that with them merged."""
    n_modes = tables.totals.shape[1]
    none = int64(0)
    gain = math.log(alpha) + math.lgamma(tables.sizes[first]) + math.lgamma(tables.sizes[second])
    gain -= math.lgamma(tables.sizes[first] + tables.sizes[second])
    for word in range(len(priors.mode)):
        here, there, mode = (
            int64(tables.counts[word, first]),
            int64(tables.counts[word, second]),
            priors.mode[word],
        )
        if here and there:
            gain += log_rising(priors, mode, none, there) - log_rising(priors, mode, here, there)
    for mode in range(n_modes):
        here, there = tables.totals[first, mode], tables.totals[second, mode]
        gain -= log_rising(priors, n_modes + mode, none, there) - log_rising(priors, n_modes + mode, here, there)
    return gain


@kernel
def _scan(
    riders: Riders,
    priors: Priors,
    pair: Tables,
    members: np.ndarray,
    sides: np.ndarray,
    forced: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Reseat all but the first two members between the pair, on their `forced` side unless that is −1.

    Returns the log probability of the outcome.
    """
    log_probability = 0.0
    for place in range(2, len(members)):
        rider = members[place]
        if sides[place] >= 0:
            move(riders, pair, rider, sides[place], int64(-1))
        odds = math.log(pair.sizes[1] / pair.sizes[0]) + log_likelihood(riders, priors, pair, rider, int64(1))
        odds -= log_likelihood(riders, priors, pair, rider, int64(0))
        log_first = -max(odds, 0.0) - math.log1p(math.exp(-abs(odds)))
        sides[place] = forced[place] if forced[place] >= 0 else rng.random() >= math.exp(log_first)
        log_probability += log_first + sides[place] * odds
        move(riders, pair, rider, sides[place], int64(1))
    return log_probability


@kernel
def _gather(labels: np.ndarray, first: int, second: int, members: np.ndarray, rng: np.random.Generator) -> int:
    """List the two riders, then the others at their tables in random order. Returns how many there are."""
    members[0], members[1], n_members = first, second, 2
    for rider in range(len(labels)):
        if (labels[rider] == labels[first] or labels[rider] == labels[second]) and rider != first and rider != second:
            place = 2 + int(rng.random() * (n_members - 1))
            members[n_members] = members[place]
            members[place] = rider
            n_members += 1
    return n_members


@kernel
def split_or_merge(
    riders: Riders,
    priors: Priors,
    proposal_priors: Priors,
    tables: Tables,
    pair: Tables,
    rules: Rules,
    labels: np.ndarray,
    room: np.ndarray,
    anchors: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Make one proposal for each two riders in `anchors`. `pair` has two free slots, and `room` is 3 × riders."""
    for proposal in range(len(anchors)):
        first, second = anchors[proposal, 0], anchors[proposal, 1]
        home, away = labels[first], labels[second]
        needed = math.log(1 - rng.random())
        if home != away:
            needed += log_split_gain(priors, tables, home, away, rules.alpha)
            if needed > 0:  # No probability of proposing the split could make up for it.
                continue
        elif first == second or free_slot(tables) >= min(rules.max_tables, len(tables.sizes) - 1):
            continue
        n_members = _gather(labels, first, second, room[0], rng)
        members, sides, forced = room[0, :n_members], room[1, :n_members], room[2, :n_members]
        for place in range(n_members):
            sides[place], forced[place] = place if place < 2 else -1, -1
        move(riders, pair, first, sides[0], int64(1))
        move(riders, pair, second, sides[1], int64(1))
        for _ in range(_SCANS - 1):
            _scan(riders, proposal_priors, pair, members, sides, forced, rng)
        if home != away:
            for place in range(n_members):
                forced[place] = labels[members[place]] == away
        log_proposal = _scan(riders, priors, pair, members, sides, forced, rng)
        if home != away:
            accepted, target = log_proposal > needed, home
        else:
            gain = log_split_gain(priors, pair, int64(0), int64(1), rules.alpha)
            accepted, target = gain - log_proposal > needed, free_slot(tables)
        for place in range(n_members):
            rider = members[place]
            move(riders, pair, rider, sides[place], int64(-1))
            if accepted and sides[place]:
                move(riders, tables, rider, labels[rider], int64(-1))
                move(riders, tables, rider, target, int64(1))
                labels[rider] = target
