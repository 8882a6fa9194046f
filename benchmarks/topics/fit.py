"""How fast, and how well, TensorLDA fits."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import Figure, measure
from benchmarks.topics.peers import N_TOPICS, SWEEPS, Reached, fit_gensim, fit_scikit_learn, fit_tomotopy
from cityrhythm.models import TensorLDA, Trips
from cityrhythm.models.lda import own_counts_perplexity

SCORED_RIDERS = 6_000
QUICK_CORE = (64, 64, 6)
N_RACES = 5


class Race(NamedTuple):
    online_seconds: float
    batch_seconds: float
    reached: float
    goal: float

    @property
    def speedup(self) -> float:
        return self.batch_seconds / self.online_seconds if self.reached >= self.goal else 0


class Split(NamedTuple):
    """A fifth of all trips is held out, and those of the first riders are scored."""

    training: Trips
    heldout: Trips
    name: str

    @classmethod
    def of(cls, trips: Trips, name: str) -> Split:
        training, heldout = trips.split(0.2, 0)
        size = f"{name}: {trips.n_riders:,} riders, {trips.n_trips:,} trips"
        return cls(training, heldout.take(np.arange(min(SCORED_RIDERS, trips.n_riders))), size)


def against_lda(split: Split, tomotopy_at_400: Callable[[], Reached], peer_passes: int) -> Iterator[Figure]:
    training, heldout, name = split
    _fit(training.take(np.arange(50)), (2, 2, 2), 1)  # Compiles.
    # A Gibbs sampler ends with every rider's mixture, so our time includes inferring them all.
    quick = measure(lambda: _with_mixtures(_fit(training, QUICK_CORE, 1), training))
    perplexity, peer = quick.value.perplexity(heldout, training), fit_tomotopy(training, heldout)
    yield Figure(
        f"To tomotopy's perplexity: one pass at {_size(QUICK_CORE)}",
        name,
        quick.seconds,
        f"tomotopy, {N_TOPICS} topics, {SWEEPS} sweeps",
        peer.seconds,
        f"perplexity {perplexity:,.0f} against {peer.perplexity:,.0f}",
        target="5× sooner",
        met=perplexity <= peer.perplexity and 5 * quick.seconds <= peer.seconds,
    )
    for library, fit_peer in (("gensim", fit_gensim), ("scikit-learn online", fit_scikit_learn)):
        other = fit_peer(training, heldout, peer_passes)
        settings = f"{library}, {N_TOPICS} topics, {peer_passes} {'pass' if peer_passes == 1 else 'passes'}"
        reached = f"perplexity {perplexity:,.0f} against {other.perplexity:,.0f}"
        yield Figure("The same fit", name, quick.seconds, settings, other.seconds, reached)

    shape = (len(training.stations), len(training.stations), 12)
    best = measure(lambda: _fit(training, shape, 8))
    ours, theirs = (
        best.value.perplexity(heldout, training),
        min(peer, tomotopy_at_400(), key=lambda fit: fit.perplexity),
    )
    own_counts = own_counts_perplexity(heldout, training.take(np.arange(heldout.n_riders)), training)
    yield Figure(
        f"Best perplexity: {_size(shape)}",
        name,
        best.seconds,
        f"tomotopy, the better of {N_TOPICS} and 400 topics",
        theirs.seconds,
        f"{ours:,.0f} against {theirs.perplexity:,.0f}; riders' own counts, with no topics, {own_counts:,.0f}",
        target="20% lower",
        met=ours <= 0.8 * theirs.perplexity,
    )


def online_against_batch(split: Split) -> Figure:
    """Each ends in a local optimum, so the middle one of several seeds counts. One that falls short ranks last."""
    races = sorted((_race(split.training, seed) for seed in range(N_RACES)), key=lambda race: race.speedup)
    middle = races[N_RACES // 2]
    return Figure(
        f"Online, to batch's final likelihood, at {_size(TensorLDA().n_topics)}: the median of {N_RACES} seeds",
        split.name,
        middle.online_seconds,
        "batch, from the same start",
        middle.batch_seconds,
        f"{middle.reached:.4f} against {middle.goal:.4f} a trip; reached with "
        f"{sum(race.reached >= race.goal for race in races)} seeds",
        target="5× sooner",
        met=middle.speedup >= 5,
    )


def _race(training: Trips, seed: int) -> Race:
    """The clock stops while the likelihood is measured."""
    batch = measure(lambda: TensorLDA(learning_method="batch", random_state=seed).fit(training))
    goal, online = batch.value.score(training), TensorLDA(tol=0, random_state=seed)
    seconds, reached, resumed = 0.0, -np.inf, time.perf_counter()
    rules = online.prepare(training)
    for _ in online.learner_.passes(training, rules):
        seconds += time.perf_counter() - resumed
        reached, resumed = online.score(training), time.perf_counter()
        if reached >= goal or seconds > batch.seconds:
            break
    return Race(seconds, batch.seconds, reached, goal)


def _fit(trips: Trips, shape: tuple[int, int, int], passes: int) -> TensorLDA:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return TensorLDA(shape, max_iter=passes, random_state=0).fit(trips)


def _with_mixtures(model: TensorLDA, trips: Trips) -> TensorLDA:
    model.transform(trips)
    return model


def _size(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape))
