"""The paper's comparison, on MiBici. Every method sees the same trips, and is scored in one space."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans

from benchmarks.harness import Figure, measure
from benchmarks.segments.inputs import Case, mibici
from cityrhythm.models import TensorDMM, TensorDPMM, TensorLDA, Trips
from cityrhythm.models.dpmm import HeldOut, ShareSpace
from cityrhythm.models.dpmm.sampler import Sampler
from cityrhythm.models.dpmm.state import Priors, Riders
from cityrhythm.models.dpmm.words import mode_counts
from cityrhythm.models.lda import JensenShannonKMeans

MIN_SIZES, PAPERS_MIN_SIZE = (15, 45, 75), 45
DEFAULTS = TensorDMM()


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        trips, graphs = mibici(Path(scratch))
    training, unseen = trips.split(0.1, 0)
    has_trips = training.trips_per_rider > 0
    case = Case(training.take(has_trips), graphs)
    heldout = HeldOut(case.trips, unseen.take(has_trips))
    yield from _against_k_means(case, heldout)
    yield from _all_methods(case, heldout)


def _against_k_means(case: Case, heldout: HeldOut) -> Iterator[Figure]:
    shares = ShareSpace(case.trips).shares
    for places, graphs in (("communities", case.graphs), ("stations", {})):
        for min_size in MIN_SIZES:
            fit = measure(partial(TensorDPMM(min_size, random_state=0).fit, case.trips, **graphs))
            sizes = np.bincount(fit.value.labels_)
            peer = measure(partial(k_means, shares, len(sizes)))
            ours, theirs = heldout.log_likelihood(fit.value.labels_), heldout.log_likelihood(peer.value)
            yield Figure(
                f"r = {min_size}, on {places}",
                "MiBici",
                fit.seconds,
                "k-means on shares, at the same K",
                peer.seconds,
                f"K {len(sizes)}, smallest {sizes.min()}; held-out {ours:.2f} against {theirs:.2f}",
                target="several segments, none under r, better held-out",
                met=bool(len(sizes) >= 3 and sizes.min() >= min_size and ours > theirs),
            )


def _all_methods(case: Case, heldout: HeldOut) -> Iterator[Figure]:
    trips, graphs = case
    space, process = ShareSpace(trips), TensorDPMM(PAPERS_MIN_SIZE, random_state=0)
    n_segments = process.fit(trips, **graphs).n_segments_
    origins, destinations, hours = mode_counts(trips)
    words = sparse.csr_array((trips.count, space.shares.indices, trips.offsets), space.shares.shape)
    margins = sparse.hstack([origins, destinations, hours]).toarray() / trips.trips_per_rider[:, None]
    methods: dict[str, Callable[[], np.ndarray]] = {
        "random labels": lambda: np.random.default_rng(0).integers(n_segments, size=trips.n_riders),
        "k-means on shares": lambda: k_means(space.shares, n_segments),
        "k-means on each mode's shares": lambda: k_means(margins, n_segments),
        "time-only mixture": lambda: _one_mode_mixture(hours, DEFAULTS.beta_time, n_segments),
        "DMM on origins": lambda: _one_mode_mixture(origins, DEFAULTS.beta_place, n_segments),
        "DMM on flattened words": lambda: _one_mode_mixture(words, DEFAULTS.beta_place, n_segments),
        "TensorLDA clusters": lambda: _topic_clusters(trips, graphs, n_segments),
        "TensorDMM": lambda: TensorDMM(n_segments, random_state=0).fit_predict(trips),
        "TensorDPMM without graphs": lambda: process.fit_predict(trips),
        "TensorDPMM with graphs": lambda: process.fit_predict(trips, **graphs),
    }
    for name, method in methods.items():
        fit = measure(method)
        sizes, scores = np.unique(fit.value, return_counts=True)[1], space.separation(fit.value)
        quality = (
            f"K {len(sizes)}, sizes {sizes.min():,} to {sizes.max():,}; RMSSTD {scores.rmsstd:.3g}, "
            f"RS {scores.rs:.3f}, CH {scores.ch:.2f} (unweighted {scores.ch_unweighted:.3f}); "
            f"held-out {heldout.log_likelihood(fit.value):.2f}"
        )
        yield Figure(f"Comparison: {name}", f"MiBici, r = {PAPERS_MIN_SIZE}", fit.seconds, quality=quality)


def k_means(points: np.ndarray | sparse.csr_array, n_segments: int) -> np.ndarray:
    if sparse.issparse(points):  # scikit-learn takes 32-bit indices only.
        points = sparse.csr_array((points.data, *sparse.safely_cast_index_arrays(points)), points.shape)
    return KMeans(n_segments, random_state=0).fit_predict(points)


def _one_mode_mixture(counts: sparse.csr_array, beta: float, n_segments: int) -> np.ndarray:
    sampler = Sampler(Riders.of([counts]), Priors.of([counts.shape[1]], [beta]), DEFAULTS.alpha, seed=0)
    return sampler.fixed_number(n_segments, DEFAULTS.max_iter)[0]


def _topic_clusters(trips: Trips, graphs: dict, n_segments: int) -> np.ndarray:
    mixtures = TensorLDA(random_state=0).fit_transform(trips, **graphs)
    return JensenShannonKMeans(n_segments, random_state=0).fit_predict(mixtures)
