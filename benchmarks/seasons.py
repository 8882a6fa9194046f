"""Sparse NMF against the multiplicative update, scikit-learn and pyNNMF, and the grid against its cold fits."""

import shutil
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pynnmf
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from benchmarks.harness import REAL_DATA, Figure, Measured, measure
from cityrhythm.flows.ingest import ingest
from cityrhythm.models.nmf import SparseNMF, relative_error
from cityrhythm.models.nmf.path import MAX_ITER, TOLERANCE, GridPoint, Split, hold_out, score_point, walk_path
from cityrhythm.models.nmf.solvers import Goal, solve
from cityrhythm.models.nmf.starts import scouted_start
from cityrhythm.models.seasons.ranks import ETA, default_ranks
from cityrhythm.models.simulator import simulate_counts
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.seasons.settings import SeasonSettings
from cityrhythm.tasks.seasons.traffic import Counting, count_traffic, read_traffic
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Store
from cityrhythm.tasks.study import load_study

HOURS, LOCATIONS, RANK = 8760, 2302, 50
AUCKLAND_RANK = 8  # What the analysis chooses there.
SEASON_HOURS = 12 * 7 * 24
MU_ITERATIONS, PYNNMF_ITERATIONS = 400, 20
MOST_ITERATIONS = 1024

type Pair = tuple[np.ndarray, np.ndarray]


def run() -> Iterator[Figure]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for share in (0, 0.8):
            SparseNMF(3, random_state=0).fit(simulate_counts(200, 20, missing_share=share).counts)  # Compiles.
        gappy = simulated(0.1)
        yield race("10% missing", gappy, RANK, multiplicative, times=50)
        yield race("10% missing", gappy, RANK, pynnmf_hals)
        yield default_fit(gappy)
        yield race("Complete", simulated(0), RANK, scikit_learn, times=5)
        yield race("50% missing", simulated(0.5, SEASON_HOURS), RANK, multiplicative)
        yield from grid(gappy)
        if REAL_DATA.is_dir():
            counts = auckland()
            yield race("Auckland", counts, AUCKLAND_RANK, multiplicative)
            yield race("Auckland", counts, AUCKLAND_RANK, pynnmf_hals)


def simulated(missing_share: float, n_hours: int = HOURS) -> np.ndarray:
    return simulate_counts(n_hours, LOCATIONS, RANK, missing_share=missing_share).counts


def auckland() -> np.ndarray:
    with TemporaryDirectory() as scratch:
        Path(scratch, "data").symlink_to(REAL_DATA)
        study = load_study(shutil.copy(Path(__file__).parents[1] / "deployments/studies/auckland.toml", scratch))
        step = Runner(Store(Folder(f"{scratch}/store")))
        return read_traffic(step(count_traffic, ingest(step, study), Counting.of(study.seasons, study.country))).hours


def multiplicative(counts: np.ndarray, signatures: np.ndarray, weights: np.ndarray) -> tuple[str, Pair]:
    observed, known, tiny = (counts == counts).astype(np.float32), np.nan_to_num(counts), np.float32(1e-12)
    fitted = np.empty_like(known)

    def masked_fit() -> np.ndarray:
        return np.multiply(np.matmul(signatures, weights, out=fitted), observed, out=fitted)

    for _ in range(MU_ITERATIONS):
        # The floor keeps clear of subnormal numbers, which would slow the peer.
        signatures = np.maximum(signatures * (known @ weights.T) / (masked_fit() @ weights.T + tiny), tiny)
        weights = np.maximum(weights * (signatures.T @ known) / (signatures.T @ masked_fit() + tiny), tiny)
    return f"{MU_ITERATIONS} multiplicative iterations in float32 NumPy", (signatures, weights)


def scikit_learn(counts: np.ndarray, signatures: np.ndarray, weights: np.ndarray) -> tuple[str, Pair]:
    *factors, n_iterations = non_negative_factorization(counts, signatures, weights, len(weights), init="custom")
    return f"scikit-learn's coordinate descent at its defaults ({n_iterations} iterations)", tuple(factors)


def pynnmf_hals(counts: np.ndarray, signatures: np.ndarray, weights: np.ndarray) -> tuple[str, Pair]:
    found = pynnmf.nmf_hals(counts, len(weights), n=PYNNMF_ITERATIONS, init=lambda *_, **__: (signatures, weights))
    return f"{PYNNMF_ITERATIONS} iterations of pyNNMF's HALS", found[1:3]


def race(case: str, counts: np.ndarray, rank: int, peer: Callable[..., tuple[str, Pair]], times: int = 0) -> Figure:
    """A whole `fit`, checks included, that reaches the peer's error from the same start. Neither has a penalty."""
    rng, size = np.random.default_rng(0), np.sqrt(np.nanmean(counts) / rank)
    start = [
        (size * np.abs(rng.standard_normal(shape))).astype(np.float32)  # As scikit-learn's random start.
        for shape in ((len(counts), rank), (rank, counts.shape[1]))
    ]
    theirs = measure(partial(peer, counts, *(factor.copy() for factor in start)))
    name, factors = theirs.value
    wanted = relative_error(counts, *factors)
    ours = first_to_reach(wanted, counts, (start[0], start[1]))
    reached = ours.value.error_ <= wanted
    return Figure(
        f"Time to the peer's error: {case}",
        f"{size_of(counts)}, rank {rank}",
        ours.seconds if reached else None,
        name,
        theirs.seconds,
        f"error {ours.value.error_:.5f} after {ours.value.n_iter_} iterations; the peer's {wanted:.5f}",
        target=f"{times}×" if times else "",
        met=reached and theirs.seconds >= times * ours.seconds if times else None,
    )


def first_to_reach(error: float, counts: np.ndarray, start: Pair) -> Measured[SparseNMF]:
    def fit(n_iterations: int) -> Measured[SparseNMF]:
        return measure(lambda: SparseNMF(len(start[1]), beta=0, max_iter=n_iterations, tol=0).fit(counts, start=start))

    too_few, enough = 0, 16
    while (best := fit(enough)).value.error_ > error and enough < MOST_ITERATIONS:
        too_few, enough = enough, 2 * enough
    while best.value.error_ <= error and enough - too_few > 1:
        middle = (too_few + enough) // 2
        if (tried := fit(middle)).value.error_ <= error:
            best, enough = tried, middle
        else:
            too_few = middle
    return best


def default_fit(counts: np.ndarray) -> Figure:
    fit = partial(SparseNMF(RANK, random_state=0).fit, counts)
    taken = measure(fit)
    tracemalloc.start()  # Sampling would miss a brief peak.
    fit()
    added = tracemalloc.get_traced_memory()[1] / counts.nbytes
    tracemalloc.stop()
    quality = f"error {taken.value.error_:.5f} after {taken.value.n_iter_} iterations; adds {added:.2f}× the matrix"
    size = f"{size_of(counts)}, rank {RANK}"
    return Figure("A default fit: 10% missing", size, taken.seconds, quality=quality, target="under 4×", met=added < 4)


def grid(counts: np.ndarray) -> Iterator[Figure]:
    split, ranks, betas = hold_out(counts, 0, balanced=True), default_ranks(*counts.shape), SeasonSettings().betas
    warm = measure(lambda: [*walk_path(split, ranks, betas, ETA, 0)][-1].points)
    cold = measure(lambda: {point: cold_fit(split, *point) for point in product(ranks, betas)})
    case, faster = f"The default grid: {len(ranks)} ranks × {len(betas)} β", cold.seconds >= 3 * warm.seconds
    yield Figure(case, size_of(counts), warm.seconds, "the same fits from cold", cold.seconds, target="3×", met=faster)
    pairs = [(point, cold.value[point.rank, point.beta]) for point in warm.value]
    excess = np.array([max(ours.error / its.error, ours.heldout_error / its.heldout_error) - 1 for ours, its in pairs])
    quality = f"{excess.min():+.1%} to {excess.max():+.1%} of the cold fits', median {np.median(excess):+.2%}"
    for (ours, its), more in zip(pairs, excess, strict=True):
        if more > 0.01:
            change = ours.objective / its.objective - 1
            quality += f"; rank {ours.rank}, β {ours.beta}: {more:+.1%} at an objective of {change:+.1%}"
    yield Figure(
        "That grid's errors", size_of(counts), quality=quality, target="within 1%", met=bool(excess.max() <= 0.01)
    )


def cold_fit(split: Split, rank: int, beta: float) -> GridPoint:
    start = scouted_start(split.training, rank, np.random.default_rng(0))
    return score_point(split, solve(split.training, start, Goal(beta, ETA, MAX_ITER, TOLERANCE)), beta)


def size_of(counts: np.ndarray) -> str:
    return f"{counts.shape[0]:,} × {counts.shape[1]:,}"
