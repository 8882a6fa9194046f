from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.segments.dense import dense_sweep
from benchmarks.segments.inputs import planted
from cityrhythm.models.dpmm.sampler import Sampler, renumbered
from cityrhythm.models.dpmm.state import Priors, Rules
from cityrhythm.models.dpmm.words import Vocabulary
from tests.models.dpmm import reference

HANDFUL = [
    np.array([[3, 0, 0], [2, 1, 0], [0, 1, 1], [0, 0, 2], [1, 0, 0]]),
    np.array([[1, 2], [0, 3], [2, 0], [1, 1], [1, 0]]),
]
BETAS, RULES = (0.4, 0.7), Rules(alpha=0.8, max_tables=5)
MOVES = {
    "sweep": lambda sampler, labels, rng: sampler.sweep(labels, RULES, rng),
    "split and merge": lambda sampler, labels, rng: sampler.split_merge(labels, RULES, rng),
    "the benchmark's dense sweep": lambda sampler, labels, rng: renumbered(dense_sweep(sampler, labels, rng)),
}


def planted_sampler(n_riders, trips_each, n_segments):
    trips, truth = planted(n_riders, trips_each, 0, n_segments)
    vocabulary = Vocabulary.of(trips)
    return Sampler(vocabulary.encode(trips), Priors.of(vocabulary.n_words, (0.01, 0.01, 0.042)), 0.01, 0), truth


@pytest.mark.parametrize("move", MOVES)
def test_frequencies_match_the_enumerated_posterior(move):
    sampler, rng, n_steps = reference.sampler_of(HANDFUL, BETAS, RULES.alpha), np.random.default_rng(0), 15_000
    labels, visits = np.zeros(5, np.int64), Counter()
    for _ in range(n_steps):
        labels = MOVES[move](sampler, labels, rng)
        visits[tuple(pd.factorize(labels)[0])] += 1
    exact = reference.posterior(HANDFUL, BETAS, RULES.alpha)
    assert len(exact) == 52
    assert sum(abs(visits[partition] / n_steps - share) for partition, share in exact.items()) / 2 < 0.035


def test_a_chain_that_starts_at_one_table_does_not_stick():
    sampler, truth = planted_sampler(600, 20, 12)
    labels = np.zeros(600, np.int64)
    for number in range(40):
        labels = sampler.advance(labels, number)
    assert adjusted_rand_score(truth, labels) > 0.98


def test_a_sweep_finds_room_for_as_many_tables_as_riders():
    sampler = reference.sampler_of([50 * np.eye(200, dtype=int)], [0.01], 1.0)
    assert sampler.advance(sampler.unseated(), 0).max() + 1 == 200
    assert sampler.advance(sampler.unseated(), 0, max_tables=30).max() + 1 == 30


def test_small_tables_grow_as_smaller_ones_are_disbanded():
    sampler, truth = planted_sampler(300, 40, 5)
    alone = np.arange(300)
    [labels] = sampler.disband(alone, [40])
    assert adjusted_rand_score(truth, sampler.settle(labels, 40)) > 0.98
    with pytest.raises(ValueError, match="no table is left: the largest seats 1 riders"):
        sampler.disband_at_once(alone, 40)


def test_a_table_is_held_at_the_minimum_except_on_a_sample():
    sampler, truth = planted_sampler(90, 40, 3)
    padded = np.where(truth == 0, 0, 1)
    padded[np.flatnonzero(truth == 1)[:5]] = 0
    assert np.bincount(sampler.settle(padded, 35)).tolist() == [35, 55]
    assert np.bincount(replace(sampler, is_sample=True).settle(padded, 35)).tolist() == [90]
