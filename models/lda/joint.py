"""The E-step with each trip's (j, k, l) kept joint:

    φ[w, c] ∝ B^O[j, o] · B^D[k, d] · B^T[l, t] · exp ψ(α[c] + n[c]),    n[c] = Σ_w trips[w] · φ[w, c]

A word is offered only the cells that its own stations and hour make plausible, and a cell is dropped once its share
is negligible. So the cost follows the number of words, not the size of the core.
"""

import math
from typing import NamedTuple

import numpy as np

from cityrhythm.models.compiled import kernel
from cityrhythm.models.lda.special import digamma
from cityrhythm.models.lda.state import Responsibilities, Topics, Words


class Effort(NamedTuple):
    """How closely the E-step looks."""

    # A cell is offered if its odds against the word's likeliest cell reach this,
    min_odds: float = 3e-3
    # and the product of its three topics' ranks is at most this.
    max_rank_product: int = 48
    # A cell is dropped from a word under this share.
    min_share: float = 1e-3
    # exp ψ is so steep that it would settle each word on its first guess. So the first rounds weigh a cell by α plus
    # the rider's *other* trips in it, which ends at a higher bound.
    soft_rounds: int = 4
    max_rounds: int = 30
    # Stop when under this share of the rider's trips moved between cells.
    tolerance: float = 2e-3


class Shortlist(NamedTuple):
    """For each word of one mode, its topics from the likeliest down, and their odds against the first."""

    topic: np.ndarray
    odds: np.ndarray


class _Offers(NamedTuple):
    """One rider's words with the cells still open to them: word `w` has the entries `ends[w - 1]:ends[w]`."""

    ends: np.ndarray
    cell: np.ndarray
    likelihood: np.ndarray
    share: np.ndarray


class _Cells(NamedTuple):
    """Scratch space the size of the core. `trips` is all zero between riders."""

    trips: np.ndarray
    before: np.ndarray
    weight: np.ndarray
    used: np.ndarray


def shortlists(topics: Topics) -> tuple[Shortlist, Shortlist, Shortlist]:
    core = topics.alpha.reshape(topics.shape)
    lists = []
    for table, others in zip(topics.modes, ((1, 2), (0, 2), (0, 1)), strict=True):
        joint = table * core.sum(axis=others)
        order = np.argsort(-joint, axis=1, kind="stable")
        ranked = np.take_along_axis(joint, order, axis=1)
        lists.append(Shortlist(order, ranked / ranked[:, :1]))
    return lists[0], lists[1], lists[2]


def infer_afresh(words: Words, topics: Topics, effort: Effort) -> Responsibilities:
    """Start every rider from the prior."""
    nothing = Responsibilities(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0))
    return Responsibilities(*_infer(words, topics, shortlists(topics), nothing, effort))


def infer_from(words: Words, topics: Topics, start: Responsibilities, effort: Effort) -> Responsibilities:
    """Continue from earlier responsibilities. Every round raises the bound."""
    effort = effort._replace(soft_rounds=0, min_share=1e-10)
    return Responsibilities(*_infer(words, topics, shortlists(topics), start, effort))


@kernel
def _infer(
    words: Words,
    topics: Topics,
    lists: tuple[Shortlist, Shortlist, Shortlist],
    start: Responsibilities,
    effort: Effort,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_words, n_cells = len(words.repeats), len(topics.alpha)
    cells = _Cells(np.zeros(n_cells), np.zeros(n_cells), np.zeros(n_cells), np.zeros(n_cells + 1, np.int32))
    ends, capacity = np.zeros(n_words, np.int64), 1 << 14
    offers = _Offers(ends, np.empty(capacity, np.int32), np.empty(capacity), np.empty(capacity))
    offsets, cell, share = np.zeros(n_words + 1, np.int64), np.empty(2 * n_words, np.int32), np.empty(2 * n_words)
    for rider in range(len(words.offsets) - 1):
        first, last = words.offsets[rider], words.offsets[rider + 1]
        if first == last:
            continue
        while not (
            _recall(words, first, last, topics, start, offers)
            if len(start.offsets)
            else _offer(words, first, last, topics, lists, effort, offers)
        ):
            capacity *= 2
            offers = _Offers(ends, np.empty(capacity, np.int32), np.empty(capacity), np.empty(capacity))
        _settle(words.repeats[first:last], topics.alpha, effort, offers, cells)
        done, size = offsets[first], ends[last - first - 1]
        if done + size > len(cell):
            cell = np.concatenate((cell, np.empty(done // 2 + size, np.int32)))
            share = np.concatenate((share, np.empty(done // 2 + size)))
        for entry in range(size):
            cell[done + entry], share[done + entry] = offers.cell[entry], offers.share[entry]
        for word in range(first, last):
            offsets[word + 1] = done + ends[word - first]
    return offsets, cell[: offsets[-1]], share[: offsets[-1]]


@kernel
def _offer(
    words: Words,
    first: int,
    last: int,
    topics: Topics,
    lists: tuple[Shortlist, Shortlist, Shortlist],
    effort: Effort,
    offers: _Offers,
) -> bool:
    """Open the plausible cells of each word, with shares from the prior. False if `offers` is too small."""
    origins, destinations, times = lists
    n_destination, n_time = topics.destination.shape[1], topics.time.shape[1]
    size = 0
    for word in range(first, last):
        o, d, t = words.origin[word], words.destination[word], words.time[word]
        begin, total = size, 0.0
        for a in range(min(topics.origin.shape[1], effort.max_rank_product)):
            if origins.odds[o, a] < effort.min_odds:
                break
            for b in range(n_destination):
                odds, rank = origins.odds[o, a] * destinations.odds[d, b], (a + 1) * (b + 1)
                if odds < effort.min_odds or rank > effort.max_rank_product:
                    break
                if size + n_time > len(offers.cell):
                    return False
                j, k = origins.topic[o, a], destinations.topic[d, b]
                route = topics.origin[o, j] * topics.destination[d, k]
                for c in range(n_time):
                    if odds * times.odds[t, c] < effort.min_odds or rank * (c + 1) > effort.max_rank_product:
                        break
                    cell = (j * n_destination + k) * n_time + times.topic[t, c]
                    likelihood = route * topics.time[t, times.topic[t, c]]
                    offers.cell[size], offers.likelihood[size] = cell, likelihood
                    offers.share[size] = likelihood * topics.alpha[cell]
                    total += offers.share[size]
                    size += 1
        for entry in range(begin, size):
            offers.share[entry] /= total
        offers.ends[word - first] = size
    return True


@kernel
def _recall(words: Words, first: int, last: int, topics: Topics, start: Responsibilities, offers: _Offers) -> bool:
    """Reopen the cells of earlier responsibilities under the present topics. False if `offers` is too small."""
    begin = start.offsets[first]
    if start.offsets[last] - begin > len(offers.cell):
        return False
    for word in range(first, last):
        for entry in range(start.offsets[word], start.offsets[word + 1]):
            offers.cell[entry - begin], offers.share[entry - begin] = start.cell[entry], start.share[entry]
            pair, period = divmod(start.cell[entry], topics.time.shape[1])
            j, k = divmod(pair, topics.destination.shape[1])
            route = topics.origin[words.origin[word], j] * topics.destination[words.destination[word], k]
            offers.likelihood[entry - begin] = route * topics.time[words.time[word], period]
        offers.ends[word - first] = start.offsets[word + 1] - begin
    return True


@kernel
def _settle(repeats: np.ndarray, alpha: np.ndarray, effort: Effort, offers: _Offers, cells: _Cells) -> None:
    """Alternate between the rider's trips per cell and the words' shares."""
    ends, cell, likelihood, share = offers
    trips, before, weight, used = cells
    n_used, n_trips, begin = 0, 0.0, 0
    for word in range(len(repeats)):
        for entry in range(begin, ends[word]):
            used[n_used] = cell[entry]
            n_used += trips[cell[entry]] == 0.0
            trips[cell[entry]] += repeats[word] * share[entry] + 1e-300
        begin = ends[word]
        n_trips += repeats[word]

    for turn in range(effort.max_rounds):
        moved, kept = 0.0, 0
        for position in range(n_used):
            c = used[position]
            if trips[c] > 0.0:
                moved += abs(trips[c] - before[c])
                weight[c] = alpha[c] + trips[c]
                if turn >= effort.soft_rounds:
                    weight[c] = math.exp(max(digamma(weight[c]), -400.0))
                before[c], trips[c], used[kept] = trips[c], 0.0, c
                kept += 1
        n_used = kept
        if turn > effort.soft_rounds and moved < effort.tolerance * n_trips:
            return

        begin = size = 0
        own = 1.0 if turn < effort.soft_rounds else 0.0
        for word in range(len(repeats)):
            total = 0.0
            for entry in range(begin, ends[word]):
                share[entry] = likelihood[entry] * (weight[cell[entry]] - own * share[entry])
                total += share[entry]
            least, opened, total = effort.min_share * total, size, 0.0
            for entry in range(begin, ends[word]):  # Without a branch, which could not be predicted.
                value = share[entry]
                cell[size], likelihood[size], share[size] = cell[entry], likelihood[entry], value
                size += value > least
                total += value * (value > least)
            for entry in range(opened, size):
                share[entry] /= total
                trips[cell[entry]] += repeats[word] * share[entry]
            begin, ends[word] = ends[word], size
    for position in range(n_used):
        trips[used[position]] = 0.0
