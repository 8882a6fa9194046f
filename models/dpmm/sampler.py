"""The collapsed Gibbs sampler. Its whole state is each rider's table, so it can stop and resume at any sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cityrhythm.models.dpmm.split_merge import split_or_merge
from cityrhythm.models.dpmm.state import Priors, Riders, Rules, Scratch, Tables
from cityrhythm.models.dpmm.sweeps import seat_all, sweep, unseat_table

_MAX_COUNTS = 2**25  # words × tables. No table opens beyond it, which bounds memory on very large networks.
_PROPOSAL_BETA = 0.5  # Under a sparse prior, whichever half of a split first knows more words would take every rider.
_KEPT_PER_STAGE = 0.7
_SETTLING_SWEEPS = 6
_SETTLED_SHARE = 0.002
_STARTING_SWEEPS = 5
_STARTING_SURPLUS = 8
_CHAIN, _DISBAND, _REFINE = range(3)


@dataclass(frozen=True)
class Sampler:
    """Methods take and return labels numbered from 0 without gaps, where −1 is a rider with no seat yet."""

    riders: Riders
    priors: Priors
    alpha: float
    seed: int
    is_sample: bool = False

    @cached_property
    def _order(self) -> np.ndarray:
        return self.riders.longest_first(np.random.default_rng(self.seed))

    @cached_property
    def _proposal_priors(self) -> Priors:
        return self.priors.at_least(_PROPOSAL_BETA)

    def _rng(self, phase: int, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, phase, number])

    def tables(self, labels: np.ndarray, n_tables: int = 0) -> Tables:
        """The counts under these labels, with slots to spare, and at least `n_tables` in play."""
        n_tables = max(n_tables, labels.max() + 1)
        # An odd number of cache lines a row keeps the rows from competing for the same place in the cache.
        n_slots = 16 * ((n_tables + n_tables // 4) // 16 + 1 | 1)
        tables = Tables.empty(len(self.priors.mode), self.riders.totals.shape[1], n_slots)
        seat_all(self.riders, tables, labels)
        tables.reach[0] = n_tables
        return tables

    def sweep(self, labels: np.ndarray, rules: Rules, rng: np.random.Generator, n_tables: int = 0) -> np.ndarray:
        """Reseat every rider once."""
        labels, waiting = labels.copy(), self._order
        while len(waiting):
            tables = self.tables(labels, n_tables)
            done = sweep(self.riders, self.priors, tables, rules, Scratch.fitting(tables), labels, waiting, rng)
            waiting, n_tables = waiting[done:], tables.reach[0]
        return renumbered(labels)

    def split_merge(self, labels: np.ndarray, rules: Rules, rng: np.random.Generator) -> np.ndarray:
        """Propose splits and merges, for about the cost of a sweep."""
        labels, n_riders, n_words = labels.copy(), len(labels), len(self.priors.mode)
        # A proposal tries to split a table with the square of its share as probability, and then visits all its riders.
        affordable = min(0.3 / np.sum((np.bincount(labels) / n_riders) ** 3), len(self.riders.word) / n_words)
        anchors = rng.integers(n_riders, size=(max(3, int(affordable)), 2))
        tables, pair = self.tables(labels), Tables.empty(n_words, self.riders.totals.shape[1], 2)
        room = np.zeros((3, n_riders), np.int64)
        split_or_merge(self.riders, self.priors, self._proposal_priors, tables, pair, rules, labels, room, anchors, rng)
        return renumbered(labels)

    def unseated(self) -> np.ndarray:
        """The chain's start, from which the first sweep seats riders one by one."""
        return np.full(self.riders.n_riders, -1)

    def advance(self, labels: np.ndarray, number: int, max_tables: int | None = None) -> np.ndarray:
        """Sweep `number` of the Dirichlet process (Phase 2)."""
        rules = Rules(float(self.alpha), max_tables=max_tables or max(64, _MAX_COUNTS // len(self.priors.mode)))
        rng = self._rng(_CHAIN, number)
        return self.split_merge(self.sweep(labels, rules, rng), rules, rng)

    def fixed_number(self, n_tables: int, n_sweeps: int) -> tuple[np.ndarray, list[int]]:
        """Fit the finite model (Eq. 8). Returns the labels, and how many tables were in use after each sweep.

        From random labels it would stick with several kinds of rider at one table, so it starts from a short run of
        the process, disbanded down to the number.
        """
        labels, trace = self.unseated(), []
        for number in range(_STARTING_SWEEPS):
            labels = self.advance(labels, number, _STARTING_SURPLUS * n_tables)
        labels = next(self.disband(labels, [len(labels)], n_tables))
        for number in range(n_sweeps):
            rules = Rules(pseudo_riders=self.alpha / n_tables, greedy=number == n_sweeps - 1)
            labels = self.sweep(labels, rules, self._rng(_REFINE, number), n_tables)
            trace.append(labels.max() + 1)
        return labels, trace

    def disband(self, labels: np.ndarray, min_sizes: Sequence[int], n_tables: int = 1) -> Iterator[np.ndarray]:
        """For each of the rising sizes, disband the smallest table until none is smaller, or `n_tables` are left.

        The way down is in stages, with a sweep after each. Stages do not depend on `min_sizes`, so a size gives the
        same labels alone as in a list.
        """
        stage = 0
        for min_size in min_sizes:
            while True:
                rng = self._rng(_DISBAND, stage)
                fewer = self._disband_smallest(
                    labels, min_size, max(n_tables, int(_KEPT_PER_STAGE * (labels.max() + 1))), rng
                )
                if np.bincount(fewer).min() >= min_size or fewer.max() < n_tables:
                    break
                labels, stage = self.sweep(fewer, Rules(min_size=1), rng), stage + 1
            yield fewer

    def _disband_smallest(
        self, labels: np.ndarray, min_size: int, n_tables: int, rng: np.random.Generator
    ) -> np.ndarray:
        labels, tables = labels.copy(), self.tables(labels)
        scratch, sizes = Scratch.fitting(tables), tables.sizes[: tables.reach[0]]
        for _ in range(len(sizes) - n_tables):
            smallest = np.where(sizes > 0, sizes, len(labels) + 1).argmin()
            if sizes[smallest] >= min_size:
                break
            members = np.flatnonzero(labels == smallest)
            unseat_table(self.riders, tables, scratch, labels, members)
            sweep(self.riders, self.priors, tables, Rules(), scratch, labels, members, rng)
        return renumbered(labels)

    def disband_at_once(self, labels: np.ndarray, min_size: int) -> np.ndarray:
        """Phase 3 as printed: every table under the size goes together."""
        sizes = np.bincount(labels)
        if sizes.max() < min_size:
            raise ValueError(
                f'With disband="at_once" no table is left: the largest seats {sizes.max():,} riders, and the minimum '
                f'is {min_size:,}. Lower the minimum size, or use disband="smallest_first".'
            )
        kept = sizes >= min_size
        labels = np.where(kept, np.cumsum(kept) - 1, -1)[labels]
        tables, waiting = self.tables(labels), np.flatnonzero(labels < 0)
        sweep(
            self.riders, self.priors, tables, Rules(), Scratch.fitting(tables), labels, waiting, self._rng(_DISBAND, 0)
        )
        return labels

    def settle(self, labels: np.ndarray, min_size: int) -> np.ndarray:
        """Move riders to their likeliest tables, opening none and keeping the minimum size.

        Nobody may leave a table of that size. On a sample, such a table would fall short once the others are freely
        assigned, so there riders may leave, and a table that they leave too small is disbanded.
        """
        rules = Rules(min_size=1 if self.is_sample else min_size, greedy=True)
        for number in range(_SETTLING_SWEEPS):
            rng = self._rng(_REFINE, number)
            before, labels = labels, self.sweep(labels, rules, rng)
            if np.bincount(labels).min() < min_size:
                labels = self._disband_smallest(labels, min_size, 1, rng)
            if np.mean(before != labels) < _SETTLED_SHARE:
                break
        return labels


def renumbered(labels: np.ndarray) -> np.ndarray:
    """Close the gaps that emptied tables leave."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
