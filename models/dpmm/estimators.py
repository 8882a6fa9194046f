"""TensorDPMM and TensorDMM."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from cityrhythm.models.dpmm.mixture import Batch, Mixture, batches
from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.models.dpmm.sizes import as_count, in_sample, large_enough, represented
from cityrhythm.models.dpmm.state import Priors
from cityrhythm.models.dpmm.words import Vocabulary
from cityrhythm.models.trips import Trips


class _Problem(NamedTuple):
    sample: Batch
    n_represented: int
    vocabulary: Vocabulary
    sampler: Sampler


class _Segmenter(ClusterMixin, BaseEstimator):
    alpha: float
    beta_place: float
    beta_time: float
    max_iter: int
    min_trips: int
    max_riders: int
    random_state: int | np.random.Generator | None
    mixture_: Mixture

    @property
    def n_segments_(self) -> int:
        return self.mixture_.n_segments

    def assign(self, trips: Trips) -> pd.DataFrame:
        """`segment`, `probability` and `fits_poorly`, indexed by rider. Unknown stations and hours are passed over."""
        check_is_fitted(self)
        return self.mixture_.assign(_checked(trips))

    def predict(self, trips: Trips) -> np.ndarray:
        """Each rider's segment, in the order of `trips.riders`."""
        return self.assign(trips)["segment"].to_numpy()

    def predict_proba(self, trips: Trips) -> np.ndarray:
        """Riders × segments. A rider who was fitted on is scored without their own trips."""
        check_is_fitted(self)
        return self.mixture_.probabilities(_checked(trips))

    @property
    def _betas(self) -> tuple[float, float, float]:
        return self.beta_place, self.beta_place, self.beta_time

    def _prepare(self, trips: Trips, proximity: Any, function: Any) -> _Problem:
        for name in ("alpha", "beta_place", "beta_time"):
            if not 1e-12 <= check_scalar(getattr(self, name), name, Real) <= 1e6:
                raise ValueError(f"{name} must be between 1e-12 and 1e6, not {getattr(self, name)}.")
        for name in ("max_iter", "min_trips", "max_riders"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        rng = np.random.default_rng(self.random_state)
        eligible = np.flatnonzero(trips.trips_per_rider >= self.min_trips)
        if not len(eligible):
            raise ValueError(f"No rider has {self.min_trips:,} trips or more. Lower min_trips.")
        chosen = np.sort(rng.permutation(eligible)[: self.max_riders])
        seed = int(self.random_state if isinstance(self.random_state, Integral) else rng.integers(2**32))
        vocabulary = Vocabulary.of(trips, proximity, function, seed)
        sample = Batch.of(trips.take(chosen), vocabulary)
        priors, n_represented = Priors.of(vocabulary.n_words, self._betas), represented(len(eligible), trips.n_riders)
        sampler = Sampler(sample.riders, priors, self.alpha, seed, len(chosen) < n_represented)
        return _Problem(sample, n_represented, vocabulary, sampler)

    def _finish(
        self, everyone: list[Batch], problem: _Problem, labels: np.ndarray, trace: list[int], min_size: int
    ) -> Self:
        mixture = Mixture.of(problem.sample, labels, problem.vocabulary, self._betas)
        while True:
            riders = mixture.assign_batches(everyone)
            kept = large_enough(np.bincount(riders["segment"], minlength=mixture.n_segments), min_size)
            n_before, mixture = mixture.n_segments, mixture.take(kept)
            if len(kept) == n_before:
                break
        self.mixture_ = mixture
        self.labels_ = np.argsort(kept)[riders["segment"]]
        self.probabilities_ = riders["probability"].to_numpy()
        self.fits_poorly_ = riders["fits_poorly"].to_numpy()
        self.n_tables_ = np.array(trace)
        return self


class TensorDPMM(_Segmenter):
    """Rider segments whose number follows from the data and a minimum size (Tensor-DPMM-G).

    Parameters
    ----------
    min_size : r, the fewest riders in a segment. A float is a share of riders.
    alpha : α, the weight of a new table.
    beta_place, beta_time : β, the pseudo-trips on each place and on each hour.
    max_iter : sweeps of the chain.
    disband : "smallest_first" lets small tables grow as smaller ones go. "at_once" is the paper's Phase 3.
    min_trips, max_riders : the fit is on a seeded sample of riders with this many trips. The rest are assigned.

    Attributes
    ----------
    labels_, probabilities_, fits_poorly_ : in the order of `trips.riders`. Segment 0 is the largest.
    n_segments_ : how many were found.
    n_tables_ : the number of tables after each sweep, before any is disbanded.
    mixture_ : the segments' counts, and each station's word.
    """

    def __init__(
        self,
        min_size: float = 0.02,
        *,
        alpha: float = 0.01,
        beta_place: float = 0.01,
        beta_time: float = 0.042,
        max_iter: int = 15,
        disband: str = "smallest_first",
        min_trips: int = 1,
        max_riders: int = 20_000,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.min_size = min_size
        self.alpha = alpha
        self.beta_place = beta_place
        self.beta_time = beta_time
        self.max_iter = max_iter
        self.disband = disband
        self.min_trips = min_trips
        self.max_riders = max_riders
        self.random_state = random_state

    def fit(self, trips: Trips, y: None = None, *, proximity: Any = None, function: Any = None) -> Self:
        """With either graph, a station's word is its pair of communities."""
        [fitted] = self.path(trips, [self.min_size], proximity=proximity, function=function)
        self.__dict__.update(vars(fitted))
        return self

    def path(
        self, trips: Trips, min_sizes: Sequence[float], *, proximity: Any = None, function: Any = None
    ) -> list[Self]:
        """A fitted copy for each minimum size, all from one chain. Each is what `fit` gives for that size."""
        counts = [as_count(min_size, _checked(trips).n_riders) for min_size in min_sizes]
        if max(counts, default=0) > trips.n_riders:
            raise ValueError(f"min_size is {max(counts):,}, but the number of riders is {trips.n_riders:,}. Lower it.")
        if self.disband not in ("smallest_first", "at_once"):
            raise ValueError(f'disband is "smallest_first" or "at_once", not {self.disband!r}.')
        problem = self._prepare(trips, proximity, function)
        sampler, labels, trace = problem.sampler, problem.sampler.unseated(), []
        for number in range(self.max_iter):
            labels = sampler.advance(labels, number)
            trace.append(labels.max() + 1)
        sampled = {count: in_sample(count, len(labels), problem.n_represented) for count in counts}
        rising = sorted(set(sampled.values()))
        if self.disband == "at_once":
            found = [sampler.disband_at_once(labels, size) for size in rising]
        else:
            found = list(map(sampler.settle, sampler.disband(labels, rising), rising, strict=True))
        everyone = list(batches(trips, problem.vocabulary, found[0].max() + 1))
        copies = [clone(self).set_params(min_size=min_size) for min_size in min_sizes]
        return [
            copy._finish(everyone, problem, found[rising.index(sampled[count])], trace, count)
            for copy, count in zip(copies, counts, strict=True)
        ]


class TensorDMM(_Segmenter):
    """The mixture with a fixed number of segments, K. The other parameters and attributes are `TensorDPMM`'s.

    A segment that ends up with no rider is dropped, so `n_segments_` may be under `n_segments`.
    """

    def __init__(
        self,
        n_segments: int = 10,
        *,
        alpha: float = 0.01,
        beta_place: float = 0.01,
        beta_time: float = 0.042,
        max_iter: int = 15,
        min_trips: int = 1,
        max_riders: int = 20_000,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.n_segments = n_segments
        self.alpha = alpha
        self.beta_place = beta_place
        self.beta_time = beta_time
        self.max_iter = max_iter
        self.min_trips = min_trips
        self.max_riders = max_riders
        self.random_state = random_state

    def fit(self, trips: Trips, y: None = None, *, proximity: Any = None, function: Any = None) -> Self:
        """With either graph, a station's word is its pair of communities."""
        check_scalar(self.n_segments, "n_segments", Integral, min_val=1)
        if self.n_segments > _checked(trips).n_riders:
            raise ValueError(f"n_segments is {self.n_segments:,}, but the number of riders is {trips.n_riders:,}.")
        problem = self._prepare(trips, proximity, function)
        labels, trace = problem.sampler.fixed_number(int(self.n_segments), self.max_iter)
        everyone = list(batches(trips, problem.vocabulary, labels.max() + 1))
        return self._finish(everyone, problem, labels, trace, min_size=1)


def _checked(trips: Any) -> Trips:
    if not isinstance(trips, Trips):
        raise ValueError(f"Give a Trips object, as Trips.from_arrays builds, not {type(trips).__name__}.")
    return trips
