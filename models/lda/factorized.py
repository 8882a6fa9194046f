"""The paper's E-step (Eqs. 12 and 13), with a trip's topics independent: φ[j, k, l] = φ^O[j] · φ^D[k] · φ^T[l]."""

import math

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.lda.joint import Effort
from cityrhythm.models.lda.special import digamma
from cityrhythm.models.lda.state import Responsibilities, Topics, Words

_NEGLIGIBLE = 1e-10


def factorize(words: Words, topics: Topics, start: Responsibilities, effort: Effort) -> Responsibilities:
    """Block coordinate ascent from the marginals of `start`."""
    return Responsibilities(*_factorize(words, topics, start, effort))


@kernel
def _factorize(
    words: Words, topics: Topics, start: Responsibilities, effort: Effort
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sizes = (topics.origin.shape[1], topics.destination.shape[1], topics.time.shape[1])
    tables, codes = (topics.origin, topics.destination, topics.time), (words.origin, words.destination, words.time)
    strides = (sizes[1] * sizes[2], sizes[2], 1)
    n_cells = len(topics.alpha)
    trips, before = np.zeros(n_cells), np.zeros(n_cells)
    prior_logs, logs = np.empty(n_cells), np.empty(n_cells)
    for c in range(n_cells):
        prior_logs[c] = digamma(topics.alpha[c])
    offsets, cell, share = np.zeros(len(words.repeats) + 1, np.int64), np.empty(0, np.int32), np.empty(0)
    spread_cell, spread_share = np.empty(n_cells, np.int32), np.empty(n_cells)

    for rider in range(len(words.offsets) - 1):
        first, last = words.offsets[rider], words.offsets[rider + 1]
        marginals = _marginals(start, first, last, sizes, strides)
        for turn in range(effort.max_rounds):
            for word in range(first, last):
                for entry in range(_spread(marginals[word - first], sizes, spread_cell, spread_share)):
                    trips[spread_cell[entry]] += words.repeats[word] * spread_share[entry]
            moved = total = 0.0
            for c in range(n_cells):
                moved, total = moved + abs(trips[c] - before[c]), total + trips[c]
                logs[c] = digamma(topics.alpha[c] + trips[c]) if trips[c] > 0.0 else prior_logs[c]
                before[c], trips[c] = trips[c], 0.0
            if turn and moved <= effort.tolerance * total:
                break
            for word in range(first, last):
                for mode in range(3):
                    _update_mode(marginals[word - first], mode, tables[mode][codes[mode][word]], logs, sizes, strides)
        for word in range(first, last):
            done, size = offsets[word], _spread(marginals[word - first], sizes, spread_cell, spread_share)
            if done + size > len(cell):
                cell = np.concatenate((cell, np.empty(done + size, np.int32)))
                share = np.concatenate((share, np.empty(done + size)))
            for entry in range(size):
                cell[done + entry], share[done + entry] = spread_cell[entry], spread_share[entry]
            offsets[word + 1] = done + size
    return offsets, cell[: offsets[-1]], share[: offsets[-1]]


@kernel
def _marginals(
    joint: Responsibilities, first: int, last: int, sizes: tuple[int, int, int], strides: tuple[int, int, int]
) -> np.ndarray:
    """Words × modes × topics."""
    marginals = np.zeros((last - first, 3, max(sizes)))
    for word in range(first, last):
        for entry in range(joint.offsets[word], joint.offsets[word + 1]):
            for mode in range(3):
                marginals[word - first, mode, joint.cell[entry] // strides[mode] % sizes[mode]] += joint.share[entry]
    return marginals


@kernel
def _spread(marginals: np.ndarray, sizes: tuple[int, int, int], cell: np.ndarray, share: np.ndarray) -> int:
    """Write the cells of the three marginals' outer product, and return how many there are."""
    size = 0
    for j in range(sizes[0]):
        for k in range(sizes[1] if marginals[0, j] > 0.0 else 0):
            for period in range(sizes[2] if marginals[1, k] > 0.0 else 0):
                if marginals[2, period] > 0.0:
                    cell[size] = (j * sizes[1] + k) * sizes[2] + period
                    share[size] = marginals[0, j] * marginals[1, k] * marginals[2, period]
                    size += 1
    return size


@kernel
def _update_mode(
    marginals: np.ndarray,
    mode: int,
    likelihood: np.ndarray,
    logs: np.ndarray,
    sizes: tuple[int, int, int],
    strides: tuple[int, int, int],
) -> None:
    """φ^O[j] ∝ B^O[j, o] · exp Σ_kl φ^D[k] φ^T[l] ψ(α + n)[j, k, l], and likewise for the other modes."""
    second, third, own = (mode + 1) % 3, (mode + 2) % 3, marginals[mode]
    for topic in range(sizes[mode]):
        own[topic] = 0.0
    for b in range(sizes[second]):
        for c in range(sizes[third] if marginals[second, b] > 0.0 else 0):
            weight, base = marginals[second, b] * marginals[third, c], b * strides[second] + c * strides[third]
            for topic in range(sizes[mode] if weight > 0.0 else 0):
                own[topic] += weight * logs[base + topic * strides[mode]]
    highest, total, kept = -math.inf, 0.0, 0.0
    for topic in range(sizes[mode]):
        highest = max(highest, own[topic])
    for topic in range(sizes[mode]):
        own[topic] = likelihood[topic] * math.exp(own[topic] - highest)
        total += own[topic]
    for topic in range(sizes[mode]):
        own[topic] *= own[topic] > _NEGLIGIBLE * total
        kept += own[topic]
    for topic in range(sizes[mode]):
        own[topic] /= kept
