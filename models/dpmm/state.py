"""The arrays that the sampler's kernels work on.

The paper's metaphor is kept: riders sit at tables, and the tables that are left in the end are the segments.
A mode is one of a trip's parts (origin, destination, time). The modes' words are numbered in one run.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

_TABULATED_COUNTS = 2**15


class Riders(NamedTuple):
    """Rider `i` used `word[j]` `uses[j]` times, for `j` in `offsets[i]:offsets[i + 1]`."""

    offsets: np.ndarray
    word: np.ndarray
    uses: np.ndarray
    totals: np.ndarray  # riders × modes. They differ between modes only where unknown words were left out.

    @classmethod
    def of(cls, modes: Sequence[sparse.csr_array]) -> Riders:
        """From one riders × words matrix of counts for each mode."""
        joined = sparse.hstack(modes, format="csr")
        totals = np.column_stack([mode.sum(axis=1) for mode in modes]).astype(np.int64)
        return cls(
            joined.indptr.astype(np.int64), joined.indices.astype(np.int32), joined.data.astype(np.int32), totals
        )

    @property
    def n_riders(self) -> int:
        return len(self.totals)

    def matrix(self, n_words: int) -> sparse.csr_array:
        return sparse.csr_array((self.uses, self.word, self.offsets), shape=(self.n_riders, n_words))

    def longest_first(self, rng: np.random.Generator | None = None) -> np.ndarray:
        """An order of visit in which neighbours mostly have as many trips, and so share Eq. 9's denominators."""
        order = np.arange(self.n_riders) if rng is None else rng.permutation(self.n_riders)
        return order[np.argsort(-self.totals[order].sum(axis=1), kind="stable")]


class Priors(NamedTuple):
    """Symmetric Dirichlet priors. With M modes, row m holds mode m's β, and row M + m its V·β."""

    mode: np.ndarray  # of each word
    pseudo: np.ndarray
    log_gamma: np.ndarray  # [row, n] = ln Γ(n + pseudo[row])

    @classmethod
    def of(cls, n_words: Sequence[int], betas: Sequence[float]) -> Priors:
        pseudo = np.concatenate([betas, np.multiply(n_words, betas)]).astype(np.float64)
        mode = np.repeat(np.arange(len(n_words), dtype=np.int32), n_words)
        return cls(mode, pseudo, gammaln(pseudo[:, None] + np.arange(_TABULATED_COUNTS)))

    def at_least(self, beta: float) -> Priors:
        n_words = np.bincount(self.mode).tolist()
        return Priors.of(n_words, np.maximum(self.pseudo[: len(n_words)], beta).tolist())


class Tables(NamedTuple):
    """What has been seated. A slot with no rider is free, and every slot from `reach[0]` on is."""

    counts: np.ndarray  # words × slots, so that one word's counts at all tables lie together
    totals: np.ndarray  # slots × modes
    sizes: np.ndarray
    reach: np.ndarray

    @classmethod
    def empty(cls, n_words: int, n_modes: int, n_slots: int) -> Tables:
        counts, totals = np.zeros((n_words, n_slots), np.int32), np.zeros((n_slots, n_modes), np.int64)
        return cls(counts, totals, np.zeros(n_slots, np.int64), np.zeros(1, np.int64))


class Rules(NamedTuple):
    """How a sweep seats riders. The defaults open no table."""

    alpha: float = 0.0  # the weight of a new table (Eq. 12)
    pseudo_riders: float = 0.0  # α/K of the finite model (Eq. 8); 0 gives Eq. 2
    max_tables: int = 0
    min_size: int = 0  # nobody leaves a table that has only this many riders
    greedy: bool = False  # take the likeliest table instead of drawing one


class Scratch(NamedTuple):
    """Working space, one entry a slot."""

    base: np.ndarray  # the terms of Eq. 10 that depend on the rider only through `base_totals`
    base_totals: np.ndarray
    bound: np.ndarray
    table: np.ndarray  # the shortlist
    score: np.ndarray

    @classmethod
    def fitting(cls, tables: Tables) -> Scratch:
        n_slots, n_modes = tables.totals.shape
        unset = np.full(n_modes, -1, np.int64)
        bound, table = np.empty(n_slots, np.float32), np.empty(n_slots, np.int64)
        return cls(np.empty(n_slots), unset, bound, table, np.empty(n_slots))
