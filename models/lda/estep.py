"""The one E-step of batch learning, online learning and scoring."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from cityrhythm.models.compiled import kernel
from cityrhythm.models.lda.factorized import factorize
from cityrhythm.models.lda.joint import Effort, infer_afresh, infer_from
from cityrhythm.models.lda.special import digamma
from cityrhythm.models.lda.state import Responsibilities, Statistics, Topics, Words

type Inference = Literal["joint", "factorized"]
EFFORT = Effort()


class Expectation(NamedTuple):
    """`bounds` is each rider's lower bound on the log-likelihood, and `cell_trips` their expected trips by cell."""

    statistics: Statistics
    bounds: np.ndarray
    cell_trips: sparse.csr_array
    responsibilities: Responsibilities


def expect(
    words: Words, topics: Topics, inference: Inference = "joint", earlier: Responsibilities | None = None
) -> Expectation:
    """Infer every rider's topics.

    A fresh start lets a rider leave a poor optimum, but may also land in one. Given `earlier` responsibilities, each
    rider keeps the better of a fresh start and a continuation, so that no rider's bound falls.
    """
    fresh = _afresh(words, topics, inference)
    expectation = summarise(words, topics, fresh)
    if earlier is None:
        return expectation
    continued = (infer_from if inference == "joint" else factorize)(words, topics, earlier, EFFORT)
    fresh_wins = expectation.bounds > summarise(words, topics, continued).bounds
    return summarise(words, topics, _choose(np.repeat(fresh_wins, np.diff(words.offsets)), fresh, continued))


def expect_tempered(words: Words, topics: Topics, inference: Inference, power: float) -> Statistics:
    """Infer from topics flattened to a power below 1, so that early riders do not fix a word in the wrong topic.

    The bound is still that of the true topics.
    """
    origin, destination, time = (table**power for table in topics.modes)
    flattened = Topics(origin, destination, time, topics.alpha)
    return summarise(words, topics, _afresh(words, flattened, inference)).statistics


def _afresh(words: Words, topics: Topics, inference: Inference) -> Responsibilities:
    if inference == "joint":
        return infer_afresh(words, topics, EFFORT)
    pooled = infer_afresh(words, topics, EFFORT._replace(max_rounds=EFFORT.soft_rounds))
    return factorize(words, topics, pooled, EFFORT)


def summarise(words: Words, topics: Topics, responsibilities: Responsibilities) -> Expectation:
    """With γ = α + n at its optimum (Eq. 13), a rider's bound is

    Σ_w trips[w] Σ_c φ (log likelihood − log φ) + Σ_c [log Γ(α + n) − log Γ(α)] + log Γ(Σα) − log Γ(Σα + Σn).
    """
    n_riders, n_cells = len(words.offsets) - 1, len(topics.alpha)
    lengths = np.diff(np.concatenate([[0], np.cumsum(words.repeats, dtype=np.int64)])[words.offsets])
    origin, destination, time = (np.zeros_like(table) for table in topics.modes)
    statistics = Statistics(origin, destination, time, np.zeros(n_cells), np.bincount(lengths).astype(float))
    bounds, offsets, cell, trips = _summarise(words, topics, responsibilities, statistics)
    cell_trips = sparse.csr_array((trips, cell, offsets), shape=(n_riders, n_cells))
    return Expectation(statistics._replace(bound=float(bounds.sum())), bounds, cell_trips, responsibilities)


def _choose(takes_first: np.ndarray, first: Responsibilities, second: Responsibilities) -> Responsibilities:
    sizes = np.where(takes_first, np.diff(first.offsets), np.diff(second.offsets))
    chosen = Responsibilities(np.append(0, np.cumsum(sizes)), np.empty(sizes.sum(), np.int32), np.empty(sizes.sum()))
    for source, words in ((first, takes_first), (second, ~takes_first)):
        taken, placed = np.repeat(words, np.diff(source.offsets)), np.repeat(words, sizes)
        chosen.cell[placed], chosen.share[placed] = source.cell[taken], source.share[taken]
    return chosen


@kernel
def _summarise(
    words: Words, topics: Topics, shares: Responsibilities, sums: Statistics
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    n_riders, n_destination, n_time = len(words.offsets) - 1, topics.destination.shape[1], topics.time.shape[1]
    bounds, offsets = np.zeros(n_riders), np.zeros(n_riders + 1, np.int64)
    used, used_trips = np.empty(len(shares.cell), np.int32), np.empty(len(shares.cell))
    trips, concentration = np.zeros(len(topics.alpha)), topics.alpha.sum()
    size = 0
    for rider in range(n_riders):
        bound = n_trips = 0.0
        for word in range(words.offsets[rider], words.offsets[rider + 1]):
            o, d, t = words.origin[word], words.destination[word], words.time[word]
            for entry in range(shares.offsets[word], shares.offsets[word + 1]):
                cell, amount = shares.cell[entry], words.repeats[word] * shares.share[entry]
                pair, period = divmod(cell, n_time)
                j, k = divmod(pair, n_destination)
                likelihood = topics.origin[o, j] * topics.destination[d, k] * topics.time[t, period]
                bound += amount * math.log(likelihood / shares.share[entry])
                sums.origin[o, j] += amount
                sums.destination[d, k] += amount
                sums.time[t, period] += amount
                if trips[cell] == 0.0:
                    used[size] = cell
                    size += 1
                trips[cell] += amount
            n_trips += words.repeats[word]
        for position in range(offsets[rider], size):
            cell = used[position]
            alpha = topics.alpha[cell]
            bound += math.lgamma(alpha + trips[cell]) - math.lgamma(alpha)
            sums.uses[cell] += alpha * (digamma(alpha + trips[cell]) - digamma(alpha))
            used_trips[position], trips[cell] = trips[cell], 0.0
        bounds[rider] = bound + math.lgamma(concentration) - math.lgamma(concentration + n_trips)
        offsets[rider + 1] = size
    return bounds, offsets, used[:size].copy(), used_trips[:size].copy()
