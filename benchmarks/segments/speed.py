"""The sampler at the papers' size."""

import timeit
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from benchmarks.harness import Figure, measure
from benchmarks.segments.dense import dense_sweep
from benchmarks.segments.inputs import Case, simulated
from cityrhythm.models import TensorDPMM, Trips
from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.models.dpmm.state import Priors, Riders, Rules
from cityrhythm.models.dpmm.words import Vocabulary, mode_counts
from cityrhythm.models.simulator import simulate_city

INPUT = "50,000 simulated riders × 134 trips"
TABLES = 200
MIN_SIZES = (0.025, 0.03, 0.04, 0.05, 0.065, 0.08, 0.1)


def run() -> Iterator[Figure]:
    case = simulated(simulate_city(50_000, 98, n_segments=23))
    yield _against_tweetopic(case.trips)
    yield _against_dense(case)
    yield _seven_sizes(case)


def _against_tweetopic(trips: Trips) -> Figure:
    """tweetopic has one mode, so both get the origins alone, and both start from random labels."""
    origins, rng = mode_counts(trips)[0], np.random.default_rng(0)
    sampler = Sampler(Riders.of([origins]), Priors.of([origins.shape[1]], [0.01]), 0.01, seed=0)
    labels = rng.integers(TABLES, size=trips.n_riders)
    ours = _quickest(lambda: sampler.sweep(labels, Rules(pseudo_riders=0.01), rng, TABLES))
    counts = sparse.csr_matrix(origins)
    _tweetopic_seconds(counts[:100], 1)  # Compiles.
    theirs = _tweetopic_seconds(counts, 1) - _tweetopic_seconds(counts, 0)
    case = f"A sweep at {TABLES} tables, on 98 origins"
    return Figure(case, INPUT, ours, "tweetopic's DMM", theirs, target="50×", met=theirs >= 50 * ours)


def _tweetopic_seconds(counts: sparse.csr_matrix, n_sweeps: int) -> float:
    from tweetopic import DMM

    model = DMM(TABLES, n_iterations=n_sweeps, alpha=0.01, beta=0.01, random_state=0)
    return measure(lambda: model.fit(counts)).seconds


def _against_dense(case: Case) -> Figure:
    vocabulary, rng = Vocabulary.of(case.trips, **case.graphs), np.random.default_rng(0)
    sampler = Sampler(vocabulary.encode(case.trips), Priors.of(vocabulary.n_words, (0.01, 0.01, 0.042)), 0.01, seed=0)
    labels = sampler.unseated()
    for number in range(3):
        labels = sampler.advance(labels, number)
    ours = _quickest(lambda: sampler.sweep(labels, Rules(sampler.alpha, max_tables=len(labels)), rng))
    dense_sweep(sampler, labels[:10], rng)  # Compiles.
    dense = measure(lambda: dense_sweep(sampler, labels, rng)).seconds
    name = f"A sweep at {labels.max() + 1:,} tables, on {vocabulary.n_words[0]} communities and hours"
    return Figure(name, INPUT, ours, "a plain dense numba sweep", dense, target="5×", met=dense >= 5 * ours)


def _seven_sizes(case: Case) -> Figure:
    model = TensorDPMM(random_state=0)
    one, seven = (
        measure(lambda sizes=sizes: model.path(case.trips, sizes, **case.graphs)).seconds
        for sizes in (MIN_SIZES[3:4], MIN_SIZES)
    )
    cost = f"{seven / one:.2f} times the cost"
    return Figure("Seven values of r", INPUT, seven, "one value", one, cost, target="1.5", met=seven <= 1.5 * one)


def _quickest(action: Callable[[], object]) -> float:
    return min(timeit.repeat(action, number=1, repeat=3))
